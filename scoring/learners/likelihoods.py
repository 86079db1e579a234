"""Log-likelihoods of a linear predictor, with analytic derivatives."""

from typing import Protocol

import numpy as np

from scoring.learners.information import Information
from scoring.learners.matrix import Matrix


class Likelihood(Protocol):
    """Named as statsmodels names them."""

    def loglike(self, params: np.ndarray) -> float: ...
    def score(self, params: np.ndarray) -> np.ndarray: ...
    def information(self, params: np.ndarray) -> Information: ...


class Binomial:
    """Each row has `events` out of `trials`, either of which may be weighted."""

    def __init__(
        self,
        matrix: Matrix,
        events: np.ndarray,
        trials: np.ndarray,
        offset: np.ndarray | float = 0,
    ) -> None:
        self.matrix, self.events, self.trials, self.offset = matrix, events, trials, offset
        self.at = np.empty(0)

    def move_to(self, params: np.ndarray) -> None:
        if not np.array_equal(params, self.at):
            self.at = params.copy()
            predictor = self.matrix.matvec(params) + self.offset
            cumulant, self.mean = self.cumulant_and_mean(predictor)
            self.value = float(self.events @ predictor - self.trials @ cumulant)

    def cumulant_and_mean(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        held = np.minimum(predictor, 40)
        odds = np.exp(held)
        return np.log1p(odds) + (predictor - held), odds / (1 + odds)

    def variance(self) -> np.ndarray:
        return self.mean * (1 - self.mean)

    def loglike(self, params: np.ndarray) -> float:
        self.move_to(params)
        return self.value

    def score(self, params: np.ndarray) -> np.ndarray:
        self.move_to(params)
        return self.matrix.transpose_matvec(self.events - self.trials * self.mean)

    def information(self, params: np.ndarray) -> Information:
        self.move_to(params)
        return Information.exact(self.matrix.sandwich(self.trials * self.variance()))


class Poisson(Binomial):
    """Each row has `events` among `trials` people."""

    def cumulant_and_mean(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rate = np.exp(np.minimum(predictor, 300))
        return rate, rate

    def variance(self) -> np.ndarray:
        return self.mean
