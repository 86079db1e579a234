"""A folder of input tables to Records."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import duckdb

from scoring.background import in_parallel
from scoring.codes.measures import Measure, read_measures
from scoring.errors import InputError
from scoring.hashing import file_hash, file_stamp
from scoring.reading.files import Found, unread_files
from scoring.reading.folder import Erased, find_tables, read_tables
from scoring.reading.known import Known
from scoring.reading.parsed_copies import ParsedCopies
from scoring.reading.problems import ReadFile
from scoring.reading.settings import read_settings, settings_path
from scoring.reading.tables import FEEDS, OBSERVATION_FEEDS, SETTINGS
from scoring.records import events
from scoring.records.accounting import count_tables, unread_sheets, write_problems
from scoring.records.as_of import default_as_of
from scoring.records.contacts import build_contacts
from scoring.records.diagnoses import build_diagnoses
from scoring.records.packing import attach_packed
from scoring.records.people import build_people, build_registrations, identify_people
from scoring.records.places import build_places
from scoring.records.quality import Quality
from scoring.records.records import SET_ASIDE_FILE, TABLES, Records
from scoring.records.results import build_results, interpret_observations, measured
from scoring.sql import connect

# What DuckDB may hold before it spills. Once the tables are read, the models need the rest of 8 GB.
MOST_BYTES, BYTES_AFTERWARDS = 4 * 10**9, 2 * 10**9
BYTES_PER_THREAD, BYTES_PER_VALUE = 5 * 10**8, 32
MOST_THREADS = MOST_BYTES // BYTES_PER_THREAD
# A larger file among the codes is a licensed release, which is not read again just to be hashed.
LARGEST_CODE_LIST = 20 * 10**6

EVIDENCE = {
    **{name: f"contacts WHERE setting = '{name}'" if name in SETTINGS else name for name in FEEDS},
    "age": "people WHERE birth_date IS NOT NULL",
    "deaths": "people WHERE death_date IS NOT NULL AND death_date_given",
    **{name: f"people WHERE {name} IS NOT NULL" for name in ("sex", "ethnicity", "deprivation", "region")},
    "practice": "registrations WHERE practice IS NOT NULL",
    "registrations": "work_registrations",
    **{
        name: f"contacts WHERE {name} IS NOT NULL"
        for name in ("hospital", "specialty", "referral", "icu_days", "complaint", "cost", "miles", "hours")
    },
    "urgency": "contacts WHERE setting = 'inpatient' AND urgency IS NOT NULL",
    "gp_diagnoses": "diagnoses WHERE setting = 'gp' OR system IN ('icpc1', 'icpc2', 'read2')",
    **{name: f"observations WHERE feed = '{name}'" for name in OBSERVATION_FEEDS},
    "long_term": "prescriptions WHERE long_term IS NOT NULL",
}
# The tables or columns that can hold each of these. Anything else has one of its own name.
HELD_IN = {
    **dict.fromkeys(SETTINGS, ("setting",)),
    **dict.fromkeys(("diagnoses", "gp_diagnoses", "hospital_diagnoses"), ("diagnoses", "diagnosis_1")),
    **dict.fromkeys(OBSERVATION_FEEDS, ("observations",)),
    "age": ("age", "birth_date", "birth_year"),
    "complaint": ("chief_complaint",),
    "miles": ("hospitals",),
    "hours": ("end",),
}


def load_records(
    folder: Path,
    scratch: Path,
    as_of: date | None = None,
    erased: Erased | None = None,
    known: Known | None = None,
    found: Found | None = None,
    copies: ParsedCopies | None = None,
) -> Records:
    """`scratch` is a private temporary folder. `erased` says which of the ids given were forgotten.

    A caller that has already read some tables gives what it `found`, so that all come from one snapshot.
    """
    if as_of and not 1900 < as_of.year < 2200:
        raise InputError(f"The as-of date {as_of} cannot be right. Check its year.")
    settings = read_settings(folder)
    known = known or Known()
    settings.ids = known.id_rules | settings.ids
    known = replace(known, id_rules=settings.ids)
    unread = unread_files(folder, settings)
    scratch.mkdir(parents=True, exist_ok=True)
    found = found or find_tables(folder, settings, scratch)
    con = connect(scratch / "spill", memory_limit=f"{MOST_BYTES}B")
    [(threads,)] = con.execute(f"SELECT least(current_setting('threads'), {MOST_THREADS})").fetchall()
    con.execute(f"SET threads = {threads}")
    con.execute("SET GLOBAL TimeZone = 'UTC'")
    attach_packed(con, scratch)
    known.offer(con)
    files = read_tables(con, folder, found, scratch, settings.ids, erased, copies)
    # Room for the rows once over. Given more, DuckDB fills it with copies that are nearly done with.
    values = sum(file.rows * (len(file.headers) + len(file.other_columns)) for file in files)
    room = min(max(values * BYTES_PER_VALUE, max(threads, 2) * BYTES_PER_THREAD), MOST_BYTES)
    con.execute(f"SET memory_limit = '{room}B'")
    as_of = as_of or default_as_of(con, settings.complete_to)

    build_places(con)
    clashes = identify_people(con, files, as_of, known)
    [(unborn,)] = con.execute("SELECT count(*) FROM work_people WHERE NOT born").fetchall()
    measures = read_measures(folder / "codes")
    interpret_observations(con, measures)
    cuts = {"patients": events.Cut(later=unborn)}
    for table in events.KEPT:
        cuts[table] = events.link_events(con, table, files, as_of, settings.ids)
        _release(con, files, table)
    build_registrations(con, any(file.table == "registrations" and file.rows for file in files), as_of)
    build_people(con, as_of)
    events.build_simple_events(con)
    build_results(con, files, measures)
    build_contacts(con, as_of)
    unknown_yet, guesses = build_diagnoses(con, files, settings.code_lists)
    cuts["diagnoses"] = events.Cut(later=cuts["diagnoses"].later + unknown_yet)

    tables = count_tables(con, files, cuts)
    held = {
        name for name, rows in EVIDENCE.items() if con.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall()
    }
    held |= measured(con)
    quality = Quality(
        tables=tables,
        problems=write_problems(con, files, scratch / SET_ASIDE_FILE),
        unread_files=[*unread, *unread_sheets(files)],
        unused_columns={file.source.name: file.unused_columns for file in files if file.unused_columns},
        notices=guesses,
        counts=clashes | _gaps(con),
    )
    _drop_working_tables(con)
    con.execute(f"SET memory_limit = '{BYTES_AFTERWARDS}B'")
    return Records(
        con,
        as_of,
        folder,
        settings,
        frozenset(held),
        quality,
        scratch,
        _hashes(folder, found),
        _room_for(files, measures),
        measures,
    )


def _room_for(files: list[ReadFile], measures: dict[str, Measure]) -> frozenset[str]:
    there = {name for file in files for name in (file.table, *file.headers)}
    held_in = HELD_IN | dict.fromkeys(measures, ("observations",))
    return frozenset(
        need for need in (*FEEDS, *EVIDENCE, *held_in) if there.intersection(held_in.get(need, [need]))
    )


def _release(con: duckdb.DuckDBPyConnection, files: list[ReadFile], table: str) -> None:
    for file in files:
        if file.table == table:
            con.execute(f"DROP TABLE staged_{file.number}")


def _gaps(con: duckdb.DuckDBPyConnection) -> dict[str, int]:
    gaps = {
        "People with no birth date or age": "people WHERE birth_date IS NULL",
        "People whose sex is not known": "people WHERE sex IS NULL",
        "Stays of unknown urgency, counted as neither emergency nor planned": (
            "contacts WHERE setting = 'inpatient' AND urgency IS NULL"
        ),
    }
    counts = {
        what: con.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0] for what, rows in gaps.items()
    }
    return {what: count for what, count in counts.items() if count}


def _drop_working_tables(con: duckdb.DuckDBPyConnection) -> None:
    for name, kind in con.execute("SELECT table_name, table_type FROM information_schema.tables").fetchall():
        if name not in TABLES:
            con.execute(f"DROP {'VIEW' if kind == 'VIEW' else 'TABLE'} {name}")


def _hashes(folder: Path, found: Found) -> dict[str, str]:
    site = (settings_path(folder), *folder.glob("codes/**/*"))
    paths = {path.relative_to(folder).as_posix(): path for path in site if path.is_file()}
    stamps = {
        name: file_stamp(path) for name, path in paths.items() if path.stat().st_size > LARGEST_CODE_LIST
    }
    for parts in found.values():
        paths |= {file.on_disk: file.copy or folder / file.on_disk for file, _ in parts}
    names = sorted(paths.keys() - stamps.keys())
    return stamps | dict(zip(names, in_parallel(file_hash, [paths[name] for name in names]), strict=True))
