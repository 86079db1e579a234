"""Makes Riskboard's own models agree where one outcome is part of another.

The models are put in order, and each is bounded by the related ones before it. Frozen models come first,
so they never move. Then come those for care, so that a care list does not depend on a planning model.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from scoring.features.source import FeatureSource
from scoring.fitting.cohort import Cohort
from scoring.fitting.develop import Fitted, develop, develop_plans, plans_for
from scoring.fitting.held_out import Validation
from scoring.fitting.plan import Plan
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import Refused
from scoring.fitting.support import provenance, reads_history
from scoring.models.bounded import Bound, Bounded, Side, within
from scoring.models.model import Model

RISKS = ["risk", "risk_without_offsets"]


@dataclass(frozen=True)
class Settled:
    """A model that later ones must agree with."""

    recipe: Recipe
    model: Model
    # Its test before any bound. A frozen model's recipe is tested afresh, which the tables may not allow.
    validation: Validation | None
    bounded_by: Sequence[tuple[Side, "Settled"]] = ()


def side_of(other: Recipe, recipe: Recipe) -> Side | None:
    """Whether `other` gives a floor or a ceiling for the risks of `recipe`, or neither."""
    if not (other.learner.own and recipe.learner.own):
        return None
    part, whole = other.outcome_key.implies(recipe.outcome_key), recipe.outcome_key.implies(other.outcome_key)
    # Two models of the same outcome are rivals, and are free to differ.
    if part == whole:
        return None
    return "floor" if part else "ceiling"


def develop_in_agreement(
    recipes: Iterable[Recipe], source: FeatureSource, frozen: Sequence[tuple[Recipe, Model]] = ()
) -> Iterator[Fitted | Refused]:
    plans, refused = plans_for(recipes, source)
    yield from refused
    frozen = [(recipe, model) for recipe, model in frozen if any(side_of(recipe, p.recipe) for p in plans)]
    everyone = [plan.recipe for plan in plans] + [recipe for recipe, _ in frozen]
    nested = [plan for plan in plans if any(side_of(other, plan.recipe) for other in everyone)]
    nested = _with_shared_history(sorted(nested, key=_precedence), frozen, source)
    by_id = {plan.recipe.id: plan for plan in [*plans, *nested]}

    waiting = {plan.recipe.id for plan in nested}
    fitted: dict[str, Fitted] = {}
    for result in develop_plans(by_id.values(), source):
        if isinstance(result, Fitted) and result.plan.recipe.id in waiting:
            fitted[result.plan.recipe.id] = result
        else:
            yield result
    # Frozen models are tested again only if a related new one was really fitted, as that is slow.
    related = [old for old, _ in frozen if any(side_of(old, new.plan.recipe) for new in fitted.values())]
    for result in develop(related, source):
        if isinstance(result, Fitted):
            fitted[result.plan.recipe.id] = result

    settled = [
        Settled(recipe, model, fitted[recipe.id].validation if recipe.id in fitted else None)
        for recipe, model in frozen
    ]
    for alone in (fitted[plan.recipe.id] for plan in nested if plan.recipe.id in fitted):
        result, bounded_by = _agreeing_with(settled, alone, source)
        settled.append(Settled(alone.plan.recipe, result.model, alone.validation, bounded_by))
        yield result


def _precedence(plan: Plan) -> tuple[object, ...]:
    """A sort key that puts a model after those that may bound it: widest cohort, then longest horizon.

    A bounding model must apply to all of its people, and must have been fitted no later for the test to be
    fair.
    """
    recipe = plan.recipe
    return (
        len(recipe.cohort_flags),
        -recipe.horizon.months,
        -(recipe.horizon_days or math.inf),
        recipe.purpose != "care",
        not recipe.featured,
        recipe.id,
    )


def _with_shared_history(
    plans: list[Plan], frozen: Sequence[tuple[Recipe, Model]], source: FeatureSource
) -> list[Plan]:
    """Shortens each plan's history to match related models, as they are scored from one set of inputs."""
    reach = [(r, m.trained_on.history_months) for r, m in frozen if reads_history(source, m.inputs)]
    shared = []
    for plan in plans:
        related = [months for other, months in reach if side_of(other, plan.recipe)]
        months = min([plan.period.history_months, *related])
        if months < plan.period.history_months:
            period = replace(plan.period, history_months=months)
            split = None
            if plan.split:
                before, after = (replace(each, history_months=months) for each in plan.split)
                split = before, after
            plan = replace(plan, period=period, split=split)
        if reads_history(source, plan.spec.names):
            reach.append((plan.recipe, months))
        shared.append(plan)
    return shared


def _agreeing_with(
    settled: Sequence[Settled], fitted: Fitted, source: FeatureSource
) -> tuple[Fitted, list[tuple[Side, Settled]]]:
    recipe, development = fitted.plan.recipe, fitted.development
    bounded_by, notices = [], []
    for other in settled:
        if not (side := side_of(other.recipe, recipe)):
            continue
        if _can_bound(other, fitted, source):
            bounded_by.append((side, other))
            if not _can_test(other, fitted.validation.tested):
                notices.append(f"Its accuracy figures leave out its adjustment to “{other.recipe.title}”.")
        else:
            notices.append(
                f"Its risks may contradict those of “{other.recipe.title}”, which applies to other people "
                "or was fitted on a longer history."
            )
    bounded_by = [bound for bound in bounded_by if not _follows_from(bound, bounded_by)]
    development = development.model_copy(update={"notices": [*development.notices, *notices]})
    if not bounded_by:
        return replace(fitted, development=development), []
    bounds = [Bound.of(other.model, side, other.recipe.title) for side, other in bounded_by]
    model = Bounded.around(fitted.model, bounds)
    model.provenance = provenance(recipe, fitted.plan.period, model, source)
    for _, other in bounded_by:
        model.provenance.outcomes_to = max(model.provenance.outcomes_to, other.model.trained_on.outcomes_to)
    tested, predictions = fitted.validation.tested, fitted.validation.predictions
    shown = _bounded_risks(predictions, bounded_by, tested)
    validation = replace(fitted.validation, predictions=predictions.assign(**dict(shown.items())))
    return replace(fitted, model=model, validation=validation, development=development), bounded_by


def _follows_from(bound: tuple[Side, Settled], bounds: Sequence[tuple[Side, Settled]]) -> bool:
    """Whether a bound is redundant: a floor that is always under another floor, or the same for ceilings."""
    side, model = bound
    tighter = {other.recipe.id for its_side, other in model.bounded_by if its_side != side}
    return any(its_side == side and other.recipe.id in tighter for its_side, other in bounds)


def _can_bound(other: Settled, fitted: Fitted, source: FeatureSource) -> bool:
    same_reach = other.model.trained_on.history_months == fitted.plan.period.history_months
    same_inputs = same_reach or not reads_history(source, other.model.inputs)
    return same_inputs and set(other.recipe.cohort_flags) <= set(fitted.plan.recipe.cohort_flags)


def _can_test(other: Settled, tested: Cohort) -> bool:
    """Whether the other model can give these people out-of-sample risks."""
    if other.validation is None:
        return False
    earlier = other.validation.earlier
    return earlier is None or earlier.period.end <= tested.period.index


def _bounded_risks(
    risks: pd.DataFrame, bounded_by: Sequence[tuple[Side, Settled]], tested: Cohort
) -> pd.DataFrame:
    """Out-of-sample risks under out-of-sample bounds, so that validation describes the risk that is shown."""
    risks = risks[RISKS]
    for side, other in bounded_by:
        if other.validation and _can_test(other, tested):
            same_people = other.validation.tested is tested
            limits = other.validation.predictions if same_people else other.validation.held_out.risks(tested)
            limits = _bounded_risks(limits, other.bounded_by, tested)
            risks = pd.DataFrame(within(side, risks.to_numpy(), limits.to_numpy()), risks.index, RISKS)
    return risks
