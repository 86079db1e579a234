"""Finding patients, and all that a run holds about one. Callers authorise with `find_patients` first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scoring.sql import identifier, literal
from scoring.workspace.manifest import ModelEntry
from scoring.workspace.population import Scope, in_scope, is_among, latest_status, matches_search
from scoring.workspace.run import Row, Run, cursor
from scoring.workspace.status import Overrides

if TYPE_CHECKING:
    import pandas as pd


def rows_of(sql: str) -> list[Row]:
    result = cursor().execute(sql)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]


def find_patients(run: Run, scope: Scope, overrides: Overrides, patient_ids: Sequence[str]) -> list[Row]:
    """Those of these patients who are in scope, each with their latest `status`."""
    return _patients(run, scope, overrides, is_among("patient_id", patient_ids), "")


def find_briefly(run: Run, scope: Scope, overrides: Overrides, patient_ids: Sequence[str]) -> list[Row]:
    """As `find_patients`, with only what it takes to sort and count a worklist."""
    columns = (
        "patient_id, name, practice, hospitals, status, days_since_emergency_admission, days_since_discharge"
    )
    return _patients(run, scope, overrides, is_among("patient_id", patient_ids), "", columns)


def search_patients(run: Run, scope: Scope, overrides: Overrides, text: str, limit: int = 20) -> list[Row]:
    """Listed or not. An exact id or record number comes first, then names that start with the text."""
    exact = f"coalesce({literal(text.strip())} IN (patient_id, record_number), false)"
    starts = f"coalesce(contains(' ' || lower(name), {literal(' ' + text.strip().lower())}), false)"
    order = f"ORDER BY {exact} DESC, {starts} DESC, name, patient_id LIMIT {int(limit)}"
    return _patients(run, scope, overrides, matches_search(text), order) if text.strip() else []


def _patients(
    run: Run, scope: Scope, overrides: Overrides, condition: str, order: str, columns: str = "*"
) -> list[Row]:
    return rows_of(
        f"SELECT {columns} FROM (SELECT * REPLACE ({latest_status(run.manifest, overrides)} AS status) "
        f"FROM {run.source('patients')}) WHERE {in_scope(run.manifest, scope)} AND {condition} {order}"
    )


def usual_gps(run: Run, scope: Scope) -> list[str]:
    condition = f"{in_scope(run.manifest, scope)} AND usual_gp NOT NULL AND status IS NULL"
    sql = f"SELECT DISTINCT usual_gp FROM {run.source('patients')} WHERE {condition} ORDER BY 1"
    return [row["usual_gp"] for row in rows_of(sql)]


def filter_values(run: Run, scope: Scope) -> tuple[list[str], dict[str, list[str]]]:
    """The regions, and the values of the site's own columns, that are found among these patients."""
    manifest = run.manifest
    if scope.everyone:
        return manifest.regions, manifest.filters
    columns = ["region", *(f"extra[{literal(name)}]" for name in manifest.filters)]
    lists = ", ".join(f"coalesce(list(DISTINCT {column}), [])" for column in columns)
    sql = f"SELECT {lists} FROM {run.source('patients')} WHERE {in_scope(manifest, scope)} AND status IS NULL"
    regions, *others = (sorted(filter(None, values)) for values in cursor().sql(sql).fetchall()[0])
    return regions, dict(zip(manifest.filters, others, strict=True))


def patient_risks(run: Run, patient_id: str) -> dict[str, Row]:
    """The patient's `risk` and `ahead` in each model that applies to them."""
    selects = [
        f"SELECT {literal(model_id)} AS model, risk, ahead "
        f"FROM {run.source('scores', model_id)} WHERE patient_id = {literal(patient_id)}"
        for model_id in run.manifest.models
    ]
    return {row["model"]: row for row in rows_of(" UNION ALL ".join(selects))}


def patient_score(run: Run, model_id: str, patient_id: str) -> Row | None:
    """The patient's whole row in one model's scores."""
    found = rows_of(f"FROM {run.source('scores', model_id)} WHERE patient_id = {literal(patient_id)}")
    return found[0] if found else None


def patient_inputs(run: Run, model_id: str, patient_ids: Sequence[str]) -> "pd.DataFrame":
    """The very values that the model used, and those shown beside them, indexed by patient id."""
    entry = run.entry(model_id)
    columns = ", ".join(map(identifier, dict.fromkeys(["patient_id", *entry.inputs, *entry.shown])))
    sql = f"SELECT {columns} FROM {run.inputs_source(model_id)} WHERE {is_among('patient_id', patient_ids)}"
    return cursor().sql(sql).to_arrow_table().to_pandas().set_index("patient_id")


def why_not_scored(run: Run, patient_id: str) -> dict[str, str]:
    """For each model that does not apply to the patient, the first of its criteria that they miss."""
    reasons = {}
    sharing: dict[str, list[ModelEntry]] = {}
    for entry in run.manifest.models.values():
        if entry.origin == "records":
            sharing.setdefault(entry.inputs_file, []).append(entry)
        else:
            reasons[entry.id] = "Not in this model's file"
    for key, entries in sharing.items():
        columns = ", ".join(map(identifier, {"patient_id", *(name for e in entries for name in e.cohort)}))
        found = rows_of(f"SELECT {columns} FROM {run.source(key)} WHERE patient_id = {literal(patient_id)}")
        for entry in entries:
            if not found:
                reasons[entry.id] = "No current records"
            elif missed := [name for name in entry.cohort if not found[0][name]]:
                reasons[entry.id] = run.manifest.inputs[missed[0]].absent
    return reasons


def patient_history(run: Run, patient_id: str, key: str) -> list[Row]:
    """`key` is contacts, conditions or medicines. Empty where the run has no records."""
    if not run.file(f"{key}.parquet").exists():
        return []
    return rows_of(
        f"SELECT * EXCLUDE (patient_id) FROM {run.source(key)} WHERE patient_id = {literal(patient_id)}"
    )
