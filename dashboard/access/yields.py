"""What a list of each length found when the model was tested, under the small-number rule."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from dashboard.access import performance, places
from dashboard.access.figure_tables import read_table
from dashboard.access.performance import divide, wilson_followed
from dashboard.access.results import Results, stored
from scoring.queries.calibration import FEWEST_EVENTS
from scoring.runs.run import Run
from scoring.stats.intervals import wilson

LAST_YEAR = "last-year"
# The yield of a shorter list is mostly chance.
SHORTEST_TELLING_LIST = 30
# What was found at one mean risk is not carried over to a mean risk that is further above it than this.
FURTHEST_BEYOND_TESTED = 0.15


class CapacityYield(NamedTuple):
    """What to expect from reviewing the `capacity` highest risks. NaN where testing cannot say."""

    capacity: int
    share: float
    ppv: float
    sensitivity: float
    # The share of people on the shortest tested list, if this list is shorter still.
    shortest_tested: float | None = None


@lru_cache(maxsize=8)
def cutoffs(results: Results, by: str) -> pd.DataFrame:
    """A row for each group and cutoff, with "last-year" for those who had such care in the year before."""
    rule, table = results.rule, stored(results, "cutoffs", by)
    # The totals of each row's group, both unrounded and as the viewer sees them.
    exact, shown = (
        each.set_index("group").loc[table["group"]].reset_index()
        for each in (stored(results, "groups", by), performance.groups(results, by))
    )
    listed = rule.part(table["listed"], exact["n"])
    hits = rule.part(table["events"], table["listed"], table["hits"])
    by_last_year = rule.part(table["last_year_hits"], table["listed"])
    hits[np.isnan(listed)] = np.nan
    events, observed = shown["events"].to_numpy(), shown["observed"].to_numpy()
    # A sensitivity near 100% would reveal how few were missed.
    found = np.where(
        np.isnan(rule.part(table["events"], exact["events"])), np.nan, np.minimum(hits, observed)
    )
    columns = {"cutoff": table["cutoff"], "listed": listed, "hits": hits}
    shares = {
        "share": wilson(listed, shown["n"]),
        "ppv": wilson_followed(hits, listed, events, observed),
        "sensitivity": wilson_followed(found, observed, events, observed),
    }
    for name, share in shares.items():
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), share, strict=True))
    mean_risk = divide(table["expected"].to_numpy(), table["listed"].to_numpy())
    return shown[["group", "name", "n"]].assign(
        **columns,
        to_review=divide(listed, hits),
        last_year_ppv=divide(by_last_year, listed),
        risk=np.where(np.isnan(listed), np.nan, mean_risk.round(4)),
    )


def group_cutoffs(results: Results, by: str, group: str) -> pd.DataFrame:
    """One group's `cutoffs`. `counted_today` says whether `listed_today` and `scored_today` are known."""
    table = cutoffs(results, by)
    table = table[table["group"] == group]
    today = stored(results, "population", by)
    today = today[(today["group"] == group) & (today["as_of"] == pd.Timestamp(results.entry.as_of))]
    names = places.cutoff_choices(results) if len(today) else []
    return table.assign(
        counted_today=table["cutoff"].isin(names),
        listed_today=table["cutoff"].map(
            {name: results.rule.part(today[name], today["scored"]).item() for name in names}
        ),
        scored_today=results.rule.count(today["scored"]).item() if len(today) else np.nan,
    )


def for_capacity(group: pd.DataFrame, capacity: int) -> CapacityYield:
    """Interpolates between the tested lists that held about the same share of the group.

    A list that is shorter than them all is given the PPV of the shortest. `group` is from `group_cutoffs`.
    """
    share = min(capacity / group["scored_today"].iloc[0], 1)
    tested = group[(group["cutoff"] != LAST_YEAR) & (group["listed"] >= SHORTEST_TELLING_LIST)]
    tested = tested.dropna(subset=["ppv", "sensitivity"]).sort_values("share")
    if tested.empty:
        return CapacityYield(capacity, share, np.nan, np.nan)
    ppv = np.interp(share, tested["share"], tested["ppv"], right=np.nan)
    sensitivity = np.interp(share, [0, *tested["share"]], [0, *tested["sensitivity"]], right=np.nan)
    shortest = tested["share"].iloc[0]
    return CapacityYield(capacity, share, ppv, sensitivity, shortest if share < shortest else None)


def validated_rate(run: Run, model_id: str, mean_risk: float) -> float | None:
    """The share who had the outcome, in testing, of lists whose mean risk was about `mean_risk`.

    None if the model was not tested, or not on enough people with risks this high.
    """
    risks, ratios = _observed_over_expected(run, model_id)
    if not len(risks) or mean_risk > risks[-1] + FURTHEST_BEYOND_TESTED:
        return None
    return min(mean_risk * float(np.interp(mean_risk, risks, ratios)), 1)


@lru_cache(maxsize=64)
def _observed_over_expected(run: Run, model_id: str) -> tuple[np.ndarray, np.ndarray]:
    """The mean risk and observed over expected of everyone and of each tested list, lowest risk first."""
    if not run.entry(model_id).has_outcomes:
        return np.empty(0), np.empty(0)
    lists, groups = (read_table(run, model_id, key).query("by == 'all'") for key in ("cutoffs", "groups"))
    lists = lists[lists["cutoff"] != LAST_YEAR].rename(columns={"listed": "n", "hits": "observed"})
    table = pd.concat([each[["n", "events", "observed", "expected"]] for each in (groups, lists)])
    enough = (table["events"] >= FEWEST_EVENTS) & (table["n"] >= SHORTEST_TELLING_LIST)
    table = table[enough & (table["expected"] > 0)].sort_values("n", ascending=False)
    return (table["expected"] / table["n"]).to_numpy(), (table["observed"] / table["expected"]).to_numpy()


def net_benefit(results: Results) -> pd.DataFrame:
    """True positives per person, less false positives weighted by the threshold's odds."""
    table, everyone = stored(results, "thresholds"), performance.groups(results, "all").iloc[0]
    odds = table["threshold"] / (1 - table["threshold"])
    hits = results.rule.part(table["events"], table["listed"], table["hits"])
    listed = results.rule.count(table["listed"])

    def benefit(hits: float | np.ndarray, listed: float | np.ndarray) -> pd.Series:
        return (hits - (listed - hits) * odds) / everyone["n"]

    curves = {"model": benefit(hits, listed), "everyone": benefit(everyone["observed"], everyone["n"])}
    for row in cutoffs(results, "all").query("cutoff == @LAST_YEAR").itertuples():
        curves["last_year"] = benefit(row.hits, row.listed)
    return pd.DataFrame({"threshold": table["threshold"], **curves})
