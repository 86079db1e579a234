"""Care gaps by practice and by rule, as tables. Practices are in order of name, and never ranked."""

import pandas as pd

from dashboard.access.clinical_filters import qualified_label
from dashboard.access.gap_counts import NO_PRACTICE, STATES, gap_counts
from dashboard.access.results import Area
from dashboard.charts.exhibit import RULE_NOTE, Exhibit, counts, derived
from dashboard.viewer import Viewer
from scoring.runs.care_gaps import DISCLAIMER, care_gaps_of
from scoring.runs.manifest import Unit
from scoring.runs.run import Run

HEADINGS = {
    "open": "Open",
    "dismissed": "Dismissed",
    "closed": "Closed in the last year",
    "cannot_tell": "Cannot tell",
}
MEANING = (
    "Each figure counts registered patients, and one patient can be in several columns. Closed means that "
    "the records stopped showing the gap, whether or not anyone acted on a prompt. Practices differ in their "
    "patients and their recording, so a difference is a question to ask, not a verdict."
)


def gap_exhibits(viewer: Viewer, run: Run, area: Area | None) -> list[Exhibit]:
    by_practice, by_rule = gap_counts(viewer, run)
    return [_practices(run, by_practice, area), _rules(run, by_rule)]


def gap_notes(viewer: Viewer) -> list[str]:
    return [MEANING, DISCLAIMER] if viewer.scope.everyone else [MEANING, DISCLAIMER, RULE_NOTE]


def _practices(run: Run, table: pd.DataFrame, area: Area | None) -> Exhibit:
    known = run.manifest.practices
    unplaced = Unit(name="No practice" if known else "Everyone")
    units = [unplaced if key == NO_PRACTICE else known.get(key, Unit(name=key)) for key in table["group"]]
    table = table.assign(name=[unit.name for unit in units])
    if area:
        table = table[[getattr(unit, area.level) == area.name for unit in units]]
    table = table.sort_values("name")
    return Exhibit(
        f"Patients with care gaps, by practice{f' in {area.name}' if area else ''}",
        f"From the records to {run.manifest.as_of:%d %b %Y}, with dismissals as they stand now.",
        {
            "Practice": table["name"].tolist(),
            "Patients": counts(table["patients"]),
            "Open, per 1,000": derived(1000 * table["open"] / table["patients"], ".0f", table["open"]),
            **{HEADINGS[state]: counts(table[state]) for state in STATES},
        },
    )


def _rules(run: Run, table: pd.DataFrame) -> Exhibit:
    rules = care_gaps_of(run)
    lacks = dict.fromkeys(rule.not_checked for rule in rules.values() if rule.not_checked)
    return Exhibit(
        "Patients with each gap, in all practices",
        " ".join(["In the order in which clinicians see them.", *lacks]),
        {
            "Gap": [qualified_label(rules[key]) for key in table["group"]],
            **{HEADINGS[state]: counts(table[state]) for state in STATES},
        },
    )
