"""The `riskboard` command: both packages' commands under one name."""

import os

import typer

from dashboard.commands.serve import serve
from dashboard.commands.users import users
from scoring.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serve)
app.add_typer(users, name="users")


@app.callback()
def about() -> None:
    """Find the patients likely to need hospital care."""


def main() -> None:
    os.umask(0o077)  # Everything written holds patient data.
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()
