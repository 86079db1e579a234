"""From fitted models to their scores files, with trends."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from scoring.background import background, in_parallel
from scoring.dates import add_months
from scoring.fitting.history import reaches_back
from scoring.pipeline.explanations import Explained, add_explanations
from scoring.pipeline.figures import write_population
from scoring.pipeline.monitoring import write_drift
from scoring.pipeline.people import People
from scoring.pipeline.risks import Risks, Scorer, history_months, score_everyone
from scoring.pipeline.scores import Scores, write_scores
from scoring.pipeline.trend import Past, back_filled, carried, previous_run
from scoring.workspace.cutoffs import percent_ahead
from scoring.workspace.run import Run

BACK_FILLED_MONTHS = 3
# Each score takes about 100 bytes while its trend and reasons are worked out.
SCORES_IN_MEMORY = 20_000_000


def in_turns(scorers: Sequence[Scorer]) -> list[list[Scorer]]:
    """Groups of models to score together, each given its file of inputs. Most sites need only one."""
    turns: list[list[Scorer]] = []
    held = 0
    # The widest first, so that those with the same many inputs build them together.
    for scorer in sorted(scorers, key=lambda each: (history_months(each.model), -len(each.entry.inputs))):
        size = scorer.entry.scored or scorer.entry.development.people
        alike = turns and history_months(turns[-1][0].model) == history_months(scorer.model)
        if not alike or held + size > SCORES_IN_MEMORY:
            turns.append([])
            held = 0
        scorer.entry.inputs_file = f"inputs-{len(turns)}"
        turns[-1].append(scorer)
        held += size
    return turns


def publish_risks(
    draft: Run, people: People, scorers: Sequence[Scorer], live: Run | None
) -> dict[str, Risks]:
    """For one turn's models."""
    manifest = draft.manifest
    inputs_path = draft.file(f"{scorers[0].entry.inputs_file}.parquet")
    today = score_everyone(people, manifest.as_of, scorers, manifest.inputs, inputs_path)
    pasts = _pasts(draft, people, scorers, today, live)

    def ranked(scorer: Scorer) -> Explained:
        past, inputs_before = pasts[scorer.entry.id]
        return Explained(scorer, Scores(*today[scorer.entry.id][1:], past), inputs_before)

    models = list(in_parallel(ranked, scorers))
    samples = add_explanations(draft, models)
    with background() as start:
        for (entry, _), scores, _ in models:
            persons = today[entry.id].persons
            start(write_scores, draft, entry, people.ids.take(persons), scores)
            write_population(draft, entry, scores, people.divisions(persons), previous_run(live, entry))
            write_drift(draft, entry, samples[entry.id])
    return today


def _pasts(
    draft: Run, people: People, scorers: Sequence[Scorer], today: dict[str, Risks], live: Run | None
) -> dict[str, tuple[Past, Path | None]]:
    """Each model's earlier risks, and the file of its inputs at the previous date."""
    pasts: dict[str, tuple[Past, Path | None]] = {}
    to_fill: dict[date, list[Scorer]] = defaultdict(list)
    for scorer in scorers:
        entry = scorer.entry
        previous = previous_run(live, entry)
        then = previous.entry(entry.id) if previous else None
        if previous and then and then.model_hash == entry.model_hash and not previous.pruned:
            past = carried(previous, entry.id, people.ids.take(today[entry.id].persons))
            pasts[entry.id] = past, previous.file(f"{then.inputs_file}.parquet")
        else:
            to_fill[then.as_of if then else add_months(entry.as_of, -1)].append(scorer)
    for latest, group in to_fill.items():
        pasts |= _back_fill(draft, people, group, today, latest)
    return pasts


def _back_fill(
    draft: Run, people: People, scorers: Sequence[Scorer], today: dict[str, Risks], latest: date
) -> dict[str, tuple[Past, Path | None]]:
    inputs_path = draft.folder.parent / f"{scorers[0].entry.inputs_file}-{latest}.parquet"
    points: dict[str, list[tuple[date, np.ndarray, np.ndarray]]] = defaultdict(list)
    for day in (add_months(latest, -months) for months in reversed(range(BACK_FILLED_MONTHS))):
        covered = [scorer for scorer in scorers if _history_covers(people, scorer, day)]
        if not covered:
            continue
        found = score_everyone(
            people, day, covered, draft.manifest.inputs, inputs_path if day == latest else None
        )
        aheads = in_parallel(percent_ahead, [then.risk for then in found.values()])
        for (model_id, then), ahead in zip(found.items(), aheads, strict=True):
            rows = people.rows_of(then.persons)[today[model_id].persons]
            # Row -1, for someone who had no score then, picks the NaN on the end.
            points[model_id].append((day, np.append(then.risk, np.nan)[rows], np.append(ahead, np.nan)[rows]))
    return {
        entry.id: (
            back_filled(len(today[entry.id].risk), points[entry.id]),
            inputs_path if points[entry.id] else None,
        )
        for entry, _ in scorers
    }


def _history_covers(people: People, scorer: Scorer, day: date) -> bool:
    """A look-back that ran off the start of the records would make everyone seem to be rising."""
    source, fitted_with = people.source, scorer.model.provenance
    feeds = [feed for name, feed in source.records.feeds.items() if name in fitted_with["needs"]]
    return source.history_months(day) >= history_months(scorer.model) and all(
        reaches_back(feed.first, day, fitted_with["lookback_months"]) for feed in feeds
    )
