"""Matches a file's patient ids to the workspace's, so that the dead and opted out stay off the lists."""

from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scoring.errors import InputError
from scoring.id_differences import CAN_TELL_PEOPLE_APART, ignored, without
from scoring.pipeline.extract import known_to
from scoring.pipeline.former_ids import erased_under_any_id
from scoring.progress import say
from scoring.reading.id_forms import differences_between, in_another_form, loosest
from scoring.reading.known import Known
from scoring.reading.problems import FEW_ROWS
from scoring.reading.settings import SETTINGS_FILE, IdRules, read_settings
from scoring.runs.run import Run
from scoring.sql import connect
from scoring.state.marks import anyone_erased

FEWEST_MATCHED = 0.1


def known_for(file: Path, live: Run | None) -> Known:
    """What the workspace knows of its patients, with the file's own id rules."""
    known = known_to(live)
    return replace(known, id_rules=known.id_rules | read_settings(file.parent).ids)


def matched(table: pd.DataFrame, file: Path, workspace: Path, known: Known) -> pd.DataFrame:
    """Checks the file's ids against the workspace, drops erased people and sorts by patient id."""
    if erased := erased_under_any_id(workspace, known):
        table = table[~table["patient_id"].isin(erased(table["patient_id"].tolist()))]
    if table.empty:
        raise InputError("The file has no patients to publish.")
    ids = pa.array(table["patient_id"])
    _check_forms(ids.unique(), file, known)
    _check_overlap(ids.unique(), file, known, anyone_erased(workspace))
    return table.take(pc.sort_indices(ids).to_numpy()).reset_index(drop=True)


def _check_forms(ids: pa.Array, file: Path, known: Known) -> None:
    """Stops if an id that the records lack differs only in form from another in the file or workspace."""
    rules = known.id_rules
    with connect() as con:
        known.offer(con)
        con.register("supplied", pa.table({"patient_id": ids}))
        _check_one_match_each(con, file, rules)
        con.execute(f"""CREATE TABLE strangers AS
            SELECT patient_id AS one, {loosest(rules, "patient_id")} AS key
            FROM supplied ANTI JOIN (FROM known_patients WHERE in_records) USING (patient_id)""")
        if not len(con.table("strangers")):
            return
        con.execute(f"""CREATE TABLE pairs AS SELECT * EXCLUDE (key) FROM strangers JOIN (
                SELECT patient_id AS other, {loosest(rules, "patient_id")} AS key,
                    supplied.patient_id IS NOT NULL AS in_file, status IS NOT NULL OR marked AS barred
                FROM supplied FULL JOIN known_patients USING (patient_id)) USING (key)
            WHERE one <> other""")
        [(count, all_in_file, barred)] = con.execute(
            "SELECT count(DISTINCT least(one, other)), bool_and(in_file), bool_or(barred) FROM pairs"
        ).fetchall()
        differences = [name for name in differences_between(con, "FROM pairs", rules) if name not in rules]
    a_few_namesakes = all_in_file and not barred and count <= FEW_ROWS
    if differences and not (a_few_namesakes and set(differences) <= CAN_TELL_PEOPLE_APART):
        finding = (
            "people would be listed twice. They have the same id as another row"
            if all_in_file
            else "ids match nobody, so the dead or opted out could be listed. The workspace has these ids"
        )
        raise in_another_form(f"{file.name}: {count:,} {finding}", differences)


def _check_one_match_each(con: duckdb.DuckDBPyConnection, file: Path, rules: IdRules) -> None:
    """Stops if, under the file's id rules, an id matches more than one of the records' patients."""
    if not ignored(rules):
        return
    key = without(ignored(rules), "patient_id")
    [(doubtful,)] = con.execute(f"""SELECT count(*) FROM supplied WHERE {key} IN (
        SELECT {key} FROM known_patients WHERE in_records GROUP BY ALL HAVING count(*) > 1)""").fetchall()
    if doubtful:
        raise InputError(
            f"{file.name}: under the ids settings, {doubtful:,} ids each match several of the workspace's "
            "patients. Write them as the records do, or score the tables with the same settings first."
        )


def _check_overlap(ids: pa.Array, file: Path, known: Known, any_erased: bool) -> None:
    """Stops if few ids match the records, since the dead, opted out and erased could then be listed."""
    patients = known.patients
    if known.as_of is None:
        return
    in_records = patients.filter(patients["in_records"])["patient_id"].combine_chunks()
    strangers = len(ids) - pc.sum(pc.is_in(ids, in_records)).as_py()
    barred = any_erased or patients["status"].null_count < len(patients) or pc.any(patients["marked"]).as_py()
    finding = f"{file.name}: {strangers:,} of {len(ids):,} patient ids are not in the workspace's records"
    if barred and strangers > (1 - FEWEST_MATCHED) * len(ids) and "unmatched" not in known.id_rules:
        raise InputError(
            f"{finding}, so the dead, the opted out and the erased could be listed. Export it with the "
            "records' ids. Or, if these are different people, add this at the top of "
            f'{SETTINGS_FILE}, beside the file:\n  ids.unmatched = "keep"'
        )
    if strangers:
        say(f"{finding}.")
