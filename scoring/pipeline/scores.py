"""One model's scores, and the file that they are published in."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scoring.pipeline.trend import Past, material_change
from scoring.workspace.cutoffs import percent_ahead
from scoring.workspace.directory import ROW_GROUP
from scoring.workspace.lists import SHORTLIST
from scoring.workspace.manifest import ModelEntry
from scoring.workspace.run import Run

WORDS = pa.list_(pa.string())


@dataclass
class Scores:
    """Arrays with one value for each scored patient, in order of patient id."""

    risk: np.ndarray
    risk_without_offsets: np.ndarray
    unseen_unit: np.ndarray
    missing_inputs: np.ndarray
    past: Past
    ahead: np.ndarray = field(init=False)
    change: np.ndarray = field(init=False)
    cause: np.ndarray = field(init=False)
    # Reasons for the shortlisted patients, in their order, a piece at a time.
    reasons: list[pa.Array] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not np.isfinite(self.risk).all():
            raise ArithmeticError("A risk is not a number, so nothing is published.")
        self.ahead = percent_ahead(self.risk)
        self.change = material_change(self.past.previous_risk, self.risk)
        self.cause = np.full(len(self.risk), None, dtype=object)

    def shortlisted(self, rows: slice = slice(None)) -> np.ndarray:
        listed = [cutoff.holds(self.risk[rows], self.ahead[rows]) for cutoff in SHORTLIST]
        return np.logical_or.reduce([*listed, self.change[rows] > 0])


def write_scores(draft: Run, entry: ModelEntry, patient_ids: pa.Array, scores: Scores) -> None:
    past, shortlisted = scores.past, scores.shortlisted()
    entry.scored = len(scores.risk)
    entry.trend_dates, entry.back_filled = [*past.dates, entry.as_of], past.back_filled
    points = np.column_stack([*past.risks, scores.risk]).astype(np.float32)
    starts = np.arange(0, points.size + 1, points.shape[1], dtype=np.int32)
    reasons = pa.chunked_array(scores.reasons, WORDS).combine_chunks()
    columns = {
        "patient_id": patient_ids,
        "risk": scores.risk,
        "risk_without_offsets": scores.risk_without_offsets,
        "ahead": scores.ahead,
        "unseen_unit": scores.unseen_unit,
        "missing_inputs": scores.missing_inputs,
        **{
            name: pa.array(getattr(past, name), from_pandas=True)
            for name in ("previous_risk", "previous_ahead", "earlier_risk", "earlier_ahead")
        },
        "trend": pa.ListArray.from_arrays(starts, pa.array(points.ravel(), from_pandas=True)),
        "change": pa.array(["falling", None, "rising"]).take(scores.change + 1),
        "cause": pa.array(scores.cause, pa.string()),
        "reasons": reasons.take(pa.array(np.cumsum(shortlisted) - 1, mask=~shortlisted)),
    }
    write_table(pa.table(columns), draft.file("scores.parquet", entry.id))


def write_table(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The file may be a link to a published one, which must never change.
    path.unlink(missing_ok=True)
    keys = [name for name in ("patient_id", "by", "group") if name in table.column_names]
    repeating = [
        name for name in table.column_names if name != "patient_id" and table[name].type != pa.float64()
    ]
    pq.write_table(table, path, row_group_size=ROW_GROUP, write_statistics=keys, use_dictionary=repeating)
