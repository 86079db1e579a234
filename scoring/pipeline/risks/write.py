"""From fitted models to their scores files, with trends."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from scoring.background import in_parallel
from scoring.fitting.recipe import Recipe
from scoring.models.model import Prediction
from scoring.pipeline.checks.monitoring import drift_sample, write_drift
from scoring.pipeline.figures import write_population
from scoring.pipeline.models.gather import Models
from scoring.pipeline.people import People
from scoring.pipeline.risks.back_fill import TrendPlan, risk_history, score_earlier
from scoring.pipeline.risks.explain import ToExplain, explanations
from scoring.pipeline.risks.predict import Scorer, discharges_scored, history_months, score_everyone
from scoring.pipeline.risks.rank import ranked, scored_entry, write_scores
from scoring.pipeline.risks.spill import Spill
from scoring.pipeline.risks.trend import previous_run
from scoring.runs.draft import Draft
from scoring.runs.manifest import ModelEntry
from scoring.runs.run import ANALYSES, Run
from scoring.studies.listed import describe_list


def write_risks(draft: Draft, people: People, models: Models, live: Run | None) -> Draft:
    """Scores everyone with each of the draft's models. `live` is the run that trends continue from."""
    _ = people.groups  # Built here, before two threads ask for it at once.
    spill = Spill(draft.scratch)
    by_history = defaultdict(list)
    for entry in draft.manifest.models.values():
        discharged_within = models.recipes[entry.id].horizon if entry.at_discharge else None
        by_history[history_months(models.fitted[entry.id]), discharged_within].append(entry)
    scored: list[ModelEntry] = []
    for number, entries in enumerate(by_history.values(), 1):
        # Models that look back equally far from the same days share one file of inputs.
        inputs_file = f"inputs-{number}"
        inputs_path = draft.file(f"{inputs_file}.parquet")
        scorers = [Scorer(each.updated(inputs_file=inputs_file), models.fitted[each.id]) for each in entries]
        score_everyone(draft, people, draft.manifest.as_of, scorers, spill, inputs_path)
        earlier = score_earlier(draft, people, scorers, spill, live)
        writer = _ScoresWriter(
            draft=draft, people=people, spill=spill, recipes=models.recipes, earlier=earlier, live=live
        )
        ranks = list(in_parallel(writer.rank, sorted(scorers, key=lambda each: each.entry.cohort)))
        explained = explanations(draft, people, ranks, inputs_path)
        scored += in_parallel(writer.write, zip(ranks, explained, strict=True))
    return draft.with_models(scored)


@dataclass(frozen=True, kw_only=True)
class _ScoresWriter:
    """The two steps that are done for each model, on several threads at once."""

    draft: Draft
    people: People
    spill: Spill
    recipes: Mapping[str, Recipe]
    earlier: Mapping[str, TrendPlan]
    live: Run | None

    def rank(self, scorer: Scorer) -> ToExplain:
        """Ranks one model's risks, holds them on disk, and writes its population counts and analyses."""
        entry, draft, people = scorer.entry, self.draft, self.people
        today, earlier = self.spill.take_arrays((entry.id, entry.as_of)), self.earlier[entry.id]
        scored, missing = people.scored(today.pop("person")), today.pop("missing_inputs")
        persons, past = scored.persons, risk_history(entry, earlier, people, scored, self.spill)
        figures, notable = ranked(scored.order.ids, Prediction(**today), missing, past)
        if entry.at_discharge:
            days = discharges_scored(people, entry).set_index("person")["index_date"].loc[persons]
            figures = figures.append_column("discharged_on", pa.array(days).cast(pa.date32()))
        self.spill.add(entry.id, figures)
        write_population(draft, entry, figures, scored.divisions, previous_run(self.live, entry))
        analyses = describe_list(self.recipes[entry.id], people.summary, pd.Series(today["risk"], persons))
        draft.file("list_analyses.json", entry.id).write_bytes(ANALYSES.dump_json(analyses))
        # A gap at one place is no sign that the model has gone stale.
        sampled, watched = drift_sample(
            scorer.model, draft.manifest.inputs, scored.complete if len(scored.complete) else persons
        )
        return ToExplain(
            scorer=Scorer(scored_entry(entry, len(persons), past), scorer.model),
            notable=notable,
            persons=persons[notable.rows],
            before=earlier.inputs,
            sampled=sampled,
            watched=watched,
        )

    def write(self, explained: tuple[ToExplain, tuple[pa.Table, pd.DataFrame]]) -> ModelEntry:
        model, (words, sample) = explained
        entry = model.scorer.entry
        write_scores(self.draft, entry.id, self.spill.take(entry.id), model.notable, words)
        return write_drift(self.draft, entry, sample)
