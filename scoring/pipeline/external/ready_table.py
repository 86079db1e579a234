"""`riskboard score-table`: a ready-made table of inputs to a published model."""

from datetime import date
from pathlib import Path

import pyarrow as pa

from scoring.fitting.table import train_table
from scoring.pipeline.external.matching import known_for, matched
from scoring.pipeline.external.scores_file import beside_live_run, publish_external, write_external
from scoring.pipeline.figures import write_performance
from scoring.pipeline.models.register import add_fitted
from scoring.progress import step
from scoring.reading.scores import read_input_table
from scoring.runs.run import Run


def publish_table(
    file: Path, outcome: str, workspace: Path, model_id: str, title: str | None, as_of: date | None
) -> Run:
    as_of = as_of or date.today()
    with beside_live_run(workspace, model_id, as_of) as draft:
        with step("Reading the table"):
            known = known_for(file, draft.built_on)
            table = matched(read_input_table(file, outcome, known), file, workspace, known)
        with step("Fitting and validating"):
            recipe, model, predictions, development, _, table = train_table(model_id, table)
            entry = add_fitted(draft, recipe, model, development, "table", as_of)
            entry = entry.updated(title=title or model_id, outcome_key=None, horizon_months=None)
            tested = table.loc[predictions.index].assign(**dict(predictions.items()))
            entry = write_performance(draft, entry, tested, pa.array(tested["patient_id"]))
        with step("Publishing"):
            waiting = table[table["outcome"].isna()] if table["outcome"].isna().any() else table
            if waiting["patient_id"].duplicated().any():
                entry = entry.with_notice(
                    "A patient with several rows to score is listed by the one of highest risk."
                )
                highest_first = (-model.predict(waiting).risk).argsort(kind="stable")
                waiting = waiting.iloc[highest_first].drop_duplicates("patient_id").sort_index()
            draft = write_external(draft, entry, waiting, model.predict(waiting), model)
            return publish_external(draft, model_id, file, known)
