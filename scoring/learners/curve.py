"""Fits the curve that turns an ensemble's score into log-odds.

Effects that add up on the log-odds overstate the risk of those who have many of them, and those are the
people on a list. So the line may bend where the lists begin.
"""

from typing import NamedTuple

import numpy as np

from scoring.learners.likelihoods import Binomial
from scoring.learners.matrix import matrix_of
from scoring.learners.newton import maximise
from scoring.learners.target import Target
from scoring.models.ensemble import Curve

SHARE_ABOVE_THE_BEND = 0.05
# Prior standard deviations about a slope of 1, below the bend and above it.
SPREAD_BELOW, SPREAD_ABOVE = 0.1, 0.25
# A slope of zero or less would erase or reverse the ranking.
FLATTEST_SLOPE = 0.25


class FittedCurve(NamedTuple):
    curve: Curve
    log_likelihood: float


def fit_curve(score: np.ndarray, target: Target) -> FittedCurve:
    """`score` must have been made without these outcomes."""
    weights = target.row_weights
    bend = float(np.quantile(score, 1 - SHARE_ABOVE_THE_BEND, weights=weights, method="inverted_cdf"))
    columns = [np.minimum(score, bend), np.maximum(score - bend, 0)]
    precision = np.array([0, SPREAD_BELOW**-2, SPREAD_ABOVE**-2])
    trials = weights / target.design_effect
    likelihood = Binomial(matrix_of(columns), trials * target.happened, trials, offset=score)
    best = maximise(likelihood, np.zeros(3), precision, tolerance=1e-8)
    slope, slope_above = np.maximum(1 + best.params[1:], FLATTEST_SLOPE)
    curve = Curve(intercept=best.params[0], slope=slope, bend=round(bend, 2), slope_above=slope_above)
    return FittedCurve(curve, best.log_likelihood)
