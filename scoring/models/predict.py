"""Scores patients, and says what each input contributes.

Everything here works row by row in the model's own order of terms, never through a matrix
product, so a patient's result is the same to the last bit in any batch.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.models.column import UNSEEN, Column, read_column
from scoring.models.model import Factor, Model, Term

# Short of where a risk would round to exactly 0 or 1.
LARGEST_LOG_ODDS = 35.0
BLEND_NOTE = (
    "These reasons explain the emergency admission component of the risk. "
    "The risk shown also has a component for preventable admissions."
)


@dataclass(frozen=True)
class Prediction:
    risk: np.ndarray
    # The same array as `risk` if the model has no offsets.
    risk_without_offsets: np.ndarray
    # The patient's practice (or other unit) is new to the model, and was given the average offset.
    unseen_unit: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """`typical` plus a row of `by_input` is that patient's log-odds."""

    typical: float
    by_input: pd.DataFrame
    note: str


class Effect(NamedTuple):
    """A function of one input: at each of the column's values, and for the typical patient."""

    name: str
    column: Column
    by_value: np.ndarray
    typical: float

    def by_row(self, shift: float = 0.0) -> np.ndarray:
        return self.column.spread(self.by_value + shift if shift else self.by_value)


def predict(model: Model, frame: pd.DataFrame, horizon_days: float | None = None) -> Prediction:
    own, offsets = log_odds_and_offsets(model, frame, horizon_days)
    if model.blend:
        own = model.blend.intercept + model.blend.slope * blended_log_odds(model, frame, own)
    unseen = np.zeros(len(frame), dtype=bool)
    for name in model.offsets:
        column = read_column(frame, name, model.encodings[name])
        unseen |= column.spread(column.values == UNSEEN)
    without = probability(own)
    return Prediction(probability(own + offsets) if model.offsets else without, without, unseen)


def explain(model: Model, frame: pd.DataFrame) -> Explanation:
    typical, per_unit = typical_log_odds(model, None)
    position = {name: row for row, name in enumerate(model.encodings)}
    shares = np.zeros((len(position), len(frame)))
    for effect, modifier in effects(model, frame, per_unit):
        if modifier is None:
            shares[position[effect.name]] += effect.by_row(-effect.typical)
            continue
        # Shapley's split of a product: each input's move from typical, times the other's midpoint.
        for one, other in ((effect, modifier), (modifier, effect)):
            shares[position[one.name]] += one.by_row(-one.typical) * other.by_row(other.typical) / 2
    by_input = pd.DataFrame(shares.T, index=frame.index, columns=list(position), copy=False)
    return Explanation(typical, by_input, BLEND_NOTE if model.blend else "")


def log_odds_and_offsets(
    model: Model, frame: pd.DataFrame, horizon_days: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    typical, per_unit = typical_log_odds(model, horizon_days)
    totals, constants = (np.zeros(len(frame)), np.zeros(len(frame))), [typical, 0.0]
    for effect, modifier in effects(model, frame, per_unit):
        part = int(effect.name in model.offsets)
        total, column = totals[part], effect.column
        if modifier is None:
            # Measured from the first value, rows that have it add exactly nothing and can be skipped.
            first = float(effect.by_value[0])
            total[column.rows] += (effect.by_value - first if first else effect.by_value)[column.codes]
            constants[part] += first - effect.typical
        else:
            total += effect.by_row() * modifier.by_row()
            constants[part] -= effect.typical * modifier.typical
    for total, constant in zip(totals, constants, strict=True):
        if constant:
            total += constant
    return totals


def blended_log_odds(model: Model, frame: pd.DataFrame, own: np.ndarray) -> np.ndarray:
    """Log-odds of the weighted sum of the two components' risks, before recalibration."""
    assert model.blend
    weight = model.blend.own_weight
    risk = weight * probability(own) + (1 - weight) * predict(model.blend.other, frame).risk
    return np.log(risk / (1 - risk))


def typical_log_odds(model: Model, horizon_days: float | None) -> tuple[float, float]:
    """The log-odds with every factor at its mean, and the log-odds that one unit of a term adds."""
    total = model.intercept + math.fsum(
        term.coefficient * math.prod(factor.mean for factor in term.factors) for term in model.terms
    )
    horizon = horizon_days or model.horizon_days
    if model.log_scale is None:
        return total, 1.0
    assert horizon
    scale = math.exp(model.log_scale)
    return (math.log(horizon) - total) / scale, -1 / scale


def effects(model: Model, frame: pd.DataFrame, per_unit: float) -> Iterator[tuple[Effect, Effect | None]]:
    """The pieces of the log-odds: each is one input's effect, times a modifier if it is an interaction."""
    alike: dict[tuple[object, ...], list[Term]] = defaultdict(list)
    for term in model.terms:
        first, *second = term.factors
        alike[first.input, *((f.input, f.shape, f.start, f.end, f.level, f.centre) for f in second)].append(
            term
        )
    for terms in alike.values():
        summed = _summed(model, frame, [(per_unit * term.coefficient, term.factors[0]) for term in terms])
        second = terms[0].factors[1:]
        yield summed, _summed(model, frame, [(1.0, second[0])]) if second else None


def _summed(model: Model, frame: pd.DataFrame, weighted: list[tuple[float, Factor]]) -> Effect:
    (weight, first), *others = weighted
    column = read_column(frame, first.input, model.encodings[first.input])
    by_value = weight * column.factor(first)
    for weight, factor in others:
        by_value += weight * column.factor(factor)
    return Effect(first.input, column, by_value, sum(weight * factor.mean for weight, factor in weighted))


def probability(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)))
