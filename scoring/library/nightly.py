"""`riskboard nightly`: check, score, back up and prune, and leave a record of how each went.

Each step is the ordinary command, in a process of its own. So one that crashes or runs out of memory is
recorded, and the backup is still made.
"""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from filelock import Timeout

from assets import ASSETS
from scoring.errors import InputError
from scoring.progress import say
from scoring.runs.local_disk import require_local_disk
from scoring.runs.nightly_record import LOG, Ending, Failure, Night, Step, finished_night, nightly_lock

# This installation's command, whatever is on the PATH.
RISKBOARD = (sys.executable, str(ASSETS.parent / "riskboard.py"))


def run_nightly(
    workspace: Path, tables: Path, backups: Path, keep_days: int, score_options: Sequence[str]
) -> None:
    require_local_disk(workspace)
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    steps: dict[Step, list[str]] = {
        "check": ["check", str(tables.absolute())],
        "score": ["score", str(tables.absolute()), *score_options],
        "backup": ["backup", str(backups.absolute()), "--keep-days", str(keep_days)],
        "prune": ["runs", "prune", "--thin"],
    }
    try:
        # A page may hold the lock for an instant, to see whether a run is in progress.
        with nightly_lock(workspace, timeout=2):
            failures = _run_steps(workspace, steps)
    except Timeout:
        raise InputError(f"A nightly run is already in progress in '{workspace}'.") from None
    if failures:
        raise InputError(f"The nightly run failed at: {', '.join(failures)}. See '{workspace / LOG}'.")


def _run_steps(workspace: Path, steps: dict[Step, list[str]]) -> dict[Step, Failure]:
    before = finished_night(workspace)
    night = Night(started=datetime.now(UTC), failures=before.failures if before else {})
    # A message may quote a record, so it goes to a private file and not to the system's journal.
    with (workspace / LOG).open("w", encoding="utf-8") as log:
        for step, arguments in steps.items():
            if step == "score" and "check" in night.failures:
                night.failures.pop(step, None)
                continue
            night.running = step
            night.save(workspace)
            ending = _run([*arguments, "--workspace", str(workspace)], log)
            say(f"{step}: {ending or 'done'}")
            if ending:
                night.failures[step] = Failure(ending=ending, night=night.started)
            else:
                night.failures.pop(step, None)
    night.running = None
    night.save(workspace)
    return night.failures


def _run(arguments: list[str], log: TextIO) -> Ending | None:
    """Runs a command, and says how it failed if it did."""
    print(
        f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC: riskboard {shlex.join(arguments)}", file=log, flush=True
    )
    status = subprocess.call([*RISKBOARD, *arguments], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    print(f"Ended by signal {-status}.\n" if status < 0 else f"Exit status {status}.\n", file=log, flush=True)
    if status == 0:
        return None
    if status == 2:
        return "refused"
    return "killed" if status < 0 else "crashed"
