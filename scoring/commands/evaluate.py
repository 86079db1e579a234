"""`riskboard evaluate`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from scoring.commands.options import DEFAULT_WORKSPACE, WorkspaceOption
from scoring.commands.publishing import as_of_option
from scoring.errors import InputError


def evaluate(
    tables: Annotated[Path | None, typer.Argument(help="The folder of input tables.")] = None,
    enrolled: Annotated[
        Path | None, typer.Option(help="A file with the columns patient_id and date.")
    ] = None,
    action: Annotated[
        str | None, typer.Option(help='Or else those for whom a review records this, such as "Referred".')
    ] = None,
    as_of: Annotated[datetime | None, as_of_option("where the data is complete to")] = None,
    publish: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show the result on the dashboard under this name.")
    ] = None,
    withdraw: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take a result off the dashboard, and do nothing else.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Compare a programme's patients with matched controls, to see whether it helped."""
    from scoring.library import api
    from scoring.library.process import working_on
    from scoring.pipeline.programmes import stored
    from scoring.progress import say
    from scoring.spreadsheet import write_frame

    if tables is not None and withdraw is None:
        rows = api.evaluate(
            tables, enrolled, action=action, as_of=as_of, publish=publish, workspace=workspace
        )
        write_frame(sys.stdout, rows)
    elif withdraw is not None and not any([tables, enrolled, action, publish]):
        with working_on(workspace):
            stored.withdraw(workspace, withdraw)
        say(f"Withdrew “{withdraw}”.")
    else:
        raise InputError("Give the folder of tables to evaluate, or else --withdraw NAME on its own.")
