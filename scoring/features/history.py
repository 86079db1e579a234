"""What the patient page and the hospital lists show beside the scores."""

from datetime import date

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from scoring.dates import add_months
from scoring.features.query import date_sql
from scoring.features.views import HOSPITAL_SETTINGS
from scoring.records.records import SAME_DRUG

_CONSENTING = "person NOT IN (SELECT person FROM people WHERE opted_out)"
_DRUG_CODES = f"prescriptions AS p JOIN drug_codes AS c ON {SAME_DRUG}"


def patient_history(as_of: date, people: range) -> dict[str, str]:
    """Queries for these people's contacts, conditions and medicines, each person's newest first."""
    among = f"person >= {people.start} AND person < {people.stop} AND {_CONSENTING}"
    two_years, half_year = date_sql(add_months(as_of, -24)), date_sql(add_months(as_of, -6))
    contacts = f"""
        SELECT person, start_date AS day, end_date, setting::VARCHAR AS setting,
               if(emergency_on IS NULL, urgency, 'emergency') AS urgency, hospital, specialty, complaint
        FROM contacts WHERE coalesce(end_date > {two_years}, TRUE) AND {among}
        ORDER BY person, day DESC, end_date DESC, setting, urgency, hospital, specialty, complaint"""
    # A condition that only a medicine points to is no diagnosis, and a clinician must be able to tell.
    # So too where no code says so, and only a description does.
    conditions = f"""
        SELECT person, label || CASE WHEN diagnosed THEN '' ELSE ' (suggested by medicines)' END AS label,
               first_day, last_day, grp AS condition, term AS description
        FROM (SELECT person, slot, min(day) AS first_day, max(day) AS last_day,
                     bool_or(diagnosed) AS diagnosed,
                     if(bool_or(diagnosed AND NOT described), NULL,
                        arg_max(term_id, (day, term_id)) FILTER (described)) AS term_id
              FROM (SELECT person, day, code_id, TRUE AS diagnosed, described, term_id
                    FROM diagnoses JOIN diagnosis_codes USING (system, code, term_id)
                    WHERE resolved_on IS NULL
                    UNION ALL SELECT person, day, code_id, FALSE, FALSE, NULL FROM {_DRUG_CODES})
              JOIN code_groups USING (code_id) WHERE scheme = 'condition' GROUP BY ALL)
        JOIN group_facts USING (slot) LEFT JOIN terms USING (term_id)
        WHERE (diagnosed OR last_day > {two_years}) AND {among} ORDER BY person, last_day DESC, grp"""
    medicines = f"""
        WITH classes AS (
            SELECT code_id, min(label) FILTER (scheme = 'drug') AS label,
                   list_sort(list(DISTINCT grp)) AS groups
            FROM code_groups JOIN group_facts USING (slot)
            WHERE scheme IN ('drug', 'care_gap') GROUP BY code_id)
        SELECT person, latest.label, last_day, groups
        FROM (SELECT person, coalesce(p.name, classes.label || ' (' || p.code || ')', p.code) AS label,
                     max(day) AS last_day, arg_max(code_id, (day, code_id)) AS code_id
              FROM {_DRUG_CODES} LEFT JOIN classes USING (code_id)
              WHERE day > {half_year} AND {among} GROUP BY ALL) AS latest
        LEFT JOIN classes USING (code_id) ORDER BY person, last_day DESC, latest.label"""
    return {"contacts": contacts, "conditions": conditions, "medicines": medicines}


def hospital_use(con: DuckDBPyConnection, index: date) -> pa.Table:
    """A row for each person seen in hospital in the 12 months. A stay counts if any of it falls in them."""
    today, year_ago = date_sql(index), date_sql(add_months(index, -12))
    seen = f"""(
        SELECT person, hospital, specialty FROM contacts
        WHERE setting IN {HOSPITAL_SETTINGS} AND start_date <= {today}
          AND coalesce(end_date > {year_ago}, TRUE)
        UNION ALL SELECT person, hospital, NULL FROM transfers WHERE day > {year_ago} AND day <= {today}
    ) WHERE {_CONSENTING}"""
    persons = con.sql(f"SELECT DISTINCT person FROM {seen} ORDER BY person").fetchnumpy()["person"]

    def lists(column: str) -> pa.Array:
        # Cutting one sorted column into lists is several times quicker than DuckDB's list aggregate.
        sql = f"SELECT DISTINCT person, {column} FROM {seen} AND {column} IS NOT NULL ORDER BY ALL"
        pairs = con.sql(sql).to_arrow_table()
        starts = np.append(np.searchsorted(pairs["person"].to_numpy(), persons), len(pairs))
        return pa.ListArray.from_arrays(starts.astype(np.int32), pairs[column].combine_chunks())

    return pa.table({"person": persons, "hospitals": lists("hospital"), "specialties": lists("specialty")})
