"""A chart with its one-line reading and the table behind it, and the wording of figures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from math import isnan
from typing import TYPE_CHECKING, Any

from jinja2.utils import htmlsafe_json_dumps

from dashboard.access.disclosure import HIDDEN

if TYPE_CHECKING:
    import pandas as pd

Figure = dict[str, Any]
Table = Mapping[str, Sequence[str]]
# Main figures, each as a label, a value and what it means.
Headline = list[tuple[str, str, str]]

TOO_FEW = "too few events"
# In place of a figure whose records have too large a gap.
INCOMPLETE = "incomplete"
UNDEFINED = "–"
MOST_UNSCROLLED = 15
RULE_NOTE = (
    "Each count is rounded to the nearest 5, so totals may not add up. Rates come from the rounded counts. "
    "“Hidden” means 7 or fewer people, all but 7 or fewer, or a count from which one of those could be "
    "worked out; it does not mean none."
)


@dataclass(frozen=True)
class Exhibit:
    """Title, reading and cells are plain text. The figure is a Plotly specification."""

    title: str
    reading: str
    table: Table = field(default_factory=dict)
    figure: Figure | None = None

    @property
    def rows(self) -> int:
        return len(next(iter(self.table.values()), ()))

    @cached_property
    def chart_html(self) -> str:
        """assets/theme/public/charts.js draws it."""
        if not self.figure:
            return ""
        name, height = escape(f"{self.title}. {self.reading}"), self.figure["layout"]["height"]
        return (
            f'<div class="chart" role="img" aria-label="{name}" style="height: {height}px" '
            f"data-figure='{htmlsafe_json_dumps(self.figure, separators=(',', ':'))}'></div>"
        )

    def table_html(self, part: slice = slice(None)) -> str:
        rows = list(zip(*self.table.values(), strict=True))[part]
        if not rows:
            return ""
        styles = [_style(cells) for cells in self.table.values()]
        head = "".join(
            f'<th scope="col"{s}>{escape(n)}</th>' for n, s in zip(self.table, styles, strict=True)
        )
        body = "".join(
            f'<tr><th scope="row"{styles[0]}>{escape(first)}</th>{"".join(map(_cell, rest, styles[1:]))}</tr>'
            for first, *rest in rows
        )
        box = f'class="figures{" long" if len(rows) > MOST_UNSCROLLED else ""}" role="region" tabindex="0"'
        return (
            f'<div {box} aria-label="Table: {escape(self.title)}">'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        )


def _style(cells: Sequence[str]) -> str:
    """A column's CSS class: figures are aligned right, and words are aligned left and wrap if long."""
    words = [cell for cell in cells if cell[:1].isalpha() and cell not in (HIDDEN, TOO_FEW, INCOMPLETE)]
    if not words:
        return ""
    return ' class="words prose"' if max(map(len, cells)) > 26 else ' class="words"'


def _cell(text: str, style: str) -> str:
    if text in (HIDDEN, TOO_FEW, INCOMPLETE):
        return f"<td{style}><i>{text}</i></td>"
    # Where a figure must wrap, its interval stays in one piece.
    return f"<td{style}>{escape(text) if style else escape(text).replace(' to ', '&nbsp;to&nbsp;')}</td>"


def written(value: float, form: str, missing: str = UNDEFINED) -> str:
    if isnan(value):
        return missing
    text = format(value, form)
    return text.lstrip("-+") if not any(digit in text for digit in "123456789") else text.replace("-", "−")


def column(values: Iterable[float], form: str, missing: str = UNDEFINED) -> list[str]:
    return [written(each, form, missing) for each in values]


def counts(values: Iterable[float]) -> list[str]:
    return column(values, ",.0f", HIDDEN)


def derived(values: Iterable[float], form: str, source: Iterable[float]) -> list[str]:
    """Formats figures for a table, writing "hidden" where the `source` count behind one is hidden."""
    pairs = zip(values, source, strict=True)
    return [written(value, form, HIDDEN if isnan(count) else UNDEFINED) for value, count in pairs]


def with_interval(value: float, low: float, high: float, form: str, missing: str = UNDEFINED) -> str:
    if isnan(value) or isnan(low) or isnan(high):
        return written(value, form, missing)
    return f"{written(value, form)} ({written(low, form)} to {written(high, form)})"


def intervals(
    values: Iterable[float],
    lows: Iterable[float],
    highs: Iterable[float],
    form: str,
    missing: str = UNDEFINED,
) -> list[str]:
    return [with_interval(*each, form, missing) for each in zip(values, lows, highs, strict=True)]


def estimates(rows: "pd.DataFrame", name: str, form: str, source: Iterable[float]) -> list[str]:
    """The column `name` with its interval. A missing figure is "hidden" if the count `source` is."""
    each_row = zip(rows[name], rows[f"{name}_low"], rows[f"{name}_high"], source, strict=True)
    return [
        with_interval(value, low, high, form, HIDDEN if isnan(count) else TOO_FEW)
        for value, low, high, count in each_row
    ]


def listing(names: Sequence[str], most: int = 3) -> str:
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def headline_html(figures: Headline) -> str:
    cards = (
        f"<p>{escape(name)} <b>{escape(value)}</b> {escape(meaning)}</p>" for name, value, meaning in figures
    )
    return f'<div class="headline">{"".join(cards)}</div>'
