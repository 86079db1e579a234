"""Fitting on a cohort, and predicting for people whose outcomes the model has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scoring.background import in_parallel
from scoring.fitting.cohort import Cohort
from scoring.fitting.folds import FOLDS, stratified_folds, weighted_sample
from scoring.fitting.outcomes import outcome_by, outcome_columns
from scoring.fitting.plan import Plan
from scoring.fitting.recipe import Recipe
from scoring.learners.fit import fit_many
from scoring.learners.rows import MOST_CELLS
from scoring.learners.target import Target
from scoring.models.model import Model
from scoring.models.predict import predict

YEAR_DAYS = 365
CONTEXT = ("age", "sex", "ethnicity", "deprivation", "practice", "region")


def fit_cohort(plan: Plan, cohort: Cohort, targets: Sequence[Target]) -> list[Model]:
    _, frame, sampled = _sample(plan, cohort, targets)
    return fit_many(plan.spec, frame, sampled, plan.kinds)


def cross_validate(plan: Plan, cohort: Cohort, targets: Sequence[Target]) -> list[pd.DataFrame]:
    """Each target's risks, each from the model that was selected, tuned and fitted on the other folds."""
    level = np.sum([target.happened.astype(int) + (outcome_by(target) == 1) for target in targets], axis=0)
    fold = stratified_folds(level)
    rows, frame, sampled = _sample(plan, cohort, targets)

    def fit_without(number: int) -> list[Model]:
        inside = np.flatnonzero(fold[rows] != number)
        return fit_many(plan.spec, frame.iloc[inside], [t.take(inside) for t in sampled], plan.kinds)

    return _predict(list(in_parallel(fit_without, range(FOLDS))), fold, cohort)


def predict_cohort(models: Sequence[Model], cohort: Cohort) -> list[pd.DataFrame]:
    return _predict([models], np.zeros(len(cohort), np.int8), cohort)


def with_outcomes(recipe: Recipe, cohort: Cohort, risks: pd.DataFrame) -> pd.DataFrame:
    """The risks, what happened, what performance is broken down by, and the outcome's value last year."""
    source = cohort.source
    last_year = source.outcomes[recipe.outcome.name].last_year
    names = [name for name in (*CONTEXT, last_year) if name and not source.lacking(name)]
    context = cohort.inputs(names).rename(columns={last_year: "last_year"})
    return pd.concat([risks, outcome_columns(recipe, cohort), context], axis=1)


def _sample(
    plan: Plan, cohort: Cohort, targets: Sequence[Target]
) -> tuple[np.ndarray, pd.DataFrame, list[Target]]:
    """A very large cohort is sampled, with weights, before its inputs are built."""
    room = MOST_CELLS // len(plan.spec.names)
    if len(cohort) <= room:
        return np.arange(len(cohort)), cohort.inputs(plan.spec.names), list(targets)
    rows, weights = weighted_sample([target.happened for target in targets], room)
    sampled = [replace(target.take(rows), weights=weights) for target in targets]
    return rows, cohort.take(rows).inputs(plan.spec.names), sampled


def _predict(by_fold: Sequence[Sequence[Model]], fold: np.ndarray, cohort: Cohort) -> list[pd.DataFrame]:
    names = dict.fromkeys(name for models in by_fold for model in models for name in model.inputs)
    survival = by_fold[0][0].log_scale is not None
    columns = ["risk", "risk_without_offsets", *(["risk_in_a_year"] if survival else [])]
    risks = np.empty((len(by_fold[0]), len(columns), len(cohort)))
    done = 0
    for batch in cohort.batches(list(names)):
        for number, models in enumerate(by_fold):
            rows = np.flatnonzero(fold[done : done + len(batch)] == number)
            frame = batch if len(rows) == len(batch) else batch.iloc[rows]
            for into, model in zip(risks, models, strict=True):
                prediction = predict(model, frame, cohort.horizon_days if survival else None)
                into[0, done + rows], into[1, done + rows] = prediction.risk, prediction.risk_without_offsets
                if survival:
                    into[2, done + rows] = predict(model, frame, YEAR_DAYS).risk
        done += len(batch)
    return [pd.DataFrame(each.T, cohort.people, columns) for each in risks]
