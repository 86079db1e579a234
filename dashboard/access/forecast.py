"""How many of each place's people can be expected to have an emergency admission in the next 12 months."""

from functools import lru_cache

import numpy as np
import pandas as pd

from dashboard.access import performance, places
from dashboard.access.periods import Period
from dashboard.access.population import Population
from dashboard.access.results import Results, stored
from scoring.models.outcome_key import OutcomeKey
from scoring.stats.rates import drift_after, forecast_interval

OUTCOME = OutcomeKey(name="emergency_admissions", horizon_months=12)
EVERYONE_IN_CARE = ["in_care"]


def forecasting_model(population: Population) -> Results | None:
    """The run's model of that outcome for the whole population. One of Riskboard's own is preferred."""
    entries = [
        entry
        for entry in population.run.manifest.models.values()
        if entry.outcome_key == OUTCOME and entry.cohort == EVERYONE_IN_CARE
    ]
    best = max(entries, key=lambda entry: (entry.own_model, entry.featured), default=None)
    return Results(population.run, best.id, population.rule) if best else None


@lru_cache(maxsize=16)
def forecast(results: Results, by: str) -> tuple[pd.DataFrame, Period | None]:
    """Each place's `people` and `forecast`, beside what was `expected` and `observed` in the last check.

    Both sum the risks that clinicians see, offsets included. The interval of `expected` uses nothing that the
    check showed, so that `within` is a fair test. A model that was never checked has no period or intervals.
    """
    rule, today = results.rule, stored(results, "population", by)
    today = today[today["as_of"] == today["as_of"].max()]
    people = rule.count(today["scored"])
    expected_now = np.where(np.isnan(people), np.nan, rule.part(today["forecast"], today["scored"]))
    table = pd.DataFrame({"group": today["group"], "people": people, "forecast": expected_now})
    everyone, period = _checked(results, "all")
    if everyone.empty:
        return table.assign(forecast_low=np.nan, forecast_high=np.nan), None

    dispersion = float(np.nan_to_num((everyone["variance"] / everyone["expected"]).item(), nan=1))
    checked, period_here = _checked(results, by)
    if by == "network":
        checked, period_here = _with_changed_networks(results, checked, period_here)
    # Small places can hide an error that they all share, which the whole population shows.
    drift = max(
        drift_after(each["observed"].to_numpy(), each["expected"].to_numpy(), dispersion)
        for each in (everyone, checked)
    )
    table["forecast_low"], table["forecast_high"] = forecast_interval(expected_now, dispersion, drift)
    table["checked"] = table["group"].isin(checked["group"])
    table = table.merge(checked[["group", "observed", "expected"]], on="group", how="left")
    low, high = forecast_interval(table["expected"].to_numpy(), dispersion)
    within = table["observed"].between(low, high).astype(float).mask(np.isnan(low + table["observed"]))
    table = table.assign(expected_low=low, expected_high=high, within=within)
    return table, period if checked.empty else period_here


def _with_changed_networks(
    results: Results, checked: pd.DataFrame, period: Period
) -> tuple[pd.DataFrame, Period]:
    """A network that is new or has changed since the check gets the sum of what its practices are shown."""
    practices, latest = _checked(results, "practice")
    kept = checked if period == latest else checked.iloc[:0]
    networks = practices["group"].map(results.run.manifest.practice_networks)
    unchecked = practices[["observed", "expected"]].groupby(networks.mask(networks.isin(kept["group"])))
    if not unchecked.ngroups:
        return checked, period
    summed = unchecked.agg(lambda counts: counts.sum(skipna=False)).reset_index()
    return (pd.concat([kept, summed]) if len(kept) else summed), latest


def _checked(results: Results, by: str) -> tuple[pd.DataFrame, Period]:
    table, period = places.latest_check(results, by)
    if table.empty:
        figures = dict.fromkeys(("observed", "expected", "variance"), np.array([]))
        return pd.DataFrame({"group": np.array([], object), **figures}), period
    return performance.group_rows(results, by, table), period
