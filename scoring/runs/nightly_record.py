"""How the nightly run went, for the pages and the health address. It holds no patient data.

It is a file of its own, so that it can still report a night on which the database could not be used.
"""

import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel, ValidationError

from scoring.runs.durable_files import move_into_place

RECORD, LOG, LOCK = "nightly.json", "nightly.log", "nightly.lock"
# A day, and time to spare for a change of clocks.
OVERDUE_AFTER = timedelta(hours=26)

Step = Literal["check", "score", "backup", "prune"]
# Refused is exit status 2, with a message. Interrupted is the death of the nightly command itself.
Ending = Literal["refused", "crashed", "killed", "interrupted"]

# Two pages that tried the lock at once would each take the other for a run in progress.
_trying_the_lock = threading.Lock()


class Failure(BaseModel):
    ending: Ending
    night: AwareDatetime


class Night(BaseModel):
    # When the last run began or, before there has been one, when the first began to be expected.
    started: AwareDatetime
    running: Step | None = None
    # A failure stands until its step next succeeds.
    failures: dict[Step, Failure] = {}

    @property
    def overdue(self) -> bool:
        return datetime.now(UTC) - self.started > OVERDUE_AFTER

    def save(self, workspace: Path) -> None:
        written = workspace / f"{RECORD}.partial"
        written.write_text(self.model_dump_json(indent=1), encoding="utf-8")
        move_into_place(written, workspace / RECORD)


def nightly_lock(workspace: Path, timeout: float) -> FileLock:
    """Held throughout a nightly run. The system releases it however the command dies."""
    return FileLock(workspace / LOCK, timeout=timeout, mode=0o600)


def last_night(workspace: Path) -> Night | None:
    """None where nothing runs nightly."""
    night = _stored(workspace)
    if night and night.running:
        try:
            with _trying_the_lock, nightly_lock(workspace, timeout=0):
                return finished_night(workspace)
        except Timeout:
            pass
    return night


def finished_night(workspace: Path) -> Night | None:
    """For a caller who holds the lock, so that a step still marked as running must have been cut short."""
    night = _stored(workspace)
    if night and night.running:
        night.failures[night.running] = Failure(ending="interrupted", night=night.started)
        night.running = None
    return night


def _stored(workspace: Path) -> Night | None:
    path = workspace / RECORD
    try:
        return Night.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        # A damaged record still falls overdue, unless the next run replaces it.
        return Night(started=datetime.fromtimestamp(path.stat().st_mtime, UTC))


def expect_nightly_runs(workspace: Path) -> None:
    """Starts the clock, so that a timer that never fires is noticed too."""
    if not (workspace / RECORD).exists():
        Night(started=datetime.now(UTC)).save(workspace)


def note_scored(workspace: Path) -> None:
    """Scoring by hand puts right a failed check or score. A nightly run in progress keeps its own record."""
    if not (workspace / RECORD).exists():
        return
    try:
        with nightly_lock(workspace, timeout=0.2):
            if night := finished_night(workspace):
                night.failures.pop("check", None)
                night.failures.pop("score", None)
                night.save(workspace)
    except Timeout:
        pass


def remove_log_naming(workspace: Path, patient_ids: list[str]) -> None:
    """Messages are written to quote no id, but the text of a crash may."""
    log = workspace / LOG
    if log.exists() and any(patient_id.encode() in log.read_bytes() for patient_id in patient_ids):
        log.unlink()
