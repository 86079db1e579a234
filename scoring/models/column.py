"""One input's values, and the factors made from them. Fitting and scoring share this."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoring.errors import InputError
from scoring.models.model import Encoding, Factor

LARGEST_TABLE = 4096
UNSEEN = -1.0


@dataclass(frozen=True)
class Column:
    """Row i has the value `values[codes[i]]`, so a function of a flag, count or category is worked
    out once for each value. Without codes, `values` has an entry for every row.

    A missing value is NaN. A category is its position among the encoding's levels, or UNSEEN.
    """

    values: np.ndarray
    codes: np.ndarray | None
    levels: dict[str, int] | None = None

    def spread(self, by_value: np.ndarray) -> np.ndarray:
        return by_value if self.codes is None else by_value.take(self.codes)

    def totals(self, by_row: np.ndarray) -> np.ndarray:
        if self.codes is None:
            return by_row
        # Adding to one total over and over is slow, and most rows have the first value.
        rows = np.flatnonzero(self.codes != 0)
        totals = np.bincount(self.codes[rows], by_row[rows], len(self.values)).astype(float)
        totals[0] = by_row.sum() - totals.sum() if len(rows) < len(by_row) else 0
        return totals

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values) if self.levels is None else self.values >= 0

    def factor(self, factor: Factor) -> np.ndarray:
        """The factor at each of `values`."""
        if factor.shape == "missing":
            return np.isnan(self.values).astype(float)
        return np.where(self.known, self.shaped(factor) - factor.centre, factor.mean)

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
            case "band":
                return (values >= start) & (values < end)
            case "level":
                return values == (self.levels or {})[str(factor.level)]
        return values


def read_column(frame: pd.DataFrame, name: str, encoding: Encoding) -> Column:
    if name not in frame.columns:
        raise InputError(f"The model needs the input '{name}', which this data lacks.")
    series = frame[name]
    if encoding.levels is not None:
        codes, labels = categories(series)
        levels = {level: position for position, level in enumerate(encoding.levels)}
        return Column(np.array([np.nan, *(levels.get(label, UNSEEN) for label in labels)]), codes + 1, levels)
    values = numbers(series)
    if values.dtype.kind in "biu" and len(values):
        least, most = int(values.min()), int(values.max())
        if most - least < LARGEST_TABLE:
            table = np.arange(least, most + 1, dtype=float).clip(encoding.low, encoding.high)
            return Column(table, np.subtract(values, least, dtype=np.intp))
    values = values.astype(float).clip(encoding.low, encoding.high)
    if encoding.fill is not None:
        values[np.isnan(values)] = encoding.fill
    return Column(values, None)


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
