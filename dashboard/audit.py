"""The append-only record of who looked at what. It holds no patient's name and nothing typed in a search."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from dashboard.viewer import CLINICAL_ROLES, Viewer
from scoring.queries.patients import ids_with_number
from scoring.runs.run import live_run
from scoring.state.audit_log import append, patient_numbers
from scoring.state.database import database
from scoring.state.marks import every_id

ABOUT_ACCOUNTS = ("sign-in", "sign-in refused", "code asked for", "account changed", "page refused")
SHOWED_ANY = (
    "EXISTS (SELECT 1 FROM json_each(?) "
    "WHERE instr(replace(replace(patients, '[', ','), ']', ','), ',' || value || ','))"
)


@dataclass(frozen=True)
class Search:
    first_day: date | None = None
    last_day: date | None = None
    username: str | None = None
    action: str | None = None
    # An id or record number as it was typed. `patients_meant` resolves it.
    patient_id: str | None = None


@dataclass(frozen=True)
class Event:
    id: int
    at: str
    username: str
    role: str
    action: str
    detail: str
    patients: int
    # The event's patients, except any erased since. It is empty for an administrator.
    patient_ids: tuple[str, ...] = ()


def record(viewer: Viewer, action: str, detail: str = "", patient_ids: Iterable[str] = ()) -> None:
    """Call before showing anything, so that what cannot be recorded is not shown.

    `detail` can never be erased: give the model, cutoff or practice, and nothing about a patient.
    Every click redraws a page, so the same "... view" within a minute counts as one look.
    """
    with database(viewer.workspace, write=True) as connection:
        append(connection, viewer.username, viewer.role, action, detail, patient_ids)


def find_events(viewer: Viewer, search: Search, limit: int | None = None) -> list[Event]:
    """For an administrator, who may ask who saw a patient but has no right to any.

    So no patient is named, and no detail says which list they were on or what was decided about them.
    """
    viewer.require("admin")
    return [
        event
        if not event.patients and (event.role not in CLINICAL_ROLES or event.action in ABOUT_ACCOUNTS)
        else replace(event, detail="")
        for event in _events(viewer.workspace, search, limit)
    ]


def events_in_full(workspace: Path, search: Search) -> list[Event]:
    """For the command line, whose user can read every patient anyway."""
    events = _events(workspace, search, None)
    with database(workspace) as connection:
        named = (
            "SELECT patient_id FROM audit_log, json_each(patients) JOIN audit_patients ON number = value "
            "WHERE audit_log.id = ? ORDER BY 1"
        )
        return [
            replace(event, patient_ids=tuple(row[0] for row in connection.execute(named, (event.id,))))
            for event in events
        ]


def patients_meant(workspace: Path, typed: str) -> list[str]:
    """The ids that an id or record number stands for, in any case. An exact id stands for itself alone."""
    typed, run = typed.strip(), live_run(workspace)
    with database(workspace) as connection:
        # The log also knows patients who have since left the records.
        logged = connection.execute(
            "SELECT patient_id FROM audit_patients WHERE patient_id = ? COLLATE NOCASE", (typed,)
        )
        found = {row[0] for row in logged}
    found.update(ids_with_number(run, typed) if run else ())
    return [typed] if typed in found or not found else sorted(found)


def _events(workspace: Path, search: Search, limit: int | None) -> list[Event]:
    """Newest first. Days are in UTC."""
    conditions = {
        "at >= ?": search.first_day and f"{search.first_day}T00",
        "at < ?": search.last_day and f"{search.last_day}T24",
        "username = ?": search.username,
        "action = ?": search.action,
    }
    given = {condition: value for condition, value in conditions.items() if value}
    with database(workspace) as connection:
        if search.patient_id:
            meant = patients_meant(workspace, search.patient_id)
            ids = [each for patient_id in meant for each in every_id(connection, patient_id)]
            given[SHOWED_ANY] = patient_numbers(connection, json.dumps(ids))
        rows = connection.execute(
            "SELECT id, at, username, role, action, detail, json_array_length(patients) "
            f"FROM audit_log WHERE {' AND '.join(given) or 'true'} ORDER BY id DESC LIMIT ?",
            (*given.values(), limit or -1),
        )
        return [Event(*row) for row in rows]


def recorded_actions(viewer: Viewer) -> list[str]:
    viewer.require("admin")
    with database(viewer.workspace) as connection:
        return [row[0] for row in connection.execute("SELECT DISTINCT action FROM audit_log ORDER BY 1")]
