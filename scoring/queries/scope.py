"""Who may appear at all: the viewer's patients, less the dead, the opted out and those marked as moved."""

from dataclasses import dataclass

from scoring.runs.manifest import Manifest
from scoring.sql import is_among, literal, text_list
from scoring.state.marks import Overrides


@dataclass(frozen=True)
class Scope:
    """The patients that someone has a right to. The default is nobody."""

    practices: frozenset[str] = frozenset()
    hospitals: frozenset[str] = frozenset()
    everyone: bool = False
    networks: frozenset[str] = frozenset()

    @property
    def by_registration(self) -> bool:
        """Whether the right is to those registered at certain practices, named or in a network."""
        return bool(self.practices or self.networks)

    def current_practices(self, manifest: Manifest) -> frozenset[str]:
        """Its practices, through any mergers, and those that this run has in its networks."""
        named = frozenset(map(manifest.current_practice, self.practices))
        return named | manifest.practices_in(self.networks) if self.networks else named

    def current_hospitals(self, manifest: Manifest) -> frozenset[str]:
        """Its hospitals and their successors, under whose ids a merged hospital's patients are filed."""
        merged = (manifest.hospitals[each].merged_into for each in self.hospitals & manifest.hospitals.keys())
        return self.hospitals | {successor for successor in merged if successor}


NOBODY, EVERYONE = Scope(), Scope(everyone=True)


def in_scope(manifest: Manifest, scope: Scope) -> str:
    if scope.everyone:
        return "true"
    registered = is_among("practice", scope.current_practices(manifest))
    if not scope.hospitals:
        return registered
    return f"({registered} OR list_has_any(hospitals, {text_list(scope.current_hospitals(manifest))}))"


def latest_status(manifest: Manifest, overrides: Overrides) -> str:
    """SQL for died, opted_out, moved or NULL: the run's status, then any mark made since."""
    cases = ["WHEN status IS NOT NULL THEN status"]
    for status in ("died", "opted_out"):
        ids = [mark.patient_id for mark in overrides.marks if mark.status == status]
        cases.append(f"WHEN {is_among('patient_id', ids)} THEN '{status}'")
    moved = [mark for mark in overrides.marks if mark.status == "moved"]
    for left in sorted({mark.practice or "" for mark in moved}):
        ids = [mark.patient_id for mark in moved if (mark.practice or "") == left]
        still_there = f"coalesce(practice, '') = {literal(manifest.current_practice(left))}"
        cases.append(f"WHEN {still_there} AND {is_among('patient_id', ids)} THEN 'moved'")
    return f"CASE {' '.join(cases)} END"
