"""Writing a run's Parquet files, so that one patient's rows are quick to find."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from scoring.sql import literal

# Small enough that one patient is found by reading little more than their own row.
ROW_GROUP = 16_384
# The columns that files are sorted by.
KEYS = ("patient_id", "name", "risk", "ahead", "by", "group")
NEVER_REPEATED = ("patient_id", "name", "record_number", "phone")


def write_table(table: pa.Table, path: Path) -> None:
    with appending(path) as append:
        append(table)


@contextmanager
def appending(path: Path, row_group: int = ROW_GROUP) -> Iterator[Callable[[pa.Table], None]]:
    """Gives a function that adds rows to a new file, which is made when it is first called."""
    writers: list[pq.ParquetWriter] = []

    def append(table: pa.Table) -> None:
        if not writers:
            path.parent.mkdir(parents=True, exist_ok=True)
            # The file may be a link to a published one, which must never change.
            path.unlink(missing_ok=True)
            writers.append(
                stack.enter_context(pq.ParquetWriter(path, table.schema, **_encodings(table.schema)))
            )
        writers[0].write_table(table, row_group)

    with ExitStack() as stack:
        yield append


def _encodings(schema: pa.Schema) -> dict[str, Any]:
    """Statistics, dictionaries and compression take time, so only the columns that gain by them get them."""
    leaves = {
        f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name: (
            field.type.value_type if pa.types.is_list(field.type) else field.type
        )
        for field in schema
    }
    unrounded = {name for name, kind in leaves.items() if kind == pa.float64() or name.startswith("trend.")}
    return {
        "write_statistics": [name for name in KEYS if name in leaves],
        "use_dictionary": [name for name in leaves if name not in unrounded and name not in NEVER_REPEATED],
        "compression": {name: "snappy" for name in leaves if name not in unrounded},
    }


def beside(left: pa.Table, right: pa.Table) -> pa.Table:
    return pa.table(left.columns + right.columns, left.column_names + right.column_names)


def write_query(connection: duckdb.DuckDBPyConnection, sql: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    connection.execute(f"COPY ({sql}) TO {literal(path)} (FORMAT parquet, ROW_GROUP_SIZE {ROW_GROUP})")
