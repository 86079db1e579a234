"""The information matrix (minus the Hessian), held so that thousands of practices cost little.

Each patient has one practice, so the practices' block of the matrix is diagonal. They are called the units
here, and every other parameter is shared. The units are eliminated by division, which leaves a small dense
matrix (a Schur complement), so the work grows in proportion to their number and not to its cube.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import blas, lapack

from scoring.errors import InputError

# Inputs that repeat each other leave the matrix singular to rounding; the least of these mends that.
NUDGES = (1e-13, 1e-10, 1e-7, 1e-4, 1.0)


@dataclass
class Blocks:
    """A symmetric matrix whose block for the units is diagonal."""

    shared_at: np.ndarray
    unit_at: np.ndarray
    shared: np.ndarray
    # A row for each unit, and a column for each shared parameter.
    cross: np.ndarray
    diagonal: np.ndarray
    _last_explained: tuple[np.ndarray, np.ndarray] | None = field(default=None, init=False)

    def explained_by_units(self, pivots: np.ndarray) -> np.ndarray:
        """cross' diag(1 / pivots) cross. It is the costly product, and every step of a fit asks for it."""
        last = self._last_explained
        if last is None or not np.array_equal(last[0], pivots):
            scaled = self.cross / np.sqrt(pivots)[:, None]
            last = self._last_explained = pivots, scaled.T @ scaled
        return last[1]


@dataclass(frozen=True)
class Information:
    """`blocks`, plus the outer product of each column of `updates` with itself, times its sign."""

    blocks: Blocks
    updates: np.ndarray
    update_signs: np.ndarray

    @classmethod
    def exact(cls, blocks: Blocks) -> "Information":
        return cls(blocks, np.empty((len(blocks.shared_at) + len(blocks.unit_at), 0)), np.empty(0))

    def times(self, vector: np.ndarray) -> np.ndarray:
        blocks = self.blocks
        of_shared, of_units = vector[blocks.shared_at], vector[blocks.unit_at]
        product = self.updates @ (self.update_signs * (vector @ self.updates))
        product[blocks.shared_at] += blocks.shared @ of_shared + of_units @ blocks.cross
        product[blocks.unit_at] += blocks.cross @ of_shared + blocks.diagonal * of_units
        return product

    def scaled(self, by: float) -> "Information":
        old = self.blocks
        blocks = replace(old, shared=old.shared * by, cross=old.cross * by, diagonal=old.diagonal * by)
        return Information(blocks, self.updates * np.sqrt(by), self.update_signs)

    def updated(self, step: np.ndarray, change: np.ndarray) -> "Information":
        """The BFGS update: agrees with the curvature just seen along `step`."""
        expected = self.times(step)
        seen, assumed = float(change @ step), float(expected @ step)
        if min(seen, assumed) <= 1e-14:
            return self
        updates = np.column_stack([self.updates, change / np.sqrt(seen), expected / np.sqrt(assumed)])
        return Information(self.blocks, updates, np.append(self.update_signs, [1, -1]))


class Reduced:
    """The equations (information + precision) x = right, with the units eliminated.

    The updates are carried through by the Woodbury identity. `matrix` leaves out the shared parameters'
    precision, as the search within signs adds it to one subset after another.
    """

    def __init__(self, information: Information, precision: np.ndarray) -> None:
        blocks = self.blocks = information.blocks
        self.precision = precision[blocks.shared_at]
        self.pivots = blocks.diagonal * (1 + NUDGES[0]) + precision[blocks.unit_at] + 1e-100
        unit_updates = information.updates[blocks.unit_at]
        self._unit_updates = unit_updates / self.pivots[:, None]
        self._core = np.linalg.inv(np.diag(information.update_signs) + unit_updates.T @ self._unit_updates)
        shared_updates = information.updates[blocks.shared_at] - blocks.cross.T @ self._unit_updates
        self._through_updates = self._core @ shared_updates.T
        self.matrix = shared_updates @ self._through_updates + blocks.shared
        if len(self.pivots):
            self.matrix -= blocks.explained_by_units(self.pivots)

    def solve(self, right: np.ndarray, solve_shared: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`solve_shared` takes the reduced right-hand side, and gives the shared part of the answer."""
        blocks = self.blocks
        of_units = right[blocks.unit_at]
        alone, along_updates = of_units / self.pivots, of_units @ self._unit_updates
        reduced = right[blocks.shared_at] - alone @ blocks.cross - along_updates @ self._through_updates
        answer = np.empty(len(right))
        shared = answer[blocks.shared_at] = solve_shared(reduced)
        correction = self._unit_updates @ (self._core @ along_updates + self._through_updates @ shared)
        answer[blocks.unit_at] = alone - blocks.cross @ shared / self.pivots - correction
        return answer

    def unit_variances(self, inverse_factor: np.ndarray) -> np.ndarray:
        """Each unit's own variance, plus what it takes on from the shared parameters'."""
        own = 1 / self.pivots - ((self._unit_updates @ self._core) * self._unit_updates).sum(axis=1)
        response = self.blocks.cross / self.pivots[:, None]
        if len(self._core):
            response += self._unit_updates @ self._through_updates
        whitened = blas.dtrmm(1.0, inverse_factor, response.T, lower=True, overwrite_b=True)
        return own + np.einsum("ij,ij->j", whitened, whitened)


@dataclass(frozen=True)
class Covariance:
    """As much of the estimates' covariance matrix as is needed. The whole would be too large."""

    variances: np.ndarray
    # Multiplies the whole matrix by a vector.
    times: Callable[[np.ndarray], np.ndarray]
    shared_at: np.ndarray
    # Works out the block for the shared parameters.
    shared: Callable[[], np.ndarray]

    def transformed(self, scale: float, along: np.ndarray, weights: np.ndarray) -> "Covariance":
        """The covariance of `scale` times the estimates, plus `along` times their weighted sum."""
        with_sum = self.times(weights)
        # The new matrix is scale squared times the old, plus along * other' + other * along'.
        other = scale * with_sum + along * (weights @ with_sum) / 2

        def times(vector: np.ndarray) -> np.ndarray:
            return scale**2 * self.times(vector) + along * (other @ vector) + other * (along @ vector)

        def shared() -> np.ndarray:
            added = np.outer(along[self.shared_at], other[self.shared_at])
            return scale**2 * self.shared() + added + added.T

        return Covariance(scale**2 * self.variances + 2 * along * other, times, self.shared_at, shared)


def covariance(information: Information, precision: np.ndarray) -> Covariance:
    reduced, blocks = Reduced(information, precision), information.blocks
    inverse = lapack.dtrtri(cholesky(reduced.matrix, reduced.precision), lower=True, overwrite_c=True)[0]
    variances = np.empty(len(precision))
    variances[blocks.shared_at] = np.einsum("ij,ij->j", inverse, inverse)
    if len(blocks.unit_at):
        variances[blocks.unit_at] = reduced.unit_variances(inverse)

    def times(vector: np.ndarray) -> np.ndarray:
        return reduced.solve(vector, lambda right: (inverse @ right) @ inverse)

    return Covariance(variances, times, blocks.shared_at, lambda: inverse.T @ inverse)


def solve(matrix: np.ndarray, precision: np.ndarray, right: np.ndarray) -> np.ndarray:
    return lapack.dpotrs(cholesky(matrix, precision), right, lower=True)[0]


def cholesky(matrix: np.ndarray, precision: np.ndarray) -> np.ndarray:
    for nudge in NUDGES:
        total = matrix.copy()
        np.fill_diagonal(total, np.abs(matrix.diagonal()) * (1 + nudge) + precision + 1e-100)
        factor, failed = lapack.dpotrf(total.T, lower=True, overwrite_a=True)
        if not failed:
            return factor
    raise InputError("The fit failed: an input holds numbers too large to work with.")
