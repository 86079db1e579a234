"""Account for every row read, and write the file of those that could not be used."""

from pathlib import Path

import duckdb

from scoring.reading.problems import SET_ASIDE, ReadFile, row_numbers
from scoring.reading.tables import TABLES
from scoring.records.events import Cut
from scoring.records.quality import Problem, TableCount
from scoring.sql import literal

KEPT = {
    "patients": "people",
    "encounters": "contacts",
    "diagnoses": "diagnoses WHERE listed",
    # Overlaps can split a registration in two, so these are counted as they came.
    "registrations": "(SELECT DISTINCT person, practice, day FROM work_registrations)",
    "former_ids": "(SELECT DISTINCT patient_id, former_id FROM read_former_ids)",
    "postcodes": "(SELECT DISTINCT postcode FROM read_postcodes)",
}


def count_tables(
    con: duckdb.DuckDBPyConnection, files: list[ReadFile], cuts: dict[str, Cut]
) -> list[TableCount]:
    aside = dict(
        con.execute(
            f"SELECT file, count(*) FROM problems WHERE action = '{SET_ASIDE}' GROUP BY ALL"
        ).fetchall()
    )
    counts = []
    for table in TABLES:
        if parts := [file for file in files if file.table == table]:
            [(kept,)] = con.execute(f"SELECT count(*) FROM {KEPT.get(table, table)}").fetchall()
            read, cut = sum(file.rows for file in parts), cuts.get(table, Cut())
            fates = {
                "filtered": sum(file.filtered for file in parts),
                "set_aside": sum(aside.get(file.number, 0) for file in parts),
                "later": cut.later,
                "not_attended": cut.not_attended,
                "kept": kept,
            }
            names = [file.source.name for file in parts]
            counts.append(
                TableCount(table=table, files=names, read=read, merged=read - sum(fates.values()), **fates)
            )
    return counts


def write_problems(con: duckdb.DuckDBPyConnection, files: list[ReadFile], target: Path) -> list[Problem]:
    con.execute("""CREATE TABLE work_problems
        (file VARCHAR, "row" BIGINT, "column" VARCHAR, reason VARCHAR, action VARCHAR)""")
    for (number,) in con.execute("SELECT DISTINCT file FROM problems").fetchall():
        source = files[number].source
        con.execute(f"""INSERT INTO work_problems
            SELECT {literal(source.name)}, p."row" + shift, "column", reason, action
            FROM (FROM problems WHERE file = {number}) p ASOF JOIN ({row_numbers(source)}) n
                ON p."row" >= n."row" """)
    as_text = r"regexp_replace({0}, '^[-=+@\t\r]', '''\0') AS {0}"  # Never a formula in a spreadsheet.
    file, column = as_text.format("file"), as_text.format('"column"')
    con.execute(f"""COPY (SELECT * REPLACE ({file}, {column}) FROM work_problems ORDER BY ALL)
        TO {literal(target)} (FORMAT csv, HEADER)""")
    summary = con.execute("""SELECT file, "column", reason, action, count(*), min("row") FROM work_problems
        GROUP BY ALL ORDER BY ALL""").fetchall()
    return [Problem(**dict(zip(Problem.model_fields, row, strict=True))) for row in summary]
