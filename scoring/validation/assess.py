"""Everything that the pages and the model card say about one model's out-of-sample predictions."""

from collections import defaultdict

import numpy as np
import pandas as pd

from scoring.validation.follow_up import concordance, follow_up, numbers
from scoring.validation.group_figures import Columns, group_figures
from scoring.validation.groups import UNITS, groupings
from scoring.validation.segments import batches, ratio
from scoring.validation.yields import group_yields, hits_by_last_year, ladders, threshold_yields

GROUP_COLUMNS = [
    *("by", "group", "n", "events", "auc", "auc_low", "auc_high", "brier", "observed_expected"),
    *("calibration_intercept", "calibration_slope"),
    *("top5_listed", "top5_ppv", "top5_sensitivity", "above50_listed"),
    *("censored", "observed", "expected", "variance", "concordance"),
]


def assess(predictions: pd.DataFrame, horizon_days: int | None) -> dict[str, pd.DataFrame]:
    """The tables groups, roc, deciles, smooth, cutoffs and thresholds. No outcomes: an empty `groups`."""
    risk = numbers(predictions["risk"])
    followed, assessed = follow_up(predictions, horizon_days)
    usable = np.flatnonzero(assessed & ~np.isnan(risk))
    if not len(usable):
        return {"groups": pd.DataFrame(columns=GROUP_COLUMNS)}
    last_year = last_year_values(predictions)
    lists = ladders(risk, last_year)
    order = usable[np.argsort(-risk[usable])]
    # With a unit's own offset in it, observed over expected would be 1 everywhere by construction.
    unit_risk = numbers(predictions.get("risk_without_offsets", predictions["risk"]))
    same = np.array_equal(unit_risk, risk, equal_nan=True)
    unit_order = order if same else usable[np.argsort(-unit_risk[usable])]

    parts: dict[str, list[Columns]] = defaultdict(list)
    for grouping in groupings(predictions):
        risks, ranking = (unit_risk, unit_order) if grouping.by in UNITS else (risk, order)
        for labels, groups, rows in batches(grouping, ranking):
            members = followed.take(rows)
            tables = group_figures(groups, risks[rows], members)
            tables["cutoffs"] = group_yields(groups, rows, members, lists)
            harrell = np.full(len(groups), np.nan)
            if followed.day is not None and grouping.by in ("all", "region"):
                each_group = np.split(rows, groups.starts[1:])
                harrell[:] = [concordance(followed.take(each), risks[each]) for each in each_group]
            tables["groups"] |= {"concordance": harrell, **_headline_yields(tables)}
            for key, columns in tables.items():
                names = np.array(labels, dtype=object)[columns["group"]]
                parts[key].append({"by": np.array([grouping.by], object).repeat(len(names))} | columns)
                parts[key][-1]["group"] = names

    frames = {
        key: pd.DataFrame({name: np.concatenate([each[name] for each in part]) for name in part[0]})
        for key, part in parts.items()
    }
    frames["groups"] = frames["groups"][GROUP_COLUMNS]
    everyone, cutoffs = followed.take(usable), frames["cutoffs"]
    frames["thresholds"] = threshold_yields(risk[usable], everyone)
    cutoffs["last_year_hits"] = np.nan
    if last_year is not None:
        overall = cutoffs["by"] == "all"
        sizes = cutoffs.loc[overall, "listed"].to_numpy()
        cutoffs.loc[overall, "last_year_hits"] = hits_by_last_year(sizes, last_year[usable], everyone)
    return frames


def last_year_values(predictions: pd.DataFrame) -> np.ndarray | None:
    """None where last year tells nobody apart, as for death."""
    if "last_year" not in predictions or not pd.api.types.is_numeric_dtype(predictions["last_year"]):
        return None
    values = np.nan_to_num(numbers(predictions["last_year"]))
    return values if len(values) and np.ptp(values) > 0 else None


def _headline_yields(tables: dict[str, Columns]) -> Columns:
    cutoffs = tables["cutoffs"]
    top = cutoffs["cutoff"] == "top-5"
    listed, hits = cutoffs["listed"][top], cutoffs["hits"][top]
    return {
        "top5_listed": listed,
        "top5_ppv": ratio(hits, listed),
        "top5_sensitivity": np.minimum(ratio(hits, tables["groups"]["observed"]), 1),
        "above50_listed": cutoffs["listed"][cutoffs["cutoff"] == "above-50"],
    }
