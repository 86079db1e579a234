"""One group's ROC and calibration curves, under the small-number rule."""

import numpy as np
import pandas as pd

from dashboard.access.performance import divide, wilson_followed
from dashboard.access.results import Results, stored, stored_for
from scoring.queries.calibration import TOP_SPLITS, Band, split_at_lists

COUNTS = ["n", "events", "observed", "expected"]


def roc(results: Results, by: str, group: str) -> pd.DataFrame:
    points = stored_for(results, "roc", by, group)
    hits, false_alarms = points["true_positives"].to_numpy(), points["false_positives"].to_numpy()
    kept = results.rule.steps(hits, false_alarms)
    hits, false_alarms = results.rule.count(hits[kept]), results.rule.count(false_alarms[kept])
    return pd.DataFrame(
        {
            "sensitivity": divide(hits, hits[-1:]),
            "false_positive_rate": divide(false_alarms, false_alarms[-1:]),
        }
    )


def calibration_bands(results: Results, by: str, group: str) -> pd.DataFrame:
    """Deciles of risk, lowest first, with the top one split as finely as its events allow.

    Under the small-number rule, neighbouring deciles are merged until each can be shown.
    """
    deciles = stored_for(results, "deciles", by, group)
    running = deciles.assign(expected=deciles["risk"] * deciles["n"])[COUNTS].cumsum()
    kept = results.rule.steps(running["events"], running["n"] - running["events"])
    bands = np.diff(running.to_numpy()[kept], axis=0, prepend=0)
    if len(bands):
        bands = np.vstack([bands[:-1], split_at_lists(Band(*bands[-1]), _lists(results, by, group))])
    people, events, observed, expected = bands.T
    risk = expected / people
    people, events, observed = results.rule.count([people, events, observed])
    rate, low, high = wilson_followed(observed, people, events, observed)
    return pd.DataFrame(
        {"n": people, "observed": observed, "risk": risk.round(4), "rate": rate, "low": low, "high": high}
    )


def smooth(results: Results, by: str, group: str) -> pd.DataFrame:
    """The smoothed calibration curve.

    It is empty under the small-number rule, as it rests on small counts.
    """
    curve = stored_for(results, "smooth", by, group)[["risk", "rate"]]
    return curve if results.rule.exact else curve.iloc[:0]


def _lists(results: Results, by: str, group: str) -> list[Band]:
    """Each list at which the top band might be split."""
    table = stored(results, "cutoffs", by)
    table = table[table["group"] == group].set_index("cutoff").reindex([results.entry.cutoff, *TOP_SPLITS])
    counts = table[["listed", "events", "hits", "expected"]].dropna().to_numpy(dtype=float)
    return [Band(*each) for each in counts]
