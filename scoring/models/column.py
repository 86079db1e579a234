"""One input's values, and the factors made from them. Fitting and scoring share this."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scoring.errors import InputError
from scoring.models.terms import Encoding, Factor

LARGEST_TABLE = 4096
UNSEEN = -1.0
# Under this share of non-zero rows, it is quicker to find them than to work on every row.
SPARSE_BELOW = 0.15
SAMPLE = 2000


@dataclass(frozen=True)
class Column:
    """One input's values, held compactly so that a function is computed on `values` and spread to rows.

    A missing value is NaN. A category is its position among the encoding's levels, or UNSEEN.
    """

    # The first entry stands for zero or, in a category, for a missing value.
    values: np.ndarray
    size: int
    # The rows whose value may differ from `values[0]`.
    rows: np.ndarray | slice
    # For each of those rows, its position in `values`. In a flag, count or category, many share one.
    codes: np.ndarray | slice
    # Whether every one of `values` is known.
    complete: bool
    levels: dict[str, int] | None = None

    def spread(self, by_value: np.ndarray) -> np.ndarray:
        if isinstance(self.rows, slice):
            return by_value[self.codes]
        by_row = np.full(self.size, by_value[0])
        by_row[self.rows] = by_value[self.codes]
        return by_row

    def totals(self, by_row: np.ndarray) -> np.ndarray:
        listed = by_row[self.rows]
        if isinstance(self.codes, slice):
            totals = np.append(0.0, listed)
        else:
            totals = np.bincount(self.codes, listed, len(self.values)).astype(float)
        if len(listed) < self.size:
            totals[0] = by_row.sum() - listed.sum()
        return totals

    @cached_property
    def rows_by_code(self) -> list[np.ndarray]:
        """For a category: the rows that have each of `values`."""
        codes = self.spread(np.arange(len(self.values), dtype=np.min_scalar_type(len(self.values))))
        ends = np.bincount(codes, minlength=len(self.values)).cumsum()
        return np.split(np.argsort(codes, kind="stable"), ends[:-1])

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values) if self.levels is None else self.values >= 0

    def factor(self, factor: Factor) -> np.ndarray:
        """The factor at each of `values`."""
        if factor.shape == "missing":
            return np.isnan(self.values).astype(float)
        values = self.shaped(factor).astype(float, copy=False)
        if factor.centre:
            values = values - factor.centre
        return values if self.complete else np.where(self.known, values, factor.mean)

    def shaped(self, factor: Factor) -> np.ndarray:
        values = self.values
        start = -np.inf if factor.start is None else factor.start
        end = np.inf if factor.end is None else factor.end
        match factor.shape:
            case "log":
                return np.log1p(np.maximum(values, 0))
            case "square":
                return values * values
            case "any":
                return values > 0
            case "ramp":
                return (values.clip(start, end) - start) / (end - start)
            case "fall":
                return (end - values.clip(start, end)) / (end - start)
            case "band":
                return (values >= start) & (values < end)
            case "level":
                return values == (self.levels or {})[str(factor.level)]
        return values


def input_of(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame.columns:
        raise InputError(f"The model needs the input '{name}', which this data lacks.")
    return frame[name]


def read_column(frame: pd.DataFrame, name: str, encoding: Encoding) -> Column:
    series = input_of(frame, name)
    if encoding.levels is not None:
        codes, labels = categories(series)
        levels = {level: position for position, level in enumerate(encoding.levels)}
        values = np.array([np.nan, *(levels.get(label, UNSEEN) for label in labels)])
        return Column(values, len(codes), slice(None), codes + 1, False, levels)
    given = numbers(series)
    sample = given[:: len(given) // SAMPLE + 1]
    sparse = np.count_nonzero(sample) < SPARSE_BELOW * len(sample)
    rows = np.flatnonzero(given if given.dtype == bool else given != 0) if sparse else slice(None)
    listed = given[rows]
    # Both are NaN if any value is missing.
    least, most = float(listed.min(initial=0)), float(listed.max(initial=0))
    positions: np.ndarray | slice = slice(1, None)
    if listed.dtype.kind in "biu" and most - least < LARGEST_TABLE:
        positions, listed = np.subtract(listed, int(least) - 1, dtype=np.intp), np.arange(least, most + 1)
    values = np.empty(len(listed) + 1)
    values[0], values[1:] = 0, listed
    if not encoding.low <= least <= most <= encoding.high:
        values.clip(encoding.low, encoding.high, out=values)
    if math.isnan(least) and encoding.fill is not None:
        values[np.isnan(values)] = encoding.fill
    return Column(values, len(given), rows, positions, not math.isnan(least) or encoding.fill is not None)


def numbers(series: pd.Series) -> np.ndarray:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "bif":
        return series.to_numpy()
    try:
        return series.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"The input '{series.name}' should hold numbers, but holds text.") from None


def categories(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's code (-1 if missing), and each code's label. 3, 3.0 and "3" are one category."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, distinct = series.cat.codes.to_numpy(), series.cat.categories
    else:
        codes, distinct = pd.factorize(series)
    labels = [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v) for v in distinct.tolist()]
    return codes.astype(np.intp), labels


def level_counts(codes: np.ndarray, labels: list[str]) -> pd.Series:
    """How many rows have each label that `categories` gave, in order of label."""
    return pd.Series(np.bincount(codes + 1, minlength=len(labels) + 1)[1:], labels).groupby(level=0).sum()
