"""SQL for whether a person's records of a feed are complete throughout a criterion's window."""

from datetime import date, timedelta

import pyarrow as pa

from scoring.criteria.values import Period
from scoring.dates import add_months
from scoring.features.query import date_sql
from scoring.records.records import Records
from scoring.runs.coverage import MONTHS_THAT_MATTER, Coverage
from scoring.sql import is_among

UNREGISTERED = "unregistered"
# A practice sends these, so they are missing for any time in which the person had no practice in the extract.
FROM_PRACTICES = frozenset({"gp", "diagnoses", "prescriptions", "observations", "examinations", "results"})
# A share of the days on which any test of a group was done.
SELDOM_DONE_ALONE = 0.02


def unrecorded(records: Records, coverage: Coverage) -> pa.Table:
    """Each person's spans of missing records: gaps at their places, and any time unregistered.

    A gap in one test has "feed.test" as its feed.
    """
    opening = date_sql(min((feed.first for feed in coverage.feeds.values()), default=records.as_of))
    with records.con.cursor() as cursor:
        return cursor.sql(f"""
            WITH spells AS (
                SELECT person, start_date, end_date FROM registrations
                UNION ALL SELECT person, {date_sql(records.as_of)} + 1, NULL FROM people
                    ANTI JOIN (FROM registrations WHERE coalesce(end_date >= {date_sql(records.as_of)}, true))
                    USING (person)),
            between_spells AS (
                SELECT person, start_date - 1 AS final_day,
                       lag(end_date) OVER (PARTITION BY person ORDER BY start_date) + 1 AS after_last_spell
                FROM spells SEMI JOIN (FROM spells WHERE start_date > {opening}) USING (person))
            SELECT person, concat_ws('.', feed, test) AS feed, first AS first_day, last AS final_day
            FROM uncovered
            UNION ALL
            SELECT person, '{UNREGISTERED}', greatest(after_last_spell, birth_date, {opening}) AS first_day,
                   final_day
            FROM between_spells JOIN people USING (person) WHERE first_day <= final_day""").to_arrow_table()


def hiding_events(records: Records, coverage: Coverage, tests: frozenset[str]) -> frozenset[str]:
    """Those of these tests whose gaps may hide the days on which any of them was done.

    A laboratory that drops urea but still reports creatinine hides no check of renal function.
    """
    patchy = tests.intersection(gap.test for gap in coverage.gaps)
    if not patchy:
        return patchy
    with records.con.cursor() as cursor:
        [(alone,)] = cursor.sql(f"""SELECT avg(alone::INTEGER) FROM (
            SELECT bool_and({is_among("name", patchy)}) AS alone FROM observations
            WHERE {is_among("name", tests)} GROUP BY person, day)""").fetchall()
    return patchy if alone > SELDOM_DONE_ALONE else frozenset()


def spans_in_window(
    coverage: Coverage,
    feeds: frozenset[str],
    columns: frozenset[str],
    within: Period | None,
    before: Period | None,
) -> str:
    """SQL that picks the rows of `unrecorded_spans` which leave a window's records incomplete.

    With no window, only recent gaps count, as a patient's older history comes from their last practice.
    """
    missing = feeds | {UNREGISTERED} if within and feeds & FROM_PRACTICES else feeds
    missing |= {
        f"{gap.feed}.{gap.column}" for gap in coverage.gaps if gap.feed in feeds and gap.test in columns
    }
    reach = within or _recent_history(before)
    named = ", ".join(f"'{feed}'" for feed in sorted(missing))
    began = f"first_{before.unit} >= {before.length}" if before else "first_days >= 0"
    return f"feed IN ({named}) AND {began} AND final_{reach.unit} < {reach.length}"


def complete_at_site(
    coverage: Coverage,
    feeds: frozenset[str],
    columns: frozenset[str],
    within: Period | None,
    before: Period | None,
) -> list[str]:
    """Conditions on the index date, for a window that no site-wide gap in these feeds or columns touches."""
    opening = max(coverage.feeds[feed].first for feed in feeds)
    earliest = _first_index(opening - timedelta(1), within) if within else _first_index(opening, before)
    conditions = [f"cohort.index_date >= {date_sql(earliest)}"]
    for gap in coverage.gaps:
        if gap.place_type == "site" and gap.feed in feeds and (not gap.column or gap.column in columns):
            touched = _first_index(gap.first, before)
            clear = _first_index(gap.last, within or _recent_history(before))
            conditions.append(
                f"(cohort.index_date < {date_sql(touched)} OR cohort.index_date >= {date_sql(clear)})"
            )
    return conditions


def _recent_history(before: Period | None) -> Period:
    return Period(MONTHS_THAT_MATTER + (before.most_days // 31 if before else 0), "months")


def _first_index(day: date, period: Period | None) -> date:
    """The first index date on which this day is at least so long ago."""
    if period is None:
        return day
    if period.unit == "days":
        return day + timedelta(period.length)
    # Months differ in length, so the answer may lie a few days to either side.
    nearby = (add_months(day, period.length) + timedelta(shift) for shift in range(-3, 5))
    return next(index for index in nearby if add_months(index, -period.length) >= day)
