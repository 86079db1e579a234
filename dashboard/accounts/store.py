"""Accounts as they are stored."""

import json
import sqlite3
from pathlib import Path

from dashboard.viewer import ROLES, Viewer
from scoring.state.database import database


def viewer_from(workspace: Path, row: sqlite3.Row) -> Viewer:
    return Viewer(
        workspace,
        row["username"],
        row["name"],
        row["role"],
        frozenset(json.loads(row["practices"])),
        frozenset(json.loads(row["hospitals"])),
        bool(row["all_patients"]),
        row["usual_gp"],
        bool(row["demo"]),
        networks=frozenset(json.loads(row["networks"])),
    )


def find(connection: sqlite3.Connection, username: str) -> sqlite3.Row | None:
    return connection.execute("SELECT * FROM accounts WHERE username = ?", (username,)).fetchone()


def save(connection: sqlite3.Connection, account: Viewer) -> bool:
    """Create or update, and say whether anything changed. A change signs the account out everywhere."""
    stored = find(connection, account.username)
    if stored and viewer_from(account.workspace, stored) == account:
        return False
    connection.execute(
        "INSERT INTO accounts "
        "(username, name, role, practices, hospitals, all_patients, usual_gp, demo, networks) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET name = excluded.name, "
        "role = excluded.role, practices = excluded.practices, hospitals = excluded.hospitals, "
        "all_patients = excluded.all_patients, usual_gp = excluded.usual_gp, networks = excluded.networks",
        (
            account.username,
            account.name,
            account.role,
            json.dumps(sorted(account.practices)),
            json.dumps(sorted(account.hospitals)),
            account.all_patients,
            account.usual_gp,
            account.demo,
            json.dumps(sorted(account.networks)),
        ),
    )
    sign_out_everywhere(connection, account.username)
    return True


def sign_out_everywhere(connection: sqlite3.Connection, username: str) -> None:
    connection.execute("DELETE FROM sessions WHERE username = ?", (username,))


def is_local(username: str) -> bool:
    """Single sign-on and demo accounts have a prefix that no local username can have, and no password."""
    return ":" not in username


def as_stored(typed: str) -> str:
    """Local usernames match in any case. A provider's subjects do not (OpenID Connect Core, section 2)."""
    return typed.strip().lower() if is_local(typed) else typed.strip()


def describe_grants(account: Viewer) -> str:
    networks = [f"network {name}" for name in sorted(account.networks)]
    units = ", ".join([*networks, *sorted(account.practices | account.hospitals)])
    patients = "all patients" if account.all_patients else units
    return f"{ROLES[account.role]} ({patients})" if patients else ROLES[account.role]


def clinicians(viewer: Viewer) -> list[Viewer]:
    """Everyone who could own a review, by name."""
    with database(viewer.workspace) as connection:
        rows = connection.execute(
            "SELECT * FROM accounts WHERE NOT disabled AND demo = ? ORDER BY name", (viewer.demo,)
        )
        accounts = [viewer_from(viewer.workspace, row) for row in rows]
    return [account for account in accounts if account.is_clinician]
