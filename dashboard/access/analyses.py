"""A study's own analyses, under the small-number rule."""

from functools import lru_cache

import numpy as np
import pandas as pd

from dashboard.access.disclosure import LARGEST_HIDDEN, Disclosure
from dashboard.access.results import Results
from dashboard.charts.exhibit import HIDDEN
from scoring.workspace.analysis import Analysis, Cell
from scoring.workspace.intervals import wilson


@lru_cache(maxsize=32)
def analyses(results: Results) -> list[Analysis]:
    return [controlled(results.rule, each) for each in results.run.analyses(results.model_id)]


@lru_cache(maxsize=64)
def has_analyses(results: Results) -> bool:
    return bool(results.run.analyses(results.model_id))


def controlled(rule: Disclosure, analysis: Analysis) -> Analysis:
    if rule.exact or not analysis.counts or not analysis.rows:
        return analysis
    table = pd.DataFrame(analysis.rows, columns=analysis.columns, dtype=object)
    exact = table[analysis.counts].astype(float)
    shown = pd.DataFrame(rule.count(exact), columns=analysis.counts)
    for above, below in analysis.rates.values():
        if len(below) == 1:
            rest = exact[below[0]] - exact[above].sum(axis=1, skipna=False)
            shown.loc[rest.between(0, LARGEST_HIDDEN), above] = np.nan
    hidden = shown.isna() & exact.notna()
    redone = {name: shown[name].astype("Int64").astype(object).mask(hidden[name], HIDDEN) for name in shown}
    redone |= _rates(analysis, shown, hidden)

    # A mean or an odds ratio of a few people says as much as their count.
    about_few = _about_few(analysis, exact, hidden)
    labels = {analysis.columns[0], analysis.chart.label if analysis.chart else ""}
    for name in table.columns.difference([*redone, *labels]):
        is_number = table[name].map(lambda cell: isinstance(cell, int | float))
        table[name] = table[name].map(_cut_short).astype(object).mask(is_number & about_few, HIDDEN)
    cells = table.assign(**redone)[analysis.columns].to_numpy().tolist()
    return analysis.model_copy(update={"rows": [[None if pd.isna(c) else c for c in row] for row in cells]})


def _cut_short(cell: Cell) -> Cell:
    """In full, a mean of 19.375 would say that its "25" people are 24."""
    return float(f"{cell:.3g}") if isinstance(cell, float) and abs(cell) < 1000 else cell


def _rates(analysis: Analysis, shown: pd.DataFrame, hidden: pd.DataFrame) -> dict[str, pd.Series]:
    redone: dict[str, pd.Series] = {}
    chart = analysis.chart
    for name, (above, below) in analysis.rates.items():
        top, bottom = (shown[each].sum(axis=1, skipna=False) for each in (above, below))
        _, low, high = wilson(top, bottom)
        figures = {name: top / bottom, f"{name} low": low, f"{name} high": high}
        if chart and chart.value == name and chart.low and chart.high:
            figures |= {chart.low: low, chart.high: high}
        withheld = hidden[[*above, *below]].any(axis=1)
        redone |= {
            key: pd.Series(values, dtype=object).mask(withheld, HIDDEN) for key, values in figures.items()
        }
    return redone


def _about_few(analysis: Analysis, exact: pd.DataFrame, hidden: pd.DataFrame) -> pd.Series:
    """A small cell of a two-by-two table, such as the false positives, does not make its whole row small."""
    small = hidden.copy()
    for _, below in analysis.rates.values():
        if len(below) > 1:
            small.loc[exact[below].sum(axis=1) > LARGEST_HIDDEN, below] = False
    return small.any(axis=1)
