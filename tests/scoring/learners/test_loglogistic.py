from dataclasses import replace

import numpy as np
import pytest
from lifelines import LogLogisticAFTFitter
from statsmodels.tools.numdiff import approx_fprime

from scoring.learners.fit import fit
from scoring.learners.loglogistic import LogLogistic, log_days, log_likelihood
from scoring.learners.matrix import matrix_of
from scoring.models.spec import Spec
from tests.scoring.learners.cohorts import (
    INPUTS,
    KINDS,
    TRUTH,
    dense,
    estimates,
    patients,
    survival,
    true_log_odds,
)

PLAIN = Spec(learner="loglogistic", inputs=INPUTS, shrinkage="none")


@pytest.fixture(scope="module")
def frame():
    return patients(6000)


@pytest.fixture(scope="module")
def target(frame):
    return survival(true_log_odds(frame))


def test_agrees_with_lifelines(frame, target):
    model = fit(PLAIN, frame, target, KINDS)
    table = dense(frame).drop(columns="Intercept").assign(days=target.days, event=target.event)
    theirs = LogLogisticAFTFitter().fit(table, "days", "event", fit_options={"ftol": 1e-14})
    ours = estimates(model).loc[list(TRUTH)]
    np.testing.assert_allclose(ours["estimate"], theirs.params_["alpha_"][list(TRUTH)], atol=2e-3)
    np.testing.assert_allclose(ours["se"], theirs.standard_errors_["alpha_"][list(TRUTH)], rtol=2e-3)
    assert 0 <= model.log_likelihood - theirs.log_likelihood_ + 1e-6 < 1e-2
    assert 2 * (model.effective_parameters - model.log_likelihood) == pytest.approx(theirs.AIC_)
    survivors = theirs.predict_survival_function(table, times=[180, 365])
    np.testing.assert_allclose(model.predict(frame).risk, 1 - survivors.loc[180], atol=1e-3)
    np.testing.assert_allclose(model.predict(frame, 365).risk, 1 - survivors.loc[365], atol=1e-3)


def test_recovers_known_coefficients(frame, target):
    table = estimates(fit(Spec(learner="loglogistic", inputs=INPUTS), frame, target, KINDS))
    truth = np.array([*(-0.8 * np.array(list(TRUTH.values()))), np.log(0.8)])
    truth[0] += np.log(180)
    assert (abs(table["estimate"] - truth) < 3 * table["se"]).all()


def test_derivatives_match_finite_differences(frame, target):
    likelihood = LogLogistic(matrix_of([frame["age"].to_numpy() / 50, log_days(target)]), target)
    at = np.array([-7.0, 1.0, 0.9])
    np.testing.assert_allclose(
        likelihood.score(at), approx_fprime(at, likelihood.loglike, centered=True), 1e-5
    )
    np.testing.assert_allclose(
        -likelihood.information(at).blocks.shared, approx_fprime(at, likelihood.score, centered=True), 1e-5
    )


def test_the_likelihood_of_a_holdout_is_that_of_the_fit_on_the_same_people(frame, target):
    model = fit(Spec(learner="loglogistic", inputs=INPUTS, offsets=["practice"]), frame, target, KINDS)
    assert log_likelihood(model, frame, target) == pytest.approx(model.log_likelihood, abs=1e-6)


@pytest.mark.parametrize("first_day", [0, 1])
def test_an_admission_on_the_first_day_of_follow_up_is_fitted(frame, target, first_day):
    days = target.days.copy()
    days[np.flatnonzero(target.event)[:3]] = first_day
    risk = fit(PLAIN, frame, replace(target, days=days), KINDS).predict(frame).risk
    np.testing.assert_allclose(risk, fit(PLAIN, frame, target, KINDS).predict(frame).risk, atol=0.02)
