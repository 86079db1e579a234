"""Fewer rows for the same fit: duplicates merged, and a weighted sample of a very large table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scoring.learners.forms import Encoded
from scoring.learners.target import Target
from scoring.models.column import categories, numbers

# Rows times inputs. Beyond this, more people without the event add memory and time but little precision.
MOST_CELLS = 60_000_000
ROWS_IN_CACHE = 32_768
MIXER = np.uint64(0x9E3779B97F4A7C15)


def room_for(inputs: int) -> int:
    """The most rows that are fitted on."""
    return MOST_CELLS // max(inputs, 1)


def sample_rows(targets: Sequence[Target], inputs: int) -> tuple[np.ndarray | None, list[Target]]:
    """The rows to fit on (None for all), and the targets for those rows."""
    room = room_for(inputs)
    if len(targets[0].event) <= room:
        return None, list(targets)
    rows, stands_for = weighted_sample([target.happened for target in targets], room)
    sampled = [target.take(rows) for target in targets]
    return rows, [replace(target, weights=target.row_weights * stands_for) for target in sampled]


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


def in_order_of_content(frame: pd.DataFrame, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its patient's rank and a key of its own, both from hashes of the values.

    Sorting by these gives the same sequence of values whatever the ids, or the order of the file.
    """
    row = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    patient = np.arange(len(frame)) if groups is None else pd.factorize(groups)[0]
    of_patient = np.zeros(patient.max() + 1, np.uint64)
    np.add.at(of_patient, patient, row)
    return of_patient.argsort(kind="stable").argsort()[patient], row


def distinct_rows(frame: pd.DataFrame, encoded: dict[str, Encoded]) -> tuple[np.ndarray, np.ndarray]:
    """One row for each pattern of factors, and every row's pattern number. Patterns are 64-bit hashes."""
    columns = [_bits(frame[name], one) for name, one in encoded.items()]
    keys = np.zeros(len(frame), dtype=np.uint64)
    for start in range(0, len(frame), ROWS_IN_CACHE):
        key = keys[start : start + ROWS_IN_CACHE]
        for column in columns:
            key ^= column[start : start + ROWS_IN_CACHE]
            key ^= key >> np.uint64(32)
            key *= MIXER
            key ^= key >> np.uint64(29)
    pattern, distinct = pd.factorize(keys, size_hint=ROWS_IN_CACHE)
    rows = np.empty(len(distinct), dtype=np.intp)
    rows[pattern] = np.arange(len(frame))
    return rows, pattern


def _bits(series: pd.Series, encoded: Encoded) -> np.ndarray:
    """An input as unsigned integers for hashing. Values in the same band get the same integer."""
    values = numbers(series) if encoded.encoding.levels is None else categories(series)[0]
    edges = {edge for f in encoded.factors if f.shape == "band" for edge in (f.start, f.end)} - {None}
    if edges:
        band = (values == values).astype(np.uint16)
        for edge in edges:
            band += values >= np.float64(edge)
        return band
    return values.view(f"u{values.itemsize}")
