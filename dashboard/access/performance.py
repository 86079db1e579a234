"""How well a model did, under the small-number rule. A hidden or undefined figure is NaN."""

from functools import lru_cache

import numpy as np
import pandas as pd

from dashboard.access.disclosure import Disclosure
from dashboard.access.results import Results, group_names, stored
from scoring.queries.calibration import FEWEST_EVENTS
from scoring.stats.intervals import Z95, wilson

# Under the small-number rule these have few decimals, so that no count can be worked back from them.
DECIMALS = {"auc": 3, "auc_low": 3, "auc_high": 3, "concordance": 3, "brier": 3}
DECIMALS |= {"calibration_intercept": 2, "calibration_slope": 2}


@lru_cache(maxsize=64)
def divisions(results: Results) -> list[str]:
    """The ways in which the validated people can be divided, "all" first; none without outcomes."""
    table = stored(results, "groups")
    return list(table["by"].unique()) if len(table) else []


@lru_cache(maxsize=32)
def groups(results: Results, by: str) -> pd.DataFrame:
    """A row for each group that the model was tested on."""
    return group_rows(results, by, stored(results, "groups", by))


def comparison(results: Results) -> pd.DataFrame:
    table = stored(results, "comparison")
    if table.empty:
        return table
    models = results.run.manifest.models
    table = table[(table["model"] == results.model_id) & table["other"].isin([*models, "last_year"])]
    people, events = results.rule.count(table["n"]), results.rule.part(table["events"], table["n"])
    names = [
        (models[each].variant or each) if each in models else "Last year's value alone"
        for each in table["other"]
    ]
    shown = table.round(dict.fromkeys(["auc", "other_auc", "difference", "low", "high"], 4))
    return shown.assign(name=names, n=people, events=events)[_enough(people, events) & table["p"].notna()]


def monitoring(results: Results) -> pd.DataFrame:
    """Earlier runs' predictions against what then happened, for everyone and by region."""
    table = stored(results, "monitoring")
    if table.empty:
        return table
    table = table[table["by"].isin(["all", "region"])]
    names = table["group"].where(table["by"] != "all", "Everyone")
    shown = _controlled(results.rule, table).assign(
        as_of=pd.to_datetime(table["as_of"]), by=table["by"], name=names
    )
    return shown.sort_values("as_of", kind="stable")


def drift(results: Results) -> pd.DataFrame:
    table = stored(results, "drift")
    if table.empty:
        return table
    wording = results.run.wording(results.model_id)
    names = [wording[each].label if each in wording else each for each in table["input"]]
    return table.assign(name=names).round({"psi": 2})


def wilson_followed(
    top: np.ndarray, bottom: np.ndarray, events: np.ndarray, observed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shares `top / bottom` and their Wilson intervals, widened for censoring.

    The sample size is scaled by the `events` actually seen over the estimated number, `observed`.
    """
    followed = np.nan_to_num(divide(events, observed), nan=1)
    share, _, _ = wilson(top, bottom)
    _, low, high = wilson(top * followed, bottom * followed)
    return share, low, high


def group_rows(results: Results, by: str, table: pd.DataFrame) -> pd.DataFrame:
    """Stored statistics as the viewer may see them. Places are in order of name, never of rank."""
    shown = _controlled(results.rule, table).assign(name=group_names(results, by, table["group"]))
    return shown.sort_values("name", ignore_index=True) if by in ("practice", "hospital") else shown


def _controlled(rule: Disclosure, table: pd.DataFrame) -> pd.DataFrame:
    people = rule.count(table["n"])
    events, observed = (
        rule.part(table["events"], table["n"], table[each]) for each in ("events", "observed")
    )
    expected = np.where(np.isnan(people), np.nan, rule.count(table["expected"]))
    enough = _enough(people - np.nan_to_num(rule.count(table["censored"])), events)
    statistics = table[list(DECIMALS)].astype(float)
    columns = {
        name: np.where(enough, values if rule.exact else values.round(DECIMALS[name]), np.nan)
        for name, values in statistics.items()
    }
    rate, low, high = wilson_followed(observed, people, events, observed)
    ratio = divide(observed, expected)
    # Rounding alone must not make a small group look different.
    rounding = Z95 * divide(np.sqrt(rule.rounding_variance * (1 + ratio**2)), expected)
    below, above = (np.hypot(divide((end - rate) * people, expected), rounding) for end in (low, high))
    return pd.DataFrame(
        {
            "group": table["group"],
            "n": people,
            "events": events,
            "observed": observed,
            "expected": expected,
            "variance": expected * table["dispersion"].round(2),
            "rate": rate,
            "ratio": ratio,
            "ratio_low": np.maximum(ratio - below, 0),
            "ratio_high": ratio + above,
            "enough": enough,
            "offsets_left_out": table["offsets_left_out"],
            **columns,
        }
    )


def _enough(people: np.ndarray, events: np.ndarray) -> np.ndarray:
    return (events >= FEWEST_EVENTS) & (people - events >= FEWEST_EVENTS)


def divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)
