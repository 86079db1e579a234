"""Commands that publish a run: `score`, `load-scores` and `score-table`."""

import sys
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scoring.commands.options import DEFAULT_WORKSPACE, TablesArgument, WorkspaceOption
from scoring.library.process import publishing_to
from scoring.spreadsheet import write_frame

if TYPE_CHECKING:
    from scoring.runs.run import Run

FileArgument = Annotated[Path, typer.Argument(help="A CSV, TSV, Excel or Parquet file.")]
NewModelOption = Annotated[str, typer.Option(help="Any id. Using it again replaces that model.")]
TitleOption = Annotated[str | None, typer.Option(help="What it predicts, as the pages should say it.")]


class Engine(StrEnum):
    duckdb = "duckdb"
    spark = "spark"


EngineOption = Annotated[Engine, typer.Option(help="Where features are built.")]
FitOnlyOption = Annotated[list[str] | None, typer.Option(help="Fit only this model. May be repeated.")]


def as_of_option(default: str) -> typer.models.OptionInfo:
    return typer.Option(
        formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=f"The scores' date. Default: {default}."
    )


def score(
    tables: TablesArgument,
    as_of: Annotated[datetime | None, as_of_option("where the data is complete to")] = None,
    model: FitOnlyOption = None,
    refit: Annotated[bool, typer.Option("--refit", help="Fit frozen models again.")] = False,
    models_from: Annotated[Path | None, typer.Option(help="Use another workspace's models.")] = None,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Publish although ids or volumes differ sharply.")
    ] = False,
    engine: EngineOption = Engine.duckdb,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Fit the models that the workspace lacks, validate them, score everyone and publish."""
    from scoring.library import api

    models = api.score(
        tables,
        as_of=as_of,
        model=model,
        refit=refit,
        models_from=models_from,
        accept_changes=accept_changes,
        engine=engine,
        workspace=workspace,
    )
    write_frame(sys.stdout, models)


def load_scores(
    file: FileArgument,
    model: NewModelOption,
    title: TitleOption = None,
    as_of: Annotated[datetime | None, as_of_option("today")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Publish scores computed elsewhere, beside the workspace's other models."""
    from scoring.pipeline.external.scores_file import publish_scores

    with publishing_to(workspace):
        run = publish_scores(file, workspace, model, title, as_of.date() if as_of else None)
    _print_model(run, model)


def score_table(
    file: FileArgument,
    outcome: Annotated[str, typer.Option(help="The 0/1 column to predict; empty where not yet known.")],
    model: NewModelOption,
    title: TitleOption = None,
    as_of: Annotated[datetime | None, as_of_option("today")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Fit, validate and publish from a ready-made table of inputs."""
    from scoring.pipeline.external.ready_table import publish_table

    with publishing_to(workspace):
        run = publish_table(file, outcome, workspace, model, title, as_of.date() if as_of else None)
    _print_model(run, model)


def _print_model(run: "Run", model_id: str) -> None:
    from scoring.library.api import models_of

    models = models_of(run)
    write_frame(sys.stdout, models[models["model"] == model_id])
