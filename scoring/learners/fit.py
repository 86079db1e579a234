"""Fits a spec with the learner it names. All selection and tuning happens in here, on the rows given."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from scoring.background import in_parallel
from scoring.errors import InputError
from scoring.learners.forward import fit_forward
from scoring.learners.logistic import fit_logistic, fit_logistic_in_folds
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
    rows, sampled = sample_rows(targets, len(spec.names))
    models = fit_with_learner(spec, frame if rows is None else frame.iloc[rows], sampled, kinds)
    return _counted(models, targets)


def fit_in_folds(
    spec: Spec, frame: pd.DataFrame, targets: Sequence[Target], kinds: Mapping[str, str], fold: np.ndarray
) -> tuple[list[Model], list[list[Model]]]:
    """Each target's model on everyone; then, fit only to score with, those without each fold."""
    if spec.learner == "logistic" and spec.shrinkage != "tuned":
        overall, by_fold = fit_logistic_in_folds(spec, frame, targets, kinds, fold)
        return _counted(overall, targets), by_fold

    def without(number: int | None) -> list[Model]:
        if number is None:
            return fit_many(spec, frame, targets, kinds)
        inside = np.flatnonzero(fold != number)
        models = fit_many(spec, frame.iloc[inside], [target.take(inside) for target in targets], kinds)
        return [model.model_copy(update={"covariance": []}) for model in models]

    overall, *by_fold = in_parallel(without, [None, *range(fold.max() + 1)])
    return overall, by_fold


def _counted(models: list[Model], targets: Sequence[Target]) -> list[Model]:
    for model, target in zip(models, targets, strict=True):
        model.patients, model.events = target.head_counts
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
