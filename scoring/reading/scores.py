"""Files with a row per patient: scores computed elsewhere, and ready-made tables of inputs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd

from scoring.errors import InputError
from scoring.progress import say
from scoring.reading import numbers, values
from scoring.reading.files import InputFile, is_table, members_of
from scoring.reading.id_forms import unify_ids
from scoring.reading.known import Known
from scoring.reading.mapping import Field, expected_headers, map_fields
from scoring.reading.problems import ReadFile, row_number, start_ledger
from scoring.reading.rows import read_rows
from scoring.reading.settings import Layout, read_settings
from scoring.reading.sources import Source, open_sources
from scoring.reading.spellings import unify_case
from scoring.reading.tables import SCORES, Column, Table, plain
from scoring.reading.unused import unused_columns
from scoring.sql import connect

Read = tuple[duckdb.DuckDBPyConnection, list[ReadFile], pd.DataFrame]
# Digits that name something: 00123, or more of them than a number can hold.
IDENTIFIER = r"0\d+|\d{16,}"
FEWEST_NUMBERS, MOST_STRAYS = 20, 0.01


def read_scores(path: Path, known: Known | None = None) -> pd.DataFrame:
    """One row per patient, with `risk` from 0 to 1."""
    with read_one_file(path, SCORES, _layout(path), known or Known()) as (con, files, frame):

        def place(rows: pd.DataFrame) -> str:
            source = files[rows.index[0][0]].source
            return f"{source.name}, row {row_number(con, source, rows.index[0][1])}"

        headed, signed = _says_percent(files[0].headers["risk"]), _has_percent_signs(con, files)
        if len(over := frame[frame.risk > 1]):
            # A few values above 1 among probabilities are slips, and must not shrink everyone else's risk.
            percentages = len(over) > 0.1 * len(frame) and over.risk.max() > 2 and len(over) > 1
            if signed or not (percentages or headed):
                raise InputError(
                    f"{place(over)}: risk is {over.risk.iloc[0]:g}, but most risks are from 0 to 1. Correct "
                    'it or, if all are percentages, head the column "risk %".'
                )
            say(f"{path.name}: risk is read as a percentage.")
        if len(over) or (headed and not signed):
            frame["risk"] = (frame.risk / 100).round(15)
        if frame.patient_id.duplicated().any():
            repeats = frame.duplicated()
            frame = frame[~repeats]
            if len(clashes := frame[frame.patient_id.duplicated()]):
                raise InputError(
                    f"{place(clashes)}: this patient_id is on an earlier row too, with other values "
                    f"({len(clashes):,} such rows). Keep one row for each patient."
                )
            say(f"{path.name}: {repeats.sum():,} repeated rows are counted once.")
    return frame.reset_index(drop=True)


def read_input_table(path: Path, outcome: str, known: Known | None = None) -> pd.DataFrame:
    """A table of inputs and an outcome, empty where not yet known. A patient may have several rows."""
    layout = _layout(path)
    columns = [column for column in SCORES.columns if column.name != "risk"]
    columns = [replace(c, aliases=plain(outcome)) if c.name == "outcome" else c for c in columns]
    layout.columns = {**{k: v for k, v in layout.columns.items() if k != "risk"}, "outcome": [outcome]}
    with read_one_file(path, replace(SCORES, columns=tuple(columns)), layout, known or Known()) as (
        _,
        files,
        frame,
    ):
        for name in frame.select_dtypes(object).columns.difference(list(files[0].headers)):
            frame[name] = _mostly_numbers(frame[name], path)
        return frame.reset_index(drop=True)


def _mostly_numbers(column: pd.Series, path: Path) -> pd.Series:
    """Reads a column as numbers if nearly all its values are, despite an age of "90+" or a stray word."""
    written = pd.Series(column.dropna().unique(), dtype=object).astype(str)
    is_number = written.str.fullmatch(r"[<>≤≥]?=? ?-?(0|[1-9]\d{0,14})(\.\d{1,2}|\.\d{4,})?\+?")
    if is_number.sum() < FEWEST_NUMBERS or column.isin(written[~is_number]).mean() > MOST_STRAYS:
        return column
    # ICD-9 codes are numbers too, but for a few such as V57 and E885.
    if written[~is_number].str.fullmatch(r"[A-Za-z]\d{2,3}(\.?\d+)?").any():
        return column
    read = column.map({text: float(text.strip("<>≤≥=+ ")) for text in written[is_number]})
    strays = read.isna().sum() - column.isna().sum()
    say(
        f"{path.name}: {column.name} is read as numbers, 90+ as 90; {strays:,} other values are left unknown."
    )
    return read


def _layout(path: Path) -> Layout:
    return read_settings(path.parent).layouts_of(SCORES.name)[0]


def _says_percent(header: str) -> bool:
    return "%" in header or "percent" in header.lower()


def _has_percent_signs(con: duckdb.DuckDBPyConnection, files: list[ReadFile]) -> bool:
    return bool(con.execute(f"FROM staged_{files[0].number} WHERE contains(odd1, '%') LIMIT 1").fetchall())


@contextmanager
def read_one_file(path: Path, table: Table, layout: Layout, known: Known) -> Iterator[Read]:
    """Reads a file that stands alone, outside a folder of tables. The frame is indexed by file and row."""
    with TemporaryDirectory() as folder, closing(connect(scratch := Path(folder))) as con:
        start_ledger(con)
        files: list[ReadFile] = []
        for source in _sources(con, path, table, layout, scratch):
            for header in layout.columns.get("outcome", []):
                if plain(header) not in map(plain, source.headers):
                    raise InputError(f"{source.name} has no column {header!r} to take the outcome from.")
            fields = map_fields(source, table, layout)
            numeric = _numeric(con, source, table, fields, layout, scratch)
            fields = [
                replace(field, column=Column(field.column.name, "number", bounds=(-1e300, 1e300)))
                if field.column.name in numeric
                else field
                for field in fields
            ]
            files.append(read_rows(con, len(files), source, table, fields, layout, scratch, strict=True))
            if unused := unused_columns(con, files[-1].source, table, fields, layout):
                say(f"Columns not used in {source.name}: {', '.join(unused)}.")
        known.offer(con)
        unify_ids(con, files, known.id_rules)
        frame = pd.concat(_frame(con, file) for file in files)
        if frame.empty:
            raise InputError(f"{path.name} has a header but no rows.")
        for number, column, reason, count, row in con.execute(
            'SELECT file, "column", reason, count(*), min("row") FROM problems GROUP BY ALL ORDER BY ALL'
        ).fetchall():
            source = files[number].source
            say(
                f"{source.name}: {count:,} rows set aside ({f'{column} {reason}'.strip()}), "
                f"such as row {row_number(con, source, row)}."
            )
        yield con, files, frame


def _sources(
    con: duckdb.DuckDBPyConnection, path: Path, table: Table, layout: Layout, scratch: Path
) -> list[Source]:
    """The file or its sheets or, if it is a zip, its members."""
    members = members_of(path.parent, path.name)
    parts = [member for member in members if is_table(member)] or [InputFile(path.name)]
    expected = expected_headers(table, layout)
    sources = [
        source
        for part in parts
        for source in open_sources(con, part.path(path.parent, scratch), part.name, layout, expected, scratch)
    ]
    for name in (*(member.name for member in members if member not in parts), *sources[0].unread_sheets):
        say(f"{name} is not read.")
    return sources


def _numeric(
    con: duckdb.DuckDBPyConnection,
    source: Source,
    table: Table,
    fields: list[Field],
    layout: Layout,
    scratch: Path,
) -> set[str]:
    """The undeclared columns that hold only numbers, found by reading them once as text."""
    others = [field for field in fields if not field.declared]
    if not others:
        return set()
    file = read_rows(con, 999, source, table, [fields[0], *others], layout, scratch)
    numeric = set()
    for name in file.other_columns:
        [(all_numbers,)] = con.execute(f"""
            SELECT bool_and(CASE WHEN regexp_full_match(clean, '{IDENTIFIER}') THEN false
                WHEN isfinite(try_cast(clean AS DOUBLE)) AND NOT contains(clean, '_') THEN true
                ELSE {numbers.parsed_number(None)} IS NOT NULL END)
            FROM (SELECT DISTINCT {name} AS clean FROM {file.view})
            WHERE lower(clean) NOT IN ({values.listed(map(str.lower, values.UNKNOWNS))})""").fetchall()
        if all_numbers:
            numeric.add(name)
    con.execute(f"DROP VIEW {file.view}; DROP TABLE staged_999; DELETE FROM problems WHERE file = 999")
    return numeric


def _frame(con: duckdb.DuckDBPyConnection, file: ReadFile) -> pd.DataFrame:
    con.execute(f"CREATE OR REPLACE TABLE whole AS FROM {file.view}")
    for label in {"practice", "region", "hospital"} & set(file.headers):
        unify_case(con, "whole", label)
    frame = con.execute('FROM whole ORDER BY "row"').df().set_index(["file", "row"])
    if "outcome" in frame:
        frame["outcome"] = frame.outcome.astype("boolean").astype("Int8")
    # A column that is called outcome or risk, but was not chosen as that, gets " (input)" after its name.
    return frame.rename(
        columns={
            name: f"{header} (input)" if header in file.headers else header
            for name, header in file.other_columns.items()
        }
    )
