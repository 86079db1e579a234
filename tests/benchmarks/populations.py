"""Simulated tables and scored workspaces of any size, shared between the benchmarks."""

import tempfile
from datetime import date

import duckdb
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.dates import add_months
from scoring.simulation.simulate import PATIENT_TABLES, simulate
from tests.benchmarks.measure import kept, measure_module, print_steps

END = date(2026, 12, 31)


def tables(people):
    return kept(f"tables-{people}", lambda folder: simulate(folder, people, end=END, seed=7))


def last_three_years(people):
    """The shortest history that every model can be fitted on."""

    def write(folder):
        simulate(folder, people, end=END, seed=7)
        for table in PATIENT_TABLES.keys() - {"patients", "registrations"}:
            day = pc.field("start" if table == "encounters" else "date").cast("date32", safe=False)
            for path in folder.glob(f"{table}*.parquet"):
                pq.write_table(pq.read_table(path, filters=day > add_months(END, -36)), path)

    return kept(f"three-years-{people}", write)


def score(folder, workspace=None):
    """Fits and scores every model, and says what it took. Returns the seconds."""
    [(rows,)] = duckdb.sql(
        f"SELECT sum(num_rows) FROM parquet_file_metadata('{folder}/*.parquet')"
    ).fetchall()
    with tempfile.TemporaryDirectory() as scratch:
        took = measure_module("riskboard", "score", folder, "--workspace", workspace or scratch)
    models = took.answer.count(": fitted")
    print(f"  {folder.name}, {rows:,} rows, {models} models: {took.seconds:.0f} s, {took.megabytes:,.0f} MB")
    print_steps(took)
    return took.seconds


def scored(people):
    """A workspace with every model. Copy it before changing it."""
    return kept(f"workspace-{people}", lambda folder: score(tables(people), folder))
