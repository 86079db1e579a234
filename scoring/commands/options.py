"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_WORKSPACE = Path("workspace")
KEEP_DAYS = 14

WorkspaceOption = Annotated[Path, typer.Option(help="The folder that holds runs, accounts and reviews.")]
ModelOption = Annotated[str, typer.Option(help="A model id, such as nz-admission.")]
TablesArgument = Annotated[Path, typer.Argument(help="The folder of input tables.")]
BackupsOption = Annotated[Path, typer.Option(help="The folder that holds the dated backups.")]
KeepDaysOption = Annotated[int, typer.Option(min=1, max=3650, help="Delete dated backups older than this.")]
