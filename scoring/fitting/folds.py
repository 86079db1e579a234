"""Seeded folds and samples, stratified by outcome."""

from collections.abc import Sequence

import numpy as np

FOLDS = 5


def stratified_folds(level: np.ndarray, folds: int = FOLDS, groups: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold. `level` is its outcome; rows with the same code in `groups` stay together."""
    if groups is not None:
        highest = np.zeros(groups.max() + 1, int)
        np.maximum.at(highest, groups, level.astype(int))
        return stratified_folds(highest, folds)[groups]
    shuffled = np.random.default_rng(0).permutation(len(level))
    fold = np.empty(len(level), np.int8)
    fold[shuffled[np.argsort(level[shuffled], kind="stable")]] = np.arange(len(level)) % folds
    return fold


def weighted_sample(events: Sequence[np.ndarray], room: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `room` rows, and how many each stands for. Half go to events, shared equally among outcomes."""
    chance = np.zeros(len(events[0]))
    for event in events:
        chance = np.maximum(chance, event * min(1, room / 2 / len(events) / event.sum()))
    chance = np.maximum(chance, (room - chance.sum()) / len(chance))
    # Systematic, so that each outcome's weighted total is all but exact.
    shuffled = np.random.default_rng(0).permutation(len(chance))
    order = shuffled[np.lexsort([event[shuffled] for event in events])]
    rows = np.sort(order[np.diff(np.floor(chance[order].cumsum()), prepend=0) > 0])
    return rows, 1 / chance[rows]
