import json
import re
import uuid
from datetime import date

import fhirkit
import pytest

from dashboard import audit
from scoring.library.fhir_scores import PatientIds, with_resources
from scoring.models.outcome_key import OutcomeKey
from scoring.runs.run import cursor, live_run
from scoring.state.marks import Mark, mark_patient
from tests.commands import load, run

RISKS = {"007": 1.0, "a.B-1": 0.57, "a_b": 0.3, 'Mā "o"/\\ri': 0.07, "=x": 0.02, "9" * 65: 1e-9, "..": 0.0}
TITLE = """Admission <1 "year" & 'more'"""


@pytest.fixture
def workspace(tmp_path):
    rows = {"patient_id": [*RISKS, "dead"], "risk": [*RISKS.values(), 0.5]}
    load(tmp_path / "w", rows, "risk", "--title", TITLE, "--as-of", "2026-01-31")
    mark_patient(tmp_path / "w", Mark("dead", "died", None), "gp")
    return tmp_path / "w"


def printed(workspace, *options):
    result = run("export", "scores", "--format", "fhir", *options, workspace=workspace)
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def bundle(workspace, *options):
    path = workspace.parent / "scores.json"
    assert run("export", "scores", "--out", path, *options, workspace=workspace).code == 0
    assert path.stat().st_mode & 0o777 == 0o600
    return json.loads(path.read_bytes())


def after_discharge(workspace):
    manifest = live_run(workspace).manifest
    key = OutcomeKey(name="emergency_admissions", horizon_days=30, at_discharge=True)
    row = f"""SELECT 'a' AS patient_id, 'm' AS model, DATE '{manifest.as_of}' AS as_of, 0.2::DOUBLE AS risk,
        DATE '2026-01-10' AS discharged_on, 'gp' AS incomplete_records,
        true AS missing_inputs, true AS unseen_unit"""
    entry = manifest.models["risk"].updated(outcome_key=key)
    query = with_resources(row, manifest.updated(simulated=True), entry, PatientIds())
    return json.loads(cursor().sql(query).df().resource[0])


def test_each_listed_patient_has_a_valid_resource_with_a_percentage(workspace):
    resources = printed(workspace)
    assert [fhirkit.validate(each) for each in resources] == [[]] * len(RISKS)
    given = {each["subject"]["identifier"]["value"]: each["prediction"][0] for each in resources}
    assert [given[key]["probabilityDecimal"] for key in RISKS] == [100, 57, 30, 7, 2, 1e-7, 0]
    assert {each["outcome"]["text"] for each in given.values()} == {TITLE}
    assert len({uuid.UUID(each["id"]) for each in resources}) == len(RISKS)
    assert printed(workspace) == resources
    assert set(audit.events_in_full(workspace, audit.Search())[0].patient_ids) == set(RISKS)


def test_a_patient_is_referred_to_only_by_a_legal_id_that_is_said_to_be_the_servers(workspace):
    assert not any("reference" in each["subject"] for each in printed(workspace))
    subjects = [
        each["subject"] for each in printed(workspace, "--server-ids", "--id-system", "urn:oid:1.2.3")
    ]
    assert [each["reference"] for each in subjects if "reference" in each] == ["Patient/007", "Patient/a.B-1"]
    assert {each["identifier"]["system"] for each in subjects} == {"urn:oid:1.2.3"}


def test_a_json_file_is_a_bundle_of_the_same_resources_even_when_empty(workspace):
    whole = bundle(workspace)
    assert fhirkit.validate(whole) == []
    assert [each["resource"] for each in whole["entry"]] == printed(workspace)
    for patient_id in RISKS:
        mark_patient(workspace, Mark(patient_id, "opted_out", None), "gp")
    assert bundle(workspace) == {"resourceType": "Bundle", "type": "collection"}


def test_a_readmission_risk_runs_from_the_discharge_and_carries_its_cautions(workspace):
    resource = after_discharge(workspace)
    start, end = map(date.fromisoformat, resource["prediction"][0]["whenPeriod"].values())
    assert (start, end) == (date(2026, 1, 11), date(2026, 2, 9))
    assert re.search("incomplete: gp.*not recorded.*new to the model", resource["note"][0]["text"])


@pytest.mark.outside
@pytest.mark.filterwarnings("error:.*dom-6")
def test_the_resources_meet_the_invariants_of_r4(workspace):
    """fhircraft evaluates the specification's own FHIRPath. It takes a quarter of a minute to load."""
    from fhircraft.fhir.resources.datatypes.R4.core import Bundle, RiskAssessment

    Bundle.model_validate(bundle(workspace))
    for resource in [*printed(workspace, "--server-ids"), after_discharge(workspace)]:
        RiskAssessment.model_validate(resource)
    resource["prediction"][0]["probabilityDecimal"] = 101
    with pytest.raises(ValueError, match="ras-2"):
        RiskAssessment.model_validate(resource)
