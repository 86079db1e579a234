"""Fits and validates Riskboard's own learner on a ready-made table of inputs and an outcome."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.errors import InputError
from scoring.fitting.folds import stratified_folds
from scoring.fitting.recipe import OutcomeRule, Recipe
from scoring.fitting.sample_size import riley_check, small_sample_notices, too_few_events
from scoring.fitting.table_columns import kind_of, why_a_giveaway, why_not_an_input
from scoring.fitting.table_values import interpreted
from scoring.learners.fit import fit_in_folds
from scoring.learners.target import Target
from scoring.models.model import Model
from scoring.models.spec import Input, Spec
from scoring.runs.manifest import Development, FlowStep
from scoring.validation.discrimination import auc

NOT_INPUTS = ("patient_id", "outcome", "name")
# As offsets, these can be left out of the comparisons between them.
UNITS = ("practice", "region", "hospital")
GIVEAWAY_AUC_TOGETHER = 0.99


class TrainedTable(NamedTuple):
    recipe: Recipe
    model: Model
    # Out of fold, for the rows that have an outcome, under the table's own index.
    predictions: pd.DataFrame
    development: Development
    kinds: dict[str, str]
    # The table as the model reads it.
    table: pd.DataFrame


def train_table(model_id: str, table: pd.DataFrame) -> TrainedTable:
    known = table[table["outcome"].notna()]
    event = known["outcome"].to_numpy(dtype=float) > 0
    patient = pd.factorize(known["patient_id"], sort=True)[0]
    # Counted in patients: one person's fifty rows are not fifty events.
    ever = (np.bincount(patient, event) > 0).astype(float)
    repeated = len(ever) < len(known)
    never = np.bincount(patient, ~event) > 0
    if reason := too_few_events(np.append(ever[ever == 1], np.zeros(never.sum())) if repeated else ever):
        raise InputError(reason)
    dropped = _not_inputs(known, event)
    table = interpreted(
        table.drop(columns=list(dropped)), [name for name in _columns(table) if name not in dropped]
    )
    known = table[table["outcome"].notna()]
    spec, dropped_inputs = _spec(known), [f"{name} ({why})" for name, why in dropped.items()]
    kinds = {name: "category" if name in UNITS else kind_of(table[name]) for name in spec.names}
    frame = known[spec.names].astype({name: kind for name, kind in kinds.items() if kind == "category"})
    target = Target(event, groups=patient if repeated else None)

    fold = stratified_folds(event, groups=patient)
    predictions = known[["patient_id"]].assign(risk=np.nan, risk_without_offsets=np.nan, outcome=event * 1.0)
    (model,), by_fold = fit_in_folds(spec, frame, [target], kinds, fold)
    for number, (without,) in enumerate(by_fold):
        held = fold == number
        made = without.predict(frame[held])
        predictions.loc[held, "risk"] = made.risk
        predictions.loc[held, "risk_without_offsets"] = made.risk_without_offsets
    if auc(event, predictions["risk"]).value >= GIVEAWAY_AUC_TOGETHER:
        strongest = model.explain(frame).by_input.std().nlargest(2).index
        raise InputError(
            f"These columns give the outcome away between them: {' and '.join(map(repr, strongest))}. "
            "Remove whichever was not known before the outcome."
        )

    notices = small_sample_notices(int(ever.sum()))
    if dropped:
        notices.append(f"Not used as inputs: {'; '.join(dropped_inputs)}.")
    development = Development(
        design="folds",
        description="Tested in five stratified folds, with all of a patient's rows in one fold. "
        "The model in use was fitted on all five.",
        flow=[
            FlowStep(label="Rows in the table", remaining=len(table)),
            FlowStep(label="With an outcome", remaining=len(known)),
        ],
        people=len(known),
        events=int(event.sum()),
        parameters=model.parameters,
        riley_minimum=riley_check(model.parameters, predictions),
        leavers="The table's outcomes are taken as given.",
        dropped_inputs=dropped_inputs,
        notices=notices,
    )
    return TrainedTable(_recipe(model_id, spec), model, predictions, development, kinds, table)


def _columns(table: pd.DataFrame) -> list[str]:
    return sorted(name for name in table if name not in (*NOT_INPUTS, *UNITS))


def _offsets(known: pd.DataFrame) -> list[str]:
    return [name for name in UNITS if name in known and known[name].nunique() > 1]


def _not_inputs(known: pd.DataFrame, event: np.ndarray) -> dict[str, str]:
    """The columns that cannot be inputs, and why. A column that gives the outcome away is an error."""
    columns = _columns(known)
    reasons = {name: why_not_an_input(known[name], known["patient_id"]) for name in columns}
    # A date of admission is no input, but its being filled in shows that the table was built wrongly.
    tested = known[columns + _offsets(known)].assign(
        **{name: known[name].notna().where(known[name].notna()) for name in columns if reasons[name]}
    )
    giveaways = [f"'{name}' ({why})" for name in tested if (why := why_a_giveaway(tested[name], event))]
    if giveaways:
        raise InputError(
            f"These columns give the outcome away: {'; '.join(giveaways)}. "
            "Remove them: every input must have been known before the outcome."
        )
    if all(reasons.values()):
        raise InputError("The table has no column that can be an input. Add some with numbers or categories.")
    return {name: why for name, why in reasons.items() if why}


def _spec(known: pd.DataFrame) -> Spec:
    # A table has no feeds that could have failed, and a test that was not done often says something.
    inputs = [Input(name=name, missing="own") for name in _columns(known)]
    return Spec(learner="ensemble", inputs=inputs, offsets=_offsets(known))


def _recipe(model_id: str, spec: Spec) -> Recipe:
    # Not validated: a table names no horizon, and the command has checked the id.
    return Recipe.model_construct(
        id=model_id,
        title=model_id,
        variant="Fitted from a table",
        description="An additive model, boosted trees or a blend of the two, chosen inside each fold.",
        population="The patients in the table",
        outcome=OutcomeRule(name="outcome"),
        horizon_months=0,
        model=spec,
        featured=True,
    )
