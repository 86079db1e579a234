"""Copying a Parquet file without some patients' rows."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.runs.parquet_files import appending


def copy_without(source: Path, target: Path, patient_ids: list[str]) -> int:
    """Returns how many rows were left out. If there are none, nothing is written."""
    ids = pa.array(patient_ids, pa.string())
    with pq.ParquetFile(source) as reader:

        def is_theirs(rows: pa.Table) -> pa.ChunkedArray:
            return pc.is_in(rows["patient_id"], ids)

        def others(group: int) -> pa.Table:
            rows = reader.read_row_group(group, use_threads=False)
            return rows.filter(pc.invert(is_theirs(rows))) if group in found else rows

        found = {
            group: count
            for group in _groups_that_may_hold(reader.metadata, patient_ids)
            if (count := pc.sum(is_theirs(reader.read_row_group(group, ["patient_id"], False))).as_py())
        }
        if not found:
            return 0
        with appending(target, reader.metadata.row_group(0).num_rows) as append:
            for group in range(reader.num_row_groups):
                append(others(group))
    return sum(found.values())


def _groups_that_may_hold(metadata: pq.FileMetaData, patient_ids: list[str]) -> Iterator[int]:
    """Judged by the lowest and highest id in each, where the file records them."""
    column = [each.path for each in metadata.schema].index("patient_id")
    for group in range(metadata.num_row_groups):
        bounds = metadata.row_group(group).column(column).statistics
        if not (bounds and bounds.has_min_max) or any(
            bounds.min_raw <= each.encode() <= bounds.max_raw for each in patient_ids
        ):
            yield group
