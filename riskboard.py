"""The `riskboard` command: both packages' commands under one name."""

import os

import typer

from dashboard.commands.report import report
from dashboard.commands.serve import serve
from dashboard.commands.users import users
from scoring.commands.check import check
from scoring.commands.publishing import load_scores, score, score_table
from scoring.commands.results import list_patients, validate
from scoring.commands.upkeep import backup, forget, runs
from scoring.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(report)
app.command()(serve)
app.add_typer(users, name="users")


@app.callback()
def about() -> None:
    """Find the patients likely to need hospital care."""

app.command("list")(list_patients)
for command in (check, score, load_scores, score_table, validate, runs, backup, forget):
    app.command()(command)


def main() -> None:
    os.umask(0o077)  # Everything written holds patient data.
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()
