"""Where each model's earlier risks come from: the run of a month ago, or scoring earlier dates afresh."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoring.dates import add_months
from scoring.fitting.history import reaches_back
from scoring.pipeline.people import People, ScoredPeople
from scoring.pipeline.risks.predict import Scorer, score_everyone
from scoring.pipeline.risks.spill import Spill
from scoring.pipeline.risks.trend import (
    EARLIER_POINTS,
    LONGEST_MONTH_DAYS,
    Point,
    RiskHistory,
    Standing,
    compared_run,
    days_between,
    earlier_runs,
    published_history,
)
from scoring.runs.draft import Draft
from scoring.runs.manifest import ModelEntry
from scoring.runs.run import Run, cursor
from scoring.runs.run_files import PATIENTS
from scoring.sql import text_list
from scoring.stats.cutoffs import percent_ahead

BACK_FILLED_MONTHS = 3


class TrendPlan(NamedTuple):
    """Where one model's earlier risks come from: published runs, back-filled dates or both."""

    # Every earlier run of the model, newest first, and the one that its list is compared with.
    runs: list[Run]
    compared: Run | None
    # Whether that run used today's model, so that its trend can be continued.
    same_model: bool
    # The dates that were scored afresh. Their risks wait on disk, under (model id, date).
    back_filled: list[date]
    # The model's inputs at the date that change is measured from. Without them there is no trend.
    inputs: Path | None


def score_earlier(
    draft: Draft, people: People, scorers: Sequence[Scorer], spill: Spill, live: Run | None
) -> dict[str, TrendPlan]:
    """Scores afresh the earlier dates that no published run can supply."""
    earlier: dict[str, TrendPlan] = {}
    to_score: dict[date, list[Scorer]] = defaultdict(list)
    inputs_at: dict[date, Path] = {}
    for scorer in scorers:
        entry = scorer.entry
        plan = _plan(people, scorer, live)
        for day in plan.back_filled:
            to_score[day].append(scorer)
        if plan.back_filled:
            latest = plan.back_filled[-1]
            inputs_at[latest] = draft.scratch / f"{entry.inputs_file}-{latest}.parquet"
            plan = plan._replace(inputs=inputs_at[latest])
        earlier[entry.id] = plan
    for day, group in to_score.items():
        score_everyone(draft, people, day, group, spill, inputs_at.get(day))
    return earlier


def _plan(people: People, scorer: Scorer, live: Run | None) -> TrendPlan:
    """Decides whether a model's earlier risks can come from a published run or must be back-filled.

    Change is measured over about a month, by one model at both dates, and needs the inputs at both.
    """
    entry = scorer.entry
    if entry.at_discharge:
        # A risk belongs to one discharge, so it has no trend.
        return TrendPlan([], None, False, [], None)
    runs = earlier_runs(live, entry)
    compared = compared_run(runs, entry)
    month_ago, same_model = add_months(entry.as_of, -1), False
    if compared:
        then = compared.entry(entry.id)
        same_model = then.model_hash == entry.model_hash
        if days_between(compared, entry) <= LONGEST_MONTH_DAYS:
            month_ago = then.as_of
            inputs = f"{then.inputs_file}.parquet"
            # If the run has been pruned or damaged, its date is scored afresh.
            if same_model and compared.is_whole(inputs) and compared.is_whole(PATIENTS):
                return TrendPlan(runs, compared, True, [], compared.file(inputs))
    months = 1 if same_model else BACK_FILLED_MONTHS
    days = [add_months(month_ago, -back) for back in reversed(range(months))]
    return TrendPlan(
        runs, compared, same_model, [d for d in days if _history_covers(people, scorer, d)], None
    )


def risk_history(
    entry: ModelEntry, earlier: TrendPlan, people: People, scored: ScoredPeople, spill: Spill
) -> RiskHistory:
    past, filled = RiskHistory.unknown(len(scored.persons)), []
    for day in earlier.back_filled:
        then = spill.take_arrays((entry.id, day))
        rows = people.rows_of(then["person"]).take(scored.persons)
        filled.append(Point(day, _lined_up(then["risk"], rows), back_filled=True))
        if day == earlier.back_filled[-1] and not earlier.compared:
            standing = Standing(filled[-1].risk, _lined_up(percent_ahead(then["risk"]), rows))
            past = replace(past, previous=standing, previous_date=day)
    if earlier.compared:
        past = published_history(earlier.runs, earlier.compared, entry.id, scored.order)
    carried = past.points if earlier.same_model and earlier.inputs else []
    kept = [point for point in carried if not filled or point.day < filled[0].day]
    points = [*kept, *filled][-EARLIER_POINTS:]
    return replace(past, points=points, incomplete=_incomplete(entry, earlier, people, scored))


def _incomplete(entry: ModelEntry, earlier: TrendPlan, people: People, scored: ScoredPeople) -> np.ndarray:
    """Who has a gap in a feed that the model reads, today or in the run whose risks are carried over."""
    feeds = {feed for name in entry.inputs for feed in people.source.catalogue[name].feeds}
    found, patient_ids = np.zeros(len(scored.persons), bool), scored.order.ids
    lists = people.incomplete.take(scored.persons)
    in_feeds = pc.is_in(pc.list_flatten(lists), pa.array(feeds, pa.string()))
    found[pc.list_parent_indices(lists).filter(in_feeds).to_numpy()] = True
    if (run := earlier.compared) and run.manifest.gaps and not earlier.back_filled and run.is_whole(PATIENTS):
        touched = f"list_has_any(incomplete, {text_list(feeds)})"
        sql = f"SELECT patient_id FROM {run.source('patients')} WHERE {touched}"
        then = cursor().sql(sql).to_arrow_table()["patient_id"]
        found |= pc.is_in(patient_ids, then.cast(patient_ids.type)).to_numpy(zero_copy_only=False)
    return found


def _lined_up(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    # Row -1, for someone who had no score then, picks the NaN on the end.
    return np.append(values, np.nan)[rows]


def _history_covers(people: People, scorer: Scorer, day: date) -> bool:
    """Whether the records cover the model's look-back on this day.

    If not, everyone would seem to be rising.
    """
    source, fitted_with = people.source, scorer.model.trained_on
    feeds = [feed for name, feed in source.coverage.feeds.items() if name in fitted_with.needs]
    return source.history_months(day) >= fitted_with.history_needed and all(
        reaches_back(feed.first, day, fitted_with.lookback_months) for feed in feeds
    )
