"""Using a published model as it stands. It needs no outcomes, and is tested where there are some."""

import pandas as pd

from scoring.features.discharges import just_discharged
from scoring.features.site import HISTORY_MONTHS
from scoring.features.source import FeatureSource
from scoring.fitting.cohort import Cohort
from scoring.fitting.description import COUNTS_DISCHARGES
from scoring.fitting.held_out import predict_cohort, with_outcomes
from scoring.fitting.history import coded_months
from scoring.fitting.outcomes import leavers_rule, outcome_by, target_of
from scoring.fitting.periods import Period
from scoring.fitting.plan import make_plan
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import CannotFit, Refused, Trained
from scoring.fitting.sample_size import enough_events, small_sample_notices
from scoring.fitting.selection import select_cohort
from scoring.fitting.support import provenance, stood_in_for, unsupported
from scoring.learners.whole import whole_model
from scoring.runs.manifest import Development
from scoring.studies.moving import published_and_recalibrated
from scoring.studies.sample import draw

AS_PUBLISHED = "Used as published: nothing in it was estimated from these patients."


def given_whole(recipe: Recipe, source: FeatureSource) -> Trained | Refused:
    if reason := unsupported(recipe, source):
        return Refused(recipe, reason)
    spec, unavailable = recipe.spec, stood_in_for(recipe, source)
    names = [name for name in spec.names if name not in unavailable]
    development = Development(design="external", description=AS_PUBLISHED, leavers=leavers_rule(recipe))
    for entry in (each for each in spec.inputs if each.name in unavailable):
        label = source.catalogue[entry.name].label
        development.dropped_inputs.append(label)
        development.notices.append(
            f"“{label}” is taken to be {entry.missing:g} for everyone, as {unavailable[entry.name]}."
        )
    try:
        cohort = _cohort_to_test_on(recipe, source, names)
    except CannotFit as why:
        as_of = source.records.as_of
        months = max(HISTORY_MONTHS) if source.records.too_few_to_judge else coded_months(source, as_of)
        period = Period(as_of, as_of, min(months, recipe.longest_history_months))
        model = whole_model(spec, _inputs_today(recipe, source, names, period), unavailable)
        model.provenance = provenance(recipe, period, model, source)
        development.description += f" It could not be tested here. {why}"
        development.notices.append("Its accuracy in this population is not yet known.")
        return Trained.untested(recipe, model, development)

    period, target = cohort.period, target_of(recipe, cohort)
    local = draw(cohort, target, names)
    model = whole_model(spec, local.frame, unavailable)
    model.provenance = provenance(recipe, period, model, source)
    who = "the discharges after" if recipe.at_discharge else "the cohort of"
    development.description += f" Tested on {who} {period.index}, with outcomes to {period.end}."
    if recipe.at_discharge:
        development.description += f" {COUNTS_DISCHARGES}"
    development.validation_index, development.outcomes_to = period.index, period.end
    development.horizon_days, development.flow = cohort.horizon_days, cohort.flow
    development.people, development.events = target.head_counts
    development.notices += small_sample_notices(development.events)
    (risks,) = predict_cohort([model], cohort)
    analyses = published_and_recalibrated(model, local)
    return Trained(recipe, model, with_outcomes(recipe, cohort, risks), development, analyses)


def _cohort_to_test_on(recipe: Recipe, source: FeatureSource, names: list[str]) -> Cohort:
    """The test cohort, from the period that fitted rivals are tested on, so that they can be compared."""
    if source.records.too_few_to_judge:
        raise CannotFit("There are too few patients.")
    plan = make_plan(recipe, source)
    if set(names) - set(plan.spec.names):
        raise CannotFit(plan.left_out)
    for period in [plan.split[1], plan.period] if plan.split else [plan.period]:
        cohort = select_cohort(recipe, source, period)
        outcome = outcome_by(target_of(recipe, cohort))
        if enough_events(outcome):
            break
    if not 0 < outcome.sum() < len(outcome):
        raise CannotFit("Nobody in its cohort had the outcome, or everybody did.")
    return cohort


def _inputs_today(recipe: Recipe, source: FeatureSource, names: list[str], period: Period) -> pd.DataFrame:
    wanted = recipe.cohort_flags + names
    if recipe.at_discharge:
        entries = just_discharged(source.records.con, period.index, recipe.horizon.length)
        inputs = source.features_at(entries, wanted, period.history_months)
    else:
        inputs = source.features(period.index, wanted, history_months=period.history_months)
    return inputs[inputs[recipe.cohort_flags].all(axis=1)]
