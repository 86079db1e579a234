"""Fits a spec with the learner it names. All selection and tuning happens in here, on the rows given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scoring.errors import InputError
from scoring.learners.forward import fit_forward
from scoring.learners.logistic import fit_logistic
from scoring.learners.published import fit_published
from scoring.learners.rows import sample_rows
from scoring.learners.target import Target
from scoring.learners.three_stage import fit_three_stage
from scoring.models.model import Model
from scoring.models.spec import Spec


def fit(spec: Spec, frame: pd.DataFrame, target: Target, kinds: Mapping[str, str]) -> Model:
    """`kinds` says whether each input is a flag, count, amount, share or category."""
    return fit_many(spec, frame, [target], kinds)[0]


def fit_many(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str]
) -> list[Model]:
    """One model for each target on the same rows. It is quickest with similar targets side by side."""
    if lacking := [name for name in spec.names if name not in frame.columns]:
        raise InputError(f"The model needs inputs that this data lacks: {', '.join(lacking)}.")
    for target in targets:
        events = np.count_nonzero(target.happened)
        if events in (0, len(frame)) and (target.days is None or not events):
            raise InputError(f"No model can be fitted: {events} of {len(frame)} patients had the outcome.")
    if any(not np.array_equal(target.weights, targets[0].weights) for target in targets[1:]):  # type: ignore[arg-type]
        return [fit(spec, frame, target, kinds) for target in targets]
    rows, stands_for = sample_rows(np.any([t.happened for t in targets], axis=0), len(spec.names))
    if rows is None:
        models = fit_with_learner(spec, frame, targets, kinds)
    else:
        sampled = [replace(t.take(rows), weights=t.row_weights[rows] * stands_for) for t in targets]
        models = fit_with_learner(spec, frame.iloc[rows], sampled, kinds)
    for model, target in zip(models, targets, strict=True):
        weights = target.row_weights
        model.patients, model.events = round(weights.sum()), round(weights[target.happened].sum())
        if rows is not None:
            model.provenance["sampled_rows"] = len(rows)
    return models


def fit_with_learner(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str]
) -> list[Model]:
    match spec.learner:
        case "loglogistic":
            # statsmodels is slow to import, and only this learner needs it.
            from scoring.learners.loglogistic import fit_loglogistic

            return [fit_loglogistic(spec, frame, target, kinds) for target in targets]
        case "forward_logistic":
            return [fit_forward(spec, frame, target, kinds) for target in targets]
        case "published":
            return [fit_published(spec, frame, target) for target in targets]
        case "three_stage":
            return [fit_three_stage(spec, frame, target, kinds) for target in targets]
    return fit_logistic(spec, frame, targets, kinds)
