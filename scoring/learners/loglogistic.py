"""The log-logistic accelerated failure time model.

It is fitted as log-odds of an event by day t = xb + a log(t), where the likelihood is concave, and
reported in the usual form: log(days) = x(-b/a) + (1/a) times a logistic error.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from scoring.learners.assemble import assemble
from scoring.learners.design import build_design, encode_inputs
from scoring.learners.information import Information
from scoring.learners.likelihoods import Binomial
from scoring.learners.logistic import flat_start
from scoring.learners.matrix import Matrix
from scoring.learners.shrinkage import fit_shrunk
from scoring.learners.target import Target
from scoring.models.regression import Regression
from scoring.models.spec import Spec

# An event on the day of entry happened after some of that day, and log(0) has no value.
SHORTEST_DAYS = 0.5


class LogLogistic:
    """The matrix's last column is log time. An event adds a trial, as its density is S(t) times F(t)."""

    def __init__(self, matrix: Matrix, target: Target, offset: np.ndarray | float = 0) -> None:
        self.log_days = log_days(target)
        weights = target.row_weights / target.design_effect
        events = weights * target.happened
        self.binomial = Binomial(matrix, events, weights + events, offset)
        self.events = float(events.sum())
        self.log_days_of_events = float(events @ self.log_days)

    def loglike(self, params: np.ndarray) -> float:
        if params[-1] <= 0:
            return -math.inf
        return self.binomial.loglike(params) + self.events * math.log(params[-1]) - self.log_days_of_events

    def score(self, params: np.ndarray) -> np.ndarray:
        score = self.binomial.score(params)
        score[-1] += self.events / params[-1]
        return score

    def information(self, params: np.ndarray) -> Information:
        information = self.binomial.information(params)
        information.blocks.shared[-1, -1] += self.events / params[-1] ** 2
        return information

    def constant_hazard_start(self) -> np.ndarray:
        start = flat_start(self.binomial)
        start[0] -= math.log(np.exp(self.log_days).mean())
        start[-1] = 1
        return start


def log_days(target: Target) -> np.ndarray:
    assert target.days is not None, "A survival model needs days of follow-up."
    return np.log(np.maximum(np.asarray(target.days, dtype=float), SHORTEST_DAYS))


def fit_loglogistic(spec: Spec, frame: pd.DataFrame, target: Target, kinds: Mapping[str, str]) -> Regression:
    encoded = encode_inputs(spec, frame, kinds)
    design = build_design(spec, kinds, encoded, frame, target.row_weights, last_column=log_days(target))
    likelihood = LogLogistic(design.matrix, target)
    return assemble(design, fit_shrunk(design, likelihood, likelihood.constant_hazard_start()), target)


def log_likelihood(model: Regression, frame: pd.DataFrame, target: Target) -> float:
    """The log-likelihood of a fitted log-logistic model on any patients, such as a holdout."""
    assert model.log_scale is not None
    time = log_days(target)
    log_odds = np.add(*model.log_odds_and_offsets(frame, horizon_days=1)) + time / math.exp(model.log_scale)
    event = target.happened
    by_row = event * (log_odds - model.log_scale - time) - (1 + event) * np.logaddexp(0, log_odds)
    return float(target.row_weights @ by_row)
