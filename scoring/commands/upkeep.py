"""Commands that look after a workspace: `runs`, `backup`, `nightly` and `forget`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from scoring.commands.options import (
    DEFAULT_WORKSPACE,
    KEEP_DAYS,
    BackupsOption,
    KeepDaysOption,
    TablesArgument,
    WorkspaceOption,
)
from scoring.commands.publishing import Engine, EngineOption, FitOnlyOption
from scoring.errors import DamagedError, InputError
from scoring.library.process import working_on


class RunsAction(StrEnum):
    list = "list"
    rollback = "rollback"
    prune = "prune"
    verify = "verify"


def runs(
    action: Annotated[RunsAction, typer.Argument()] = RunsAction.list,
    run_id: Annotated[
        str | None, typer.Argument(help="The run to go back to. Default: the one before.")
    ] = None,
    keep: Annotated[int, typer.Option(min=2, help="How many of the latest runs `prune` leaves whole.")] = 3,
    thin: Annotated[
        bool,
        typer.Option("--thin", help="`prune` deletes all but one old run a week, and later one a month."),
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """List the runs, roll back to an earlier one, prune old ones, or verify every file."""
    from scoring.progress import say
    from scoring.runs.listing import RunSummary, summarise_runs
    from scoring.runs.prune import prune
    from scoring.runs.publish import tidy_after_a_kill
    from scoring.runs.rollback import roll_back
    from scoring.spreadsheet import write_csv

    if run_id and action != RunsAction.rollback:
        raise InputError(f"`runs {action}` takes no run id.")
    if thin and action != RunsAction.prune:
        raise InputError("--thin is only for `runs prune`.")
    with working_on(workspace):
        tidy_after_a_kill(workspace)
        if action == RunsAction.rollback:
            say(f"The scores as of {roll_back(workspace, run_id).manifest.as_of} are live again.")
        elif action == RunsAction.prune:
            slim = prune(workspace, keep, thin=thin)
            say(f"{slim} older runs now hold only their scores, models and figures.")
    summaries, damage = summarise_runs(workspace, thorough=action == RunsAction.verify)
    write_csv(sys.stdout, RunSummary._fields, summaries)
    if damage and action == RunsAction.verify:
        raise DamagedError("\n".join(damage))
    for sentence in damage:
        say(sentence)


def backup(
    target: Annotated[Path, typer.Argument(help="A new folder or, with --keep-days, a folder of backups.")],
    keep_days: Annotated[
        int | None,
        typer.Option(min=1, max=3650, help="Add a dated backup, and delete those older than this."),
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Copy the workspace. The copy is a workspace: to restore, use it or move it into place."""
    from scoring.progress import step
    from scoring.runs.backup import back_up
    from scoring.runs.dated_backups import back_up_and_expire

    with working_on(workspace), step(f"Copying to {target}"):
        if keep_days:
            back_up_and_expire(workspace, target, keep_days)
        else:
            back_up(workspace, target)


def nightly(
    tables: TablesArgument,
    backups: BackupsOption,
    keep_days: KeepDaysOption = KEEP_DAYS,
    model: FitOnlyOption = None,
    engine: EngineOption = Engine.duckdb,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Check, score, back up and prune. Analysts and administrators are shown any failure."""
    from scoring.library.nightly import run_nightly

    score_options = [f"--engine={engine}", *(f"--model={each}" for each in model or ())]
    with working_on(workspace):
        run_nightly(workspace, tables, backups, keep_days, score_options)


def forget(
    patient_id: Annotated[str, typer.Argument(metavar="ID")], workspace: WorkspaceOption = DEFAULT_WORKSPACE
) -> None:
    """Erase one person from the whole workspace, and keep them out of later runs."""
    from scoring.progress import say
    from scoring.runs.forget import forget as erase

    with working_on(workspace):
        rows = erase(workspace, patient_id.strip())
    say(f"Erased {rows} rows. The id is kept out of later runs. Erase it from any backups too.")
