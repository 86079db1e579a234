"""One figure for each of several groups, with its interval. Groups keep their order: nothing is ranked."""

import pandas as pd

from dashboard.charts import plots
from dashboard.charts.cutoffs import cutoff_label
from dashboard.charts.exhibit import HIDDEN, TOO_FEW, UNDEFINED, Exhibit, Figure, counts, intervals, listing

# Beyond this a chart is a wall of labels, and the table serves better.
MOST_ROWS = 40


def share_listed(groups: pd.DataFrame, cutoff: str, heading: str) -> Exhibit:
    """From today's scored people: columns name, scored, listed and share."""
    groups = groups[groups["scored"] != 0]
    shown = groups.dropna(subset="share")
    table = {
        heading: list(groups["name"]),
        "Scored": counts(groups["scored"]),
        "Listed": counts(groups["listed"]),
        "Share": _cells(groups, "share", ".1%", HIDDEN),
    }
    reading = "Too few people are over this cutoff to show. Try a longer list."
    overall = None
    if shown["listed"].sum():
        reading = f"{_range(shown['share'], '.1%')} are listed today"
        if len(shown) == len(groups):
            overall = shown["listed"].sum() / shown["scored"].sum()
            reading += "; the line is their average."
        else:
            # The hidden groups are mostly the lowest, so an average without them would be too high.
            reading += ", leaving out the hidden groups."
    chart = _forest(groups, "share", plots.axis("Share listed", "%", rangemode="tozero"), overall, HIDDEN)
    return Exhibit(f"High risk: {cutoff_label(cutoff).lower()}", reading, table, chart)


def observed_expected(groups: pd.DataFrame, heading: str, *, name_outliers: bool = True) -> Exhibit:
    table = {
        heading: list(groups["name"]),
        "Observed": counts(groups["observed"]),
        "Expected": counts(groups["expected"]),
        "Observed / expected": _cells(groups, "ratio", ".2f", TOO_FEW),
    }
    above, below = (list(groups["name"][far]) for far in (groups["ratio_low"] > 1, groups["ratio_high"] < 1))
    sides = [
        f"{word} than expected: {listing(names)}."
        for word, names in (("More", above), ("Fewer", below))
        if names
    ]
    reading = " ".join(sides) or "Each had about as many outcomes as its people's risks predict."
    if groups["ratio"].isna().all():
        reading = "Too few events to compare."
    elif not name_outliers:
        reading = f"{_range(groups['ratio'], '.2f')} times as many as expected. See also the funnel plot."
    chart = _forest(groups, "ratio", plots.axis("Observed / expected", ".2~f"), 1, TOO_FEW)
    return Exhibit("Observed against expected", reading, table, chart)


def areas(groups: pd.DataFrame, heading: str) -> Exhibit:
    table = {heading: list(groups["name"]), "AUC": _cells(groups, "auc", ".3f", TOO_FEW)}
    reading = "Too few events to say."
    if groups["auc"].notna().any():
        reading = f"The AUC is {_range(groups['auc'], '.2f')}; 0.5 is chance and 1 is perfect."
    return Exhibit(
        "How well it ranks", reading, table, _forest(groups, "auc", plots.axis("AUC", ".2f"), None, TOO_FEW)
    )


def sensitivity(groups: pd.DataFrame, heading: str) -> Exhibit:
    """From one cutoff's rows in the validated people."""
    hidden = list(groups["name"][groups["hits"].isna()])
    missing = HIDDEN if (groups["sensitivity"].isna() & (groups["hits"] != 0)).any() else TOO_FEW
    table = {
        heading: list(groups["name"]),
        "Found": counts(groups["hits"]),
        "Sensitivity": _cells(groups, "sensitivity", ".0%", missing),
        "PPV": _cells(groups, "ppv", ".0%", missing),
    }
    shown = groups.dropna(subset="sensitivity")
    reading = "Too few events at this cutoff. Try a longer list."
    if len(shown):
        reading = f"The list found {_range(shown['sensitivity'], '.0%')} of those who had the outcome"
        fewest = shown.loc[shown["sensitivity"].idxmin()]
        clear_gap = fewest["sensitivity_high"] < shown["sensitivity_low"].max()
        if hidden:
            reading += f". It may have found fewer in {listing(hidden)}."
        else:
            reading += f"; fewest in {fewest['name']}." if clear_gap else "."
    x = plots.axis("Sensitivity", "%", rangemode="tozero")
    return Exhibit("Who is found", reading, table, _forest(groups, "sensitivity", x, None, missing))


def together(exhibits: list[Exhibit]) -> Exhibit:
    """Their charts side by side and their tables joined, on the group's name."""
    frames = [pd.DataFrame(each.table) for each in exhibits]
    frames = [frame.set_index(frame.columns[0]) for frame in frames]
    joined = pd.concat([frame[~frame.index.duplicated()] for frame in frames], axis=1).fillna(UNDEFINED)
    chart = None
    if any(each.figure for each in exhibits):
        blank = plots.forest([], ([], [], []), {"visible": False})
        chart = plots.panels([each.figure or blank for each in exhibits], list(joined.index))
    reading = " ".join(each.reading for each in exhibits)
    return Exhibit("Side by side", reading, joined.reset_index().to_dict("list"), chart)


def _range(values: pd.Series, form: str) -> str:
    return " to ".join(dict.fromkeys(format(each, form) for each in (values.min(), values.max())))


def _estimates(groups: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series, pd.Series]:
    return groups[name], groups[f"{name}_low"], groups[f"{name}_high"]


def _cells(groups: pd.DataFrame, name: str, form: str, missing: str) -> list[str]:
    return intervals(*_estimates(groups, name), form, missing)


def _forest(
    groups: pd.DataFrame, name: str, x: plots.Part, reference: float | None, missing: str
) -> Figure | None:
    if len(groups) > MOST_ROWS or groups[name].isna().all():
        return None
    return plots.forest(list(groups["name"]), _estimates(groups, name), x, reference, missing)
