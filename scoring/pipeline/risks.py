"""Scoring everyone at one date, a batch at a time, and keeping the very inputs that were used."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scoring.models.model import Model
from scoring.models.predict import predict
from scoring.pipeline.people import People
from scoring.workspace.directory import ROW_GROUP
from scoring.workspace.manifest import InputInfo, ModelEntry


class Risks(NamedTuple):
    """For the people in a model's cohort, in order."""

    persons: np.ndarray
    risk: np.ndarray
    risk_without_offsets: np.ndarray
    unseen_unit: np.ndarray
    missing_inputs: np.ndarray


class Scorer(NamedTuple):
    entry: ModelEntry
    model: Model


def history_months(model: Model) -> int:
    return model.provenance["history_months"]


def score_everyone(
    people: People,
    index: date,
    scorers: Sequence[Scorer],
    wording: dict[str, InputInfo],
    inputs_path: Path | None,
) -> dict[str, Risks]:
    """The models must all look back equally far, as they share one set of inputs."""
    names = list(dict.fromkeys(name for entry, _ in scorers for name in entry.stored_inputs))
    may_be_missing = frozenset(name for name in names if not wording[name].never)
    work = partial(_score_batch, scorers, may_be_missing, inputs_path is not None)
    pieces: list[list[Risks]] = []
    writer = None
    with ExitStack() as stack:
        for inputs, risks in people.source.map_features(index, names, work, history_months(scorers[0].model)):
            pieces.append(risks)
            if inputs_path and inputs is not None:
                table = _as_stored(inputs, people)
                writer = writer or stack.enter_context(
                    pq.ParquetWriter(
                        inputs_path, table.schema, write_statistics=["patient_id"], use_dictionary=names
                    )
                )
                writer.write_table(table, row_group_size=2 * ROW_GROUP)
    return {
        entry.id: Risks(*map(np.concatenate, zip(*(piece[at] for piece in pieces), strict=True)))
        for at, (entry, _) in enumerate(scorers)
    }


def _score_batch(
    scorers: Sequence[Scorer], may_be_missing: frozenset[str], with_inputs: bool, inputs: pd.DataFrame
) -> tuple[pd.DataFrame | None, list[Risks]]:
    """On Spark this runs on the executors."""
    gaps = {
        name: gap
        for name, dtype in inputs.dtypes.items()
        if name in may_be_missing
        and dtype.kind not in "biu"
        and (gap := inputs[name].isna().to_numpy()).any()
    }
    cohorts: dict[tuple[str, ...], tuple[np.ndarray, pd.DataFrame]] = {}
    results = []
    for entry, model in scorers:
        if (criteria := tuple(entry.cohort)) not in cohorts:
            eligible = np.flatnonzero(inputs[entry.cohort].all(axis=1))
            needed = {name for other, _ in scorers if other.cohort == entry.cohort for name in other.inputs}
            cohorts[criteria] = (
                eligible,
                inputs if len(eligible) == len(inputs) else inputs[sorted(needed)].take(eligible),
            )
        eligible, cohort = cohorts[criteria]
        missing = np.zeros(len(inputs), bool)
        for name in gaps.keys() & (set(model.inputs) - set(model.offsets)):
            missing |= gaps[name]
        made = predict(model, cohort)
        persons = cohort.index.to_numpy()
        results.append(
            Risks(persons, made.risk, made.risk_without_offsets, made.unseen_unit, missing[eligible])
        )
    return inputs if with_inputs else None, results


def _as_stored(inputs: pd.DataFrame, people: People) -> pa.Table:
    """Categories go as plain text, since each batch numbers them in its own way."""
    table = pa.Table.from_pandas(inputs, preserve_index=False, nthreads=1)
    columns = [
        each.cast(pa.string()) if pa.types.is_dictionary(each.type) else each for each in table.columns
    ]
    return pa.Table.from_arrays(
        [people.ids.take(inputs.index.to_numpy()), *columns], ["patient_id", *inputs.columns]
    )
