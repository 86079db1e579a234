"""Read a folder of input tables into DuckDB views named read_patients, read_encounters and so on."""

from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock

import duckdb

from scoring.background import in_parallel
from scoring.reading.database import copy_tables
from scoring.reading.files import Found, UnmappedError, find_files
from scoring.reading.id_forms import unify_ids
from scoring.reading.mapping import expected_headers, map_fields
from scoring.reading.parsed_copies import ParsedCopies
from scoring.reading.problems import ReadFile, start_ledger
from scoring.reading.rows import read_rows
from scoring.reading.settings import SETTINGS_FILE, IdRules, Layout, Settings
from scoring.reading.sources import Source, open_sources
from scoring.reading.tables import AROUND_NUMBER, TABLES, Table
from scoring.reading.unused import unused_columns
from scoring.reading.values import sql_type
from scoring.sql import identifier, literal

Erased = Callable[[Sequence[str]], set[str]]


def find_tables(folder: Path, settings: Settings, scratch: Path) -> Found:
    """The folder's files, and copies of the database's tables. Each call takes a new snapshot."""
    found = find_files(folder, settings)
    for table, parts in copy_tables(folder, settings, scratch).items():
        found[table] += parts
    if not found["encounters"]:
        raise UnmappedError(
            f"{folder} has no encounters table. Name the file encounters.csv (or .tsv, .xlsx, .parquet), "
            f"or map yours in {SETTINGS_FILE}, as docs/data.md describes."
        )
    return found


def read_tables(
    con: duckdb.DuckDBPyConnection,
    folder: Path,
    found: Found,
    scratch: Path,
    id_rules: IdRules,
    erased: Erased | None = None,
    copies: ParsedCopies | None = None,
) -> list[ReadFile]:
    """Only the tables in `found`, which is as `find_tables` gives it. `con` must hold known_patients."""
    tables = [TABLES[name] for name in found]
    start_ledger(con)
    con.execute("CREATE TABLE staged_ids (id VARCHAR, erased BOOLEAN)")

    one_at_a_time = Lock()

    def forget(ids: str) -> str:
        assert erased
        with one_at_a_time, con.cursor() as own:
            query = f"SELECT * FROM ({ids}) t(id) WHERE id IS NOT NULL EXCEPT SELECT id FROM staged_ids"
            new = own.sql(query).to_arrow_table()
            gone = list(erased(new["id"].to_pylist()))
            own.register("new_ids", new)
            own.execute(
                "INSERT INTO staged_ids SELECT id, id IN (FROM unnest(?::TEXT[])) FROM new_ids", [gone]
            )
        return "SELECT id FROM staged_ids WHERE erased"

    def read(numbered: tuple[int, tuple[Table, Layout, Source]]) -> ReadFile:
        number, (table, layout, source) = numbered
        fields = map_fields(source, table, layout)
        with con.cursor() as own:
            file = read_rows(
                own, number, source, table, fields, layout, scratch, erased and forget, copies=copies
            )
            file.unused_columns = unused_columns(own, file.source, table, fields, layout)
        return file

    sources = (
        (table, layout, source)
        for table in tables
        for origin, layout in found[table.name]
        for source in open_sources(
            con, origin.path(folder, scratch), origin.name, layout, expected_headers(table, layout), scratch
        )
    )
    # DuckDB gives a small file only one thread, so several are read at once.
    files = list(in_parallel(read, enumerate(sources)))
    unify_ids(con, files, id_rules)
    for table in tables:
        parts = [_part(table, file) for file in files if file.table == table.name]
        con.execute(f"CREATE VIEW read_{table.name} AS {' UNION ALL '.join(parts or [_part(table, None)])}")
    return files


def _part(table: Table, file: ReadFile | None) -> str:
    """SQL for one file with every declared column, its diagnosis columns as `codes` and others as `extra`."""
    present, others = (file.headers, file.other_columns) if file else ({}, {})
    columns = [
        identifier(column.name) if column.name in present else f'NULL::{sql_type(column)} AS "{column.name}"'
        for column in table.columns
    ]
    if table.name == "encounters":
        codes = ", ".join(name for name in present if name.startswith("diagnosis_"))
        columns.append(f"{f'[{codes}]' if codes else 'NULL'}::VARCHAR[] AS codes")
    if any(column.amid_text for column in table.columns):
        columns += [side if file else f"NULL::VARCHAR AS {side}" for side in AROUND_NUMBER]
    if table.keeps_other_columns:
        entries = ", ".join(f"{{key: {literal(header)}, value: {name}}}" for name, header in others.items())
        columns.append(f"[{entries}]::STRUCT(key VARCHAR, value VARCHAR)[] AS extra")
    rows = file.view if file else '(SELECT 0 AS file, 0::BIGINT AS "row" WHERE false)'
    return f'SELECT file, "row", {", ".join(columns)} FROM {rows}'
