"""What raises a patient's risk most, in plain words. These are associations, not causes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from scoring.models.model import Model
from scoring.models.predict import explain
from scoring.workspace.manifest import InputInfo
from scoring.workspace.patients import patient_inputs
from scoring.workspace.run import Run, explaining_model
from scoring.workspace.wording import described

MOST_REASONS = 4
# Log-odds. Below this, an input moves the odds by under 5% and is no reason for anything.
SMALLEST_REASON = 0.05
NOT_ABOUT_THE_PATIENT = ("practice", "region")


def top_reasons(
    model: Model, inputs: pd.DataFrame, wording: Mapping[str, InputInfo], shown: Sequence[str] = ()
) -> list[list[str]]:
    """Each row's phrases: any inputs that the list always shows, then the strongest reasons."""
    by_input = explain(model, inputs).by_input
    names = [name for name in by_input.columns if name not in NOT_ABOUT_THE_PATIENT]
    weights = by_input[names].to_numpy(dtype=float, copy=True)
    rows = np.arange(len(inputs))
    phrases = [phrases_for(inputs, [name], np.zeros_like(rows), wording) for name in shown]
    for _ in range(min(MOST_REASONS, len(names))):
        strongest = weights.argmax(axis=1)
        chosen = np.where(weights[rows, strongest] >= SMALLEST_REASON, strongest, -1)
        phrases.append(phrases_for(inputs, names, chosen, wording))
        weights[rows, strongest] = -np.inf
    return [list(dict.fromkeys(filter(None, row))) for row in zip(*phrases, strict=True)] or [[]] * len(
        inputs
    )


def phrases_for(
    inputs: pd.DataFrame, names: Sequence[str], chosen: np.ndarray, wording: Mapping[str, InputInfo]
) -> np.ndarray:
    """For each row, its value of the input `names[chosen]` in words; None where `chosen` is -1."""
    phrases = np.full(len(inputs), None, dtype=object)
    for position in np.unique(chosen[chosen >= 0]):
        rows, name = np.flatnonzero(chosen == position), names[position]
        codes, values = pd.factorize(inputs[name].values[rows], use_na_sentinel=False)
        phrases[rows] = np.array([described(wording[name], value) for value in values], dtype=object)[codes]
    return phrases


def reasons_beyond_shortlist(run: Run, model_id: str, patient_ids: Sequence[str]) -> dict[str, list[str]]:
    """Reasons for rows too far down a list to have theirs stored."""
    if not patient_ids or (model := explaining_model(run, model_id)) is None:
        return {}
    inputs = patient_inputs(run, model_id, patient_ids)
    return dict(
        zip(
            inputs.index,
            top_reasons(model, inputs, run.wording(model_id), run.entry(model_id).shown),
            strict=True,
        )
    )
