"""Finding patients, and all that a run holds about one. Callers authorise with `find_patients` first."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING

from scoring.queries.contacts import in_hospital
from scoring.queries.names import closest_first
from scoring.queries.scope import Scope, in_scope, latest_status
from scoring.queries.views import SLIPPING, VIEWS
from scoring.runs.manifest import ModelEntry
from scoring.runs.run import IDENTITY, Row, Run, cursor, parquet
from scoring.runs.search_keys import KEY_COLUMNS, number_key
from scoring.sql import identifier, is_among, literal
from scoring.state.marks import Overrides

if TYPE_CHECKING:
    import pandas as pd


def rows_of(sql: str) -> list[Row]:
    result = cursor().execute(sql)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]


def find_patients(
    run: Run, scope: Scope, overrides: Overrides, patient_ids: Sequence[str], columns: str = "*"
) -> list[Row]:
    """Those of these patients who are in scope, each with their latest `status`."""
    rows = _visible(run, scope, overrides, run.source("patients"))
    return rows_of(f"SELECT {columns} {rows} AND {is_among('patient_id', patient_ids)}")


def search_patients(run: Run, scope: Scope, overrides: Overrides, text: str, limit: int = 20) -> list[Row]:
    """Listed or not: an exact id or record number, names that start with the text, then other names.

    Parts of ids and numbers take far longer to look through, so they are tried only if all that fails.
    """
    if not (text := text.strip()):
        return []
    rows = _visible(run, scope, overrides, _names(run))

    def first(condition: str) -> list[Row]:
        order = f"ORDER BY name, patient_id LIMIT {int(limit)}"
        return rows_of(f"SELECT {', '.join(IDENTITY)} {rows} AND {condition} {order}")

    found: dict[str, Row] = {}
    conditions, last_resort = closest_first(text)
    for condition in conditions:
        if len(found) < limit:
            found |= {row["patient_id"]: row for row in first(condition)}
    return list(found.values())[:limit] or first(last_resort)


def ids_with_number(run: Run, typed: str) -> list[str]:
    """Everyone whose id or record number this is, ignoring case and punctuation."""
    number = number_key(literal(typed))
    condition = f"{number} <> '' AND (id_key = {number} OR record_key = {number})"
    return [row["patient_id"] for row in rows_of(f"SELECT patient_id FROM {_names(run)} WHERE {condition}")]


def _names(run: Run) -> str:
    """SQL for the names file, or for the same keys from the patients file if the run has none."""
    if run.file("names.parquet").exists():
        return run.source("names")
    return f"(SELECT *, {KEY_COLUMNS} FROM {run.source('patients')})"


def _visible(run: Run, scope: Scope, overrides: Overrides, source: str) -> str:
    latest = f"SELECT * REPLACE ({latest_status(run.manifest, overrides)} AS status) FROM {source}"
    return f"FROM ({latest}) WHERE {in_scope(run.manifest, scope)}"


def usual_gps(run: Run, scope: Scope) -> dict[str, list[str | None]]:
    """The practices at which each name is a usual GP. One name at two practices may be two people."""
    condition = f"{in_scope(run.manifest, scope)} AND usual_gp NOT NULL AND status IS NULL"
    rows = f"FROM {run.source('patients')} WHERE {condition}"
    sql = f"SELECT usual_gp, list_sort(list(DISTINCT practice)) {rows} GROUP BY 1 ORDER BY 1"
    return dict(cursor().sql(sql).fetchall())


def named_gp(run: Run, gps: Mapping[str, list[str | None]], text: str) -> tuple[str, str | None] | None:
    """Which of `gps` an account names, with their practice if it is written as in "Dr Lee (P001)"."""
    if text in gps:
        return text, None
    name, _, bracketed = text.rpartition(" (")
    practice = run.manifest.current_practice(bracketed.removesuffix(")"))
    return (name, practice) if practice in gps.get(name, []) else None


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
    models = list(run.manifest.models)
    files = parquet(*(run.file("scores.parquet", model_id) for model_id in models))
    found = rows_of(f"SELECT file_index, risk, ahead FROM {files} WHERE patient_id = {literal(patient_id)}")
    return {models[row.pop("file_index")]: row for row in found}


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
            if not found and entry.at_discharge:
                reasons[entry.id] = "No recent discharge, or back in hospital"
            elif not found:
                reasons[entry.id] = "No current records"
            elif missed := [name for name in entry.cohort if not found[0][name]]:
                reasons[entry.id] = run.manifest.inputs[missed[0]].absent
    return reasons


def patient_flags(run: Run, patient_id: str, erasures: int) -> list[str]:
    """The labels of the lists' flags that the patient has."""
    flags = {flag.label: flag.condition for flag in SLIPPING.values()}
    flags[VIEWS["several"].label] = VIEWS["several"].condition
    columns = ", ".join(f"{condition} AS {identifier(label)}" for label, condition in flags.items())
    patient = f"FROM {run.source('patients')} WHERE patient_id = {literal(patient_id)}"
    found = rows_of(
        f"SELECT {columns} FROM (SELECT *, {in_hospital(run, erasures)} AS in_hospital {patient})"
    )
    return [label for row in found for label, holds in row.items() if holds]


def patient_history(run: Run, patient_id: str, key: str) -> list[Row]:
    """`key` is contacts, conditions, medicines, results or care_gaps. Empty if there is no such file."""
    if not run.file(f"{key}.parquet").exists():
        return []
    return rows_of(
        f"SELECT * EXCLUDE (patient_id) FROM {run.source(key)} WHERE patient_id = {literal(patient_id)}"
    )


def last_stay(run: Run, patient: Row) -> date | None:
    """The latest emergency admission or, where the records give no urgency, the latest discharge."""
    by_urgency = "urgency" in run.manifest.provides
    days = patient["days_since_emergency_admission" if by_urgency else "days_since_discharge"]
    return None if days is None else run.manifest.as_of - timedelta(days)
