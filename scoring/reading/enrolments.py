"""A file of who was enrolled in a programme, and when."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from scoring.id_differences import ignored, without
from scoring.reading.id_forms import differences_between, in_another_form, loosest
from scoring.reading.known import Known
from scoring.reading.problems import row_numbers
from scoring.reading.scores import read_one_file
from scoring.reading.settings import IdRules, read_settings
from scoring.reading.tables import ENROLLED


def read_enrolments(path: Path) -> pd.DataFrame:
    """Columns patient_id and date, indexed by the row numbers that a spreadsheet would show."""
    layout = read_settings(path.parent).layouts_of(ENROLLED.name)[0]
    with read_one_file(path, ENROLLED, layout, Known()) as (con, files, frame):
        of_file, rows = (frame.index.get_level_values(name).to_numpy() for name in ("file", "row"))
        numbers = rows.copy()
        for file in files:
            shifts = con.sql(f'{row_numbers(file.source)} ORDER BY "row"').df()
            own = of_file == file.number
            numbers[own] += shifts["shift"].to_numpy()[np.searchsorted(shifts["row"], rows[own], "right") - 1]
    return frame[["patient_id", "date"]].set_axis(numbers)


def in_the_records_form(
    con: duckdb.DuckDBPyConnection, enrolments: pd.DataFrame, path: Path, rules: IdRules
) -> pd.DataFrame:
    """Rewrites the ids that the `ids` settings equate to one in `people`. Stops at any other near miss."""
    rules = rules | read_settings(path.parent).ids
    with con.cursor() as cursor:
        cursor.register("enrolments", enrolments[["patient_id"]])
        cursor.execute("""CREATE TEMP TABLE strangers AS
            SELECT DISTINCT patient_id AS one FROM enrolments ANTI JOIN people USING (patient_id)""")
        if not len(cursor.table("strangers")):
            return enrolments
        cursor.execute(f"""CREATE TEMP TABLE pairs AS SELECT one, patient_id AS other
            FROM strangers JOIN people ON {loosest(rules, "one")} = {loosest(rules, "patient_id")}""")
        same = f"{without(ignored(rules), 'one')} = {without(ignored(rules), 'other')}"
        equated = f"SELECT one, min(other) FROM pairs WHERE {same} GROUP BY one HAVING count(*) = 1"
        usual = dict(cursor.sql(equated).fetchall())
        doubtful = f"FROM pairs WHERE one NOT IN (SELECT one FROM ({equated}))"
        if undecided := [name for name in differences_between(cursor, doubtful, rules) if name not in rules]:
            [(count,)] = cursor.sql(f"SELECT count(DISTINCT one) FROM ({doubtful})").fetchall()
            raise in_another_form(
                f"{path.name}: {count:,} ids match nobody. The records have them", undecided
            )
    return enrolments.assign(patient_id=[usual.get(each, each) for each in enrolments["patient_id"]])
