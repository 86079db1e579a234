"""`riskboard check` and `riskboard inputs`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from scoring.commands.options import DEFAULT_WORKSPACE, TablesArgument, WorkspaceOption
from scoring.commands.publishing import as_of_option


def check(
    tables: TablesArgument,
    as_of: Annotated[datetime | None, as_of_option("where the data is complete to")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Report the tables' quality, and which models they can support."""
    from scoring.library import api
    from scoring.spreadsheet import write_frame

    report = api.check(tables, as_of=as_of, workspace=workspace)
    write_frame(sys.stdout, report)
    if (report["section"] == "refused").any():
        raise typer.Exit(2)


def inputs(
    tables: Annotated[
        Path | None,
        typer.Argument(help="A site's tables, to list its own inputs too."),
    ] = None,
) -> None:
    """List every input, family, flag and outcome that a recipe may name."""
    from scoring.library import api
    from scoring.spreadsheet import write_frame

    write_frame(sys.stdout, api.inputs(tables))
