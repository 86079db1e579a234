"""How many people can be expected to have an emergency admission, beside how that figure last did."""

from math import isnan

import pandas as pd

from dashboard.charts import plots
from dashboard.charts.exhibit import UNDEFINED, Exhibit, Headline
from dashboard.charts.place_cells import (
    PARTIAL,
    estimate_cells,
    figure_cells,
    marked,
    place_forest,
)

TITLE = "People expected to have an emergency admission"


def expected_admissions(level: str, rows: pd.DataFrame, check: str) -> Exhibit:
    """`check` dates the last checked period, in a sentence. It is empty if the model was never checked."""
    rows = rows.assign(total=rows["forecast"], withheld=False)
    share = {name: rows[name] / rows["people"] for name in ("forecast", "forecast_low", "forecast_high")}
    cells = marked(rows, estimate_cells(rows, "forecast", ",.0f"))
    table = {
        level: list(rows["name"]),
        "People": figure_cells(rows, "people", ",.0f", "people"),
        "Expected in the next 12 months (95% interval)" if check else "Expected in the next 12 months": cells,
        "Share of people": figure_cells(rows.assign(**share), "forecast", ".1%"),
    }
    reading = "The model has not been checked against outcomes here, so no interval can be given."
    if check:
        then = rows.assign(total=rows["expected"])
        verdicts = rows["within"].map({1: "Yes", 0: "No"}).fillna(UNDEFINED)
        for heading, column in {
            "Last check: expected": estimate_cells(then, "expected", ",.0f"),
            "Last check: happened": figure_cells(rows, "observed", ",.0f", "observed"),
            "Within its interval": list(verdicts),
        }.items():
            table[heading] = list(pd.Series(column, rows.index).where(rows["checked"], UNDEFINED))
        reading = f"{_how_it_did(rows, level.lower())} {check}"
    if len(rows) == 1 and rows["forecast"].notna().all():
        reading = f"About {rows['forecast'].item():,.0f} in the next 12 months. {reading}"
    axis = plots.axis("Share of people expected to be admitted", "%", rangemode="tozero")
    chart = place_forest(rows.assign(**share), "forecast", axis, None, cells) if len(rows) > 1 else None
    return Exhibit(TITLE, reading, table, chart)


def expected_headline(rows: pd.DataFrame) -> Headline:
    """The figures of one place, which is the only row, as cards. There are none if they are hidden."""
    if len(rows) != 1 or isnan((row := rows.iloc[0])["forecast"]):
        return []
    of_whom = f"of {row['people']:,.0f} people, or {row['forecast'] / row['people']:.1%}"
    number = f"{row['forecast']:,.0f}{PARTIAL if row['partial'] else ''}"
    cards = [(f"{row['name']}: expected in the next 12 months", number, of_whom)]
    if not isnan(row["forecast_low"]):
        span = f"{row['forecast_low']:,.0f} to {row['forecast_high']:,.0f}"
        cards.append(("95% interval", span, "the likely range"))
    if "within" in row and not isnan(row["within"]):
        against = f"against {row['expected']:,.0f} expected"
        cards.append(("Admitted at the last check", f"{row['observed']:,.0f}", against))
    return cards


def _how_it_did(rows: pd.DataFrame, level: str) -> str:
    judged = rows.dropna(subset="within")
    if judged.empty:
        return "The last check has no figures that can be shown for these places."
    if len(rows) == 1:
        row = judged.iloc[0]
        return (
            f"At the last check, {row['expected']:,.0f} were expected and {row['observed']:,.0f} were "
            f"admitted, which is {'within' if row['within'] else 'outside'} the interval."
        )
    return (
        f"At the last check, the number admitted was within its interval for {judged['within'].sum():,.0f} "
        f"of the {len(judged):,} {level}s{' that can be shown' if len(judged) < len(rows) else ''}."
    )
