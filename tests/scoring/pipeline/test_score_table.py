import numpy as np
import pandas as pd
import pytest

from tests.commands import listed, run


@pytest.fixture
def table():
    random = np.random.default_rng(4)
    frame = pd.DataFrame({"age": random.integers(20, 95, 3000), "ed_visits": random.poisson(0.6, 3000)})
    risk = 1 / (1 + np.exp(4.5 - 0.035 * frame.age - 0.7 * frame.ed_visits))
    return frame.assign(
        patient_id=[f"p{n}" for n in frame.index], admitted=(random.random(3000) < risk) * 1.0
    )


def score_table(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    arguments = ("score-table", tmp_path / "table.csv", "--outcome", "admitted", "--model", "own")
    return run(*arguments, workspace=tmp_path / "w")


def test_rows_with_no_outcome_yet_are_the_ones_listed(table, tmp_path):
    table.loc[2500:, "admitted"] = np.nan
    assert score_table(table, tmp_path).code == 0
    found = listed(tmp_path / "w", "own")
    assert set(found.patient_id) == set(table.patient_id[2500:])
    assert "ED visits" in found.reasons[0]
    figures = run("validate", "--model", "own", workspace=tmp_path / "w").table.iloc[0]
    assert figures.n == 2500
    assert 0.7 < figures.auc < 0.8


def test_with_every_outcome_known_each_patient_is_listed_once(table, tmp_path):
    table["patient_id"] = [f"p{n // 2}" for n in table.index]
    assert score_table(table, tmp_path).code == 0
    assert len(listed(tmp_path / "w", "own")) == 1500


def test_a_column_that_gives_the_outcome_away_is_named(table, tmp_path):
    result = score_table(table.assign(bed_days=table.admitted * (1 + table.index % 9)), tmp_path)
    assert result.code == 2
    assert "bed_days" in result.err
