"""`riskboard convert`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from scoring.commands.options import DEFAULT_WORKSPACE, WorkspaceOption


class Standard(StrEnum):
    hl7 = "hl7"
    omop = "omop"
    fhir = "fhir"


def convert(
    standard: Annotated[Standard, typer.Argument(case_sensitive=False, help="What the source holds.")],
    source: Annotated[Path, typer.Argument(help="A folder of its files, or one HL7 or FHIR file.")],
    tables: Annotated[Path, typer.Argument(help="The folder to write the input tables to.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Turn HL7 v2 messages, an OMOP database or a FHIR bulk export into input tables."""
    from scoring.convert.conversion import run_conversion
    from scoring.convert.ledger import Count
    from scoring.spreadsheet import write_csv

    write_csv(sys.stdout, Count._fields, run_conversion(standard, source, tables, workspace))
