"""`riskboard units`: the systemd units that keep this installation serving, and run it every night."""

import getpass
import re
from pathlib import Path
from typing import Annotated

import typer

from assets import ASSETS
from dashboard.commands.serve import DEFAULT_PORT, PortOption
from scoring.commands.options import (
    DEFAULT_WORKSPACE,
    KEEP_DAYS,
    BackupsOption,
    KeepDaysOption,
    TablesArgument,
    WorkspaceOption,
)
from scoring.errors import InputError

UNITS = ("riskboard.service", "riskboard-nightly.service", "riskboard-nightly.timer")
TEMPORARY_FOLDERS = ("/tmp", "/var/tmp")


def units(
    tables: TablesArgument,
    backups: BackupsOption,
    out: Annotated[
        Path | None, typer.Option(help="The folder to write them to. Default: print them.")
    ] = None,
    user: Annotated[str | None, typer.Option(help="The account that runs them. Default: yours.")] = None,
    keep_days: KeepDaysOption = KEEP_DAYS,
    port: PortOption = DEFAULT_PORT,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Write systemd units for the server and the nightly run."""
    from jinja2 import Environment, FileSystemLoader

    from scoring.library.nightly import RISKBOARD
    from scoring.runs.backup import require_outside

    require_outside(workspace, backups)
    tables, backups, workspace = tables.absolute(), backups.absolute(), workspace.absolute()
    user = user or getpass.getuser()
    if not re.fullmatch(r"[\w.@-]+", user):
        raise InputError(f"'{user}' is not the name of an account.")
    serve = ["serve", "--expect-nightly", "--port", port]
    nightly = ["nightly", tables, "--backups", backups, "--keep-days", keep_days]
    paths = [tables, backups, workspace, *map(Path, RISKBOARD)]
    values = {
        "serve": _command_line([*RISKBOARD, *serve, "--workspace", workspace]),
        "nightly": _command_line([*RISKBOARD, *nightly, "--workspace", workspace]),
        "user": user,
        "writable": f"{_quoted(f'-{workspace}')} {_quoted(f'-{backups}')}",
        # A private /tmp would hide any of our own files that are there.
        "private_tmp": not any(path.is_relative_to(each) for path in paths for each in TEMPORARY_FOLDERS),
    }
    folder = FileSystemLoader(ASSETS / "templates" / "systemd")
    templates = Environment(loader=folder, trim_blocks=True, keep_trailing_newline=True)
    for name in UNITS:
        text = templates.get_template(name).render(values)
        if out is None:
            typer.echo(f"# {name}\n{text}")
        else:
            out.mkdir(parents=True, exist_ok=True)
            (out / name).write_text(text, encoding="utf-8")
            (out / name).chmod(0o644)  # They hold no secret, and systemd warns of a unit that is private.
            typer.echo(f"Wrote {out / name}", err=True)


def _command_line(words: list[object]) -> str:
    """systemd expands variables in a command's arguments, but not in the path of its program."""
    program, *arguments = map(str, words)
    return " ".join([_quoted(program), *(_quoted(word.replace("$", "$$")) for word in arguments)])


def _quoted(word: str) -> str:
    """One word, by the rules of systemd.syntax(7)."""
    if re.fullmatch(r"[\w./-]+", word):
        return word
    if not word.isprintable():
        raise InputError(f"A unit cannot name {word!r}, which has a control character.")
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
