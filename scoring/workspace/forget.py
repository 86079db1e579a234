"""Erasing one person from a workspace, and keeping them out."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.sql import identifier, literal
from scoring.workspace.database import FILE_NAME, database
from scoring.workspace.publish import carry_over, replacing, writing
from scoring.workspace.run import cursor, parquet
from scoring.workspace.status import digests


def forget(workspace: Path, patient_id: str) -> int:
    """Returns how many rows were erased. Running it again finishes an interrupted erasure."""
    with writing(workspace) as scratch:
        with database(workspace, write=True) as connection:
            digest = digests(connection, [patient_id])[0]
            connection.execute("INSERT OR IGNORE INTO forgotten (digest) VALUES (?)", (digest,))
        erased = _erase_from_runs(workspace, patient_id, scratch)
        with database(workspace, write=True) as connection:
            erased += _erase_from_database(connection, patient_id)
            connection.execute("UPDATE forgotten SET finished = 1 WHERE digest = ?", (digest,))
        with closing(sqlite3.connect(workspace / FILE_NAME, timeout=30)) as connection:
            # Old pages linger in the write-ahead log until it is emptied.
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    return erased


def _erase_from_runs(workspace: Path, patient_id: str, scratch: Path) -> int:
    links: dict[tuple[int, int], list[Path]] = {}
    for path in workspace.glob("runs/**/*.parquet"):
        links.setdefault((path.stat().st_dev, path.stat().st_ino), []).append(path)
    erased = 0
    for first, *others in links.values():
        if "patient_id" not in pq.read_schema(first).names:
            continue
        found = f"SELECT count(*) FROM {parquet(first)} WHERE patient_id = {literal(patient_id)}"
        if rows := cursor().sql(found).fetchall()[0][0]:
            erased += rows
            with replacing(first, scratch) as rewritten:
                _copy_without(first, rewritten, patient_id)
            for other in others:
                with replacing(other, scratch) as link:
                    link.unlink()
                    carry_over(first, link)
    return erased


def _copy_without(source: Path, target: Path, patient_id: str) -> None:
    with pq.ParquetFile(source) as reader, pq.ParquetWriter(target, reader.schema_arrow) as writer:
        for group in range(reader.num_row_groups):
            rows = reader.read_row_group(group)
            writer.write_table(rows.filter(pc.field("patient_id") != patient_id))


def _erase_from_database(connection: sqlite3.Connection, patient_id: str) -> int:
    connection.execute("PRAGMA defer_foreign_keys = ON")
    tables = connection.execute(
        "SELECT tables.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns "
        "WHERE tables.type = 'table' AND columns.name = 'patient_id'"
    ).fetchall()
    return sum(
        connection.execute(f"DELETE FROM {identifier(table)} WHERE patient_id = ?", (patient_id,)).rowcount
        for (table,) in tables
    )
