"""An emergency admission is an admission, so our own models must never give it the higher risk."""

import numpy as np
import pytest
from scipy.special import logit

from scoring.fitting.develop import develop
from scoring.models.bounded import explain_known_risk
from scoring.models.outcome_key import OutcomeKey
from scoring.models.stored import model_from_json
from scoring.pipeline.models.train import train
from tests.scoring.fitting.sites import END, recipe, site

# At this site every admission is an emergency, and the two models see different inputs, so they often cross.
EMERGENCY = recipe(
    "additive",
    ["age", "ed_visits_12m"],
    id="emergency",
    title="Emergency",
    outcome={"name": "emergency_admissions"},
)
ANY = recipe("additive", ["age", "gp_visits_12m"], id="any", purpose="planning")
SOONER = recipe("additive", ["outpatient_visits_12m"], id="sooner", horizon_months=9)
INPUTS = ["age", "ed_visits_12m", "gp_visits_12m", "outpatient_visits_12m"]


@pytest.fixture(scope="module", params=[24, 36], ids=["tested in folds", "tested on a later period"])
def source(request, tmp_path_factory):
    return site(tmp_path_factory.mktemp("site"), months=request.param)


@pytest.fixture(scope="module")
def today(source):
    return source.features(END, INPUTS)


@pytest.fixture(scope="module")
def alone(source):
    return {each.plan.recipe.id: each for each in develop([EMERGENCY, ANY, SOONER], source)}


@pytest.fixture(scope="module")
def together(source):
    return {each.recipe.id: each for each in train([SOONER, ANY, EMERGENCY], source)}


@pytest.mark.parametrize("part", ["emergency", "sooner"])
@pytest.mark.parametrize("risk", ["risk", "risk_without_offsets"])
def test_no_patient_has_a_higher_risk_of_the_part_than_of_the_whole(alone, together, today, part, risk):
    def crossed(models):
        narrow, wide = (getattr(models[key].model.predict(today), risk) for key in (part, "any"))
        return (narrow > wide).sum()

    assert crossed(alone) > 50
    assert crossed(together) == 0


def test_the_care_model_is_left_as_it_was(alone, together, today):
    assert (
        together["emergency"].model.predict(today).risk == alone["emergency"].model.predict(today).risk
    ).all()


def test_the_adjustment_is_its_own_contribution_and_the_sum_is_exact(alone, together, today):
    model = model_from_json(together["any"].model.model_dump(mode="json"))
    explanation, risk = model.explain(today), model.predict(today).risk
    total = explanation.typical + explanation.by_input.sum(axis=1) + explanation.adjustments.sum(axis=1)
    np.testing.assert_allclose(total, logit(risk), atol=1e-10)
    raised = explanation.adjustments["Raised to match the risk of “Emergency”"] > 0
    assert (raised == (risk > alone["any"].model.predict(today).risk)).all()
    assert model.predict(today[raised].iloc[:1]).risk[0] == risk[raised][0]
    for patient in (today[raised].iloc[:1], today[~raised].iloc[:1]):
        whole = model.explain(patient)
        known = explain_known_risk(model, patient, model.predict(patient).risk[0])
        assert known.by_input.equals(whole.by_input)
        assert known.adjustments.to_numpy().sum() == whole.adjustments.to_numpy().sum()
    assert "risk of “Emergency” is higher" in model.describe({})[0].formula


def test_validation_describes_the_adjusted_risk(alone, together):
    emergency, wide = (alone[key].validation.predictions["risk"] for key in ("emergency", "any"))
    assert (together["any"].predictions["risk"] == np.maximum(emergency, wide)).all()
    capped, free = together["sooner"].predictions["risk"], alone["sooner"].validation.predictions["risk"]
    assert (capped <= free).all()
    assert (capped < free).any()


def test_a_new_model_gives_way_to_a_frozen_one(source, alone, today):
    frozen = next(train([ANY], source)).model
    (new,) = train([EMERGENCY], source, [(ANY, frozen)])
    assert (new.model.predict(today).risk <= frozen.predict(today).risk).all()
    emergency, wide = (alone[key].validation.predictions["risk"] for key in ("emergency", "any"))
    assert (new.predictions["risk"] == np.minimum(emergency, wide)).all()


def key(name, months=12, **rule):
    return OutcomeKey(name=name, horizon_months=months, **rule)


@pytest.mark.parametrize(
    ("part", "whole", "nested"),
    [
        (key("preventable_admissions"), key("admissions"), True),
        (key("ed_visits", at_least=3), key("ed_visits", at_least=2), True),
        (key("cost", top_percent=1), key("cost", top_percent=5), True),
        (key("cost", 6, top_percent=1), key("cost", top_percent=5), False),
        (key("emergency_admissions"), key("admissions", 6), False),
        (key("emergency_admissions"), key("ed_visits"), False),
    ],
)
def test_which_outcomes_are_part_of_others(part, whole, nested):
    assert part.implies(whole) == nested
    assert not whole.implies(part)
