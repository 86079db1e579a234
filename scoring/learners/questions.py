"""The questions that boosted trees may ask of each input, and the training rows' answers."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.models.column import categories, level_counts, numbers
from scoring.models.model import Model
from scoring.models.spec import Input
from scoring.models.trees import Question, answers

# Fewer than this on one side teach a tree nothing, and a cut or a level could then point to a patient.
FEWEST_ON_A_SIDE = 20
MOST_CUTS = 32
# Levels rarer than this are left to the additive model, which shrinks them.
RAREST_LEVEL = 0.005
# A category with this many levels is likely to hold codes, and codes that sort together mean similar things.
FEWEST_LEVELS_TO_SORT, MOST_CUTS_AMONG_LEVELS = 50, 64
# With this many, it is also cut in the order of their effects. With more, that order is mostly chance.
LEVELS_TO_RANK = range(6, 101)


class Ladder(NamedTuple):
    """Questions in rising order, such that a yes to one is a yes to all before it."""

    questions: list[Question]
    # For each training row, the number of yeses.
    rungs: np.ndarray
    # 1 if a yes may only raise the risk, -1 if it may only lower it, and otherwise 0.
    sign: int


def ladders(
    entry: Input, frame: pd.DataFrame, kind: str, weights: np.ndarray, guide: Model | None = None
) -> list[Ladder]:
    """A number's cuts make one ladder. Each level of a category, and being missing, is one of its own.

    `guide` is a model that was fitted already, by whose effects a category's levels are ranked.
    """
    series = frame[entry.name]
    missing = series.isna().to_numpy()
    if missing.all():
        return []
    if entry.form == "category" or (entry.form is None and kind == "category"):
        groups = [(questions, 0) for questions in _levels(entry, frame, guide)]
    else:
        groups = [(_cuts(entry, numbers(series)[~missing].astype(float)), entry.sign)]
    if entry.missing in ("average", "own") and entry.sign >= 0:
        # As in the additive model, a missing value may raise the risk, but by default never lowers it.
        groups.append(([Question(input=entry.name, if_missing=True)], int(entry.missing != "own")))
    # A value that will take the average effect is trained as a known one drawn at random.
    known = np.flatnonzero(~missing)
    drawn = np.random.default_rng(0).choice(known, missing.sum(), p=weights[known] / weights[known].sum())
    all_given = iter(answers([question for questions, _ in groups for question in questions], frame))
    found = []
    for questions, sign in groups:
        kept, rungs = [], np.zeros(len(frame), np.uint8)
        for question, given in zip(questions, all_given, strict=False):
            if question.if_missing is None:
                given[missing] = given[drawn]
            if FEWEST_ON_A_SIDE <= np.count_nonzero(given) <= len(given) - FEWEST_ON_A_SIDE:
                question.share = round(float(weights @ given / weights.sum()), 6)
                kept.append(question)
                rungs += given
        if kept:
            found.append(Ladder(kept, rungs, sign))
    return found


def _levels(entry: Input, frame: pd.DataFrame, guide: Model | None) -> list[list[Question]]:
    codes, labels = categories(frame[entry.name])
    counts = level_counts(codes, labels)
    ask = partial(Question, input=entry.name, if_missing=False if entry.missing == "own" else None)
    found = [[ask(levels=[level])] for level in counts.index[counts >= RAREST_LEVEL * len(frame)]]
    if np.count_nonzero(counts) >= FEWEST_LEVELS_TO_SORT:
        part = (counts.cumsum() - counts) * MOST_CUTS_AMONG_LEVELS // counts.sum()
        starts = part[counts >= FEWEST_ON_A_SIDE].drop_duplicates().index
        found.append([ask(from_level=level) for level in starts])
    if guide and entry.name in guide.inputs and np.count_nonzero(counts) in LEVELS_TO_RANK:
        common = counts.index[counts >= FEWEST_ON_A_SIDE]
        examples = frame.iloc[[np.argmax(codes == labels.index(level)) for level in common]]
        effects = guide.explain(examples).by_input[entry.name].round(6).to_numpy()
        ranked = common[effects.argsort(kind="stable")]
        found.append([ask(levels=list(ranked[start:])) for start in range(1, len(ranked))])
    return found


def _cuts(entry: Input, known: np.ndarray) -> list[Question]:
    """Cuts at quantiles of the values above the lowest, rounded so that none is one patient's own value."""
    above = np.sort(known[known > known.min()])
    spread = above[np.arange(MOST_CUTS) * len(above) // MOST_CUTS] if len(above) else above
    # The few with the most are of most interest, so the top gets cuts of its own.
    top = above[::-1][[rank for rank in (50, 150, 400) if rank < len(above)]]
    cuts = sorted({float(f"{cut:.4g}") for cut in [*spread, *top]})
    stand_in = _stand_in(entry, known)
    if stand_in == np.inf:
        cuts.append(float(np.floor(known.max()) + 1))
    return [
        Question(input=entry.name, at_least=cut, if_missing=None if stand_in is None else stand_in >= cut)
        for cut in cuts
    ]


def _stand_in(entry: Input, known: np.ndarray) -> float | None:
    """The number that a missing value is read as, if any. In "days since", missing means never."""
    if entry.sign < 0 or entry.missing == "highest":
        return np.inf
    if entry.missing in ("mean", "own"):
        return float(known.mean())
    return None if entry.missing == "average" else float(entry.missing)
