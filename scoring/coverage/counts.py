"""Rows per day in each feed, for the site and for each practice and hospital."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import duckdb
import numpy as np

from scoring.dates import add_months
from scoring.reading.tables import SETTINGS
from scoring.records.records import SAME_DRUG

HOSPITAL_FEEDS = ("outpatient", "ed", "inpatient")
# Registrations that begin this soon after a practice's first were loaded when it joined the extract.
FOUNDING_DAYS = 31

# Each feed's rows, with `person` and `day`. A code that no list recognises tells a model nothing, so a
# change to an unmapped vocabulary shows as missing rows, and adding such rows changes nothing.
ROWS = {
    **{name: f"SELECT *, start_date AS day FROM contacts WHERE setting = '{name}'" for name in SETTINGS},
    "diagnoses": """SELECT person, day
        FROM diagnoses JOIN diagnosis_codes USING (system, code, term_id) WHERE known""",
    "prescriptions": f"""SELECT person, day
        FROM prescriptions AS p JOIN drug_codes AS c ON {SAME_DRUG} WHERE known""",
    "procedures": "SELECT person, day FROM procedures",
    "observations": "SELECT person, day FROM observations WHERE feed = 'observations'",
    # One sample gives many results, so it is the days with any that are counted.
    **{
        name: f"SELECT DISTINCT person, day FROM observations WHERE feed = '{name}'"
        for name in ("examinations", "results")
    },
}
# The columns of contacts that inputs or outcomes rest on. A blank one reads as no emergency, or no cost.
WATCHED_COLUMNS = {
    "gp": ("cost",),
    "outpatient": ("cost", "hospital", "specialty"),
    "ed": ("cost", "hospital", "complaint"),
    "inpatient": ("cost", "hospital", "specialty", "urgency"),
}


@dataclass(frozen=True)
class Timeline:
    """The days that are judged. Arrays have one entry for each, and begin on the first of a month."""

    first: date
    last: date

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def day(self, position: int) -> date:
        return self.first + timedelta(int(position))

    def span(self, first: date, last: date) -> slice:
        return slice(max((first - self.first).days, 0), max((last - self.first).days + 1, 0))

    @cached_property
    def months(self) -> list[date]:
        months = [self.first]
        while (following := add_months(months[-1], 1)) <= self.last:
            months.append(following)
        return months

    @cached_property
    def month_starts(self) -> np.ndarray:
        return np.array([(month - self.first).days for month in self.months])

    def by_month(self, daily: np.ndarray) -> np.ndarray:
        return np.add.reduceat(daily, self.month_starts, axis=-1)


@dataclass(frozen=True)
class ByPlace:
    """A row of `daily` for each of `places`."""

    places: list[str]
    daily: np.ndarray


@dataclass(frozen=True)
class ByPractice:
    everyone: ByPlace
    # A practice sends the records of its present patients. Those of leavers may come from elsewhere.
    present_patients: ByPlace


@dataclass(frozen=True)
class ByHospital:
    """A feed's contacts, and those that have a value in each watched column. The place "" is no hospital."""

    contacts: ByPlace
    filled: dict[str, ByPlace]

    @property
    def named(self) -> ByPlace:
        rows = [row for row, place in enumerate(self.contacts.places) if place]
        return ByPlace([self.contacts.places[row] for row in rows], self.contacts.daily[rows])


@dataclass(frozen=True)
class Tested:
    """The rows of one test at one place: their positions on the timeline, and how many people had it."""

    days: np.ndarray
    people: int


def build_spells(con: duckdb.DuckDBPyConnection, as_of: date) -> None:
    """Makes `spells`: the days on which each practice is responsible for each living person's records.

    For the people that a practice brought when it joined the extract, the spell reaches back to birth.
    Otherwise a practice that joined with no history would show no gap. `stayed` marks the spells that last as
    long as the practice's own records do.
    """
    con.execute(f"""CREATE OR REPLACE TABLE spells AS
        WITH openings AS (
            SELECT practice, quantile_disc(start_date, 0.05) AS opened FROM registrations GROUP BY practice),
        placed AS (
            SELECT *, start_date = min(start_date) OVER (PARTITION BY person)
                AND start_date <= opened + {FOUNDING_DAYS} AS founding
            FROM registrations JOIN openings USING (practice))
        SELECT person, placed.practice,
            greatest(if(founding, DATE '1900-01-01', start_date), birth_date) AS first,
            least(end_date, death_date, DATE '{as_of}') AS last
        FROM placed JOIN people USING (person) WHERE first <= last;
        CREATE OR REPLACE TABLE spells AS
        SELECT *, last >= max(last) OVER (PARTITION BY practice) AS stayed FROM spells""")


def registered(con: duckdb.DuckDBPyConnection, timeline: Timeline) -> ByPractice:
    """The number of people that each practice is responsible for on each day."""
    start = f"DATE '{timeline.first}'"
    changes = f"""SELECT practice AS place, greatest(first, {start}) AS day, 1 AS change, stayed
        FROM spells WHERE last >= {start}
        UNION ALL SELECT practice, last + 1, -1, stayed FROM spells WHERE last >= {start}"""
    found = _by_place(con, changes, ["sum(change)", "sum(change * stayed::INTEGER)"], timeline)
    return ByPractice(*(ByPlace(each.places, each.daily.cumsum(axis=1)) for each in found))


def by_practice(
    con: duckdb.DuckDBPyConnection, feed: str, timeline: Timeline, places: list[str]
) -> ByPractice:
    rows = f"""SELECT practice AS place, day, stayed FROM ({ROWS[feed]}) JOIN spells USING (person)
        WHERE day BETWEEN first AND last AND last >= '{timeline.first}'"""
    return ByPractice(*_by_place(con, rows, ["count(*)", "count_if(stayed)"], timeline, places))


def by_hospital(con: duckdb.DuckDBPyConnection, feed: str, timeline: Timeline) -> ByHospital:
    columns = WATCHED_COLUMNS[feed]
    amounts = ["count(*)", *(f"count({column})" for column in columns)]
    rows = f"SELECT *, coalesce(hospital, '') AS place FROM ({ROWS[feed]})"
    everything, *filled = _by_place(con, rows, amounts, timeline)
    return ByHospital(everything, dict(zip(columns, filled, strict=True)))


def by_test(con: duckdb.DuckDBPyConnection, timeline: Timeline) -> dict[str, dict[str, dict[str, Tested]]]:
    """By feed, test and practice. The place "" has the rows that are of no practice's present patients.

    The days are listed, as a matrix of every test, practice and day would be large and nearly empty.
    """
    table = con.sql(f"""
        SELECT feed::VARCHAR, name::VARCHAR, coalesce(practice, ''), people, days FROM (
            SELECT feed, name, practice, count(DISTINCT person) AS people,
                list((day - DATE '{timeline.first}')::SMALLINT) AS days
            FROM (SELECT feed, name, practice, o.person, day FROM observations AS o
                LEFT JOIN (FROM spells WHERE stayed) AS s
                    ON o.person = s.person AND day BETWEEN first AND last
                WHERE day BETWEEN '{timeline.first}' AND '{timeline.last}')
            GROUP BY ALL)
        ORDER BY 1, 2, 3""").to_arrow_table()
    *names, days = table.columns
    found: dict[str, dict[str, dict[str, Tested]]] = {}
    for feed, test, place, people, own in zip(*(each.to_pylist() for each in names), days, strict=True):
        found.setdefault(feed, {}).setdefault(test, {})[place] = Tested(own.values.to_numpy(), people)
    return found


def _by_place(
    con: duckdb.DuckDBPyConnection,
    rows: str,
    amounts: list[str],
    timeline: Timeline,
    places: list[str] | None = None,
) -> list[ByPlace]:
    """A matrix of places by days for each aggregate in `amounts`. `rows` has `place` and `day` columns."""
    table = con.sql(f"""
        SELECT place, day - DATE '{timeline.first}', {", ".join(f"{each}::FLOAT" for each in amounts)}
        FROM ({rows}) WHERE day BETWEEN '{timeline.first}' AND '{timeline.last}'
        GROUP BY ALL""").to_arrow_table()
    names, days, *totals = table.columns
    encoded = names.combine_chunks().dictionary_encode()
    found = encoded.dictionary.to_pylist()
    places = sorted(found) if places is None else places
    row_of = {place: row for row, place in enumerate(places)}
    cells = np.array([row_of[place] for place in found], int)[encoded.indices.to_numpy()], days.to_numpy()
    results = [ByPlace(places, np.zeros((len(places), len(timeline)), np.float32)) for _ in amounts]
    for result, total in zip(results, totals, strict=True):
        result.daily[cells] = total.to_numpy()
    return results
