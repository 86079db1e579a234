"""Signed-in sessions. Every request and every script run asks here, so a revocation acts at once."""

import sqlite3
import time
from enum import StrEnum
from pathlib import Path
from typing import NoReturn

from dashboard import audit
from dashboard.accounts import store
from dashboard.accounts.tokens import digest, new_token
from dashboard.published import holds_only_simulated_data
from dashboard.site import Site
from dashboard.viewer import Viewer
from scoring.errors import InputError
from scoring.state.database import database

LONGEST_SECONDS = 12 * 3600
# Noting every click would put a disk write behind each one.
ACTIVITY_STEP_SECONDS = 30
WARNING_SECONDS = 300


class Code(StrEnum):
    """Where a session stands with the second factor."""

    NOT_ASKED = "not asked"
    AWAITED = "awaited"
    GIVEN = "given"


def demo_is_open(site: Site) -> bool:
    return site.demo and holds_only_simulated_data(site.workspace)


def start_session(
    connection: sqlite3.Connection, account: Viewer, method: str, code: Code = Code.NOT_ASKED
) -> str:
    token, now = new_token(), time.time()
    connection.execute("DELETE FROM sessions WHERE started < ?", (now - LONGEST_SECONDS,))
    connection.execute(
        "INSERT INTO sessions (digest, username, started, last_active, code) VALUES (?, ?, ?, ?, ?)",
        (digest(token), account.username, now, now, code),
    )
    action = "code asked for" if code == Code.AWAITED else "sign-in"
    audit.append(connection, account.username, account.role, action, method)
    return token


def start_vouched_session(account: Viewer, method: str) -> str:
    """Starts a session for a single sign-on or demo account, whose grants are updated at each sign-in."""
    with database(account.workspace, write=True) as connection:
        stored = store.find(connection, account.username)
        if not (stored and stored["disabled"]):
            if store.save(connection, account):
                grants = f"{account.username}: {account.name}, {store.describe_grants(account)}"
                audit.append(connection, account.username, account.role, "account changed", grants)
            return start_session(connection, account, method)
        audit.append(connection, account.username, account.role, "sign-in refused", "disabled")
    raise InputError("This account is disabled. Ask your administrator.")


def refuse_without_role(workspace: Path, username: str) -> NoReturn:
    """Refuses a sign-in that has no role, and ends any sessions that the person opened while they had one."""
    with database(workspace, write=True) as connection:
        store.sign_out_everywhere(connection, username)
        audit.append(connection, username, "", "sign-in refused", "no role")
    raise InputError("Your organisation gives you no role in Riskboard. Ask your administrator.")


def viewer_for(site: Site, token: str | None, *, active: bool = False) -> Viewer | None:
    """Whose session this is, if it still stands. `active` restarts its idle clock."""
    if not token:
        return None
    now = time.time()
    with database(site.workspace) as connection:
        row = connection.execute(
            "SELECT * FROM sessions JOIN accounts USING (username) "
            "WHERE digest = ? AND NOT disabled AND started > ? AND last_active > ?",
            (digest(token), now - LONGEST_SECONDS, now - site.settings.idle_minutes * 60),
        ).fetchone()
    if row is None or _lacks_code(site, row) or (row["demo"] and not demo_is_open(site)):
        return None
    if active and now - row["last_active"] > ACTIVITY_STEP_SECONDS:
        with database(site.workspace, write=True) as connection:
            connection.execute("UPDATE sessions SET last_active = ? WHERE digest = ?", (now, digest(token)))
    return store.viewer_from(site.workspace, row)


def _lacks_code(site: Site, session: sqlite3.Row) -> bool:
    """A session from before codes were asked for lacks one too, and so ends when they begin to be."""
    if site.asks_for_codes and store.is_local(session["username"]):
        return session["code"] != Code.GIVEN
    return session["code"] == Code.AWAITED


def ending_soon(site: Site, token: str) -> str:
    """What to tell someone whose session is about to end."""
    with database(site.workspace) as connection:
        row = connection.execute("SELECT * FROM sessions WHERE digest = ?", (digest(token),)).fetchone()
    now, idle_seconds = time.time(), site.settings.idle_minutes * 60
    if row and now - row["started"] > LONGEST_SECONDS - WARNING_SECONDS:
        return "Your session is about to reach its time limit. Save your work, then sign in again."
    if row and now - row["last_active"] > max(idle_seconds - WARNING_SECONDS, idle_seconds / 2):
        return "You are about to be signed out. Click or press a key to stay."
    return ""


def end_session(site: Site, token: str) -> None:
    viewer = viewer_for(site, token)
    with database(site.workspace, write=True) as connection:
        connection.execute("DELETE FROM sessions WHERE digest = ?", (digest(token),))
        if viewer:
            audit.append(connection, viewer.username, viewer.role, "sign-out")
