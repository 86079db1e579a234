"""Turns a spec and a table of inputs into terms and their matrix."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from scoring.learners.forms import PLAIN, Encoded, Style, encode
from scoring.learners.matrix import Matrix, MatrixBuilder
from scoring.models.column import Column, read_column
from scoring.models.spec import Input, Spec
from scoring.models.terms import Encoding, Factor, Shape, Term

INDICATORS = ("band", "level", "any", "missing", "ramp", "fall")
# A step from 0 to 1 counts as two standard deviations, however rare it is.
INDICATOR_SCALE = 0.5


@dataclass(frozen=True)
class Design:
    """The matrix's columns are the intercept, then the terms."""

    spec: Spec
    kinds: Mapping[str, str]
    encodings: dict[str, Encoding]
    terms: list[Term]
    # The size of a usual difference in each term, which puts their coefficients on one footing.
    scales: np.ndarray
    matrix: Matrix
    # For each column: 1 if its coefficient may not be negative, -1 if it may not be positive, otherwise 0.
    signs: np.ndarray

    def columns_of(self, name: str) -> list[int]:
        return self._main_effects.get(name, [])

    @cached_property
    def _main_effects(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for at, term in enumerate(self.terms, 1):
            if len(term.factors) == 1:
                columns[term.factors[0].input].append(at)
        return columns


def encode_inputs(
    spec: Spec, frame: pd.DataFrame, kinds: Mapping[str, str], style: Style = PLAIN
) -> dict[str, Encoded]:
    entries = spec.inputs + [Input(name=name, form="category") for name in spec.offsets]
    encoded = {e.name: encode(e, frame[e.name], kinds.get(e.name, "amount"), spec, style) for e in entries}
    return {name: one for name, one in encoded.items() if one and not one.constant}


def build_design(
    spec: Spec,
    kinds: Mapping[str, str],
    encoded: dict[str, Encoded],
    frame: pd.DataFrame,
    weights: np.ndarray,
    last_column: np.ndarray | None = None,
) -> Design:
    offsets = [name for name in spec.offsets if name in encoded]
    units = max(offsets, key=lambda name: len(encoded[name].factors), default=None)
    most = 1 + sum(len(one.factors) for name, one in encoded.items() if name != units)
    pairs = [pair for pair in spec.interactions if set(pair) <= set(encoded)]
    most += sum(math.prod(max(len(encoded[name].factors), 2) for name in pair) for pair in pairs)
    builder = MatrixBuilder(len(frame), most)
    terms, scales, signs = [], [], [0]
    sign_of = dict.fromkeys(spec.offsets, 0) | {entry.name: entry.sign for entry in spec.inputs}
    own_effect_if_missing = {entry.name for entry in spec.inputs if entry.missing == "own"}
    varying: dict[str, list[tuple[Factor, float]]] = {name: [] for name in encoded}
    for name, one in encoded.items():
        column = read_column(frame, name, one.encoding)
        if name == units:
            levels, of_row = measured_units(column, one.factors, weights)
            builder.add_units(len(levels), of_row)
            terms += [Term(factors=[factor]) for factor in levels]
            scales += [INDICATOR_SCALE] * len(levels)
            signs += [0] * len(levels)
            varying[name] = [(factor, INDICATOR_SCALE) for factor in levels]
            continue
        for factor, scale, values in measured(column, one.factors, weights):
            # A patient with no practice has no offset; the mean would fill every practice's column.
            builder.add_function(column, values * column.known if name in spec.offsets else values)
            terms.append(Term(factors=[factor]))
            scales.append(scale)
            # By default a missing value may raise the risk, but never lowers it.
            signs.append(
                int(name not in own_effect_if_missing) if factor.shape == "missing" else sign_of[name]
            )
            varying[name].append((factor, scale))
    for pair in pairs:
        left, right = (read_column(frame, name, encoded[name].encoding) for name in pair)
        sides = [varying[name] for name in pair]
        pair_signs = [sign_of[name] for name in pair]
        if any(pair_signs):
            sides = [
                one_way_factors(column, side, encoded[name].encoding, sign_of[name], weights)
                for name, column, side in zip(pair, (left, right), sides, strict=True)
            ]
        for (first, one_scale), (second, other_scale) in (
            product(*sides) if any(pair_signs) else crossed(*sides)
        ):
            factors = [first, second]
            # A factor that multiplies an input with a direction must not be centred, as it could go negative.
            if not pair_signs[1]:
                factors[0] = centred(first, one_scale, spec)
            if not pair_signs[0]:
                factors[1] = centred(second, other_scale, spec)
            values = left.spread(left.factor(factors[0])) * right.spread(right.factor(factors[1]))
            if values.min() < values.max():
                builder.add(values)
                people = {"people": min(first.people, second.people, round(weights @ (values != 0)))}
                terms.append(Term(factors=[factor.model_copy(update=people) for factor in factors]))
                scales.append(one_scale * other_scale)
                signs.append(int(any(pair_signs)))
    if last_column is not None:
        builder.add(last_column)
        signs.append(0)
    encodings = {name: one.encoding for name, one in encoded.items() if varying[name]}
    return Design(spec, kinds, encodings, terms, np.array(scales), builder.build(), np.array(signs))


def measured(
    column: Column, factors: list[Factor], weights: np.ndarray
) -> Iterator[tuple[Factor, float, np.ndarray]]:
    """Yields (factor, scale, values) for each factor that varies, with its mean and `people` filled in."""
    known = column.known
    share = column.totals(weights) * known
    if not share.any():
        return
    present = slice(int(share[0] == 0), None) if share[1:].all() else np.flatnonzero(share)
    recorded = share.sum()
    # Every band is measured against those who are in none.
    in_bands = sum(share @ column.shaped(f) for f in factors if f.shape in ("band", "level"))
    reference = max(round(recorded - in_bands), 0) or recorded
    share = share[present] / recorded
    for factor in factors:
        if factor.shape == "missing":
            people = round(min(recorded, weights.sum() - recorded))
            yield factor.model_copy(update={"people": people}), INDICATOR_SCALE, column.factor(factor)
            continue
        values = column.shaped(factor).astype(float, copy=False)
        seen = values[present]
        low, high = seen.min(), seen.max()
        if low == high:
            continue
        mean = float(share @ seen)
        scale = INDICATOR_SCALE * (high - low)
        if factor.shape not in INDICATORS:
            scale = np.sqrt(share @ (seen - mean) ** 2)
            if low == 0 and (nonzero := share @ (seen > 0)) < 0.5:
                scale = max(scale, INDICATOR_SCALE * mean / nonzero)
        values = values if column.complete else np.where(known, values, mean)
        people = round(min(reference, recorded * (share @ (seen > low)), recorded * (share @ (seen < high))))
        yield factor.model_copy(update={"mean": mean, "people": people}), float(scale), values


def measured_units(
    column: Column, factors: list[Factor], weights: np.ndarray
) -> tuple[list[Factor], np.ndarray]:
    """As `measured`, for all of an offset's levels at once. It also gives each row's place among them."""
    level_of_value = np.where(column.known, column.values, len(factors)).astype(np.intp)
    totals = np.bincount(level_of_value, column.totals(weights), len(factors) + 1)[:-1]
    present, recorded = np.flatnonzero(totals), totals.sum()
    if len(present) < 2:
        present = present[:0]
    place = np.full(len(factors) + 1, len(present))
    place[present] = np.arange(len(present))
    people = np.minimum(totals, recorded - totals).round().tolist()
    levels = [
        Factor(input=factors[at].input, shape="level", level=factors[at].level, mean=mean, people=people[at])
        for at, mean in zip(present.tolist(), (totals[present] / recorded).tolist(), strict=True)
    ]
    return levels, column.spread(place[level_of_value])


def crossed(
    *sides: list[tuple[Factor, float]],
) -> Iterator[tuple[tuple[Factor, float], ...]]:
    """The pairs of factors in an interaction.

    Against a category, every factor of a curve is used. Between two numbers, only their trends or bands are.
    """
    recorded = [[entry for entry in side if entry[0].shape != "missing"] for side in sides]
    if not any(factor.shape == "level" for side in recorded for factor, _ in side):
        recorded = [side if side and side[0][0].shape == "band" else side[:1] for side in recorded]
    return product(*recorded)


def one_way_factors(
    column: Column, own: list[tuple[Factor, float]], encoding: Encoding, sign: int, weights: np.ndarray
) -> list[tuple[Factor, float]]:
    """The factors for one side of an interaction that must stay monotonic under a coefficient of 0 or more.

    No factor is ever negative, and for an input with a direction it rises only with the risk. A number with
    no direction, such as age, gets both a rising and a falling factor, so that it can strengthen the other
    input's effect at either end of its range.
    """
    recorded = [(factor, scale) for factor, scale in own if factor.shape != "missing"]
    if not recorded or encoding.levels is not None:
        return recorded
    trend = recorded[0][0]
    if sign > 0 and encoding.low >= 0:
        return recorded[:1]
    shapes: dict[int, list[Shape]] = {1: ["ramp"], -1: ["fall"], 0: ["ramp", "fall"]}
    ramps = [Factor(input=trend.input, shape=s, start=encoding.low, end=encoding.high) for s in shapes[sign]]
    return [(factor, scale) for factor, scale, _ in measured(column, ramps, weights)]


def centred(factor: Factor, scale: float, spec: Spec) -> Factor:
    # Uncentred, age times a count is nearly the count again, and shrinkage would confuse the two.
    if spec.shrinkage == "none" or factor.shape in INDICATORS or abs(factor.mean) <= scale:
        return factor
    return factor.model_copy(update={"centre": factor.mean, "mean": 0.0})
