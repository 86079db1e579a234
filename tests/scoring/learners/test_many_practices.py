"""Practices are eliminated from the fit's equations, which must give what the whole matrix would."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from scoring.learners.fit import fit
from scoring.learners.information import Blocks, Information, covariance
from scoring.models.spec import Spec
from tests.scoring.learners.cohorts import INPUTS, KINDS, dense, estimates, outcomes, patients, true_log_odds


def test_eliminating_the_units_agrees_with_inverting_the_whole_matrix():
    random = np.random.default_rng(0)
    shared_at, unit_at = np.array([0, 1, 32]), np.arange(2, 32)
    rows = random.normal(size=(200, 33))
    rows[:, unit_at] = np.eye(30)[random.integers(0, 30, 200)]
    whole = rows.T @ rows
    parts = whole[np.ix_(shared_at, shared_at)], whole[np.ix_(unit_at, shared_at)], whole.diagonal()[unit_at]
    information = Information.exact(Blocks(shared_at, unit_at, *parts))
    for step in random.normal(size=(3, 33)):
        change, expected = (whole + np.eye(33)) @ step, whole @ step
        information = information.updated(step, change)
        whole = whole + np.outer(change, change) / (change @ step)
        whole -= np.outer(expected, expected) / (expected @ step)
    precision, along, weights, vector = random.random((4, 33))
    jacobian = 2 * np.eye(33) + np.outer(along, weights)
    expected = jacobian @ np.linalg.inv(whole + np.diag(precision)) @ jacobian.T
    spread = covariance(information, precision).transformed(2, along, weights)
    assert spread.variances == pytest.approx(expected.diagonal())
    assert spread.times(vector) == pytest.approx(expected @ vector)
    assert spread.shared() == pytest.approx(expected[np.ix_(shared_at, shared_at)])


def test_estimates_and_errors_are_those_of_a_plain_ridge_fit_with_a_column_for_each_practice():
    frame = patients(3000)
    practice = pd.Series(np.random.default_rng(2).integers(0, 300, len(frame))).map("P{:03}".format)
    frame["practice"] = practice.mask(frame.index < 50)
    target = outcomes(true_log_odds(frame))
    spec = Spec(learner="logistic", inputs=INPUTS, offsets=["practice"], shrinkage="weak")
    ours = estimates(fit(spec, frame, target, KINDS))

    indicators = pd.get_dummies(frame["practice"]).to_numpy(float)
    rows = np.column_stack([dense(frame), indicators])
    # The weak priors, for age, sex, visits, diabetes and each practice.
    by_input = [frame["age"].std(ddof=0) / 2.5, 0.5 / 0.75, frame["visits"].std(ddof=0) / 2.5, 1]
    prior = np.diag(np.concatenate([[0], by_input, np.ones(300)]) ** 2)
    params = np.zeros(305)
    for _ in range(12):
        risk = expit(rows @ params)
        spread = np.linalg.inv(rows.T * (risk * (1 - risk)) @ rows + prior)
        params += spread @ (rows.T @ (target.happened - risk) - prior @ params)
    centring = np.eye(305)
    centring[0, 5:] = indicators.sum(axis=0) / indicators.sum()
    centring[5:, 5:] -= centring[0, 5:]
    assert ours["estimate"].to_numpy() == pytest.approx(centring @ params, abs=1e-6)
    assert ours["se"].to_numpy() == pytest.approx(np.diag(centring @ spread @ centring.T) ** 0.5, abs=1e-6)


def test_a_model_of_thousands_of_practices_stores_one_variance_for_each():
    frame = patients(12_000).assign(practice=lambda each: (each.index % 6000).astype(str))
    spec = Spec(learner="logistic", inputs=INPUTS, offsets=["practice"])
    model = fit(spec, frame, outcomes(true_log_odds(frame)), KINDS)
    assert sum(map(len, model.covariance)) == 15 + 6000
    assert (estimates(model)["se"] > 0).all()
