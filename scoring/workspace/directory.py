"""The run's directory of patients, and the shortlists that are joined from it."""

from pathlib import Path

import duckdb

from scoring.background import background
from scoring.sql import connect, literal
from scoring.workspace.cutoffs import Cutoff
from scoring.workspace.lists import meets
from scoring.workspace.manifest import Unit
from scoring.workspace.run import Run, parquet

COLUMNS = {
    **dict.fromkeys(("patient_id", "name", "record_number", "phone", "sex", "ethnicity"), "VARCHAR"),
    **dict.fromkeys(("practice", "usual_gp", "region", "postcode", "status"), "VARCHAR"),
    "birth_date": "DATE",
    **dict.fromkeys(("age", "deprivation", "registered_months"), "INTEGER"),
    **dict.fromkeys(("days_since_gp", "days_since_discharge", "days_since_emergency_admission"), "INTEGER"),
    **dict.fromkeys(("gp_visits_12m", "ed_visits_12m", "emergency_admissions_12m"), "INTEGER"),
    **dict.fromkeys(("in_records", "registered", "seen_in_hospital", "mental_health"), "BOOLEAN"),
    **dict.fromkeys(("hospitals", "specialties"), "VARCHAR[]"),
    "extra": "MAP(VARCHAR, VARCHAR)",
}
NOBODY = "SELECT " + ", ".join(f"NULL::{kind} AS {name}" for name, kind in COLUMNS.items()) + " LIMIT 0"
# A supplied file's columns, and what the records must provide to overrule each.
SUPPLIED = {"practice": "practice", "region": "region", "hospitals": "hospital", "age": "age", "sex": "sex"}
MOST_FILTER_VALUES = 30
# Small enough that one patient is found by reading little more than their own row.
ROW_GROUP = 16_384


def write_parquet(connection: duckdb.DuckDBPyConnection, sql: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    connection.execute(f"COPY ({sql}) TO {literal(path)} (FORMAT parquet, ROW_GROUP_SIZE {ROW_GROUP})")


def write_directory(draft: Run, known: Path | None) -> None:
    """Write the patients file from the records' patients in `known` and those of supplied files."""
    with connect(draft.folder.parent / "spill", memory_limit="3GB") as connection:
        everyone = _with_supplied(draft, f"({NOBODY})" if known is None else parquet(known))
        write_parquet(
            connection,
            f"FROM ({everyone}) LEFT JOIN ({_high_on(draft)}) USING (patient_id) ORDER BY patient_id",
            draft.file("patients.parquet"),
        )
        _write_shortlists(connection, draft)
        _note_choices(connection, draft)


def _write_shortlists(connection: duckdb.DuckDBPyConnection, draft: Run) -> None:
    """The models' shortlists overlap, so their patients are picked out of the whole file just once."""
    rows = {
        key: f"FROM {draft.source('scores', key)} WHERE reasons NOT NULL" for key in draft.manifest.models
    }
    ids = " UNION ALL ".join(f"SELECT patient_id {each}" for each in rows.values())
    connection.execute(f"CREATE TABLE listed AS FROM {draft.source('patients')} WHERE patient_id IN ({ids})")
    with background() as start:
        for model_id, each in rows.items():
            shortlist = f"FROM ({each}) JOIN listed USING (patient_id) ORDER BY risk DESC, patient_id"
            start(write_parquet, connection.cursor(), shortlist, draft.file("shortlist.parquet", model_id))


def _with_supplied(draft: Run, known: str) -> str:
    records = f"SELECT {', '.join(COLUMNS)} FROM {known} WHERE in_records"
    files = [
        f"SELECT *, {order} AS loaded FROM {draft.source('people', entry.id)}"
        for order, entry in enumerate(draft.manifest.models.values())
        if entry.origin != "records"
    ]
    if not files:
        return records
    latest = ", ".join(f"arg_max({name}, loaded) AS {name}" for name in ("name", *SUPPLIED))
    merged = {name: f"known.{name}" for name in COLUMNS}
    for name, need in SUPPLIED.items():
        overruled = f"known.in_records AND {need in draft.manifest.provides}"
        merged[name] = f"CASE WHEN {overruled} THEN known.{name} ELSE coalesce(file.{name}, known.{name}) END"
    merged |= {
        "patient_id": "patient_id",
        "name": "coalesce(known.name, file.name)",
        "in_records": "coalesce(known.in_records, false)",
        "registered": "coalesce(known.registered, true)",
        "seen_in_hospital": f"coalesce(known.seen_in_hospital OR len({merged['hospitals']}) > 0, false)",
    }
    return (
        f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in merged.items())} FROM ({records}) AS known "
        f"FULL JOIN (SELECT patient_id, {latest} FROM ({' UNION ALL '.join(files)}) GROUP BY 1) AS file "
        "USING (patient_id)"
    )


def _high_on(draft: Run) -> str:
    """The outcomes for which each patient is in the top 5%. Variants of one outcome count once."""
    tops = [
        f"SELECT patient_id, {literal(entry.title)} AS title FROM {draft.source('scores', entry.id)} "
        f"WHERE {meets(Cutoff('top', 5))}"
        for entry in draft.manifest.models.values()
        if entry.featured and entry.purpose == "care"
    ]
    rows = " UNION ALL ".join(tops) or "SELECT NULL::VARCHAR AS patient_id, '' AS title LIMIT 0"
    return f"SELECT patient_id, list_sort(list(DISTINCT title)) AS high_on FROM ({rows}) GROUP BY 1"


def _note_choices(connection: duckdb.DuckDBPyConnection, draft: Run) -> None:
    """Put each filter's values in the manifest, so that no page has to scan for them."""
    manifest, patients = draft.manifest, draft.source("patients")

    def distinct(expression: str) -> list[str]:
        sql = (
            f"SELECT DISTINCT value FROM (SELECT {expression} AS value FROM {patients}) WHERE value NOT NULL"
        )
        return sorted(value for (value,) in connection.sql(sql).fetchall())

    manifest.patients = connection.sql(f"SELECT count(*) FROM {patients} WHERE status IS NULL").fetchall()[0][
        0
    ]
    manifest.regions, manifest.specialties = distinct("region"), distinct("unnest(specialties)")
    for hospital in distinct("unnest(hospitals)"):
        manifest.hospitals.setdefault(hospital, Unit(name=hospital))
    homes = f"SELECT practice, mode(region) FROM {patients} WHERE practice NOT NULL GROUP BY 1 ORDER BY 1"
    for practice, region in connection.sql(homes).fetchall():
        unit = manifest.practices.setdefault(practice, Unit(name=practice))
        unit.region = unit.region or region
    # A value that few people share, such as a street address, would identify them in a menu.
    filters = (
        f"SELECT key, list(value ORDER BY value) FILTER (people > 7) AS offered FROM ("
        f"SELECT key, value, count(*) AS people FROM (SELECT unnest(map_entries(extra), recursive := true) "
        f"FROM {patients}) WHERE value NOT NULL GROUP BY ALL) GROUP BY 1 "
        f"HAVING count(*) <= {MOST_FILTER_VALUES} AND len(offered) > 0 ORDER BY 1"
    )
    manifest.filters = dict(connection.sql(filters).fetchall())
