"""A model whose risk is kept in line with those of outcomes that contain its own, or that it contains.

An emergency admission is an admission, so the risk of any admission is never allowed below that of an
emergency one. The model carries a copy of each model that bounds it, so it still needs only one
patient's inputs.
"""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from scoring.models.ensemble import Ensemble
from scoring.models.model import Equation, Explanation, Model, Prediction, logit
from scoring.models.regression import Regression

# Every kind of model that a learner returns.
LearntModel = Regression | Ensemble
Side = Literal["floor", "ceiling"]


def within(side: Side, risk: np.ndarray, limit: np.ndarray) -> np.ndarray:
    return np.maximum(risk, limit) if side == "floor" else np.minimum(risk, limit)


class Bound(BaseModel):
    side: Side
    # The other model's title.
    title: str
    model: "LearntModel | Bounded"

    @classmethod
    def of(cls, model: Model, side: Side, title: str) -> "Bound":
        copy = model.model_copy(deep=True)
        copy.drop_uncertainty()
        return cls.model_validate({"side": side, "title": title, "model": copy})

    @property
    def wording(self) -> str:
        return f"{'Raised' if self.side == 'floor' else 'Lowered'} to match the risk of “{self.title}”"


class Bounded(Model):
    kind: Literal["bounded"] = "bounded"
    own: LearntModel
    bounds: list[Bound]

    @classmethod
    def around(cls, own: Model, bounds: list[Bound]) -> "Bounded":
        shared = {name: getattr(own, name) for name in Model.model_fields}
        return cls.model_validate(shared | {"own": own, "bounds": bounds})

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for part in self._parts() for name in part.inputs))

    def predict(self, frame: pd.DataFrame, horizon_days: float | None = None) -> Prediction:
        made = self.own.predict(frame)
        for bound in self.bounds:
            limit = bound.model.predict(frame)
            made = Prediction(
                within(bound.side, made.risk, limit.risk),
                within(bound.side, made.risk_without_offsets, limit.risk_without_offsets),
                made.unseen_unit,
            )
        return made

    def explain(self, frame: pd.DataFrame) -> Explanation:
        own, risk = self.own.explain(frame), self.own.predict(frame).risk
        adjustments = own.adjustments.copy()
        for bound in self.bounds:
            before, risk = risk, within(bound.side, risk, bound.model.predict(frame).risk)
            # Two models may share a title.
            adjustments[bound.wording] = adjustments.get(bound.wording, 0.0) + logit(risk) - logit(before)
        return Explanation(own.typical, own.by_input, adjustments, own.note)

    def describe(self, labels: Mapping[str, str]) -> list[Equation]:
        first, *rest = self.own.describe(labels)
        rules = [
            f"Where the risk of “{bound.title}” is {'higher' if bound.side == 'floor' else 'lower'}, "
            "that risk is used instead."
            for bound in self.bounds
        ]
        return [first._replace(formula=" ".join([first.formula, *rules])), *rest]

    def levels(self, name: str) -> list[str]:
        return list(dict.fromkeys(level for part in self._parts() for level in part.levels(name)))

    def rename_levels(self, name: str, renamed: Mapping[str, str]) -> None:
        for part in self._parts():
            part.rename_levels(name, renamed)

    def drop_uncertainty(self) -> None:
        for part in self._parts():
            part.drop_uncertainty()

    def _parts(self) -> Iterator[Model]:
        yield self.own
        yield from (bound.model for bound in self.bounds)


def unbounded(model: Model) -> Model:
    """The model as its learner fitted it."""
    return model.own if isinstance(model, Bounded) else model


def explain_known_risk(model: Model, patient: pd.DataFrame, risk: float) -> Explanation:
    """As `model.explain`, for one patient. The bounding models are run only if a bound moved this risk."""
    own = unbounded(model).explain(patient)
    log_odds = own.typical + own.by_input.to_numpy().sum() + own.adjustments.to_numpy().sum()
    if isinstance(model, Bounded) and not np.isclose(log_odds, logit(np.array(risk)), rtol=0, atol=1e-9):
        return model.explain(patient)
    return own
