"""From run to run: the share listed, earlier predictions against outcomes, and drift."""

import numpy as np
import pandas as pd

from dashboard.charts import plots
from dashboard.charts.exhibit import HIDDEN, Exhibit, column, counts, estimates, listing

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
    before, now = shares.iloc[:, -2], shares.iloc[:, -1]
    change = (now - before).dropna()
    reading = "Too few people are over this cutoff to show a change."
    if change.any():
        name = change.abs().idxmax()
        reading = (
            f"The largest move since the run of {shares.columns[-2]:%d %b %Y} is in {name}: "
            f"{'up' if change[name] > 0 else 'down'} from {before[name]:.1%} to {now[name]:.1%}."
        )
    elif len(change):
        reading = "No share that is shown has moved since the run before."
    if len(shares) > MOST_LINES or shares.isna().all(axis=None):
        return Exhibit(title, reading, table)
    days = _days(shares.columns)
    lines = [
        plots.series(str(k), days, row, n, "lines+markers") for n, (k, row) in enumerate(shares.iterrows())
    ]
    chart = plots.figure(lines, _date_axis(days), plots.axis("Share listed", "%", rangemode="tozero"), 360)
    return Exhibit(title, reading, table, chart)


def monitoring(checks: pd.DataFrame, *, at_discharge: bool) -> Exhibit:
    title = "Earlier predictions against what happened"
    if at_discharge:
        return Exhibit(
            title,
            "Risks at discharge are not checked here, as a list lacks those who came back soonest. "
            "Ask your analyst to refit the model, which tests it afresh.",
        )
    if checks.empty:
        return Exhibit(title, "Nothing to check yet. A run is checked once its whole horizon has passed.")
    cells = estimates(checks, "ratio", ".2f", checks["observed"] + checks["expected"])
    table = {
        "Run": [f"{day:%d %b %Y}" for day in checks["as_of"]],
        "Group": list(checks["name"]),
        "People": counts(checks["n"]),
        "Observed": counts(checks["observed"]),
        "Expected": counts(checks["expected"]),
        "Observed / expected": cells,
        "AUC": estimates(checks, "auc", ".3f", checks["events"]),
    }
    overall = checks[(checks["by"] == "all") & checks["ratio"].notna()]
    if overall.empty:
        return Exhibit(title, "Too few events to say.", table)
    reading, scale = _what_missed(checks, overall.iloc[-1]), plots.axis("Observed / expected", ".2f")
    if checks["as_of"].nunique() == 1:
        ratios = checks["ratio"], checks["ratio_low"], checks["ratio_high"]
        return Exhibit(title, reading, table, plots.forest(list(checks["name"]), ratios, scale, 1, cells))
    bars = plots.whiskers(overall["ratio"], overall["ratio_low"], overall["ratio_high"])
    lines = [
        plots.series("Everyone", _days(overall["as_of"]), overall["ratio"], 0, "lines+markers", error_y=bars)
    ]
    regions = checks[checks["by"] == "region"].groupby("name")
    if len(regions) <= MOST_LINES:
        for number, (name, rows) in enumerate(regions, start=1):
            lines.append(
                plots.series(str(name), _days(rows["as_of"]), rows["ratio"], number, "lines+markers")
            )
    days = _days(checks["as_of"].drop_duplicates())
    return Exhibit(
        title, reading, table, plots.figure(lines, _date_axis(days), scale, shapes=[plots.level(1)])
    )


def _what_missed(checks: pd.DataFrame, latest: pd.Series) -> str:
    """Sentences on the worst miscalibration in any region, the worst overall, and the latest run's result."""

    def saw(row: pd.Series) -> str:
        where = " overall" if row["by"] == "all" else f" in {row['name']}"
        basis = ", leaving out practice offsets" if row["offsets_left_out"] else ""
        return f"saw {row['ratio']:.2f} times the outcomes it expected{where}{basis}"

    missed = checks[(checks["ratio_low"] > 1) | (checks["ratio_high"] < 1)]
    last = f"The latest run checked, of {latest['as_of']:%d %b %Y}, {saw(latest)}."
    if missed.empty:
        return f"{last} No run or region shown missed by more than chance."
    # Judged by the nearer end of its interval, so that a small region's noise does not lead.
    nearer_end = missed["ratio_low"].where(missed["ratio"] > 1, missed["ratio_high"])
    missed = missed.iloc[np.argsort(-abs(np.log(nearer_end.to_numpy())))]
    sentences = [
        f"The run of {row['as_of']:%d %b %Y} {saw(row)}."
        for _, row in missed.drop_duplicates("by").iterrows()
        if (row["by"], row["as_of"]) != ("all", latest["as_of"])
    ]
    return " ".join([*sentences, last])


def drift(inputs: pd.DataFrame) -> Exhibit:
    title = "Drift: have the patients changed?"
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
        "Population stability index": column(inputs["psi"], ".2f"),
        "Shift": ["Large" if each else "Small" for each in inputs["shifted"]],
    }
    top = inputs.head(MOST_INPUTS)
    x = plots.axis("Population stability index; over 0.25 is large", ".2f", rangemode="tozero")
    return Exhibit(title, reading, table, plots.forest(list(top["name"]), (top["psi"],) * 3, x, 0.25))


def _days(dates: pd.Index | pd.Series) -> list[str]:
    return [f"{day:%Y-%m-%d}" for day in dates]


def _date_axis(days: list[str]) -> plots.Part:
    return plots.axis("", "%d %b %Y", type="date", tickvals=days[:: len(days) // 9 + 1])
