"""The `riskboard` command: both packages' commands under one name."""

import ctypes
import io
import os
import platform
import sys
from typing import Annotated

import typer

from dashboard.commands.report import report
from dashboard.commands.serve import DEFAULT_PORT, PortOption, serve
from dashboard.commands.users import users
from scoring.commands.check import check
from scoring.commands.convert import convert
from scoring.commands.options import DEFAULT_WORKSPACE, WorkspaceOption
from scoring.commands.publishing import load_scores, score, score_table
from scoring.commands.results import list_patients, validate
from scoring.commands.upkeep import backup, forget, runs
from scoring.errors import in_plain_words

M_ARENA_MAX = -8


def demo(
    patients: Annotated[
        int | None, typer.Option(min=1, help="How many to simulate. Default: 50,000.")
    ] = None,
    serving: Annotated[
        bool, typer.Option("--serve/--no-serve", help="Open the dashboard afterwards.")
    ] = True,
    port: PortOption = DEFAULT_PORT,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Simulate a population, score it and open the dashboard."""
    import webbrowser

    from dashboard.web import server
    from scoring.pipeline.demo import prepare_demo

    prepare_demo(workspace, patients)
    if serving:
        server.serve(workspace, port, demo=True, on_listening=webbrowser.open)


app = typer.Typer(
    help="Find the patients likely to need hospital care.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, check, score, load_scores, score_table, validate, report, serve, runs, backup, forget):
    app.command()(command)
app.command()(convert)
app.command("list")(list_patients)
app.add_typer(users, name="users")


def _prepare_process() -> None:
    os.umask(0o077)  # Everything written holds patient data.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A redirected list must hold any name, on Windows too.
    # The fits are many and small. Threads inside each gain little, and on a busy machine cost tenfold.
    for library in ("OPENBLAS", "OMP"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # With one heap for Arrow and every thread, memory that one step frees serves the next.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def main() -> None:
    _prepare_process()
    try:
        app()
    except SystemExit as stop:
        # Typer ends quietly with 1 when the reader of the output has gone.
        raise SystemExit(2 if isinstance(stop.__context__, BrokenPipeError) else stop.code) from None
    except Exception as error:
        if (message := in_plain_words(error)) is None:
            raise
        typer.echo(f"Error: {message}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()
