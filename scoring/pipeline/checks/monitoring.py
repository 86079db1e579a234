"""Checks on a frozen model: have its patients changed, and did its earlier predictions come true?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.fitting.observe import observed
from scoring.fitting.recipe import Recipe
from scoring.models.model import Model
from scoring.pipeline.figures import write_frame
from scoring.pipeline.people import People
from scoring.pipeline.risks.trend import earlier_runs
from scoring.runs.changed_networks import changed_networks
from scoring.runs.draft import Draft
from scoring.runs.manifest import InputInfo, ModelEntry
from scoring.runs.run import Run
from scoring.validation.assess import assess
from scoring.validation.drift import Profile, drift, profile

REFIT = "Consider `riskboard score --refit`."
# Miscalibration must be both large and beyond chance before anyone is asked to act.
TOLERATED_RATIO = 1.2
TOLERATED_DEVIATIONS = 3
DRIFT_SAMPLE, DRIFT_INPUTS = 10_000, 40


def drift_sample(
    model: Model, wording: Mapping[str, InputInfo], persons: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Chooses the sample of people, and the inputs, that are checked for drift."""
    watched = [name for name in model.inputs if wording[name].kind != "flag" and name not in model.offsets]
    return persons[:: len(persons) // DRIFT_SAMPLE + 1].copy(), watched[:DRIFT_INPUTS]


def write_drift(draft: Draft, entry: ModelEntry, sample: pd.DataFrame) -> ModelEntry:
    """Returns the entry, with a notice if its inputs have shifted."""
    path = draft.file("profile.json", entry.id)
    if not path.exists():
        path.write_text(profile(sample).model_dump_json(), encoding="utf-8")
        return entry
    first = Profile.model_validate_json(path.read_bytes())
    table = drift(first, profile(sample, baseline=first))
    write_frame(draft, entry.id, "drift", table)
    if shifted := [draft.manifest.inputs[name].label for name in table.loc[table["shifted"], "input"]]:
        return entry.with_notice(
            f"Inputs have shifted since the model was fitted: {'; '.join(shifted[:3])}. {REFIT}"
        )
    return entry


def runs_to_check(live: Run | None, entry: ModelEntry) -> list[Run]:
    """The earlier runs in which this model predicted the same outcome, oldest first."""
    runs = reversed(earlier_runs(live, entry))
    return [run for run in runs if run.entry(entry.id).outcome_key == entry.outcome_key]


def earlier_scores(run: Run, model_id: str, people: People) -> pd.DataFrame:
    """An earlier run's risks from this model, indexed by today's person numbers."""
    scores = pq.read_table(
        run.file("scores.parquet", model_id), columns=["patient_id", "risk", "risk_without_offsets"]
    )
    scores = scores.append_column("person", pc.index_in(scores["patient_id"], people.ids))
    return scores.drop_columns("patient_id").drop_null().to_pandas().set_index("person")


def write_monitoring(
    draft: Draft, entry: ModelEntry, recipe: Recipe, people: People, live: Run | None
) -> ModelEntry:
    """Returns the entry, with a notice if its earlier risks turned out to be wrong."""
    runs = runs_to_check(live, entry)
    known = runs[-1].table(entry.id, "monitoring") if runs else None
    if known is not None:
        lapsed = changed_networks(runs[-1].manifest, draft.manifest)
        known = known[(known["by"] != "network") | ~known["group"].isin(lapsed)]
    frames = [] if known is None else [known.assign(as_of=known["as_of"].dt.date)]
    checked = set(frames[0]["as_of"]) if frames else set()
    for run in runs:
        index = run.entry(entry.id).as_of
        outcomes = None if index in checked else observed(recipe, people.source, index)
        if outcomes is None:
            continue
        predictions = earlier_scores(run, entry.id, people).join(outcomes, how="inner")
        if places := [name for name in ("region", "practice") if not people.source.lacking(name)]:
            predictions = predictions.join(people.source.features(index, places))
        _, divisions = people.tested(predictions, index)
        horizon_days = recipe.horizon.days_from(index)
        groups = assess(predictions, horizon_days, divisions)["groups"]
        frames.append(groups.assign(as_of=index, model_hash=run.entry(entry.id).model_hash))
    if not any(len(frame) for frame in frames):
        return entry
    table = pd.concat([frame for frame in frames if len(frame)], ignore_index=True)
    # Regions are followed over time. Practices and hospitals are many, and only their latest check is shown.
    table = table[table["by"].isin(["all", "region"]) | (table["as_of"] == table["as_of"].max())]
    write_frame(draft, entry.id, "monitoring", table)
    own = table[(table["by"] == "all") & (table["model_hash"] == entry.model_hash)].sort_values("as_of")
    if len(own) and _miscalibrated(latest := own.iloc[-1]):
        direction = "low" if latest["observed_expected"] > 1 else "high"
        return entry.with_notice(f"The risks given on {latest['as_of']} turned out too {direction}. {REFIT}")
    return entry


def _miscalibrated(figures: pd.Series) -> bool:
    beyond_chance = (
        abs(figures["observed"] - figures["expected"]) > TOLERATED_DEVIATIONS * figures["variance"] ** 0.5
    )
    return beyond_chance and not 1 / TOLERATED_RATIO <= figures["observed_expected"] <= TOLERATED_RATIO
