"""Riskboard's own models also learn from earlier index dates, where the history has room for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scoring.fitting import history
from scoring.fitting.cohort import Cohort, joined
from scoring.fitting.outcomes import target_of
from scoring.fitting.periods import Period, period_before
from scoring.fitting.plan import Plan
from scoring.fitting.recipe import Recipe
from scoring.learners.rows import room_for
from scoring.learners.target import Target
from scoring.models.provenance import RECENT_HISTORY_MONTHS

MOST_EARLIER_DATES = 2
# A rate that differs from the latest by more than this factor means that care, or its recording, has changed.
MOST_CHANGE_IN_RATE = 1.5


def earlier_cohorts(plan: Plan, cohort: Cohort, select: Callable[[Period], Cohort]) -> list[Cohort]:
    """The cohorts to learn from besides this one, latest first. A cohort that fills a fit needs none."""
    recipe, period, found = plan.recipe, cohort.period, list[Cohort]()
    if not recipe.learner.own or recipe.at_discharge or recipe.open_cohort_months or not len(cohort):
        return found
    rate, room = target_of(recipe, cohort).happened.mean(), room_for(len(plan.spec.names)) - len(cohort)
    least_history = min(period.history_months, RECENT_HISTORY_MONTHS)
    for _ in range(MOST_EARLIER_DATES):
        period = period_before(recipe, period)
        too_early = period.index < plan.earliest_index - history.GRACE
        if room <= 0 or too_early or history.coded_months(cohort.source, period.index) < least_history:
            break
        if len(earlier := select(period)):
            then = target_of(recipe, earlier).happened.mean()
            if rate / MOST_CHANGE_IN_RATE <= then <= rate * MOST_CHANGE_IN_RATE:
                found.append(earlier)
                room -= len(earlier)
    return found


def people_of(cohorts: Sequence[Cohort]) -> np.ndarray:
    return np.concatenate([cohort.people for cohort in cohorts])


def stacked_inputs(cohorts: Sequence[Cohort], names: Sequence[str]) -> pd.DataFrame:
    frames = [cohort.inputs(names) for cohort in cohorts]
    columns = {name: joined([frame[name] for frame in frames]).values for name in names}
    return pd.DataFrame(columns, copy=False)


def stacked_target(recipe: Recipe, cohorts: Sequence[Cohort]) -> Target:
    """The outcomes of each cohort in turn. The first is the latest."""
    latest, *earlier = (target_of(recipe, cohort) for cohort in cohorts)
    if not earlier:
        return latest
    event = np.concatenate([target.happened for target in (latest, *earlier)])
    groups = pd.factorize(people_of(cohorts))[0]
    return replace(latest, event=event, groups=groups, latest=np.arange(len(event)) < len(latest.event))
