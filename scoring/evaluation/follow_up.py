"""Each person's events and days at risk, in periods counted from their own index date."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoring.evaluation.days import YEAR, as_entries, number_sql
from scoring.evaluation.gaps import EVERYONE, missing_days
from scoring.features.source import FeatureSource

# The days that are looked at, counted from the index date: two years up to it, and the year after.
DAYS = np.arange(1 - 2 * YEAR, YEAR + 1)
_INDEX_COLUMN = 2 * YEAR - 1

# Nights are dated by the evening before them. A stay with no night is one day, unless it is a day case.
_BED_DAYS = """
    SELECT person, start_date AS began, start_date + unnest(range(greatest(nights, 1)))::INTEGER AS day
    FROM (SELECT *, coalesce(end_date, DATE '{as_of}' + 1) - start_date AS nights FROM contacts
          WHERE setting = 'inpatient' AND person IN (SELECT person FROM followed))
    WHERE nights > 0 OR urgency IS DISTINCT FROM 'day_case'"""


@dataclass(frozen=True)
class Measure:
    label: str
    # The feature builder's outcome that says what it needs.
    outcome: str


MEASURES = {
    "emergency_admissions": Measure("Emergency admissions", "emergency_admissions"),
    "ed_visits": Measure("ED visits", "ed_visits"),
    "bed_days": Measure("Bed days", "admissions"),
    "deaths": Measure("Deaths", "death"),
}


@dataclass(frozen=True)
class Observed:
    """One measure, for each person followed and each of DAYS."""

    # Whether they were alive, followed and had complete records.
    at_risk: np.ndarray
    # Each event's row and column in `at_risk`.
    rows: np.ndarray
    columns: np.ndarray

    def totals(
        self, day_weights: np.ndarray, after: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each person's events and years at risk, with a weight for each of DAYS.

        With `after`, only the days later than each person's own value count.
        """
        used = np.flatnonzero(day_weights)
        at_risk, amounts = self.at_risk[:, used], day_weights[self.columns].astype(float)
        if after is not None:
            at_risk &= after[:, None] < DAYS[used]
            amounts *= after[self.rows] < DAYS[self.columns]
        days = np.einsum("pd,d->p", at_risk, day_weights[used].astype(float))
        return np.bincount(self.rows, amounts, minlength=len(at_risk)).astype(float), days / YEAR


def days_followed(source: FeatureSource, rows: pd.DataFrame) -> np.ndarray:
    """For rows of person and day: a year, or the days until they die or leave, or the records end."""
    followed = source.outcome_at("death", as_entries(rows), source.records.as_of, YEAR)
    return followed["followed_days"].to_numpy()


def events_between(
    source: FeatureSource, events: str, rows: pd.DataFrame, after: int, until: int
) -> np.ndarray:
    """For rows of person and day, the events in a span of days counted from that day."""
    with source.records.con.cursor() as cursor:
        cursor.register("followed", rows[["person", "day"]].assign(entry=np.arange(len(rows))))
        entries = cursor.sql(f"""SELECT entry FROM ({events}) AS event JOIN followed USING (person)
            WHERE {number_sql("event.day")} - followed.day BETWEEN {after + 1} AND {until}""").fetchnumpy()
    return np.bincount(entries["entry"], minlength=len(rows)).astype(np.float32)


def observe(source: FeatureSource, name: str, rows: pd.DataFrame) -> Observed:
    """`rows` have a person, day and `followed` days. A day with missing records counts for nothing."""
    outcome = source.outcomes[MEASURES[name].outcome]
    events = f"SELECT person, day AS began, day FROM ({outcome.events})"
    if name == "bed_days":
        events = _BED_DAYS.format(as_of=source.records.as_of)
    with source.records.con.cursor() as cursor:
        cursor.register("followed", rows[["person", "day"]].assign(entry=np.arange(len(rows))))
        # No programme can prevent a stay that had already begun, so its later nights are not counted.
        found = cursor.sql(f"""SELECT entry, {number_sql("event.day")} - followed.day AS days
            FROM ({events}) AS event JOIN followed USING (person)
            WHERE days BETWEEN {DAYS[0]} AND {DAYS[-1]}
              AND (days <= 0 OR {number_sql("began")} > followed.day)""").fetchnumpy()
        cursor.register("gaps", missing_days(source, outcome.feeds))
        unseen = cursor.sql(f"""SELECT entry, first - day AS first, last - day AS last FROM (
                SELECT entry, day, first, last FROM followed JOIN gaps USING (person)
                UNION ALL SELECT entry, day, first, last FROM followed, gaps WHERE gaps.person = {EVERYONE}
                UNION ALL SELECT entry, day, day + {DAYS[0]}, {number_sql("birth_date")} - 1
                FROM followed JOIN people USING (person))
            WHERE first - day <= {DAYS[-1]} AND last - day >= {DAYS[0]}""").fetchall()
    at_risk = rows["followed"].to_numpy()[:, None] >= DAYS
    for entry, first, last in unseen:
        at_risk[entry, max(first + _INDEX_COLUMN, 0) : last + _INDEX_COLUMN + 1] = False
    entries, columns = found["entry"], found["days"] + _INDEX_COLUMN
    counted = at_risk[entries, columns]
    return Observed(at_risk, entries[counted], columns[counted])
