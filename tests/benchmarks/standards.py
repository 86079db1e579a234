"""Simulated tables written out as the converters and the commands for ready-made files take them."""

import duckdb

from tests.benchmarks.measure import kept
from tests.benchmarks.populations import tables
from tests.scoring.convert.hl7_writer import write_ed_feed

PERSON = "patient_id[2:]::INTEGER AS person_id"
SUBJECT = "{'reference': 'Patient/' || patient_id} AS subject"
CODED = "FROM diagnoses WHERE system LIKE 'icd10%'"
OMOP = {
    "PERSON.csv": f"""SELECT {PERSON}, if(sex = 'male', 8507, 8532) AS gender_concept_id,
        year(birth_date) AS year_of_birth, month(birth_date) AS month_of_birth FROM patients""",
    "VISIT_OCCURRENCE.csv": f"""SELECT row_number() OVER () AS visit_occurrence_id, {PERSON},
        CASE setting WHEN 'inpatient' THEN 9201 WHEN 'ed' THEN 9203 ELSE 9202 END AS visit_concept_id,
        start::DATE AS visit_start_date, coalesce("end", start)::DATE AS visit_end_date FROM encounters""",
    "CONDITION_OCCURRENCE.csv": f"""SELECT {PERSON}, date::DATE AS condition_start_date,
        0 AS condition_concept_id, code AS condition_source_value {CODED}""",
}
FHIR = {
    "Patient.ndjson": """SELECT 'Patient' AS resourceType, patient_id AS id, sex AS gender,
        birth_date::DATE AS birthDate FROM patients""",
    "Encounter.ndjson": f"""SELECT 'Encounter' AS resourceType, encounter_id AS id, {SUBJECT},
        'finished' AS status, {{'start': start::DATE, 'end': coalesce("end", start)::DATE}} AS period,
        {{'code': CASE setting WHEN 'inpatient' THEN 'IMP' WHEN 'ed' THEN 'EMER' ELSE 'AMB' END}} AS class
        FROM encounters WHERE setting IN ('inpatient', 'ed', 'outpatient')""",
    "Condition.ndjson": f"""SELECT 'Condition' AS resourceType, 'c' || row_number() OVER () AS id, {SUBJECT},
        {{'coding': [{{'system': 'http://hl7.org/fhir/sid/icd-10', 'code': code}}]}} AS code,
        date::DATE AS recordedDate {CODED}""",
}
VISITS = ", ".join(
    f"count(*) FILTER (setting = '{setting}' AND year(start) = 2025) AS {setting}_visits"
    for setting in ("gp", "outpatient", "ed", "inpatient")
)
INPUTS = f"""SELECT patient_id, practice, region, sex, deprivation, 2026 - year(birth_date) AS age, {VISITS},
    (count(*) FILTER (setting = 'ed' AND year(start) = 2026) > 0)::INTEGER AS outcome
    FROM patients LEFT JOIN encounters USING (patient_id)
    GROUP BY patient_id, practice, region, sex, deprivation, birth_date"""
READY_MADE = {
    "inputs.csv": INPUTS,
    "scores.csv": f"SELECT *, 1 - 0.9 ** (1 + ed_visits + gp_visits / 9) AS risk FROM ({INPUTS})",
}


def written(name, files, people):
    def write(folder):
        connection = duckdb.connect()
        for table in ("patients", "encounters", "diagnoses"):
            connection.read_parquet(str(tables(people) / f"{table}*.parquet")).create_view(table)
        for file, sql in files.items():
            form = "json" if file.endswith(".ndjson") else "csv"
            connection.execute(f"COPY ({sql}) TO ? (FORMAT {form})", [str(folder / file)])

    return kept(f"{name}-{people}", write)


def ready_made(people):
    return written("ready-made", READY_MADE, people)


def in_standard(standard, people):
    if standard == "hl7":
        return kept(f"hl7-{people}", lambda folder: write_ed_feed(tables(people), folder / "feed.hl7"))
    return written(standard, {"omop": OMOP, "fhir": FHIR}[standard], people)
