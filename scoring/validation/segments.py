"""Many groups laid end to end in one array, so that each statistic is a few vector operations."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from scoring.validation.groups import Grouping

# A batch's arrays stay in the processor's cache, which halves the time of the iterative fits.
BATCH_ROWS = 40_000


class Segments:
    """Consecutive, non-empty runs of an array."""

    def __init__(self, sizes: np.ndarray) -> None:
        self.sizes = sizes
        self.ends = np.cumsum(sizes)
        self.starts = self.ends - sizes

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def codes(self) -> np.ndarray:
        return self.spread(np.arange(len(self)))

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, dtype=float)

    def spread(self, per_segment: np.ndarray) -> np.ndarray:
        return np.repeat(per_segment, self.sizes)

    def running(self, values: np.ndarray) -> np.ndarray:
        """The cumulative sum, begun afresh in each segment."""
        total = np.cumsum(values)
        return total - self.spread(total[self.starts] - values[self.starts])


def batches(grouping: Grouping, order: np.ndarray) -> Iterator[tuple[list[str], Segments, np.ndarray]]:
    """Whole groups at a time: their labels, their segments and their rows, which keep to `order`."""
    rows, sizes = _arrange(grouping, order)
    present = np.flatnonzero(sizes)
    whole = Segments(sizes[present])
    _, firsts = np.unique(whole.starts // BATCH_ROWS, return_index=True)
    for first, stop in zip(firsts, [*firsts[1:], len(whole)], strict=False):
        labels = [grouping.labels[code] for code in present[first:stop]]
        yield labels, Segments(whole.sizes[first:stop]), rows[whole.starts[first] : whole.ends[stop - 1]]


def _arrange(grouping: Grouping, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(grouping.labels)
    # NumPy sorts 16-bit integers by radix, in linear time.
    codes = grouping.codes.astype(np.min_scalar_type(count))
    extent = max(order.max(initial=0), grouping.rows.max(initial=0)) + 1
    if (np.diff(grouping.rows) > 0).all():
        of_row = np.full(extent, count, codes.dtype)
        of_row[grouping.rows] = codes
        rows, codes = order, of_row[order]
    else:
        place = np.full(extent, -1)
        place[order] = np.arange(len(order))
        places = place[grouping.rows]
        by_place = np.argsort(places)[np.count_nonzero(places < 0) :]
        rows, codes = grouping.rows[by_place], codes[by_place]
    return rows[np.argsort(codes, kind="stable")], np.bincount(codes, minlength=count)[:count]


def ratio(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    """NaN where the denominator is not positive."""
    return numerator / np.where(np.greater(denominator, 0), denominator, np.nan)
