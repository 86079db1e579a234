"""`riskboard report`."""

from pathlib import Path
from typing import Annotated

import typer

from scoring.commands.options import DEFAULT_WORKSPACE, ModelOption, WorkspaceOption
from scoring.errors import InputError
from scoring.library.process import working_on


def report(
    model: ModelOption,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Write a model's card: one HTML file, with small counts hidden, that can be passed round."""
    from dashboard.access.aggregates import shareable_results
    from dashboard.report.model_card import model_card
    from scoring.progress import say
    from scoring.runs.run import require_live_run

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file, and '{out}' does not.")
    with working_on(workspace):
        card = model_card(shareable_results(require_live_run(workspace), model))
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(card, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write '{out}': {error.strerror}.") from None
    say(f"Wrote {out}")
