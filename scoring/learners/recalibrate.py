"""Fits a model's level and slope to local outcomes, leaving its ranking of patients as it was."""

import math

import numpy as np
import pandas as pd

from scoring.learners.matrix import matrix_of
from scoring.learners.newton import PINNED, maximise
from scoring.learners.target import Target
from scoring.models.model import Model, logit
from scoring.models.provenance import CalibrationLine
from scoring.models.regression import Regression

# A slope of zero or less would erase or reverse the ranking.
FLATTEST_SLOPE = 0.05
# The value in a row that stands for a prior. The smaller it is, the nearer that prior is to a normal one.
PRIOR_ROW = 0.01


def recalibrate(model: Regression, frame: pd.DataFrame, target: Target) -> Regression:
    """A survival model given days of follow-up is recalibrated on them, so the censored count properly."""
    log_odds = np.add(*model.log_odds_and_offsets(frame))
    if model.blend:
        log_odds = model.blended_log_odds(frame, log_odds)
    shape = None
    if model.log_scale is not None and target.days is not None:
        assert model.horizon_days
        intercept, slope, shape = survival_line(log_odds, target, model.horizon_days)
    else:
        intercept, slope = calibration_line(log_odds, target)
    if model.blend:
        blend = model.blend.model_copy(update={"intercept": intercept, "slope": slope})
        adjusted = model.model_copy(update={"blend": blend})
    else:
        adjusted = rescaled(model, intercept, slope, shape)
    line = CalibrationLine(intercept=intercept, slope=slope)
    adjusted.details = model.details.model_copy(update={"recalibration": line})
    return adjusted


def without_optimism(model: Regression, frame: pd.DataFrame, target: Target, tried: float) -> Regression:
    """Draws the risks towards their mean by the share of the fit that `tried` choices would gain by chance.

    This is the heuristic of van Houwelingen and le Cessie. The ranking stays; a large cohort barely moves.
    """
    weights, risk = target.row_weights, model.predict(frame).risk
    rate = np.average(target.happened, weights=weights)
    gain = 2 * weights @ np.log(np.where(target.happened, risk / rate, (1 - risk) / (1 - rate)))
    slope = max(1 - float(tried * target.design_effect / max(gain, 1e-9)), FLATTEST_SLOPE)
    intercept = calibration_intercept(slope * logit(risk), target)
    if blend := model.blend:
        line = {"intercept": intercept + slope * blend.intercept, "slope": slope * blend.slope}
        shrunk = model.model_copy(update={"blend": blend.model_copy(update=line)})
    else:
        # The estimates are no surer for being shrunk, so their covariance stands.
        shrunk = rescaled(model, intercept, slope).model_copy(update={"covariance": model.covariance})
    shrunk.details = model.details.model_copy(update={"uniform_shrinkage": slope})
    return shrunk


def rescaled(model: Regression, intercept: float, slope: float, shape: float | None = None) -> Regression:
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


def calibration_intercept(log_odds: np.ndarray, target: Target) -> float:
    """What must be added to the log-odds for the expected events to equal the observed."""
    (intercept,) = _correction(log_odds, target, with_slope=False)
    return intercept


def shift_to_latest(model: Model, frame: pd.DataFrame, target: Target) -> float:
    """What sets a model's level to that of the latest index date, as rates drift from year to year."""
    rows = target.latest_rows
    return calibration_intercept(logit(model.predict(frame.iloc[rows]).risk), target.take(rows))


def calibration_line(log_odds: np.ndarray, target: Target) -> tuple[float, float]:
    """Intercept and slope. With few events, the slope is drawn towards 1."""
    intercept, change = _correction(log_odds, target, with_slope=True)
    if 1 + change >= FLATTEST_SLOPE:
        return intercept, 1 + change
    return calibration_intercept(FLATTEST_SLOPE * log_odds, target), FLATTEST_SLOPE


def _correction(offset: np.ndarray, target: Target, with_slope: bool) -> list[float]:
    """The intercept to add to these log-odds and, if asked, the change in their slope, which is shrunk."""
    # statsmodels is slow to import, and a run with frozen models fits nothing.
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    columns = [offset] if with_slope else []
    # A prior is entered as one more row, with an outcome of a half (Greenland's data augmentation).
    # The intercept's is only strong enough to keep it finite where nobody had the outcome.
    precision = np.append(1e-8, np.ones(len(columns)))
    priors = len(precision)
    glm = GLM(
        np.append(target.happened, np.full(priors, 0.5)),
        np.vstack([np.column_stack([np.ones(len(offset)), *columns]), PRIOR_ROW * np.eye(priors)]),
        Binomial(),
        offset=np.append(offset, np.zeros(priors)),
        var_weights=np.append(target.row_weights, 4 * precision / PRIOR_ROW**2),
        hasconst=True,
    )
    # Newton's method is safest when it starts from the same risk for everyone, or as near as it can.
    rate = np.average(target.happened, weights=target.row_weights).clip(1e-6, 1 - 1e-6)
    start = [logit(rate), -1.0] if columns else [logit(rate) - offset.mean()]
    return glm.fit(start_params=np.array(start), method="newton", max_start_irls=0).params.tolist()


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
