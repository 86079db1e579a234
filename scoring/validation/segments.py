"""Many groups laid end to end in one array, so that each statistic is a few vector operations."""

from functools import cached_property

import numpy as np


class Segments:
    """Consecutive, non-empty runs of an array."""

    def __init__(self, sizes: np.ndarray) -> None:
        self.sizes = sizes

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def ends(self) -> np.ndarray:
        return np.cumsum(self.sizes)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.ends - self.sizes

    @cached_property
    def codes(self) -> np.ndarray:
        return self.spread(np.arange(len(self)))

    @classmethod
    def whole(cls, size: int) -> "Segments":
        return cls(np.array([size]))

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, dtype=float)

    def runs(self, values: np.ndarray) -> tuple["Segments", "Segments"]:
        """The runs of equal values, none crossing a segment's end; and those runs, by segment."""
        begins = np.ones(len(values), bool)
        np.not_equal(values[1:], values[:-1], out=begins[1:])
        begins[self.starts] = True
        starts = np.flatnonzero(begins)
        by_segment = np.diff(np.searchsorted(starts, self.starts), append=len(starts))
        return Segments(np.diff(starts, append=len(values))), Segments(by_segment)

    def spread(self, per_segment: np.ndarray) -> np.ndarray:
        if len(self) == 1:
            return np.broadcast_to(per_segment, self.sizes)
        return np.repeat(per_segment, self.sizes)

    def running(self, values: np.ndarray) -> np.ndarray:
        """The cumulative sum, begun afresh in each segment."""
        total = np.cumsum(values)
        if len(self) > 1:
            total -= self.spread(total[self.starts] - values[self.starts])
        return total


def ratio(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    """NaN where the denominator is not positive."""
    return numerator / np.where(np.greater(denominator, 0), denominator, np.nan)
