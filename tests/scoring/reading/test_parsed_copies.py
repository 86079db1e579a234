"""A kept copy saves parsing a file again, and never changes what is read from it."""

import os
import shutil
from datetime import date
from pathlib import Path
from tempfile import mkdtemp

import duckdb
import pandas as pd
import pytest

from scoring.reading import parsed_copies, reuse, staging
from scoring.reading.parsed_copies import ParsedCopies, keeping_copies
from scoring.records.load import load_records
from scoring.runs.run import live_run
from tests.commands import contents, run
from tests.scoring.factories import rows_of, write_tables

GOLDEN = Path(__file__).parents[2] / "fixtures" / "golden" / "tables"
ROWS = [f"SECRET{number},0{number % 9 + 1}/02/2024 09:30,ed,Zoë's cough" for number in range(60)]
TEXT = "\n".join(["patient_id,start,setting,chief_complaint", *ROWS, "", "SECRET7,soon,ed,", *ROWS[:3]])
DAY_FIRST, MONTH_FIRST = (
    f'[encounters]\ndate_formats.start = "{order}/%Y %H:%M"' for order in ("%d/%m", "%m/%d")
)


@pytest.fixture(autouse=True)
def small_files_count(monkeypatch):
    monkeypatch.setattr(parsed_copies, "SMALLEST_BYTES", 0)


@pytest.fixture
def restored(monkeypatch):
    """Whether each table so far came from a copy."""
    outcomes, restore = [], reuse.restore_table

    def watched(*arguments):
        outcomes.append(restore(*arguments))
        return outcomes[-1]

    monkeypatch.setattr(reuse, "restore_table", watched)
    return outcomes


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.setattr(reuse, "ROWS_IN_PIECE", 25)
    monkeypatch.setattr(reuse, "BYTES_IN_PIECE", 1000)
    return write_tables(tmp_path / "tables", DAY_FIRST, encounters=TEXT)


def read(tables, kept="kept", as_of=date(2024, 12, 31)):
    with keeping_copies(tables.parent / kept) as copies:
        records = load_records(tables, Path(mkdtemp(dir=tables.parent)), as_of, copies=copies)
    contacts = rows_of(records, "SELECT patient_id, contacts.* FROM contacts JOIN people USING (person)")
    return contacts, records.quality, records.set_aside.read_text()


def pieces(tables):
    return sorted((tables.parent / "kept").glob("*/*"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_unchanged_file_is_not_parsed_again_and_gives_the_same(tables, restored, monkeypatch, encoding):
    (tables / "encounters.csv").write_text(TEXT, encoding=encoding)
    first = read(tables)
    monkeypatch.delattr(staging, "rewritten")
    assert read(tables) == first
    assert restored == [False, True]
    assert len(first[0]) == 60
    assert "encounters.csv,63,start,not a date" in first[2]


def test_a_command_without_the_write_lock_uses_copies_but_changes_none(tables, restored):
    def read_only():
        copies = ParsedCopies(tables.parent / "kept", read_only=True)
        load_records(tables, Path(mkdtemp(dir=tables.parent)), date(2024, 12, 31), copies=copies)

    read_only()
    assert not pieces(tables)
    read(tables)
    read_only()
    assert restored == [False, False, True]


def test_an_edit_that_keeps_the_size_and_time_is_seen(tables):
    path, before = tables / "encounters.csv", read(tables)
    status = path.stat()
    path.write_text(TEXT.replace("SECRET59,06", "SECRET59,07"), encoding="utf-8")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before != read(tables) == read(tables, "fresh")


@pytest.mark.parametrize("settings", [MONTH_FIRST, f'{DAY_FIRST}\nmissing = ["Zoë\'s cough"]'])
def test_changed_settings_apply_to_an_unchanged_file(tables, settings):
    before = read(tables)
    (tables / "riskboard.toml").write_text(settings, encoding="utf-8")
    assert before != read(tables) == read(tables, "fresh")


def test_another_date_uses_the_copy_and_another_release_does_not(tables, restored, monkeypatch):
    read(tables)
    assert read(tables, as_of=date(2024, 2, 4)) == read(tables, "fresh", as_of=date(2024, 2, 4))
    monkeypatch.setattr(parsed_copies, "_reader_digest", lambda: b"another release")
    read(tables)
    assert restored == [False, True, False, False]


@pytest.mark.parametrize(
    "damage",
    [
        lambda kept: kept[-1].unlink(),
        lambda kept: kept[1].write_bytes(b""),
        lambda kept: kept[1].write_bytes(kept[1].read_bytes()[:-1]),
        lambda kept: shutil.copy(kept[0], kept[1]),
    ],
    ids=["missing", "empty", "cut short", "out of order"],
)
def test_a_damaged_copy_is_replaced(tables, restored, damage):
    first = read(tables)
    damage(pieces(tables))
    assert read(tables) == read(tables) == first
    assert restored == [False, False, True]


def test_a_file_that_is_written_to_while_it_is_parsed_is_not_kept(tables, monkeypatch):
    def appending_first(*_):
        (tables / "encounters.csv").write_text(f"{TEXT}\n{ROWS[0]}", encoding="utf-8")

    monkeypatch.setattr(reuse, "restore_table", appending_first)
    read(tables)
    assert not pieces(tables)


def test_only_the_last_extract_is_kept_and_none_of_it_is_legible(tables):
    (tables / "encounters-2.csv").write_text(TEXT.replace("SECRET", "OTHER"), encoding="utf-8")
    read(tables)
    assert len(pieces(tables)) == 6
    (tables / "encounters-2.csv").unlink()
    assert read(tables) == read(tables, "fresh")
    assert len(pieces(tables)) == 3
    assert not any(b"SECRET" in piece.read_bytes() for piece in pieces(tables))


def test_a_run_from_copies_is_the_same_and_neither_backup_nor_forget_leaves_them(tmp_path, restored):
    tables, workspace = tmp_path / "tables", tmp_path / "workspace"
    shutil.copytree(GOLDEN, tables)
    for path in tables.glob("*.parquet"):
        duckdb.sql(f"COPY (FROM '{path}') TO '{path.with_suffix('.csv')}'")
        path.unlink()

    def scored(workspace):
        assert run("score", tables, "--model", "frequent-ed", workspace=workspace).code == 0
        return {path.name: held for path, held in contents(live_run(workspace).folder).items()}

    first = scored(tmp_path / "first")
    kept = shutil.copytree(tmp_path / "first" / "parsed-copies", workspace / "parsed-copies")
    restored.clear()
    second = scored(workspace)
    assert restored
    assert all(restored)
    for name in first:
        assert first[name] == second[name] or name.startswith(("manifest", "checksums")), name
    assert not any(path.stat().st_mode & 0o077 for path in [kept, *kept.rglob("*")])
    assert run("backup", tmp_path / "backup", workspace=workspace).code == 0
    assert not (tmp_path / "backup" / kept.name).exists()
    someone = pd.read_csv(tables / "patients.csv")["patient_id"][0]
    assert run("forget", someone, workspace=workspace).code == 0
    assert not kept.exists()
