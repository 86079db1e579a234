"""One pass over a file into DuckDB: plainly written values typed at once, the rest kept as text."""

from pathlib import Path

import duckdb

from scoring.errors import InputError
from scoring.reading import reuse, values
from scoring.reading.mapping import Field, row_filter
from scoring.reading.parsed_copies import Copy, ParsedCopies
from scoring.reading.settings import Layout
from scoring.reading.sources import SPARE_COLUMNS, Source, rewritten
from scoring.reading.tables import MAX_ROW_BYTES, plain
from scoring.sql import literal

TYPED = ("date", "number", "choice", "flag")
NOT_THE_FILE = (
    duckdb.OutOfMemoryException,
    duckdb.InterruptException,
    duckdb.BinderException,
    duckdb.ParserException,
)
SHAPES = "ENUM('whole', 'ends empty', 'short', 'long', 'empty', 'header')"
NATIVE = {"date": ("DATE", "TIMESTAMP"), "number": ("DOUBLE", "BIGINT", "INTEGER", "DECIMAL")}


def stage(
    con: duckdb.DuckDBPyConnection,
    name: str,
    source: Source,
    fields: list[Field],
    layout: Layout,
    scratch: Path,
    copies: ParsedCopies | None = None,
) -> Source:
    """Make table `name`, with the fields' values in v0, v1, ... and text left to parse in odd0, ..."""

    def copy_of(source: Source, step: str) -> Copy | None:
        # Parquet needs no parsing, and is read about as quickly as a copy would be.
        if copies is None or source.header is None:
            return None
        return copies.of(source.path, f"{step} {source.encoding} {source.header}")

    def attempt(source: Source) -> bool:
        """Tries to stage the source, and returns whether DuckDB could parse it.

        With padded rows DuckDB refuses a quoted line break, so two stray quotes cannot swallow the rows
        between them.
        """
        query = _query(source, fields, layout)
        copy = copy_of(source, query.replace(source.relation(), str(source.rewritten)))
        if copy and reuse.restore_table(con, name, query, copy):
            return True
        try:
            con.execute(f"CREATE OR REPLACE TABLE {name} AS {query}")
        except NOT_THE_FILE:
            raise
        except duckdb.Error as error:  # Its message quotes the row, so it goes no further.
            if "No space left" in str(error):
                raise OSError("No space left for temporary files.") from None
            return False
        if copy:
            reuse.keep_table(con, name, copy)
        return True

    def as_strict_csv() -> Source:
        copy = copy_of(source, "rewritten")
        if copy and (restored := reuse.restore_rewritten(source, scratch, copy)):
            return restored
        strict = rewritten(source, scratch)
        if copy:
            reuse.keep_rewritten(strict, copy)
        return strict

    if source.encoding in ("utf_8", "utf-8") and attempt(source):
        return source
    if source.header and attempt(source := as_strict_csv()):
        return source
    raise InputError(
        f"{source.name} is damaged, or has a row over {MAX_ROW_BYTES:,} bytes. "
        "Export it again, with quotes around text."
    )


def _query(source: Source, fields: list[Field], layout: Layout) -> str:
    first, second = [], []
    for i, field in enumerate(fields):
        column = field.column
        if column.kind not in TYPED:
            first.append(f"{values.trimmed(field.text)} AS t{i}")
            second.append(f"{values.as_text(f't{i}', column, layout.missing)} AS v{i}")
            continue
        if column.name in layout.date_formats:
            quick = "NULL::TIMESTAMP"
        elif field.index is not None and source.type_of(field.index).startswith(NATIVE.get(column.kind, ())):
            quick = f"c{field.index}::{values.sql_type(column)}"
        else:
            quick = values.quick(field.text, column, source.delimiter)
        if column.kind == "number":
            quick = f"nullif({quick}, 'NaN'::DOUBLE)"
        if layout.missing:
            quick = f"CASE WHEN {field.text} NOT IN ({values.listed(layout.missing)}) THEN {quick} END"
        first.append(f"{quick} AS v{i}")
        odd = f"nullif({field.text}, '')"
        if column.kind == "date":
            clock = "NULL::TIME" if column.name in layout.date_formats else values.clock(field.text)
            first.append(f"CASE WHEN v{i} IS NULL THEN {clock} END AS clock{i}")
            second.append(f"clock{i}")
            untimed = f"left({field.text}, if({field.text} LIKE '% __:__', -6, -9))"
            odd = f"if(clock{i} IS NULL, {odd}, {untimed})"
        first.append(f"CASE WHEN v{i} IS NULL THEN {odd} END AS odd{i}")
        second += [f"v{i}", f"odd{i}"]
    return f"""SELECT {", ".join(second)}, shape, wanted FROM (
        SELECT {", ".join(first)}, ({_shape(source, fields)})::{SHAPES} AS shape,
            {row_filter(source, layout)} AS wanted
        FROM {source.relation()})"""


def _shape(source: Source, fields: list[Field]) -> str:
    if not source.header:
        return "'whole'"
    width = max(i for i, header in enumerate(source.headers) if header) + 1
    used = [field.index for field in fields if field.index is not None] or [0]
    empty = " AND ".join(f"coalesce(trim(c{i}), '') = ''" for i in sorted({*used, *range(min(width, 20))}))
    spare = " OR ".join(
        f"c{i} > ' '" for i in range(len(source.headers), len(source.headers) + SPARE_COLUMNS)
    )
    key = used[0]
    return rf"""CASE WHEN CASE WHEN coalesce(c{key}, '') < '!' THEN {empty} END THEN 'empty'
        WHEN CASE WHEN suffix(c{key}, {literal(source.headers[key])})
            THEN regexp_replace(lower(c{key}), '[^\pL\d]', '', 'g') = '{plain(source.headers[key])}' END
                THEN 'header'
        WHEN {spare} THEN 'long' WHEN c{width - 1} IS NULL THEN 'short'
        WHEN c{width - 1} = '' THEN 'ends empty' ELSE 'whole' END"""
