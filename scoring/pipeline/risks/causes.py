"""Whether a risk really moved, and which input moved it."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.models.burden import ILLNESS_FAMILIES, burden_direction
from scoring.models.model import Model
from scoring.pipeline.risks.trend import material_change
from scoring.runs.manifest import InputInfo
from scoring.wording.reasons import Phrases, is_age_or_sex, may_be_reason

Values: TypeAlias = np.ndarray | pd.Categorical


def changes_and_causes(
    model: Model,
    now: pd.DataFrame,
    before: pd.DataFrame,
    direction: np.ndarray,
    wording: Mapping[str, InputInfo],
) -> tuple[np.ndarray, pa.Array]:
    """Confirms each patient's rise or fall in risk, and names the input that did most to cause it.

    Returns `direction` (1 or -1) where it is confirmed and 0 elsewhere, and the causes in words. A birthday,
    a move or a record passing out of its window is no change in health, so those inputs get today's values at
    both dates.
    """
    today = {name: now[name].values for name in model.inputs}
    then = {name: _earlier(name, wording[name], today[name], before[name].values) for name in model.inputs}
    before = pd.DataFrame(then, now.index, copy=False)
    change = material_change(model.predict(before).risk, model.predict(now).risk)
    change[change != direction] = 0
    moved = model.explain(now).by_input - model.explain(before).by_input
    names = list(moved.columns)
    pull = moved.to_numpy() * change[:, None]
    for position, name in enumerate(names):
        # An interaction also moves the share of an input whose value stayed the same.
        ruled_out = _same(today[name], then[name])
        if not ruled_out.all():
            # In a paper's model more illness can lower a risk, but that is never given as the cause.
            ruled_out |= _burden_change(wording[name], today[name], then[name]) == -change
        pull[ruled_out, position] = 0
    change[pull.max(axis=1) <= 0] = 0
    chosen = np.where(change != 0, pull.argmax(axis=1), -1)
    phrases = Phrases(now, wording)
    return change, phrases.words(phrases.numbers(names, chosen))


def _earlier(name: str, info: InputInfo, now: Values, before: Values) -> Values:
    """An input's earlier values, with today's substituted where the difference is no change in health."""
    if not may_be_reason(name, info) or is_age_or_sex(name):
        return now
    if info.family in ILLNESS_FAMILIES:
        # A category made from diagnoses has no order, so an expiry cannot be told from a new one.
        if info.kind == "category":
            return now
        # A flag is a number at a date where someone's is unknown, so the two may differ in type.
        return np.where(_burden_change(info, now, before) < 0, now, before)
    # A measurement that is too old to count is missing today.
    if info.never or not (missing := pd.isna(now)).any():
        return before
    return pd.Series(before).mask(missing).values


def _burden_change(info: InputInfo, now: Values, before: Values) -> np.ndarray:
    """1 where the input shows more illness or care than it did, -1 where less, and otherwise 0."""
    direction = burden_direction(info)
    if direction == "any":
        return np.zeros(len(now), int)
    # A missing "days since" means never, which is longer ago than any other.
    today, then = (np.where(pd.isna(each), np.inf, np.asarray(each, float)) for each in (now, before))
    rose = (today > then).astype(int) - (today < then)
    return rose if direction == "increasing" else -rose


def _same(now: Values, before: Values) -> np.ndarray:
    one, other = np.asarray(now), np.asarray(before)
    return (one == other) | (pd.isna(one) & pd.isna(other))
