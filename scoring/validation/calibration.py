"""Whether risks are the right size: Brier score, observed over expected, calibration intercept and slope."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scoring.validation.discrimination import complete_pairs
from scoring.validation.segments import Segments, ratio

# A risk of exactly 0 or 1 has no log-odds.
RISK_FLOOR = 1e-6
# Newton's error after a step is about the square of that step.
SMALL_STEP = 1e-4
MAX_STEPS = 100
SMOOTHING_BANDWIDTH = 0.15
BANDS = 512


class Calibration(NamedTuple):
    brier: float
    observed_expected: float
    intercept: float
    slope: float


def calibration(outcome: ArrayLike, risk: ArrayLike) -> Calibration:
    """People with no outcome or no risk are left out."""
    case, risks = complete_pairs(outcome, risk)
    if not len(case):
        return Calibration(*[np.nan] * 4)
    everyone = Segments.whole(len(case))
    order = np.argsort(-risks)
    intercept, slope = intercept_and_slope(everyone, log_odds(risks[order]), case[order], np.ones(len(case)))
    figures = np.mean((risks - case) ** 2), ratio(case.sum(), risks.sum()), intercept[0], slope[0]
    return Calibration(*map(float, figures))


def log_odds(risk: np.ndarray) -> np.ndarray:
    clipped = np.clip(risk, RISK_FLOOR, 1 - RISK_FLOOR)
    return np.log(clipped / (1 - clipped))


def intercept_and_slope(
    groups: Segments, x: np.ndarray, case: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per group, the intercept with the log-odds `x` as an offset, and the slope of a fit on them.

    Within a group, `x` runs from highest to lowest.
    """
    case_low, case_high = _span(groups, x, case)
    control_low, control_high = _span(groups, x, ~case & (weights > 0))
    has_both = np.isfinite(case_low) & np.isfinite(control_low)
    # Where cases and controls do not overlap, the likelihood has no maximum.
    overlap = has_both & (case_low < control_high) & (control_low < case_high)
    hits = case * weights
    events, events_by_x = groups.sum(hits), groups.sum(hits * x)
    groups, x, weights = _condensed(groups, x, weights)
    intercept = _fit_intercept(groups, x, events, weights, has_both)
    span = np.minimum(case_low, control_low), np.maximum(case_high, control_high)
    return intercept, _fit_slope(groups, x, (events, events_by_x), weights, overlap, intercept, span)


def smooth(people: np.ndarray, risk: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """Local linear regression of rate on risk, with neighbours by rank. Arrays are group by fine bin."""
    rank = (np.cumsum(people, axis=1) - people / 2) / people.sum(axis=1, keepdims=True)
    x, y = np.nan_to_num(risk), np.nan_to_num(rate)
    kernel = np.exp(-0.5 * ((rank[:, :, None] - rank[:, None, :]) / SMOOTHING_BANDWIDTH) ** 2)
    sums = kernel @ (people[:, :, None] * np.stack([np.ones_like(x), x, y, x * x, x * y], axis=2))
    mean_x, mean_y, mean_xx, mean_xy = (sums[:, :, each] / sums[:, :, 0] for each in range(1, 5))
    gradient = (mean_xy - mean_x * mean_y) / np.maximum(mean_xx - mean_x**2, 1e-12)
    return np.clip(mean_y + gradient * (x - mean_x), 0, 1)


def _span(groups: Segments, x: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest `x` among these rows in each group; NaN if it has none."""
    rows = np.flatnonzero(among)
    first, stop = np.searchsorted(rows, groups.starts), np.searchsorted(rows, groups.ends)
    rows = np.append(rows, 0)
    return np.where(first < stop, x[rows[stop - 1]], np.nan), np.where(first < stop, x[rows[first]], np.nan)


def _condensed(
    groups: Segments, x: np.ndarray, weights: np.ndarray
) -> tuple[Segments, np.ndarray, np.ndarray]:
    """Two points for each narrow band of `x`, with its weight, mean and variance.

    The fits sum only smooth functions of `x`, so the error is of the order of a band's width cubed.
    """
    per_unit = BANDS / np.maximum(x[groups.starts] - x[groups.ends - 1], 1e-9)
    bands, by_group = groups.runs(np.floor(x * groups.spread(per_unit)))
    top = x[bands.starts]
    gap = x - bands.spread(top)
    total, weighted = bands.sum(weights), weights * gap
    mean, square = (bands.sum(each) / np.maximum(total, 1e-300) for each in (weighted, weighted * gap))
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    points = np.column_stack([top + mean + spread, top + mean - spread]).ravel()
    return Segments(2 * by_group.sizes), points, np.repeat(total / 2, 2)


def _damping(largest_change: np.ndarray) -> np.ndarray:
    """A step that moves nobody's log-odds by more than this always raises a logistic likelihood."""
    return np.minimum(1, np.maximum(1.5, np.log1p(largest_change)) / np.maximum(largest_change, 1e-300))


def _moments(odds_against: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    p = 1 / (1 + odds_against)
    mean = p * weights
    return mean, mean * (1 - p)


def _fit_intercept(
    groups: Segments, x: np.ndarray, events: np.ndarray, weights: np.ndarray, defined: np.ndarray
) -> np.ndarray:
    odds_against = np.exp(-x)
    intercept, step = np.zeros(len(groups)), np.zeros(len(groups))
    for _ in range(MAX_STEPS):
        mean, variance = _moments(odds_against * groups.spread(np.exp(-intercept)), weights)
        step = np.where(defined, (events - groups.sum(mean)) / np.maximum(groups.sum(variance), 1e-200), 0)
        intercept += step * _damping(abs(step))
        if (abs(step) < SMALL_STEP).all():
            break
    return np.where(defined & (abs(step) < SMALL_STEP), intercept, np.nan)


def _fit_slope(
    groups: Segments,
    x: np.ndarray,
    observed: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    defined: np.ndarray,
    start: np.ndarray,
    span: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    a, b, moving = np.nan_to_num(start), np.ones(len(groups)), defined
    for _ in range(MAX_STEPS):
        if not moving.any():
            break
        with np.errstate(over="ignore"):
            mean, variance = _moments(np.exp(groups.spread(-a) - groups.spread(b) * x), weights)
        score_a, score_b = observed[0] - groups.sum(mean), observed[1] - groups.sum(mean * x)
        leverage = variance * x
        aa, ab, bb = groups.sum(variance), groups.sum(leverage), groups.sum(leverage * x)
        determinant = aa * bb - ab**2
        defined = defined & (determinant > 0)
        step_a = np.where(defined, ratio(bb * score_a - ab * score_b, determinant), 0)
        step_b = np.where(defined, ratio(aa * score_b - ab * score_a, determinant), 0)
        change = np.nan_to_num(np.maximum(*(abs(step_a + step_b * end) for end in span)))
        a, b = a + step_a * _damping(change), b + step_b * _damping(change)
        moving = np.maximum(abs(step_a), abs(step_b)) >= SMALL_STEP
    return np.where(defined & ~moving, b, np.nan)
