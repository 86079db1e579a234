"""Fitting on a cohort, and predicting for people whose outcomes the model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.background import in_parallel
from scoring.features.last_stay import DISCHARGING_HOSPITAL
from scoring.features.source import FeatureSource
from scoring.fitting.cohort import Cohort
from scoring.fitting.earlier_dates import people_of, stacked_inputs
from scoring.fitting.folds import stratified_folds
from scoring.fitting.outcomes import outcome_by, outcome_columns
from scoring.fitting.plan import Plan
from scoring.fitting.recipe import Recipe
from scoring.learners.fit import fit_in_folds, fit_many
from scoring.learners.registry import LEARNERS
from scoring.learners.rows import sample_rows
from scoring.learners.target import Target
from scoring.models.model import Model

YEAR_DAYS = 365
CONTEXT = ("age", "sex", "ethnicity", "deprivation", "practice", "region", "gp_visits_12m")

# Cohorts, latest first, and targets that cover the rows of each in turn.
Training = tuple[Sequence[Cohort], Sequence[Target]]


class HeldOut(NamedTuple):
    """The models that a recipe is tested with: one from an earlier period, or one for each fold."""

    models: Sequence[Model]
    # By person: which of the models was fitted without them. Anyone else was seen by none.
    fold: pd.Series | None = None

    def risks(self, cohort: Cohort) -> pd.DataFrame:
        fold = np.zeros(len(cohort), np.int8)
        if self.fold is not None:
            fold = self.fold.reindex(cohort.people, fill_value=0).to_numpy()
        (risks,) = _predict([[model] for model in self.models], fold, cohort)
        return risks


@dataclass(frozen=True)
class Validation:
    tested: Cohort
    # Row for row with `tested`.
    predictions: pd.DataFrame
    # What the model under test was fitted on. None for folds.
    earlier: Cohort | None
    held_out: HeldOut


class CrossValidated(NamedTuple):
    final: Model
    risks: pd.DataFrame
    held_out: HeldOut


def fit_cohorts(plan: Plan, trainings: Sequence[Training]) -> list[list[Model]]:
    """For each training set, a model of each of its targets."""
    samples = (_sample(plan, *each) for each in trainings)
    return list(in_parallel(lambda each: fit_many(plan.spec, each[1], each[2], plan.kinds), samples))


def cross_validate(plan: Plan, cohorts: Sequence[Cohort], targets: Sequence[Target]) -> list[CrossValidated]:
    """For each target, a final model, and risks from models selected, tuned and fitted on the other folds.

    The first cohort is the one tested. A person's rows in all the cohorts are in one fold.
    """
    cohort, people = cohorts[0], people_of(cohorts)
    level = np.zeros(len(people), np.int16)
    for target in targets:
        level += target.happened
        level += target.happened if target.days is None else outcome_by(target) == 1
    level[len(cohort) :] = 0
    fold = stratified_folds(level, groups=targets[0].groups)
    rows, frame, sampled = _sample(plan, cohorts, targets)
    models, by_fold = fit_in_folds(plan.spec, frame, sampled, plan.kinds, fold[rows])
    risks, of_person = _predict(by_fold, fold[: len(cohort)], cohort), pd.Series(fold, people)
    of_person = of_person[~of_person.index.duplicated()]
    return [
        CrossValidated(models[number], risks[number], HeldOut([each[number] for each in by_fold], of_person))
        for number in range(len(targets))
    ]


def predict_cohort(models: Sequence[Model], cohort: Cohort) -> list[pd.DataFrame]:
    return _predict([models], np.zeros(len(cohort), np.int8), cohort)


def context_inputs(recipes: Sequence[Recipe], source: FeatureSource) -> list[str]:
    """The extra inputs that validation needs: those that group people, and last year's outcome values."""
    last_year = (source.outcomes[recipe.outcome.counted].last_year for recipe in recipes)
    hospital = [DISCHARGING_HOSPITAL] if any(recipe.at_discharge for recipe in recipes) else []
    return [name for name in (*CONTEXT, *hospital, *last_year) if name and not source.lacking(name)]


def with_outcomes(recipe: Recipe, cohort: Cohort, risks: pd.DataFrame) -> pd.DataFrame:
    """The risks, with each person's outcome and `context_inputs`. Columns are shared with the cohort."""
    parts = (risks, outcome_columns(recipe, cohort), cohort.inputs(context_inputs([recipe], cohort.source)))
    columns = {name: column.values for part in parts for name, column in part.items()}
    if (last_year := cohort.source.outcomes[recipe.outcome.counted].last_year) in columns:
        columns["last_year"] = columns.pop(last_year)
    return pd.DataFrame(columns, cohort.people, copy=False)


def _sample(
    plan: Plan, cohorts: Sequence[Cohort], targets: Sequence[Target]
) -> tuple[np.ndarray | slice, pd.DataFrame, list[Target]]:
    """A very large cohort is sampled, with weights, before its inputs are built."""
    cohort, *earlier = cohorts
    if earlier:
        return slice(None), stacked_inputs(cohorts, plan.spec.names), list(targets)
    rows, sampled = sample_rows(targets, len(plan.spec.names))
    if rows is None:
        return slice(None), cohort.inputs(plan.spec.names), sampled
    return rows, cohort.take(rows).inputs(plan.spec.names), sampled


def _predict(by_fold: Sequence[Sequence[Model]], fold: np.ndarray, cohort: Cohort) -> list[pd.DataFrame]:
    names = dict.fromkeys(name for models in by_fold for model in models for name in model.inputs)
    survival = LEARNERS[by_fold[0][0].learner].needs_days
    offsets = any(model.offsets for models in by_fold for model in models)
    columns = ["risk"]
    if offsets:
        columns.append("risk_without_offsets")
    if survival:
        columns.append("risk_in_a_year")
    risks = [{column: np.empty(len(cohort)) for column in columns} for _ in by_fold[0]]
    done = 0
    for batch in cohort.batches(list(names)):
        for number, models in enumerate(by_fold):
            rows = np.flatnonzero(fold[done : done + len(batch)] == number)
            frame, at = batch if len(rows) == len(batch) else batch.iloc[rows], done + rows
            for into, model in zip(risks, models, strict=True):
                prediction = model.predict(frame, cohort.horizon_days if survival else None)
                into["risk"][at] = prediction.risk
                if offsets:
                    into["risk_without_offsets"][at] = prediction.risk_without_offsets
                if survival:
                    into["risk_in_a_year"][at] = model.predict(frame, YEAR_DAYS).risk
        done += len(batch)
    return [
        pd.DataFrame(
            dict.fromkeys(("risk", "risk_without_offsets"), each["risk"]) | each, cohort.people, copy=False
        )
        for each in risks
    ]
