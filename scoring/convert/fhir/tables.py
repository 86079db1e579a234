"""Follow the references between resources, and make the input tables."""

from pathlib import Path

import duckdb

from scoring.convert.fhir.resources import LIST, READERS
from scoring.convert.fhir.staging import PLACE, stage_resources
from scoring.convert.ledger import LEFT_OUT, NOTE, SET_ASIDE, Ledger
from scoring.convert.streams import Spool
from scoring.progress import step

DRUG_USES = ("MedicationRequest", "MedicationDispense", "MedicationStatement")
EVENTS = ("Encounter", "Condition", *DRUG_USES, "Procedure", "Observation")
REFERENCES = (
    *((kind, "subject", "Patient") for kind in EVENTS),
    *((kind, "encounter", "Encounter") for kind in EVENTS[1:]),
    *((kind, "medication", "Medication") for kind in DRUG_USES),
    ("Encounter", "provider", "Organization"),
    ("Encounter", "location", "Location"),
    ("Encounter", "main_condition", "Condition"),
    ("Location", "manager", "Organization"),
    ("Patient", "practice", "Organization"),
    ("Patient", "manager", "Organization"),
    ("Patient", "doctor", "Practitioner"),
)
DETAILS = (
    "name",
    "birth_date",
    "birth_year",
    "sex",
    "record_number",
    "phone",
    "postcode",
    "region",
    "ethnicity",
)
MANY = 0.2
FIX = "Export Patient and Encounter along with the rest, for the same people."


def convert_fhir(con: duckdb.DuckDBPyConnection, source: Path, ledger: Ledger) -> None:
    with step("Reading resources"):
        stage_resources(con, source, ledger)
    with step("Converting"):
        for kind, column, target in REFERENCES:
            con.execute(f"""UPDATE {kind} r SET {column} = a.id FROM aliases a
                WHERE a.kind = '{target}' AND a.alias = r.{column} AND a.id <> a.alias""")
        for kind in READERS:
            con.execute(f"CREATE VIEW usable_{kind} AS FROM {kind} WHERE outcome IS NULL")
        _merge_patients(con, ledger)
        _sift(con, ledger)
        _events(con)
        _people(con)


def _merge_patients(con: duckdb.DuckDBPyConnection, ledger: Ledger) -> None:
    """Makes survivors(id, patient_id). With no Patient resources at all, the subjects' own ids stand."""
    linked = "SELECT id, unnest(string_split({}, '" + LIST + "')) AS alias FROM usable_Patient"
    into = dict(
        con.execute(f"""WITH patients AS (FROM aliases WHERE kind = 'Patient')
            SELECT old, min(new) FROM (
                SELECT l.id AS old, p.id AS new FROM ({linked.format("replaced_by")}) l JOIN patients p USING
                    (alias)
                UNION ALL
                SELECT coalesce(p.id, alias), l.id FROM ({linked.format("replaces")}) l
                LEFT JOIN patients p USING (alias))
            WHERE old <> new GROUP BY ALL""").fetchall()
    )
    merged = Spool(con, "merged", ("id", "patient_id"))
    for old in into:
        chain = [old]
        while chain[-1] in into and into[chain[-1]] not in chain:
            chain.append(into[chain[-1]])
        circle = chain[chain.index(into[chain[-1]]) :] if chain[-1] in into else chain[-1:]
        merged.add((old, min(circle)))
    merged.flush()
    ledger.add("Patient", f"{NOTE}merged into another", len(into))
    con.execute("""CREATE TABLE survivors AS FROM merged UNION
        SELECT id, id FROM usable_Patient WHERE id NOT IN (SELECT id FROM merged) UNION
        SELECT subject, subject FROM Encounter WHERE NOT EXISTS (FROM Patient) AND subject IS NOT NULL;
        CREATE VIEW out_former_ids AS SELECT patient_id, id AS former_id FROM merged
        WHERE id <> patient_id""")


def _sift(con: duckdb.DuckDBPyConnection, ledger: Ledger) -> None:
    con.execute(f"""UPDATE Condition c SET encounter = e.id FROM (
            SELECT a.id AS condition, arg_min(l.id, (date, l.id)) AS id
            FROM (SELECT id, date, unnest(string_split(conditions, '{LIST}')) AS alias
            FROM usable_Encounter) l
            JOIN aliases a ON a.kind = 'Condition' AND a.alias = l.alias GROUP BY ALL) e
        WHERE c.encounter IS NULL AND c.id = e.condition""")
    for kind in EVENTS[1:]:
        con.execute(f"""UPDATE {kind} r SET date = left(e.date, 10) FROM usable_Encounter e
            WHERE r.date IS NULL AND r.encounter = e.id""")
    con.execute("UPDATE Condition SET date = onset WHERE date IS NULL")
    for kind in DRUG_USES:
        con.execute(f"""UPDATE {kind} r SET code = m.code, name = m.name FROM usable_Medication m
            WHERE r.medication = m.id;
            UPDATE {kind} SET name = label WHERE name IS NULL;
            UPDATE {kind} SET outcome = '{LEFT_OUT}no name or ATC code'
            WHERE outcome IS NULL AND code IS NULL AND name IS NULL""")
    con.execute(f"""UPDATE MedicationDispense SET outcome = '{LEFT_OUT}follows a request'
        WHERE outcome IS NULL
            AND request IN (SELECT id FROM usable_MedicationRequest WHERE date IS NOT NULL)""")
    for kind in EVENTS:
        # Undated problem lists are common and lawful. Undated encounters leave nothing to score.
        undated = SET_ASIDE if kind == "Encounter" else LEFT_OUT
        con.execute(f"""UPDATE {kind} SET outcome = CASE
            WHEN subject IN (SELECT id FROM Patient WHERE outcome = '{LEFT_OUT}deleted')
                AND subject NOT IN (SELECT id FROM survivors) THEN '{LEFT_OUT}a deleted patient'
            WHEN subject IS NULL OR subject NOT IN (SELECT id FROM survivors)
                THEN '{SET_ASIDE}a subject that is not among the patients'
            WHEN date IS NULL THEN '{undated}no readable date' END WHERE outcome IS NULL;
            CREATE VIEW kept_{kind} AS
            SELECT r.*, patient_id FROM usable_{kind} r JOIN survivors s ON s.id = subject""")
    con.execute(f"UPDATE Patient SET outcome = '{SET_ASIDE}no id' WHERE id IS NULL")
    for kind in READERS:
        ledger.add_outcomes(con, kind, kind, PLACE)
        ledger.stop_if_many_faults(kind, FIX, MANY)


def _events(con: duckdb.DuckDBPyConnection) -> None:
    drugs = " UNION ALL ".join(
        f"SELECT patient_id, date, code, name, long_term FROM kept_{k}" for k in DRUG_USES
    )
    con.execute(f"""CREATE TABLE visits AS
        SELECT e.*, coalesce(provider, l.manager, l.id) AS site
        FROM kept_Encounter e LEFT JOIN usable_Location l ON l.id = e.location;

        CREATE VIEW out_encounters AS
        SELECT patient_id, id AS encounter_id, date AS start, "end", setting, urgency, specialty,
            CASE WHEN setting NOT IN ('gp', 'other') THEN site END AS hospital, complaint AS chief_complaint
        FROM visits UNION ALL
        SELECT patient_id, id || '#ed', ed_start, ed_end, 'ed', NULL, NULL, site, complaint
        FROM visits WHERE ed_start IS NOT NULL;

        CREATE VIEW out_diagnoses AS
        SELECT c.patient_id, c.date, code, system, v.id AS encounter_id, main_condition = c.id AS "primary"
        FROM kept_Condition c LEFT JOIN visits v ON v.id = c.encounter;

        CREATE VIEW out_prescriptions AS {drugs};
        CREATE VIEW out_procedures AS SELECT patient_id, date, kind FROM kept_Procedure;
        CREATE VIEW out_observations AS SELECT patient_id, date, name, value FROM kept_Observation""")


def _people(con: duckdb.DuckDBPyConnection) -> None:
    """Someone known to be dead, with no date, is taken to have died when last seen."""
    own_first = "(p.id <> patient_id, p.id)"
    details = ", ".join(f"arg_min(p.{name}, {own_first}) AS {name}" for name in DETAILS)
    con.execute(f"""CREATE TABLE out_patients AS
        WITH seen AS (
            SELECT patient_id, left(max(coalesce("end", date)), 10) AS last,
                left(max(coalesce("end", date)) FILTER (died IS NOT NULL), 10) AS died FROM visits
                GROUP BY ALL)
        SELECT patient_id, {details}, arg_min(d.name, {own_first}) AS usual_gp,
            arg_min(coalesce(o.id, p.manager, CASE WHEN d.id IS NULL THEN p.practice END), {own_first})
                AS practice,
            coalesce(min(death_date), min(died), CASE WHEN count(dead) > 0
                THEN coalesce(min(last), min(birth_date), (SELECT min(last) FROM seen)) END) AS death_date
        FROM survivors s LEFT JOIN usable_Patient p USING (id) LEFT JOIN seen USING (patient_id)
        LEFT JOIN usable_Practitioner d ON d.id = p.doctor LEFT JOIN usable_Organization o
            ON o.id = p.practice
        GROUP BY patient_id;

        CREATE VIEW sites AS
        WITH points AS (
            SELECT manager AS id, arg_min((latitude, longitude), l.id) AS point, min(postcode) AS postcode
            FROM usable_Location l GROUP BY manager HAVING count(DISTINCT postcode) <= 1)
        SELECT id, name, region, coalesce(o.postcode, points.postcode) AS postcode, point[1] AS latitude,
            point[2] AS longitude FROM usable_Organization o LEFT JOIN points USING (id) UNION ALL
        SELECT id, name, region, postcode, latitude, longitude FROM usable_Location
        ANTI JOIN usable_Organization USING (id);
        CREATE VIEW out_practices AS FROM sites WHERE id IN (SELECT practice FROM out_patients);
        CREATE VIEW out_hospitals AS FROM sites WHERE id IN (SELECT hospital FROM out_encounters)""")
