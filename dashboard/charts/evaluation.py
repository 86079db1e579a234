"""A programme beside its matched controls: how alike they were, their earlier trends, and what followed."""

from functools import lru_cache

import numpy as np
import pandas as pd

from dashboard.access.evaluations import Shown
from dashboard.charts import plots
from dashboard.charts.exhibit import HIDDEN, RULE_NOTE, Exhibit, Headline, column, intervals, written
from scoring.runs.evaluations import MOST_DIFFERENCE

MOST_DIFFERENCES = 6
CHART_HEIGHT = 230
GROUPS = {"enrolled": "Enrolled", "controls": "Controls"}
RATE = "Per 100 people a year"
TOO_FEW_TO_SHOW = "There are too few people to show this."
WHY_CONTROLS = (
    "People are enrolled when they are at their worst, and their use of hospital then falls by itself. So "
    "each is compared with people who were like them at the time and were not enrolled."
)
SMALL_PRINT = f"{RULE_NOTE} Rate ratios and standardised differences are worked out before rounding."


@lru_cache(maxsize=16)
def exhibits(shown: Shown) -> tuple[Exhibit, Exhibit, Exhibit]:
    """The result comes last, as it means nothing unless the groups were alike."""
    return balance(shown), trend(shown), effects(shown)


def notes(shown: Shown) -> list[str]:
    return [each for each in (WHY_CONTROLS, " ".join(shown.cautions), SMALL_PRINT) if each]


def headline(shown: Shown) -> Headline:
    how = f"by a review recording “{shown.action}”" if shown.action else "from a list"
    return [
        ("People enrolled", written(shown.enrolled, ",.0f", HIDDEN), how),
        (
            "Matched controls",
            written(shown.controls, ",.0f", HIDDEN),
            "like them, but not enrolled at the time",
        ),
        ("Enrolled", shown.period, "and followed for up to 12 months"),
        ("Records to", f"{shown.as_of.day} {shown.as_of:%b %Y}", "when this was last worked out"),
    ]


def balance(shown: Shown) -> Exhibit:
    title, rows = "1. Were the groups alike at enrolment?", shown.balance
    if rows.empty:
        return Exhibit(title, shown.balance_sentence or TOO_FEW_TO_SHOW)
    table = {"Matched on": list(rows["label"])}
    for group, heading in GROUPS.items():
        table[heading] = [
            _mean(value, is_flag) for value, is_flag in zip(rows[group], rows["is_flag"], strict=True)
        ]
    table["Standardised difference"] = column(rows["difference"], ".2f", HIDDEN)
    largest = rows.loc[rows["difference"].abs().dropna().nlargest(MOST_DIFFERENCES).index]
    reach = 1.2 * max([MOST_DIFFERENCE, *largest["difference"].abs()])
    x = plots.axis("Largest standardised differences; the limits are dotted", ".2f", range=[-reach, reach])
    chart = plots.forest(list(largest["label"]), (largest["difference"],) * 3, x)
    chart["layout"] |= {
        "shapes": [plots.upright(MOST_DIFFERENCE), plots.upright(-MOST_DIFFERENCE)],
        "height": CHART_HEIGHT,
    }
    answer = "Yes, in what the records show." if shown.balanced else "No."
    return Exhibit(title, f"{answer} {shown.balance_sentence}", table, chart if len(largest) else None)


def _mean(value: float, is_flag: bool) -> str:
    return written(value, ".0%" if is_flag else ",.2f" if value < 10 else ",.0f", HIDDEN)


def trend(shown: Shown) -> Exhibit:
    title = "2. Were they on the same path before it?"
    main = shown.trend[shown.trend["label"] == shown.headline]
    if main[list(GROUPS)].isna().all(axis=None):
        return Exhibit(title, TOO_FEW_TO_SHOW)
    quarters = sorted(shown.trend["quarter"].unique())
    table = {"Months from enrolment": [_months(quarter) for quarter in quarters]}
    for label, rows in shown.trend.groupby("label", sort=False):
        for group in GROUPS:
            cells = dict(zip(rows["quarter"], column(rows[group], ",.0f", HIDDEN), strict=True))
            table[f"{label}: {group}"] = [cells.get(quarter, "–") for quarter in quarters]
    middles = 3 * main["quarter"] - 1.5 * np.sign(main["quarter"])
    # One line without the other would be a bare before-and-after figure.
    rates = main[list(GROUPS)].where(main[list(GROUPS)].notna().all(axis=1))
    lines = [
        plots.series(name, middles, rates[group], number, "lines+markers")
        for number, (group, name) in enumerate(GROUPS.items())
    ]
    x, y = plots.axis("Months from enrolment", dtick=3), plots.axis(RATE, ",.0f", rangemode="tozero")
    reading = f"{shown.headline} per 100 people a year should run together up to enrolment."
    if len(earlier := rates[main["quarter"] < 0].dropna()):
        enrolled, controls = earlier.mean()
        reading += f" Until then, the enrolled averaged {enrolled:,.0f} and the controls {controls:,.0f}."
    if _controls_fell(main):
        reading += " The controls' rate then fell by itself, so only a gap between the groups counts."
    return Exhibit(title, reading, table, plots.figure(lines, x, y, CHART_HEIGHT, shapes=[plots.upright(0)]))


def _months(quarter: int) -> str:
    return f"{3 * abs(quarter) - 2} to {3 * abs(quarter)} {'before' if quarter < 0 else 'after'}"


def _controls_fell(trend: pd.DataFrame) -> bool:
    rates = trend.set_index("quarter")["controls"]
    return bool(rates[rates.index > 0].max() < rates.get(-1, np.nan))


def effects(shown: Shown) -> Exhibit:
    rows = shown.effects
    table = {
        "Outcome": list(rows["label"]),
        **{f"{heading}, per 100 a year": column(rows[group], ",.1f") for group, heading in GROUPS.items()},
        "Rate ratio (95% interval)": intervals(rows["rate_ratio"], rows["low"], rows["high"], ".2f"),
        "Finding": list(map(_finding, rows["finding"], rows["enrolled_needed"])),
    }
    chart = None
    if rows["rate_ratio"].notna().any():
        x = plots.axis("Rate ratio: under 1 means fewer among the enrolled", ".2f")
        estimates = rows["rate_ratio"], rows["low"], rows["high"]
        chart = plots.forest(list(rows["label"]), estimates, x, 1, list(rows["finding"]))
    return Exhibit("3. Did it help?", f"{shown.conclusion} {shown.deaths_check}", table, chart)


def _finding(finding: str, needed: float) -> str:
    return finding if np.isnan(needed) else f"{finding}: about {needed:,.0f} people are needed"
