"""One patient: finding them, everything that the run holds about them, and marking them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from dashboard import audit
from dashboard.access.clinical import (
    granted,
    in_care,
    latest_run,
    patients_among,
    review_of,
    with_present_owners,
)
from dashboard.access.list_rows import worded_change
from dashboard.viewer import Viewer
from scoring.models.bounded import explain_known_risk
from scoring.queries import patients
from scoring.queries.calibration import Miss, miss_near
from scoring.queries.inferred import inferred_conditions
from scoring.queries.open_gaps import Dismissed, dismissed_gaps, patient_gaps
from scoring.runs.manifest import InputInfo
from scoring.runs.run import Row, Run, explaining_model
from scoring.state.marks import Mark, Status, mark_patient, unmark_patient
from scoring.state.review_events import histories
from scoring.state.reviews import Event, Review
from scoring.wording.phrases import described
from scoring.wording.windows import windows_in_words

MOST_FOUND, LONGEST_SEARCH = 20, 100


class Input(NamedTuple):
    name: str
    info: InputInfo
    value: Any
    # Log-odds against a typical patient; None for a score that was computed elsewhere.
    effect: float | None


class Score(NamedTuple):
    row: Row
    inputs: list[Input]
    typical_risk: float | None = None
    note: str = ""
    # Said beside the risk, such as the patient's PaHS group.
    shown: tuple[str, ...] = ()
    # What the model adds to its inputs' effects: the words for each, and its log-odds.
    adjustments: tuple[tuple[str, float], ...] = ()
    # The patient's conditions that only a medicine points to.
    inferred: tuple[str, ...] = ()
    # How far back the inputs look, in words.
    windows: str = ""
    # How risks like this one went wrong in testing, if they did.
    miss: Miss | None = None


@dataclass(frozen=True)
class Record:
    """A patient whom the viewer has opened. Without `in_care` it holds their identity and nothing else."""

    run: Run
    patient: Row
    in_care: bool = False
    # Whether their status is a clinician's mark, which can be undone, and not the records'.
    marked: bool = False
    review: Review | None = None
    events: list[Event] = field(default_factory=list)
    erasures: int = 0

    @property
    def patient_id(self) -> str:
        return self.patient["patient_id"]

    @property
    def is_complete(self) -> bool:
        """Whether a count of zero can be believed: no feed has a gap, and the GP's records are present."""
        patient = self.patient
        lacks_gp_records = patient["gp_visits_12m"] is not None and patient["days_since_gp"] is None
        return not (patient["incomplete"] or lacks_gp_records)

    @property
    def in_hospital(self) -> bool:
        return any(
            each["setting"] == "inpatient" and not each["end_date"] for each in self.history("contacts")
        )

    def risks(self) -> Mapping[str, Row]:
        return _risks(self.run, self.patient_id, self.erasures) if self.in_care else {}

    def why_not_scored(self) -> Mapping[str, str]:
        return _why_not(self.run, self.patient_id, self.erasures) if self.in_care else {}

    def score(self, model_id: str) -> Score | None:
        return _score(self.run, model_id, self.patient_id, self.erasures) if self.in_care else None

    def history(self, key: str) -> list[Row]:
        return _history(self.run, self.patient_id, key, self.erasures) if self.in_care else []

    def gaps(self) -> list[Row]:
        if not self.in_care:
            return []
        return _gaps(self.run, self.patient_id, self.erasures, dismissed_gaps(self.run))

    def flags(self) -> list[str]:
        return _flags(self.run, self.patient_id, self.erasures) if self.in_care else []


def open_record(viewer: Viewer, run: Run, patient_id: str) -> Record:
    """Opens a patient and audits the view. Someone else's patient is refused just as an unknown id is."""
    patient, (_, latest) = _require(viewer, run, patient_id), granted(viewer)
    audit.record(viewer, "patient view", "", [patient_id])
    marked = any((mark.patient_id, mark.status) == (patient_id, patient["status"]) for mark in latest.marks)
    if not in_care(viewer, patient):
        return Record(run, _identity(patient), marked=marked)
    events = histories(viewer.workspace, [patient_id]).get(patient_id, [])
    [reviewed] = with_present_owners(viewer, run, [patient | {"review": review_of(run, patient, events)}])
    return Record(run, patient, True, marked, reviewed["review"], events, latest.erasures)


def search(viewer: Viewer, run: Run, text: str) -> list[Row]:
    """The viewer's patients, listed or not, with no scores."""
    found = _searched(run, *granted(viewer), text[:LONGEST_SEARCH], MOST_FOUND)
    audit.record(viewer, "search view", "", [row["patient_id"] for row in found])
    return found


def marked_patients(viewer: Viewer, run: Run) -> list[Row]:
    """The viewer's patients whom a clinician has marked, so that a slip can be found and undone."""
    marked = patients_among(viewer, run, [mark.patient_id for mark in granted(viewer)[1].marks])
    rows = [_identity(row) for row in marked if row["status"]]
    audit.record(viewer, "list view", "marked patients", [row["patient_id"] for row in rows])
    return rows


def mark(viewer: Viewer, run: Run, patient_id: str, status: Status) -> bool:
    """Marks a patient as died, moved or opted out, with immediate effect on lists.

    Returns False if they already have a different status, unless that is "moved", which can be replaced.
    """
    patient = _require(viewer, latest_run(run), patient_id)
    if patient["status"] == status:
        return True
    if patient["status"] not in (None, "moved"):
        return False
    audit.record(viewer, "patient marked", status, [patient_id])
    mark_patient(viewer.workspace, Mark(patient_id, status, patient["practice"]), viewer.username)
    return True


def unmark(viewer: Viewer, run: Run, patient_id: str, seen: str) -> bool:
    """Undoes the status that the viewer saw. False if a colleague has since marked something else."""
    if _require(viewer, latest_run(run), patient_id)["status"] not in (None, seen):
        return False
    audit.record(viewer, "patient marked", "undone", [patient_id])
    unmark_patient(viewer.workspace, patient_id)
    return True


def _require(viewer: Viewer, run: Run, patient_id: str) -> Row:
    if found := patients_among(viewer, run, [patient_id]):
        return found[0]
    raise PermissionError("This is not one of the viewer's patients.")


def _identity(patient: Row) -> Row:
    return {name: patient[name] for name in patients.IDENTITY}


_searched = lru_cache(maxsize=64)(patients.search_patients)
_flags = lru_cache(maxsize=64)(patients.patient_flags)


@lru_cache(maxsize=64)
def _gaps(run: Run, patient_id: str, erasures: int, dismissed: Dismissed) -> list[Row]:
    """A patient's care gaps, cached. The last two arguments are only part of the cache's key."""
    return patient_gaps(run, patient_id)


@lru_cache(maxsize=64)
def _risks(run: Run, patient_id: str, erasures: int) -> dict[str, Row]:
    return patients.patient_risks(run, patient_id)


@lru_cache(maxsize=64)
def _why_not(run: Run, patient_id: str, erasures: int) -> dict[str, str]:
    return patients.why_not_scored(run, patient_id)


@lru_cache(maxsize=64)
def _history(run: Run, patient_id: str, key: str, erasures: int) -> list[Row]:
    return patients.patient_history(run, patient_id, key)


@lru_cache(maxsize=64)
def _score(run: Run, model_id: str, patient_id: str, erasures: int) -> Score | None:
    if not (row := patients.patient_score(run, model_id, patient_id)):
        return None
    inferred = tuple(inferred_conditions(run, [patient_id]).get(patient_id, ()))
    row |= worded_change(run, model_id, row, inferred)
    model, wording, entry = explaining_model(run, model_id), run.wording(model_id), run.entry(model_id)
    names, miss = entry.inputs, miss_near(run, model_id, row["risk"])
    frame = patients.patient_inputs(run, model_id, [patient_id])
    values = dict(zip(frame.columns, frame.to_numpy(dtype=object)[0], strict=True))
    if model is None:
        return Score(row, [Input(name, wording[name], values[name], None) for name in names], miss=miss)
    explanation = explain_known_risk(model, frame, row["risk"])
    effects = explanation.by_input.iloc[0].to_dict()
    inputs = [Input(name, wording[name], values[name], effects.get(name, 0.0)) for name in names]
    # A blended model explains one component, whose typical risk is not the whole model's.
    typical = None if explanation.note else 1 / (1 + math.exp(-explanation.typical))
    shown = tuple(described(wording[name], values[name]) for name in entry.shown)
    adjustments = tuple(
        (str(words), effect) for words, effect in explanation.adjustments.iloc[0].items() if effect
    )
    windows = windows_in_words(model.provenance) if model.provenance else ""
    return Score(row, inputs, typical, explanation.note, shown, adjustments, inferred, windows, miss)
