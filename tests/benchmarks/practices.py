"""How `score` grows with the number of practices, the people and their records staying the same."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.measure import measure_module, print_steps
from tests.benchmarks.populations import tables

PEOPLE, PRACTICES = 6000, (10, 3000, 6000)


def main():
    seconds = []
    for count in PRACTICES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(tables(PEOPLE), Path(scratch, "tables"))
            deal_out(folder, count)
            took = measure_module("riskboard", "score", folder, "--workspace", Path(scratch, "workspace"))
        seconds.append(took.processor_seconds)
        print(
            f"  {count:,} practices, {took.answer.count(': fitted')} models: {seconds[-1]:.1f} s of "
            f"processor time, {seconds[-1] / seconds[0]:.2f} times the first; {took.megabytes:,.0f} MB"
        )
        print_steps(took)


def deal_out(folder, count):
    """Shares the people evenly between `count` practices, each in the region and network of a real one."""
    ids = np.array([f"P{number:04}" for number in range(count)])
    practices = pd.read_parquet(folder / "practices.parquet")
    places = practices[["region", "network"]].take(np.arange(count) % len(practices))
    places.assign(id=ids, name=ids).to_parquet(folder / "practices.parquet", index=False)
    people = pd.Index(pd.read_parquet(folder / "patients.parquet").patient_id)
    for path in (folder / "patients.parquet", folder / "registrations.parquet"):
        if "practice" in (rows := pd.read_parquet(path)):
            rows.assign(practice=ids[people.get_indexer(rows.patient_id) % count]).to_parquet(path)
