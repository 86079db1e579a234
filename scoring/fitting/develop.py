"""Validates a recipe out of sample, then fits its final model on the latest complete period."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from scoring.features.source import FeatureSource
from scoring.fitting.cohort import Cohort, cut_short, select_cohort, training_cohort
from scoring.fitting.held_out import context_columns, cross_validate, fit_cohort, predict_cohort
from scoring.fitting.outcomes import leavers_rule, outcome_by, outcome_columns, target_of
from scoring.fitting.plan import Plan, make_plan
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import CannotFit, Refused
from scoring.fitting.sample_size import enough_events, riley_check, small_sample_notices, too_few_events
from scoring.fitting.support import provenance
from scoring.learners.target import Target
from scoring.models.model import Model
from scoring.workspace.manifest import Development


@dataclass(frozen=True)
class Validation:
    tested: Cohort
    # Row for row with `tested`.
    predictions: pd.DataFrame
    # What the model under test was fitted on. None for folds.
    earlier: Cohort | None


@dataclass(frozen=True)
class Fitted:
    plan: Plan
    model: Model
    cohort: Cohort
    target: Target
    validation: Validation
    development: Development


def develop(siblings: Sequence[Recipe], source: FeatureSource) -> Iterator[Fitted | Refused]:
    """Siblings differ only in their outcome's threshold, so they share one cohort and one design."""
    try:
        plan = make_plan(siblings[0], source)
    except CannotFit as reason:
        yield from (Refused(recipe, str(reason)) for recipe in siblings)
        return
    cohort = training_cohort(plan.recipe, source, plan.period)
    recipes, targets = [], []
    for recipe in siblings:
        target = target_of(recipe, cohort)
        if reason_against := too_few_events(outcome_by(target)):
            yield Refused(recipe, reason_against)
        else:
            recipes.append(recipe)
            targets.append(target)
    if not recipes:
        return
    validations = _on_later_period(plan, recipes, cohort)
    if rest := [at for at, recipe in enumerate(recipes) if recipe.id not in validations]:
        context = context_columns(plan, cohort)
        for at, risks in zip(rest, cross_validate(plan, cohort, [targets[at] for at in rest]), strict=True):
            predictions = pd.concat([risks, outcome_columns(cohort, targets[at]), context], axis=1)
            validations[recipes[at].id] = Validation(cohort, predictions, None)
    for recipe, target, model in zip(recipes, targets, fit_cohort(plan, cohort, targets), strict=True):
        own_plan, validation = replace(plan, recipe=recipe), validations[recipe.id]
        model.provenance |= provenance(own_plan, model, source)
        development = _describe(own_plan, model, cohort, target, validation)
        yield Fitted(own_plan, model, cohort, target, validation, development)


def _on_later_period(plan: Plan, recipes: list[Recipe], cohort: Cohort) -> dict[str, Validation]:
    """For the recipes that have enough events in both periods."""
    if plan.split is None:
        return {}
    before, after = plan.split
    earlier = cut_short(plan.recipe, cohort, before)
    tested = cohort if after == plan.period else select_cohort(plan.recipe, cohort.source, after)
    targets = {recipe.id: (target_of(recipe, earlier), target_of(recipe, tested)) for recipe in recipes}
    targets = {key: pair for key, pair in targets.items() if all(enough_events(outcome_by(t)) for t in pair)}
    if not targets:
        return {}
    models = fit_cohort(plan, earlier, [then for then, _ in targets.values()])
    context = context_columns(plan, tested)
    return {
        key: Validation(tested, pd.concat([risks, outcome_columns(tested, later), context], axis=1), earlier)
        for (key, (_, later)), risks in zip(targets.items(), predict_cohort(models, tested), strict=True)
    }


def _describe(
    plan: Plan, model: Model, cohort: Cohort, target: Target, validation: Validation
) -> Development:
    period, tested, predictions = plan.period, validation.tested, validation.predictions
    who = f"the cohort of {period.index}"
    if cohort.entries is not None:
        who = f"an open cohort entered from {period.index}"
    if validation.earlier:
        before = validation.earlier.period
        description = (
            f"Tested on a later period: a model fitted on index date {before.index}, with outcomes to "
            f"{before.end}, predicted from {tested.period.index}. The model in use was then fitted on {who}, "
            f"with outcomes to {period.end}."
        )
    else:
        why = "The earlier period has too few events" if plan.split else "The history is too short"
        description = (
            f"Tested in five stratified folds by patient, on {who}, with outcomes to {period.end}. "
            f"{why} to test on a later one. The model in use was fitted on all five folds."
        )
    events = int(target.happened.sum())
    return Development(
        design="later_period" if validation.earlier else "folds",
        description=description,
        training_index=period.index,
        validation_index=tested.period.index,
        outcomes_to=period.end,
        horizon_days=tested.horizon_days,
        flow=cohort.flow,
        people=len(cohort),
        events=events,
        parameters=model.parameters,
        riley_minimum=riley_check(model.parameters, predictions),
        leavers=leavers_rule(plan.recipe),
        dropped_inputs=plan.dropped,
        notices=small_sample_notices(min(events, int(predictions["outcome"].sum()))) + plan.notices,
    )
