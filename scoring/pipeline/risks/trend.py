"""Each patient's earlier risks: the points of their trend, and their place on earlier lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.dates import add_months
from scoring.pipeline.row_alignment import IdOrder
from scoring.runs.manifest import ModelEntry
from scoring.runs.run import Run, runs_that_scored

EARLIER_POINTS = 5
# A run this many days back counts as "about a month ago".
SHORTEST_MONTH_DAYS, LONGEST_MONTH_DAYS = 21, 45
# A material change moves the odds by a third or more, and the risk by two points or more.
MATERIAL_ODDS_RATIO = 4 / 3
MATERIAL_POINTS = 0.02


class Point(NamedTuple):
    """Everyone's risk at one earlier date. Like every array here, it is NaN for those who had no score."""

    day: date
    risk: np.ndarray
    back_filled: bool


class Standing(NamedTuple):
    """Risks and ranks at one date, which is all that is needed to apply any cutoff."""

    risk: np.ndarray
    ahead: np.ndarray

    @classmethod
    def unscored(cls, people: int) -> "Standing":
        return cls(np.full(people, np.nan), np.full(people, np.nan))

    def or_higher(self, other: "Standing") -> "Standing":
        return Standing(np.fmax(self.risk, other.risk), np.fmin(self.ahead, other.ahead))


@dataclass(frozen=True)
class RiskHistory:
    """One model's earlier risks and ranks, as arrays that line up with today's scored patients."""

    # Oldest first. Rising and falling are measured from the last.
    points: list[Point]
    # The list that "new" is measured against. It has no run if it was back-filled.
    previous: Standing
    previous_date: date | None
    previous_run: Run | None
    # The highest that they stood in any published run before that, which tells "returning" from "new".
    earlier: Standing
    # Whose records have a gap, at either date, in a feed that the model reads.
    incomplete: np.ndarray | None = None

    @classmethod
    def unknown(cls, people: int) -> "RiskHistory":
        return cls([], Standing.unscored(people), None, None, Standing.unscored(people))

    def change(self, now: np.ndarray) -> np.ndarray:
        if not self.points:
            return np.zeros(len(now), np.int8)
        change = material_change(self.points[-1].risk, now)
        # Missing rows lower a risk just as recovery does. A rise rests on rows that did arrive.
        return change if self.incomplete is None else np.where(self.incomplete, change.clip(min=0), change)


def earlier_runs(live: Run | None, entry: ModelEntry) -> list[Run]:
    """For each earlier date that had this model, the last run published for it. The newest comes first."""
    by_date: dict[date, Run] = {}
    for run in runs_that_scored(live, entry.id):
        earlier = run.manifest.models.get(entry.id)
        if earlier and earlier.origin == entry.origin and earlier.as_of < entry.as_of:
            by_date.setdefault(earlier.as_of, run)
    return list(by_date.values())


def previous_run(live: Run | None, entry: ModelEntry) -> Run | None:
    return next(iter(earlier_runs(live, entry)), None)


def compared_run(runs: Sequence[Run], entry: ModelEntry) -> Run | None:
    """The run nearest to a month ago. Comparing with yesterday's would leave almost nobody new or rising."""
    month_ago = add_months(entry.as_of, -1)
    old_enough = [run for run in runs if days_between(run, entry) >= SHORTEST_MONTH_DAYS]
    return min(old_enough, key=lambda run: abs(run.entry(entry.id).as_of - month_ago), default=None)


def days_between(earlier: Run, entry: ModelEntry) -> int:
    return (entry.as_of - earlier.entry(entry.id).as_of).days


def external_history(live: Run | None, entry: ModelEntry, patient_ids: pa.Array) -> RiskHistory:
    """The earlier risks for a scores file. They cannot be back-filled, so at first the oldest run is used."""
    runs = earlier_runs(live, entry)
    if not runs:
        return RiskHistory.unknown(len(patient_ids))
    return published_history(runs, compared_run(runs, entry) or runs[-1], entry.id, IdOrder(patient_ids))


def published_history(runs: Sequence[Run], compared: Run, model_id: str, order: IdOrder) -> RiskHistory:
    """The earlier risks from published scores files, which pruning keeps. `runs` are the `earlier_runs`."""
    entry, latest = compared.entry(model_id), runs[0]
    carried = ["earlier_risk", "earlier_ahead"]
    then = _stored(compared, model_id, order, ["risk", "ahead", "trend", *carried])
    trends = np.full((len(order.ids), len(entry.trend_dates)), np.nan, np.float32)
    scored_then = then["trend"].is_valid().to_numpy()
    trends[scored_then] = pc.list_flatten(then["trend"]).to_numpy().reshape(-1, trends.shape[1])
    points = [
        Point(day, risk, day in entry.back_filled)
        for day, risk in zip(entry.trend_dates, trends.T, strict=True)
    ]
    # The latest run's `earlier_` columns already cover the runs before its own comparison, so skip those.
    gathered_to, earlier = latest.entry(model_id).previous_list_date, Standing.unscored(len(order.ids))
    if gathered_to:
        stored = then if latest == compared else _stored(latest, model_id, order, carried)
        earlier = _standing(stored, "earlier_")
    for run in runs:
        if (gathered_to or date.min) <= run.entry(model_id).as_of < entry.as_of:
            stored = then if run == compared else _stored(run, model_id, order, ["risk", "ahead"])
            earlier = earlier.or_higher(_standing(stored))
    return RiskHistory(points[-EARLIER_POINTS:], _standing(then), entry.as_of, compared, earlier)


def _stored(run: Run, model_id: str, order: IdOrder, columns: list[str]) -> pa.Table:
    path = run.file("scores.parquet", model_id)
    return order.lined_up(pq.read_table(path, columns=["patient_id", *columns]))


def _standing(scores: pa.Table, prefix: str = "") -> Standing:
    return Standing(scores[f"{prefix}risk"].to_numpy(), scores[f"{prefix}ahead"].to_numpy())


def material_change(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """1 where the risk rose materially, -1 where it fell, else 0."""
    odds_now, odds_before = now * (1 - before), before * (1 - now)
    rose = (now - before >= MATERIAL_POINTS) & (odds_now >= MATERIAL_ODDS_RATIO * odds_before)
    fell = (before - now >= MATERIAL_POINTS) & (odds_before >= MATERIAL_ODDS_RATIO * odds_now)
    return rose.astype(np.int8) - fell
