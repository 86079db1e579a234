"""PERSON, DEATH, OBSERVATION_PERIOD, CARE_SITE and LOCATION to people, registrations and places."""

import duckdb

from scoring.convert.ledger import NOTE, Ledger

NO_PRACTICE = "Unassigned"
RACES = {
    "8527": "White",
    "8516": "Black or African American",
    "8515": "Asian",
    "8657": "American Indian or Alaska Native",
    "8557": "Native Hawaiian or Other Pacific Islander",
}
HISPANIC = "38003563"
ENROLMENT_TYPES, ENCOUNTER_TYPE = ("44814722", "32813"), "44814724"


def build_people(con: duckdb.DuckDBPyConnection, ledger: Ledger) -> None:
    races = " ".join(f"WHEN '{concept}' THEN '{name}'" for concept, name in RACES.items())
    con.execute(f"""CREATE TABLE out_patients AS
        WITH deaths AS (
            SELECT person_id, min(coalesce(death_date, death_datetime))::DATE AS died FROM death
            GROUP BY ALL),
        seen AS (
            SELECT patient_id AS person_id, max(coalesce("end", start))::DATE AS last,
                max(coalesce("end", start)::DATE) FILTER (fatal) >= max(start::DATE) AS fatal
            FROM visits GROUP BY ALL)
        SELECT person_id AS patient_id,
            coalesce(try(make_date(year_of_birth::INT, month_of_birth::INT, day_of_birth::INT)),
                try(make_date(year_of_birth::INT, month_of_birth::INT, 15)),
                CASE WHEN year_of_birth IS NULL OR year(birth_datetime) = year_of_birth
                    AND dayofyear(birth_datetime) > 1
                    THEN birth_datetime::DATE END) AS birth_date,
            CASE WHEN birth_date IS NULL AND year_of_birth BETWEEN 1880 AND 2200 THEN year_of_birth::INT END
                AS birth_year,
            CASE WHEN gender_concept_id = '8532' THEN 'female' WHEN gender_concept_id = '8507' THEN 'male'
                WHEN lower(gender_source_value) IN ('f', 'female') THEN 'female'
                WHEN lower(gender_source_value) IN ('m', 'male') THEN 'male' END AS sex,
            CASE WHEN ethnicity_concept_id = '{HISPANIC}' THEN 'Hispanic or Latino'
                ELSE coalesce(CASE race_concept_id {races} END, concept_name, race_source_value) END
                    AS ethnicity,
            person_source_value AS record_number, nullif(care_site_id, '0') AS practice,
                provider_name AS usual_gp,
            zip AS postcode, coalesce(county, state) AS region,
            CASE WHEN deaths.person_id IS NOT NULL OR fatal
                THEN coalesce(died, last, (SELECT max(last) FROM seen)) END AS death_date
        FROM usable_person LEFT JOIN locations USING (location_id) LEFT JOIN providers USING (provider_id)
        LEFT JOIN concepts ON concept_id = race_concept_id
        LEFT JOIN deaths USING (person_id) LEFT JOIN seen USING (person_id);

        CREATE VIEW sites AS SELECT care_site_id AS id, care_site_name AS name,
            coalesce(county, state) AS region,
            zip AS postcode, latitude, longitude FROM care_site LEFT JOIN locations USING (location_id);
        CREATE VIEW out_practices AS FROM sites WHERE id IN (SELECT practice FROM out_patients);
        CREATE VIEW out_hospitals AS FROM sites WHERE id IN (SELECT hospital FROM out_encounters)""")
    _registrations(con, ledger)


def _registrations(con: duckdb.DuckDBPyConnection, ledger: Ledger) -> None:
    """A period that was inferred from activity ends at the last visit, which is no sign that anyone left."""
    con.execute(f"""CREATE TABLE periods AS
        WITH seen AS (
            SELECT patient_id, max(day) AS last FROM (
                SELECT patient_id, coalesce("end", start)::DATE AS day FROM visits UNION ALL
                SELECT person_id, condition_start_date::DATE FROM condition_occurrence UNION ALL
                SELECT person_id, drug_exposure_start_date::DATE FROM drug_exposure UNION ALL
                SELECT person_id, measurement_date::DATE FROM measurement) GROUP BY ALL),
        dated AS (
            SELECT patient_id, practice, last, period_type_concept_id AS type,
                observation_period_start_date::DATE AS start, observation_period_end_date::DATE AS until,
                until = max(until) OVER (PARTITION BY patient_id) AS final,
                    until = max(until) OVER () AS current
            FROM usable_observation_period JOIN out_patients ON patient_id = person_id
            LEFT JOIN seen USING (patient_id))
        SELECT *, final AND NOT current AND coalesce(type, '') NOT IN {ENROLMENT_TYPES} AND (
            type = '{ENCOUNTER_TYPE}' OR avg((until <= last)::INT) FILTER (final)
                OVER (PARTITION BY type) > 0.5)
            AS inferred
        FROM dated;

        CREATE VIEW out_registrations AS
        SELECT patient_id, coalesce(practice, '{NO_PRACTICE}') AS practice, start,
            CASE WHEN NOT current AND inferred IS NOT true THEN until END AS "end" FROM periods""")
    [(rows,)] = con.execute("SELECT count(*) FROM periods WHERE inferred").fetchall()
    ledger.add("observation_period", f"{NOTE}left open, as the end only marks the last activity", rows)
