"""Table cells for a place's figures, which may be hidden, too low for a gap, or withheld for a long one.

The rows have a `total`, and say whether it is `partial` or `withheld`.
"""

from math import isnan

import pandas as pd

from dashboard.access.disclosure import HIDDEN
from dashboard.charts import plots
from dashboard.charts.exhibit import INCOMPLETE, UNDEFINED, Figure, with_interval, written
from dashboard.charts.groups import MOST_ROWS

# Follows a figure that a gap in the records leaves too low.
PARTIAL = "†"


def figure_cells(rows: pd.DataFrame, name: str, form: str, source: str = "total") -> list[str]:
    return [
        written(value, form, word) for value, word in zip(rows[name], _missing(rows, source), strict=True)
    ]


def total_cells(rows: pd.DataFrame) -> list[str]:
    return marked(rows, figure_cells(rows, "total", ",.0f"))


def marked(rows: pd.DataFrame, cells: list[str]) -> list[str]:
    marked = rows["partial"] & rows["total"].notna()
    return [f"{cell}{PARTIAL}" if mark else cell for cell, mark in zip(cells, marked, strict=True)]


def estimate_cells(rows: pd.DataFrame, name: str, form: str) -> list[str]:
    each_row = zip(
        rows[name], rows[f"{name}_low"], rows[f"{name}_high"], _missing(rows, "total"), strict=True
    )
    return [with_interval(value, low, high, form, word) for value, low, high, word in each_row]


def place_forest(
    rows: pd.DataFrame, name: str, axis: plots.Part, reference: float | None, cells: list[str]
) -> Figure | None:
    if len(rows) > MOST_ROWS or rows[name].isna().all():
        return None
    figures = rows[name], rows[f"{name}_low"], rows[f"{name}_high"]
    return plots.forest(list(rows["name"]), figures, axis, reference, cells)


def _missing(rows: pd.DataFrame, source: str) -> list[str]:
    """For each row, the word that stands in for a figure that it lacks."""
    each_row = zip(rows["withheld"], rows[source], strict=True)
    return [INCOMPLETE if withheld else HIDDEN if isnan(count) else UNDEFINED for withheld, count in each_row]
