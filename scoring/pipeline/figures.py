"""The aggregate tables that the pages draw: performance, who is listed, and one model against another."""

from functools import partial
from itertools import chain, groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scoring.background import in_parallel
from scoring.runs.draft import Draft
from scoring.runs.manifest import ModelEntry
from scoring.runs.parquet_files import write_table
from scoring.runs.run import Run
from scoring.stats.cutoffs import STANDARD_CUTOFFS
from scoring.validation.assess import assess
from scoring.validation.compare import compare
from scoring.validation.discrimination import auc_by_patient
from scoring.validation.groups import Grouping, with_networks

# A difference in AUC smaller than this is not worth asking anyone to change lists for.
WORTHWHILE_GAIN = 0.005


def write_frame(draft: Draft, model_id: str, key: str, frame: pd.DataFrame) -> None:
    write_table(pa.Table.from_pandas(frame, preserve_index=False), draft.file(f"{key}.parquet", model_id))


def write_performance(
    draft: Draft,
    entry: ModelEntry,
    predictions: pd.DataFrame,
    patient_ids: pa.Array,
    divisions: list[Grouping] | None = None,
) -> ModelEntry:
    """Returns the entry, which now says whether there were outcomes to test against."""
    if divisions is None:
        predictions = with_networks(predictions, draft.manifest.practice_networks)
    tables = assess(predictions, entry.development.horizon_days, divisions)
    if "discharged_on" in predictions and divisions:
        _intervals_by_patient(tables["groups"], predictions, divisions)
    entry = entry.updated(has_outcomes=len(tables["groups"]) > 0)
    for key, frame in tables.items():
        write_frame(draft, entry.id, key, frame)
    if entry.has_outcomes:
        names = [name for name in ("risk", "outcome", "last_year", "discharged_on") if name in predictions]
        kept = {"patient_id": patient_ids} | {name: pa.array(predictions[name]) for name in names}
        write_table(pa.table(kept), draft.file("predictions.parquet", entry.id))
    return entry


def _intervals_by_patient(groups: pd.DataFrame, predictions: pd.DataFrame, divisions: list[Grouping]) -> None:
    """Recomputes the AUC intervals in place, clustered by patient, as one patient's discharges are alike."""
    outcome, risk, patient = (
        np.asarray(each) for each in (predictions["outcome"], predictions["risk"], predictions.index)
    )
    line_of = dict(zip(zip(groups["by"], groups["group"], strict=True), groups.index, strict=True))
    for by, labels, rows, codes in divisions:
        for code, members in pd.Series(rows).groupby(codes):
            line = line_of.get((by, labels[int(str(code))]))
            if line is not None and pd.notna(groups.at[line, "auc_low"]):
                area = auc_by_patient(outcome[members], risk[members], patient[members])
                groups.at[line, "auc_low"], groups.at[line, "auc_high"] = area.low, area.high


def write_population(
    draft: Draft, entry: ModelEntry, scores: pa.Table, divisions: list[Grouping], previous: Run | None
) -> None:
    """How many people are scored and listed in each group, appended to the previous run's history.

    `expected` sums their risks without offsets, and `forecast` the risks that clinicians see.
    """
    risk, own_risk, ahead = (scores[name].to_numpy() for name in ("risk", "risk_without_offsets", "ahead"))
    lists_on, fewest_lists = _nested_lists(risk, ahead)
    history = previous.table(entry.id, "population") if previous else None
    frames = [] if history is None else [history.assign(as_of=history["as_of"].dt.date)]
    levels = len(STANDARD_CUTOFFS) + 1
    for by, labels, rows, codes in divisions:
        people = np.bincount(codes * levels + lists_on[rows], minlength=len(labels) * levels)
        people = people.reshape(len(labels), levels)
        columns = {
            "as_of": entry.as_of,
            "by": by,
            "group": labels,
            "scored": people.sum(axis=1),
            "expected": np.bincount(codes, own_risk[rows], len(labels)),
            "forecast": np.bincount(codes, risk[rows], len(labels)),
        }
        listed = {name: people[:, fewest:].sum(axis=1) for name, fewest in fewest_lists.items()}
        frames.append(pd.DataFrame(columns | listed))
    write_frame(draft, entry.id, "population", pd.concat(frames, ignore_index=True))


def _nested_lists(risk: np.ndarray, ahead: np.ndarray) -> tuple[np.ndarray, dict[str, int]]:
    """Counts the standard lists that each person is on, and the count needed to be on each cutoff's list.

    The lists are nested, so that one number says which of them a person is on.
    """
    lists_on = np.zeros(len(risk), np.int8)
    sizes = {}
    for cutoff in STANDARD_CUTOFFS:
        listed = cutoff.holds(risk, ahead)
        lists_on += listed
        sizes[str(cutoff)] = int(np.count_nonzero(listed))
    return lists_on, {name: sum(other >= size for other in sizes.values()) for name, size in sizes.items()}


def write_comparisons(draft: Draft, changed: set[str]) -> Draft:
    """Compare the models that share an outcome, wherever one of them is among the `changed`."""
    entries = sorted((e for e in draft.manifest.models.values() if e.has_outcomes), key=_outcome)
    by_outcome = [{entry.id: entry for entry in same} for _, same in groupby(entries, _outcome)]
    affected = [rivals for rivals in by_outcome if changed & rivals.keys()]
    return draft.with_models(chain.from_iterable(in_parallel(partial(_write_comparison, draft), affected)))


def _write_comparison(draft: Draft, rivals: dict[str, ModelEntry]) -> list[ModelEntry]:
    """Writes each rival's comparison table. Returns their entries, naming any clearly better own model."""
    compared = []
    table = compare(_predictions(draft, list(rivals)))
    ours = [rival.id for rival in rivals.values() if rival.own_model]
    for entry in rivals.values():
        rows = table[table["model"] == entry.id]
        write_frame(draft, entry.id, "comparison", rows)
        beaten = rows[
            rows["other"].isin(ours) & (rows["high"] < 0) & (rows["difference"] <= -WORTHWHILE_GAIN)
        ]
        better = beaten.sort_values("difference")["other"].iloc[0] if len(beaten) else None
        compared.append(entry.updated(better_model=better))
    return compared


def _outcome(entry: ModelEntry) -> str:
    return str(entry.outcome_key or entry.id)


def _predictions(draft: Draft, model_ids: list[str]) -> dict[str, pd.DataFrame]:
    """Each model's predictions, indexed by a shared patient number, which joins faster than a text id."""
    tables = [pq.read_table(draft.file("predictions.parquet", model_id)) for model_id in model_ids]
    frames = [table.drop_columns("patient_id").to_pandas() for table in tables]
    at_discharge = any("discharged_on" in frame for frame in frames)
    if len(tables) > 1 or at_discharge:
        ids = pa.concat_arrays([table["patient_id"].combine_chunks() for table in tables])
        numbers = np.split(ids.dictionary_encode().indices.to_numpy(), np.cumsum([*map(len, tables)])[:-1])
        frames = [frame.set_axis(index) for frame, index in zip(frames, numbers, strict=True)]
    if at_discharge:
        frames = [each.assign(patient=each.index).set_index("discharged_on", append=True) for each in frames]
    return dict(zip(model_ids, frames, strict=True))
