"""How far each coefficient is drawn towards zero, and the fit under that pull.

Priors are normal, on the log-odds for one `Design.scales` of a term. Tuned priors maximise the
marginal likelihood (MacKay's updates on the quadratic approximation), so no data is held out.
"""

from dataclasses import replace

import numpy as np

from scoring.learners.design import INDICATORS, Design
from scoring.learners.information import Information, covariance
from scoring.learners.likelihoods import Likelihood
from scoring.learners.newton import EXACT, NO_PULL, PINNED, Optimum, maximise
from scoring.models.terms import Term

# Prior standard deviations. A flag's widest is 1 in log-odds: six events in six people stay far from 100%.
WIDEST = {"flag": 0.5, "level": 0.75, "offset": 0.5, "trend": 2.5, "bend": 0.75, "interaction": 0.5}
USUAL = {"flag": 0.08, "level": 0.1, "offset": 0.1, "trend": 0.06, "bend": 0.04, "interaction": 0.04}
UNSHRUNK = 1e4
# Prior weights, counted in coefficients: that of the usual spread on a group's variance, and that of a
# group's variance on one term's.
TRUST_IN_USUAL = 4.0
TRUST_IN_USUAL_OFFSETS = 1.0
TRUST_IN_GROUP = 8.0
ROUNDS = 3
UPDATES_IN_ROUND = 3
CLOSE_ENOUGH = 1e-4


def role(term: Term, design: Design) -> str:
    factor = term.factors[0]
    if len(term.factors) > 1:
        return "interaction"
    if factor.input in design.spec.offsets:
        return "offset"
    if factor.shape in ("ramp", "any"):
        return "bend"
    if factor.shape in INDICATORS:
        return "level"
    return "flag" if design.kinds.get(factor.input) == "flag" else "trend"


def precision_for(design: Design, spread: np.ndarray | float) -> np.ndarray:
    """Each column's prior precision. The intercept, and any column after the terms, is not penalised."""
    precision = np.zeros(design.matrix.shape[1])
    precision[1 : len(design.terms) + 1] = (design.scales / spread) ** 2
    return precision


def fixed_precision(design: Design) -> np.ndarray:
    if design.spec.shrinkage == "none":
        return precision_for(design, UNSHRUNK)
    return precision_for(design, np.array([WIDEST[role(term, design)] for term in design.terms]))


def groups_of(design: Design) -> np.ndarray:
    """Each term's group number. Terms with the same role in one family, category or spline share a prior."""
    entries = {entry.name: entry for entry in design.spec.inputs}

    def family(name: str, shape: str) -> str:
        entry = entries.get(name)
        if entry is None or shape in ("level", "band") or entry.form == "spline":
            return name
        return entry.family or ""

    numbers: dict[tuple[str, ...], int] = {}
    names = ((role(term, design), *(family(f.input, f.shape) for f in term.factors)) for term in design.terms)
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def fit_shrunk(
    design: Design, likelihood: Likelihood, start: np.ndarray, information: Information | None = None
) -> Optimum:
    if design.spec.shrinkage == "tuned" and design.terms:
        near = tune(design, likelihood, start)
        return settle(design, likelihood, near.params, near.precision, near.information)
    return settle(design, likelihood, start, fixed_precision(design), information)


def settle(
    design: Design,
    likelihood: Likelihood,
    start: np.ndarray,
    precision: np.ndarray,
    information: Information | None = None,
    final_hessian: bool = True,
) -> Optimum:
    """Maximises the penalised likelihood under the sign constraints, pinning coefficients held at zero."""
    tolerance = CLOSE_ENOUGH if design.spec.shrinkage == "tuned" else EXACT
    best = maximise(likelihood, start, precision, information, tolerance, final_hessian, design.signs)
    at_zero = (best.params == 0) & (design.signs * likelihood.score(best.params) < -NO_PULL)
    return replace(best, precision=np.where(at_zero, PINNED, precision))


def tune(design: Design, likelihood: Likelihood, start: np.ndarray) -> Optimum:
    roles = [role(term, design) for term in design.terms]
    usual, widest = (np.array([table[name] for name in roles]) ** 2 for table in (USUAL, WIDEST))
    groups, terms = groups_of(design), slice(1, len(roles) + 1)
    trust = np.where(np.array(roles) == "offset", TRUST_IN_USUAL_OFFSETS, TRUST_IN_USUAL)
    shared, variance = usual, usual
    params, information = start, None
    for number in range(ROUNDS):
        precision = precision_for(design, np.sqrt(variance))
        best = maximise(likelihood, params, precision, information, 5.0, final_hessian=number == 0)
        params, information = best.params, best.information
        pull = information.times(params) + likelihood.score(params)
        before = variance
        for _ in range(UPDATES_IN_ROUND):
            spread = covariance(information, precision)
            size = (spread.times(pull)[terms] * design.scales) ** 2
            learnt = (1 - precision * spread.variances)[terms].clip(0, 1)
            # A term that has earned a wider prior of its own counts for less in its group's.
            evidence = np.bincount(groups, size * shared / variance)[groups] + trust * usual
            shared = np.minimum(evidence / (np.bincount(groups, learnt)[groups] + trust), widest)
            variance = np.minimum((size + TRUST_IN_GROUP * shared) / (learnt + TRUST_IN_GROUP), widest)
            precision = precision_for(design, np.sqrt(variance))
        if np.abs(np.log(variance / before)).max() < 0.2:
            break
    return Optimum(params, best.log_likelihood, best.information, precision)
