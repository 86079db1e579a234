"""Grows boosted trees with CatBoost, and stores them as plain data. Nothing else needs the library.

CatBoost needs no OpenMP, which a Mac lacks, and its symmetric trees are quick to score and to explain.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from scoring.learners.questions import Ladder
from scoring.learners.target import Target
from scoring.models.trees import Trees


class Pace(NamedTuple):
    learning_rate: float
    # How many trees in a row may bring no gain on held-out rows before growing stops.
    patience: int
    most_trees: int


PACE = Pace(learning_rate=0.08, patience=150, most_trees=1000)
# Directions flatten each tree and guard against chance patterns, so steps can be longer.
PACE_WITH_DIRECTIONS = Pace(learning_rate=0.25, patience=10, most_trees=500)
# By the least number of events that each needs.
DEPTHS = {0: 3, 1500: 4, 3000: 5, 5000: 6}
SETTINGS = {
    "l2_leaf_reg": 20,
    # The share of the inputs that each question is chosen from.
    "rsm": 0.3,
    "boost_from_average": True,
    "leaf_estimation_iterations": 1,
    "model_shrink_rate": 0,
    "use_best_model": False,
    "random_seed": 0,
    "logging_level": "Silent",
    "allow_writing_files": False,
}
# CatBoost uses every core, and its logging is not safe in two threads.
_ONE_AT_A_TIME = Lock()


def depth_for(events: int) -> int:
    return max(depth for least, depth in DEPTHS.items() if events >= least)


def grow(
    ladders: Sequence[Ladder],
    target: Target,
    depth: int,
    count: int | None = None,
    held_out: np.ndarray | None = None,
) -> Trees:
    """Up to `count` trees. Rows that are `held_out` are not learnt from, and say when to stop."""
    # It is slow to import, and a run with frozen models fits nothing.
    from catboost import CatBoostClassifier, Pool

    rungs, weights = np.array([ladder.rungs for ladder in ladders]), target.row_weights

    def pool(rows: np.ndarray) -> Any:
        return Pool(rungs[:, rows].T.copy("F"), target.happened[rows].astype(int), weight=weights[rows])

    signs = [ladder.sign for ladder in ladders]
    pace = PACE_WITH_DIRECTIONS if any(signs) else PACE
    learner = CatBoostClassifier(
        iterations=min(count or pace.most_trees, pace.most_trees),
        depth=depth,
        learning_rate=pace.learning_rate,
        monotone_constraints=signs if any(signs) else None,
        **SETTINGS,
    )
    with _ONE_AT_A_TIME, TemporaryDirectory() as folder:
        if held_out is None:
            learner.fit(pool(np.ones(len(weights), bool)))
        else:
            learner.fit(pool(~held_out), eval_set=pool(held_out), early_stopping_rounds=pace.patience)
        learner.save_model(str(path := Path(folder, "trees.json")), format="json")
        return _as_data(json.loads(path.read_bytes()), ladders, depth)


def _as_data(saved: dict[str, Any], ladders: Sequence[Ladder], depth: int) -> Trees:
    scale, (bias,) = saved["scale_and_bias"]
    numbered: dict[tuple[int, int], int] = {}
    asked, leaves = [], []
    for tree in saved["oblivious_trees"]:
        # CatBoost puts the first answer in the lowest bit, and a border between two numbers of yeses.
        splits = [(split["float_feature_index"], int(split["border"])) for split in tree["splits"] or []][
            ::-1
        ]
        # A tree that stopped short is padded with questions that change nothing.
        padding = depth - len(splits)
        asked.append([numbered.setdefault(split, len(numbered)) for split in splits] + [0] * padding)
        leaves.append(np.repeat(tree["leaf_values"], 2**padding) * scale)
    leaves[0] += bias
    questions = [ladders[ladder].questions[rung] for ladder, rung in numbered or [(0, 0)]]
    return Trees(questions=questions, asked=asked, leaves=np.round(leaves, 6).tolist())
