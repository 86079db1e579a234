"""The run's directory of patients, and the shortlists that are joined from it."""

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.background import background, in_parallel
from scoring.runs.care_gaps import GAPS
from scoring.runs.draft import Draft
from scoring.runs.manifest import Unit
from scoring.runs.parquet_files import beside, write_query, write_table
from scoring.runs.places import with_networks, with_previous_places, write_places
from scoring.runs.run import IDENTITY
from scoring.runs.run_files import STATUSES
from scoring.runs.search_keys import KEY_COLUMNS
from scoring.sql import connect, literal
from scoring.stats.cutoffs import Cutoff, meets

COLUMNS = {
    **dict.fromkeys(("patient_id", "name", "record_number", "phone", "sex", "ethnicity"), "VARCHAR"),
    **dict.fromkeys(("practice", "usual_gp", "region", "postcode", "status"), "VARCHAR"),
    "birth_date": "DATE",
    **dict.fromkeys(("age", "deprivation", "registered_months"), "INTEGER"),
    **dict.fromkeys(("days_since_gp", "days_since_discharge", "days_since_emergency_admission"), "INTEGER"),
    **dict.fromkeys(("gp_visits_12m", "ed_visits_12m", "emergency_admissions_12m"), "INTEGER"),
    **dict.fromkeys(("in_records", "registered", "seen_in_hospital", "mental_health"), "BOOLEAN"),
    **dict.fromkeys(("hospitals", "incomplete", "specialties"), "VARCHAR[]"),
    "extra": "MAP(VARCHAR, VARCHAR)",
}
NOBODY = "SELECT " + ", ".join(f"NULL::{kind} AS {name}" for name, kind in COLUMNS.items()) + " LIMIT 0"
# A supplied file's columns, and what the records must provide to overrule each.
SUPPLIED = {"practice": "practice", "region": "region", "hospitals": "hospital", "age": "age", "sex": "sex"}
MOST_FILTER_VALUES = 30


def write_patient_index(draft: Draft, known: pa.Table | None) -> Draft:
    """Write the patients file from the records' patients in `known` and those of supplied files.

    The shortlists and the other files that repeat its details are written with it.
    """
    with connect(draft.scratch / "spill", memory_limit="2GB") as connection:
        patients = _in_order(_with_external(connection, draft, known))
        for name, sql in {"high_on": _high_on(draft), "open_gaps": _open_gaps(draft)}.items():
            found = connection.sql(sql).to_arrow_table()
            rows = pc.index_in(patients["patient_id"], found["patient_id"].combine_chunks())
            patients = patients.append_column(name, found[name].take(rows))
        patients = with_previous_places(draft, with_networks(draft, patients))
        with background() as start:
            start(write_table, patients, draft.file("patients.parquet"))
            start(write_places, draft, patients)
            _write_shortlists(draft, patients)
        barred = patients.select(["patient_id", "practice", "status"]).filter(pc.field("status").is_valid())
        write_table(barred, draft.file(STATUSES))
        if patients["name"].null_count < len(patients):
            write_query(connection, _by_name(draft), draft.file("names.parquet"))
        return _with_filter_values(connection, draft)


def _open_gaps(draft: Draft) -> str:
    """SQL for each patient's open care gaps, in the file's order, which is that of priority."""
    if not draft.file(GAPS).exists():
        return "SELECT '' AS patient_id, []::VARCHAR[] AS open_gaps LIMIT 0"
    return f"""SELECT patient_id, list(rule ORDER BY file_row_number) AS open_gaps
        FROM {draft.source("care_gaps")} WHERE state = 'open' GROUP BY patient_id"""


def _by_name(draft: Draft) -> str:
    """The names file. In this order, a search can stop at its first few matches."""
    columns = f"{', '.join(IDENTITY)}, hospitals, {KEY_COLUMNS}"
    return f"SELECT {columns} FROM {draft.source('patients')} ORDER BY name, patient_id"


def _in_order(patients: pa.Table) -> pa.Table:
    """The patients sorted by id. They usually are already, and checking is far quicker than sorting."""
    ids = patients["patient_id"]
    return patients if pc.all(pc.less(ids[:-1], ids[1:])).as_py() else patients.sort_by("patient_id")


def _write_shortlists(draft: Draft, patients: pa.Table) -> None:
    """Each model's rows that have reasons, with their patients' details, highest risk first."""

    def write(model_id: str) -> None:
        with pq.ParquetFile(draft.file("scores.parquet", model_id)) as file:
            groups = (file.read_row_group(each, use_threads=False) for each in range(file.num_row_groups))
            listed = [rows.filter(rows["reasons"].is_valid()) for rows in groups]
            scores = pa.concat_tables(listed or [file.read()]).combine_chunks()
        scores = scores.sort_by([("risk", "descending"), ("patient_id", "ascending")])
        theirs = patients.filter(pc.is_in(patients["patient_id"], scores["patient_id"])).combine_chunks()
        details = theirs.drop_columns("patient_id").take(
            pc.index_in(scores["patient_id"], theirs["patient_id"])
        )
        write_table(beside(scores, details), draft.file("shortlist.parquet", model_id))

    list(in_parallel(write, draft.manifest.models))


def _with_external(connection: duckdb.DuckDBPyConnection, draft: Draft, known: pa.Table | None) -> pa.Table:
    records = connection.sql(NOBODY).to_arrow_table() if known is None else known.select(list(COLUMNS))
    if not pc.all(records["in_records"]).as_py():
        records = records.filter(records["in_records"])
    files = [
        f"SELECT *, {order} AS loaded FROM {draft.source('people', entry.id)}"
        for order, entry in enumerate(draft.manifest.models.values())
        if entry.origin != "records"
    ]
    if not files:
        return records
    connection.register("known", records)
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
    return connection.sql(
        f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in merged.items())} FROM known "
        f"FULL JOIN (SELECT patient_id, {latest} FROM ({' UNION ALL '.join(files)}) GROUP BY 1) AS file "
        "USING (patient_id) ORDER BY patient_id"
    ).to_arrow_table()


def _high_on(draft: Draft) -> str:
    """SQL for the featured care models in whose top 5% each patient is. Those with one title count once."""
    tops = [
        f"SELECT patient_id, {literal(entry.title)} AS title FROM {draft.source('scores', entry.id)} "
        f"WHERE {meets(Cutoff('top', 5))}"
        for entry in draft.manifest.models.values()
        if entry.featured and entry.purpose == "care"
    ]
    rows = " UNION ALL ".join(tops) or "SELECT NULL::VARCHAR AS patient_id, '' AS title LIMIT 0"
    return f"SELECT patient_id, list_sort(list(DISTINCT title)) AS high_on FROM ({rows}) GROUP BY 1"


def _with_filter_values(connection: duckdb.DuckDBPyConnection, draft: Draft) -> Draft:
    """Put each filter's values in the manifest, so that no page has to scan for them."""
    manifest, patients = draft.manifest, draft.source("patients")

    def distinct(expression: str) -> list[str]:
        sql = (
            f"SELECT DISTINCT value FROM (SELECT {expression} AS value FROM {patients}) WHERE value NOT NULL"
        )
        return sorted(value for (value,) in connection.sql(sql).fetchall())

    [(listable,)] = connection.sql(f"SELECT count(*) FROM {patients} WHERE status IS NULL").fetchall()
    hospitals, practices = dict(manifest.hospitals), dict(manifest.practices)
    for hospital in distinct("unnest(hospitals)"):
        hospitals.setdefault(hospital, Unit(name=hospital))
    homes = f"SELECT practice, mode(region) FROM {patients} WHERE practice NOT NULL GROUP BY 1 ORDER BY 1"
    for practice, region in connection.sql(homes).fetchall():
        unit = practices.get(practice, Unit(name=practice))
        practices[practice] = unit.updated(region=unit.region or region)
    # A value that few people share, such as a street address, would identify them in a menu.
    filters = (
        f"SELECT key, list(value ORDER BY value) FILTER (people > 7) AS offered FROM ("
        f"SELECT key, value, count(*) AS people FROM (SELECT unnest(map_entries(extra), recursive := true) "
        f"FROM {patients}) WHERE value NOT NULL GROUP BY ALL) GROUP BY 1 "
        f"HAVING count(*) <= {MOST_FILTER_VALUES} AND len(offered) > 0 ORDER BY 1"
    )
    return draft.with_manifest(
        patients=listable,
        regions=distinct("region"),
        specialties=distinct("unnest(specialties)"),
        hospitals=hospitals,
        practices=practices,
        filters=dict(connection.sql(filters).fetchall()),
    )
