"""What is known about a patient beyond any run: a clinician's mark, and whether they were erased."""

import hmac
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from scoring.workspace.database import FILE_NAME, database

Status = Literal["died", "moved", "opted_out"]


class Mark(NamedTuple):
    patient_id: str
    status: Status
    # The practice that they left. A "moved" mark lapses once a run shows them at another.
    practice: str | None


@dataclass(frozen=True)
class Overrides:
    """Everything that changes a run's answers after publication. Part of every cache key."""

    marks: tuple[Mark, ...] = ()
    erasures: int = 0


def overrides(workspace: Path) -> Overrides:
    if not (workspace / FILE_NAME).exists():
        return Overrides()
    with database(workspace) as connection:
        marks = connection.execute("SELECT patient_id, status, practice FROM patient_marks ORDER BY 1")
        return Overrides(
            tuple(Mark(*row) for row in marks),
            connection.execute("SELECT count(*) FROM forgotten WHERE finished").fetchone()[0],
        )


def mark_patient(workspace: Path, mark: Mark, marked_by: str) -> None:
    with database(workspace, write=True) as connection:
        connection.execute(
            "INSERT OR REPLACE INTO patient_marks VALUES (?, ?, ?, ?, ?)",
            (*mark, marked_by, datetime.now(UTC).isoformat(timespec="seconds")),
        )


def unmark_patient(workspace: Path, patient_id: str) -> None:
    with database(workspace, write=True) as connection:
        connection.execute("DELETE FROM patient_marks WHERE patient_id = ?", (patient_id,))


def digests(connection: sqlite3.Connection, patient_ids: Sequence[str]) -> list[str]:
    secret = connection.execute("SELECT secret FROM workspace_key").fetchone()[0]
    return [hmac.digest(secret, patient_id.encode(), "sha256").hex() for patient_id in patient_ids]


def anyone_erased(workspace: Path) -> bool:
    if not (workspace / FILE_NAME).exists():
        return False
    with database(workspace) as connection:
        return connection.execute("SELECT 1 FROM forgotten").fetchone() is not None


def erased_among(workspace: Path, patient_ids: Sequence[str]) -> set[str]:
    if not anyone_erased(workspace):
        return set()
    with database(workspace) as connection:
        forgotten = {row[0] for row in connection.execute("SELECT digest FROM forgotten")}
        pairs = zip(patient_ids, digests(connection, patient_ids), strict=True)
        return {patient_id for patient_id, digest in pairs if digest in forgotten}
