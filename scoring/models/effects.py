"""Evaluates a regression's terms, gathered into one effect for each input or interaction.

Everything here works row by row in the model's own order of terms, never through a matrix
product, so a patient's result is the same to the last bit in any batch.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.models.column import Column, read_column
from scoring.models.terms import Encoding, Factor, Term


class Effect(NamedTuple):
    """A function of one input: at each of the column's values, and for the typical patient."""

    name: str
    column: Column
    by_value: np.ndarray
    typical: float

    def by_row(self, shift: float = 0.0) -> np.ndarray:
        return self.column.spread(self.by_value + shift if shift else self.by_value)


def effects(
    terms: Sequence[Term], encodings: Mapping[str, Encoding], frame: pd.DataFrame, per_unit: float
) -> Iterator[tuple[Effect, Effect | None]]:
    """The pieces of the log-odds: each is one input's effect, times a modifier if it is an interaction."""
    grouped: dict[tuple[object, ...], list[Term]] = defaultdict(list)
    for term in terms:
        first, *second = term.factors
        modifier = [(f.input, f.shape, f.start, f.end, f.level, f.centre) for f in second]
        grouped[first.input, *modifier].append(term)
    for group in grouped.values():
        summed = _summed(encodings, frame, [(per_unit * term.coefficient, term.factors[0]) for term in group])
        second = group[0].factors[1:]
        yield summed, _summed(encodings, frame, [(1.0, second[0])]) if second else None


def _summed(
    encodings: Mapping[str, Encoding], frame: pd.DataFrame, weighted: list[tuple[float, Factor]]
) -> Effect:
    (weight, first), *others = weighted
    column = read_column(frame, first.input, encodings[first.input])
    if all(factor.shape == "level" and not factor.centre for _, factor in weighted):
        by_value = _looked_up(column, weighted)
    else:
        by_value = weight * column.factor(first)
        for weight, factor in others:
            by_value += weight * column.factor(factor)
    return Effect(first.input, column, by_value, sum(weight * factor.mean for weight, factor in weighted))


def _looked_up(column: Column, weighted: list[tuple[float, Factor]]) -> np.ndarray:
    """The same sum for a category's levels, in one pass however many there are."""
    assert column.levels is not None
    by_level, average = np.zeros(len(column.levels)), 0.0
    for weight, factor in weighted:
        by_level[column.levels[str(factor.level)]] += weight
        average += weight * factor.mean
    by_value = np.full(len(column.values), average)
    by_value[column.known] = by_level[column.values[column.known].astype(np.intp)]
    return by_value
