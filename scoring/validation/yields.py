"""How many people each cutoff lists, and how many of them went on to have the outcome."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.validation.follow_up import FollowUp
from scoring.validation.group_figures import Columns
from scoring.validation.segments import Segments
from scoring.workspace.cutoffs import Cutoff, percent_ahead

# Each ladder runs from the shortest list to the longest.
TOP = [Cutoff("top", percent) for percent in (0.5, 1, 2, 3, 5, 10, 15, 20, 30, 50)]
ABOVE = [Cutoff("above", percent) for percent in (70, 50, 40, 30, 20, 10, 5)]
LAST_YEAR = "last-year"
NET_BENEFIT_THRESHOLDS = 25


class Ladder(NamedTuple):
    """Lists that each take in the one before. `rung` is the first that a person is on."""

    names: list[str]
    rung: np.ndarray


def ladders(risk: np.ndarray, last_year: np.ndarray | None) -> list[Ladder]:
    """Thresholds come from the whole population, whether or not its outcomes are known."""
    ahead = percent_ahead(risk)
    found = [_ladder(cutoffs, risk, ahead) for cutoffs in (TOP, ABOVE)]
    if last_year is not None:
        found.append(Ladder([LAST_YEAR], (~(last_year > 0)).astype(np.int8)))
    return found


def group_yields(groups: Segments, rows: np.ndarray, followed: FollowUp, lists: list[Ladder]) -> Columns:
    """A row for each group and cutoff. `hits` allows for censoring; `events` are those actually seen."""
    tallies = [
        followed.tally(
            groups.codes * (len(names) + 1) + rung[rows], (len(groups), len(names) + 1), nested=True
        )
        for names, rung in lists
    ]
    listed, events, hits = (np.hstack([each[:, :-1] for each in part]) for part in zip(*tallies, strict=True))
    names = np.array([name for ladder in lists for name in ladder.names], dtype=object)
    return {
        "group": np.repeat(np.arange(len(groups)), len(names)),
        "cutoff": np.tile(names, len(groups)),
        "listed": listed.ravel(),
        "events": events.ravel(),
        "hits": hits.ravel(),
    }


def hits_by_last_year(listed: np.ndarray, last_year: np.ndarray, followed: FollowUp) -> np.ndarray:
    """The hits in lists of these sizes, were people ranked by last year's value, with ties drawn by lot."""
    weights = followed.weights(Segments(np.array([len(last_year)])))
    _, level, people = np.unique(-np.nan_to_num(last_year), return_inverse=True, return_counts=True)
    hits = np.bincount(level, followed.case if weights is None else followed.case * weights)
    return np.interp(listed, np.append(0, people.cumsum()), np.append(0, hits.cumsum()))


def threshold_yields(risk: np.ndarray, followed: FollowUp) -> pd.DataFrame:
    """The counts behind a decision curve, over the range of risks that people really have."""
    step = np.ceil(np.clip(np.quantile(risk, 0.995), 0.02, 0.75) * 1000 / NET_BENEFIT_THRESHOLDS) / 10
    cutoffs = [Cutoff("above", round(step * each, 1)) for each in range(NET_BENEFIT_THRESHOLDS, 0, -1)]
    tally = followed.tally(_ladder(cutoffs, risk, None).rung.astype(np.intp), (1, len(cutoffs) + 1), True)
    listed, events, hits = (each[0, -2::-1] for each in tally)
    thresholds = [cutoff.risk for cutoff in reversed(cutoffs)]
    return pd.DataFrame({"threshold": thresholds, "listed": listed, "events": events, "hits": hits})


def _ladder(cutoffs: list[Cutoff], risk: np.ndarray, ahead: np.ndarray | None) -> Ladder:
    rung = np.full(len(risk), len(cutoffs), np.int8)
    for cutoff in cutoffs:
        rung -= cutoff.holds(risk, ahead)
    return Ladder([str(cutoff) for cutoff in cutoffs], rung)
