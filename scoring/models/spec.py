"""What to fit: the `[model]` table of a recipe."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, FiniteFloat, field_validator, model_validator

from scoring.models.burden import Direction

Form = Literal["linear", "log", "square", "bands", "spline", "category"]
# A published model's figures: one for each band or category, or one for each unit of a linear input.
Figures = list[FiniteFloat] | dict[str, FiniteFloat]


class Input(BaseModel):
    """One input, or a family of them, and how it enters the model."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    # Left out, the learner chooses by the kind of input. "square" is the value and its square.
    form: Form | None = None
    # Each cut starts a band; values under the first make band 0.
    cuts: list[float] = []
    # The band number or category that the others are compared with.
    reference: int | str | None = None
    # "average" takes the average effect, raised if those lacking the value ran a higher risk.
    # "own" is an effect of its own, which may go either way.
    # The others stand in a value: the mean, the highest (days since something that never was), a number.
    missing: Literal["average", "own", "mean", "highest"] | float = "average"
    odds_ratios: Figures | None = None
    coefficients: Figures | None = None
    points: Figures | None = None
    required: bool = False
    # Inputs of one family are shrunk alike.
    family: str | None = None
    # Left out, Riskboard's own learners take it from what the input measures, and the others allow any.
    direction: Direction | None = None

    @property
    def sign(self) -> int:
        """1 if a higher value may only raise the risk, -1 if it may only lower it, and otherwise 0."""
        return {"increasing": 1, "decreasing": -1}.get(self.direction or "any", 0)

    @property
    def weights(self) -> Figures:
        """What a published model adds to its log-odds, or to its points."""
        if isinstance(self.odds_ratios, dict):
            return {level: math.log(ratio) for level, ratio in self.odds_ratios.items()}
        return self.coefficients or self.points or [math.log(ratio) for ratio in self.odds_ratios or []]

    @model_validator(mode="after")
    def consistent(self) -> Self:
        if (self.form == "bands") != bool(self.cuts) or self.cuts != sorted(set(self.cuts)):
            raise ValueError(f'{self.name}: form = "bands" goes with cuts in rising order')
        if self.cuts and self.reference not in (None, *range(len(self.cuts) + 1)):
            raise ValueError(f"{self.name}: reference is a band number from 0 to {len(self.cuts)}")
        if self.sign and self.form == "category":
            raise ValueError(f"{self.name}: categories have no order, so they can have no direction")
        given = [key for key in ("odds_ratios", "coefficients", "points") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"{self.name}: give only one of {' and '.join(given)}")
        ratios = self.odds_ratios
        expected = 2 if self.form == "square" and not ratios else len(self.cuts) + 1
        for key in given:
            if isinstance(figures := getattr(self, key), list) and len(figures) != expected:
                raise ValueError(f"{self.name}: expected {expected} {key}, found {len(figures)}")
        if ratios and min(ratios.values() if isinstance(ratios, dict) else ratios) <= 0:
            raise ValueError(f"{self.name}: odds_ratios must be above 0")
        return self


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # A name in `learners.registry`, which checks that the rest suits it.
    learner: str
    inputs: list[Input]
    interactions: list[tuple[str, str]] = []
    offsets: list[str] = []
    # "tuned" learns how much to shrink from the training data; "weak" only tames thin cells.
    shrinkage: Literal["tuned", "weak", "none"] = "tuned"
    # With either of these a published model is given whole, and nothing is estimated.
    intercept: FiniteFloat | None = None
    # The risk for 0 points, 1 point and so on.
    risk_by_points: list[float] = []

    @field_validator("inputs", mode="before")
    @classmethod
    def bare_names(cls, inputs: Any) -> Any:
        if not isinstance(inputs, list | tuple):
            return inputs
        return [{"name": entry} if isinstance(entry, str) else entry for entry in inputs]

    @model_validator(mode="after")
    def consistent(self) -> Self:
        if repeated := sorted({name for name in self.names if self.names.count(name) > 1}):
            raise ValueError(f"named twice among inputs and offsets: {', '.join(repeated)}")
        if self.risk_by_points and self.intercept is not None:
            raise ValueError("give intercept or risk_by_points, not both")
        if any(bool(entry.points) != bool(self.risk_by_points) for entry in self.inputs):
            raise ValueError("with risk_by_points, and only then, every input has points")
        if self.intercept is None and any(entry.coefficients for entry in self.inputs):
            raise ValueError("coefficients need an intercept; to have it set locally, give odds_ratios")
        risks = self.risk_by_points
        if risks != sorted(risks) or not all(0 < risk < 1 for risk in risks):
            raise ValueError("risk_by_points are risks between 0 and 1, in rising order: 0.02 for 2%")
        if self.given_whole and any(entry.form == "spline" for entry in self.inputs):
            raise ValueError("a published model cannot have a spline")
        return self

    @property
    def given_whole(self) -> bool:
        return self.intercept is not None or bool(self.risk_by_points)

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.inputs] + self.offsets

    def resolved(self, members: Callable[[str], Sequence[str]]) -> "Spec":
        """A copy with each family name expanded by `members(name)`, and unavailable inputs dropped.

        An input named on its own keeps its own form, even when its family is listed too.
        """
        offsets = [name for name in self.offsets if members(name)]
        named = set(self.names)
        inputs: dict[str, Input] = {}
        for entry in self.inputs:
            for name in members(entry.name):
                if name == entry.name:
                    inputs[name] = entry
                elif name not in named and name not in inputs:
                    inputs[name] = entry.model_copy(
                        update={"name": name, "family": entry.family or entry.name}
                    )
        pairs = [
            (first, second)
            for left, right in self.interactions
            for first, second in product(members(left), members(right))
            if first != second and first in inputs and second in inputs
        ]
        return self.model_copy(
            update={"inputs": [*inputs.values()], "interactions": [*dict.fromkeys(pairs)], "offsets": offsets}
        )

    def with_directions(self, usual: Callable[[str], Direction]) -> "Spec":
        """A copy in which each input that has no direction takes `usual(name)`."""
        inputs = [e.model_copy(update={"direction": e.direction or usual(e.name)}) for e in self.inputs]
        return self.model_copy(update={"inputs": inputs})

    def renamed(self, names: Mapping[str, str]) -> "Spec":
        inputs = [
            entry.model_copy(update={"name": names.get(entry.name, entry.name)}) for entry in self.inputs
        ]
        pairs = [(names.get(left, left), names.get(right, right)) for left, right in self.interactions]
        return self.model_copy(update={"inputs": inputs, "interactions": pairs})

    def only(self, names: Collection[str]) -> "Spec":
        return self.resolved(lambda name: [name] if name in names else [])
