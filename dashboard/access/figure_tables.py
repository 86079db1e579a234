"""Reads a model's tables of figures, and brings those of format 1 up to date.

A frozen model keeps the tables from when it was fitted, so any run can hold older ones.
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from scoring.queries.calibration import mean_risks_of_lists
from scoring.runs.run import Run, explaining_model

UNITS = ("region", "network", "practice", "hospital")


@lru_cache(maxsize=48)
def read_table(run: Run, model_id: str, key: str) -> pd.DataFrame:
    """Exact counts, which must not leave this package as they are. Empty if the run has no such table."""
    table = run.table(model_id, key)
    if table is None or table.empty:
        return pd.DataFrame()
    if key in ("groups", "monitoring"):
        table["dispersion"] = table["variance"] / table["expected"].where(table["expected"] > 0)
        return _with_both_risks(run, model_id, table)
    if key == "cutoffs" and "expected" not in table:
        return _with_expected(run, model_id, table)
    return table


def _with_both_risks(run: Run, model_id: str, table: pd.DataFrame) -> pd.DataFrame:
    """Fills in `expected_without_offsets` for format 1, which judged places only without offsets.

    `offsets_left_out` marks those rows.
    """
    without_offsets = table.get("expected_without_offsets", pd.Series(np.nan, table.index))
    older = without_offsets.isna() & table["by"].isin(UNITS)
    model = explaining_model(run, model_id) if older.any() else None
    return table.assign(
        expected_without_offsets=without_offsets.fillna(table["expected"]),
        offsets_left_out=older & bool(model and model.offsets),
    )


def _with_expected(run: Run, model_id: str, table: pd.DataFrame) -> pd.DataFrame:
    """Adds `expected` to a format-1 table, from its predictions.

    It is filled only for the whole population.
    """
    expected = table["cutoff"].map(mean_risks_of_lists(run, model_id)).astype(float) * table["listed"]
    return table.assign(expected=expected.where(table["by"] == "all"))
