"""`riskboard forget`: erasing one person from a workspace, and keeping them out."""

from pathlib import Path

from scoring.errors import InputError
from scoring.id_differences import ignored, without
from scoring.runs.erasure import erase, is_held
from scoring.runs.publish import writing
from scoring.runs.run import all_runs, cursor, require_runs
from scoring.runs.run_files import PATIENTS
from scoring.sql import literal
from scoring.state.database import database, has_database
from scoring.state.marks import erased_among, every_id


def forget(workspace: Path, patient_id: str) -> int:
    """Returns how many rows were erased. No damage to a run stands in the way."""
    if not has_database(workspace):
        require_runs(workspace)
    with writing(workspace) as scratch:
        with database(workspace) as connection:
            forms = _forms_held(workspace, patient_id)
            patient_ids = sorted({each for form in forms for each in every_id(connection, form)})
        known = len(patient_ids) > 1 or erased_among(workspace, patient_ids) or is_held(workspace, patient_id)
        if not known:
            # Barring a mistyped id would keep whoever comes to have it off every list.
            raise InputError("Nothing is held under that id. Check its spelling and leading zeros.")
        return erase(workspace, patient_ids, scratch)


def _forms_held(workspace: Path, patient_id: str) -> set[str]:
    """The id as typed, and any form of it in a run that the `ids` settings treat as the same."""
    runs, forms = all_runs(workspace), {patient_id}
    differences = ignored(runs[-1].manifest.id_rules) if runs else []
    same = f"{without(differences, 'patient_id')} = {without(differences, literal(patient_id))}"
    for run in runs if differences else ():
        if not run.pruned and not run.fault(PATIENTS, thorough=True):
            found = cursor().sql(f"SELECT patient_id FROM {run.source('patients')} WHERE {same}")
            forms.update(form for (form,) in found.fetchall())
    return forms
