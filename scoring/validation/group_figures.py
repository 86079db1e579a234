"""The statistics and curves of a batch of groups whose rows run from highest risk to lowest."""

import numpy as np

from scoring.validation.calibration import intercept_and_slope, log_odds, smooth
from scoring.validation.discrimination import count_ties, grouped_auc, roc_points, tie_starts
from scoring.validation.follow_up import FollowUp
from scoring.validation.segments import Segments, ratio
from scoring.workspace.intervals import wilson

FINE_BINS = 40
Columns = dict[str, np.ndarray]


def group_figures(groups: Segments, risk: np.ndarray, followed: FollowUp) -> dict[str, Columns]:
    """Columns for the groups, roc, deciles and smooth tables. `group` is a position in `groups`."""
    starts = tie_starts(groups, risk)
    ties = count_ties(groups, starts, followed.case, followed.control)
    area, low, high = grouped_auc(ties)
    cases, controls = ties.totals
    weights = followed.weights(groups)
    intercept, slope = intercept_and_slope(groups, log_odds(risk), followed.case, weights)
    expected, squared_error = groups.sum(risk), (risk - followed.case) ** 2
    if weights is None:
        observed, brier = cases.astype(float), groups.sum(squared_error) / groups.sizes
    else:
        observed = np.where(cases + controls > 0, groups.sum(weights * followed.case), np.nan)
        brier = ratio(groups.sum(weights * squared_error), groups.sum(weights))
    group, true_positives, false_positives = roc_points(ties)
    return {
        "groups": {
            "group": np.arange(len(groups)),
            "n": groups.sizes,
            "events": cases,
            "auc": area,
            "auc_low": low,
            "auc_high": high,
            "brier": brier,
            "observed_expected": ratio(observed, expected),
            "calibration_intercept": intercept,
            "calibration_slope": slope,
            "censored": groups.sizes - cases - controls,
            "observed": observed,
            "expected": expected,
            "variance": (expected - groups.sum(risk**2)) * ratio(groups.sizes, cases + controls),
        },
        "roc": {"group": group, "true_positives": true_positives, "false_positives": false_positives},
        **_calibration_curves(groups, risk, followed, starts),
    }


def _calibration_curves(
    groups: Segments, risk: np.ndarray, followed: FollowUp, starts: np.ndarray
) -> dict[str, Columns]:
    # Equal risks share the bin of their middle rank, so heavy ties leave fewer bins.
    tied = np.diff(starts, append=len(risk))
    group = groups.codes[starts]
    below = (groups.ends[group] - starts - tied / 2) / groups.sizes[group]
    fine = np.repeat(group * FINE_BINS + (below * FINE_BINS).astype(np.intp), tied)
    expected = np.bincount(fine, risk, len(groups) * FINE_BINS).reshape(-1, FINE_BINS)

    people, _, observed = followed.tally(fine, expected.shape)
    mean_risk = ratio(expected, people)
    fitted = smooth(people, mean_risk, ratio(observed, people))
    at = np.nonzero(people)
    curve = {"group": at[0], "risk": mean_risk[at], "rate": fitted[at]}

    people, events, observed = followed.tally(fine // (FINE_BINS // 10), (len(groups), 10))
    at = np.nonzero(people)
    rate, low, high = wilson(observed[at], people[at])
    deciles = {
        "group": at[0],
        "n": people[at],
        "events": events[at],
        "observed": observed[at],
        "risk": expected.reshape(len(groups), 10, -1).sum(axis=2)[at] / people[at],
        "rate": rate,
        "low": low,
        "high": high,
    }
    return {"deciles": deciles, "smooth": curve}
