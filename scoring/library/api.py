"""The functions of `import riskboard`. docs/library.md shows them at work.

Each raises InputError for what its caller can put right, and writes progress and notices to standard error.
"""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import wraps
from inspect import signature
from typing import ParamSpec

import pandas as pd

from scoring.errors import InputError
from scoring.library import exports, selections
from scoring.library.process import WORKSPACE, PathName, model_names, path_of, publishing_to, working_on
from scoring.library.rows import Rows
from scoring.runs.nightly_record import note_scored
from scoring.runs.run import Run

Arguments = ParamSpec("Arguments")
ENGINES = ("duckdb", "spark")


def check(
    tables: PathName, *, as_of: date | str | None = None, workspace: PathName = WORKSPACE
) -> pd.DataFrame:
    """Report the tables' quality, and which models they can support. Nothing is published."""
    with working_on(path_of(workspace)):
        from scoring.pipeline.check_report import COLUMNS, check_tables

        lines = check_tables(path_of(tables), _day(as_of), path_of(workspace))
    return pd.DataFrame(lines, columns=list(COLUMNS), dtype=object)


def score(
    tables: PathName,
    *,
    as_of: date | str | None = None,
    model: str | Sequence[str] | None = None,
    refit: bool = False,
    models_from: PathName | None = None,
    accept_changes: bool = False,
    engine: str = "duckdb",
    workspace: PathName = WORKSPACE,
) -> pd.DataFrame:
    """Fit the models that the workspace lacks, score everyone and publish. Returns a row for each model."""
    from scoring.pipeline.request import Request

    if engine not in ENGINES:
        raise InputError(f"There is no engine '{engine}'. Choose from: {', '.join(ENGINES)}.")
    request = Request(
        tables=path_of(tables),
        workspace=path_of(workspace),
        as_of=_day(as_of),
        models=model_names(model),
        refit=refit,
        models_from=None if models_from is None else path_of(models_from),
        accept_changes=accept_changes,
        engine=engine,
    )
    with publishing_to(request.workspace):
        # Importing these sets environment variables, which the caller must not be left with.
        from threadpoolctl import threadpool_limits

        from scoring.pipeline.score import score_tables

        # The fits are many and small. Threads inside each gain little, and on a busy machine cost tenfold.
        with threadpool_limits(1):
            run = score_tables(request)
        if not run.manifest.stored_only:
            note_scored(request.workspace)
        return models_of(run)


def evaluate(
    tables: PathName,
    enrolled: PathName | None = None,
    *,
    action: str | None = None,
    as_of: date | str | None = None,
    publish: str | None = None,
    workspace: PathName = WORKSPACE,
) -> pd.DataFrame:
    """Compare a programme's patients with matched controls. Returns a row for each outcome.

    They are those in the file `enrolled`, or those for whom a review records `action`. With `publish`, the
    dashboard shows the result under that name.
    """
    who = action if enrolled is None else path_of(enrolled)
    if who is None or (enrolled is not None and action is not None):
        raise InputError("Say who was enrolled: either --enrolled FILE, or --action and a review's action.")
    with working_on(path_of(workspace)):
        from threadpoolctl import threadpool_limits

        from scoring.library.evaluation import notes, result_rows
        from scoring.pipeline.programmes.evaluate import evaluate_tables
        from scoring.progress import say

        with threadpool_limits(1):
            evaluation = evaluate_tables(path_of(tables), who, _day(as_of), path_of(workspace), publish)
        for note in notes(evaluation):
            say(note)
        if publish:
            say(f"Published as “{evaluation.name}”.")
        return result_rows(evaluation)


def _returning_a_frame(function: Callable[Arguments, Rows]) -> Callable[Arguments, pd.DataFrame]:
    """The function that a command calls, with its rows collected where the command prints them."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> pd.DataFrame:
        return function(*args, **kwargs).frame()

    # These are what help() and a notebook's tooltips show.
    call.__annotations__ = function.__annotations__ | {"return": pd.DataFrame}
    vars(call)["__signature__"] = signature(function).replace(return_annotation=pd.DataFrame)
    return call


patient_list = _returning_a_frame(selections.patient_list)
validation = _returning_a_frame(selections.validation)
export = _returning_a_frame(exports.export)


def inputs(tables: PathName | None = None) -> pd.DataFrame:
    """Every input, family, flag and outcome that a recipe may name. `tables` adds a site's own."""
    from scoring.features.listing import nameable

    if tables is None:
        return nameable(None)
    if not path_of(tables).is_dir():
        raise InputError(f"There is no folder {tables}.")
    with working_on(path_of(tables)):
        return nameable(path_of(tables))


def models_of(run: Run) -> pd.DataFrame:
    """Each model that was published, then each that was not run and why."""
    manifest = run.manifest
    published = [
        (entry.id, "published", entry.as_of, entry.scored, " ".join(entry.notices))
        for entry in manifest.models.values()
    ]
    refused = [(model_id, "not run", None, None, reason) for model_id, reason in manifest.refused.items()]
    models = pd.DataFrame([*published, *refused], columns=["model", "status", "as_of", "scored", "notes"])
    return models.astype({"scored": "Int64"})


def _day(day: date | str | None) -> date | None:
    if isinstance(day, str):
        try:
            return date.fromisoformat(day)
        except ValueError:
            raise InputError(f"'{day}' is not a date. Write it as YYYY-MM-DD.") from None
    return day.date() if isinstance(day, datetime) else day
