"""Finding some patients' rows in a Parquet file, and copying it without them."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.runs.parquet_files import appending
from scoring.runs.run import cursor, parquet
from scoring.sql import is_among


def count_rows(path: Path, patient_ids: list[str]) -> int:
    found = f"SELECT count(*) FROM {parquet(path)} WHERE {is_among('patient_id', patient_ids)}"
    return cursor().sql(found).fetchall()[0][0]


def copy_without(source: Path, target: Path, patient_ids: list[str]) -> int:
    """Returns how many rows were left out. If there are none, nothing is written."""
    if not (found := count_rows(source, patient_ids)):
        return 0
    ids = pa.array(patient_ids, pa.string())
    with pq.ParquetFile(source) as reader, appending(target, reader.metadata.row_group(0).num_rows) as append:
        for group in range(reader.num_row_groups):
            rows = reader.read_row_group(group, use_threads=False)
            theirs = pc.is_in(rows["patient_id"], ids)
            append(rows.filter(pc.invert(theirs)) if pc.any(theirs).as_py() else rows)
    return found
