"""Logistic regression. The additive learner is this too, given a curve for every number."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from scoring.learners.assemble import assemble
from scoring.learners.design import Design, build_design, encode_inputs
from scoring.learners.likelihoods import Binomial
from scoring.learners.rows import distinct_rows
from scoring.learners.shrinkage import fit_shrunk
from scoring.learners.target import Target
from scoring.models.model import Model
from scoring.models.spec import Spec

# With more inputs than this, few patients are alike in all of them.
MOST_INPUTS_TO_MERGE = 60


def fit_logistic(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str]
) -> list[Model]:
    """One model for each target, on one design, each starting from the last one's answer."""
    design, likelihoods = binomial_problems(spec, frame, targets, kinds)
    models: list[Model] = []
    start = flat_start(likelihoods[0])
    for target, likelihood in zip(targets, likelihoods, strict=True):
        flat = flat_start(likelihood)
        if models and likelihood.loglike(flat) > likelihood.loglike(start):
            start = flat
        best = fit_shrunk(design, likelihood, start)
        models.append(assemble(design, best, target))
        start = best.params
    return models


def binomial_problems(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str]
) -> tuple[Design, list[Binomial]]:
    """The targets share their weights."""
    encoded = encode_inputs(spec, frame, kinds)
    weights = targets[0].row_weights
    pattern = np.arange(len(frame))
    if len(encoded) <= MOST_INPUTS_TO_MERGE:
        rows, pattern = distinct_rows(frame, encoded)
        frame = frame[list(encoded)].iloc[rows]
    trials = np.bincount(pattern, weights)
    design = build_design(spec, kinds, encoded, frame, trials)
    likelihoods = []
    for target in targets:
        happened, effect = np.flatnonzero(target.happened), target.design_effect
        events = np.bincount(pattern[happened], weights[happened], len(trials))
        likelihoods.append(Binomial(design.matrix, events / effect, trials / effect))
    return design, likelihoods


def flat_start(likelihood: Binomial) -> np.ndarray:
    start = np.zeros(likelihood.matrix.shape[1])
    events = likelihood.events.sum()
    start[0] = np.log((events + 0.5) / (likelihood.trials.sum() - events + 0.5))
    return start
