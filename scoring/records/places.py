"""Practices and hospitals, their mergers, and where postcodes lie."""

import duckdb
import pandas as pd

from scoring.errors import InputError
from scoring.reading.spellings import unify_case

EARTH_RADIUS_MILES = 3958.8


def postcode_key(column: str) -> str:
    return rf"regexp_replace(upper(replace({column}, ' ', '')), '^(\d{{5}})-?\d{{4}}$', '\1')"


def build_places(con: duckdb.DuckDBPyConnection) -> None:
    """Also makes work_practices and work_hospitals, where `successor` is the end of a chain of mergers."""
    _build_networks(con)
    for table in ("practices", "hospitals"):
        into = dict(con.execute(f"SELECT id, max(merged_into) FROM read_{table} GROUP BY id").fetchall())
        con.execute(
            f"""CREATE TABLE work_{table} AS
                SELECT id, max(COLUMNS(* EXCLUDE (id, file, "row"))) FROM read_{table} JOIN (
                    SELECT unnest(?::VARCHAR[]) AS id,
                        unnest(?::VARCHAR[]) AS successor) USING (id) GROUP BY id""",
            [list(into), [_successor(table, place, into) for place in into]],
        )
    con.execute("""CREATE TABLE practices AS
        SELECT id, coalesce(name, id) AS name, region, network, nullif(successor, id) AS merged_into
            FROM (SELECT * EXCLUDE (network) FROM work_practices)
            LEFT JOIN (SELECT DISTINCT id, network FROM work_networks) USING (id);
        CREATE TABLE hospitals AS
        SELECT id, coalesce(name, id) AS name, region, nullif(successor, id) AS merged_into
            FROM work_hospitals""")


def _build_networks(con: duckdb.DuckDBPyConnection) -> None:
    """A network decides who may see a practice's patients, so a choice between two is never guessed."""
    con.execute("CREATE TABLE work_networks AS SELECT id, network FROM read_practices WHERE network NOT NULL")
    unify_case(con, "work_networks", "network")
    clash = con.execute("""SELECT id, min(network), max(network) FROM work_networks
        GROUP BY id HAVING min(network) <> max(network) ORDER BY id""").fetchone()
    if clash:
        practice, one, other = clash
        raise InputError(
            f"practices, column network: {practice} is in both '{one}' and '{other}'. "
            "Keep only the row for the network that it is in now."
        )


def _successor(table: str, place: str, into: dict[str, str | None]) -> str:
    seen = {place}
    while (following := into.get(place)) and following != place:
        if following in seen:
            raise InputError(f"{table}, column merged_into: {place} merges back into itself. Clear it.")
        seen.add(place := following)
    return place


def build_distances(con: duckdb.DuckDBPyConnection, journeys: str) -> None:
    """work_miles(postcode, hospital, miles) for a query of (postcode, hospital)."""
    con.execute("CREATE TABLE work_miles (postcode VARCHAR, hospital VARCHAR, miles DOUBLE)")
    if not con.execute("FROM work_hospitals WHERE postcode IS NOT NULL OR latitude IS NOT NULL").fetchall():
        return
    con.execute(f"""CREATE TABLE work_journeys AS SELECT *, {postcode_key("postcode")} AS key
            FROM (SELECT DISTINCT * FROM ({journeys}) t(postcode, hospital)) WHERE postcode IS NOT NULL;
        CREATE TABLE work_points AS SELECT {postcode_key("postcode")} AS key, max(latitude) AS latitude,
            max(longitude) AS longitude FROM read_postcodes GROUP BY ALL""")
    if not con.execute("FROM work_points LIMIT 1").fetchall():
        _add_zip_points(con)
    con.execute(f"""INSERT INTO work_miles
        SELECT j.postcode, j.hospital, round(2 * {EARTH_RADIUS_MILES} * asin(sqrt(
            pow(sin(radians(home.latitude - h.latitude) / 2), 2) + cos(radians(home.latitude))
            * cos(radians(h.latitude)) * pow(sin(radians(home.longitude - h.longitude) / 2), 2))), 3)
        FROM work_journeys j JOIN work_points home USING (key) JOIN (
            SELECT id, coalesce(h.latitude, p.latitude) AS latitude, coalesce(h.longitude, p.longitude)
                AS longitude
            FROM work_hospitals h LEFT JOIN work_points p ON p.key = {postcode_key("h.postcode")}
        ) h ON h.id = j.hospital""")


def _add_zip_points(con: duckdb.DuckDBPyConnection) -> None:
    """Only where nearly all are real ZIP codes: many countries have five digits, and some coincide."""
    keys = (
        con.execute(f"""SELECT key FROM work_journeys
        UNION SELECT {postcode_key("postcode")} FROM work_hospitals WHERE postcode IS NOT NULL""")
        .df()
        .key
    )
    if not keys.str.fullmatch(r"\d{5}").mean() > 0.8:
        return
    import zipcodes

    points = pd.DataFrame(zipcodes.list_all(), columns=["zip_code", "lat", "long"])
    if keys.isin(points.zip_code).mean() > 0.8:
        con.from_df(points).select(
            'zip_code, try_cast(lat AS DOUBLE), try_cast("long" AS DOUBLE)'
        ).insert_into("work_points")
        con.execute("DELETE FROM work_points WHERE latitude = 0 AND longitude = 0")
