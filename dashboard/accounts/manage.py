"""What an administrator does to accounts, from the Accounts page or the command line."""

import sqlite3
import time
from dataclasses import dataclass, replace
from pathlib import Path

from dashboard import audit
from dashboard.accounts import store
from dashboard.accounts.links import issue_link
from dashboard.accounts.passwords import clear_credentials, unlock
from dashboard.accounts.rules import check_account, check_units
from dashboard.accounts.second_factor import remove_authenticator, unlock_codes
from dashboard.viewer import Viewer
from scoring.errors import InputError
from scoring.state.database import database


@dataclass(frozen=True)
class Listing:
    account: Viewer
    status: str
    has_authenticator: bool


def command_line(workspace: Path) -> Viewer:
    """The administrator that commands act as. Whoever can run them already owns the workspace's files."""
    return Viewer(workspace, "command line", "Command line", "admin")


def list_accounts(admin: Viewer) -> list[Listing]:
    admin.require("admin")
    with database(admin.workspace) as connection:
        rows = connection.execute("SELECT * FROM accounts WHERE demo = ? ORDER BY username", (admin.demo,))
        return [
            Listing(store.viewer_from(admin.workspace, row), _status(row), bool(row["totp_secret"]))
            for row in rows
        ]


def _status(row: sqlite3.Row) -> str:
    if row["disabled"]:
        return "disabled"
    if max(row["locked_until"], row["codes_locked_until"]) > time.time():
        return "locked"
    return "invited" if store.is_local(row["username"]) and row["password"] is None else "active"


def get_account(admin: Viewer, username: str) -> Viewer:
    with database(admin.workspace) as connection:
        return _managed(connection, admin, username)


def add_account(admin: Viewer, account: Viewer) -> str:
    """Gives the path of the link with which its holder sets a password."""
    admin.require("admin")
    account = replace(account, username=store.as_stored(account.username), demo=admin.demo)
    check_account(account)
    check_units(account, None)
    with database(admin.workspace, write=True) as connection:
        if store.find(connection, account.username):
            raise InputError(f"There is already an account '{account.username}'.")
        store.save(connection, account)
        _record(connection, admin, "account created", account)
        return issue_link(connection, account.username)


def change_account(admin: Viewer, account: Viewer) -> None:
    with database(admin.workspace, write=True) as connection:
        before = _managed(connection, admin, account.username)
        _require_local(before)
        check_account(account)
        check_units(account, before)
        if store.save(connection, account):
            _record(connection, admin, "account changed", account)


def reset_password(admin: Viewer, username: str) -> str:
    """The old password and authenticator stop working at once. Gives the path of a link to set new ones."""
    with database(admin.workspace, write=True) as connection:
        account = _managed(connection, admin, username)
        _require_local(account)
        if connection.execute(
            "SELECT disabled FROM accounts WHERE username = ?", (account.username,)
        ).fetchone()[0]:
            raise InputError(f"The account '{account.username}' is disabled. Enable it first.")
        clear_credentials(connection, account.username)
        remove_authenticator(connection, account.username)
        _record(connection, admin, "password reset", account)
        return issue_link(connection, account.username)


def set_enabled(admin: Viewer, username: str, enabled: bool) -> str | None:
    """Enabling also lifts a lockout. Accounts are never deleted: reviews and the audit log name them.

    Disabling cancels any link, so someone who is enabled with no password gets the path of a new one.
    """
    with database(admin.workspace, write=True) as connection:
        account = _managed(connection, admin, username)
        name = (account.username,)
        before = connection.execute("SELECT * FROM accounts WHERE username = ?", name).fetchone()
        connection.execute("UPDATE accounts SET disabled = ? WHERE username = ?", (not enabled, *name))
        unlock(connection, account.username)
        unlock_codes(connection, account.username)
        _record(connection, admin, "account enabled" if enabled else "account disabled", account)
        if not enabled:
            store.sign_out_everywhere(connection, account.username)
            connection.execute("DELETE FROM password_links WHERE username = ?", name)
        elif store.is_local(account.username) and before["password"] is None:
            return issue_link(connection, account.username)
        return None


def _managed(connection: sqlite3.Connection, admin: Viewer, username: str) -> Viewer:
    admin.require("admin")
    row = store.find(connection, store.as_stored(username))
    # Anyone can be the demo's administrator, so real accounts are out of their reach.
    if row is None or row["demo"] != admin.demo:
        raise InputError(f"There is no account '{username}'.")
    if row["username"] == admin.username:
        raise InputError("Another administrator has to change your own account.")
    return store.viewer_from(admin.workspace, row)


def _require_local(account: Viewer) -> None:
    if not store.is_local(account.username):
        raise InputError("This account's details come with each sign-in. Here it can only be disabled.")


def _record(connection: sqlite3.Connection, admin: Viewer, action: str, account: Viewer) -> None:
    detail = f"{account.username}: {account.name}, {store.describe_grants(account)}"
    audit.append(connection, admin.username, admin.role, action, detail)
