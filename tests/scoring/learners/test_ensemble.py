"""The choice among the additive model, trees and a blend, and what each of them must keep."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from scoring.learners import boosting
from scoring.learners.curve import fit_curve
from scoring.learners.fit import fit
from scoring.learners.target import Target
from scoring.models.ensemble import Ensemble
from scoring.models.model import logit
from scoring.models.regression import Regression
from scoring.models.spec import Spec
from scoring.wording.equation import has_trees
from tests.scoring.learners.cohorts import KINDS, outcomes, patients, true_log_odds

ILLNESS = [{"name": name, "direction": "increasing"} for name in ("visits", "diabetes")]
INPUTS = ["age", "sex", "bmi", *ILLNESS]


def spec(learner="ensemble", inputs=INPUTS):
    return Spec(learner=learner, inputs=inputs, offsets=["practice"])


def with_gaps(people, seed=0):
    frame = patients(people, seed)
    return frame.assign(bmi=frame["bmi"].mask(np.arange(people) % 5 == 0))


def entangled(frame):
    """Log-odds that no sum of curves can match. Among women, a few visits go with a lower risk than none."""
    crossed = np.where((frame["age"] > 50) == (frame["sex"] == "male"), 1.0, -1.0)
    dip = frame["visits"].between(1, 2) & (frame["sex"] == "female")
    return true_log_odds(frame) + crossed + 1.5 * (frame["diabetes"] & (frame["bmi"] > 28)) - dip


@pytest.fixture(scope="module")
def training():
    frame = with_gaps(9000)
    return frame, outcomes(entangled(frame))


@pytest.fixture(scope="module")
def model(training):
    return fit(spec(), *training, KINDS)


def test_trees_are_chosen_where_they_find_what_the_additive_model_cannot(model, training):
    unseen = with_gaps(20_000, seed=5)
    happened = outcomes(entangled(unseen), seed=6).happened
    additive = fit(spec("additive"), *training, KINDS)
    risk = model.predict(unseen).risk
    assert model.trees_weight >= 0.75 and has_trees(model)
    assert roc_auc_score(happened, risk) > roc_auc_score(happened, additive.predict(unseen).risk) + 0.03
    assert risk.mean() == pytest.approx(happened.mean(), rel=0.07)


def test_a_large_site_whose_risks_do_add_up_gets_no_trees():
    frame = patients(20_000)
    model = fit(spec(), frame, outcomes(true_log_odds(frame) + 1), KINDS)
    assert model.trees is None and not has_trees(model)


def test_a_small_site_keeps_the_additive_model(training):
    frame, target = training[0][:2000], training[1].take(np.arange(2000))
    chosen, additive = (fit(spec(learner), frame, target, KINDS) for learner in ("ensemble", "additive"))
    assert isinstance(chosen, Regression)
    assert np.array_equal(chosen.predict(frame).risk, additive.predict(frame).risk)
    assert fit(spec("trees"), frame, target, KINDS).trees_weight == 1


def test_contributions_sum_to_the_log_odds_even_for_unknown_values(model):
    frame = with_gaps(500, seed=2).astype({"practice": object, "sex": object})
    frame.loc[:50, ["practice", "sex"]] = "new", None
    explained = model.explain(frame)
    total = explained.typical + explained.by_input.sum(axis=1) + explained.adjustments.sum(axis=1)
    np.testing.assert_allclose(total, logit(model.predict(frame).risk), rtol=0, atol=1e-9)


def test_more_illness_never_lowers_a_risk(model):
    frame = with_gaps(2000, seed=3)
    by_visits = [model.predict(frame.assign(visits=visits)).risk for visits in range(40)]
    assert (np.diff(by_visits, axis=0) >= 0).all()
    assert (model.predict(frame.assign(diabetes=True)).risk >= model.predict(frame).risk).all()


def test_a_risk_is_the_same_in_any_batch_and_after_storing(model):
    frame = with_gaps(3000, seed=4)
    risk = model.predict(frame).risk
    stored = Ensemble.model_validate_json(model.model_dump_json())
    assert np.array_equal(stored.predict(frame[::-1][frame.columns[::-1]]).risk[::-1], risk)
    assert [stored.predict(frame[row : row + 1]).risk[0] for row in range(20)] == list(risk[:20])


def test_the_same_people_in_another_order_on_other_cores_give_the_same_trees(model, training, monkeypatch):
    monkeypatch.setitem(boosting.SETTINGS, "thread_count", 3)
    order = np.random.default_rng(9).permutation(len(training[0]))
    frame = training[0].iloc[order].reset_index(drop=True)
    again = fit(spec(), frame, training[1].take(order), KINDS)
    assert again.trees == model.trees
    np.testing.assert_allclose(again.predict(frame).risk, model.predict(frame).risk, rtol=1e-6)


def test_no_question_sets_a_few_patients_apart(model, training):
    frame = training[0]
    for question in model.trees.questions:
        if question.at_least is not None:
            assert (frame[question.input] >= question.at_least).sum() >= 15
    assert "practice" not in model.trees.inputs


def test_the_curve_brings_down_risks_that_are_overstated_only_at_the_top():
    random = np.random.default_rng(0)
    score = random.normal(-3, 1.5, 200_000)
    happened = random.random(len(score)) < expit(np.where(score > -0.5, -0.5 + 0.5 * (score + 0.5), score))
    risks = pd.DataFrame({"before": expit(score)})
    risks["after"] = expit(fit_curve(score, Target(happened)).curve.log_odds(score))
    top = score > np.quantile(score, 0.99)
    observed_over_expected = happened[top].mean() / risks[top].mean()
    assert observed_over_expected["before"] < 0.85
    assert observed_over_expected["after"] == pytest.approx(1, abs=0.05)
