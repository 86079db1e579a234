"""The one optimiser: damped Newton steps on a concave log-likelihood with a ridge penalty."""

from dataclasses import dataclass

import numpy as np

from scoring.errors import InputError
from scoring.learners.information import Information, Reduced, solve
from scoring.learners.likelihoods import Likelihood

MOST_STEPS = 200
MOST_HALVINGS = 50
# The tolerance, as twice the log-likelihood still to be gained. Its square root bounds each estimate's error,
# in standard errors.
EXACT = 1e-12
# A Hessian costs many gradients, so it is kept, and updated, while each step gains this much on the last.
GOOD_PROGRESS = 0.3
# As a precision, this holds a coefficient at zero.
PINNED = 1e14
MOST_PIVOTS = 5000
BLOCK_TRIES = 5
# A gradient under this is rounding.
NO_PULL = 1e-8
UNSETTLED = "The fit did not settle. Turn shrinkage on, or leave out inputs that repeat others."


@dataclass(frozen=True)
class Optimum:
    params: np.ndarray
    log_likelihood: float
    # Of the likelihood alone, without the penalty.
    information: Information
    precision: np.ndarray

    @property
    def penalised(self) -> float:
        return self.log_likelihood - float(self.precision @ self.params**2) / 2


def maximise(
    likelihood: Likelihood,
    start: np.ndarray,
    precision: np.ndarray,
    information: Information | None = None,
    tolerance: float = EXACT,
    final_hessian: bool = True,
    signs: np.ndarray | None = None,
) -> Optimum:
    """`information` is a guess at minus the Hessian, from a fit nearby.

    A coefficient stays at or above zero where `signs` is 1, and at or below it where `signs` is -1.
    """

    def objective(params: np.ndarray) -> float:
        return likelihood.loglike(params) - float(precision @ params**2) / 2

    if signs is not None:
        start = np.where(signs * start < 0, 0, start)
    params, value, score = start, objective(start), likelihood.score(start)
    fresh, last_gain = False, np.inf
    for _ in range(MOST_STEPS):
        if information is None:
            information, fresh = likelihood.information(params), True
        gradient = score - precision * params
        step = newton_step(information, precision, gradient, params, signs)
        gain = float(gradient @ step)
        if gain < tolerance:
            break
        if not fresh and gain > GOOD_PROGRESS * last_gain:
            information = None
            continue
        rounding = 1e-13 * (1 + abs(value))
        for _ in range(MOST_HALVINGS):
            if (reached := objective(params + step)) >= value + 0.1 * float(gradient @ step) - rounding:
                break
            step = step / 2
        else:
            if fresh:
                break
            information = None
            continue
        params, value, last_gain, fresh = params + step, reached, gain, False
        previous, score = score, likelihood.score(params)
        information = information.updated(step, previous - score)
    else:
        raise InputError(UNSETTLED)
    if final_hessian and not fresh:
        information = likelihood.information(params)
    return Optimum(params, likelihood.loglike(params), information, precision)


def newton_step(
    information: Information,
    precision: np.ndarray,
    gradient: np.ndarray,
    params: np.ndarray,
    signs: np.ndarray | None,
) -> np.ndarray:
    reduced, shared = Reduced(information, precision), information.blocks.shared_at

    def shared_step(pull: np.ndarray) -> np.ndarray:
        if signs is None or not signs.any():
            return solve(reduced.matrix, reduced.precision, pull)
        return step_within_signs(reduced.matrix, reduced.precision, pull, params[shared], signs[shared])

    return reduced.solve(gradient, shared_step)


def step_within_signs(
    information: np.ndarray,
    precision: np.ndarray,
    gradient: np.ndarray,
    params: np.ndarray,
    signs: np.ndarray,
) -> np.ndarray:
    """The Newton step that keeps each coefficient's sign.

    Those with no sign are eliminated first (a Schur complement), so that the search among the others does not
    factorise them again and again.
    """
    signed, rest = np.flatnonzero(signs), np.flatnonzero(signs == 0)
    cross = information[np.ix_(rest, signed)]
    solved = solve(information[np.ix_(rest, rest)], precision[rest], np.column_stack([gradient[rest], cross]))
    alone, response = solved[:, 0], solved[:, 1:]
    step = np.empty(len(params))
    step[signed] = _pivoted_step(
        information[np.ix_(signed, signed)] - cross.T @ response,
        precision[signed],
        gradient[signed] - cross.T @ alone,
        params[signed],
        signs[signed],
    )
    step[rest] = alone - response @ step[signed]
    return step


def _pivoted_step(
    information: np.ndarray,
    precision: np.ndarray,
    gradient: np.ndarray,
    params: np.ndarray,
    signs: np.ndarray,
) -> np.ndarray:
    """Block principal pivoting, for coefficients that all have a sign.

    It guesses which end at zero and solves for the rest. Then it holds those that crossed zero and frees
    those that pull away from it, until none does either.
    """
    held = (params == 0) & (signs * gradient <= 0)
    fewest_wrong, tries_left = len(params) + 1, 0
    for _ in range(MOST_PIVOTS):
        free = np.flatnonzero(~held)
        step = np.where(held, -params, 0)
        remaining = gradient - information @ step
        if len(free):
            step[free] = solve(information[np.ix_(free, free)], precision[free], remaining[free])
        pull = gradient - information @ step - precision * step
        wrong = np.flatnonzero(np.where(held, signs * pull > NO_PULL, signs * (params + step) < 0))
        if not len(wrong):
            return step
        # Swapping them all at once can cycle. Swapping only the last cannot, but is slow.
        tries_left = BLOCK_TRIES if len(wrong) < fewest_wrong else tries_left - 1
        fewest_wrong = min(fewest_wrong, len(wrong))
        swapped = wrong if tries_left > 0 else wrong[-1:]
        held[swapped] = ~held[swapped]
    raise InputError(UNSETTLED)
