"""The simulated period. Days count from 1970-01-01, as NumPy and Arrow do; a fraction is a time of day."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

MONTHS = 60
YEAR = 365.25
NEVER = 1_000_000  # a day later than any other


@dataclass(frozen=True)
class History:
    month_starts: np.ndarray  # one more than there are months: the last is the day after the end

    @property
    def first(self) -> int:
        return int(self.month_starts[0])

    @property
    def last(self) -> int:
        return int(self.month_starts[-1]) - 1

    def month_of(self, day: ArrayLike) -> np.ndarray:
        """0 for any day before the history, and MONTHS for any day after it."""
        return np.searchsorted(self.month_starts[1:], day, side="right")


def history_to(end: date) -> History:
    months = np.datetime64(end, "M") + np.arange(1 - MONTHS, 2)
    return History(months.astype("datetime64[D]").astype(np.int64))


def is_winter(day: np.ndarray) -> np.ndarray:
    return (day + 31) % YEAR < 90


def as_dates(day: ArrayLike) -> pa.Array:
    days = np.asarray(day).astype(np.int32)
    return pa.array(days, mask=days >= NEVER).cast(pa.date32())


def as_times(moment: ArrayLike) -> pa.Array:
    """To the minute; empty where the moment is NaN."""
    minutes = np.asarray(moment) * 1440 + 1e-4
    seconds = np.nan_to_num(minutes).astype(np.int64) * 60
    return pa.array(seconds, mask=np.isnan(minutes)).cast(pa.timestamp("s"))
