"""Regions, networks, practices and hospitals side by side, under the small-number rule."""

from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd

from dashboard.access import performance
from dashboard.access.disclosure import HIDDEN
from dashboard.access.figure_tables import UNITS, read_table
from dashboard.access.periods import Period, period_from, tested_period
from dashboard.access.results import Area, Results, group_names, places_within, regions_of, stored
from scoring.stats.cutoffs import STANDARD_CUTOFFS
from scoring.stats.funnel import Funnel, fit_funnel
from scoring.stats.intervals import wilson


@lru_cache(maxsize=64)
def divisions(results: Results) -> list[str]:
    """The groupings, such as region or practice, for which today's scored people were counted."""
    table = stored(results, "population")
    return list(table.loc[table["as_of"] == table["as_of"].max(), "by"].unique()) if len(table) else []


def cutoff_choices(results: Results) -> list[str]:
    """The cutoffs that the run counted. Every page of figures offers these."""
    counted = stored(results, "population").columns
    return [name for name in map(str, STANDARD_CUTOFFS) if name in counted]


def share_shown(results: Results, by: str) -> dict[str, float]:
    """For each cutoff, the share of groups that have a count to show."""
    today = _latest(stored(results, "population", by))
    listed = {name: results.rule.part(today[name], today["scored"]) for name in cutoff_choices(results)}
    return {name: float(np.mean(cells > 0)) for name, cells in listed.items()}


def listed_over_time(results: Results, by: str, cutoff: str, area: Area | None = None) -> pd.DataFrame:
    """The people scored, and those over the cutoff, in each group at each run."""
    table = stored(results, "population", by)
    table = table[table["as_of"].isin(_dates_counted(results, cutoff))]
    distinct = table["group"].drop_duplicates()
    names = dict(zip(distinct, group_names(results, by, distinct), strict=True))
    scored, listed = results.rule.count(table["scored"]), results.rule.part(table[cutoff], table["scored"])
    share, low, high = wilson(listed, scored)
    shown = pd.DataFrame(
        {"as_of": pd.to_datetime(table["as_of"]), "group": table["group"], "name": table["group"].map(names)}
        | {"scored": scored, "listed": listed, "share": share, "share_low": low, "share_high": high}
    )
    order = ["as_of", "name"] if by in UNITS else ["as_of"]
    return within(results, by, shown, area).sort_values(order, kind="stable", ignore_index=True)


def listed_today(results: Results, by: str, cutoff: str, area: Area | None = None) -> pd.DataFrame:
    return _latest(listed_over_time(results, by, cutoff, area)).drop(columns="as_of")


def overall_share(results: Results, by: str, cutoff: str, area: Area | None) -> float | None:
    """The share listed today in the area, or overall. None for hospitals, whose patients overlap."""
    if by in ("all", "hospital"):
        return None
    today = listed_today(results, area.level if area else "all", cutoff)
    shares = today.loc[today["group"] == (area.name if area else "all"), "share"].dropna()
    return shares.item() if len(shares) else None


def has_outcomes(results: Results, by: str) -> bool:
    table, _ = latest_outcomes(results, by)
    return not table.empty


def latest_check(results: Results, by: str) -> tuple[pd.DataFrame, Period]:
    """Each group's stored figures in the latest period whose outcomes are known, if there is one.

    That is the last run that monitoring has checked, or else the period on which the model was tested.
    """
    table, period = stored(results, "groups", by), tested_period(results.entry)
    checked = stored(results, "monitoring", by)
    if len(checked):
        scored_on = checked["as_of"].max().date()
        if table.empty or scored_on >= (period.scored_on or date.min):
            table, period = _latest(checked), period_from(results.entry, scored_on)
    return table, period


@lru_cache(maxsize=32)
def latest_outcomes(results: Results, by: str) -> tuple[pd.DataFrame, Period]:
    """The latest check, as the viewer may see it.

    Places' expected outcomes leave out their own offsets, which would bring every ratio to about 1.
    """
    table, period = latest_check(results, by)
    if table.empty:
        return table, period
    if by in UNITS:
        table = table.assign(expected=table["expected_without_offsets"])
    return performance.group_rows(results, by, table), period


def funnel(results: Results, by: str) -> tuple[pd.DataFrame, Funnel | None]:
    """Every unit's latest figures, `position` and `z`, with limits fitted to what the viewer is shown."""
    units, _ = latest_outcomes(results, by)
    units = units.assign(position=np.nan, z=np.nan)
    shown = units["ratio"].notna()
    if shown.sum() < 2 or not units["observed"].sum():
        return units, None
    observed, expected, variance = units.loc[shown, ["observed", "expected", "variance"]].to_numpy().T
    fitted = fit_funnel(observed, expected, variance + 2 * results.rule.rounding_variance)
    units.loc[shown, "position"] = fitted.position(observed, expected)
    units.loc[shown, "z"] = fitted.z_scores(observed, expected)
    return units, fitted


@lru_cache(maxsize=64)
def areas_with_practices(results: Results) -> list[Area]:
    practices = _latest(stored(results, "population", "practice"))["group"]
    levels = {"region": regions_of(results, "practice"), "network": results.run.manifest.practice_networks}
    return [
        Area(level, name)
        for level, areas in levels.items()
        for name in sorted(practices.map(areas).dropna().unique())
    ]


def within(results: Results, by: str, units: pd.DataFrame, area: Area | None) -> pd.DataFrame:
    return (
        units if area is None else units[units["group"].isin(places_within(results.run.manifest, by, area))]
    )


def export(results: Results) -> pd.DataFrame:
    """Every group's figures, with "hidden" for a hidden count and nothing for what follows from it."""
    tables = []
    for by in divisions(results):
        today = _latest(stored(results, "population", by))
        table = today[["by", "group"]].assign(name=group_names(results, by, today["group"]))
        table["scored"] = _written(results.rule.count(today["scored"]))
        for cutoff in cutoff_choices(results):
            table[f"listed_{cutoff}"] = _written(results.rule.part(today[cutoff], today["scored"]))
        tested, period = latest_outcomes(results, by)
        if len(tested):
            counts = {"validated": "n", "observed": "observed", "expected": "expected"}
            figures = tested[["group", "ratio", *performance.DECIMALS]].round(3)
            figures = figures.rename(columns={"ratio": "observed_expected"})
            for place, (name, column) in enumerate(counts.items(), start=1):
                figures.insert(place, name, _written(tested[column].to_numpy()))
            figures = figures.assign(risks_as_of=period.scored_on, outcomes_to=period.end)
            table = table.merge(figures, on="group", how="left")
        tables.append(table.dropna(axis=1, how="all"))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["by", "group"])


def _dates_counted(results: Results, cutoff: str) -> pd.Series:
    """The dates on which this cutoff was counted. Format 1 counted fewer, which must not show as hidden."""
    table = read_table(results.run, results.model_id, "population")
    return table.loc[table[cutoff].notna(), "as_of"].drop_duplicates()


def _latest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the latest date."""
    return table[table["as_of"] == table["as_of"].max()].reset_index(drop=True)


def _written(counts: np.ndarray) -> np.ndarray:
    return np.array([HIDDEN if np.isnan(each) else round(each) for each in counts], dtype=object)
