"""Copying a Parquet file without some patients' rows.

A patient is in one or two of a large file's many row groups. Only those are encoded again, and go at the
end. The others keep their bytes and their places, and the space between them is filled with zeros.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.runs.parquet_files import appending, parquet_writer
from scoring.runs.parquet_footer import with_row_groups

# If the row groups that stay are less of the file than this, it is written afresh, which drops the zeros.
LEAST_KEPT_SHARE = 0.75
MAGIC, LENGTH_BYTES = b"PAR1", 4


def copy_without(source: Path, target: Path, patient_ids: list[str]) -> int:
    """Returns how many rows were left out. If there are none, nothing is written."""
    ids = pa.array(patient_ids, pa.string())
    with pq.ParquetFile(source) as reader:
        groups = range(reader.num_row_groups)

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
        kept = sorted(_bytes_of(reader.metadata.row_group(group)) for group in groups if group not in found)
        kept_share = sum(stop - start for start, stop in kept) / source.stat().st_size
        if kept_share >= LEAST_KEPT_SHARE and _is_laid_out_as_ours(reader):
            _copy_then_add(source, target, kept, [others(group) for group in found])
            _list_every_group(source, target, list(found), reader.metadata.num_rows - sum(found.values()))
        else:
            with appending(target, reader.metadata.row_group(0).num_rows) as append:
                for group in groups:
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


def _bytes_of(group: pq.RowGroupMetaData) -> tuple[int, int]:
    first, last = group.column(0), group.column(group.num_columns - 1)
    start, last_start = (each.dictionary_page_offset or each.data_page_offset for each in (first, last))
    return start, last_start + last.total_compressed_size


def _is_laid_out_as_ours(reader: pq.ParquetFile) -> bool:
    """DuckDB's files are not: they type columns differently, and have filters outside their row groups."""
    empty = pa.BufferOutputStream()
    parquet_writer(empty, reader.schema_arrow).close()
    ours = pq.read_metadata(pa.BufferReader(empty.getvalue()))
    return reader.metadata.created_by.startswith("parquet-cpp") and ours.schema.equals(reader.schema)


def _copy_then_add(source: Path, target: Path, kept: list[tuple[int, int]], added: list[pa.Table]) -> None:
    """Leaves a file whose footer lists only the added row groups."""
    with (
        pa.memory_map(str(source)) as old,
        pa.OSFile(str(target), "wb") as new,
        parquet_writer(new, added[0].schema) as writer,
    ):
        for start, stop in kept:
            new.write(bytes(start - new.tell()))
            old.seek(start)
            new.write(old.read_buffer(stop - start))
        for rows in added:
            writer.write_table(rows, max(len(rows), 1))


def _list_every_group(source: Path, target: Path, replaced: list[int], total_rows: int) -> None:
    added = _footer(target)
    footer = with_row_groups(_footer(source), replaced, added, total_rows)
    with target.open("r+b") as stream:
        stream.seek(-len(added) - LENGTH_BYTES - len(MAGIC), os.SEEK_END)
        stream.write(footer + len(footer).to_bytes(LENGTH_BYTES, "little") + MAGIC)
        stream.truncate()
    written = pq.read_metadata(target)
    if sum(written.row_group(group).num_rows for group in range(written.num_row_groups)) != total_rows:
        raise RuntimeError(f"The copy of '{source}' does not have the rows that it should.")


def _footer(path: Path) -> bytes:
    with path.open("rb") as stream:
        end = stream.seek(-LENGTH_BYTES - len(MAGIC), os.SEEK_END)
        length = int.from_bytes(stream.read(LENGTH_BYTES), "little")
        stream.seek(end - length)
        return stream.read(length)
