"""The PaHS model: three stages, once for emergency and once for preventable admissions.

1. A Poisson model of the number of admissions for each covariate and its derived forms.
2. One Poisson model of those models' log rates.
3. A logistic model of any admission on that model's log rate.

Each stage is linear in the last, so a component is stored as one sum of terms.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from scoring.learners.design import Design, build_design, encode_inputs
from scoring.learners.forms import Style
from scoring.learners.information import covariance
from scoring.learners.likelihoods import Poisson
from scoring.learners.matrix import Matrix, matrix_of
from scoring.learners.newton import PINNED, Optimum, maximise
from scoring.learners.recalibrate import calibration_line, recalibrate, without_optimism
from scoring.learners.shrinkage import fixed_precision
from scoring.learners.target import Target
from scoring.models.column import read_column
from scoring.models.regression import Blend, Regression
from scoring.models.spec import Spec
from scoring.models.terms import Term
from scoring.validation.discrimination import auc

# The prior standard deviation of a covariate's weight in stage 2. Its own model alone would have weight 1.
WEIGHT_SPREAD = 0.25
TOLERANCE = 1e-8


def fit_three_stage(spec: Spec, frame: pd.DataFrame, target: Target, kinds: Mapping[str, str]) -> Regression:
    design = build_design(
        spec, kinds, encode_inputs(spec, frame, kinds, Style(curves=True)), frame, target.row_weights
    )
    emergency, emergency_auc = fit_component(design, frame, target, target.counts["emergency"])
    preventable_counts = np.asarray(target.counts.get("preventable", 0))
    if not preventable_counts.any():
        emergency.details.auc = {"emergency": emergency_auc}
        return calibrated(emergency, spec, frame, target)
    preventable, preventable_auc = fit_component(design, frame, target, preventable_counts)
    emergency.blend = Blend(other=preventable, own_weight=emergency_auc / (emergency_auc + preventable_auc))
    emergency.parameters += preventable.parameters
    emergency.effective_parameters += preventable.effective_parameters
    emergency.details.auc = {"emergency": emergency_auc, "preventable": preventable_auc}
    # The weighted sum ranks well but understates the risk, as preventable admissions are the rarer.
    return calibrated(emergency, spec, frame, target)


def calibrated(model: Regression, spec: Spec, frame: pd.DataFrame, target: Target) -> Regression:
    model = recalibrate(model, frame, target)
    if spec.shrinkage == "none":
        return model
    return without_optimism(model, frame, target, model.effective_parameters)


def fit_component(
    design: Design, frame: pd.DataFrame, target: Target, counts: np.ndarray
) -> tuple[Regression, float]:
    weights = target.row_weights
    events = weights * np.asarray(counts, dtype=float)
    prior = fixed_precision(design)
    coefficients = np.zeros(len(prior))
    log_rates = []
    for name, encoding in design.encodings.items():
        at = design.columns_of(name)
        column = read_column(frame, name, encoding)
        factors = [design.terms[position - 1].factors[0] for position in at]
        forms = matrix_of([column.factor(factor) for factor in factors])
        params = poisson(forms, column.totals(events), column.totals(weights), prior[[0, *at]]).params
        params[0] = 0
        # A missing value may raise the risk but never lower it.
        for position, factor in enumerate(factors, 1):
            if factor.shape == "missing":
                params[position] = max(params[position], 0)
        coefficients[at] = params[1:]
        log_rates.append(column.spread(forms.matvec(params)))
    learnt = 0.0
    if log_rates:
        by_column, learnt = combine(design, log_rates, events, weights)
        coefficients *= by_column
    log_rate = design.matrix.matvec(coefficients)
    admitted = np.asarray(counts) > 0
    intercept, slope = calibration_line(log_rate - log_rate.mean(), replace(target, event=admitted))
    terms = [
        Term(factors=term.factors, coefficient=slope * value)
        for term, value in zip(design.terms, coefficients[1:].tolist(), strict=True)
    ]
    model = Regression(
        horizon_days=target.horizon_days,
        encodings=design.encodings,
        intercept=intercept - slope * log_rate.mean(),
        terms=terms,
        parameters=len(terms) + 1,
        effective_parameters=learnt,
    )
    return model, auc(admitted, log_rate, weights).value


def combine(
    design: Design, log_rates: list[np.ndarray], events: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each column's stage 2 weight, and how many free parameters the weights amount to."""
    matrix = matrix_of(log_rates)
    spread = 1e4 if design.spec.shrinkage == "none" else WEIGHT_SPREAD
    precision = np.append(0, np.full(len(log_rates), spread**-2))
    can_be_missing = {term.factors[0].input for term in design.terms if term.factors[0].shape == "missing"}
    guarded = np.array([False, *(name in can_be_missing for name in design.encodings)])
    while True:
        best = poisson(matrix, events, weights, precision)
        params = best.params
        # A negative weight would turn a missing value's raised risk into a lowered one.
        reversing = guarded & (params < 0) & (precision < PINNED)
        if not reversing.any():
            break
        precision[reversing] = PINNED
    by_column = np.zeros(design.matrix.shape[1])
    for name, weight in zip(design.encodings, np.where(precision < PINNED, params, 0)[1:], strict=True):
        by_column[design.columns_of(name)] = weight
    learnt = 1 - precision * covariance(best.information, precision).variances
    return by_column, float(learnt.clip(0, 1).sum())


def poisson(matrix: Matrix, events: np.ndarray, people: np.ndarray, precision: np.ndarray) -> Optimum:
    start = np.zeros(len(precision))
    start[0] = np.log(events.sum() / people.sum())
    return maximise(Poisson(matrix, events, people), start, precision, None, TOLERANCE, False)
