"""From run to run: the share listed, earlier predictions against outcomes, drift, and reviewed patients."""

import pandas as pd

from dashboard.charts import plots
from dashboard.charts.exhibit import HIDDEN, TOO_FEW, Exhibit, column, counts, derived, intervals, listing

MOST_LINES = 12
MOST_INPUTS = 8


def trend(listed: pd.DataFrame, cutoff: str, heading: str) -> Exhibit:
    title = f"Share in the list over time: {cutoff.lower()}"
    shares = listed.pivot(index="name", columns="as_of", values="share")
    present = listed.assign(there=0.0).pivot(index="name", columns="as_of", values="there")
    table = {heading: list(shares.index)} | {
        f"{day:%d %b %Y}": [
            cell if there == 0 else "–"
            for cell, there in zip(column(shares[day], ".1%", HIDDEN), present[day], strict=True)
        ]
        for day in shares.columns[-12:]
    }
    if shares.shape[1] < 2:
        return Exhibit(title, "There is one run so far. A trend appears with the next.", table)
    change = (shares.iloc[:, -1] - shares.iloc[:, -2]).abs().dropna()
    reading = "Too few people are over this cutoff to show a change."
    if len(change):
        reading = f"The largest move since the run before is {100 * change.max():.1f} percentage points."
    if len(shares) > MOST_LINES or shares.isna().all(axis=None):
        return Exhibit(title, reading, table)
    days = _days(shares.columns)
    lines = [
        plots.series(str(k), days, row, n, "lines+markers") for n, (k, row) in enumerate(shares.iterrows())
    ]
    chart = plots.figure(lines, _date_axis(days), plots.axis("Share listed", "%", rangemode="tozero"), 360)
    return Exhibit(title, reading, table, chart)


def monitoring(checks: pd.DataFrame) -> Exhibit:
    title = "Earlier predictions against what happened"
    if checks.empty:
        return Exhibit(title, "Nothing to check yet. A run is checked once its whole horizon has passed.")
    table = {
        "Run": [f"{day:%d %b %Y}" for day in checks["as_of"]],
        "Group": list(checks["name"]),
        "People": counts(checks["n"]),
        "Observed": counts(checks["observed"]),
        "Observed / expected": intervals(
            checks["ratio"], checks["ratio_low"], checks["ratio_high"], ".2f", TOO_FEW
        ),
        "AUC": column(checks["auc"], ".3f", TOO_FEW),
    }
    overall = checks[(checks["by"] == "all") & checks["ratio"].notna()]
    if overall.empty:
        return Exhibit(title, "Too few events to say.", table)
    last, days = overall.iloc[-1], _days(overall["as_of"])
    reading = f"The run of {last['as_of']:%d %b %Y} saw {last['ratio']:.2f} times the outcomes it expected."
    if len(overall) == 1:
        run = checks[checks["as_of"] == last["as_of"]]
        ratios = run["ratio"], run["ratio_low"], run["ratio_high"]
        by_region = plots.forest(
            list(run["name"]), ratios, plots.axis("Observed / expected", ".2f"), 1, TOO_FEW
        )
        return Exhibit(title, reading, table, by_region)
    bars = plots.whiskers(overall["ratio"], overall["ratio_low"], overall["ratio_high"])
    line = plots.series("Everyone", days, overall["ratio"], 0, "lines+markers", error_y=bars)
    level = plots.upright(1) | {"xref": "paper", "x0": 0, "x1": 1, "yref": "y", "y0": 1, "y1": 1}
    chart = plots.figure(
        [line], _date_axis(days), plots.axis("Observed / expected", ".2f"), 280, shapes=[level]
    )
    return Exhibit(title, reading, table, chart)


def drift(inputs: pd.DataFrame) -> Exhibit:
    title = "Have the patients changed?"
    if inputs.empty:
        return Exhibit(title, "Nothing to compare yet. Later runs will be compared with the model's first.")
    shifted = list(inputs["name"][inputs["shifted"]])
    reading = (
        f"Shifted enough to consider a refit: {listing(shifted)}."
        if shifted
        else "No input has shifted much."
    )
    table = {
        "Input": list(inputs["name"]),
        "Stability index": column(inputs["psi"], ".2f"),
        "Shift": ["Large" if each else "Small" for each in inputs["shifted"]],
    }
    top = inputs.head(MOST_INPUTS)
    x = plots.axis("Population stability index; over 0.25 is large", ".2f", rangemode="tozero")
    return Exhibit(title, reading, table, plots.forest(list(top["name"]), (top["psi"],) * 3, x, 0.25))


def before_after(groups: pd.DataFrame) -> Exhibit:
    title = "Reviewed patients, before and after"
    if groups.empty:
        return Exhibit(title, "Nothing to show yet. It needs reviews, and a later run to see what followed.")
    table = {"Patients": list(groups["group"]), "People": counts(groups["people"])}
    table |= {f"Mean {when}": derived(groups[when], ",.2f", groups[when]) for when in ("before", "after")}
    if groups[["before", "after"]].isna().any(axis=None):
        # One line without the other would mislead.
        return Exhibit(title, "Too few to show beside unreviewed patients of like risk.")
    reading = (
        "High use falls by itself, so read the gap between the lines. It is not proof that reviews work."
    )
    lines = [
        plots.series(row.group, ["Before", "After"], [row.before, row.after], number, "lines+markers")
        for number, row in enumerate(groups.itertuples())
    ]
    chart = plots.figure(
        lines, plots.axis(""), plots.axis("Mean use per patient", ",.2f", rangemode="tozero"), 280
    )
    return Exhibit(title, reading, table, chart)


def _days(dates: pd.Index | pd.Series) -> list[str]:
    return [f"{day:%Y-%m-%d}" for day in dates]


def _date_axis(days: list[str]) -> plots.Part:
    return plots.axis("", "%d %b %Y", type="date", tickvals=days[:: len(days) // 9 + 1])
