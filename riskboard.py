"""The `riskboard` command, and the library whose functions are named in `__all__`."""

import ctypes
import io
import os
import platform
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard.commands.report import report
from dashboard.commands.serve import DEFAULT_PORT, PortOption, serve
from dashboard.commands.units import units
from dashboard.commands.users import users
from scoring.commands import check as checking
from scoring.commands import publishing, results, upkeep
from scoring.commands.convert import convert
from scoring.commands.evaluate import evaluate as evaluate_command
from scoring.commands.options import DEFAULT_WORKSPACE, WorkspaceOption
from scoring.errors import InputError, in_plain_words
from scoring.library.process import PRIVATE_UMASK, caller

if TYPE_CHECKING:
    from scoring.library.api import check, evaluate, export, inputs, patient_list, score, validation

__all__ = ["InputError", "check", "evaluate", "export", "inputs", "patient_list", "score", "validation"]

M_ARENA_MAX = -8


def __getattr__(name: str) -> object:
    """The library needs pandas, so it is loaded on first use and the commands start without it."""
    if name not in __all__:
        raise AttributeError(f"module 'riskboard' has no attribute '{name}'")
    from scoring.library import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__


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
COMMANDS = (
    demo,
    checking.check,
    checking.inputs,
    publishing.score,
    publishing.load_scores,
    publishing.score_table,
    results.validate,
    results.export,
    evaluate_command,
    report,
    serve,
    upkeep.runs,
    upkeep.backup,
    upkeep.nightly,
    units,
    upkeep.forget,
    convert,
)
for command in COMMANDS:
    app.command()(command)
app.command("list")(results.list_patients)
app.add_typer(users, name="users")


def _prepare_process() -> None:
    os.umask(PRIVATE_UMASK)  # Everything written holds patient data.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A redirected list must hold any name, on Windows too.
    # The fits use one thread each, so these libraries need not start any others.
    for library in ("OPENBLAS", "OMP"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # With one heap for Arrow and every thread, memory that one step frees serves the next.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def main() -> None:
    _prepare_process()
    previous_caller = caller.set("command line")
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
    finally:
        caller.reset(previous_caller)


if __name__ == "__main__":
    main()
