"""OpenSAFELY's small-number rule: counts of 7 or fewer are hidden and the rest are rounded to 5.

A hidden count is NaN, so everything worked out from it is hidden too.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from scoring.workspace.analysis import Analysis
from scoring.workspace.intervals import wilson

LARGEST_HIDDEN = 7
ROUND_TO = 5
HIDDEN = "hidden"
COUNT_IN_TEXT = re.compile(
    r"(?<![\w.,-])\d+(?:,\d{3})*(?= (?:of (?:the )?\d|(?:\w+ )?"
    r"(?:events?|people|persons?|patients?|visits?|rows?|outcomes?|admissions?|deaths?|ids?)\b|had\b|ha(?:s|ve)\b))"
)


@dataclass(frozen=True)
class Disclosure:
    """`exact` is for someone with a right to every patient counted."""

    exact: bool

    def count(self, people: ArrayLike) -> np.ndarray:
        counts = np.asarray(people, dtype=float)
        if self.exact:
            return counts
        return np.where(counts > LARGEST_HIDDEN, np.floor(counts / ROUND_TO + 0.5) * ROUND_TO, np.nan)

    def part(self, people: ArrayLike, of: ArrayLike, estimate: ArrayLike | None = None) -> np.ndarray:
        """A count shown beside its whole, so hidden also when the rest are few.

        An `estimate`, such as Kaplan-Meier's, is shown in the count's place and hidden with it.
        """
        rest = np.asarray(of, dtype=float) - np.asarray(people, dtype=float)
        hidden = np.isnan(self.count(people) + self.count(rest))
        return np.where(hidden, np.nan, self.count(people if estimate is None else estimate))

    def steps(self, *running_totals: np.ndarray) -> list[int]:
        """Which positions to keep, so that no total grows by a hidden amount from one to the next."""
        totals = np.column_stack(running_totals)
        if self.exact:
            return list(range(len(totals)))
        kept, last = [], np.zeros(len(running_totals))
        for position, here in enumerate(totals):
            if (here - last > LARGEST_HIDDEN).all():
                kept.append(position)
                last = here
        # What is left over joins the last step.
        return [*kept[:-1], len(totals) - 1] if kept else []

    def text(self, sentence: str) -> str:
        """A notice from the batch side, with the counts of people in it controlled."""

        def replace(found: re.Match[str]) -> str:
            shown = self.count(int(found[0].replace(",", "")))
            return f"{LARGEST_HIDDEN} or fewer" if np.isnan(shown) else f"{shown:,.0f}"

        return sentence if self.exact else COUNT_IN_TEXT.sub(replace, sentence)

    def analysis(self, analysis: Analysis) -> Analysis:
        if self.exact or not analysis.counts or not analysis.rows:
            return analysis
        table = pd.DataFrame(analysis.rows, columns=analysis.columns, dtype=object)
        raw = table[analysis.counts].astype(float)
        shown = pd.DataFrame(self.count(raw), columns=analysis.counts)
        for above, below in analysis.rates.values():
            if not set(above) <= set(below):
                few_left = (raw[below].sum(axis=1) - raw[above].sum(axis=1)).between(0, LARGEST_HIDDEN)
                shown.loc[few_left, above] = np.nan
        hidden = shown.isna() & raw.notna()
        redone = {
            name: shown[name].astype("Int64").astype(object).mask(hidden[name], HIDDEN) for name in shown
        }
        for name, (above, below) in analysis.rates.items():
            top, bottom = (shown[each].sum(axis=1, skipna=False) for each in (above, below))
            columns = [(name, f"{name} low", f"{name} high")]
            if analysis.chart and analysis.chart.value == name:
                columns.append((name, analysis.chart.low or "", analysis.chart.high or ""))
            figures = (top / bottom, *wilson(top, bottom)[1:])
            withheld = hidden[[*above, *below]].any(axis=1)
            for names in columns:
                for column, values in zip(names, figures, strict=True):
                    if column in table:
                        redone[column] = pd.Series(values, dtype=object).mask(withheld, HIDDEN)
        labels = {analysis.columns[0], analysis.chart.label if analysis.chart else ""}
        for name in table.columns.difference([*redone, *labels]):
            # A mean or an odds ratio of a few people says as much as their count.
            is_number = table[name].map(lambda cell: isinstance(cell, int | float))
            table[name] = table[name].mask(is_number & hidden.any(axis=1), HIDDEN)
        table = table.assign(**redone)
        rows = [[None if pd.isna(cell) else cell for cell in row] for row in table.to_numpy().tolist()]
        return analysis.model_copy(update={"rows": rows})
