"""One test is lost while the rest of its feed goes on. Nobody may be called overdue because of it."""

from datetime import date

import pandas as pd
import pytest

from dashboard.patient_views.patient_words import data_flags
from scoring.features.source import FeatureSource
from scoring.records.load import load_records
from scoring.runs.care_gaps import GAPS
from scoring.runs.run import live_run
from tests.scoring.coverage import damage
from tests.scoring.coverage.conftest import everyone

PRACTICE = "P006"
LONG_AGO = "2024-07-01"


def without_test(name, first, last="2100-01-01", patients=None):
    def among(frame):
        return frame.name.eq(name) & (True if patients is None else frame.patient_id.isin(patients))

    return damage.without(first, last, ["observations"], among)


def states(workspace, rule):
    gaps = pd.read_parquet(live_run(workspace).file(GAPS))
    return gaps[gaps.rule == rule].groupby("state").patient_id.agg(set).to_dict()


@pytest.fixture(scope="module")
def registrations(tables):
    return pd.read_parquet(tables / "registrations.parquet").query("practice == @PRACTICE")


@pytest.fixture(scope="module")
def patients(registrations):
    return registrations.patient_id[registrations.end.isna()]


@pytest.mark.parametrize(
    ("first", "last", "place", "kind"),
    [
        ("2025-12-01", "2025-12-31", "", "stopped"),
        ("2025-03-01", "2025-05-31", "", "hole"),
        ("2021-01-01", "2024-12-31", "", "late_start"),
        ("2025-07-01", "2025-12-31", PRACTICE, "stopped"),
        ("2021-01-01", "2025-12-31", PRACTICE, "never"),
    ],
)
def test_the_test_its_place_and_its_days_are_found(tables, registrations, tmp_path, first, last, place, kind):
    change = without_test("HbA1c", first, last, registrations.patient_id if place else None)
    damaged = damage.copy_through(tables, tmp_path / "tables", change)
    [gap] = FeatureSource(load_records(damaged, tmp_path, date(2025, 12, 31))).gaps
    assert (gap.column, gap.place_id, gap.kind) == ("hba1c", place, kind)
    assert abs(gap.first - date.fromisoformat(first)).days <= 7
    assert abs(gap.last - date.fromisoformat(last)).days <= 7


def test_nobody_is_overdue_for_a_test_that_the_site_has_stopped_sending(december, complete):
    result, workspace = december(without_test("HbA1c", LONG_AGO), over=None)
    assert result.code == 0, result.err
    assert "almost no HbA1c results" in result.err
    assert (
        data_flags(live_run(workspace).manifest, {"incomplete": ["results"], "age": 50, "sex": "male"}) == []
    )
    found = states(workspace, "hba1c-overdue")
    assert "open" not in found
    assert found["cannot_tell"] > states(complete, "hba1c-overdue")["open"]
    assert states(workspace, "pincer-ac")["open"] == states(complete, "pincer-ac")["open"]


def test_a_test_given_up_years_ago_prompts_nobody_and_marks_nobody(december):
    result, workspace = december(without_test("HbA1c", "2023-01-01"), over=None)
    assert result.code == 0, result.err
    assert "open" not in states(workspace, "hba1c-overdue")
    assert not live_run(workspace).manifest.gaps
    assert not everyone(workspace).incomplete.any()


def test_one_practices_loss_leaves_the_other_practices_prompts(december, complete, registrations, patients):
    result, workspace = december(without_test("HbA1c", LONG_AGO, patients=patients))
    assert result.code == 0, result.err
    overdue, found = states(complete, "hba1c-overdue")["open"], states(workspace, "hba1c-overdue")
    assert overdue - set(registrations.patient_id) <= found["open"] <= overdue
    assert found["cannot_tell"] > overdue & set(patients)
    assert not everyone(workspace).incomplete.drop(registrations.patient_id, errors="ignore").any()


def test_a_panel_that_loses_one_test_still_shows_who_is_overdue(december, complete):
    result, workspace = december(without_test("Sodium", LONG_AGO))
    assert result.code == 0, result.err
    assert "almost no sodium results" in result.err
    assert states(workspace, "pincer-ac")["open"] == states(complete, "pincer-ac")["open"]


def test_a_panel_that_loses_every_test_cannot_tell(december):
    changes = [without_test(name, LONG_AGO) for name in ("Sodium", "Potassium", "Creatinine")]
    result, workspace = december(*changes, over=None)
    assert result.code == 0, result.err
    found = states(workspace, "pincer-ac")
    assert "open" not in found and found["cannot_tell"]
