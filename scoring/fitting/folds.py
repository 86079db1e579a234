"""Seeded folds, stratified by outcome."""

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
