"""Turns the optimiser's result into a stored model."""

from array import array

import numpy as np

from scoring.learners.design import Design
from scoring.learners.information import Covariance, covariance
from scoring.learners.newton import PINNED, Optimum
from scoring.learners.target import Target
from scoring.models.provenance import FitDetails
from scoring.models.regression import Regression
from scoring.models.terms import Encoding, Term

SIGNIFICANT_DIGITS = 10


def assemble(design: Design, best: Optimum, target: Target) -> Regression:
    """Builds a Regression from the fitted log-odds. Any extra parameter is the coefficient of log time."""
    params, spread = best.params, covariance(best.information, best.precision)
    free = best.precision < PINNED
    effective = float((1 - best.precision * spread.variances)[free].clip(0, 1).sum())
    offsets = [name for name in design.spec.offsets if name in design.encodings]
    for name in offsets:
        params, spread = centre_offsets(design, name, params, spread)
    terms = [term for term, kept in zip(design.terms, free[1:], strict=False) if kept]
    encodings = held_before_turning(design, terms, params[free][1:])
    log_scale = None
    if len(params) > len(design.terms) + 1:
        params, spread = on_log_time(params, spread)
        log_scale = float(params[-1])
    params = params[free]
    return Regression(
        horizon_days=target.horizon_days,
        encodings=encodings,
        offsets=offsets,
        intercept=params[0],
        terms=[
            Term(factors=term.factors, coefficient=value)
            for term, value in zip(terms, params[1:].tolist(), strict=False)
        ],
        log_scale=log_scale,
        covariance=lower_triangle(spread, free),
        log_likelihood=best.log_likelihood * target.design_effect,
        parameters=len(params) - len(offsets),
        effective_parameters=min(effective, len(params) - len(offsets)),
        details=FitDetails(shrinkage=design.spec.shrinkage),
    )


def centre_offsets(
    design: Design, name: str, params: np.ndarray, spread: Covariance
) -> tuple[np.ndarray, Covariance]:
    """Moves the average patient's offset into the intercept."""
    columns = design.columns_of(name)
    shares, moved = np.zeros(len(params)), np.zeros(len(params))
    shares[columns] = [design.terms[column - 1].factors[0].mean for column in columns]
    moved[0], moved[columns] = 1, -1
    return params + moved * (shares @ params), spread.transformed(1, moved, shares)


def held_before_turning(design: Design, terms: list[Term], log_odds: np.ndarray) -> dict[str, Encoding]:
    """The encodings, with each input capped at the peak of its quadratic, if it has one.

    Otherwise the heaviest users would get the lowest risks.
    """
    used = {factor.input for term in terms for factor in term.factors}
    # An input that its direction holds at no effect is still listed among a patient's inputs.
    used |= {entry.name for entry in design.spec.inputs if entry.sign}
    encodings = {name: encoding for name, encoding in design.encodings.items() if name in used}
    alone = {
        (term.factors[0].input, term.factors[0].shape): (float(value), term.factors[0].mean)
        for term, value in zip(terms, log_odds, strict=False)
        if len(term.factors) == 1
    }
    for (name, shape), (bend, _) in alone.items():
        if shape == "square" and bend < 0 and (name, "linear") in alone:
            slope, mean = alone[name, "linear"]
            if mean < (peak := -slope / (2 * bend)) < encodings[name].high:
                encodings[name] = encodings[name].model_copy(update={"high": peak})
    return encodings


def on_log_time(params: np.ndarray, spread: Covariance) -> tuple[np.ndarray, Covariance]:
    """From log-odds = xb + a log(t) to the failure time form: coefficients -b/a, log scale -log(a)."""
    shape = params[-1]
    # The Jacobian is -1 / shape on its diagonal, and has one more column, for the shape.
    only_shape = np.append(np.zeros(len(params) - 1), 1)
    spread = spread.transformed(-1 / shape, np.append(params[:-1] / shape**2, 0), only_shape)
    return np.append(-params[:-1] / shape, -np.log(shape)), spread


def lower_triangle(spread: Covariance, free: np.ndarray) -> list[array]:
    """A row for each free parameter, as `Regression.covariance` describes."""
    kept = free[spread.shared_at]
    block, variances = _rounded(spread.shared()[np.ix_(kept, kept)]), _rounded(spread.variances).tolist()
    rows = {
        at: array("d", block[number, : number + 1].tobytes())
        for number, at in enumerate(spread.shared_at[kept].tolist())
    }
    return [rows.get(at) or array("d", [variances[at]]) for at in np.flatnonzero(free).tolist()]


def _rounded(values: np.ndarray) -> np.ndarray:
    unit = 10.0 ** (SIGNIFICANT_DIGITS - np.ceil(np.log10(np.maximum(np.abs(values), 1e-200))))
    return np.round(values * unit) / unit
