"""`riskboard users`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from dashboard.commands.serve import DEFAULT_PORT
from dashboard.viewer import Role, Viewer
from scoring.commands.options import DEFAULT_WORKSPACE, WorkspaceOption
from scoring.errors import InputError

users = typer.Typer(no_args_is_help=True, help="Manage the dashboard's accounts.")

NameOption = Annotated[str | None, typer.Option(help="The name that colleagues see.")]
PracticesOption = Annotated[list[str] | None, typer.Option("--practice", help="A practice id. Repeatable.")]
NetworksOption = Annotated[
    list[str] | None, typer.Option("--network", help="A network: whichever practices are in it. Repeatable.")
]
HospitalsOption = Annotated[list[str] | None, typer.Option("--hospital", help="A hospital id. Repeatable.")]
AllPatientsOption = Annotated[bool, typer.Option("--all-patients", help="Grant a clinician every patient.")]
UsualGpOption = Annotated[str | None, typer.Option(help="Their name in the usual_gp column.")]
PortOption = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The link's port. Default: the one last served on.")
]


@users.command("list")
def list_users(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """List the accounts, as CSV."""
    from dashboard.accounts.manage import list_accounts
    from scoring.spreadsheet import write_csv

    columns = ["username", "name", "role", "practices", "hospitals", "all_patients", "usual_gp", "status"]
    rows = []
    for listing in list_accounts(_admin(workspace)):
        each = listing.account
        practices, hospitals, networks = (
            ";".join(sorted(granted)) for granted in (each.practices, each.hospitals, each.networks)
        )
        person = [each.username, each.name, each.role]
        rows.append(
            [*person, practices, hospitals, each.all_patients, each.usual_gp, listing.status, networks]
        )
    write_csv(sys.stdout, [*columns, "networks"], rows)


@users.command()
def add(
    username: str,
    role: Annotated[Role, typer.Option(help="Clinicians also need a grant of places or all patients.")],
    name: NameOption = None,
    practices: PracticesOption = None,
    networks: NetworksOption = None,
    hospitals: HospitalsOption = None,
    all_patients: AllPatientsOption = False,
    usual_gp: UsualGpOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    port: PortOption = None,
) -> None:
    """Create an account, and print the one-time link that sets its password."""
    from dashboard.accounts.manage import add_account

    account = Viewer(
        workspace,
        username,
        name or username,
        role,
        practices=frozenset(practices or ()),
        networks=frozenset(networks or ()),
        hospitals=frozenset(hospitals or ()),
        all_patients=all_patients,
        usual_gp=usual_gp,
    )
    _print_link(workspace, port, lambda admin: add_account(admin, account))
    _warn_about_usual_gp(account)


@users.command()
def change(
    username: str,
    role: Annotated[Role | None, typer.Option()] = None,
    name: NameOption = None,
    practices: PracticesOption = None,
    networks: NetworksOption = None,
    hospitals: HospitalsOption = None,
    all_patients: AllPatientsOption = False,
    usual_gp: UsualGpOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Change an account. A new role or grant replaces all of its grants."""
    from dashboard.accounts.manage import change_account, get_account
    from dashboard.accounts.store import describe_grants

    admin = _admin(workspace)
    account = get_account(admin, username)
    if role not in (None, account.role) or practices or networks or hospitals or all_patients:
        account = replace(
            account,
            role=role or account.role,
            practices=frozenset(practices or ()),
            networks=frozenset(networks or ()),
            hospitals=frozenset(hospitals or ()),
            all_patients=all_patients,
        )
    usual_gp = account.usual_gp if usual_gp is None else usual_gp or None
    account = replace(account, name=name or account.name, usual_gp=usual_gp)
    change_account(admin, account)
    typer.echo(f"{account.username} is now {account.name}, {describe_grants(account)}.", err=True)
    _warn_about_usual_gp(account)


@users.command()
def reset(username: str, workspace: WorkspaceOption = DEFAULT_WORKSPACE, port: PortOption = None) -> None:
    """Cancel an account's password and authenticator, and print the one-time link that sets new ones."""
    from dashboard.accounts.manage import reset_password

    _print_link(workspace, port, lambda admin: reset_password(admin, username))


@users.command()
def disable(username: str, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Sign an account out everywhere, and keep it out."""
    from dashboard.accounts.manage import set_enabled

    set_enabled(_admin(workspace), username, False)


@users.command()
def enable(username: str, workspace: WorkspaceOption = DEFAULT_WORKSPACE, port: PortOption = None) -> None:
    """Let a disabled or locked account sign in again. If it has no password, print a link that sets one."""
    from dashboard.accounts.manage import set_enabled

    _print_link(workspace, port, lambda admin: set_enabled(admin, username, True))


@users.command("audit")
def print_audit_log(
    username: Annotated[str | None, typer.Option(help="Only what this account did.")] = None,
    patient: Annotated[
        str | None, typer.Option(help="Only the events about this id or record number.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Print the audit log as CSV, with the patient ids and details that administrators are not shown."""
    from dashboard import audit
    from dashboard.accounts.store import as_stored
    from scoring.spreadsheet import write_csv

    admin = _admin(workspace)
    search = audit.Search(username=username and as_stored(username), patient_id=patient)
    events = audit.events_in_full(workspace, search)
    audit.record(admin, "export", f"audit log in full, {len(events)} events")
    write_csv(
        sys.stdout,
        ["event", "at", "username", "role", "action", "detail", "patient_ids"],
        ([e.id, e.at, e.username, e.role, e.action, e.detail, ";".join(e.patient_ids)] for e in events),
    )


def _admin(workspace: Path) -> Viewer:
    from dashboard.accounts.manage import command_line
    from dashboard.site import SETTINGS_FILE
    from scoring.runs.run import LIVE_POINTER
    from scoring.state.database import FILE_NAME

    # In any other folder, this would start a database whose accounts no server knows.
    own_files = (FILE_NAME, LIVE_POINTER, SETTINGS_FILE)
    if not workspace.is_dir() or (
        any(workspace.iterdir()) and not any((workspace / name).exists() for name in own_files)
    ):
        raise InputError(
            f"There is no workspace at '{workspace}'. Name it with --workspace, or run `serve` first."
        )
    return command_line(workspace)


def _print_link(workspace: Path, port: int | None, issue: Callable[[Viewer], str | None]) -> None:
    from dashboard.accounts.links import VALID_HOURS
    from dashboard.site import Site, last_port, read_settings

    # The settings are read first, so that a fault in them changes nothing.
    admin = _admin(workspace)
    site = Site(workspace, port or last_port(workspace) or DEFAULT_PORT, read_settings(workspace))
    if path := issue(admin):
        advice = f"Give them this link to choose a password. It works once, within {VALID_HOURS} hours:"
        typer.echo(advice, err=True)
        typer.echo(site.url + path)


def _warn_about_usual_gp(account: Viewer) -> None:
    from dashboard.accounts.rules import usual_gp_warning

    if warning := usual_gp_warning(account):
        typer.echo(warning, err=True)
