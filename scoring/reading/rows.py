"""Read one file as one table: every row is used, filtered out, or entered in the ledger of problems."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb

from scoring.errors import InputError
from scoring.reading import dates
from scoring.reading.lookups import build_lookups
from scoring.reading.mapping import Field
from scoring.reading.parsed_copies import ParsedCopies
from scoring.reading.problems import BLANKED, SET_ASIDE, ReadFile, row_number, too_many
from scoring.reading.settings import SETTINGS_FILE, Layout
from scoring.reading.sources import Source
from scoring.reading.staging import stage
from scoring.reading.statuses import keep_bars_of_rows_set_aside, with_undated_deaths
from scoring.reading.swapped_dates import check_swapped_dates
from scoring.reading.tables import AROUND_NUMBER, Table
from scoring.reading.values import listed
from scoring.sql import identifier, literal

FOOTER = (
    r"(?i)^(?:(?:grand |sub)?totals?\b|sum$|average$|\(?[\d,]+ (?:rows?|records?)\b|end of |#\s"
    r"|(?:source|notes?|rows|records|count)\s*:|(?:report )?(?:generated|exported|printed|completion time)\b)"
)
FIELDS_FIX = "Export it again, with one header for all its rows and quotes around text."


@dataclass(frozen=True)
class Check:
    fails: str
    column: str
    reason: str
    fix: str | None  # None where no number of such rows is a fault.
    shown: str = "NULL"
    action: str = SET_ASIDE


def read_rows(
    con: duckdb.DuckDBPyConnection,
    number: int,
    source: Source,
    table: Table,
    fields: list[Field],
    layout: Layout,
    scratch: Path,
    forget: Callable[[str], str] | None = None,
    strict: bool = False,
    copies: ParsedCopies | None = None,
) -> ReadFile:
    """`forget` turns a query of ids into a query of those to erase. `strict` stops at any bad value."""
    staged = f"staged_{number}"
    source = stage(con, staged, source, fields, layout, scratch, copies)
    file = ReadFile(
        number,
        table.name,
        source,
        f"file_{number}",
        {field.column.name: field.header for field in fields if field.declared},
        {field.column.name: field.header for field in fields if not field.declared},
    )
    file.id_columns = [
        f"v{i}" for i, field in enumerate(fields) if field.column.name in ("patient_id", "former_id")
    ]
    present = "shape <> 'empty'"
    if forget and "patient_id" in file.headers:
        present += f" AND coalesce(v0, '') NOT IN ({forget(f'SELECT v0 FROM {staged}')})"
    [(file.rows, file.filtered, last, short, ends_empty)] = con.execute(f"""
        SELECT count(*), count(*) FILTER (NOT wanted), max(rowid),
            count(*) FILTER (shape = 'short' AND v0 > ''),
            count(*) FILTER (shape = 'ends empty')
        FROM {staged} WHERE {present}""").fetchall()
    rows = f'(SELECT rowid AS "row", * FROM {staged} WHERE {present} AND wanted)'
    odd = build_lookups(con, staged, rows, file, fields, layout)
    joins = "".join(f" LEFT JOIN {staged}_{i} l{i} ON odd{i} = l{i}.written" for i in sorted(odd))

    checks = [
        Check("shape = 'header'", "", "repeats the header", None),
        Check(
            f"""CASE WHEN "row" > {(last or 0) - 5} THEN regexp_matches(v0, '{FOOTER}') END""",
            "",
            "a footer",
            None,
        ),
        Check("shape = 'long'", "", "more fields than the header", FIELDS_FIX),
    ]
    # Some exports leave off every row's empty last fields. Otherwise a short row is a damaged one.
    if ends_empty or short < 3:
        checks.append(Check("shape = 'short'", "", "fewer fields than the header", FIELDS_FIX))
    places = {field.column.name: i for i, field in enumerate(fields)}
    typed: dict[str, str] = {}
    for i, field in enumerate(fields):
        if field.column.amid_text:
            typed |= _number_amid_text(i, field.column.name, i in odd)
            continue
        typed[field.column.name], own = _value(i, field, i in odd, table, layout)
        checks += own
    if table.one_of:
        neither = " AND ".join(f"{typed[name]} IS NULL" for name in table.one_of if name in typed)
        checks.append(Check(neither, " or ".join(table.one_of), "missing", "Fill it in."))
    if "end" in typed:
        backwards = f"({typed['end']})::DATE < ({typed['start']})::DATE"
        fix = f"If it is a stand-in for no date, add it to placeholder_dates in {SETTINGS_FILE}."
        checks.append(Check(backwards, file.headers["end"], "ends before it starts", fix))

    if places.get("death_date") in odd:
        in_words = f"l{places['death_date']}.in_words"
        typed["deceased"] = with_undated_deaths(con, file, f"{rows} {joins}", in_words, typed.get("deceased"))

    file.fixes = {check.reason: check.fix for check in checks if check.fix}
    _record(con, file, f"{rows} {joins}", checks, strict)
    check_swapped_dates(con, file, f"{rows} {joins}", fields, typed, odd, layout)
    usable = f"""WHERE "row" NOT IN (SELECT "row" FROM problems WHERE file = {number}
        AND action = '{SET_ASIDE}')"""
    any_aside = con.execute(f"FROM problems WHERE file = {number} LIMIT 1").fetchall()
    columns = ", ".join(f"{value} AS {identifier(name)}" for name, value in typed.items())
    con.execute(f"""CREATE OR REPLACE VIEW {file.every_row} AS SELECT {number} AS file, "row", {columns}
            FROM {rows} {joins};
        CREATE VIEW {file.view} AS FROM {file.every_row} {usable if any_aside else ""}""")
    if any_aside:
        keep_bars_of_rows_set_aside(con, file)
    return file


def _number_amid_text(i: int, name: str, odd: bool) -> dict[str, str]:
    """SQL for a result's number and the text around it, which is interpreted once the test is known."""
    around = {side: f"l{i}.{side}" if odd else "NULL::VARCHAR" for side in AROUND_NUMBER}
    return {name: f"coalesce(v{i}, l{i}.value)" if odd else f"v{i}", **around}


def _value(i: int, field: Field, odd: bool, table: Table, layout: Layout) -> tuple[str, list[Check]]:
    """The field's final value, and what can be wrong with it."""
    column, checks = field.column, []
    timed = f"l{i}.value::DATE + clock{i}, " if column.kind == "date" else ""
    value = f"coalesce(v{i}, {timed}l{i}.value)" if odd else f"v{i}"
    shown = f"coalesce(odd{i}, v{i}::VARCHAR)"
    action = SET_ASIDE if column.required or column.vital else BLANKED
    recode = f"in {SETTINGS_FILE} under [{table.name}]"
    choices = "yes, no" if column.kind == "flag" else ", ".join(filter(None, column.choices))
    reason, fix = {
        "date": (
            "not a date",
            f'Write it as 2018-12-31, or set date_formats.{column.name} {recode}: a format such as "%d%m%Y", '
            'or "excel" for serial numbers such as 43465.',
        ),
        "number": ("not a number", f"Correct it, or list it under missing {recode}."),
    }.get(column.kind) or (
        "not a known value",
        f"Use {choices}, or map yours with values.{column.name} {recode}.",
    )
    if odd:
        checks.append(
            Check(f"l{i}.value IS NULL AND NOT l{i}.blank", field.header, reason, fix, shown, action)
        )
    if column.kind == "date":
        stand_ins = [*layout.placeholder_dates, *dates.PLACEHOLDERS]
        if (table.name, column.name) == ("registrations", "start"):  # There, 1900-01-01 means "always".
            value = f"CASE WHEN {value} < '1900-01-02' THEN TIMESTAMP '1900-01-02' ELSE {value} END"
        blank = f"({value})::DATE IN ({listed(stand_ins)})"
        if not column.required:
            blank += f" OR {value} >= '{dates.FAR_FUTURE}'"
        possible = f"{value} BETWEEN '{dates.FIRST_REAL}' AND '{dates.LAST_REAL}'"
        fix = f"Correct it, or add it to placeholder_dates in {SETTINGS_FILE}."
        checks.append(
            Check(f"NOT ({blank} OR {possible})", field.header, "impossible date", fix, shown, action)
        )
        value = f"CASE WHEN {possible} AND NOT ({blank}) THEN {value} END"
    elif column.kind == "number":
        low, high = column.bounds
        possible = f"{value} BETWEEN {low} AND {high}"
        if column.whole:
            possible += f" AND {value} = floor({value})"
        fix = f"Use {low:g} to {high:g}, or map yours with values.{column.name} {recode}."
        checks.append(Check(f"NOT ({possible})", field.header, "out of range", fix, shown, action))
        value = f"CASE WHEN {possible} THEN {value} END"
    elif column.kind == "id":
        rounded = (
            rf"CASE WHEN contains({value}, '+') THEN regexp_full_match({value}, '\d([.,]\d+)?[eE]\+\d+') END"
        )
        fix = "Its last digits are lost. Export the column again as text."
        checks.append(Check(rounded, field.header, "an id rounded by a spreadsheet", fix))
    if column.required:
        fix = f"Fill it in, or leave such rows out with drop {recode}."
        checks.append(Check(f"({value}) IS NULL", field.header, "missing", fix))
    return value, checks


def _record(
    con: duckdb.DuckDBPyConnection, file: ReadFile, rows: str, checks: list[Check], strict: bool
) -> None:
    """Enter each row's first reason to be set aside, or else its ignored values. Stop if there are many."""
    arms = " ".join(f"WHEN {c.fails} THEN {k}" for k, c in enumerate(checks) if c.action == SET_ASIDE)
    ignored = [f"CASE WHEN {c.fails} THEN {k} END" for k, c in enumerate(checks) if c.action == BLANKED]
    aside, blanked = f"CASE {arms} END", ", ".join(ignored) or "NULL"
    con.execute(f"""CREATE TEMP TABLE failed AS FROM (
        SELECT "row", unnest(if({aside} IS NULL, [{blanked}], [{aside}])) AS k
        FROM {rows} WHERE coalesce({aside}, {blanked}) IS NOT NULL) WHERE k IS NOT NULL""")
    found = con.execute('SELECT k, count(*), min("row") FROM failed GROUP BY k ORDER BY 2 DESC, k').fetchall()
    set_aside = sum(count for k, count, _ in found if checks[k].fix and checks[k].action == SET_ASIDE)
    for k, count, row in found:
        check = checks[k]
        bad = set_aside if check.action == SET_ASIDE else count
        fatal = too_many(bad, file.rows - file.filtered) or (
            strict and check.reason != "missing" and check.column
        )
        if check.fix and fatal:
            [(value,)] = con.execute(f'SELECT {check.shown} FROM {rows} WHERE "row" = {row}').fetchall()
            place = f"{file.source.name}, column {check.column}" if check.column else file.source.name
            raise InputError(
                f"{place}: {check.reason} "
                f"in {count:,} of {file.rows:,} rows, such as row {row_number(con, file.source, row)}"
                f"{f' ({value[:40]!r})' if value else ''}. {check.fix}"
            )
        con.execute(f"""INSERT INTO problems SELECT {file.number}, "row", {literal(check.column)},
            {literal(check.reason)}, '{check.action}' FROM failed WHERE k = {k}""")
    con.execute("DROP TABLE failed")
