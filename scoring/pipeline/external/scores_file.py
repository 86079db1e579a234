"""Publishing a model whose patients come from one file, beside the workspace's other models."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.errors import InputError
from scoring.hashing import file_hash
from scoring.models.model import Model, Prediction
from scoring.pipeline.external.matching import known_for, matched
from scoring.pipeline.figures import write_comparisons, write_performance, write_population
from scoring.pipeline.risks.rank import in_words, ranked, scored_entry, shortlisted, write_scores
from scoring.pipeline.risks.trend import RiskHistory, external_history, previous_run
from scoring.progress import step
from scoring.reading.known import Known
from scoring.reading.scores import read_scores
from scoring.reading.tables import plain
from scoring.runs.draft import Draft, draft_from, new_draft
from scoring.runs.manifest import Development, InputInfo, Manifest, ModelEntry
from scoring.runs.parquet_files import write_query, write_table
from scoring.runs.patient_index import write_patient_index
from scoring.runs.publish import publish, writing
from scoring.runs.recovery import run_to_load_beside
from scoring.runs.run import Run, cursor
from scoring.sql import connect
from scoring.validation.groups import groupings, with_networks
from scoring.wording.reasons import ETHNIC_FAMILY, holds_ethnic_groups, top_reasons

NOT_INPUTS = ("patient_id", "risk", "outcome", "name", "practice", "region", "hospital")
NO_REASONS = pa.scalar([], pa.list_(pa.string()))
SUPPLIED = (
    "The risks and outcomes are as supplied. These figures are fair only if each risk was made without that "
    "patient's outcome."
)


def publish_scores(file: Path, workspace: Path, model_id: str, title: str | None, as_of: date | None) -> Run:
    with beside_live_run(workspace, model_id, as_of or date.today()) as draft:
        with step("Reading the scores"):
            known = known_for(file, draft.built_on)
            table = matched(read_scores(file, known), file, workspace, known)
        entry = ModelEntry(
            id=model_id,
            title=title or model_id,
            variant="Scores from elsewhere",
            origin="scores",
            as_of=as_of or date.today(),
            population="Everyone in the file",
            development=Development(design="supplied", description=SUPPLIED),
            inputs=[name for name in table.columns if name not in NOT_INPUTS],
        )
        with step("Validating and publishing"):
            risk = table["risk"].to_numpy(dtype=float)
            entry = write_performance(draft, entry, table, pa.array(table["patient_id"]))
            risks = Prediction(risk, risk, np.zeros(len(risk), bool))
            draft = write_external(draft, entry, table, risks, model=None)
            return publish_external(draft, entry.id, file, known)


@contextmanager
def beside_live_run(workspace: Path, model_id: str, as_of: date) -> Iterator[Draft]:
    """A draft that has everything in the live run but this model."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", model_id):
        raise InputError(
            f"'{model_id}' cannot be a model id. Use up to 64 letters, digits, dots and hyphens."
        )
    if as_of > date.today():
        raise InputError(f"The as-of date {as_of} is in the future.")
    with writing(workspace) as scratch:
        live = run_to_load_beside(workspace, scratch)
        if live is None:
            yield new_draft(workspace, scratch, Manifest(as_of=as_of), None)
            return
        manifest = live.manifest
        _check_fits_beside(manifest, model_id, as_of)
        yield draft_from(live, scratch, without_model=model_id).with_manifest(
            previous_run=manifest.run_id,
            refused={key: reason for key, reason in manifest.refused.items() if key != model_id},
            as_of=manifest.as_of if manifest.from_records else max(as_of, manifest.as_of),
        )


def _check_fits_beside(manifest: Manifest, model_id: str, as_of: date) -> None:
    if manifest.simulated:
        raise InputError(
            "This workspace holds simulated data, which the demo shows to anyone. Use another --workspace."
        )
    for entry in manifest.models.values():
        # Some file systems would put both in one folder.
        if entry.id.casefold() != model_id.casefold():
            continue
        if entry.origin == "records" or entry.id != model_id:
            raise InputError(f"The workspace already has a model '{entry.id}'. Choose another --model id.")
        if as_of < entry.as_of:
            raise InputError(
                f"'{model_id}' is live as of {entry.as_of}. Earlier scores never replace later ones."
            )


def write_external(
    draft: Draft, entry: ModelEntry, table: pd.DataFrame, risks: Prediction, model: Model | None
) -> Draft:
    """Writes the run's files for a scores file or ready-made table.

    `table` has one row for each patient to list. `model` is None for scores that were computed elsewhere.
    """
    live = draft.built_on
    patient_ids = pa.array(table["patient_id"], pa.string())
    entry = entry.updated(own_inputs={name: _wording(name, table[name]) for name in entry.inputs})
    previous = previous_run(live, entry)
    # A table is fitted afresh each time, so its earlier scores came from another model.
    past = RiskHistory.unknown(len(table)) if model else external_history(live, entry, patient_ids)
    missing = table[entry.inputs].isna().any(axis=1).to_numpy()
    figures, notable = ranked(patient_ids, risks, missing, past)
    listed = shortlisted(notable.high, notable.change)
    shortlist = table.take(notable.rows[listed])
    reasons = (
        top_reasons(model, shortlist, entry.own_inputs) if model else pa.repeat(NO_REASONS, len(shortlist))
    )
    causes = pa.repeat("The supplied score changed", np.count_nonzero(notable.change))
    write_scores(draft, entry.id, figures, notable, in_words(notable.change, causes, listed, reasons))
    divisions = list(groupings(with_networks(table, draft.manifest.practice_networks)))
    write_population(draft, entry, figures, divisions, previous)
    inputs = pa.Table.from_pandas(table[entry.inputs], preserve_index=False)
    columns = {"patient_id": patient_ids} | dict(zip(inputs.column_names, inputs.columns, strict=True))
    write_table(pa.table(columns), draft.file("inputs.parquet", entry.id))
    _write_people(draft, entry, table)
    return draft.with_models([scored_entry(entry, len(table), past)])


def publish_external(draft: Draft, model_id: str, file: Path, known: Known) -> Run:
    live = draft.built_on
    draft = draft.with_manifest(
        file_hashes=draft.manifest.file_hashes | {f"model {model_id}": file_hash(file)}
    )
    if not draft.manifest.from_records:
        # The file's id rules are kept for later runs only if the workspace has no records.
        draft = draft.with_manifest(id_rules=known.id_rules)
    draft = write_comparisons(draft, {model_id})
    patients = cursor().sql(f"FROM {live.source('patients')}").to_arrow_table() if live else None
    return publish(write_patient_index(draft, patients))


def _wording(name: str, values: pd.Series) -> InputInfo:
    words = " ".join("ED" if word == "ed" else "GP" if word == "gp" else word for word in name.split("_"))
    kind = "amount" if pd.api.types.is_numeric_dtype(values) else "category"
    if values.dtype == bool:
        return InputInfo(label=name, kind="flag", phrase=name, family="condition")
    family = ETHNIC_FAMILY if kind == "category" and holds_ethnic_groups(values) else ""
    return InputInfo(label=words[:1].upper() + words[1:], kind=kind, family=family)


def _write_people(draft: Draft, entry: ModelEntry, table: pd.DataFrame) -> None:
    wanted = ["patient_id", "name", "practice", "region", "hospital", "age", "sex"]
    # Age and sex are also the model's inputs, so they still have the file's own headers.
    headers = {plain(header): header for header in table.columns}
    table = table.rename(columns={headers[name]: name for name in {"age", "sex"} & headers.keys() - {*table}})
    given = table.columns.intersection(wanted)
    text = {name: f'"{name}"::VARCHAR' if name in given else "NULL::VARCHAR" for name in wanted}
    with connect() as connection:
        connection.register("supplied", pa.Table.from_pandas(table[given], preserve_index=False))
        write_query(
            connection,
            f"SELECT {', '.join(f'{text[name]} AS {name}' for name in (*wanted[:4], 'sex'))}, "
            f"TRY_CAST(floor(TRY_CAST({text['age']} AS DOUBLE)) AS INTEGER) AS age, "
            f"CASE WHEN {text['hospital']} NOT NULL THEN [{text['hospital']}] END AS hospitals FROM supplied",
            draft.file("people.parquet", entry.id),
        )
