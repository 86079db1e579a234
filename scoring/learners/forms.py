"""Chooses, from the training values, how an input is read and which factors it gives."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from scoring.models.column import categories, level_counts, numbers
from scoring.models.spec import Input, Spec
from scoring.models.terms import Encoding, Factor

# Rarer categories take the average effect. This also keeps a stray name or number out of a model.
FEWEST_IN_CATEGORY = 5
# Each level costs time. Past the usual number, more are kept only until they cover most of the rows.
USUAL_CATEGORIES, MOST_CATEGORIES, ROWS_TO_COVER = 200, 1000, 0.9
FEWEST_IN_SEGMENT = 60
MOST_SEGMENTS = 3
MOST_SEGMENTS_ON_REQUEST = 10
ROWS_FOR_KNOTS = 20_000


@dataclass(frozen=True)
class Style:
    """How a learner treats inputs whose form the recipe leaves open."""

    # Whether a number gets a curve, and not just a trend.
    curves: bool = False
    # Whether a category's levels shrink towards their average, and not towards a reference level.
    levels_shrink_to_average: bool = False


PLAIN = Style()


@dataclass(frozen=True)
class Encoded:
    encoding: Encoding
    factors: list[Factor]

    @property
    def constant(self) -> bool:
        one_value = self.encoding.levels is None and self.encoding.low == self.encoding.high
        return one_value and all(factor.shape != "missing" for factor in self.factors)


def encode(entry: Input, series: pd.Series, kind: str, spec: Spec, style: Style = PLAIN) -> Encoded | None:
    """Chooses an input's encoding and factors. Returns None if it has no values to learn from."""
    if entry.sign:
        entry = _able_to_keep_direction(entry)
    if entry.form == "category" or (entry.form is None and kind == "category"):
        return encode_category(entry, series, spec, style)
    values = numbers(series)
    gaps = values.dtype.kind == "f" and not (finite := np.isfinite(values)).all()
    known = values[finite] if gaps else values
    if not len(known):
        return None
    low, high = float(known.min()), float(known.max())
    fill = entry.missing
    if fill == "mean":
        fill = float(known.mean(dtype=float))
    elif fill == "highest":
        # Just past the highest, so that "never" differs from a value that everyone else shares.
        fill = high + 1
    if isinstance(fill, str):
        encoding = Encoding(low=low, high=high)
    else:
        encoding = Encoding(low=min(low, fill), high=max(high, fill), fill=fill)
    factors = number_factors(entry, known, kind, spec, style)
    if encoding.fill is None and len(values) - len(known) >= FEWEST_IN_CATEGORY:
        factors.append(Factor(input=entry.name, shape="missing"))
    return Encoded(encoding, factors)


def _able_to_keep_direction(entry: Input) -> Input:
    """Gives an input a form whose factors all rise with it, so that sign constraints make it monotonic."""
    form = "spline" if entry.form in ("square", "category") else entry.form
    # In "days since", a missing value means never, which must count as longer ago than any other.
    return entry.model_copy(update={"form": form, "missing": "highest" if entry.sign < 0 else entry.missing})


def number_factors(entry: Input, known: np.ndarray, kind: str, spec: Spec, style: Style) -> list[Factor]:
    name = entry.name
    linear, log = Factor(input=name, shape="linear"), Factor(input=name, shape="log")
    match entry.form:
        case "linear":
            return [linear]
        case "log":
            return [log]
        case "square":
            return [linear, Factor(input=name, shape="square")]
        case "bands" if entry.sign:
            # Each step adds to those below it.
            return [Factor(input=name, shape="band", start=cut) for cut in entry.cuts]
        case "bands":
            return [band for number, band in enumerate(bands(entry)) if number != (entry.reference or 0)]
        case "spline":
            return curve(name, known, kind, MOST_SEGMENTS_ON_REQUEST)
    if kind != "flag" and style.curves:
        return curve(name, known, kind, MOST_SEGMENTS)
    return [log if kind == "count" and spec.shrinkage != "none" and known.min() >= 0 else linear]


def bands(entry: Input) -> list[Factor]:
    edges: list[float | None] = [None, *entry.cuts, None]
    return [Factor(input=entry.name, shape="band", start=start, end=end) for start, end in pairwise(edges)]


def curve(name: str, known: np.ndarray, kind: str, most_segments: int) -> list[Factor]:
    """The factors of a linear spline: a trend, then ramps between quantiles. Shrinkage leaves the trend."""
    signed = known.min() < 0
    sample = np.sort(known[:: len(known) // ROWS_FOR_KNOTS + 1].astype(float))
    deviation = sample - sample.mean()
    skewed = not signed and kind != "share" and np.mean(deviation**2 * deviation) > deviation.std() ** 3
    factors = [Factor(input=name, shape="log" if skewed else "linear")]
    if not signed and np.mean(sample == 0) > 0.1 and np.count_nonzero(np.diff(sample)) > 1:
        # Having none of something differs in kind from having a little.
        sample = sample[sample > 0]
        if len(sample) >= FEWEST_IN_SEGMENT:
            factors.append(Factor(input=name, shape="any"))
    segments = min(most_segments, len(sample) // FEWEST_IN_SEGMENT)
    if segments > 1:
        knots = np.unique(sample[(np.linspace(0.005, 0.995, segments + 1) * len(sample)).astype(int)])
        if len(knots) > 2:
            factors += [Factor(input=name, shape="ramp", start=a, end=b) for a, b in pairwise(knots.tolist())]
    return factors


def encode_category(entry: Input, series: pd.Series, spec: Spec, style: Style) -> Encoded | None:
    codes, labels = categories(series)
    counts = level_counts(codes, labels)
    is_offset = entry.name in spec.offsets
    counts = counts[counts >= (1 if is_offset or spec.shrinkage == "none" else FEWEST_IN_CATEGORY)]
    if counts.empty:
        return None
    if not is_offset:
        commonest = counts.nlargest(MOST_CATEGORIES)
        enough = commonest.cumsum().searchsorted(ROWS_TO_COVER * counts.sum()) + 1
        counts = commonest.iloc[: max(USUAL_CATEGORIES, enough)].sort_index()
    levels = list(counts.index)
    if is_offset or (style.levels_shrink_to_average and len(levels) > 2):
        # Every level is shrunk towards the average, not towards one of them.
        reference = None
    elif str(entry.reference) in levels:
        reference = str(entry.reference)
    else:
        reference = counts.idxmax() if spec.shrinkage == "tuned" and len(levels) > 2 else levels[0]
    factors = [Factor(input=entry.name, shape="level", level=level) for level in levels if level != reference]
    if not is_offset and np.count_nonzero(codes < 0) >= FEWEST_IN_CATEGORY:
        factors.append(Factor(input=entry.name, shape="missing"))
    return Encoded(Encoding(levels=levels), factors)
