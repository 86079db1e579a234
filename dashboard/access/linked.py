"""Following a link from a clinical system."""

from dashboard import audit
from dashboard.access.clinical import patients_among
from dashboard.access.patient_record import MOST_FOUND
from dashboard.viewer import Viewer
from scoring.queries.linked import PatientLink, patients_linked
from scoring.runs.run import IDENTITY, Row, Run


def follow_link(viewer: Viewer, run: Run | None, link: PatientLink) -> tuple[list[Row], bool]:
    """The viewer's patients whom the link could mean, and whether it certainly means the first.

    Someone else's patient gives what an unknown one does, in the audit log too.
    """
    if run and viewer.is_clinician:
        meant = patients_linked(run, link)
        if theirs := patients_among(viewer, run, meant.patient_ids)[:MOST_FOUND]:
            audit.record(viewer, "patient link", "", [row["patient_id"] for row in theirs])
            return [{name: row[name] for name in IDENTITY} for row in theirs], meant.certain
    audit.record(viewer, "patient link refused")
    return [], False
