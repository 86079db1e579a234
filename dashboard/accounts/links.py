"""One-time links with which people choose their own password, so that nobody else ever knows it."""

import sqlite3
import time
from pathlib import Path

from dashboard import audit
from dashboard.accounts import store
from dashboard.accounts.passwords import hash_new_password, set_password
from dashboard.accounts.rules import check_account
from dashboard.accounts.sessions import Code, start_session
from dashboard.accounts.tokens import digest, new_token
from dashboard.viewer import Viewer
from scoring.errors import InputError
from scoring.state.database import database

VALID_HOURS = 72


def issue_link(connection: sqlite3.Connection, username: str | None) -> str:
    """Creates a password link, replacing any earlier one for the account, and returns its path."""
    token = new_token()
    connection.execute("DELETE FROM password_links WHERE username IS ?", (username,))
    connection.execute(
        "INSERT INTO password_links VALUES (?, ?, ?)",
        (digest(token), username, time.time() + VALID_HOURS * 3600),
    )
    return f"/welcome?token={token}"


def first_administrator_link(workspace: Path) -> str | None:
    with database(workspace, write=True) as connection:
        return None if _has_administrator(connection) else issue_link(connection, None)


def _has_administrator(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM accounts WHERE role = 'admin' AND NOT demo").fetchone())


def _holder(connection: sqlite3.Connection, token: str) -> str | None:
    link = connection.execute(
        "SELECT username FROM password_links WHERE digest = ? AND expires > ?", (digest(token), time.time())
    ).fetchone()
    if link is None or (link["username"] is None and _has_administrator(connection)):
        raise PermissionError("This link has been used or has expired. Ask your administrator for a new one.")
    return link["username"]


def link_holder(workspace: Path, token: str) -> str | None:
    """The username that a link is for; None if it creates the first administrator."""
    with database(workspace) as connection:
        return _holder(connection, token)


def redeem_link(
    workspace: Path,
    token: str,
    password: str,
    username: str = "",
    name: str = "",
    *,
    code: Code = Code.NOT_ASKED,
) -> str:
    """Set the password and give a session's token. The first administrator also chooses their names."""
    username = link_holder(workspace, token) or store.as_stored(username)
    hashed = hash_new_password(password, username)
    with database(workspace, write=True) as connection:
        row = store.find(connection, username)
        if _holder(connection, token) and row:
            account = store.viewer_from(workspace, row)
        elif row:
            raise InputError(f"There is already an account '{username}'.")
        else:
            account = Viewer(workspace, username, name.strip(), "admin")
            check_account(account)
            store.save(connection, account)
            audit.append(connection, username, "admin", "account created", f"{username}: first administrator")
        connection.execute("DELETE FROM password_links WHERE digest = ?", (digest(token),))
        set_password(connection, account, hashed)
        return start_session(connection, account, "one-time link", code)
