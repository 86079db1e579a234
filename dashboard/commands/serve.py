"""`riskboard serve`."""

from typing import Annotated

import typer

from scoring.commands.options import DEFAULT_WORKSPACE, WorkspaceOption

DEFAULT_PORT = 8501

PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The dashboard's port.")]


def serve(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    port: PortOption = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    expect_nightly: Annotated[
        bool, typer.Option("--expect-nightly", help="Warn if even the first nightly run does not come.")
    ] = False,
) -> None:
    """Serve the dashboard, behind sign-in."""
    from dashboard.web import server

    server.serve(workspace, port, host, expect_nightly=expect_nightly)
