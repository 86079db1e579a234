"""How `score` grows: ten times the people with every model, then five million people with the main one."""

import tempfile

import duckdb

from tests.benchmarks.measure import measure_module
from tests.benchmarks.populations import tables


def score(people, *options):
    folder = tables(people)
    [(rows,)] = duckdb.sql(
        f"SELECT sum(num_rows) FROM parquet_file_metadata('{folder}/*.parquet')"
    ).fetchall()
    with tempfile.TemporaryDirectory() as workspace:
        took = measure_module("riskboard", "score", folder, *options, "--workspace", workspace)
    print(f"  {people:,} people, {rows:,} rows: {took.seconds:.0f} s, {took.megabytes:,.0f} MB", flush=True)
    return took.seconds


def main():
    small = score(130_000)
    print(f"  Ten times the people took {score(1_300_000) / small:.1f} times as long")
    score(5_000_000, "--model", "nz-admission")
