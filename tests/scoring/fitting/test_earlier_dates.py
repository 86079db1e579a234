"""Our own models learn from several index dates, without a person's outcomes reaching their own test."""

import numpy as np
import pandas as pd
import pytest

from scoring.fitting import held_out
from tests.scoring.fitting.sites import recipe, site, tables, trained

OWN = recipe("ensemble")


@pytest.fixture(scope="module")
def five_years():
    return tables(months=60)


def test_own_models_learn_from_earlier_dates_and_the_papers_do_not(tmp_path, five_years):
    source = site(tmp_path, five_years)
    own, papers = trained(OWN, source), trained(recipe(), source)
    assert own.development.description.endswith("from the index dates 2022-12-31 and 2021-12-31.")
    assert "also learnt" not in papers.development.description
    assert own.development.people == own.model.patients == papers.development.people


def test_later_outcomes_reach_no_model_that_is_tested_on_them(tmp_path, five_years):
    encounters = five_years["encounters"].copy()
    later = encounters["start"] > "2023-12-31"
    encounters.loc[later, "patient_id"] = np.roll(encounters.loc[later, "patient_id"], 200)
    first = trained(OWN, site(tmp_path / "a", five_years)).predictions
    second = trained(OWN, site(tmp_path / "b", five_years | {"encounters": encounters})).predictions
    assert not first["outcome"].equals(second["outcome"])
    pd.testing.assert_series_equal(first["risk"], second["risk"])


def test_the_level_of_risk_is_that_of_the_latest_date(tmp_path, five_years):
    encounters = five_years["encounters"]
    early = (encounters["setting"] == "inpatient") & (encounters["start"] < "2024-01-01")
    fewer = encounters[~early | (np.arange(len(encounters)) % 4 > 0)]
    source = site(tmp_path, five_years | {"encounters": fewer})
    result = trained(OWN, source)
    inputs = source.features(result.development.training_index, result.model.inputs)
    expected = result.model.predict(inputs.loc[result.predictions.index]).risk.sum()
    assert "also learnt" in result.development.description
    assert expected == pytest.approx(result.predictions["outcome"].sum(), rel=0.01)


def test_in_folds_a_person_has_one_fold_on_every_date(tmp_path, five_years, monkeypatch):
    seen, fitting = [], held_out.fit_in_folds
    monkeypatch.setattr(held_out, "fit_in_folds", lambda *given: seen.append(given) or fitting(*given))
    monkeypatch.setattr("scoring.fitting.develop._on_later_period", lambda *_: {})
    trained(OWN, site(tmp_path, five_years))
    ((_, frame, (target,), _, fold),) = seen
    folds = pd.Series(fold).groupby(target.groups).agg(["size", "nunique"])
    assert len(frame) > 2.5 * len(folds)
    assert folds["nunique"].eq(1).all()
