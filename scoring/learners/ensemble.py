"""Chooses the additive model, boosted trees or a blend of the two, by folds within the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.learners.boosting import depth_for, grow
from scoring.learners.curve import fit_curve
from scoring.learners.logistic import fit_additive
from scoring.learners.questions import Ladder, ladders
from scoring.learners.recalibrate import shift_to_latest
from scoring.learners.rows import in_order_of_content, weighted_sample
from scoring.learners.target import Target
from scoring.models.ensemble import Curve, Ensemble, blended
from scoring.models.model import Model
from scoring.models.regression import Regression
from scoring.models.spec import Spec

# A site is small unless it reaches one of these pairs of people and events. It then keeps the additive model.
ENOUGH_FOR_TREES = ((7500, 300), (0, 1000))
FOLDS = 4
# No more folds are tried once this many events have been held out.
ENOUGH_HELD_OUT = 500
# The weights of the trees that are tried.
WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)
# Under this many events the weights are hard to tell apart, so the usual choice is a light blend, which evens
# out each model's errors. With more events it is the additive model, and trees must earn their place.
IN_DOUBT_UNDER, LIGHT_BLEND = 2500, 0.25
# Another weight must beat the usual one by this much in log-likelihood.
CLEARLY_BETTER = 3.0
# The trees are given the inputs that count for most in the additive model.
EVENTS_FOR_EACH_INPUT = 15
MOST_INPUTS = 150
# Inputs with a direction all measure illness, so they overlap, and a few stand for the rest.
MOST_WITH_A_DIRECTION = 30
ROWS_TO_RANK_INPUTS = 5000
# The final trees see more rows than those of a fold, and so can bear more of them.
MORE_TREES_ON_ALL_ROWS = 1.2
# In the folds, rows without the event are sampled beyond these, as they add time but little precision.
ROWS_FOR_EACH_EVENT = 6
ROWS_ALWAYS_KEPT = 12_000


class Rows(NamedTuple):
    frame: pd.DataFrame
    target: Target

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.frame.iloc[rows], self.target.take(rows))

    def sampled(self, order: np.ndarray) -> tuple[np.ndarray, "Rows"]:
        """Positions in `order` of the rows to learn from in the folds, and those rows."""
        happened = self.target.happened[order]
        room = max(ROWS_ALWAYS_KEPT, ROWS_FOR_EACH_EVENT * int(happened.sum()))
        if len(happened) <= room:
            return np.arange(len(order)), self.take(order)
        kept, stands_for = weighted_sample([happened], room)
        frame, target = self.take(order[kept])
        return kept, Rows(frame, replace(target, weights=target.row_weights * stands_for))


class Trial(NamedTuple):
    """What both models predicted for the rows of one fold, having been fitted on the others."""

    rows: np.ndarray
    additive: np.ndarray
    offsets: np.ndarray
    trees: np.ndarray
    tree_count: int


def fit_ensemble(
    spec: Spec,
    frame: pd.DataFrame,
    targets: Sequence[Target],
    kinds: Mapping[str, str],
    weights: Sequence[float] = WEIGHTS,
) -> list[Model]:
    additive = fit_additive(spec, frame, targets, kinds)
    wanted = [0 not in weights or _is_large(target) for target in targets]
    if not any(wanted):
        return list(additive)
    patient = in_order_of_content(frame[spec.names], targets[0].groups)
    return [
        _with_trees(model, spec, kinds, Rows(frame, target), patient, weights) if large else model
        for model, target, large in zip(additive, targets, wanted, strict=True)
    ]


def _is_large(target: Target) -> bool:
    people, events = target.head_counts
    return any(people >= least_people and events >= least for least_people, least in ENOUGH_FOR_TREES)


def _with_trees(
    additive: Regression,
    spec: Spec,
    kinds: Mapping[str, str],
    given: Rows,
    content: tuple[np.ndarray, np.ndarray],
    weights: Sequence[float],
) -> Model:
    order, fold = _order_and_folds(given.target.happened, *content)
    everyone = Rows(given.frame, replace(given.target, latest=None))
    kept, sample = everyone.sampled(order)
    depth = depth_for(int(sample.target.happened.sum()))

    def trial(number: int, *, with_trees: bool) -> Trial:
        held_out = fold[kept] == number
        rest = sample.take(np.flatnonzero(~held_out))
        (without,) = fit_additive(spec, rest.frame, [rest.target], kinds)
        unseen = everyone.frame.iloc[tested := order[fold == number]]
        scores = without.log_odds_and_offsets(unseen)
        if not (with_trees and (asked := _ladders(without, spec, kinds, sample))):
            return Trial(tested, *scores, np.zeros(len(tested)), 0)
        trees = grow(asked, sample.target, depth, held_out=held_out)
        return Trial(tested, *scores, trees.log_odds(unseen), len(trees.asked))

    events = np.bincount(fold, everyone.target.happened[order], FOLDS)
    needed = min(int(events.cumsum().searchsorted(ENOUGH_HELD_OUT)) + 1, FOLDS)
    trials = [trial(number, with_trees=True) for number in range(needed)]
    if not all(each.tree_count for each in trials):
        return additive
    weight, curve = _choose(trials, everyone.target, weights)
    if not weight:
        # Few people are at the top of one fold. Without trees the others are cheap, and steady the curve.
        trials += [trial(number, with_trees=False) for number in range(needed, FOLDS)]
        _, curve = _choose(trials, everyone.target, [weight])
    model = Ensemble.of(additive, None, weight, curve)
    if weight:
        # Only trees that count for much gain enough from every row to be worth the time.
        rows = everyone.take(order) if weight > LIGHT_BLEND else sample
        if not (asked := _ladders(additive, spec, kinds, rows)):
            return additive
        count = round(MORE_TREES_ON_ALL_ROWS * float(np.mean([each.tree_count for each in trials])))
        model.trees = grow(asked, rows.target, depth, count)
    model.curve.intercept += shift_to_latest(model, *given)
    return model


def _order_and_folds(
    happened: np.ndarray, patient: np.ndarray, row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows that ids and the file's order play no part in, and the folds in that order."""
    events = np.bincount(patient, happened)
    order = np.lexsort([happened, row, patient, events[patient]])
    return order, pd.factorize(patient[order])[0] % FOLDS


def _ladders(additive: Regression, spec: Spec, kinds: Mapping[str, str], rows: Rows) -> list[Ladder]:
    some = rows.frame.iloc[:: len(rows.frame) // ROWS_TO_RANK_INPUTS + 1]
    spread = additive.explain(some).by_input.std().round(6).to_dict()
    room = min(MOST_INPUTS, int(rows.target.happened.sum()) // EVENTS_FOR_EACH_INPUT + 1)
    ranked = sorted(spec.inputs, key=lambda entry: -spread.get(entry.name, 0))
    directed = [entry.name for entry in ranked if entry.sign][:MOST_WITH_A_DIRECTION]
    chosen = [entry for entry in ranked[:room] if not entry.sign or entry.name in directed]
    weights = rows.target.row_weights
    return [
        ladder
        for entry in chosen
        for ladder in ladders(entry, rows.frame, kinds.get(entry.name, "amount"), weights, additive)
    ]


def _choose(trials: Sequence[Trial], target: Target, weights: Sequence[float]) -> tuple[float, Curve]:
    """The trees' weight, and the curve for that blend."""
    rows, additive, offsets, trees = (np.concatenate(each) for each in list(zip(*trials, strict=True))[:4])
    tested = target.take(rows)
    curves = {weight: fit_curve(blended(additive, trees, weight) + offsets, tested) for weight in weights}
    usual = LIGHT_BLEND if target.happened.sum() < IN_DOUBT_UNDER else 0.0
    best = max(weights, key=lambda weight: curves[weight].log_likelihood + CLEARLY_BETTER * (weight == usual))
    return best, curves[best].curve
