"""A second pass over the stored inputs, once ranks are known: reasons, causes and a sample for drift."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.pipeline.causes import changes_and_causes
from scoring.pipeline.risks import Scorer
from scoring.pipeline.scores import WORDS, Scores
from scoring.workspace.reasons import top_reasons
from scoring.workspace.run import Run

ROWS_PER_BATCH = 131_072
DRIFT_SAMPLE = 10_000
DRIFT_INPUTS = 40


class Explained(NamedTuple):
    scorer: Scorer
    scores: Scores
    # The inputs file of the previous date, if there is one.
    before: Path | None


def add_explanations(draft: Run, models: Sequence[Explained]) -> dict[str, pd.DataFrame]:
    """Completes each model's scores. Returns an even sample of each one's inputs."""
    wording = draft.manifest.inputs
    done = {each.scorer.entry.id: 0 for each in models}
    samples: dict[str, list[pd.DataFrame]] = {model_id: [] for model_id in done}
    with pq.ParquetFile(draft.file(f"{models[0].scorer.entry.inputs_file}.parquet")) as stored:
        for batch in stored.iter_batches(ROWS_PER_BATCH):
            today = _frame(pa.Table.from_batches([batch]))
            earlier = {
                path: _same_patients(path, batch["patient_id"]) for path in {m.before for m in models} if path
            }
            for (entry, model), scores, before in models:
                cohort = np.flatnonzero(today[entry.cohort].all(axis=1).to_numpy())
                rows = slice(done[entry.id], done[entry.id] + len(cohort))
                done[entry.id] = rows.stop
                moved = np.flatnonzero(scores.change[rows])
                if len(moved) and before:
                    scores.change[rows][moved], scores.cause[rows][moved] = changes_and_causes(
                        model, today.take(cohort[moved]), earlier[before].take(cohort[moved]), wording
                    )
                shortlist = cohort[scores.shortlisted(rows)]
                if len(shortlist):
                    reasons = top_reasons(model, today.take(shortlist), wording, entry.shown)
                    scores.reasons.append(pa.array(reasons, WORDS))
                watched = [n for n in model.inputs if wording[n].kind != "flag" and n not in model.offsets]
                every = len(scores.risk) // DRIFT_SAMPLE + 1
                samples[entry.id].append(today[watched[:DRIFT_INPUTS]].take(cohort[::every]))
    return {model_id: pd.concat(pieces) for model_id, pieces in samples.items()}


def _frame(table: pa.Table) -> pd.DataFrame:
    return table.drop_columns("patient_id").to_pandas(strings_to_categorical=True)


def _same_patients(path: Path, patient_ids: pa.Array) -> pd.DataFrame:
    """Row for row with `patient_ids`. Someone who was not there then gets a row that is never read."""
    within = (pc.field("patient_id") >= patient_ids[0]) & (pc.field("patient_id") <= patient_ids[-1])
    table = pq.read_table(path, filters=within, partitioning=None)
    rows = pc.index_in(patient_ids, table["patient_id"].combine_chunks()).fill_null(0)
    return _frame(table.take(rows) if len(table) else table)
