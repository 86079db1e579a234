"""A blend of an additive model and boosted trees, calibrated so that the highest risks are not overstated."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Literal, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel

from scoring.models.model import Equation, Explanation, Model, Prediction, probability
from scoring.models.regression import SUM, Regression
from scoring.models.trees import Trees

INPUTS_NAMED = 10
Score = TypeVar("Score", float, np.ndarray)


class Curve(BaseModel):
    """From a score to log-odds: a rising line with one bend."""

    intercept: float = 0.0
    slope: float = 1.0
    bend: float = 0.0
    slope_above: float = 1.0

    def log_odds(self, score: np.ndarray) -> np.ndarray:
        below, above = np.minimum(score, self.bend), np.maximum(score - self.bend, 0)
        return self.intercept + self.slope * below + self.slope_above * above

    def slope_between(self, start: float, ends: np.ndarray) -> np.ndarray:
        above = np.maximum(ends, self.bend) - max(start, self.bend)
        share_above = np.divide(above, ends - start, out=np.zeros(len(ends)), where=ends != start)
        return self.slope + (self.slope_above - self.slope) * share_above


class Ensemble(Model):
    kind: Literal["ensemble"] = "ensemble"
    # It also holds the offsets, which count in full whatever the weights.
    additive: Regression
    trees: Trees | None = None
    trees_weight: float = 0.0
    curve: Curve = Curve()

    @classmethod
    def of(cls, additive: Regression, trees: Trees | None, weight: float, curve: Curve) -> "Ensemble":
        shared = {name: getattr(additive, name) for name in Model.model_fields}
        return cls(**shared, additive=additive, trees=trees, trees_weight=weight, curve=curve)

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(self.additive.inputs + (self.trees.inputs if self.trees else [])))

    def score_and_offsets(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        score, offsets = self.additive.log_odds_and_offsets(frame)
        if self.trees:
            score = blended(score, self.trees.log_odds(frame), self.trees_weight)
        return score, offsets

    def predict(self, frame: pd.DataFrame, horizon_days: float | None = None) -> Prediction:
        score, offsets = self.score_and_offsets(frame)
        without = probability(self.curve.log_odds(score))
        risk = probability(self.curve.log_odds(score + offsets)) if self.offsets else without
        return Prediction(risk, without, self.additive.unseen_units(frame))

    def explain(self, frame: pd.DataFrame) -> Explanation:
        additive = self.additive.explain(frame)
        typical, shares = additive.typical, additive.by_input.to_numpy().T
        names = self.inputs
        if self.trees:
            typical = blended(typical, self.trees.typical, self.trees_weight)
            weights = [1 if name in self.offsets else 1 - self.trees_weight for name in additive.by_input]
            shares = np.pad(shares * np.array(weights)[:, None], [(0, len(names) - len(shares)), (0, 0)])
            for name, of_trees in self.trees.contributions(frame).items():
                shares[names.index(str(name))] += self.trees_weight * of_trees.to_numpy()
        # The curve stretches all of a patient's contributions alike, so they keep their signs and order.
        shares *= self.curve.slope_between(typical, typical + shares.sum(axis=0))
        by_input = pd.DataFrame(shares.T, index=frame.index, columns=names, copy=False)
        return Explanation(float(self.curve.log_odds(np.array(typical))), by_input, additive.adjustments)

    def describe(self, labels: Mapping[str, str]) -> list[Equation]:
        (additive,) = self.additive.describe(labels)
        curve, weight, score = self.curve, self.trees_weight, "There are no trees, so Z is the sum S"
        if self.trees:
            asked = Counter(self.trees.questions[at].input for tree in self.trees.asked for at in tree)
            most = "; ".join(labels.get(name, name) for name, _ in asked.most_common(INPUTS_NAMED))
            offsets = ", with any term for a place counted in full" if self.offsets else ""
            score = (
                f"Z = {1 - weight:g} × S + {weight:g} × T{offsets}. T is the sum of {len(self.trees.asked)} "
                f"boosted trees of {len(self.trees.asked[0])} questions each, which are stored in the run's "
                f"model.json. They ask most about: {most}"
            )
        formula = (
            f"The log-odds of the risk are {curve.intercept:.6g} + {curve.slope:.6g} × Z up to Z = "
            f"{curve.bend:.6g}, and rise by {curve.slope_above:.6g} for each unit above that. {score}. {SUM}"
        )
        return [additive._replace(formula=formula)]

    def levels(self, name: str) -> list[str]:
        asked = [each.levels for each in self.trees.questions if each.input == name] if self.trees else []
        return list(dict.fromkeys(chain(self.additive.levels(name), *asked)))

    def rename_levels(self, name: str, renamed: Mapping[str, str]) -> None:
        self.additive.rename_levels(name, renamed)
        for question in self.trees.questions if self.trees else []:
            if question.input == name:
                question.levels = [renamed.get(level, level) for level in question.levels]

    def drop_uncertainty(self) -> None:
        self.additive.drop_uncertainty()


def blended(additive: Score, trees: Score, trees_weight: float) -> Score:
    return (1 - trees_weight) * additive + trees_weight * trees
