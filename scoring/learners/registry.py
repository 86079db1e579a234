"""Every learner that a recipe may name. To add one, write its fitting function and list it here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from scoring.errors import InputError
from scoring.learners.ensemble import fit_ensemble
from scoring.learners.forward import fit_forward
from scoring.learners.logistic import fit_additive, fit_logistic, fit_logistic_in_folds
from scoring.learners.published import fit_published
from scoring.learners.target import Target
from scoring.learners.three_stage import fit_three_stage
from scoring.models.model import Model
from scoring.models.spec import Spec

# Whether each input is a flag, count, amount, share or category.
Kinds = Mapping[str, str]
FitOne = Callable[[Spec, pd.DataFrame, Target, Kinds], Model]
FitMany = Callable[[Spec, pd.DataFrame, Sequence[Target], Kinds], Sequence[Model]]
FitInFolds = Callable[
    [Spec, pd.DataFrame, Sequence[Target], Kinds, np.ndarray],
    tuple[Sequence[Model], Sequence[Sequence[Model]]],
]


@dataclass(frozen=True, kw_only=True)
class Learner:
    # In words, for the model card.
    method: str
    # Returns one model for each target.
    fit: FitMany
    # A quicker way to fit every fold, for a spec whose shrinkage is not tuned.
    fit_untuned_folds: FitInFolds | None = None
    # Whether its models are Riskboard's own, and not a paper's method. In these, more illness or care
    # never lowers a risk, and a risk is never above that of an outcome which includes it.
    own: bool = False
    # What it learns from besides yes or no: the days to the event, or the numbers of admissions.
    needs_days: bool = False
    needs_counts: bool = False
    needs_odds_ratios: bool = False
    takes_interactions_and_offsets: bool = True
    # Whether a table of adjusted odds ratios describes its models.
    plain_logistic: bool = False


def _one_at_a_time(fit: FitOne) -> FitMany:
    return lambda spec, frame, targets, kinds: [fit(spec, frame, target, kinds) for target in targets]


def _fit_loglogistic(spec: Spec, frame: pd.DataFrame, target: Target, kinds: Kinds) -> Model:
    # Its module imports statsmodels, which is slow, and a run with frozen models fits nothing.
    from scoring.learners.loglogistic import fit_loglogistic

    return fit_loglogistic(spec, frame, target, kinds)


LEARNERS = {
    "logistic": Learner(
        method="Logistic regression",
        fit=fit_logistic,
        fit_untuned_folds=fit_logistic_in_folds,
        plain_logistic=True,
    ),
    "additive": Learner(method="Penalised additive logistic regression", fit=fit_additive, own=True),
    "trees": Learner(method="Boosted trees", fit=partial(fit_ensemble, weights=[1.0]), own=True),
    "ensemble": Learner(
        method="Penalised additive logistic regression, blended with boosted trees where the data allows",
        fit=fit_ensemble,
        own=True,
    ),
    "loglogistic": Learner(
        method="Log-logistic accelerated failure time model",
        fit=_one_at_a_time(_fit_loglogistic),
        needs_days=True,
    ),
    "forward_logistic": Learner(
        method="Logistic regression, with forward selection of whole variables",
        fit=_one_at_a_time(fit_forward),
        takes_interactions_and_offsets=False,
        plain_logistic=True,
    ),
    "three_stage": Learner(
        method="Three stages of count and logistic models, for two kinds of admission",
        fit=_one_at_a_time(fit_three_stage),
        needs_counts=True,
        takes_interactions_and_offsets=False,
    ),
    "published": Learner(
        method="The paper's odds ratios, with an intercept set from local data",
        fit=_one_at_a_time(fit_published),
        needs_odds_ratios=True,
        takes_interactions_and_offsets=False,
    ),
}


def learner_for(spec: Spec) -> Learner:
    """The learner that the spec names, provided that the rest of the spec suits it."""
    if spec.learner not in LEARNERS:
        raise InputError(f"there is no learner '{spec.learner}'; choose from {', '.join(LEARNERS)}")
    learner = LEARNERS[spec.learner]
    if any(bool(entry.weights) != learner.needs_odds_ratios for entry in spec.inputs):
        raise InputError(
            'with learner = "published", and only then, every input has odds_ratios, coefficients or points'
        )
    if spec.given_whole and not learner.needs_odds_ratios:
        raise InputError('intercept and risk_by_points go with learner = "published"')
    if (spec.interactions or spec.offsets) and not learner.takes_interactions_and_offsets:
        raise InputError(f"the {spec.learner} learner takes no interactions or offsets")
    if any(entry.sign for entry in spec.inputs) and not learner.own:
        raise InputError(f"the {spec.learner} learner takes no direction for an input")
    return learner
