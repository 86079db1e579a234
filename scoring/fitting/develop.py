"""Validates a recipe out of sample, then fits its final model on the latest complete period."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from scoring.features.source import FeatureSource
from scoring.fitting.cohort import Cohort
from scoring.fitting.description import describe
from scoring.fitting.earlier_dates import earlier_cohorts, stacked_target
from scoring.fitting.held_out import (
    HeldOut,
    Training,
    Validation,
    context_inputs,
    cross_validate,
    fit_cohorts,
    predict_cohort,
    with_outcomes,
)
from scoring.fitting.outcomes import outcome_by, target_of
from scoring.fitting.plan import Plan, make_plan
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import CannotFit, Refused
from scoring.fitting.sample_size import enough_events, too_few_events
from scoring.fitting.selection import cut_short, select_cohort, training_cohort
from scoring.fitting.support import provenance
from scoring.learners.target import Target
from scoring.models.model import Model
from scoring.runs.manifest import Development


@dataclass(frozen=True)
class Fitted:
    plan: Plan
    model: Model
    cohort: Cohort
    target: Target
    validation: Validation
    development: Development


class Cohorts(NamedTuple):
    # What the final model is fitted on: the latest cohort, then any earlier ones.
    final: list[Cohort]
    # Where the history has room: what a model is fitted on to be tested, likewise, and the later test cohort.
    to_test: list[Cohort]
    tested: Cohort | None


def develop(recipes: Iterable[Recipe], source: FeatureSource) -> Iterator[Fitted | Refused]:
    """Fits each recipe by itself. `nesting.develop_in_agreement` also makes nested risks agree."""
    plans, refused = plans_for(recipes, source)
    yield from refused
    yield from develop_plans(plans, source)


def plans_for(recipes: Iterable[Recipe], source: FeatureSource) -> tuple[list[Plan], list[Refused]]:
    plans, refused = [], []
    for recipe in recipes:
        try:
            plans.append(make_plan(recipe, source))
        except CannotFit as reason:
            refused.append(Refused(recipe, str(reason)))
    return plans, refused


def develop_plans(plans: Iterable[Plan], source: FeatureSource) -> Iterator[Fitted | Refused]:
    """Fits and validates each plan, sharing cohorts and design matrices between plans where it can."""
    for group in sharing_cohorts(plans):
        by_spec = defaultdict(list)
        for plan in group:
            by_spec[plan.spec.model_dump_json()].append(plan)
        yield from _develop_on_same_people(list(by_spec.values()), source)


def sharing_cohorts(plans: Iterable[Plan]) -> list[list[Plan]]:
    groups: dict[tuple[object, ...], list[Plan]] = defaultdict(list)
    for plan in plans:
        recipe = plan.recipe
        rules = (
            recipe.index,
            recipe.survival,
            recipe.require_later_care,
            recipe.open_cohort_months and recipe.id,
        )
        groups[plan.period, plan.split, recipe.horizon, *rules, *recipe.cohort_flags].append(plan)
    return list(groups.values())


def refused_for_events(recipe: Recipe, target: Target) -> Refused | None:
    outcome = outcome_by(target)
    reason = too_few_events(outcome, "discharges" if recipe.at_discharge else "people")
    return Refused(recipe, reason, (int((outcome == 1).sum()), len(outcome))) if reason else None


def _develop_on_same_people(groups: list[list[Plan]], source: FeatureSource) -> Iterator[Fitted | Refused]:
    shared = groups[0][0]
    latest, earlier, tested = training_cohort(shared.recipe, source, shared.period), None, None
    select = cache(partial(select_cohort, shared.recipe, source))
    if shared.split:
        before, after = shared.split
        tested = latest if after == shared.period else select(after)
        earlier = select(before) if latest.entries is None else cut_short(shared.recipe, latest, before)

    def stack(plan: Plan, cohort: Cohort | None) -> list[Cohort]:
        return [] if cohort is None else [cohort, *earlier_cohorts(plan, cohort, select)]

    for plans in groups:
        by_dates: dict[object, tuple[list[Plan], Cohorts]] = {}
        for plan in plans:
            cohorts = Cohorts(stack(plan, latest), stack(plan, earlier), tested)
            dates = tuple(each.period for each in cohorts.final + cohorts.to_test)
            by_dates.setdefault(dates, ([], cohorts))[0].append(plan)
        for together, cohorts in by_dates.values():
            yield from _develop_together(together, cohorts)


def _develop_together(candidates: list[Plan], cohorts: Cohorts) -> Iterator[Fitted | Refused]:
    cohort = cohorts.final[0]
    plans, targets = [], {}
    for plan in candidates:
        target = target_of(plan.recipe, cohort)
        if refusal := refused_for_events(plan.recipe, target):
            yield refusal
        else:
            plans.append(plan)
            targets[plan.recipe.id] = target
    if not plans:
        return
    results = _on_later_period(plans, cohorts)
    # Folds are stratified by outcome, so only the thresholds of one outcome can share them.
    by_outcome = defaultdict(list)
    for plan in plans:
        if plan.recipe.id not in results:
            by_outcome[plan.recipe.outcome.counted].append(plan)
    for alike in by_outcome.values():
        validated = cross_validate(alike[0], *_training(alike, cohorts.final))
        for plan, (model, risks, held_out) in zip(alike, validated, strict=True):
            results[plan.recipe.id] = model, Validation(cohort, risks, None, held_out)
    # Asked for together, these take one pass over the records.
    context = context_inputs([plan.recipe for plan in plans], cohort.source)
    for plan in plans:
        (model, validation), target = results.pop(plan.recipe.id), targets.pop(plan.recipe.id)
        validation.tested.inputs(context)
        # Added last, one model at a time, since they take several times the room of the risks.
        predictions = with_outcomes(plan.recipe, validation.tested, validation.predictions)
        validation = replace(validation, predictions=predictions)
        model.provenance = provenance(plan.recipe, plan.period, model, cohort.source)
        yield Fitted(
            plan, model, cohort, target, validation, describe(plan, model, cohorts.final, target, validation)
        )


def _on_later_period(plans: list[Plan], cohorts: Cohorts) -> dict[str, tuple[Model, Validation]]:
    """Fits on the earlier period and tests on the later, for the recipes with enough events in both.

    Returns each one's final model, fitted on the latest period, and its validation.
    """
    if (tested := cohorts.tested) is None:
        return {}
    earlier = cohorts.to_test[0]
    plans = [
        plan
        for plan in plans
        if all(enough_events(outcome_by(target_of(plan.recipe, each))) for each in (earlier, tested))
    ]
    if not plans:
        return {}
    to_test, final = fit_cohorts(
        plans[0], [_training(plans, cohorts.to_test), _training(plans, cohorts.final)]
    )
    return {
        plan.recipe.id: (model, Validation(tested, risks, earlier, HeldOut([older])))
        for plan, model, older, risks in zip(
            plans, final, to_test, predict_cohort(to_test, tested), strict=True
        )
    }


def _training(plans: list[Plan], cohorts: list[Cohort]) -> Training:
    return cohorts, [stacked_target(plan.recipe, cohorts) for plan in plans]
