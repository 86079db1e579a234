"""The Population page's exhibits: one place by segment, and places side by side."""

from math import isnan

import pandas as pd

from dashboard.access.second_cells import UNKNOWN
from dashboard.charts import plots
from dashboard.charts.exhibit import (
    Exhibit,
    Figure,
    listing,
)
from dashboard.charts.place_cells import (
    estimate_cells,
    figure_cells,
    place_forest,
    total_cells,
)
from dashboard.charts.readings import extremes
from scoring.runs.segments import EVERYONE, UNPLACED, Measure

PER_THOUSAND = 1000


def segments(place: str, people: pd.DataFrame, uses: list[tuple[Measure, pd.DataFrame]]) -> Exhibit:
    """One place's segments. Each table has a row for each segment, by its label, and then one for all."""
    table = {
        "Segment": list(people["name"]),
        "People": figure_cells(people, "total", ",.0f"),
        "Share of people": figure_cells(people, "rate", ".1%"),
    }
    shares = {"People": people["rate"]}
    for measure, rows in uses:
        table[measure.label] = total_cells(rows)
        if measure.is_cost:
            table["Share of cost"] = figure_cells(rows, "share", ".1%")
        if measure.is_cost or measure.id == "emergency_admissions":
            shares[measure.label] = rows["share"]
    parts = people["segment"] != EVERYONE
    shares = {name: values[parts] for name, values in shares.items()}
    return Exhibit(
        f"{place}, by segment", _where_need_lies(people, shares), table, _bars(people[parts], shares)
    )


def segment_rates(measure: Measure, rows: pd.DataFrame, adjusted_for: str) -> Exhibit:
    """One measure's rate in each of a place's segments, and its ratio to that of people like them."""
    per, unit = _unit(measure)
    table = {
        "Segment": list(rows["name"]),
        f"Crude rate, {unit}": figure_cells(
            rows.assign(rate=rows["rate"] * per), "rate", _form(rows["rate"] * per)
        ),
    }
    parts = rows[rows["segment"] != EVERYONE]
    reading = "Too few people to show any segment's rate."
    if adjusted_for:
        table["Standardised ratio (95% interval)"] = estimate_cells(rows, "relative", ".2f")
    if adjusted_for and parts["relative"].notna().any():
        reading = (
            f"Against everyone of the same {adjusted_for}, whose ratio is 1, the ratio is "
            f"{extremes(parts, 'relative', '.1f')}."
        )
    elif parts["rate"].notna().any():
        reading = f"The rate is {extremes(parts.assign(rate=parts['rate'] * per), 'rate', ',.0f')}."
    return Exhibit(f"{measure.label}: rate in each segment", reading, table)


def places(
    level: str, segment: str, measure: Measure | None, rows: pd.DataFrame, adjusted_for: str
) -> Exhibit:
    """Places side by side for one segment: its use of care or, with no measure, its share of their people."""
    per, unit = _unit(measure) if measure else (1, "share of the place")
    rates = ["rate", "overall", "standardised", "standardised_low", "standardised_high"]
    rows = rows.assign(**{name: rows[name] * per for name in rates})
    form = _form(rows["overall"]) if measure else ".1%"
    table = {
        level: list(rows["name"]),
        "People": figure_cells(rows.assign(withheld=False), "people", ",.0f", "people"),
    }
    if measure:
        table[measure.label] = total_cells(rows)
    table[f"Crude, {unit}"] = figure_cells(rows, "rate", form)
    title = f"{measure.label}: {segment.lower()}" if measure else f"People in the segment: {segment.lower()}"
    if not adjusted_for:
        return Exhibit(
            title, "The records have no ages or sexes, so these rates are not standardised.", table
        )
    cells = table["Standardised (95% interval)"] = estimate_cells(rows, "standardised", form)
    axis = plots.axis(f"Standardised, {unit}", ",~f" if measure else "%", rangemode="tozero")
    chart = place_forest(rows, "standardised", axis, rows["overall"].max(), cells)
    return Exhibit(title, _high_and_low(rows, form, unit if measure else "", adjusted_for), table, chart)


def _where_need_lies(people: pd.DataFrame, shares: dict[str, pd.Series]) -> str:
    """Names the segments whose share of use is at least twice their share of people."""
    total, parts = people["total"].iloc[-1], people[people["segment"] != EVERYONE]
    if isnan(total) or parts["total"].isna().all():
        return "Too few people to show."
    sentences = [f"{total:,.0f} people."]
    uses = pd.DataFrame({name: values for name, values in shares.items() if values.notna().any()}).dropna()
    heavy = uses[uses.iloc[:, -1] >= 2 * uses["People"]] if uses.shape[1] > 1 else uses.iloc[:0]
    if len(heavy):
        of_people, *of_use = (f"{share:.0%} of {name.lower()}" for name, share in heavy.sum().items())
        names = listing([f"“{name}”" for name in parts["name"][heavy.index]], len(heavy))
        verb = "is" if len(heavy) == 1 else "are"
        sentences.append(f"{names} {verb} {of_people}, with {listing(of_use)}.")
    unplaced = parts.loc[parts["segment"] == UNPLACED, "rate"].sum()
    if unplaced >= 0.01:
        sentences.append(f"The records cannot place {unplaced:.0%}, who are not counted as healthy.")
    return " ".join(sentences)


def _high_and_low(rows: pd.DataFrame, form: str, unit: str, adjusted_for: str) -> str:
    shown = rows.dropna(subset="standardised")
    if shown.empty:
        return "No place has enough people, with complete enough records, to show."
    overall = " ".join(filter(None, [format(shown["overall"].max(), form), unit]))
    # People with no practice are here only because they went to hospital, so they are never singled out.
    named = shown[shown["group"] != UNKNOWN]
    sides = {
        "higher": named["name"][named["standardised_low"] > named["overall"]],
        "lower": named["name"][named["standardised_high"] < named["overall"]],
    }
    found = [f"{side} in {listing(list(names))}" for side, names in sides.items() if len(names)]
    verdict = f"it is {', and '.join(found)}" if found else "none shown differs by more than chance"
    left_out = (
        f" Not shown: {listing(list(rows['name'].drop(shown.index)))}." if len(shown) < len(rows) else ""
    )
    return f"For all places together it is {overall}. Allowing for {adjusted_for}, {verdict}.{left_out}"


def _unit(measure: Measure) -> tuple[int, str]:
    return (1, "a person a year") if measure.is_cost else (PER_THOUSAND, "per 1,000 people a year")


def _form(rates: pd.Series) -> str:
    return ",.1f" if rates.max() < 30 else ",.0f"


def _bars(rows: pd.DataFrame, shares: dict[str, pd.Series]) -> Figure | None:
    if rows["total"].isna().all():
        return None
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": plots.label(name),
            "x": plots.points(values),
            "y": list(range(len(rows))),
            "marker": {"color": colour, "pattern": {"shape": pattern, "fillmode": "overlay", "size": 5}},
            "hovertemplate": "%{x:.1%}",
        }
        for (name, values), colour, pattern in zip(
            shares.items(), plots.COLOURS, ("", "/", "."), strict=False
        )
    ]
    x = plots.axis("Share of the place's total", "%", showgrid=True)
    return plots.figure(traces, x, plots.row_axis(list(rows["name"])), plots.rows_height(len(rows)))
