"""Discrimination and calibration: ROC curves, calibration plots and the statistics beside them."""

from math import isnan

import pandas as pd

from dashboard.charts import plots
from dashboard.charts.exhibit import (
    TOO_FEW,
    Exhibit,
    Headline,
    column,
    counts,
    derived,
    intervals,
    with_interval,
    written,
)

ROC_TABLE_ROWS = 12


def headline(row: pd.Series) -> Headline:
    interval = f"95% interval {row['auc_low']:.3f} to {row['auc_high']:.3f}" if row["enough"] else ""
    return [
        ("People assessed", counts([row["n"]])[0], f"Had the outcome: {counts([row['events']])[0]}"),
        ("AUC", written(row["auc"], ".3f", TOO_FEW), interval),
        ("Observed / expected", written(row["ratio"], ".2f", TOO_FEW), "1 is right on average"),
        ("Calibration slope", written(row["calibration_slope"], ".2f"), "Under 1: risks too extreme"),
        ("Brier score", written(row["brier"], ".3f"), "Lower is better"),
    ]


def statistics(groups: pd.DataFrame, heading: str = "Group") -> Exhibit:
    table = {
        heading: list(groups["name"]),
        "People": counts(groups["n"]),
        "Had the outcome": counts(groups["events"]),
        "AUC (95% interval)": intervals(groups["auc"], groups["auc_low"], groups["auc_high"], ".3f", TOO_FEW),
        "Observed / expected": derived(groups["ratio"], ".2f", groups["observed"] + groups["expected"]),
        "Calibration intercept": column(groups["calibration_intercept"], ".2f"),
        "Calibration slope": column(groups["calibration_slope"], ".2f"),
        "Brier": column(groups["brier"], ".3f"),
    }
    reading = "A well calibrated model has an intercept near 0 and a slope near 1."
    if groups["concordance"].notna().any():
        table["Concordance"] = column(groups["concordance"], ".3f")
        reading += " Observed risks allow for people who left early, by Kaplan-Meier."
    return Exhibit(f"Statistics by {heading.lower()}", reading, table)


def roc(groups: pd.DataFrame, curves: list[pd.DataFrame]) -> Exhibit:
    """`curves` are those of the rows of `groups`, in order."""
    traces = [plots.guide("Chance", [0, 1], [0, 1], showlegend=len(curves) == 1)]
    table: dict[str, list[str]] = {"Group": [], "False positive rate": [], "Sensitivity": []}
    for number, (name, curve) in enumerate(zip(groups["name"], curves, strict=True)):
        traces.append(
            plots.series(name, [0, *curve["false_positive_rate"]], [0, *curve["sensitivity"]], number)
        )
        sample = curve.iloc[:: len(curve) // ROC_TABLE_ROWS + 1]
        table["Group"] += [name] * len(sample)
        table["False positive rate"] += column(sample["false_positive_rate"], ".1%")
        table["Sensitivity"] += column(sample["sensitivity"], ".1%")
    areas = groups["auc"]
    if len(groups) == 1:
        reading = f"Someone who had the outcome outranks someone who did not {areas.iloc[0]:.0%} of the time."
    else:
        reading = f"The AUC runs from {areas.min():.2f} to {areas.max():.2f}; 0.5 is chance and 1 is perfect."
    x = plots.axis("Listed, of those without the outcome", "%", range=[0, 1])
    y = plots.axis("Listed, of those with it", "%", range=[0, 1.02])
    return Exhibit("Ranking: the ROC curve", reading, table, plots.figure(traces, x, y))


def calibration(groups: pd.DataFrame, bins: list[pd.DataFrame], curves: list[pd.DataFrame]) -> Exhibit:
    """Tenths of risk with their intervals, and a smooth curve where there is one."""
    every = pd.concat([each.assign(name=name) for name, each in zip(groups["name"], bins, strict=True)])
    top = 1.05 * max(every["high"].max(), every["risk"].max(), *(c["risk"].max() for c in curves if len(c)))
    traces = [plots.guide("Perfect", [0, 1], [0, 1], showlegend=len(bins) == 1)]
    for number, (name, each, curve) in enumerate(zip(groups["name"], bins, curves, strict=True)):
        bars = plots.whiskers(each["rate"], each["low"], each["high"])
        mode = "markers" if len(curve) else "lines+markers"
        traces.append(plots.series(name, each["risk"], each["rate"], number, mode, error_y=bars))
        if len(curve):
            traces.append(plots.series(name, curve["risk"], curve["rate"], number, showlegend=False))
    table = {
        "Group": list(every["name"]),
        "People": counts(every["n"]),
        "Predicted": column(every["risk"], ".1%"),
        "Observed (95% interval)": intervals(every["rate"], every["low"], every["high"], ".1%"),
    }
    x, y = (plots.axis(title, "%", range=[0, top]) for title in ("Predicted risk", "Observed"))
    return Exhibit("Calibration: predicted against observed", _fit(groups), table, plots.figure(traces, x, y))


def _fit(groups: pd.DataFrame) -> str:
    ratios = groups["ratio"].dropna()
    if len(ratios) > 1:
        return f"Observed / expected runs from {ratios.min():.2f} to {ratios.max():.2f}; 1 is right."
    row = groups.iloc[0]
    if isnan(row["ratio"]):
        return "Points above the diagonal had more outcomes than predicted."
    figure = with_interval(row["ratio"], row["ratio_low"], row["ratio_high"], ".2f")
    if row["ratio_low"] <= 1 <= row["ratio_high"]:
        return f"Risks are about right on average: observed / expected is {figure}."
    degree = "a little" if 0.9 <= row["ratio"] <= 1.1 else "too"
    return f"Risks run {degree} {'low' if row['ratio'] > 1 else 'high'}: observed / expected is {figure}."
