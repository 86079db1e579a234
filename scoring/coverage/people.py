"""From gaps at places to the people whose records they leave incomplete."""

from collections.abc import Collection
from datetime import date, timedelta

import duckdb
import numpy as np
import pyarrow as pa

from scoring.coverage.counts import HOSPITAL_FEEDS
from scoring.dates import add_months
from scoring.runs.coverage import MONTHS_THAT_MATTER, Gap, recent
from scoring.sql import text_list

FEWEST_MONTHS_OF_HISTORY = 6
GAP_SCHEMA = pa.schema(
    {
        "kind": pa.string(),
        "feed": pa.string(),
        "place_type": pa.string(),
        "place_id": pa.string(),
        "first": pa.date32(),
        "last": pa.date32(),
        "missing_share": pa.float64(),
        "column": pa.string(),
        "test": pa.string(),
        "practices": pa.list_(pa.string()),
        "regions": pa.list_(pa.string()),
    }
)


def build_uncovered(con: duckdb.DuckDBPyConnection, gaps: list[Gap], as_of: date) -> None:
    """Make `uncovered`, with a row for each person, gap at a place, and reason that it touches them.

    `made_up` is the share of its days by which the person's look-backs lengthen. `lived_there` marks those
    whom the place served, whatever care they had. Only they may be kept out of training, as choosing people
    by the care that they had would bias the model. `no_history` marks gaps with nothing before them.
    `test` is set where only that test is missing, which is too little to keep anyone out of training.
    """
    rows = [
        gap.model_dump() | gap.catchment.model_dump() | {"test": gap.test}
        for gap in gaps
        if gap.place_type != "site"
    ]
    con.register("place_gaps", pa.Table.from_pylist(rows, GAP_SCHEMA))
    made_up = 'if("column" IS NULL, missing_share, 0)'
    no_history = "kind IN ('late_start', 'never') AND missing_share > 0.8 AND \"column\" IS NULL"
    at_practices = "(FROM place_gaps WHERE place_type = 'practice') AS gap JOIN spells ON practice = place_id"
    at_hospitals = "(FROM place_gaps WHERE place_type = 'hospital') AS gap"
    con.execute(f"""CREATE OR REPLACE TABLE uncovered AS
        SELECT person, feed, greatest(gap.first, spells.first) AS first, least(gap.last, spells.last) AS last,
            {made_up} AS made_up, test IS NULL AS lived_there, {no_history} AS no_history, test
        FROM {at_practices} WHERE spells.first <= gap.last AND gap.first <= spells.last
        UNION ALL
        -- A newcomer's earlier records are sent by the practice that holds them now.
        SELECT person, feed, gap.first, gap.last, 0, false, {no_history}, test
        FROM {at_practices} JOIN people USING (person)
        WHERE spells.last = '{as_of}' AND spells.first > gap.last AND coalesce(birth_date <= gap.last, true)
        UNION ALL
        SELECT person, feed, first, last, 0, true, {no_history}, NULL
        FROM (SELECT *, unnest(practices) AS practice FROM {at_hospitals}) JOIN people USING (practice)
        UNION ALL
        SELECT person, feed, first, last, 0, true, {no_history}, NULL
        FROM (SELECT *, unnest(regions) AS area FROM {at_hospitals})
        JOIN people ON area = coalesce(region, '')
        WHERE practice IS NULL
        UNION ALL
        SELECT person, feed, first, last,
            {made_up} * count(*) FILTER (hospital = place_id AND start_date < first)
                / greatest(count(*) FILTER (start_date < first), 1), false, false, NULL
        FROM {at_hospitals}
        JOIN (SELECT DISTINCT person, hospital AS place_id FROM contacts SEMI JOIN {at_hospitals}
              ON hospital = place_id) USING (place_id)
        JOIN contacts USING (person) WHERE setting IN {HOSPITAL_FEEDS}
        GROUP BY person, feed, place_id, first, last, "column", missing_share""")
    con.unregister("place_gaps")


def made_up_days(con: duckdb.DuckDBPyConnection) -> tuple[pa.Table, int]:
    """A table of the gaps that lengthen each person's look-backs, and the most that anyone has.

    It has a row for each person and feed, with the columns `first_N`, `last_N` and `share_N` for gap N.
    """
    numbered = """SELECT *, row_number() OVER (PARTITION BY person, feed ORDER BY first, last, made_up) AS n
        FROM uncovered WHERE made_up > 0"""
    [(most,)] = con.sql(f"SELECT coalesce(max(n), 0) FROM ({numbered})").fetchall()
    columns = "".join(
        f", max({source}) FILTER (n = {n}) AS {name}_{n}"
        for n in range(1, most + 1)
        for name, source in (("first", "first"), ("last", "last"), ("share", "made_up"))
    )
    wide = f"SELECT person AS gap_person, feed AS gap_feed{columns} FROM ({numbered}) GROUP BY ALL"
    return con.sql(wide).to_arrow_table(), most


def incomplete_feeds(con: duckdb.DuckDBPyConnection, gaps: list[Gap], as_of: date) -> pa.Array:
    """By person, the list of feeds in which their recent records are incomplete. It is null if none are."""
    everywhere = text_list({gap.feed for gap in recent(gaps, as_of) if gap.place_type == "site"})
    feeds = con.sql(f"""SELECT nullif(list_sort(list_distinct({everywhere} || coalesce(own, []))), [])
        FROM people LEFT JOIN (SELECT person, list(DISTINCT feed) AS own FROM uncovered
            WHERE last > '{add_months(as_of, -MONTHS_THAT_MATTER)}' GROUP BY person) USING (person)
        ORDER BY person""")
    return feeds.to_arrow_table().column(0).combine_chunks()


def without_history(con: duckdb.DuckDBPyConnection, index: date) -> dict[str, np.ndarray]:
    """By feed, the people whose records began so recently that a count of zero means nothing."""
    since = add_months(index, -FEWEST_MONTHS_OF_HISTORY)
    with con.cursor() as cursor:
        found = cursor.sql(f"""SELECT feed, list(DISTINCT person) FROM uncovered
            WHERE no_history AND last > '{since}' GROUP BY feed""").fetchall()
    return {feed: np.array(persons) for feed, persons in found}


def lived_in_a_gap(
    con: duckdb.DuckDBPyConnection, feeds: Collection[str], first: date, last: date
) -> np.ndarray:
    """The people whose place has a gap in one of these feeds, on any of these days."""
    with con.cursor() as cursor:
        return cursor.sql(f"""SELECT DISTINCT person FROM uncovered WHERE lived_there AND first <= '{last}'
            AND last >= '{first}' AND list_contains({text_list(feeds)}, feed)""").fetchnumpy()["person"]


def widespread_gaps(con: duckdb.DuckDBPyConnection, share: float) -> list[Gap]:
    """The days on which places' gaps together touch more than this share of everyone."""
    rows = con.sql(f"""WITH changes AS (
            SELECT feed, day, sum(change) AS change FROM (
                SELECT feed, unnest([first, last + 1]) AS day, unnest([1, -1]) AS change
                FROM (SELECT DISTINCT person, feed, first, last FROM uncovered WHERE lived_there))
            GROUP BY ALL)
        SELECT feed, day, lead(day) OVER days FROM changes WINDOW days AS (PARTITION BY feed ORDER BY day)
        QUALIFY sum(change) OVER days > {share} * (SELECT count(*) FROM people) ORDER BY ALL""").fetchall()
    gaps: list[Gap] = []
    for feed, first, following in rows:
        if gaps and gaps[-1].feed == feed and gaps[-1].last == first - timedelta(1):
            first = gaps.pop().first
        gaps.append(
            Gap(kind="hole", feed=feed, place_type="practice", first=first, last=following - timedelta(1))
        )
    return gaps
