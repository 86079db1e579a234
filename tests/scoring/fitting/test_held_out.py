"""With outcomes shuffled there is nothing to find, so an AUC above a half would be a leak."""

from dataclasses import replace

import numpy as np
import pytest

from scoring.fitting.held_out import cross_validate, fit_cohorts, predict_cohort
from scoring.fitting.outcomes import outcome_by, target_of
from scoring.fitting.plan import make_plan
from scoring.fitting.selection import select_cohort
from scoring.validation.discrimination import auc
from tests.scoring.fitting.sites import recipe, site

INPUTS = ["age", "sex", "region", "gp_visits_12m", "gp_visits_3m", "ed_visits_12m", "outpatient_visits_12m"]
PUBLISHED = [{"name": "gp_visits_12m", "odds_ratios": [1.2]}]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return site(tmp_path_factory.mktemp("site"), people=800, admissions=2)


def shuffled(learner, source):
    tested = recipe(learner, PUBLISHED if learner == "published" else INPUTS)
    plan = make_plan(tested, source)
    cohort = select_cohort(tested, source, plan.period)
    target, random = target_of(tested, cohort), np.random.default_rng(0)
    assert target.happened.sum() >= 200
    if target.counts:
        preventable = random.binomial(target.counts["emergency"].astype(int), 0.4)
        target = replace(target, counts=target.counts | {"preventable": preventable})
    return plan, cohort, [target.take(random.permutation(len(cohort))) for _ in range(20)]


def mean_auc(targets, risks):
    return np.mean([auc(outcome_by(t), r["risk"]).value for t, r in zip(targets, risks, strict=True)])


@pytest.mark.parametrize(
    "learner", ["logistic", "loglogistic", "forward_logistic", "published", "three_stage", "additive"]
)
def test_selection_tuning_and_stacking_do_not_leak(source, learner):
    plan, cohort, targets = shuffled(learner, source)
    risks = [cross_validate(plan, [cohort], [target])[0].risks for target in targets]
    assert mean_auc(targets, risks) == pytest.approx(0.5, abs=0.03)


def test_the_check_would_catch_risks_made_with_the_patients_own_outcome(source):
    plan, cohort, targets = shuffled("three_stage", source)
    (models,) = fit_cohorts(plan, [([cohort], targets)])
    assert mean_auc(targets, predict_cohort(models, cohort)) > 0.53
