"""A file without some patients' rows is the same to every reader, and holds no trace of them."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scoring.runs.parquet_files import appending
from scoring.runs.row_removal import copy_without

GROUP = 200


def patients(ids):
    random = np.random.default_rng(0)
    return pa.table(
        {
            "patient_id": ids,
            # Numbers are stored uncompressed, so a search of the file's bytes would find one left behind.
            "risk": random.random(len(ids)),
            "reasons": [[f"Zoë {n % 7}"] * (n % 3) or None for n in range(len(ids))],
            "extra": pa.array([[("home", each)] for each in ids], pa.map_(pa.string(), pa.string())),
            "flag": random.random(len(ids)) < 0.5,
        }
    )


def written(table, path):
    with appending(path, GROUP) as append:
        append(table)
    return path


def assert_erased(source, target, table, gone):
    theirs = np.isin(table["patient_id"], gone)
    left = table.filter(~theirs)
    assert copy_without(source, target, gone) == theirs.sum() > 0
    assert pq.read_metadata(target).num_rows == len(left)
    assert pq.read_table(target).equals(left)
    assert duckdb.read_parquet(str(target)).to_arrow_table().cast(left.schema).equals(left)
    for risk in table["risk"].to_numpy()[theirs]:
        assert risk.tobytes() in source.read_bytes()
        assert risk.tobytes() not in target.read_bytes()
    statistics = duckdb.execute("FROM parquet_metadata(?)", [str(target)]).df()
    assert set(gone).isdisjoint([*statistics.stats_min_value, *statistics.stats_max_value])


@pytest.mark.parametrize("gone", [["P0000"], ["P8000"], ["P0199", "P0200", "P7999"], ["P4000", "nobody"]])
@pytest.mark.parametrize("in_order", [True, False])
def test_they_leave_no_trace_whichever_row_groups_held_them(tmp_path, gone, in_order):
    ids = [f"P{number:04}" for number in range(40 * GROUP + 1)]
    table = patients(ids if in_order else list(np.random.default_rng(1).permutation(ids)))
    source, target = written(table, tmp_path / "source"), tmp_path / "target"
    assert_erased(source, target, table, gone)


def test_a_file_that_duckdb_wrote_is_written_afresh(tmp_path):
    table = patients([f"P{number:05}" for number in range(20_000)])
    options = "FORMAT parquet, ROW_GROUP_SIZE 2048, COMPRESSION uncompressed"
    duckdb.from_arrow(table).query("rows", f"COPY rows TO '{tmp_path / 'source'}' ({options})")
    assert_erased(tmp_path / "source", tmp_path / "target", table, ["P00007"])
    assert pq.read_metadata(tmp_path / "target").created_by.startswith("parquet-cpp")


def test_nothing_is_written_if_they_are_not_there(tmp_path):
    source = written(patients(["A", "C"]), tmp_path / "source")
    assert copy_without(source, tmp_path / "target", ["B"]) == 0
    assert not (tmp_path / "target").exists()
