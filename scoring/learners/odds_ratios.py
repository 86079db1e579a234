"""Odds ratios with profile-likelihood intervals, as in the Gelre study's tables."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from scoring.learners.design import Design
from scoring.learners.information import Covariance, covariance
from scoring.learners.likelihoods import Binomial
from scoring.learners.logistic import binomial_problem, flat_start
from scoring.learners.newton import PINNED, Optimum, maximise
from scoring.learners.shrinkage import fixed_precision
from scoring.learners.target import Target
from scoring.models.column import read_column
from scoring.models.spec import Spec
from scoring.models.terms import Factor
from scoring.stats.intervals import Z95

COUNTS = ["patients", "events", "reference_patients", "reference_events"]
COLUMNS = ["input", "detail", *COUNTS, "odds_ratio", "low", "high"]
MOST_STEPS = 40
# Log-odds beyond this mean that the data set no limit on that side.
UNBOUNDED = 25.0


def odds_ratios(spec: Spec, frame: pd.DataFrame, target: Target, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Each adjusted for all the spec's inputs. Unless shrinkage is "none", thin bands are shrunk.

    COUNTS are those of the band or category and of its reference. A number has everyone's, and no reference.
    """
    design, likelihood = binomial_problem(spec, frame, target, kinds)
    best = maximise(likelihood, flat_start(likelihood), fixed_precision(design))
    spread = covariance(best.information, best.precision)
    rows = []
    for at, term in enumerate(design.terms, 1):
        factor = term.factors[0]
        counts = _two_by_two(design, frame, target, factor)
        limits = [profile_limit(likelihood, best, spread, at, side) for side in (-1, 1)]
        rows.append((factor.input, factor.detail, *counts, *np.exp([best.params[at], *limits])))
    return pd.DataFrame(rows, columns=COLUMNS)


def _two_by_two(design: Design, frame: pd.DataFrame, target: Target, factor: Factor) -> list[float]:
    column = read_column(frame, factor.input, design.encodings[factor.input])
    totals = [column.totals(target.row_weights * each) for each in (1, target.happened)]
    if factor.shape == "missing":
        sides = [~column.known, column.known]
    elif factor.shape in ("band", "level") or design.kinds.get(factor.input) == "flag":
        bands = [design.terms[at - 1].factors[0] for at in design.columns_of(factor.input)]
        in_any = np.any([column.shaped(each) > 0 for each in bands if each.shape != "missing"], axis=0)
        sides = [column.shaped(factor) > 0, column.known & ~in_any]
    else:
        return [*(round(total.sum()) for total in totals), math.nan, math.nan]
    return [round(total @ side) for side in sides for total in totals]


def univariable_odds_ratios(
    spec: Spec, frame: pd.DataFrame, target: Target, kinds: Mapping[str, str]
) -> pd.DataFrame:
    tables = [odds_ratios(spec.only([entry.name]), frame, target, kinds) for entry in spec.inputs]
    rows = [row for table in tables for row in table.itertuples(index=False)]
    return pd.DataFrame(rows, columns=COLUMNS)


def profile_limit(likelihood: Binomial, best: Optimum, spread: Covariance, at: int, side: int) -> float:
    """Where the best log-likelihood with coefficient `at` held has fallen by half of chi-squared's 95%."""
    unit = np.zeros(len(best.params))
    unit[at] = 1
    path = spread.times(unit) / spread.variances[at]
    column = likelihood.matrix.matvec(unit)
    precision = np.where(unit, PINNED, best.precision)
    distance = min(Z95 * math.sqrt(spread.variances[at]), 2.0)
    inside, outside = 0.0, math.inf
    for _ in range(MOST_STEPS):
        held = float(best.params[at] + side * distance)
        if side * held > UNBOUNDED:
            return side * math.inf
        rest = Binomial(likelihood.matrix, likelihood.events, likelihood.trials, held * column)
        start = (best.params + side * distance * path) * (1 - unit)
        profile = maximise(rest, start, precision, best.information, 1e-5, final_hessian=False)
        fall = best.penalised - profile.penalised + best.precision[at] * held**2 / 2
        root = math.sqrt(max(2 * fall, 1e-12))
        inside, outside = (distance, outside) if root < Z95 else (inside, distance)
        # Newton's method on the signed root, which is nearly straight; bisection where it is not.
        slope = -side * (rest.score(profile.params)[at] - best.precision[at] * held) / root
        proposed = distance + (Z95 - root) / max(slope, 1e-12)
        if abs(root - Z95) < 0.01:
            return float(best.params[at] + side * proposed)
        ceiling = min(outside, 2 * distance + 1)
        distance = proposed if inside < proposed < ceiling else (inside + ceiling) / 2
    return float(best.params[at] + side * distance)
