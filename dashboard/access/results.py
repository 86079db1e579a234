"""One model's results in one run, as one viewer may see them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from dashboard.access.disclosure import Disclosure
from dashboard.access.figure_tables import read_table
from dashboard.access.second_cells import hide_second_cells
from scoring.runs.manifest import Manifest, ModelEntry
from scoring.runs.run import Run
from scoring.sql import literal
from scoring.wording.equation import Equation, equations, has_trees
from scoring.wording.gaps import gap_notices, spelt_out

DEPRIVATION = {"1": "1 (least deprived)", "5": "5 (most deprived)"}
MOST_PLACES_NAMED = 4


class Area(NamedTuple):
    """A place, such as a region or a network, to which a page may be narrowed."""

    level: str
    name: str


@dataclass(frozen=True)
class Results:
    """Pages get one from `aggregates.results`, which checks the viewer. It keys every cache of figures."""

    run: Run
    model_id: str
    rule: Disclosure

    @property
    def entry(self) -> ModelEntry:
        return self.run.entry(self.model_id)


def stored(results: Results, key: str, by: str | None = None) -> pd.DataFrame:
    """A table of unrounded counts, for this package alone. Empty if the run has none.

    Counts that this viewer must not see because they would give away a hidden one are already NaN.
    """
    table = _for_viewer(results, key)
    return table if by is None or table.empty else table[table["by"] == by].reset_index(drop=True)


def stored_for(results: Results, key: str, by: str, group: str) -> pd.DataFrame:
    """One group's curve, read alone, as the curves of 500 practices run to 100,000 rows."""
    table = results.run.table(results.model_id, key, f'"by" = {literal(by)} AND "group" = {literal(group)}')
    return pd.DataFrame() if table is None else table


def regions_of(results: Results, by: str) -> dict[str, str]:
    """The region of each practice or each hospital."""
    manifest = results.run.manifest
    units = {"practice": manifest.practices, "hospital": manifest.hospitals}.get(by, {})
    return {id_: unit.region for id_, unit in units.items() if unit.region}


def places_within(manifest: Manifest, by: str, area: Area) -> set[str]:
    """The practices or hospitals of a region, or the practices of a network."""
    if area.level == "network":
        return set(manifest.practices_in({area.name}))
    if area.level == "practice":
        return {area.name}
    units = manifest.hospitals if by == "hospital" else manifest.practices
    return {key for key, unit in units.items() if unit.region == area.name}


def group_names(results: Results, by: str, groups: pd.Series) -> list[str]:
    if by in ("practice", "hospital"):
        manifest = results.run.manifest
        units = manifest.practices if by == "practice" else manifest.hospitals
        names = pd.Series([units[each].name if each in units else each for each in groups], dtype=object)
        twins = names.duplicated(keep=False)
        return [f"{n} ({id_})" if twin else n for n, id_, twin in zip(names, groups, twins, strict=True)]
    renamed = {
        "all": {"all": "Everyone"},
        "deprivation": DEPRIVATION,
        "sex": {"female": "Female", "male": "Male"},
    }
    return [renamed.get(by, {}).get(each, each) for each in groups]


def incomplete_records(results: Results, area: Area | None = None) -> list[str]:
    """The places whose records have gaps, since their figures cannot be compared with the others'."""
    return gap_warnings(results.run.manifest, area) if results.entry.origin == "records" else []


def gap_warnings(manifest: Manifest, area: Area | None) -> list[str]:
    practices = places_within(manifest, "practice", area) if area else set()
    gaps = [gap for gap in manifest.gaps if not area or gap.touches(practices, ())]
    found = gap_notices(manifest, gaps, spelt_out)
    if len(found) <= MOST_PLACES_NAMED:
        return found
    others = len(found) - MOST_PLACES_NAMED + 1
    return [*found[: MOST_PLACES_NAMED - 1], f"The records of {others:,} more places are incomplete too."]


def notices(results: Results) -> list[str]:
    entry = results.entry
    return list(dict.fromkeys([*entry.notices, *entry.development.notices]))


def cohort_flow(results: Results) -> pd.DataFrame:
    """The cohort's selection steps, with the people remaining and left out at each.

    A step that leaves out only a few is merged with the next, as subtraction would reveal its count.
    """
    flow = results.entry.development.flow
    if not flow:
        return pd.DataFrame()
    remaining = np.array([step.remaining for step in flow])
    kept = [position + 1 for position in results.rule.steps(remaining[0] - remaining[1:])]
    ends = [0, *kept] if kept else [len(flow) - 1]
    starts = [0, *(end + 1 for end in ends[:-1])]
    labels = [step.label for step in flow]
    return pd.DataFrame(
        {
            "step": ["; ".join(labels[start : end + 1]) for start, end in zip(starts, ends, strict=True)],
            "remaining": results.rule.count(remaining[ends]),
            "left_out": [np.nan, *results.rule.count(-np.diff(remaining[ends]))],
        }
    )


def fitted_on(results: Results) -> tuple[float, float]:
    """How many people the model was fitted on, and how many of them had the outcome."""
    development = results.entry.development
    events = results.rule.part(development.events, development.people)
    return float(results.rule.count(development.people)), float(events)


def written_out(results: Results) -> tuple[str | None, list[Equation], bool]:
    """The model's method, its equations and whether it has trees. Coefficients of a few people are hidden."""
    found = equations(results.run, results.model_id)
    for terms in (each.terms for each in found):
        terms.loc[np.isnan(results.rule.count(terms["people"])), ["estimate", "se"]] = np.nan
    model = results.run.model(results.model_id)
    return model.method if model else None, found, has_trees(model)


@lru_cache(maxsize=48)
def _for_viewer(results: Results, key: str) -> pd.DataFrame:
    table = read_table(results.run, results.model_id, key)
    if results.rule.exact or table.empty:
        return table
    parts: dict[str, str | None]
    if key in ("groups", "monitoring"):
        parts = {"n": None, "events": "n", "expected": None, "expected_without_offsets": None}
    elif key == "population":
        parts = {"scored": None} | dict.fromkeys(table.filter(regex="^(top-|above-|forecast$)"), "scored")
    elif key == "cutoffs":
        table = table.merge(_for_viewer(results, "groups")[["by", "group", "n"]])
        parts = {"listed": "n", "events": "listed"}
    else:
        return table
    return hide_second_cells(table, parts, results.run.manifest.practices)
