"""A fitted model. It is plain JSON and holds no patient's row."""

import math
from array import array
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, PlainSerializer, PlainValidator

from scoring.models.spec import Learner

Shape = Literal["linear", "log", "square", "any", "ramp", "band", "level", "missing"]
# A list in JSON. With thousands of practices, lists of Python floats would take 100 MB for each model.
Numbers = Annotated[
    array, PlainValidator(lambda row: array("d", row)), PlainSerializer(array.tolist, list[float])
]


class Encoding(BaseModel):
    """How one input's values are read."""

    # The categories seen in training; None for a number.
    levels: list[str] | None = None
    # Numbers beyond these are held at them.
    low: float = 0.0
    high: float = 0.0
    # Stands in for a missing number. Without it, a missing value takes the average effect.
    fill: float | None = None


class Factor(BaseModel):
    """One function of one input."""

    input: str
    shape: Shape
    # A band is start <= value < end. A ramp climbs from 0 at start to 1 at end.
    start: float | None = None
    end: float | None = None
    level: str | None = None
    # Subtracted from the function; interactions use it so that main effects keep their meaning.
    centre: float = 0.0
    # The factor's mean in training: the typical patient's, and that of one whose value is unknown.
    mean: float = 0.0
    # The fewest people who set it apart: those with it, those without, or those of its reference band.
    people: int = 0

    @property
    def detail(self) -> str:
        if self.shape == "band":
            if self.start is None:
                return f"under {self.end:g}"
            return f"{self.start:g} or more" if self.end is None else f"{self.start:g} to under {self.end:g}"
        if self.shape == "ramp":
            return f"rise from {self.start:g} to {self.end:g}"
        words = {"linear": "", "log": "log(1 + value)", "square": "squared", "any": "above 0"}
        detail = self.level if self.level is not None else words.get(self.shape, "not recorded")
        return f"{detail or 'value'} less {self.centre:.6g}" if self.centre else detail


class Term(BaseModel):
    """A coefficient times one factor, or times the product of two."""

    factors: list[Factor]
    coefficient: float = 0.0

    @property
    def people(self) -> int:
        return min(factor.people for factor in self.factors)

    @property
    def name(self) -> str:
        return " × ".join(f"{f.input}: {f.detail}" if f.detail else f.input for f in self.factors)


class Blend(BaseModel):
    """Risk as the recalibrated, weighted sum of the model's own risk and a second model's."""

    other: "Model"
    own_weight: float
    intercept: float = 0.0
    slope: float = 1.0


class Model(BaseModel):
    learner: Learner
    horizon_days: float | None = None
    encodings: dict[str, Encoding]
    # Inputs, such as the practice, that shift the risk but are left out of comparisons between units.
    offsets: list[str] = []
    intercept: float
    terms: list[Term]
    # Set for a log-logistic model, whose intercept and terms then sum to the log of the median days.
    log_scale: float | None = None
    # Lower triangle, over the intercept, the terms, then log_scale. Empty where the method gives none.
    covariance: list[Numbers] = []
    blend: Blend | None = None
    log_likelihood: float | None = None
    parameters: int = 0
    # What the parameters amount to after shrinkage.
    effective_parameters: float = 0.0
    patients: int = 0
    events: int = 0
    provenance: dict[str, Any] = {}

    @property
    def inputs(self) -> list[str]:
        return list(self.encodings | (self.blend.other.encodings if self.blend else {}))


def coefficient_table(model: Model) -> pd.DataFrame:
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
    people = [model.patients if model.learner == "published" else term.people for term in model.terms]
    table["people"] = [math.inf, *people, *[math.inf] * (model.log_scale is not None)]
    return table
