"""The two slow steps of parsing a text file, each taken from its kept copy where there is one."""

from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import duckdb
import pyarrow as pa

from scoring.background import in_parallel
from scoring.reading.parsed_copies import Copy, NoCopyError
from scoring.reading.sources import Source

ROWS_IN_PIECE, BYTES_IN_PIECE = 245_760, 2**25


def keep_table(con: duckdb.DuckDBPyConnection, name: str, copy: Copy) -> None:
    starts = range(0, len(con.table(name)), ROWS_IN_PIECE)

    def content(piece: int) -> bytes:
        with con.cursor() as own:
            rows = f"FROM {name} WHERE rowid >= {starts[piece]} AND rowid < {starts[piece] + ROWS_IN_PIECE}"
            return _packed(own.sql(rows).to_arrow_table())

    copy.write(range(len(starts)), content)


def restore_table(con: duckdb.DuckDBPyConnection, name: str, query: str, copy: Copy) -> bool:
    """Makes the table that `query` would, with its rows in the same order. Returns whether it could."""
    try:
        pieces = copy.pieces()
        con.execute(f"CREATE OR REPLACE TABLE {name} AS {query} LIMIT 0")
        for rows in in_parallel(lambda piece: _unpacked(copy.read(piece, pieces)), pieces):
            con.from_arrow(rows).insert_into(name)
    except NoCopyError:
        return False
    return True


def keep_rewritten(rewritten: Source, copy: Copy) -> None:
    starts = range(0, rewritten.path.stat().st_size, BYTES_IN_PIECE)

    def content(piece: int) -> bytes:
        with rewritten.path.open("rb") as stream:
            stream.seek(starts[piece])
            return _packed(pa.table({"text": [stream.read(BYTES_IN_PIECE)]}))

    copy.write(range(len(starts)), content)


def restore_rewritten(source: Source, scratch: Path, copy: Copy) -> Source | None:
    target = scratch / f"{uuid4().hex}.csv"
    try:
        pieces = copy.pieces()
        with target.open("wb") as out:
            for piece in pieces:
                out.write(_unpacked(copy.read(piece, pieces))["text"][0].as_py())
    except NoCopyError:
        return None
    return replace(source, path=target, encoding="utf-8", rewritten=True)


def _packed(table: pa.Table) -> bytes:
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def _unpacked(content: bytes) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
