"""What went wrong with the nightly run, in fixed words. A step's own message may quote a record."""

from datetime import UTC, datetime

from dashboard.viewer import Viewer
from scoring.runs.nightly_record import LOG, Ending, Step, last_night

CONSEQUENCES: dict[Step, str] = {
    "check": "No new scores were published",
    "score": "Scoring did not finish",
    "backup": "The backup did not finish",
    "prune": "Old runs were not pruned",
}
ENDINGS: dict[Ending, str] = {
    "refused": "found a problem and stopped",
    "crashed": "crashed",
    "killed": "was killed, perhaps for want of memory",
    "interrupted": "was cut short by a restart, a time limit or a kill",
}


def nightly_problems(viewer: Viewer) -> list[str]:
    """Sentences for those who can act on them: analysts and administrators."""
    if viewer.role not in ("analyst", "admin") or not (night := last_night(viewer.workspace)):
        return []
    problems = [
        f"{CONSEQUENCES[step]} in the nightly run of {_moment(failure.night)}: "
        f"`riskboard {'runs prune' if step == 'prune' else step}` {ENDINGS[failure.ending]}."
        for step, failure in night.failures.items()
    ]
    if problems:
        problems.append(f"The details are in `{LOG}`, in the workspace on the server.")
    if night.overdue and night.running:
        problems.append(f"The nightly run of {_moment(night.started)} has still not finished.")
    elif night.overdue:
        problems.append(
            f"No nightly run has started since {_moment(night.started)}, so scores and backups are not being "
            "renewed. On the server, see `systemctl status riskboard-nightly.timer riskboard-nightly`."
        )
    return problems


def _moment(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"
