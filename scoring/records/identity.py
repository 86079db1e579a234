"""Stop where ids that do not match look like the same people, who would be split in two or lose a bar."""

import duckdb

from scoring.errors import InputError
from scoring.id_differences import CAN_TELL_PEOPLE_APART
from scoring.reading.id_forms import differences_between, in_another_form, loosest
from scoring.reading.problems import FEW_ROWS, ReadFile
from scoring.reading.settings import SETTINGS_FILE, IdRules

FEWEST_TO_COMPARE = 20


def check_identities(con: duckdb.DuckDBPyConnection, files: list[ReadFile], rules: IdRules) -> None:
    listed = any(file.table == "patients" for file in files)
    _check_doubles(con, files, rules, "read_patients" if listed else "read_encounters")
    _check_against_last_run(con, rules)
    if not listed and rules.get("unmatched") != "keep":
        _check_feeds_share_ids(con, files)


def check_unknown_ids(con: duckdb.DuckDBPyConnection, file: ReadFile, rules: IdRules, ids: str) -> None:
    """`ids` is a query with a `patient_id` for each of the file's rows that matches nobody."""
    con.execute(f"""CREATE OR REPLACE TABLE work_pairs AS
        SELECT u.patient_id AS one, p.patient_id AS other, u.file, u."row"
        FROM ({ids}) u JOIN work_people p
            ON {loosest(rules, "u.patient_id")} = {loosest(rules, "p.patient_id")}""")
    [(rows,)] = con.execute('SELECT count(DISTINCT "row") FROM work_pairs').fetchall()
    if rows > FEW_ROWS:
        raise in_another_form(
            f"{file.source.name}, column {file.headers['patient_id']}: {rows:,} rows match no patient, such "
            f"as row {file.row_number(con, 'work_pairs')}. They have known patients' ids",
            differences_between(con, "FROM work_pairs", rules),
        )


def _check_doubles(con: duckdb.DuckDBPyConnection, files: list[ReadFile], rules: IdRules, rows: str) -> None:
    """Stops if ids in this extract nearly match, unless birth dates or sexes show different people."""
    con.execute(f"""CREATE OR REPLACE TABLE work_pairs AS
        WITH keyed AS MATERIALIZED (SELECT patient_id, {loosest(rules, "patient_id")} AS key FROM work_people)
        SELECT min(patient_id) AS one, max(patient_id) AS other,
            bool_or(deceased OR opted_out OR death_date IS NOT NULL) AS barred,
            (min(sex) <> max(sex)
                OR max(birth_date) - min(birth_date) > if(bool_and(birth_date_given), 0, 731))
                IS true AS different
        FROM keyed JOIN work_people USING (patient_id)
        WHERE key IN (SELECT key FROM keyed GROUP BY key HAVING count(*) > 1) GROUP BY key""")
    [(doubles, different, barred)] = con.execute("""SELECT count(*) FILTER (NOT different),
        count(*) FILTER (different), bool_or(barred AND NOT different) FROM work_pairs""").fetchall()
    # Among many pairs of different people, a few are alike by chance.
    if doubles <= different / 10:
        return
    con.execute("DELETE FROM work_pairs WHERE different")
    differences = differences_between(con, "FROM work_pairs", rules)
    first_files = f"(SELECT patient_id, min(file) AS file FROM {rows} GROUP BY ALL)"
    numbers = con.execute(f"""SELECT DISTINCT coalesce(a.file, b.file, 0), coalesce(b.file, a.file, 0)
        FROM work_pairs LEFT JOIN {first_files} a ON a.patient_id = one
        LEFT JOIN {first_files} b ON b.patient_id = other ORDER BY ALL""").fetchall()
    across_files = [pair for pair in numbers if pair[0] != pair[1]]
    if across_files or barred or doubles > FEW_ROWS or set(differences) - CAN_TELL_PEOPLE_APART:
        names = sorted({files[number].source.name for number in (across_files or numbers)[0]})
        raise in_another_form(
            f"{' and '.join(names)}, column patient_id: {doubles:,} people would be counted twice. "
            "They have the same id as another",
            differences,
        )


def _check_against_last_run(con: duckdb.DuckDBPyConnection, rules: IdRules) -> None:
    """Stops if a new id nearly matches one that has gone since the last run, unless a setting decides."""
    [(renamed,)] = con.execute(f"""CREATE OR REPLACE TABLE work_pairs AS
        WITH come AS MATERIALIZED (SELECT patient_id AS one FROM work_people
            ANTI JOIN (FROM known_patients WHERE in_records) USING (patient_id)),
        gone AS MATERIALIZED (SELECT patient_id AS other FROM known_patients
            ANTI JOIN work_people USING (patient_id) ANTI JOIN work_merged USING (patient_id))
        FROM come JOIN gone ON {loosest(rules, "one")} = {loosest(rules, "other")}""").fetchall()
    if undecided := [
        name for name in differences_between(con, "FROM work_pairs", rules) if name not in rules
    ]:
        raise in_another_form(
            f"{renamed:,} patient ids are new, and would lose any death, opt-out, mark or review. "
            "They are ids that the workspace already has",
            undecided,
        )


def _check_feeds_share_ids(con: duckdb.DuckDBPyConnection, files: list[ReadFile]) -> None:
    """Stops if the GP and hospital files share almost no patient ids, where there is no patients table."""
    if sum(file.table == "encounters" for file in files) < 2:
        return
    if not con.execute("FROM read_encounters WHERE setting = 'gp' LIMIT 1").fetchall():
        return
    [(at_gp, in_hospital, both, gp_file, hospital_file)] = con.execute("""
        SELECT count(gp), count(hospital), count(gp + hospital), mode(gp), mode(hospital) FROM (
            SELECT min(file) FILTER (setting = 'gp') AS gp,
                min(file) FILTER (setting IN ('ed', 'inpatient', 'outpatient')) AS hospital
            FROM read_encounters GROUP BY patient_id)""").fetchall()
    fewer = min(at_gp, in_hospital)
    if fewer >= FEWEST_TO_COMPARE and both <= fewer / 100 and gp_file != hospital_file:
        raise InputError(
            f"{files[gp_file].source.name} and {files[hospital_file].source.name} share almost no patient "
            f"ids: {both:,} of {in_hospital:,} hospital patients have a GP visit. Export both with the same "
            f'ids or, if they are different people, add ids.unmatched = "keep" at the top of {SETTINGS_FILE}.'
        )
