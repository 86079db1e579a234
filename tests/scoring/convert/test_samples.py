"""Other people's files."""

import csv
import io
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import combinations

import hl7
import pandas as pd
import pytest

from scoring.convert.hl7.events import read_event
from tests.scoring.convert.converting import convert
from tests.scoring.convert.hl7_writer import ESCAPES, message

pytestmark = pytest.mark.outside


@pytest.mark.parametrize(
    ("standard", "sample", "people", "settings"),
    [
        ("hl7", "hl7-nist", 4, {"ed": 2, "inpatient": 2, "outpatient": 1}),  # One of the four visits is both.
        ("omop", "omop-synthea", 28, {"outpatient": 1722, "ed": 56, "inpatient": 13}),
        ("fhir", "fhir-bulk", 13, {"outpatient": 1133, "ed": 23, "inpatient": 49, "other": 10}),
    ],
)
def test_samples_convert_and_pass_check(shared, tmp_path, standard, sample, people, settings):
    result = convert(standard, shared / "data" / sample, tmp_path)
    assert len(result["patients"]) == people
    assert Counter(row["setting"] for row in result["encounters"]) == settings
    command = [sys.executable, "-m", "riskboard", "check", tmp_path / "tables", "--workspace", tmp_path / "w"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    report = {(r["subject"], r["item"]): r["value"] for r in csv.DictReader(io.StringIO(checked.stdout))}
    assert int(report["encounters", "read"]) == sum(settings.values())


def test_nist_fields_are_those_that_hl7_parse_finds(shared):
    paths = sorted((shared / "data" / "hl7-nist").glob("*.hl7"))
    assert len(paths) == 19
    for path in paths:
        text = path.read_text().strip()
        event, parsed = read_event(text), hl7.parse(text.replace("\n", "\r"))
        ours = (event.trigger, event.record_number, event.sex, event.visit, event.admitted)
        assert ours == tuple(parsed[key] for key in ("MSH.9.1.2", "PID.3", "PID.8", "PV1.19", "PV1.44"))


def pairs(labels):
    members = defaultdict(list)
    for row, label in labels:
        members[label].append(row)
    return {pair for rows in members.values() for pair in combinations(sorted(rows), 2)}


@pytest.mark.parametrize("dataset", ["dataset1", "dataset2"])
def test_febrl_pairs(shared, tmp_path, dataset):
    path = shared / "data" / "febrl" / f"{dataset}.csv.gz"
    table = pd.read_csv(path, dtype=str, skipinitialspace=True, keep_default_na=False)
    true = pairs(enumerate(table.pop("rec_id").str.split("-").str[1]))
    feed = [
        message(
            "A04",
            "202601011200",
            str(row.Index),
            f"H{row.Index % 7}",
            {
                5: f"{row.surname.translate(ESCAPES)}^{row.given_name.translate(ESCAPES)}",
                7: row.date_of_birth,
                11: f"^^^^{row.postcode}",
                19: row.soc_sec_id,
            },
            {2: "E", 19: str(row.Index)},
        )
        for row in table.itertuples()
    ]
    (tmp_path / "feed.hl7").write_text("".join(feed))
    visits = convert("hl7", tmp_path / "feed.hl7", tmp_path)["encounters"]
    found = pairs((int(row["encounter_id"].partition(":")[2]), row["patient_id"]) for row in visits)
    precision, recall = len(found & true) / len(found), len(found & true) / len(true)
    print(f"{dataset}: precision {precision:.4f}, recall {recall:.4f}, of {len(true)} true pairs")
    assert precision >= 0.99
    assert recall >= 0.95
