import io
import json
import re
import tarfile
from datetime import date, timedelta
from pathlib import Path

import duckdb
import fhirkit
import pandas as pd
import pyarrow.parquet as pq
import pytest

import riskboard
from dashboard import audit
from dashboard.viewer import Viewer
from scoring.library.exports import EXPORTS
from scoring.runs.run import live_run
from scoring.simulation.simulate import simulate
from scoring.spreadsheet import write_csv, write_queries
from scoring.state import audit_log
from scoring.state.marks import Mark, mark_patient
from scoring.state.review_events import add_events
from scoring.state.reviews import Change
from tests.commands import listed, load, run


@pytest.fixture
def workspace(tmp_path):
    load(tmp_path / "w", {"patient_id": ["007", "b", "c", "d", "=e"], "risk": [0.5, 0.4, 0.3, 0.2, 0.1]})
    load(tmp_path / "w", {"patient_id": ["007", "b"], "risk": [0.25, 0.75]}, "second")
    return tmp_path / "w"


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    simulate(folder / "tables", 1500, end=date(2026, 12, 31), seed=5)
    riskboard.score(folder / "tables", model=["casemix-admission", "casemix-cost"], workspace=folder / "w")
    return folder


def bar_three(workspace):
    mark_patient(workspace, Mark("b", "died", None), "gp")
    mark_patient(workspace, Mark("c", "opted_out", None), "gp")
    assert run("forget", "d", workspace=workspace).code == 0


def test_scores_leave_out_the_dead_the_opted_out_and_the_erased(workspace, tmp_path):
    bar_three(workspace)
    expected = [["007", "risk", 0.5], ["=e", "risk", 0.1], ["007", "second", 0.25]]
    columns = ["patient_id", "model", "risk"]
    assert riskboard.export("scores", workspace=workspace)[columns].values.tolist() == expected
    run("export", "scores", "--out", tmp_path / "scores.parquet", workspace=workspace)
    assert pd.read_parquet(tmp_path / "scores.parquet")[columns].values.tolist() == expected
    printed = run("export", "scores", workspace=workspace).table
    assert list(printed.columns[:5]) == ["patient_id", "model", "as_of", "risk", "percentile"]
    assert printed.patient_id.tolist() == ["007", "'=e", "007"]


def test_cost_is_exported_only_when_named(scored):
    assert set(riskboard.export("scores", workspace=scored / "w").model) == {"casemix-admission"}
    cost = run("export", "scores", "--model", "casemix-cost", workspace=scored / "w").table
    assert cost.risk.tolist() == listed(scored / "w", "casemix-cost").risk.tolist()


def test_conditions_are_those_of_the_source_rows(scored):
    diagnoses, patients = (
        pd.read_parquet(scored / f"tables/{name}.parquet") for name in ("diagnoses", "patients")
    )
    barred = set(patients.patient_id[patients.death_date.notna() | patients.opted_out])
    coded = set(diagnoses.patient_id[diagnoses.code.str.startswith("I50")])
    exported = riskboard.export("conditions", workspace=scored / "w")
    found = set(exported.query("condition == 'heart_failure' and diagnosed").patient_id)
    assert len(found) > 5
    assert found == coded - barred
    assert not barred & set(exported.patient_id)
    assert (exported.first_recorded <= exported.last_recorded).all()


@pytest.fixture
def format_1(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "fixtures" / "format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "format-1"


def documented_columns(what):
    manual = (Path(__file__).parents[3] / "docs" / "library.md").read_text(encoding="utf-8")
    row = re.search(rf"^\| `{what}` \|.*\|(.*)\|$", manual, re.MULTILINE)[1]
    kinds = {"": "string", "date": "date32[day]", "number": "double", "boolean": "bool"}
    return [(name, kinds[kind]) for name, kind in re.findall(r"`(\w+)`(?: \((\w+)\))?", row)]


@pytest.mark.parametrize("what", EXPORTS)
def test_parquet_has_the_documented_columns_whatever_the_run(what, scored, format_1, workspace, tmp_path):
    for patient_id in ("007", "b", "c", "d", "=e"):
        mark_patient(workspace, Mark(patient_id, "died", None), "gp")
    for source in [scored / "w", format_1] if what == "conditions" else [scored / "w", format_1, workspace]:
        riskboard.export(what, out=tmp_path / "out.parquet", workspace=source)
        table = pq.read_table(tmp_path / "out.parquet")
        assert [(field.name, str(field.type)) for field in table.schema] == documented_columns(what)
        assert not any("" in column.to_pylist() for column in table.columns)
        assert source != workspace or len(table) == 0


def test_fhir_gives_each_score_with_its_horizon_and_marks_simulated_patients(scored):
    rows = riskboard.export("scores", format="fhir", workspace=scored / "w")
    assert rows.risk.tolist() == listed(scored / "w", "casemix-admission").risk.tolist()
    for row in rows.itertuples():
        resource = json.loads(row.resource)
        assert fhirkit.validate(resource) == []
        assert resource["meta"]["security"][0]["code"] == "HTEST"
        assert resource["prediction"][0]["whenPeriod"] == {"start": "2027-01-01", "end": "2027-12-31"}
        assert ("not recorded" in str(resource.get("note"))) == row.missing_inputs


def test_a_workspace_of_format_1_exports_everything(format_1):
    workspace = format_1
    assert len(riskboard.export("scores", workspace=workspace)) == 665
    conditions = riskboard.export("conditions", workspace=workspace)
    keys = dict(zip(conditions.label, conditions.condition, strict=True))
    assert (keys["High blood pressure"], keys["Stroke or TIA"]) == ("hypertension", "stroke")
    assert not conditions.diagnosed.all()
    assert "Seen at home." in riskboard.export("reviews", workspace=workspace).notes[0]


def test_reviews_give_the_state_today_with_every_action_and_note(workspace):
    assert len(run("export", "reviews", workspace=workspace).table) == 0
    gp, soon = Viewer(workspace, "gp1", "Dr One", "gp"), date.today() + timedelta(9)
    add_events(
        gp,
        dict.fromkeys(["007", "b", "c", "d"]),
        Change("care_plan", "gp1", note='Said "no", twice'),
        "Dr One",
    )
    add_events(gp, {"007": None}, Change("snoozed", due=soon, note="Away", done=("Referred",)), None)
    bar_three(workspace)
    [review] = run("export", "reviews", workspace=workspace).table.itertuples()
    assert (review.patient_id, review.status, review.owner, review.until) == (
        "007",
        "snoozed",
        "gp1",
        str(soon),
    )
    signed = f"{date.today()} Dr One: "
    assert review.actions.splitlines() == [
        f"{signed}Care plan, owner Dr One",
        f"{signed}Snoozed, date {soon}, Referred",
    ]
    assert review.done == "Referred"
    assert review.notes.splitlines() == [f'{signed}Said "no", twice', f"{signed}Away"]


def test_lists_and_exports_are_audited_with_their_patients(workspace, monkeypatch):
    monkeypatch.setattr(audit_log, "IDS_AT_ONCE", 2)
    listed(workspace, "risk", "all", "--limit", 1)
    riskboard.patient_list("risk", cutoff="above-25", workspace=workspace)
    run("export", "scores", workspace=workspace)
    events = audit.events_in_full(workspace, audit.Search())
    assert [(event.username, event.action, event.patient_ids) for event in events] == [
        ("command line", "export", ("007", "=e", "b", "c", "d")),
        ("library", "list", ("007", "b", "c")),
        ("command line", "list", ("007",)),
    ]
    # An administrator may learn that a patient was seen, but not which list they were on.
    found = audit.find_events(Viewer(workspace, "admin", "Admin", "admin"), audit.Search(patient_id="c"))
    assert [event.detail for event in found] == ["", ""]


def test_a_saved_export_is_private_even_over_an_open_file(workspace, tmp_path):
    (tmp_path / "out.csv").touch(mode=0o666)
    riskboard.export("scores", model="second", out=tmp_path / "out.csv", workspace=workspace)
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600
    assert pd.read_csv(tmp_path / "out.csv").risk.tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scores", "--format", "parquet"], "--out"),
        (["scores", "--format", "xml"], "no format"),
        (["scores", "--out", "scores.xlsx"], ".csv or .parquet"),
        (["scores", "--out", "w/LIVE"], "workspace's own"),
        (["scores", "--out", "w"], "not a file"),
        (["scores", "--model", "unknown"], "no model"),
        (["reviews", "--model", "risk"], "Only scores"),
        (["reviews", "--format", "fhir"], "Only scores"),
        (["scores", "--format", "fhir", "--id-system", "our ids"], "not a URI"),
        (["scores", "--server-ids"], "only for --format fhir"),
        (["conditions"], "only scores from files"),
    ],
)
def test_a_mistaken_export_is_refused(workspace, monkeypatch, arguments, message):
    monkeypatch.chdir(workspace.parent)
    result = run("export", *arguments, workspace=workspace)
    assert (result.code, result.out, message in result.err) == (2, "", True)
    assert live_run(workspace)


def test_lines_made_by_duckdb_are_those_of_the_csv_module():
    texts = ["", None, "plain", "a,b", 'say "hi"', "two\nlines", "=1+1", "-,", "@x", "\tx", "Māori", "it's"]
    numbers = [0.1, 1e-7, 1 / 3, float("nan"), None, -2.5, 100.0, 1e22, 0.0, 5e-324, 0.00001, 123456789.125]
    rows = [
        (text, number, text == "", -1, date(2026, 1, 2)) for text, number in zip(texts, numbers, strict=True)
    ]
    connection, ours, theirs = duckdb.connect(), io.StringIO(), io.StringIO()
    connection.execute("CREATE TABLE t (a VARCHAR, b DOUBLE, c BOOLEAN, d INTEGER, e DATE)")
    connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows)
    write_queries(ours, connection, ["FROM t"])
    write_csv(theirs, list("abcde"), rows)
    assert ours.getvalue() == theirs.getvalue()
