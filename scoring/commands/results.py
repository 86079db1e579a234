"""Commands that print what is published: `list`, `validate` and `export`.

Each calls the library's function and prints its rows as they arrive, without making a DataFrame of them.
"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from scoring.commands.options import DEFAULT_WORKSPACE, ModelOption, WorkspaceOption


class Grouping(StrEnum):
    region = "region"
    network = "network"
    practice = "practice"
    hospital = "hospital"


def list_patients(
    model: ModelOption,
    cutoff: Annotated[
        str | None, typer.Option(help="above-N, top-N or all. Default: the model's own.")
    ] = None,
    region: Annotated[str | None, typer.Option(help="Only this region.")] = None,
    network: Annotated[str | None, typer.Option(help="Only the practices of this network.")] = None,
    practice: Annotated[str | None, typer.Option(help="Only this practice's registered patients.")] = None,
    hospital: Annotated[str | None, typer.Option(help="Only those seen there in the last 12 months.")] = None,
    limit: Annotated[int | None, typer.Option(min=0, help="At most this many rows.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Print the patients above a cutoff, highest risk first."""
    from scoring.library.selections import patient_list

    patient_list(
        model,
        cutoff=cutoff,
        region=region,
        network=network,
        practice=practice,
        hospital=hospital,
        limit=limit,
        workspace=workspace,
    ).print()


def validate(
    model: ModelOption,
    by: Annotated[Grouping | None, typer.Option(help="Add a row for each of these.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Print a model's out-of-sample performance."""
    from scoring.library.selections import validation

    validation(model, by=by.value if by else None, workspace=workspace).print()


def export(
    what: Annotated[str, typer.Argument(help="scores, conditions, results, gaps or reviews.")],
    model: Annotated[
        list[str] | None,
        typer.Option(help="Only this model's scores. May be repeated. Default: care models."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The file to write. Default: print CSV.")] = None,
    file_format: Annotated[
        str | None,
        typer.Option("--format", help="csv, parquet or, for scores, fhir. Default: as the name ends."),
    ] = None,
    id_system: Annotated[
        str | None, typer.Option(help="For FHIR: the URI of the patient ids' system.")
    ] = None,
    server_ids: Annotated[
        bool,
        typer.Option("--server-ids", help="For FHIR: patient ids are the receiving server's Patient ids."),
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Export the scores, conditions, results, gaps or reviews of everyone who may be listed."""
    from scoring.library import exports

    rows = exports.export(
        what,
        model=model,
        out=out,
        format=file_format,
        id_system=id_system,
        server_ids=server_ids,
        workspace=workspace,
    )
    if out is None:
        rows.print()
