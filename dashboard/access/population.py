"""People and their use of care, by segment and place, under the small-number rule.

Every rate, share and interval is worked out from rounded totals, so multiplying back reveals nothing more.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from dashboard.access.disclosure import Disclosure
from dashboard.access.performance import divide
from dashboard.access.second_cells import UNKNOWN, Sums, place_sums, sums_under, with_second_cells
from dashboard.viewer import Viewer
from scoring.runs.manifest import Manifest
from scoring.runs.run import Run
from scoring.runs.segments import EVERYONE, PEOPLE, USE, Measure, Segmentation, segmentation_of
from scoring.stats.rates import total_interval

LEVELS = ("region", "network", "practice")
KEYS = ["by", "group", "segment"]
# The measure that each of these is a part of.
PART_OF = {"emergency_admissions": "admissions", "avoidable_admissions": "emergency_admissions"}
# A total that is more than this share one person's says too much about them.
MOST_FROM_ONE_PERSON = 0.5
# With more than these shares of its time lost to gaps, a total is marked as too low, or is not given.
LOST_TO_MARK, LOST_TO_WITHHOLD = 0.02, 0.75
COST_DIGITS = 3


@dataclass(frozen=True)
class Population:
    """A run's segments, as one viewer may see them. It keys every cache of their figures."""

    run: Run
    rule: Disclosure

    @property
    def segmentation(self) -> Segmentation:
        found = segmentation_of(self.run)
        assert found
        return found

    @property
    def measures(self) -> dict[str, Measure]:
        return {measure.id: measure for measure in self.segmentation.measures}


def population_for(viewer: Viewer, run: Run) -> Population | None:
    """None if the run has no segments. Counts are exact only with a right to every patient."""
    viewer.require("coordinator", "manager", "analyst")
    return Population(run, Disclosure(exact=viewer.scope.everyone)) if segmentation_of(run) else None


@lru_cache(maxsize=4)
def people(population: Population) -> pd.DataFrame:
    """A row for each place and segment, with `people` as the `total`, and their share of the place as `rate`.

    The standardised share is what the place would have with everyone's ages and sexes.
    """
    cells, rule = _people_counted(population.run), population.rule
    in_all = cells["segment"] == EVERYONE
    counts = cells["people"].to_numpy(float)
    small = np.where(in_all, rule.count(counts), rule.part(counts, _of_place(cells, counts)))
    total = np.where(_hidden(population, counts, np.isnan(small)), np.nan, small)
    whole = _of_place(cells, total)
    overall = _of_everyone(cells, divide(total, whole))
    # A share's binomial variance is that of a count, times the share who are not in the segment.
    low, high = total_interval(total, 1 - np.nan_to_num(overall) + _rounding(rule, total) + 1e-9)
    # The numbers expected add up to exact counts, over places and over segments, so they follow the rounding.
    rounding = divide(total, counts)
    in_place = _of_place(cells, rounding)
    expected = cells["expected"].to_numpy() * in_place * _of_everyone(cells, divide(rounding, in_place))
    per_expected = divide(overall, expected)
    return cells[[*KEYS, "name"]].assign(
        total=total,
        rate=divide(total, whole),
        standardised=total * per_expected,
        standardised_low=low * per_expected,
        standardised_high=np.minimum(high * per_expected, 1),
        overall=overall,
        partial=False,
        withheld=False,
    )


@lru_cache(maxsize=16)
def use(population: Population, measure_id: str) -> pd.DataFrame:
    """The same rows as `people`, with a measure's `total` and its `rate` for each person-year.

    `standardised` sets a place against the same segment everywhere, whose rate is `overall`. `relative` sets
    a segment against all people of the same ages and sexes. `partial` totals lack some days, and `withheld`
    ones lack too many to give.
    """
    measure, rule = population.measures[measure_id], population.rule
    cells = _use_counted(population.run, measure_id)
    lost = divide(cells["years_lost"].to_numpy(), (cells["years"] + cells["years_lost"]).to_numpy())
    total = np.where(lost > LOST_TO_WITHHOLD, np.nan, _shown_totals(population, measure, cells))
    years = np.where(np.isnan(total), np.nan, rule.count(cells["years"]))
    rate = divide(total, years)
    overall = _of_everyone(cells, rate)
    dispersion = cells["segment"].map(measure.dispersion).to_numpy(float)
    low, high = total_interval(total, dispersion + (0 if measure.is_cost else _rounding(rule, total)))
    # Summed over segments, `expected_in_segment` would also adjust away a place's mix of them.
    expected = cells["expected_in_segment"].mask(cells["segment"] == EVERYONE, cells["expected"])
    # The totals expected add up to the site's exact total, so they follow its rounding.
    rounding = _of_everyone(cells, divide(total, cells["total"].to_numpy()))
    scales = {
        "standardised": divide(overall, expected.to_numpy() * rounding),
        "relative": divide(np.ones(len(cells)), cells["expected"].to_numpy() * _of_place(cells, rounding)),
    }
    figures = {
        f"{name}{end}": values * scale
        for name, scale in scales.items()
        for end, values in (("", total), ("_low", low), ("_high", high))
    }
    return cells[[*KEYS, "name"]].assign(
        total=total,
        years=years,
        rate=rate,
        share=divide(total, _of_place(cells, total)),
        overall=overall,
        partial=lost > LOST_TO_MARK,
        withheld=lost > LOST_TO_WITHHOLD,
        **figures,
    )


def _shown_totals(population: Population, measure: Measure, cells: pd.DataFrame) -> np.ndarray:
    rule, totals = population.rule, cells["total"].to_numpy()
    if rule.exact:
        return totals
    # Eight admissions may be one person's, so it is the people behind a total who are counted.
    small = np.isnan(rule.count(cells["users"])) | (cells["largest"] > MOST_FROM_ONE_PERSON * totals)
    # A total divided by its rate would give the number of people.
    small |= people(population)["total"].isna()
    if (whole := PART_OF.get(measure.id)) in population.measures:
        small |= np.isnan(rule.part(totals, _use_counted(population.run, whole)["total"]))
    rounded = [float(f"{each:.{COST_DIGITS}g}") for each in totals] if measure.is_cost else rule.count(totals)
    return np.where(_hidden(population, totals, small.to_numpy()), np.nan, rounded)


def _hidden(population: Population, counts: np.ndarray, small: np.ndarray) -> np.ndarray:
    known = (_people_counted(population.run)["group"] != UNKNOWN).to_numpy()
    return with_second_cells(counts, small, _sums(population.run), sensitive=known)


@lru_cache(maxsize=2)
def _sums(run: Run) -> list[Sums]:
    """Places add up to larger places, and a place's segments add up to the place."""
    keys = _people_counted(run)[KEYS]
    of_place = pd.Series(EVERYONE, keys.index).where(keys["segment"] != EVERYONE)
    return [*place_sums(keys, run.manifest.practices), sums_under(keys, keys.assign(segment=of_place))]


@lru_cache(maxsize=2)
def _people_counted(run: Run) -> pd.DataFrame:
    """Exact counts, which must not leave this module. A segment that has nobody anywhere has no rows."""
    stored = run.table(None, PEOPLE)
    assert stored is not None
    occupied = stored.groupby("segment")["people"].transform("sum") > 0
    cells = _added_up(stored[occupied], run.manifest)
    return cells.assign(name=_names(cells, run.manifest))


@lru_cache(maxsize=8)
def _use_counted(run: Run, measure_id: str) -> pd.DataFrame:
    stored = run.table(None, USE)
    assert stored is not None
    cells = _added_up(stored[stored["measure"] == measure_id].drop(columns="measure"), run.manifest)
    return _people_counted(run)[[*KEYS, "name"]].merge(cells, on=KEYS, how="left")


def _added_up(stored: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """Everyone, then each level that the records have. People with no place at a level are its last group."""
    how = {name: "max" if name == "largest" else "sum" for name in stored.select_dtypes("number")}
    cells = pd.concat([stored.assign(segment=EVERYONE), stored])
    cells = cells.assign(all="all", network=cells["practice"].map(manifest.practice_networks))
    levels = ["all", *(level for level in LEVELS if cells[level].notna().any())]
    each_level = [
        cells.assign(by=level, group=cells[level].astype(object).fillna(UNKNOWN)) for level in levels
    ]
    return pd.concat(each_level).groupby(KEYS, sort=False).agg(how).reset_index()


def _names(cells: pd.DataFrame, manifest: Manifest) -> list[str]:
    known = pd.Series({key: unit.name for key, unit in manifest.practices.items()}, dtype=object)
    practices = known.mask(known.duplicated(keep=False), known + " (" + known.index.astype(str) + ")")

    def name(by: str, group: str) -> str:
        if by == "all":
            return "Everyone"
        if group == UNKNOWN:
            return f"No {by}"
        return practices.get(group, group) if by == "practice" else group

    return list(map(name, cells["by"], cells["group"]))


def _of_place(cells: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """For each row, the value for all the segments of its place together."""
    whole = pd.Series(values).where(cells["segment"] == EVERYONE)
    return whole.groupby([cells["by"], cells["group"]]).transform("first").to_numpy(float)


def _of_everyone(cells: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """For each row, the value for its segment in all places together."""
    whole = pd.Series(values).where(cells["by"] == "all")
    return whole.groupby(cells["segment"]).transform("first").to_numpy(float)


def _rounding(rule: Disclosure, counts: np.ndarray) -> np.ndarray:
    """What rounding adds to the dispersion of these counts."""
    return np.nan_to_num(divide(np.full(len(counts), rule.rounding_variance), counts))
