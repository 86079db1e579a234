"""One patient id may be written in several forms. Two forms are one person only if the site says so."""

from collections.abc import Iterable, Sequence

import duckdb

from scoring.errors import InputError
from scoring.id_differences import DIFFERENCES, ignored, without
from scoring.reading.problems import ReadFile
from scoring.reading.settings import SETTINGS_FILE, IdRules


def loosest(rules: IdRules, column: str) -> str:
    """SQL for an id with every ignorable difference removed. Ids that then match may be one person's."""
    return without([name for name in DIFFERENCES if rules.get(name) != "keep"], column)


def differences_between(con: duckdb.DuckDBPyConnection, pairs: str, rules: IdRules) -> list[str]:
    """What would have to be ignored for each `one` in the query `pairs` to match its `other`."""
    possible = {name for name in DIFFERENCES if rules.get(name) != "keep"}
    needed = []
    for name in DIFFERENCES:
        rest = possible - {name}
        differ = f"FROM ({pairs}) WHERE {without(rest, 'one')} <> {without(rest, 'other')} LIMIT 1"
        if name in possible and con.execute(differ).fetchall():
            needed.append(name)
    return needed


def in_another_form(finding: str, differences: Iterable[str]) -> InputError:
    """The error for ids that nearly match. It quotes none, as messages end up in logs."""
    names = list(differences)
    lines = "".join(f'\n  ids.{name} = "ignore"' for name in names)
    return InputError(
        f"{finding}, but for {' and '.join(DIFFERENCES[name][0] for name in names)}. Write the ids in one "
        f"form. Or, if they are the same people, add this at the top of {SETTINGS_FILE}, beside the data "
        f'(if they are different people, write "keep" for "ignore"):{lines}'
    )


def unify_ids(con: duckdb.DuckDBPyConnection, files: Sequence[ReadFile], rules: IdRules) -> None:
    """Rewrites the staged ids so that each person has one form, where the rules ignore any difference.

    The form in `known_patients` is preferred, so that marks, reviews and trends carry on. Next comes the form
    in the patients table or scores file, and last the id without the ignored differences.
    """
    if not ignored(rules):
        return
    columns = [(f"staged_{file.number}", name, file.table) for file in files for name in file.id_columns]
    # The workspace may have held one person under two forms. A bar on either must reach the one kept.
    columns += [("known_patients", "patient_id", ""), ("barred_rows", "patient_id", "")]
    written = " UNION ".join(
        f"SELECT DISTINCT {name} AS id, {table in ('patients', 'scores')} AS listed FROM {staged}"
        for staged, name, table in columns
    )
    con.execute(f"""CREATE OR REPLACE TABLE work_forms AS
        WITH written AS (SELECT *, {without(ignored(rules), "id")} AS key FROM ({written})),
        listed AS (SELECT key, min(id) AS id FROM written WHERE listed GROUP BY key),
        known AS (
            SELECT {without(ignored(rules), "patient_id")} AS key,
                arg_max(patient_id, (marked, in_records, patient_id)) AS id
            FROM known_patients GROUP BY key)
        SELECT DISTINCT written.id, coalesce(known.id, listed.id, key) AS usual
        FROM written LEFT JOIN known USING (key) LEFT JOIN listed USING (key) WHERE written.id <> usual""")
    for table, name, _ in columns:
        con.execute(f"UPDATE {table} SET {name} = usual FROM work_forms WHERE {name} = work_forms.id")
