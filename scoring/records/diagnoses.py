"""Diagnoses from their own table and from encounters' wide columns, dated when they became known."""

import duckdb

from scoring.reading.problems import ReadFile
from scoring.records.code_systems import ORIGIN, tell_systems
from scoring.records.packing import keep_events


def build_diagnoses(con: duckdb.DuckDBPyConnection, files: list[ReadFile]) -> tuple[int, list[str]]:
    """Returns how many of the table's rows belong to a stay still open, and notices."""
    con.execute("""CREATE VIEW work_coded AS
        SELECT file, person, encounter_id, day, day AS known, setting, urgency::VARCHAR AS urgency, system,
            codes
        FROM work_encounters WHERE setting <> 'inpatient' UNION ALL
        SELECT file, person, encounter_id, r.day, s."end"::DATE, r.setting, s.urgency, system, codes
        FROM work_stay_rows r JOIN work_stays s USING (person, stay)""")
    # One id may cover an ED visit and the stay that followed, or be reused: take the last begun by then.
    con.execute("""CREATE TABLE work_links AS
        SELECT person, encounter_id, day, known, setting, urgency FROM work_coded
        SEMI JOIN work_diagnoses USING (person, encounter_id);
        CREATE TABLE work_shared AS SELECT person, encounter_id
            FROM work_links GROUP BY ALL HAVING count(*) > 1;
        CREATE TABLE work_all_diagnoses AS
        WITH linked AS NOT MATERIALIZED (
            SELECT d.*, e.day AS began, known, setting, urgency
            FROM work_diagnoses d LEFT JOIN work_links e USING (person, encounter_id))
        SELECT file, person, code, system, setting, urgency, "primary" AS is_primary, true AS listed,
            CASE WHEN setting IS DISTINCT FROM 'inpatient' THEN day
                WHEN known IS NOT NULL THEN greatest(day, known) END AS day
        FROM (FROM linked ANTI JOIN work_shared USING (person, encounter_id) UNION ALL
            (FROM linked SEMI JOIN work_shared USING (person, encounter_id)
             QUALIFY row_number() OVER (PARTITION BY file, "row" ORDER BY began > day, abs(day - began),
                setting <> 'inpatient', setting, urgency, known) = 1))
        UNION ALL
        FROM (SELECT file, person, unnest(codes) AS code, system, setting, urgency,
                generate_subscripts(codes, 1) = 1, false, known
            FROM work_coded WHERE codes IS NOT NULL) WHERE code IS NOT NULL;
        DROP TABLE work_diagnoses; DROP TABLE work_links; DROP TABLE work_encounters""")
    [(unknown_yet,)] = con.execute(
        "SELECT count(*) FROM work_all_diagnoses WHERE listed AND day IS NULL"
    ).fetchall()

    unlabelled = con.execute(f"""SELECT file, {ORIGIN} AS origin, code, count(*) AS "rows"
        FROM work_all_diagnoses WHERE system IS NULL AND day IS NOT NULL GROUP BY ALL""").df()
    unlabelled["guess"], notices = "", []
    for number, codes in unlabelled.groupby("file"):
        file = files[int(str(number))]
        unlabelled.loc[codes.index, "guess"] = systems = tell_systems(codes, file)
        notices.append(
            f"{file.source.name} names no code system: read as {' and '.join(sorted(set(systems)))}."
        )
    con.from_df(unlabelled).select("file, COLUMNS(* EXCLUDE (file, rows))::VARCHAR").create("work_guesses")
    diagnoses = f"""SELECT person, day, code, coalesce(system::VARCHAR, guess) AS system,
            setting::VARCHAR AS setting, urgency, bool_or(is_primary) AS is_primary, bool_or(listed) AS listed
        FROM (SELECT *, {ORIGIN} AS origin FROM work_all_diagnoses)
        LEFT JOIN work_guesses USING (file, origin, code) WHERE day IS NOT NULL GROUP BY ALL"""
    keep_events(con, "diagnoses", diagnoses, "work_all_diagnoses")
    con.execute("DROP TABLE work_all_diagnoses")
    return unknown_yet, notices
