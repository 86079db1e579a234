"""Validates a recipe out of sample, then fits its final model on the latest complete period."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from scoring.features.source import FeatureSource
from scoring.fitting.cohort import Cohort, cut_short, select_cohort, training_cohort
from scoring.fitting.held_out import cross_validate, fit_cohort, predict_cohort, with_outcomes
from scoring.fitting.outcomes import leavers_rule, outcome_by, target_of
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


def develop(recipes: Iterable[Recipe], source: FeatureSource) -> Iterator[Fitted | Refused]:
    """Recipes with the same people, dates and inputs are fitted together, on one design."""
    alike = defaultdict(list)
    for recipe in recipes:
        try:
            plan = make_plan(recipe, source)
        except CannotFit as reason:
            yield Refused(recipe, str(reason))
            continue
        rules = recipe.horizon_months, recipe.require_later_care, recipe.open_cohort_months and recipe.id
        alike[plan.spec.model_dump_json(), plan.period, plan.split, *rules, *recipe.cohort].append(plan)
    for plans in alike.values():
        yield from _develop_together(plans, source)


def _develop_together(candidates: list[Plan], source: FeatureSource) -> Iterator[Fitted | Refused]:
    shared = candidates[0]
    cohort = training_cohort(shared.recipe, source, shared.period)
    plans, targets = [], {}
    for plan in candidates:
        target = target_of(plan.recipe, cohort)
        if reason := too_few_events(outcome := outcome_by(target)):
            yield Refused(plan.recipe, reason, (int((outcome == 1).sum()), len(outcome)))
        else:
            plans.append(plan)
            targets[plan.recipe.id] = target
    if not plans:
        return
    validations = _on_later_period(plans, cohort)
    models: dict[str, Model] = {}
    if validations:
        fitted = fit_cohort(shared, cohort, [targets[key] for key in validations])
        models.update(zip(validations, fitted, strict=True))
    # Folds are stratified by outcome, so only the thresholds of one outcome can share them.
    by_outcome = defaultdict(list)
    for plan in plans:
        if plan.recipe.id not in validations:
            by_outcome[plan.recipe.outcome.name].append(plan.recipe.id)
    for keys in by_outcome.values():
        fitted, risks = cross_validate(shared, cohort, [targets[key] for key in keys])
        models.update(zip(keys, fitted, strict=True))
        validations |= {key: Validation(cohort, risks.pop(0), None) for key in keys}
    for plan in plans:
        key = plan.recipe.id
        model, target, validation = models.pop(key), targets.pop(key), validations.pop(key)
        # Added last, one model at a time, since they take several times the room of the risks.
        predictions = with_outcomes(plan.recipe, validation.tested, validation.predictions)
        validation = replace(validation, predictions=predictions)
        model.provenance |= provenance(plan, model, source)
        yield Fitted(
            plan, model, cohort, target, validation, _describe(plan, model, cohort, target, validation)
        )


def _on_later_period(plans: list[Plan], cohort: Cohort) -> dict[str, Validation]:
    """For the recipes that have enough events in both periods."""
    shared = plans[0]
    if shared.split is None:
        return {}
    before, after = shared.split
    earlier = cut_short(shared.recipe, cohort, before)
    tested = cohort if after == shared.period else select_cohort(shared.recipe, cohort.source, after)
    recipes = [
        plan.recipe
        for plan in plans
        if all(enough_events(outcome_by(target_of(plan.recipe, each))) for each in (earlier, tested))
    ]
    if not recipes:
        return {}
    models = fit_cohort(shared, earlier, [target_of(recipe, earlier) for recipe in recipes])
    return {
        recipe.id: Validation(tested, risks, earlier)
        for recipe, risks in zip(recipes, predict_cohort(models, tested), strict=True)
    }


def _candidate_parameters(plan: Plan, model: Model) -> int:
    """Inputs that selection passed over were fitted too, so they count towards the sample size."""
    passed_over = model.provenance.get("not_selected", [])
    return model.parameters + sum(
        len(each.cuts) or 1 for each in plan.spec.inputs if each.name in passed_over
    )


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
    events, parameters = int(target.happened.sum()), _candidate_parameters(plan, model)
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
        parameters=parameters,
        riley_minimum=riley_check(parameters, predictions),
        leavers=leavers_rule(plan.recipe),
        dropped_inputs=plan.dropped,
        notices=small_sample_notices(min(events, int(predictions["outcome"].sum()))) + plan.notices,
    )
