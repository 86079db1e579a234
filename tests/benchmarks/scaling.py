"""How `score` grows: ten times the people with every model, then five million people with the main one."""

import tempfile
from itertools import pairwise

import duckdb

from scoring.simulation.simulate import TABLES
from tests.benchmarks.measure import measure_module
from tests.benchmarks.populations import tables

# These come to 100 million events at five million people. ED visits carry their own diagnoses.
NATIONAL_TABLES = set(TABLES) - {"diagnoses", "prescriptions"}


def score(people, *options, only=None):
    folder = tables(people, only)
    [(rows,)] = duckdb.sql(
        f"SELECT sum(num_rows) FROM parquet_file_metadata('{folder}/*.parquet')"
    ).fetchall()
    with tempfile.TemporaryDirectory() as workspace:
        took = measure_module("riskboard", "score", folder, *options, "--workspace", workspace)
    print(f"  {people:,} people, {rows:,} rows: {took.seconds:.0f} s, {took.megabytes:,.0f} MB", flush=True)
    return took.seconds


def main():
    for fewer, more in pairwise(map(score, (13_000, 130_000, 1_300_000))):
        print(f"  Ten times the people took {more / fewer:.1f} times as long")
    score(5_000_000, "--model", "nz-admission", only=NATIONAL_TABLES)
