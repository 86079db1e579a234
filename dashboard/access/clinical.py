"""Which patients and models a clinician may see. Every look at a patient starts here.

Caches in this package are keyed on the run, the scope and the overrides. The role is checked, and the look
recorded, outside them.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Literal, TypeVar

from dashboard.access.aggregates import visible_models
from dashboard.accounts.store import clinicians
from dashboard.viewer import CLINICAL_ROLES, Viewer
from scoring.queries.lists import ListQuery, may_join_everyone
from scoring.queries.patients import filter_values, find_patients, last_stay, named_gp, usual_gps
from scoring.queries.scope import Scope
from scoring.runs.manifest import ModelEntry
from scoring.runs.run import Row, Run, live_run
from scoring.state.marks import Overrides, overrides
from scoring.state.review_events import histories
from scoring.state.reviews import Event, Review, review_from

Audience = Literal["gp", "hospital"]
OPENS_ON = {"gp": "nz-admission", "hospital": "gelre-admission"}

Answer = TypeVar("Answer")
ListReader = Callable[[Run, ListQuery, Overrides], Answer]
_joining_everyone = threading.Lock()


def granted(viewer: Viewer) -> tuple[Scope, Overrides]:
    viewer.require(*CLINICAL_ROLES)
    return viewer.scope, overrides(viewer.workspace)


def latest_run(on_screen: Run) -> Run:
    """The live run. Changes are authorised against it, as the run on screen may be out of date."""
    return live_run(on_screen.workspace) or on_screen


def patients_among(viewer: Viewer, run: Run, patient_ids: Sequence[str]) -> list[Row]:
    """Those whom the viewer may see, whatever their status. The caller records any look at them."""
    return _found(run, *granted(viewer), tuple(sorted(set(patient_ids))))


@lru_cache(maxsize=128)
def _found(run: Run, scope: Scope, latest: Overrides, patient_ids: tuple[str, ...]) -> list[Row]:
    return find_patients(run, scope, latest, patient_ids) if patient_ids else []


def cached_list(read: ListReader[Answer], most: int) -> ListReader[Answer]:
    """Caches a list reader. Queries that join every patient run one at a time, to limit memory."""

    @lru_cache(maxsize=most)
    def cached(run: Run, query: ListQuery, latest: Overrides) -> Answer:
        with _joining_everyone if may_join_everyone(query) else nullcontext():
            return read(run, query, latest)

    return cached


def in_care(viewer: Viewer, patient: Row) -> bool:
    """Whether the viewer sees this patient's scores and may review them.

    Someone who has moved is no longer their practice's patient, but is still the hospital's.
    """
    return patient["status"] is None or (patient["status"] == "moved" and not viewer.scope.by_registration)


def could_own(colleague: Viewer, run: Run, patient: Row) -> bool:
    scope = colleague.scope
    sees = (
        scope.everyone
        or patient["practice"] in scope.current_practices(run.manifest)
        or not scope.current_hospitals(run.manifest).isdisjoint(patient["hospitals"] or ())
    )
    return sees and in_care(colleague, patient)


def list_models(viewer: Viewer, run: Run) -> dict[str, ModelEntry]:
    viewer.require(*CLINICAL_ROLES)
    return visible_models(viewer, run)


def opening_model(models: Mapping[str, ModelEntry], audience: Audience) -> str | None:
    """The model that a list opens on. It is never cost or mortality, which have to be asked for."""

    def preference(entry: ModelEntry) -> tuple[bool, ...]:
        about_admission = bool(entry.outcome_key and entry.outcome_key.about_admission)
        everyone = not entry.at_discharge
        return (
            entry.id == OPENS_ON[audience],
            everyone,
            about_admission,
            entry.featured,
            entry.audience == audience,
        )

    best = max((entry for entry in models.values() if entry.purpose == "care"), key=preference, default=None)
    return best.id if best else None


def gps_of(viewer: Viewer, run: Run) -> dict[str, list[str | None]]:
    """The usual GPs of the viewer's patients, each with their practices."""
    viewer.require(*CLINICAL_ROLES)
    return _gps(run, viewer.scope)


def own_gp_of(viewer: Viewer, run: Run) -> tuple[str, str | None] | None:
    """The usual GP whom the account stands for, and their practice if the account names one."""
    if viewer.role != "gp" or not viewer.usual_gp:
        return None
    return named_gp(run, gps_of(viewer, run), viewer.usual_gp)


def filters_of(viewer: Viewer, run: Run) -> tuple[list[str], dict[str, list[str]]]:
    """The regions of the viewer's patients, and their values in the site's own columns."""
    viewer.require(*CLINICAL_ROLES)
    return _filter_values(run, viewer.scope)


_gps = lru_cache(maxsize=128)(usual_gps)
_filter_values = lru_cache(maxsize=128)(filter_values)


def review_of(run: Run, patient: Row, events: Sequence[Event]) -> Review | None:
    return review_from(events, last_stay(run, patient), date.today())


def with_reviews(run: Run, patients: Sequence[Row]) -> list[Row]:
    """Copies of these rows, each with its `review` or None."""
    events = histories(run.workspace, [row["patient_id"] for row in patients]) if patients else {}
    return [row | {"review": review_of(run, row, events.get(row["patient_id"], ()))} for row in patients]


def with_present_owners(viewer: Viewer, run: Run, patients: list[Row]) -> list[Row]:
    """Clears a review's owner if they can no longer see the patient, keeping the name as `former_owner`."""
    owners = {row["review"].owner for row in patients if row["review"]} - {""}
    if not owners:
        return patients
    colleagues = {each.username: each for each in clinicians(viewer)}

    def checked(row: Row) -> Row:
        review = row["review"]
        if not (review and review.owner):
            return row
        if review.owner in colleagues and could_own(colleagues[review.owner], run, row):
            return row
        return row | {"review": replace(review, owner="", owner_name="", former_owner=review.owner_name)}

    return [checked(row) for row in patients]
