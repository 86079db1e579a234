import numpy as np
import pandas as pd
import pytest

from scoring.studies.transfer import transfer
from tests.scoring.fitting.sites import recipe, site, table_of, tables, trained


def test_a_model_fitted_on_some_regions_shows_as_it_came_recalibrated_and_refitted(tmp_path):
    given = tables(people=3000)
    smallest = given["patients"]["region"].value_counts().idxmin()
    there = given["patients"].query("region == @smallest")["patient_id"]
    extra = tables(people=3000, seed=1)["encounters"].query("setting == 'inpatient' and patient_id in @there")
    given["encounters"] = pd.concat([given["encounters"], extra])
    result = trained(recipe(analyses=["regions", "regional_fits"]), site(tmp_path, given))

    moving = table_of(result, "moving").set_index("Model")
    assert moving["People"].tolist() == [len(there)] * 3
    assert moving.loc["As it came", "Observed / expected"] > 1.5
    assert moving.loc[["Recalibrated", "Refitted"], "Observed / expected"].tolist() == pytest.approx(
        [1, 1], abs=0.03
    )
    assert table_of(result, "moving_deciles").groupby("Model")["People"].sum().eq(len(there)).all()
    assert (
        table_of(result, "held_out_regions").set_index("Region")["Observed / expected"].idxmax() == smallest
    )
    p = table_of(result, "populations").groupby("Trait")["p"].first()
    assert p["Had the outcome"] < 1e-6 < p["Age"]
    brier = table_of(result, "regional_fits").query("Region == @smallest").set_index("Fitted on")["Brier"]
    assert brier["Its own people"] < brier["All regions"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return site(tmp_path_factory.mktemp("home"))


@pytest.mark.parametrize("learner", ["logistic", "loglogistic", "three_stage"])
def test_a_model_from_another_workspace_is_used_as_it_came(tmp_path, home, learner):
    model = trained(recipe(learner), home).model
    result = transfer(recipe(learner), model.model_copy(deep=True), site(tmp_path, seed=1, admissions=2.5))
    assert (result.model, result.development.design) == (model, "external")
    came, *adjusted = table_of(result, "moving")["Observed / expected"]
    assert came == pytest.approx(result.predictions["outcome"].sum() / result.predictions["risk"].sum())
    assert came > 1.5
    assert adjusted == pytest.approx([1, 1], abs=0.05)
    assert set(table_of(result, "populations")["Test"]) == {"Welch's t", "Mann-Whitney", "Chi-squared"}


def test_a_site_with_no_outcomes_yet_can_use_a_model_and_is_told_it_is_untested(tmp_path, home):
    result = transfer(recipe(), trained(recipe(), home).model, site(tmp_path, people=300, months=12))
    assert result.predictions.empty
    assert "not yet known" in result.development.notices[-1]


def test_a_site_with_few_events_gets_no_recalibration(tmp_path, home):
    result = transfer(recipe(), trained(recipe(), home).model, site(tmp_path, people=100))
    assert table_of(result, "moving")["Model"].tolist() == ["As it came"]


def test_a_site_that_lacks_an_input_is_refused(tmp_path, home):
    given = tables(people=300)
    given["patients"] = given["patients"].drop(columns="sex")
    assert "sex" in transfer(recipe(), trained(recipe(), home).model, site(tmp_path, given)).reason


def test_a_practice_that_shares_only_its_id_does_not_inherit_an_offset(tmp_path):
    given = tables()
    admitted = given["encounters"].query("setting == 'inpatient' and start > '2024'")["patient_id"]
    given["patients"]["practice"] = np.where(given["patients"]["patient_id"].isin(admitted[::2]), "1", "2")
    home, away = (
        site(tmp_path, given | {"practices": [{"id": "1", "name": name}, {"id": "2", "name": "Mill Lane"}]})
        for name in ("Harbour", "Hilltop")
    )
    with_offsets = recipe(model={"learner": "logistic", "inputs": ["age"], "offsets": ["practice", "region"]})
    model = trained(with_offsets, home).model
    for source, shifted in ((home, {"1", "2"}), (away, {"2"})):
        predictions = transfer(with_offsets, model, source).predictions
        assert set(predictions.query("abs(risk - risk_without_offsets) > 1e-9")["practice"]) == shifted
    unnamed = transfer(with_offsets, model, site(tmp_path, given))
    assert "A practice or region with the same id" in " ".join(unnamed.development.notices)
