"""A clinician's patient list: scoped, joined to its reviews, and on record."""

from dataclasses import dataclass, replace

from dashboard import audit
from dashboard.access.capacity import ids_in_order, within_capacity
from dashboard.access.clinical import cached_list, granted, patients_among, with_present_owners, with_reviews
from dashboard.access.clinical_filters import filter_keys, filter_labels
from dashboard.access.list_rows import explained_rows
from dashboard.access.yields import validated_rate
from dashboard.viewer import Viewer
from scoring.errors import InputError
from scoring.queries.lists import ListQuery, list_size
from scoring.queries.open_gaps import passing_over_dismissed, unscored_matches, with_gap_labels
from scoring.queries.scope import NOBODY, Scope
from scoring.runs.care_gaps import care_gaps_of
from scoring.runs.run import Row, Run
from scoring.state.marks import Overrides

PAGE_SIZE = 20
# Below a list shorter than this, the page also shows the highest risks under the cutoff.
SHORT_LIST = 10
LONGEST_EXPORT = 20_000
LONGEST_QUEUE = 500
# These views are defined by the cutoff, so no "next highest" patients are shown below them.
CUTOFF_VIEWS = ("new", "rising")


@dataclass(frozen=True)
class ListRequest:
    """The list that a page asks for. The query's scope is always replaced by the viewer's own."""

    query: ListQuery
    # The number that the team can review. If set, the list is that many of the highest risks, with no cutoff.
    capacity: int | None = None


@dataclass(frozen=True)
class PatientList:
    rows: list[Row]
    next_highest: list[Row]
    total: int
    # The sum of the listed risks, which is the number expected to have the outcome.
    expected: float
    page: int = 0
    # Higher risks that a capacity list passed over, as they were reviewed before this run.
    passed_over: int = 0
    scope: Scope = NOBODY
    # `expected`, corrected by how often risks like these came true in testing. None if that is not known.
    validated: float | None = None
    # The words for the gaps, conditions and medicines that it was filtered by.
    filters: tuple[str, ...] = ()
    # Whether the run looked for care gaps.
    has_gaps: bool = False
    # How many of the total have no score from the model. They come last, with a `risk` of None.
    unscored: int = 0


def list_page(viewer: Viewer, run: Run, request: ListRequest, page: int = 0) -> PatientList:
    query, latest, passed_over = _scoped(viewer, run, request)
    unscored = _unscored(run, query, latest)
    totals = _totals(run, query, latest, len(unscored), passed_over)
    scored = totals.total - len(unscored)
    page = max(0, min(page, (totals.total - 1) // PAGE_SIZE))
    first = page * PAGE_SIZE
    rows = _rows(run, replace(query, limit=PAGE_SIZE, offset=first), latest) if first < scored else []
    to_fill_the_page = unscored[max(0, first - scored) :][: PAGE_SIZE - len(rows)]
    rows = [*rows, *_without_scores(viewer, run, to_fill_the_page)]
    below = _next_highest(run, query, latest, totals.total)
    ids = [row["patient_id"] for row in (*rows, *below)]
    audit.record(viewer, "list view", described_for_audit(run, request), ids)
    return _with_rows(viewer, run, replace(totals, page=page), rows, below)


def whole_list(viewer: Viewer, run: Run, request: ListRequest) -> PatientList:
    """Every row of a list, for export. The export route writes the audit record."""
    query, latest, passed_over = _scoped(viewer, run, request)
    unscored = _unscored(run, query, latest)
    totals = _totals(run, query, latest, len(unscored), passed_over)
    if totals.total > LONGEST_EXPORT:
        raise InputError(
            f"This list has {totals.total:,} patients, and an export holds up to {LONGEST_EXPORT:,}. "
            "Narrow it by practice, hospital or cutoff."
        )
    rows = [*explained_rows(run, query, latest), *_without_scores(viewer, run, unscored)]
    return _with_rows(viewer, run, totals, rows, _next_highest(run, query, latest, totals.total))


def list_order(viewer: Viewer, run: Run, request: ListRequest, page: int) -> list[str]:
    """The ids on and around this page, for Next and Previous. Each is authorised and audited when opened."""
    query, latest, _ = _scoped(viewer, run, request)
    first = max(0, page * PAGE_SIZE - LONGEST_QUEUE)
    limit = page * PAGE_SIZE + LONGEST_QUEUE - first
    listed = ids_in_order(run, replace(query, limit=limit, offset=first), latest)
    if len(listed) < limit:
        unscored = _unscored(run, query, latest)[max(0, first - _size(run, query, latest)[0]) :]
        listed = [*listed, *unscored[: limit - len(listed)]]
    return [*listed, *(row["patient_id"] for row in _next_highest(run, query, latest, first + len(listed)))]


def described_for_audit(run: Run, request: ListRequest) -> str:
    query = request.query
    cutoff = "all" if query.ignores_cutoff else str(query.cutoff)
    if request.capacity:
        cutoff = f"highest-{request.capacity}"
    practice = query.practice if query.practice in run.manifest.practices else None
    hospital = query.hospital if query.hospital in run.manifest.hospitals else None
    network = query.network if query.network in run.manifest.networks else None
    places = [network, practice, hospital]
    return " ".join(filter(None, [query.model, cutoff, *places, query.search and "searched"]))


def _scoped(viewer: Viewer, run: Run, request: ListRequest) -> tuple[ListQuery, Overrides, int]:
    scope, latest = granted(viewer)
    if request.query.model not in run.manifest.models:
        # The stored reason that a model did not run is not quoted, as it may hold exact counts.
        raise InputError("That model is no longer published.")
    query = passing_over_dismissed(run, replace(request.query, scope=scope, limit=None, offset=0))
    if any(key not in filter_labels(run) for key in filter_keys(query)):
        raise InputError("That filter is no longer offered. Open the list again.")
    query = replace(query, any_risk=query.any_risk or query.ignores_cutoff)
    if not request.capacity:
        return query, latest, 0
    query, passed_over = within_capacity(run, query, latest, request.capacity)
    return query, latest, passed_over


def _without_scores(viewer: Viewer, run: Run, patient_ids: list[str]) -> list[Row]:
    found = {row["patient_id"]: row for row in patients_among(viewer, run, patient_ids)}
    return [found[patient_id] | {"risk": None} for patient_id in patient_ids]


def _totals(run: Run, query: ListQuery, latest: Overrides, unscored: int, passed_over: int) -> PatientList:
    """The figures for the whole list, with no rows yet."""
    scored, expected = _size(run, query, latest)
    return PatientList(
        rows=[],
        next_highest=[],
        total=scored + unscored,
        expected=expected,
        passed_over=passed_over,
        scope=query.scope,
        validated=_validated(run, query, scored, expected),
        unscored=unscored,
        filters=tuple(filter_labels(run)[key] for key in filter_keys(query)),
        has_gaps=bool(care_gaps_of(run)),
    )


def _with_rows(
    viewer: Viewer, run: Run, totals: PatientList, rows: list[Row], below: list[Row]
) -> PatientList:
    shown = with_present_owners(viewer, run, with_reviews(run, with_gap_labels(run, [*rows, *below])))
    return replace(totals, rows=shown[: len(rows)], next_highest=shown[len(rows) :])


def _validated(run: Run, query: ListQuery, total: int, sum_of_risks: float) -> float | None:
    rate = validated_rate(run, query.model, sum_of_risks / total) if total else None
    return None if rate is None else rate * total


def _next_highest(run: Run, query: ListQuery, latest: Overrides, total: int) -> list[Row]:
    if total >= SHORT_LIST or query.any_risk or query.search or query.view in CUTOFF_VIEWS:
        return []
    return _rows(run, replace(query, below_cutoff=True).highest_first(SHORT_LIST), latest)


_rows = cached_list(explained_rows, 64)
_size = cached_list(list_size, 256)
_unscored = cached_list(unscored_matches, 8)
