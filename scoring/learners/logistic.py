"""Logistic regression. The additive learner is this too, given a curve for every number."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoring.background import in_parallel
from scoring.learners.assemble import assemble
from scoring.learners.design import Design, build_design, encode_inputs
from scoring.learners.forms import PLAIN, Style
from scoring.learners.likelihoods import Binomial
from scoring.learners.newton import Optimum
from scoring.learners.recalibrate import shift_to_latest
from scoring.learners.rows import distinct_rows
from scoring.learners.shrinkage import fit_shrunk, fixed_precision, settle
from scoring.learners.target import Target
from scoring.models.regression import Regression
from scoring.models.spec import Spec

# With more inputs than this, few patients are alike in all of them.
MOST_INPUTS_TO_MERGE = 60


@dataclass(frozen=True)
class Merged:
    """A design with one row for each pattern of inputs."""

    design: Design
    # Each patient's row of the design.
    pattern: np.ndarray

    def likelihoods(self, targets: Sequence[Target], among: np.ndarray | None = None) -> Iterator[Binomial]:
        """A binomial likelihood for each target, over the rows `among`.

        All use the first target's weights.
        """
        weights = targets[0].row_weights if among is None else targets[0].row_weights * among
        trials = np.bincount(self.pattern, weights)
        for target in targets:
            happened, effect = np.flatnonzero(target.happened), target.design_effect
            events = np.bincount(self.pattern[happened], weights[happened], len(trials))
            yield Binomial(self.design.matrix, events / effect, trials / effect)


def fit_logistic(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str], style: Style = PLAIN
) -> list[Regression]:
    merged = merge(spec, frame, targets[0], kinds, style)
    return _models(merged, _in_turn(merged, targets), targets)


def fit_additive(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str]
) -> list[Regression]:
    models = fit_logistic(spec, frame, targets, kinds, Style(curves=True, levels_shrink_to_average=True))
    for model, target in zip(models, targets, strict=True):
        if target.latest is not None:
            model.intercept += shift_to_latest(model, frame, target)
    return models


def fit_logistic_in_folds(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str], fold: np.ndarray
) -> tuple[list[Regression], list[list[Regression]]]:
    """Returns a final model for each target, and for each fold the models fitted without it.

    It does not support tuned priors. The folds share one design, as that holds no outcomes. Each fold's fit
    starts from the final model's coefficients, which is safe because the optimum is unique.
    """
    merged = merge(spec, frame, targets[0], kinds)
    overall, precision = list(_in_turn(merged, targets)), fixed_precision(merged.design)

    def without(number: int) -> list[Regression]:
        inside = fold != number
        share = float(inside.mean())
        optima = [
            settle(merged.design, likelihood, near.params, precision, near.information.scaled(share), False)
            for likelihood, near in zip(merged.likelihoods(targets, inside), overall, strict=True)
        ]
        return _models(merged, optima, targets)

    return _models(merged, overall, targets), list(in_parallel(without, range(fold.max() + 1)))


def merge(
    spec: Spec, frame: pd.DataFrame, target: Target, kinds: Mapping[str, str], style: Style = PLAIN
) -> Merged:
    encoded = encode_inputs(spec, frame, kinds, style)
    pattern = np.arange(len(frame))
    if len(encoded) <= MOST_INPUTS_TO_MERGE:
        rows, pattern = distinct_rows(frame, encoded)
        frame = frame.iloc[rows]
    return Merged(
        build_design(spec, kinds, encoded, frame, np.bincount(pattern, target.patient_shares)), pattern
    )


def binomial_problem(
    spec: Spec, frame: pd.DataFrame, target: Target, kinds: Mapping[str, str]
) -> tuple[Design, Binomial]:
    merged = merge(spec, frame, target, kinds)
    return merged.design, next(merged.likelihoods([target]))


def _in_turn(merged: Merged, targets: Sequence[Target]) -> Iterator[Optimum]:
    """Fits the targets in order, starting each from the previous optimum if that beats a flat start."""
    last = None
    for likelihood in merged.likelihoods(targets):
        start, information = flat_start(likelihood), None
        if last and likelihood.loglike(start) <= likelihood.loglike(last.params):
            # The curvature at a point does not depend on the outcomes.
            start, information = last.params, last.information
        yield (last := fit_shrunk(merged.design, likelihood, start, information))


def _models(merged: Merged, optima: Iterable[Optimum], targets: Sequence[Target]) -> list[Regression]:
    return [assemble(merged.design, best, target) for best, target in zip(optima, targets, strict=True)]


def flat_start(likelihood: Binomial) -> np.ndarray:
    start = np.zeros(likelihood.matrix.shape[1])
    events = likelihood.events.sum()
    start[0] = np.log((events + 0.5) / (likelihood.trials.sum() - events + 0.5))
    return start
