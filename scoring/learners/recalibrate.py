"""Fits a model's level and slope to local outcomes, leaving its ranking of patients as it was."""

import math

import numpy as np
import pandas as pd

from scoring.learners.likelihoods import Binomial
from scoring.learners.matrix import MatrixBuilder, matrix_of
from scoring.learners.newton import PINNED, Optimum, maximise
from scoring.learners.target import Target
from scoring.models.model import Model
from scoring.models.predict import blended_log_odds, log_odds_and_offsets, predict

# A slope of zero or less would erase or reverse the ranking.
FLATTEST_SLOPE = 0.05


def recalibrate(model: Model, frame: pd.DataFrame, target: Target) -> Model:
    """A survival model given days of follow-up is recalibrated on them, so the censored count properly."""
    log_odds = np.add(*log_odds_and_offsets(model, frame))
    if model.blend:
        log_odds = blended_log_odds(model, frame, log_odds)
    shape = None
    if model.log_scale is not None and target.days is not None:
        assert model.horizon_days
        intercept, slope, shape = survival_line(log_odds, target, model.horizon_days)
    else:
        intercept, slope = calibration_line(log_odds, target)
    provenance = model.provenance | {"recalibration": {"intercept": intercept, "slope": slope}}
    if model.blend:
        blend = model.blend.model_copy(update={"intercept": intercept, "slope": slope})
        return model.model_copy(update={"blend": blend, "provenance": provenance})
    return rescaled(model, intercept, slope, shape).model_copy(update={"provenance": provenance})


def without_optimism(model: Model, frame: pd.DataFrame, target: Target, tried: float) -> Model:
    """Draws the risks towards their mean by the share of the fit that `tried` choices would gain by chance.

    This is the heuristic of van Houwelingen and le Cessie. The ranking stays; a large cohort barely moves.
    """
    weights, risk = target.row_weights, predict(model, frame).risk
    rate = np.average(target.happened, weights=weights)
    gain = 2 * weights @ np.log(np.where(target.happened, risk / rate, (1 - risk) / (1 - rate)))
    slope = max(1 - float(tried * target.design_effect / max(gain, 1e-9)), FLATTEST_SLOPE)
    intercept = float(calibration_intercept(slope * np.log(risk / (1 - risk)), target).params[0])
    if blend := model.blend:
        line = {"intercept": intercept + slope * blend.intercept, "slope": slope * blend.slope}
        shrunk = model.model_copy(update={"blend": blend.model_copy(update=line)})
    else:
        # The estimates are no surer for being shrunk, so their covariance stands.
        shrunk = rescaled(model, intercept, slope).model_copy(update={"covariance": model.covariance})
    return shrunk.model_copy(update={"provenance": model.provenance | {"uniform_shrinkage": slope}})


def rescaled(model: Model, intercept: float, slope: float, shape: float | None = None) -> Model:
    """The model whose log-odds at the horizon are intercept + slope times this one's."""
    stretch, shift, log_scale = slope, intercept, model.log_scale
    if log_scale is not None:
        assert model.horizon_days
        old_shape = math.exp(-log_scale)
        shape = shape or old_shape
        stretch, log_scale = slope * old_shape / shape, -math.log(shape)
        shift = (1 - stretch) * math.log(model.horizon_days) - intercept / shape
    return model.model_copy(
        update={
            "intercept": shift + stretch * model.intercept,
            "terms": [t.model_copy(update={"coefficient": stretch * t.coefficient}) for t in model.terms],
            "log_scale": log_scale,
            # The first fit's uncertainty and likelihood no longer describe these coefficients.
            "covariance": [],
            "log_likelihood": None,
        }
    )


def calibration_intercept(log_odds: np.ndarray, target: Target) -> Optimum:
    weights = target.row_weights
    ones = MatrixBuilder(len(weights), 0).build()
    likelihood = Binomial(ones, weights * target.happened, weights, log_odds)
    return maximise(likelihood, np.array([-2 - log_odds.mean()]), np.array([1e-8]))


def calibration_line(log_odds: np.ndarray, target: Target) -> tuple[float, float]:
    """Intercept and slope. With few events, the slope is drawn towards 1."""
    weights = target.row_weights
    likelihood = Binomial(matrix_of([log_odds]), weights * target.happened, weights, log_odds)
    intercept, change = maximise(likelihood, np.zeros(2), np.array([1e-8, 1])).params.tolist()
    if 1 + change >= FLATTEST_SLOPE:
        return intercept, 1 + change
    return float(calibration_intercept(FLATTEST_SLOPE * log_odds, target).params[0]), FLATTEST_SLOPE


def survival_line(log_odds: np.ndarray, target: Target, horizon_days: float) -> tuple[float, float, float]:
    """Intercept, slope, and the coefficient of log time."""
    from scoring.learners.loglogistic import LogLogistic, log_days

    time = log_days(target) - math.log(horizon_days)
    matrix = matrix_of([log_odds, time])
    for assumed, precision in ((1.0, 1.0), (FLATTEST_SLOPE, PINNED)):
        likelihood = LogLogistic(matrix, target, assumed * log_odds)
        best = maximise(likelihood, np.array([0.0, 0, 1]), np.array([1e-8, precision, 0]))
        intercept, change, shape = best.params.tolist()
        if assumed + change >= FLATTEST_SLOPE:
            break
    return intercept, assumed + change, shape
