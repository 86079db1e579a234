"""Choosing each enrolled person's controls from their shortlist, and judging how alike the groups are."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from scoring.evaluation.covariates import Covariate, covariates
from scoring.evaluation.earlier_risks import EarlierRisks
from scoring.evaluation.shortlist import WEEKS_BEFORE_DAYS
from scoring.features.source import FeatureSource
from scoring.runs.evaluations import Balance

CONTROLS_EACH = 25
# Weighting may raise a match's share this many times over and no more, so it cannot hide a lack of controls.
MOST_RAISED = 5
# The smaller this is, the harder the weights work to remove the last of each difference.
TOLERANCE = 0.03
# A control left with less than this share of the average weight is dropped.
LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Matched:
    # Columns person, day, is_enrolled and weight. Each group's weights add up to the number enrolled.
    # A control has a row for each day on which they were matched.
    rows: pd.DataFrame
    balance: list[Balance]


def match(
    source: FeatureSource, enrolled: pd.DataFrame, shortlists: pd.DataFrame, risks: EarlierRisks
) -> Matched:
    """Every enrolled person must have someone on their shortlist."""
    pairs = shortlists.assign(row=len(enrolled) + shortlists.groupby(["person", "day"]).ngroup())
    candidates = pairs.drop_duplicates("row").sort_values("row")
    rows = pd.concat([enrolled[["person", "day"]], candidates[["person", "day"]]], ignore_index=True)
    is_enrolled = rows.index.to_numpy() < len(enrolled)
    known = covariates(source, rows, is_enrolled, risks)

    distance = np.zeros(len(pairs))
    for each in known:
        scores = _standardised(each.compared, is_enrolled)
        distance += each.importance * (scores[pairs["match"]] - scores[pairs["row"]]) ** 2
    nearest = (
        pairs.assign(distance=distance).sort_values(["distance", "row"]).groupby("match").head(CONTROLS_EACH)
    )
    # Someone who is matched often counts for more, but not in proportion, or a few would decide the result.
    weights = np.sqrt(np.bincount(nearest["row"], minlength=len(rows)))

    chosen, days = np.flatnonzero(weights), rows["day"].to_numpy()
    differences = [_standardised(scale, is_enrolled)[chosen] for each in known for scale in _scales(each)]
    differences.append((days[chosen] - days[is_enrolled].mean()) / WEEKS_BEFORE_DAYS)
    weights[chosen] = len(enrolled) * _balancing(weights[chosen], np.column_stack(differences))
    weights[is_enrolled] = 1
    rows = rows.assign(is_enrolled=is_enrolled, weight=weights)
    return Matched(rows[weights > 0].reset_index(drop=True), [_balance(each, rows) for each in known])


def _scales(covariate: Covariate) -> list[np.ndarray]:
    if covariate.values is covariate.compared:
        return [covariate.values]
    return [covariate.values, covariate.compared]


def _standardised(values: np.ndarray, is_enrolled: np.ndarray) -> np.ndarray:
    """As distances from the enrolled group's mean. An unknown value is taken to be that mean.

    The unit is the standard deviation pooled over the enrolled and their shortlists. It is fixed before the
    controls are chosen, so a smaller difference can only mean closer means.
    """
    known = ~np.isnan(values)
    groups = [values[known & is_enrolled].astype(float), values[known & ~is_enrolled].astype(float)]
    deviation = np.sqrt(np.mean([group.var() for group in groups if len(group)])) or np.nanstd(values) or 1
    return np.nan_to_num((values - groups[0].mean()) / deviation)


def _balancing(shares: np.ndarray, differences: np.ndarray) -> np.ndarray:
    """Weights that add up to 1, stay near to `shares`, and bring each column's mean close to zero.

    This is calibration with a logistic distance, which bounds each weight, and a ridge penalty.
    """
    most = MOST_RAISED * shares / shares.sum()
    design = np.column_stack([np.ones(len(shares)), differences])
    targets = np.r_[1, np.zeros(differences.shape[1])]
    penalties = TOLERANCE * (1 - targets)

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        scores = design @ slopes
        value = most @ np.logaddexp(0, scores) - targets @ slopes + penalties @ slopes**2 / 2
        return value, design.T @ (most * expit(scores)) - targets + penalties * slopes

    slopes = minimize(loss, logit(1 / MOST_RAISED) * targets, jac=True, method="L-BFGS-B").x
    weights = most * expit(design @ slopes)
    weights[weights < LEAST_WEIGHT * weights.mean()] = 0
    return weights / weights.sum()


def _balance(covariate: Covariate, rows: pd.DataFrame) -> Balance:
    values, is_enrolled, weights = covariate.values, rows["is_enrolled"].to_numpy(), rows["weight"].to_numpy()
    counted = ~np.isnan(values) & (weights > 0)
    enrolled, controls = counted & is_enrolled, counted & ~is_enrolled

    def mean(numbers: np.ndarray, group: np.ndarray) -> float:
        return float(weights[group] @ numbers[group] / (weights[group].sum() or 1))

    def with_any(group: np.ndarray) -> int:
        return rows["person"][group & (values != 0)].nunique()

    return Balance(
        label=covariate.label,
        is_flag=covariate.is_flag,
        enrolled=mean(values, enrolled),
        controls=mean(values, controls),
        difference=-mean(_standardised(values, is_enrolled), controls),
        enrolled_with_any=with_any(enrolled),
        controls_with_any=with_any(controls),
    )
