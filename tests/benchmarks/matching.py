"""`riskboard evaluate` for 5,000 people among 1.3 million, against a repeat run on the same tables."""

import shutil
import tempfile
from pathlib import Path

import duckdb

from tests.benchmarks.measure import measure_module, print_steps
from tests.benchmarks.populations import END, scored, tables

PEOPLE, ENROLLED = 1_300_000, 5_000


def write_enrolments(folder, path):
    """People just home from an emergency stay. They are spread over a year, as each date needs a search."""
    duckdb.sql(f"""SELECT patient_id, min("end")::DATE + 1 AS date FROM '{folder}/encounters*.parquet'
        WHERE setting = 'inpatient' AND urgency = 'emergency' AND year("end"::DATE) = {END.year - 1}
        GROUP BY patient_id ORDER BY md5(patient_id) LIMIT {ENROLLED}""").write_csv(str(path))


def main():
    folder, took = tables(PEOPLE), {}
    with tempfile.TemporaryDirectory() as scratch:
        enrolled, workspace = Path(scratch, "enrolled.csv"), Path(scratch, "workspace")
        write_enrolments(folder, enrolled)
        shutil.copytree(scored(PEOPLE), workspace)
        for command, options in {"evaluate": ("--enrolled", enrolled), "score": ()}.items():
            took[command] = measure_module("riskboard", command, folder, *options, "--workspace", workspace)
            print(f"  {command}: {took[command].seconds:.0f} s, {took[command].megabytes:,.0f} MB")
            print_steps(took[command])
    print(f"  Evaluating takes {took['evaluate'].seconds / took['score'].seconds:.2f} of a repeat run.")
