"""One group's ROC and calibration curves, under the small-number rule."""

from bisect import bisect
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from dashboard.access.disclosure import Disclosure
from dashboard.access.performance import FEWEST_EVENTS, divide, wilson_followed
from dashboard.access.results import Results, stored, stored_for
from scoring.runs.run import Run

# Lists lie within the top decile, so it is split at the model's own cutoff and then at these, in turn.
TOP_SPLITS = ("above-50", "top-5", "top-1", "above-70", "above-30")
COUNTS = ["n", "events", "observed", "expected"]
# A smaller miss changes no decision. Misses are given in these steps, so they reveal no count.
SMALLEST_MISS = 0.05


class Miss(NamedTuple):
    """What a band of risk was given in testing, and the share of it who then had the outcome."""

    predicted: float
    observed: float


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
        bands = np.vstack([bands[:-1], _split(bands[-1], _lists(results, by, group))])
    people, events, observed, expected = bands.T
    risk = expected / people
    people, events, observed = results.rule.count([people, events, observed])
    rate, low, high = wilson_followed(observed, people, events, observed)
    return pd.DataFrame(
        {"n": people, "observed": observed, "risk": risk.round(4), "rate": rate, "low": low, "high": high}
    )


def miss_near(run: Run, model_id: str, risk: float) -> Miss | None:
    """The tested band nearest to this risk, if it was wrong by enough to matter and by more than chance."""
    if (bands := _exact_bands(run, model_id)).empty:
        return None
    band = bands.iloc[abs(bands["risk"] - risk).argmin()]
    telling = min(band["observed"], band["n"] - band["observed"]) >= FEWEST_EVENTS
    if not telling or band["low"] <= band["risk"] <= band["high"]:
        return None
    if abs(band["risk"] - band["rate"]) <= SMALLEST_MISS:
        return None
    return Miss(*(round(band[name] / SMALLEST_MISS) * SMALLEST_MISS for name in ("risk", "rate")))


@lru_cache(maxsize=64)
def _exact_bands(run: Run, model_id: str) -> pd.DataFrame:
    results = Results(run, model_id, Disclosure(exact=True))
    tested = not stored_for(results, "deciles", "all", "all").empty
    return calibration_bands(results, "all", "all") if tested else pd.DataFrame()


def smooth(results: Results, by: str, group: str) -> pd.DataFrame:
    """The smoothed calibration curve.

    It is empty under the small-number rule, as it rests on small counts.
    """
    curve = stored_for(results, "smooth", by, group)[["risk", "rate"]]
    return curve if results.rule.exact else curve.iloc[:0]


def _lists(results: Results, by: str, group: str) -> np.ndarray:
    """The `COUNTS` of each list at which the top band might be split."""
    table = stored(results, "cutoffs", by)
    table = table[table["group"] == group].set_index("cutoff").reindex([results.entry.cutoff, *TOP_SPLITS])
    return table[["listed", "events", "hits", "expected"]].dropna().to_numpy(dtype=float)


def _split(top: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """Splits the `top` band at each list's edge, where both parts keep enough events. Lowest comes first."""
    edges = [np.zeros(len(COUNTS)), top]
    for listed in lists[lists[:, 0] < top[0]]:
        at = bisect([people for people, *_ in edges], listed[0])
        if _has_enough(listed - edges[at - 1]) and _has_enough(edges[at] - listed):
            edges.insert(at, listed)
    return np.diff(edges, axis=0)[::-1]


def _has_enough(band: np.ndarray) -> bool:
    people, events, observed, _ = band
    return min(events, observed, people - max(events, observed)) >= FEWEST_EVENTS
