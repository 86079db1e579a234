"""How a model was fitted and tested, for its model card."""

from collections.abc import Sequence

from scoring.fitting.cohort import Cohort
from scoring.fitting.held_out import Validation
from scoring.fitting.outcomes import leavers_rule
from scoring.fitting.plan import Plan
from scoring.fitting.sample_size import riley_check, small_sample_notices
from scoring.learners.target import Target
from scoring.models.model import Model
from scoring.runs.manifest import Development

COUNTS_DISCHARGES = "Its figures count discharges, so a patient may be counted more than once."


def _candidate_parameters(plan: Plan, model: Model) -> int:
    """The number of parameters for the sample-size check, including inputs that selection rejected."""
    passed_over = model.details.not_selected
    return model.parameters + sum(
        len(each.cuts) or 1 for each in plan.spec.inputs if each.name in passed_over
    )


def describe(
    plan: Plan, model: Model, cohorts: Sequence[Cohort], target: Target, validation: Validation
) -> Development:
    cohort, *earlier = cohorts
    period, tested, predictions = plan.period, validation.tested, validation.predictions
    who = f"the cohort of {period.index}"
    if cohort.entries is not None:
        who = f"an open cohort entered from {period.index}"
    if plan.recipe.at_discharge:
        who = f"the discharges after {period.index}"
    if validation.earlier:
        before = validation.earlier.period
        when = "the discharges after" if plan.recipe.at_discharge else "index date"
        description = (
            f"Tested on a later period: a model fitted on {when} {before.index}, with outcomes to "
            f"{before.end}, predicted from {tested.period.index}. The model in use was then fitted on {who}, "
            f"with outcomes to {period.end}."
        )
    else:
        why = "The earlier period has too few events" if plan.split else "The history is too short"
        description = (
            f"Tested in five stratified folds by patient, on {who}, with outcomes to {period.end}. "
            f"{why} to test on a later one. The model in use was fitted on all five folds."
        )
    if earlier:
        dates = " and ".join(str(each.period.index) for each in earlier)
        description += f" It also learnt from the index date{'s' if len(earlier) > 1 else ''} {dates}."
    if plan.recipe.at_discharge:
        description += f" {COUNTS_DISCHARGES}"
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
        left_out=plan.left_out,
        notices=small_sample_notices(min(events, int(predictions["outcome"].sum()))) + plan.notices,
    )
