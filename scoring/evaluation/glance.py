"""A few running totals for everyone, day by day: enough to pass over those who are plainly no match."""

from datetime import date

import duckdb
import numpy as np
import pandas as pd

from scoring.evaluation.days import NEVER, YEAR, day_number, number_sql
from scoring.evaluation.earlier_risks import EarlierRisks
from scoring.features.source import FeatureSource

# In a large population, each day's search takes in a sample of this size. It also takes in everyone with
# recent or frequent hospital care, who are few and are the hardest to match.
SAMPLE_PER_ENROLLED, SMALLEST_SAMPLE, LARGEST_SAMPLE = 100, 20_000, 200_000
RECENT_DAYS, FREQUENT = 14, 4
# For someone with no earlier risk: about 1 in 20.
USUAL_LOG_ODDS = -3


class Tally:
    """Each person's total of some dated amounts, over a window that only ever moves forwards."""

    def __init__(self, events: pd.DataFrame, population: int, window: int = NEVER) -> None:
        events = events.sort_values("day")
        self._person, self._day, self._amount = (
            events[name].to_numpy() for name in ("person", "day", "amount")
        )
        self._window, self._opened, self._closed = window, 0, 0
        self.total = np.zeros(population)
        self.last_day = np.full(population, -NEVER, np.int32)

    def move_to(self, day: int) -> None:
        closed, opened = np.searchsorted(self._day, [day - self._window, day], side="right")
        arriving, leaving = slice(self._opened, opened), slice(self._closed, closed)
        np.add.at(self.total, self._person[arriving], self._amount[arriving])
        np.subtract.at(self.total, self._person[leaving], self._amount[leaving])
        np.maximum.at(self.last_day, self._person[arriving], self._day[arriving])
        self._opened, self._closed = opened, closed


class Glance:
    """What is cheap to know about everyone on a day. In each part, a difference of 1 is notable."""

    def __init__(self, source: FeatureSource, enrolled: pd.DataFrame, risks: EarlierRisks) -> None:
        con, population = source.records.con, source.population

        def tally(events: str, window: int) -> Tally:
            rows = con.sql(
                f"SELECT person, {number_sql('day')} AS day, amount::DOUBLE AS amount FROM ({events})"
            )
            return Tally(rows.df(), population, window)

        stays = "FROM contacts WHERE setting = 'inpatient'"
        discharges = f"SELECT person, end_date AS day, 1 AS amount {stays} AND end_date IS NOT NULL"
        self._use = [
            tally(source.outcomes["emergency_admissions"].events, YEAR),
            tally(source.outcomes["ed_visits"].events, YEAR),
            tally(f"{discharges} AND urgency IS DISTINCT FROM 'day_case'", YEAR),
        ]
        self._in_hospital = tally(
            f"""SELECT person, start_date AS day, 1 AS amount {stays}
            UNION ALL SELECT person, day, -amount FROM ({discharges})""",
            NEVER,
        )
        diagnosed = _first_diagnosed(con)
        self._conditions = Tally(diagnosed.assign(amount=1.0), population)
        typical = _typical_conditions(diagnosed, enrolled, population)
        self._typical = Tally(diagnosed.assign(amount=diagnosed["slot"].map(typical)).dropna(), population)
        people = con.sql(f"""SELECT {number_sql("birth_date")} AS born, hash(patient_id) >> 40 AS lot
            FROM people ORDER BY person""").df()
        self._born = people["born"].astype(float).fillna(day_number(date(1970, 1, 1))).to_numpy()
        self._lot = people["lot"].to_numpy(np.int32)
        self._risks, self._day = risks, -NEVER

    def move_to(self, day: int) -> None:
        self._day = day
        for tally in (*self._use, self._in_hospital, self._conditions, self._typical):
            tally.move_to(day)

    def days_since_hospital(self) -> np.ndarray:
        """By person, the days since their latest emergency admission, ED visit or discharge."""
        return self._day - np.maximum.reduce([tally.last_day for tally in self._use])

    def worth_searching(self, enrolled_today: int) -> np.ndarray:
        """By person, whether they are in the day's search. The sample differs from day to day."""
        wanted = np.clip(SAMPLE_PER_ENROLLED * enrolled_today, SMALLEST_SAMPLE, LARGEST_SAMPLE)
        one_in = max(1, len(self._lot) // int(wanted))
        chosen = ((self._lot + self._day) % one_in == 0) | (self._in_hospital.total > 0)
        for tally in self._use:
            chosen |= (tally.last_day > self._day - RECENT_DAYS) | (tally.total >= FREQUENT)
        return chosen

    def of(self, persons: np.ndarray) -> np.ndarray:
        parts = [
            (self._day - self._born[persons]) / (15 * YEAR),
            3 * np.minimum(self._in_hospital.total[persons], 1),
            np.log1p(self._conditions.total[persons]),
            self._typical.total[persons],
            1.5 * np.nan_to_num(self._risks.log_odds(self._day, persons), nan=USUAL_LOG_ODDS),
        ]
        for tally in self._use:
            parts.append(2 * np.log1p(tally.total[persons]))
            parts.append(0.7 * np.log(3 + np.minimum(self._day - tally.last_day[persons], YEAR)))
        return np.column_stack(parts)


def _first_diagnosed(con: duckdb.DuckDBPyConnection) -> pd.DataFrame:
    return con.sql(f"""SELECT person, slot, {number_sql("min(day)")} AS day
        FROM diagnoses JOIN diagnosis_codes USING (system, code, term_id) JOIN code_groups USING (code_id)
        WHERE scheme = 'condition' GROUP BY person, slot""").df()


def _typical_conditions(diagnosed: pd.DataFrame, enrolled: pd.DataFrame, population: int) -> pd.Series:
    """A weight for each condition that is far commoner among the enrolled than among everyone."""
    theirs = diagnosed.merge(enrolled, on="person", suffixes=("", "_enrolled")).query("day <= day_enrolled")
    share = theirs["slot"].value_counts() / len(enrolled)
    everyone = diagnosed["slot"][diagnosed["day"] <= enrolled["day"].min()].value_counts() / population
    return 3 * (share - everyone.reindex(share.index, fill_value=0)).clip(lower=0) ** 2
