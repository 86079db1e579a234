"""Source files in, rows into DuckDB out, a batch at a time so that memory stays bounded."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import duckdb
import pyarrow as pa

from scoring.reading import delimited
from scoring.reading.files import visible_files
from scoring.reading.settings import read_settings
from scoring.sql import identifier

BATCH_ROWS = 20_000


def source_files(source: Path) -> dict[str, Path]:
    return visible_files(source) if source.is_dir() else {source.name: source}


def declared_encoding(source: Path) -> str | None:
    return read_settings(source if source.is_dir() else source.parent).encoding


def open_source(path: Path, encoding: str | None) -> IO[str]:
    return delimited.open_text(path, encoding or delimited.detect_encoding(path, past_ascii=True))


class Spool:
    """A table of text columns that is filled row by row. Empty text becomes NULL."""

    def __init__(self, con: duckdb.DuckDBPyConnection, table: str, columns: Sequence[str]) -> None:
        self._con, self._table, self._columns = con, table, list(columns)
        self._rows: list[Sequence[str | None]] = []
        con.execute(f"CREATE TABLE {table} ({', '.join(f'{identifier(c)} VARCHAR' for c in columns)})")

    def add(self, row: Sequence[str | None]) -> None:
        self._rows.append(row)
        if len(self._rows) >= BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            arrays = [pa.array(values, pa.string()) for values in zip(*self._rows, strict=True)]
            batch = self._con.from_arrow(pa.table(arrays, names=self._columns))
            batch.select("nullif(COLUMNS(*), '')").insert_into(self._table)
            self._rows = []
