"""Diagnoses from their own table and from encounters' wide columns, dated when they became known."""

import duckdb
import pandas as pd

from scoring.errors import InputError
from scoring.reading.problems import ReadFile
from scoring.reading.settings import SETTINGS_FILE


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
            FROM work_coded WHERE codes IS NOT NULL) WHERE code IS NOT NULL""")
    [(unknown_yet,)] = con.execute(
        "SELECT count(*) FROM work_all_diagnoses WHERE listed AND day IS NULL"
    ).fetchall()

    unlabelled = con.execute("""SELECT DISTINCT file, code FROM work_all_diagnoses
        WHERE system IS NULL AND day IS NOT NULL""").df()
    unlabelled["guess"], notices = "", []
    for number, codes in unlabelled.groupby("file").code:
        file = files[int(str(number))]
        unlabelled.loc[codes.index, "guess"] = systems = _systems(codes, file)
        notices.append(
            f"{file.source.name} names no code system: read as {' and '.join(sorted(set(systems)))}."
        )
    con.from_df(unlabelled).select("file, code::VARCHAR AS code, guess::VARCHAR AS guess").create(
        "work_guesses"
    )
    con.execute("""CREATE TABLE diagnoses AS
        SELECT person, day, code, coalesce(system::VARCHAR, guess) AS system, setting::VARCHAR AS setting,
            urgency,
            bool_or(is_primary) AS is_primary, bool_or(listed) AS listed
        FROM work_all_diagnoses LEFT JOIN work_guesses USING (file, code) WHERE day IS NOT NULL GROUP BY ALL
        ORDER BY person;
        DROP TABLE work_all_diagnoses; DROP TABLE work_diagnoses; DROP TABLE work_links""")
    return unknown_yet, notices


def _systems(codes: pd.Series, file: ReadFile) -> pd.Series:
    """Tell the vocabulary from the codes' shapes, letting the file's other codes settle the doubtful ones."""
    upper = codes.str.upper()
    # General practice spans many chapters. One specialty's ICD-10 (F, or S and T) has only a few.
    many = len(codes) >= 15 and upper.str[0].nunique() >= 6
    if many and upper.str.fullmatch(r"[ABDFHKLNPRSTUWXYZ]\d\d(\.\d\d)?").mean() > 0.98:
        raise InputError(
            f"{file.source.name}: the codes could be ICPC or ICD-10, where K86 means different things. Add a "
            f'column named system, or constants.system = "icpc1" (or icpc2, icd10) under [{file.table}] in '
            f"{SETTINGS_FILE}."
        )
    systems = pd.Series("icd10", index=codes.index)
    icd9 = upper.str.fullmatch(r"\d{3}\.?\d{0,2}")
    if icd9.any() and icd9.sum() >= upper.str.match(r"[A-DF-UW-Z]\d").sum():
        icd9 |= upper.str.fullmatch(r"V\d\d\.?\d{0,2}|E[089]\d\d\.?\d?")
    systems[icd9] = "icd9"
    systems[upper.str.match(r"D[A-Z]\d\d")] = "sks"
    if (
        codes.str.fullmatch(r"(?=.{5}(\d\d)?$)\w+\.+(\d\d)?")
        .where(~codes.str.fullmatch(r".{3}\.\d+"), False)
        .mean()
        > 0.2
    ):
        systems[:] = "read2"
    systems[upper.str.fullmatch(r"\d{6,18}")] = "snomed"
    return systems
