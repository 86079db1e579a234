"""Scores patients, and says what each input contributes.

Everything here works row by row in the model's own order of terms, never through a matrix
product, so a patient's result is the same to the last bit in any batch.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoring.models.column import UNSEEN, read_column
from scoring.models.model import Model, Term

# Short of where a risk would round to exactly 0 or 1.
LARGEST_LOG_ODDS = 35.0
BLEND_NOTE = (
    "These reasons explain the emergency admission component of the risk. "
    "The risk shown also has a component for preventable admissions."
)


@dataclass(frozen=True)
class Prediction:
    risk: np.ndarray
    risk_without_offsets: np.ndarray
    # The patient's practice (or other unit) is new to the model, and was given the average offset.
    unseen_unit: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """`typical` plus a row of `by_input` is that patient's log-odds."""

    typical: float
    by_input: pd.DataFrame
    note: str


def predict(model: Model, frame: pd.DataFrame, horizon_days: float | None = None) -> Prediction:
    own, offsets = log_odds_and_offsets(model, frame, horizon_days)
    if model.blend:
        own = model.blend.intercept + model.blend.slope * blended_log_odds(model, frame, own)
    unseen = np.zeros(len(frame), dtype=bool)
    for name in model.offsets:
        column = read_column(frame, name, model.encodings[name])
        unseen |= column.spread(column.values == UNSEEN)
    return Prediction(probability(own + offsets), probability(own), unseen)


def explain(model: Model, frame: pd.DataFrame) -> Explanation:
    typical, per_unit = typical_log_odds(model, None)
    position = {name: row for row, name in enumerate(model.encodings)}
    shares = np.zeros((len(position), len(frame)))
    for name, share in contributions(model, frame, per_unit):
        shares[position[name]] += share
    by_input = pd.DataFrame(shares.T, index=frame.index, columns=list(position), copy=False)
    return Explanation(typical, by_input, BLEND_NOTE if model.blend else "")


def log_odds_and_offsets(
    model: Model, frame: pd.DataFrame, horizon_days: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    typical, per_unit = typical_log_odds(model, horizon_days)
    own, offsets = np.full(len(frame), typical), np.zeros(len(frame))
    for name, share in contributions(model, frame, per_unit):
        total = offsets if name in model.offsets else own
        total += share
    return own, offsets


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


def contributions(model: Model, frame: pd.DataFrame, per_unit: float) -> Iterator[tuple[str, np.ndarray]]:
    """Pieces of each row's log-odds, against the typical patient, with the input each belongs to."""
    by_inputs: dict[tuple[str, ...], list[Term]] = defaultdict(list)
    for term in model.terms:
        by_inputs[tuple(factor.input for factor in term.factors)].append(term)
    for names, terms in by_inputs.items():
        columns = [read_column(frame, name, model.encodings[name]) for name in names]
        if len(names) == 1:
            effect = np.zeros(len(columns[0].values))
            for term in terms:
                factor = term.factors[0]
                effect += per_unit * term.coefficient * (columns[0].factor(factor) - factor.mean)
            yield names[0], columns[0].spread(effect)
            continue
        for term in terms:
            # Shapley's split of a product: each input's move from typical, times the other's midpoint.
            values = [column.factor(factor) for column, factor in zip(columns, term.factors, strict=True)]
            half = per_unit * term.coefficient / 2
            for one, other in ((0, 1), (1, 0)):
                move = columns[one].spread(half * (values[one] - term.factors[one].mean))
                yield names[one], move * columns[other].spread(values[other] + term.factors[other].mean)


def probability(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)))
