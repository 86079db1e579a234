"""Fewer rows for the same fit: duplicates merged, and a weighted sample of a very large table."""

import numpy as np
import pandas as pd

from scoring.learners.forms import Encoded
from scoring.models.column import read_column

# Rows times inputs. Beyond this, more people without the event add memory and time but little precision.
MOST_CELLS = 60_000_000
MIXER = np.uint64(0x9E3779B97F4A7C15)


def sample_rows(event: np.ndarray, inputs: int) -> tuple[np.ndarray | None, np.ndarray]:
    """The rows to fit on (None for all), and how many rows each stands for."""
    room = MOST_CELLS // max(inputs, 1)
    if len(event) <= room:
        return None, np.ones(len(event))
    generator = np.random.default_rng(0)
    stands_for = np.zeros(len(event))
    rarer, commoner = sorted((np.flatnonzero(event), np.flatnonzero(~event)), key=len)
    of_rarer = min(len(rarer), room // 2)
    for rows, size in ((rarer, of_rarer), (commoner, room - of_rarer)):
        stands_for[generator.choice(rows, size, replace=False)] = len(rows) / max(size, 1)
    kept = np.flatnonzero(stands_for)
    return kept, stands_for[kept]


def distinct_rows(frame: pd.DataFrame, encoded: dict[str, Encoded]) -> tuple[np.ndarray, np.ndarray]:
    """One row for each pattern of factors, and every row's pattern number. Patterns are 64-bit hashes."""
    key = np.zeros(len(frame), dtype=np.uint64)
    for name, one in encoded.items():
        column = read_column(frame, name, one.encoding)
        values = column.values
        edges = {edge for f in one.factors if f.shape == "band" for edge in (f.start, f.end)}
        if cuts := sorted(edge for edge in edges if edge is not None):
            values = np.where(column.known, np.searchsorted(cuts, values, side="right"), np.nan)
        key ^= column.spread(values.view(np.uint64))
        key ^= key >> np.uint64(32)
        key *= MIXER
        key ^= key >> np.uint64(29)
    pattern, distinct = pd.factorize(key)
    rows = np.empty(len(distinct), dtype=np.intp)
    rows[pattern] = np.arange(len(frame))
    return rows, pattern
