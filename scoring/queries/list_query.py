"""What a patient list is asked for, and the conditions that its filters put on a row."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from scoring.dates import add_months
from scoring.queries.contacts import seen_by_specialty
from scoring.queries.inferred import INFERRED
from scoring.queries.names import SURNAME_FIRST, matches_search
from scoring.queries.scope import NOBODY, Scope, in_scope, latest_status
from scoring.queries.views import TO_ACT_ON, VIEWS
from scoring.runs.manifest import Manifest
from scoring.runs.run import Run
from scoring.sql import is_among, literal, text_list
from scoring.state.marks import Overrides
from scoring.stats.cutoffs import Cutoff

# Someone is on a medicine if it was issued this recently, as in the care gaps' rules.
MEDICINE_MONTHS = 3


class Sort(NamedTuple):
    column: str
    # The direction that it starts in. Patients with no value come last in both directions.
    descending: bool = True


SORTS = {
    "risk": Sort("risk"),
    "change": Sort("risk - trend[-2]"),
    "name": Sort(f"coalesce({SURNAME_FIRST}, lower(patient_id))", descending=False),
    "age": Sort("age"),
    # No visit on record is the longest gap of all.
    "last_gp_contact": Sort("coalesce(days_since_gp, 1e9)"),
}


@dataclass(frozen=True)
class ListQuery:
    model: str
    cutoff: Cutoff
    scope: Scope = NOBODY
    # "gp": registered patients. "hospital": those seen in the last 12 months. None: either.
    audience: Literal["gp", "hospital"] | None = None
    region: str | None = None
    network: str | None = None
    practice: str | None = None
    hospital: str | None = None
    specialty: str | None = None
    usual_gp: str | None = None
    # Tells that GP from a namesake at another practice.
    usual_gp_practice: str | None = None
    extra: tuple[tuple[str, str], ...] = ()
    # The patient must have every one of these: open care gaps, diagnosed conditions and groups of medicines.
    gaps: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    medicines: tuple[str, ...] = ()
    search: str = ""
    view: str | None = None
    # Rank within each practice, in place of the whole scored population.
    within_practice: bool = False
    # The patients who fall short of the cutoff, in place of those who meet it.
    below_cutoff: bool = False
    # Both those who meet the cutoff and those who do not. It still decides `listed` and `arrival`.
    any_risk: bool = False
    # Also those marked as moved, as on a hospital's list.
    with_moved: bool = False
    among: tuple[str, ...] | None = None
    besides: tuple[str, ...] = ()
    # The ids to mark as new, for a list that is defined by a capacity and not by a cutoff.
    joiners: tuple[str, ...] | None = None
    sort: str = "risk"
    reverse: bool = False
    limit: int | None = None
    offset: int = 0

    @property
    def descending(self) -> bool:
        return SORTS[self.sort].descending != self.reverse

    @property
    def for_hospital(self) -> bool:
        return self.audience == "hospital" if self.audience else bool(self.hospital and not self.practice)

    @property
    def ignores_cutoff(self) -> bool:
        """Whether to list patients at any risk, as a care gap or medicine matters below the cutoff too."""
        return bool(self.view == TO_ACT_ON or self.gaps or self.medicines)

    def highest_first(self, limit: int | None) -> "ListQuery":
        return replace(self, sort="risk", reverse=False, limit=limit)


def place_conditions(manifest: Manifest, query: ListQuery, overrides: Overrides) -> list[str]:
    """SQL conditions for scope, place and status. They read only the columns of a run's places file."""
    # Someone who has left their practice is still the hospital's patient.
    with_moved = (query.for_hospital or query.with_moved) and not query.scope.by_registration
    allowed = "('', 'moved')" if with_moved else "('')"
    conditions = [
        in_scope(manifest, query.scope),
        f"coalesce({latest_status(manifest, overrides)}, '') IN {allowed}",
    ]
    if query.audience:
        conditions.append("registered" if query.audience == "gp" else "seen_in_hospital")
    for practice in filter(None, (query.practice, query.usual_gp_practice)):
        conditions.append(f"practice = {literal(manifest.current_practice(practice))}")
    equal = {"region": query.region, "usual_gp": query.usual_gp}
    conditions += [f"{column} = {literal(value)}" for column, value in equal.items() if value]
    if query.hospital:
        conditions.append(f"list_has_any(hospitals, {text_list(_hospitals(manifest, query))})")
    return conditions


def patient_conditions(run: Run, query: ListQuery, overrides: Overrides) -> list[str]:
    """The query's other filters."""
    conditions = [f"extra[{literal(name)}] = {literal(value)}" for name, value in query.extra]
    if query.network:
        conditions.append(f"network = {literal(query.network)}")
    if query.search:
        among_few = bool(query.practice or query.scope.by_registration or query.among)
        conditions.append(matches_search(run, query.search, among_few))
    if query.specialty and (hospitals := _hospitals(run.manifest, query)):
        conditions.append(seen_by_specialty(run, query.specialty, hospitals, overrides.erasures))
    elif query.specialty:
        conditions.append(f"list_contains(specialties, {literal(query.specialty)})")
    if query.among is not None:
        conditions.append(is_among("patient_id", query.among))
    if query.besides:
        conditions.append(f"NOT {is_among('patient_id', query.besides)}")
    if query.view:
        conditions.append(VIEWS[query.view].condition)
    return conditions + _clinical_conditions(run, query)


def _clinical_conditions(run: Run, query: ListQuery) -> list[str]:
    def has_row(file: str, condition: str) -> str:
        return f"patient_id IN (SELECT patient_id FROM {run.source(file)} WHERE {condition})"

    diagnosed = f"NOT ends_with(label, {literal(INFERRED)})"
    recent = f"last_day > DATE '{add_months(run.manifest.as_of, -MEDICINE_MONTHS)}'"
    return [
        *(f"list_contains(open_gaps, {literal(rule)})" for rule in query.gaps),
        *(has_row("conditions", f"condition = {literal(key)} AND {diagnosed}") for key in query.conditions),
        *(
            has_row("medicines", f"list_contains(groups, {literal(key)}) AND {recent}")
            for key in query.medicines
        ),
    ]


def here_before(manifest: Manifest, query: ListQuery) -> str:
    """Whether the patient belonged to this list's practices or hospitals at the previous list's date."""
    scope, conditions = query.scope, ["true"]
    practices = {query.practice} if query.practice else scope.current_practices(manifest)
    if practices:
        conditions.append(is_among("previous_practice", map(manifest.current_practice, practices)))
    if hospitals := _hospitals(manifest, query):
        conditions.append(f"list_has_any(previous_hospitals, {text_list(hospitals)})")
    return f"coalesce({' AND '.join(conditions)}, false)"


def _hospitals(manifest: Manifest, query: ListQuery) -> frozenset[str]:
    """The list's hospitals, with any that merged into them. Empty if it is not limited to any."""
    if query.hospital:
        unit = manifest.hospitals.get(query.hospital)
        chosen = frozenset({unit.merged_into if unit and unit.merged_into else query.hospital})
    else:
        chosen = query.scope.current_hospitals(manifest)
    # Earlier runs know a merged hospital's patients under its old id.
    return chosen | {key for key, unit in manifest.hospitals.items() if unit.merged_into in chosen}
