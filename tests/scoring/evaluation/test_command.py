"""`riskboard evaluate` with no workspace, and the file of enrolments."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import riskboard
from scoring.evaluation.shams import random_third
from tests.commands import run
from tests.scoring.evaluation.towns import heavy_users
from tests.scoring.factories import write_tables


@pytest.fixture(scope="module")
def folder(tables, tmp_path_factory):
    """00001 has died, 00002 has opted out, 00003 has left, and 00004 used to be OLD."""
    ids = tables["patients"].patient_id
    patients = tables["patients"].assign(
        death_date=np.where(ids == "00001", "2022-06-01", None),
        opted_out=np.where(ids == "00002", "yes", "no"),
    )
    spells = patients[["patient_id"]].assign(
        practice="A", start="2000-01-01", end=np.where(ids == "00003", "2022-06-01", None)
    )
    merged = [{"patient_id": "00004", "former_id": "OLD"}]
    everything = tables | {"patients": patients, "registrations": spells, "former_ids": merged}
    return write_tables(tmp_path_factory.mktemp("tables"), **everything)


@pytest.fixture(scope="module")
def enrolments(tables):
    return random_third(heavy_users(tables), 0).query("patient_id > '00010'")


@pytest.fixture
def evaluate(folder, tmp_path):
    def call(text):
        (tmp_path / "enrolled.csv").write_text(text, encoding="utf-8")
        return run("evaluate", folder, "--enrolled", tmp_path / "enrolled.csv", workspace=tmp_path / "none")

    return call


def test_it_needs_no_workspace_and_shows_balance_before_the_result(
    evaluate, enrolments, folder, tmp_path, capsys
):
    result = evaluate(enrolments.to_csv(index=False))
    assert list(result.table)[:6] == ["outcome", "enrolled", "controls", "rate_ratio", "low", "high"]
    assert list(result.table.outcome) == ["emergency_admissions", "ed_visits", "bed_days", "deaths"]
    order = ["No risk score predates", "Balance on", "Earlier trends", result.table.conclusion[0]]
    assert sorted(order, key=result.err.index) == order
    assert not (tmp_path / "none").exists()
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    from_library = riskboard.evaluate(tmp_path, tmp_path / "enrolled.csv", workspace=tmp_path / "none")
    assert "is not read" not in capsys.readouterr().err
    pd.testing.assert_frame_equal(from_library[list(result.table)[:9]], result.table.iloc[:, :9])


def test_every_enrolment_is_accounted_for(evaluate, enrolments):
    odd = """patient_id,date
        00001,2022-12-31

        00002,2022-12-31
        00003,2022-12-31
        00004,2023-02-01
        OLD,2022-12-31
        NOBODY,2022-12-31
        00005,2019-01-01
        00006,2024-06-01
        00007,
    """
    result = evaluate(odd.replace(" ", "") + enrolments.to_csv(index=False, header=False))
    assert result.table.enrolled[0] == len(enrolments) + 1
    assert dict(re.findall(r"Enrolments set aside \((.*)\): 1, such as row (\d+)", result.err)) == {
        "had died by that date": "2",
        "opted out": "4",
        "not registered on that date": "5",
        "the same person again, whose first date is used": "6",
        "the id is not in the records": "8",
        "enrolled before the hospital records begin": "9",
        "no follow-up in the hospital records yet": "10",
    }
    assert "1 rows set aside (date missing), such as row 11" in result.err
    assert "NOBODY" not in result.err


def test_ids_that_lost_their_zeros_stop_it_until_the_site_says_they_are_the_same(
    evaluate, enrolments, tmp_path
):
    saved = enrolments.assign(patient_id=enrolments.patient_id.astype(int)).rename(
        columns={"date": "Enrolled on"}
    )
    text = saved.to_csv(index=False, sep=";", date_format="%d/%m/%Y")
    refused = evaluate(text)
    assert refused.code == 2
    assert 'ids.leading_zeros = "ignore"' in refused.err
    (tmp_path / "riskboard.toml").write_text('ids.leading_zeros = "ignore"')
    assert evaluate(text).table.enrolled[0] == len(enrolments)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient_id\n00020\n", "date"),
        ("patient_id,date\n", "no rows"),
        ("patient_id,date\n00020,01/02/2022\n", "date_order"),
        ("patient_id,date\nX,2022-12-31\n", "Nobody in enrolled.csv can be evaluated"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(evaluate, text, message):
    result = evaluate(text)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    "options", [(), ("--enrolled", "missing.csv"), ("--action", "Referred"), ("--withdraw", "A service")]
)
def test_options_that_make_no_sense_are_refused(folder, tmp_path, options):
    assert run("evaluate", folder, *options, workspace=tmp_path / "none").code == 2
    assert not (tmp_path / "none").exists()
