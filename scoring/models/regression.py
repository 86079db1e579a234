"""A model whose log-odds are a sum of terms: logistic, additive, log-logistic, or a blend of two."""

import math
from array import array
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PlainSerializer, PlainValidator

from scoring.models.column import UNSEEN, read_column
from scoring.models.effects import effects
from scoring.models.model import Equation, Explanation, Model, Prediction, logit, probability
from scoring.models.terms import Encoding, Term

# A list in JSON. In memory, a list of Python floats would take four times the room.
Numbers = Annotated[
    array, PlainValidator(lambda row: array("d", row)), PlainSerializer(array.tolist, list[float])
]
BLEND_NOTE = (
    "These reasons explain the emergency admission component of the risk. "
    "The risk shown also has a component for preventable admissions."
)
SUM = (
    "S is the intercept plus each term times its coefficient. A flag, band or category is 0 or 1; "
    "a “rise” climbs evenly from 0 to 1 between its ends, and a “fall” does the reverse; "
    "numbers are held within the range fitted on."
)


class Blend(BaseModel):
    """Risk as the recalibrated, weighted sum of the model's own risk and a second model's."""

    other: "Regression"
    own_weight: float
    intercept: float = 0.0
    slope: float = 1.0


class Regression(Model):
    kind: Literal["regression"] = "regression"
    encodings: dict[str, Encoding]
    intercept: float
    terms: list[Term]
    # Set for a log-logistic model, whose intercept and terms then sum to the log of the median days.
    log_scale: float | None = None
    # Lower triangle, over the intercept, the terms, then log_scale. Empty where the method gives none.
    # The offset with the most levels has no columns in it, and each of its rows holds only its variance.
    covariance: list[Numbers] = Field(default_factory=list)
    blend: Blend | None = None
    log_likelihood: float | None = None
    # Whether the coefficients are a paper's, and so were not estimated here.
    from_paper: bool = False

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for part in self._components() for name in part.encodings))

    def predict(self, frame: pd.DataFrame, horizon_days: float | None = None) -> Prediction:
        own, offsets = self.log_odds_and_offsets(frame, horizon_days)
        if self.blend:
            own = self.blend.intercept + self.blend.slope * self.blended_log_odds(frame, own)
        without, unseen = probability(own), self.unseen_units(frame)
        return Prediction(probability(own + offsets) if self.offsets else without, without, unseen)

    def unseen_units(self, frame: pd.DataFrame) -> np.ndarray:
        unseen = np.zeros(len(frame), dtype=bool)
        for name in self.offsets:
            column = read_column(frame, name, self.encodings[name])
            unseen |= column.spread(column.values == UNSEEN)
        return unseen

    def explain(self, frame: pd.DataFrame) -> Explanation:
        typical, per_unit = self._typical_log_odds(None)
        position = {name: row for row, name in enumerate(self.encodings)}
        shares = np.zeros((len(position), len(frame)))
        for effect, modifier in effects(self.terms, self.encodings, frame, per_unit):
            if modifier is None:
                shares[position[effect.name]] += effect.by_row(-effect.typical)
                continue
            # The Shapley values of a product: each input's distance from its typical value, times the mean of
            # the other's actual and typical values.
            for one, other in ((effect, modifier), (modifier, effect)):
                shares[position[one.name]] += one.by_row(-one.typical) * other.by_row(other.typical) / 2
        by_input = pd.DataFrame(shares.T, index=frame.index, columns=list(position), copy=False)
        no_adjustments = pd.DataFrame(index=frame.index, dtype=float)
        return Explanation(typical, by_input, no_adjustments, BLEND_NOTE if self.blend else "")

    def describe(self, labels: Mapping[str, str]) -> list[Equation]:
        if not (blend := self.blend):
            return [Equation("Equation", f"Risk = {self._formula()}", self._labelled_terms(labels))]
        blended = (
            f"With p = {blend.own_weight:.6g} × A + {1 - blend.own_weight:.6g} × B, "
            f"the log-odds of the risk are {blend.intercept:.6g} + {blend.slope:.6g} × ln(p ÷ (1 − p))."
        )
        other = blend.other
        return [
            Equation(
                "Equation, first part", f"A = {self._formula()} {blended}", self._labelled_terms(labels)
            ),
            Equation("Equation, second part", f"B = {other._formula()}", other._labelled_terms(labels)),
        ]

    def levels(self, name: str) -> list[str]:
        encodings = [part.encodings[name] for part in self._components() if name in part.encodings]
        return list(dict.fromkeys(level for encoding in encodings for level in encoding.levels or []))

    def rename_levels(self, name: str, renamed: Mapping[str, str]) -> None:
        for part in self._components():
            if (encoding := part.encodings.get(name)) and encoding.levels:
                encoding.levels = [renamed.get(level, level) for level in encoding.levels]
            for factor in (factor for term in part.terms for factor in term.factors):
                if factor.input == name and factor.level is not None:
                    factor.level = renamed.get(factor.level, factor.level)

    def drop_uncertainty(self) -> None:
        for part in self._components():
            part.covariance = []

    def log_odds_and_offsets(
        self, frame: pd.DataFrame, horizon_days: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds without the offsets, and what the offsets add. A blend's other half is left out."""
        typical, per_unit = self._typical_log_odds(horizon_days)
        totals, constants = (np.zeros(len(frame)), np.zeros(len(frame))), [typical, 0.0]
        for effect, modifier in effects(self.terms, self.encodings, frame, per_unit):
            part = int(effect.name in self.offsets)
            total, column = totals[part], effect.column
            if modifier is None:
                # Effects are taken relative to the first value, so the rows that have it can be skipped.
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

    def blended_log_odds(self, frame: pd.DataFrame, own: np.ndarray) -> np.ndarray:
        """Log-odds of the weighted sum of the two components' risks, before recalibration."""
        assert self.blend
        weight = self.blend.own_weight
        return logit(weight * probability(own) + (1 - weight) * self.blend.other.predict(frame).risk)

    def _components(self) -> Iterator["Regression"]:
        yield self
        if self.blend:
            yield self.blend.other

    def _typical_log_odds(self, horizon_days: float | None) -> tuple[float, float]:
        """The log-odds with every factor at its mean, and the log-odds that one unit of a term adds."""
        total = self.intercept + math.fsum(
            term.coefficient * math.prod(factor.mean for factor in term.factors) for term in self.terms
        )
        horizon = horizon_days or self.horizon_days
        if self.log_scale is None:
            return total, 1.0
        assert horizon
        scale = math.exp(self.log_scale)
        return (math.log(horizon) - total) / scale, -1 / scale

    def _formula(self) -> str:
        if self.log_scale is None:
            return f"1 ÷ (1 + exp(−S)), where {SUM}"
        return (
            f"1 ÷ (1 + exp((S − ln {self.horizon_days:g}) ÷ {math.exp(self.log_scale):.6g})), where {SUM} "
            "S is the log of the median days to the outcome, so a negative coefficient raises the risk."
        )

    def _labelled_terms(self, labels: Mapping[str, str]) -> pd.DataFrame:
        table = coefficient_table(self)[["term", "estimate", "se", "people"]]
        table.loc[1 : len(self.terms), "term"] = [
            " × ".join(
                ": ".join(filter(None, [labels.get(f.input, f.input), f.detail])) for f in term.factors
            )
            for term in self.terms
        ]
        return table


def coefficient_table(model: Regression) -> pd.DataFrame:
    """One row for each estimate. An interaction is listed under its first input."""
    rows = [("Intercept", "", "", model.intercept)]
    for term in model.terms:
        first = term.factors[0]
        detail = term.name.removeprefix(first.input).removeprefix(":").strip()
        rows.append((term.name, first.input, detail, term.coefficient))
    if model.log_scale is not None:
        rows.append(("Log(scale)", "", "", model.log_scale))
    table = pd.DataFrame(rows, columns=["term", "input", "detail", "estimate"])
    table["se"] = np.sqrt([max(row[-1], 0) for row in model.covariance]) if model.covariance else np.nan
    table["offset"] = table["input"].isin(model.offsets)
    # A paper's coefficients say nothing of the people here.
    people = [model.patients if model.from_paper else term.people for term in model.terms]
    table["people"] = math.inf
    table.loc[1 : len(people), "people"] = people
    return table
