"""Where a model's risks were wrong in testing. `list` asks too, so this needs neither numpy nor pandas."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

from scoring.runs.run import Run, cursor
from scoring.stats.cutoffs import STANDARD_CUTOFFS, meets

# With fewer people who had the outcome, or fewer who did not, statistics are mostly noise.
FEWEST_EVENTS = 10
# Lists lie within the top decile, so it is split at the model's own cutoff and then at these, in turn.
TOP_SPLITS = ("above-50", "top-5", "top-1", "above-70", "above-30")
# A smaller miss changes no decision. Misses are given in these steps, so they reveal no count.
SMALLEST_MISS = 0.05
EVERYONE_TESTED = """"by" = 'all' AND "group" = 'all'"""


class Band(NamedTuple):
    """People with similar risks. `observed` is `events`, allowing for those who were not followed up."""

    people: float
    events: float
    observed: float
    expected: float

    @property
    def risk(self) -> float:
        return self.expected / self.people

    def without(self, part: "Band") -> "Band":
        return Band(*(whole - some for whole, some in zip(self, part, strict=True)))


class Miss(NamedTuple):
    """What a band of risk was given in testing, and the share of it who then had the outcome."""

    predicted: float
    observed: float


def miss_near(run: Run, model_id: str, risk: float) -> Miss | None:
    """The tested band nearest to this risk, if it was wrong by enough to matter and by more than chance."""
    bands = _tested_bands(run, model_id)
    return _miss(min(bands, key=lambda band: abs(band.risk - risk))) if bands else None


def misses(run: Run, model_id: str) -> list[Miss]:
    """Every miss that `miss_near` can give, highest risk first."""
    return list(dict.fromkeys(filter(None, map(_miss, reversed(_tested_bands(run, model_id))))))


def split_at_lists(top: Band, lists: Iterable[Band]) -> list[Band]:
    """Splits the `top` band at each list's edge, where both parts keep enough events. Lowest comes first."""
    edges = [Band(0, 0, 0, 0), top]
    for listed in lists:
        if listed.people < top.people:
            at = bisect([edge.people for edge in edges], listed.people)
            if _has_enough(listed.without(edges[at - 1])) and _has_enough(edges[at].without(listed)):
                edges.insert(at, listed)
    return [longer.without(shorter) for shorter, longer in pairwise(edges)][::-1]


def mean_risks_of_lists(run: Run, model_id: str) -> dict[str, float]:
    """By cutoff, the mean risk of those listed in testing. Format 1 stored only their predictions."""
    if not run.file("predictions.parquet", model_id).exists():
        return {}
    means = ", ".join(f"avg(risk) FILTER ({meets(cutoff)})" for cutoff in STANDARD_CUTOFFS)
    [found] = _rows(f"""SELECT {means} FROM (
        SELECT risk, 100::DOUBLE * (rank() OVER (ORDER BY risk DESC) - 1) / count(*) OVER () AS ahead
        FROM {run.source("predictions", model_id)} WHERE isfinite(risk))""")
    return {str(each): mean for each, mean in zip(STANDARD_CUTOFFS, found, strict=True) if mean is not None}


def _miss(band: Band) -> Miss | None:
    if min(band.observed, band.people - band.observed) < FEWEST_EVENTS:
        return None
    rate = band.observed / band.people
    followed = band.people * band.events / band.observed
    # This holds exactly when the risk is within the rate's Wilson interval, which the charts draw.
    by_chance = followed * (rate - band.risk) ** 2 <= NormalDist().inv_cdf(0.975) ** 2 * band.risk * (
        1 - band.risk
    )
    if by_chance or abs(rate - band.risk) <= SMALLEST_MISS:
        return None
    return Miss(*(round(share / SMALLEST_MISS) * SMALLEST_MISS for share in (band.risk, rate)))


@lru_cache(maxsize=64)
def _tested_bands(run: Run, model_id: str) -> Sequence[Band]:
    """Deciles of risk, lowest first, with the top one split as finely as its events allow."""
    if not run.file("deciles.parquet", model_id).exists():
        return []
    deciles = f"SELECT n, events, observed, risk * n FROM {run.source('deciles', model_id)}"
    bands = [Band(*row) for row in _rows(f"{deciles} WHERE {EVERYONE_TESTED}")]
    return [*bands[:-1], *split_at_lists(bands[-1], _tested_lists(run, model_id))] if bands else []


def _tested_lists(run: Run, model_id: str) -> list[Band]:
    table = cursor().sql(f"FROM {run.source('cutoffs', model_id)} WHERE {EVERYONE_TESTED}")
    stored = [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()]
    if "expected" not in table.columns:
        means = mean_risks_of_lists(run, model_id)
        stored = [
            row | {"expected": means[row["cutoff"]] * row["listed"]}
            for row in stored
            if row["cutoff"] in means
        ]
    counts = {
        row["cutoff"]: [row[name] for name in ("listed", "events", "hits", "expected")] for row in stored
    }
    wanted = [counts[name] for name in (run.entry(model_id).cutoff, *TOP_SPLITS) if name in counts]
    return [Band(*each) for each in wanted if None not in each]


def _has_enough(band: Band) -> bool:
    return min(band.events, band.observed, band.people - max(band.events, band.observed)) >= FEWEST_EVENTS


def _rows(sql: str) -> list[tuple]:
    return cursor().sql(sql).fetchall()
