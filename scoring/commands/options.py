from pathlib import Path
from typing import Annotated

import typer

DEFAULT_WORKSPACE = Path("workspace")

WorkspaceOption = Annotated[Path, typer.Option(help="The folder that holds runs, accounts and reviews.")]
ModelOption = Annotated[str, typer.Option(help="A model id, such as nz-admission.")]
TablesArgument = Annotated[Path, typer.Argument(help="The folder of input tables.")]
