"""Boosted trees as data: how they score a patient, and how the score is split among the inputs.

Each tree is symmetric: it asks everyone the same few yes-or-no questions, so it is a small table with an axis
for each question. Adding a third answer, "not known", that holds the average over the other two gives one
table that scores patients with missing values and yields exact Shapley values.
"""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel

from scoring.models.column import categories, input_of, numbers

NO, YES, NOT_KNOWN = 0, 1, 2
# Values are rounded to multiples of this. Their sums are then exact, and so the same in any batch.
GRAIN = 2.0**-40
# Trees times patients in one block, which then stays in the processor's cache.
BLOCK_CELLS = 200_000


class Question(BaseModel):
    """Whether an input is `at_least` a number, is one of some `levels`, or sorts at or after `from_level`.

    With none of these, whether it is missing.
    """

    input: str
    at_least: float | None = None
    levels: list[str] = []
    from_level: str | None = None
    # The share of patients in training for whom the answer was yes.
    share: float = 0.0
    # The answer for a missing value. Without one, that patient takes the average over both answers.
    if_missing: bool | None = None

    def includes(self, level: str) -> bool:
        return level in self.levels if self.from_level is None else level >= self.from_level


class Trees(BaseModel):
    questions: list[Question]
    # For each tree, the positions in `questions` of those that it asks. All ask the same number.
    asked: list[list[int]]
    # For each tree, the log-odds that each leaf adds. The first answer is the highest bit of a leaf's number.
    leaves: list[list[float]]

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(question.input for question in self.questions))

    @property
    def typical(self) -> float:
        """The log-odds that the trees add for a patient of whom nothing is known."""
        return float(self._tables.values.reshape(len(self.asked), -1)[:, -1].sum())

    def log_odds(self, frame: pd.DataFrame) -> np.ndarray:
        total, values = np.empty(len(frame)), self._tables.values.ravel()
        for rows, cells in self._cells(frame):
            total[rows] = values.take(cells).sum(axis=0)
        return total

    def contributions(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each input's Shapley value. A row sums to that patient's log-odds, less the typical."""
        from scipy.sparse import csr_array

        names, trees = self.inputs, np.arange(len(self.asked))
        input_asked = np.array([names.index(question.input) for question in self.questions])[self.asked]
        to_inputs = [
            csr_array((np.ones(len(trees)), (inputs, trees)), (len(names), len(trees)))
            for inputs in input_asked.T
        ]
        total = np.zeros((len(names), len(frame)))
        for rows, cells in self._cells(frame):
            for to_input, shapley in zip(to_inputs, self._tables.shapley_values, strict=True):
                total[:, rows] += to_input @ shapley.take(cells)
        return pd.DataFrame(total.T, index=frame.index, columns=names, copy=False)

    @cached_property
    def _tables(self) -> "_Tables":
        shares = np.array([question.share for question in self.questions])
        return _Tables(np.array(self.leaves), shares[self.asked])

    def _cells(self, frame: pd.DataFrame) -> Iterator[tuple[slice, np.ndarray]]:
        """For each block of patients, where each falls in each tree, as a position among all the tables."""
        given, asked = answers(self.questions, frame), np.array(self.asked)
        starts = np.arange(len(asked))[:, None] * 3 ** asked.shape[1]
        size = BLOCK_CELLS // len(asked) + 1
        for first in range(0, len(frame), size):
            rows = slice(first, first + size)
            block = given[:, rows].astype(np.uint16)
            cells = block[asked[:, 0]]
            for questions in asked.T[1:]:
                cells *= 3
                cells += block[questions]
            yield rows, starts + cells


def answers(questions: list[Question], frame: pd.DataFrame) -> np.ndarray:
    """A row for each question and a column for each patient, holding NO, YES or NOT_KNOWN."""

    # In single precision, a stored 0.7 is on the same side of a cut however it was read.
    as_numbers = cache(lambda name: numbers(frame[name]).astype(np.float32))
    as_categories = cache(lambda name: categories(frame[name]))
    missing = cache(lambda name: np.flatnonzero(input_of(frame, name).isna()))
    given = np.zeros((len(questions), len(frame)), np.uint8)
    for row, question in zip(given, questions, strict=True):
        unknown = missing(question.input)
        if question.at_least is not None:
            row[:] = as_numbers(question.input) >= np.float32(question.at_least)
        elif question.levels or question.from_level is not None:
            codes, labels = as_categories(question.input)
            row[:] = np.array([*map(question.includes, labels), False])[codes]
        row[unknown] = NOT_KNOWN if question.if_missing is None else question.if_missing
    return given


class _Tables:
    """Every tree's values in one array, with an axis for the trees and then one for each question."""

    def __init__(self, leaves: np.ndarray, shares: np.ndarray) -> None:
        trees, self.depth = shares.shape
        values = leaves.reshape(trees, *[2] * self.depth)
        for axis, share in enumerate(shares.T, 1):
            no, yes = np.split(values, 2, axis)
            average = no + (yes - no) * share.reshape(trees, *[1] * self.depth)
            values = np.concatenate([no, yes, average], axis)
        self.values = np.round(values / GRAIN) * GRAIN

    @cached_property
    def shapley_values(self) -> list[np.ndarray]:
        """For each question of a tree, its Shapley value in every cell.

        Owen's formula: it is the change on learning that answer, averaged over a chance, from 0 to 1, that
        each other answer is already known. That is a polynomial, so Gauss-Legendre quadrature is exact.
        """
        axes = range(1, self.depth + 1)
        nodes, weights = np.polynomial.legendre.leggauss(self.depth // 2 + 1)
        averaged = np.zeros_like(self.values)
        for chance, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
            blurred = self.values
            for axis in axes:
                blurred = chance * blurred + (1 - chance) * blurred.take([NOT_KNOWN], axis)
            # The question's own axis was blurred too, which scaled the change along it by the chance.
            averaged += blurred * (weight / chance)
        return [(averaged - averaged.take([NOT_KNOWN], axis)).ravel() for axis in axes]
