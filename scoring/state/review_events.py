"""Review events as they are stored. Callers authorise first."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Protocol

from scoring.errors import InputError
from scoring.state import audit_log
from scoring.state.database import database, has_database
from scoring.state.marks import digests
from scoring.state.reviews import NO_ACTION_MONTHS, STATUSES, Change, Event, no_action_limit, review_from

LONGEST_NOTE = 2_000
CARE_PLAN = STATUSES["care_plan"]


class Author(Protocol):
    """The signed-in person who is saving a review."""

    @property
    def workspace(self) -> Path: ...
    @property
    def username(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def role(self) -> str: ...


def add_events(
    author: Author,
    last_stays: Mapping[str, date | None],
    change: Change,
    owner_name: str | None,
    submission: str | None = None,
) -> None:
    """Adds an event for each patient in `last_stays`, and the audit record, all or nothing.

    A `submission` that is already stored is not stored again.
    """
    with database(author.workspace, write=True) as connection:
        if submission and was_saved(connection, author, submission):
            return
        _check(change)
        refuse_erased(connection, list(last_stays))
        changes = _sparing_end_dates(connection, last_stays, change)
        shared = {
            "at": datetime.now(UTC).isoformat(),
            "username": author.username,
            "author": author.name,
            "owner_name": owner_name,
            "submission": submission,
        }
        connection.executemany(
            "INSERT INTO review_events "
            "(patient_id, at, username, author, status, owner, owner_name, due, note, done, last_stay, "
            "submission) "
            "VALUES (:patient_id, :at, :username, :author, :status, :owner, :owner_name, :due, :note, "
            ":done, :last_stay, :submission)",
            [
                shared | _columns(each) | {"patient_id": patient, "last_stay": _text(last_stays[patient])}
                for patient, each in changes.items()
            ],
        )
        audit_log.append(connection, author.username, author.role, "review", change.status or "", changes)


def was_saved(connection: sqlite3.Connection, author: Author, submission: str) -> bool:
    found = "SELECT 1 FROM review_events WHERE submission = ? AND username = ?"
    return connection.execute(found, (submission, author.username)).fetchone() is not None


def refuse_erased(connection: sqlite3.Connection, patient_ids: Sequence[str]) -> None:
    erased = "SELECT 1 FROM forgotten WHERE digest IN (SELECT value FROM json_each(?))"
    if connection.execute(erased, (json.dumps(digests(connection, patient_ids)),)).fetchone():
        raise PermissionError("The patient has been erased.")


def _sparing_end_dates(
    connection: sqlite3.Connection, last_stays: Mapping[str, date | None], change: Change
) -> dict[str, Change]:
    """Each patient's change, without a new date where it would silently move a snooze or "No action"."""
    changes = dict.fromkeys(last_stays, change)
    if change.status or not change.due:
        return changes
    for patient_id, events in _histories(connection, last_stays).items():
        review = review_from(events, last_stays[patient_id], date.today())
        if review and review.until:
            changes[patient_id] = replace(change, due=None)
    changes = {patient_id: each for patient_id, each in changes.items() if each != Change()}
    if not changes:
        raise InputError(
            "A review that is snoozed or marked “No action” has no due date. "
            "To change when it ends, choose that status with the date."
        )
    return changes


def _check(change: Change) -> None:
    if change == Change():
        raise InputError(
            "Nothing to save yet. Choose a status, an owner or a date, tick what was done, or write a note."
        )
    if change.status not in (None, *STATUSES):
        raise InputError("That is not a review status.")
    if change.status == "snoozed" and not (change.due and change.due > date.today()):
        raise InputError("To snooze, choose a date after today.")
    limit = no_action_limit(date.today())
    if change.status == "no_action" and change.due and not date.today() < change.due <= limit:
        raise InputError(
            f"“No action” lasts up to {NO_ACTION_MONTHS} months. "
            f"Choose a date from tomorrow to {limit.day} {limit:%b %Y}, or leave it empty."
        )
    if len(change.note or "") > LONGEST_NOTE:
        raise InputError(f"A note can have up to {LONGEST_NOTE:,} characters.")


def histories(workspace: Path, patient_ids: Iterable[str]) -> dict[str, list[Event]]:
    """Each patient's events, oldest first. Patients with none are left out."""
    with database(workspace) as connection:
        return _histories(connection, patient_ids)


def _histories(connection: sqlite3.Connection, patient_ids: Iterable[str]) -> dict[str, list[Event]]:
    found = defaultdict(list)
    for row in connection.execute(
        "SELECT * FROM patient_reviews WHERE about IN (SELECT value FROM json_each(?)) ORDER BY id",
        (json.dumps(list(patient_ids)),),
    ):
        found[row["about"]].append(_event(row))
    return dict(found)


def latest_event(workspace: Path) -> int:
    """The id of the newest review event. It rises with every change, so it can key a cache."""
    with database(workspace) as connection:
        return connection.execute("SELECT coalesce(max(id), 0) FROM review_events").fetchone()[0]


def reviewed_patients(workspace: Path) -> list[str]:
    with database(workspace) as connection:
        return [row[0] for row in connection.execute("SELECT DISTINCT about FROM patient_reviews")]


def first_actions(workspace: Path) -> dict[str, dict[str, date]]:
    """For a care plan and each thing that reviews say was done, the day it was first recorded, by patient."""
    if not has_database(workspace):
        return {}
    found: dict[str, dict[str, date]] = defaultdict(dict)
    with database(workspace) as connection:
        for action, patient_id, at in connection.execute(
            """SELECT action, patient_id, min(at) FROM (
                SELECT ? AS action, patient_id, at FROM review_events WHERE status = 'care_plan'
                UNION ALL SELECT value, patient_id, at FROM review_events, json_each(done))
            GROUP BY action, patient_id""",
            (CARE_PLAN,),
        ):
            found[action][patient_id] = datetime.fromisoformat(at).astimezone().date()
    return dict(found)


def _columns(change: Change) -> dict[str, str | None]:
    """A change as database columns. An empty owner or due date means that it was removed."""
    due = "" if change.removes_due else _text(change.due)
    done = json.dumps(change.done) if change.done else None
    return {"status": change.status, "owner": change.owner, "due": due, "note": change.note, "done": done}


def _event(row: sqlite3.Row) -> Event:
    return Event(
        id=row["id"],
        at=datetime.fromisoformat(row["at"]).astimezone(),
        username=row["username"],
        author=row["author"],
        change=Change(
            status=row["status"],
            owner=row["owner"],
            due=_day(row["due"]),
            note=row["note"],
            removes_due=row["due"] == "",
            done=tuple(json.loads(row["done"] or "[]")),
        ),
        owner_name=row["owner_name"],
        last_stay=_day(row["last_stay"]),
        submission=row["submission"],
    )


def _text(day: date | None) -> str | None:
    return day.isoformat() if day else None


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
