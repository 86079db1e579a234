"""Each person's use of care in the latest year of complete records, and the time that this covers."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from scoring.dates import add_months
from scoring.features.source import FeatureSource
from scoring.features.view_feeds import stopped_before
from scoring.runs.coverage import MONTHS_THAT_MATTER, Gap
from scoring.runs.segments import Measure
from scoring.sql import is_among
from scoring.wording.gaps import feed_names

# By outcome.
LABELS = {
    "cost": "Cost",
    "admissions": "All admissions",
    "emergency_admissions": "Emergency admissions",
    "avoidable_admissions": "Avoidable admissions",
}
NEEDS = {"cost": "costs", "urgency": "admission types"}
FEWEST_DAYS = 90


class Counting(NamedTuple):
    """How one measure is to be counted."""

    measure: Measure
    # The days that count, in order.
    days: np.ndarray
    events_sql: str
    # SQL for the rows of `uncovered` that bear on it.
    place_gaps_sql: str


class Use(NamedTuple):
    """Arrays by person. Time is in years."""

    amount: np.ndarray
    years: np.ndarray
    # The time that a gap at their practice or hospital took out of `years`.
    years_lost: np.ndarray


def plan_counts(source: FeatureSource) -> tuple[list[Counting], list[str]]:
    """The measures that these records can give, and a sentence for each that they cannot."""
    plans, refusals = [], []
    for name, label in LABELS.items():
        if lacking := source.lacking(name):
            missing = feed_names([NEEDS.get(need, need) for need in lacking], "or")
            refusals.append(f"{label}: not known, as these records have no {missing}.")
            continue
        outcome = source.outcomes[name]
        feeds = _feeds_with_costs(source) if name == "cost" else sorted(outcome.feeds)
        gaps = [gap for gap in source.coverage.gaps if gap.feed in feeds]
        relevant = [gap for gap in gaps if gap.column is None or gap.column in outcome.needs]
        days = _complete_days(source, feeds, [gap for gap in relevant if gap.place_type == "site"])
        if len(days) < FEWEST_DAYS or days[-1].item() < stopped_before(source.records.as_of):
            refusals.append(f"{label}: not known, as too few recent months of its records are complete.")
            continue
        first, last = days[0].item(), days[-1].item()
        measure = Measure(
            id=name,
            label=label,
            is_cost=name == "cost",
            feeds=tuple(feeds),
            first=first,
            last=last,
            days_skipped=(last - first).days + 1 - len(days),
        )
        events = source.events_between(name, first, last)
        plans.append(Counting(measure, days, events, _place_gaps_sql(measure, gaps, relevant)))
    return plans, refusals


def count_use(con: DuckDBPyConnection, counting: Counting, population: int) -> Use:
    """Days on which a person's place has a gap are left out, along with any rows that did arrive for them."""
    measure, days = counting.measure, counting.days
    con.register("counted_days", pd.DataFrame({"day": days}))
    used = con.sql(f"""
        SELECT person, sum(amount::DECIMAL(18, 4))::DOUBLE AS amount, min(day) AS first_day
        FROM ({counting.events_sql}) AS events
        ANTI JOIN ({counting.place_gaps_sql}) AS gap
            ON gap.person = events.person AND day BETWEEN gap.first AND gap.last
        WHERE day IN (SELECT day::DATE FROM counted_days) GROUP BY person""").to_arrow_table()
    con.register("used", used)
    # Care from before someone registered shows that their records reach further back than that.
    arrivals = con.sql(f"""
        SELECT person, greatest(birth_date, if(first_day < registered_on, NULL, registered_on)) AS arrived
        FROM people
        LEFT JOIN (SELECT person, min(start_date) AS registered_on FROM registrations GROUP BY person)
            USING (person)
        LEFT JOIN used USING (person) WHERE arrived > '{measure.first}'""").df()
    absent = np.zeros(population, int)
    absent[arrivals["person"]] = np.searchsorted(days, arrivals["arrived"].to_numpy(days.dtype))
    lost = _days_in_gaps(con.sql(counting.place_gaps_sql).df(), days, absent)
    amount = np.bincount(used["person"].to_numpy(), used["amount"].to_numpy(), population)
    year = _days_in_year_to(measure.last)
    return Use(amount, (len(days) - absent - lost) / year, lost / year)


def _feeds_with_costs(source: FeatureSource) -> list[str]:
    """The feeds that have had a cost in the last two years. A gap in any other takes no cost away."""
    since = add_months(source.records.as_of, -MONTHS_THAT_MATTER)
    found = source.records.con.sql(f"""
        SELECT DISTINCT setting::VARCHAR FROM contacts WHERE cost <> 0 AND start_date > '{since}'
        UNION SELECT 'prescriptions' FROM prescriptions WHERE cost <> 0 AND day > '{since}'""").fetchall()
    return sorted(feed for (feed,) in found)


def _complete_days(source: FeatureSource, feeds: Collection[str], gaps: list[Gap]) -> np.ndarray:
    """The latest year's worth of days on which all these feeds are complete, or as many as there are."""
    as_of, known = source.records.as_of, source.coverage.feeds
    if not feeds or not known.keys() >= set(feeds):
        return np.array([], "datetime64[D]")
    first = max(add_months(as_of, -MONTHS_THAT_MATTER) + timedelta(1), *(known[each].first for each in feeds))
    last = min(as_of, *(known[each].complete_to for each in feeds))
    days = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    for gap in gaps:
        days = days[(days < np.datetime64(gap.first)) | (days > np.datetime64(gap.last))]
    return days[-_days_in_year_to(last) :]


def _days_in_year_to(last: date) -> int:
    return (last - add_months(last, -12)).days


def _place_gaps_sql(measure: Measure, gaps: list[Gap], relevant: list[Gap]) -> str:
    """A hospital's blank column, such as specialty, loses no admission, so only the `relevant` gaps count."""

    def spans(found: list[Gap]) -> set[str]:
        return {f"{gap.feed} {gap.first} {gap.last}" for gap in found}

    harmless = is_among("concat_ws(' ', feed, first, last)", spans(gaps) - spans(relevant))
    return f"""SELECT DISTINCT person, first, last FROM uncovered
        WHERE lived_there AND {is_among("feed", measure.feeds)} AND NOT {harmless}
            AND first <= '{measure.last}' AND last >= '{measure.first}'"""


def _days_in_gaps(gaps: pd.DataFrame, days: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """By person, how many of the `days` fall in any of their gaps, after the first `absent` of them."""
    gaps = gaps.sort_values(["person", "first"])
    person = gaps["person"].to_numpy(int)
    start = np.searchsorted(days, gaps["first"].to_numpy(days.dtype))
    stop = np.searchsorted(days, gaps["last"].to_numpy(days.dtype), side="right")
    # Gaps may overlap, so each adds only the days beyond those before it.
    reached = pd.Series(stop).groupby(person).cummax().groupby(person).shift(fill_value=0).to_numpy()
    added = stop - np.maximum.reduce([start, reached, absent[person]])
    return np.bincount(person, np.maximum(added, 0), len(absent))
