"""Evaluations in a workspace: review actions, earlier risks, and what is published."""

import json

import pytest

from scoring.runs.evaluations import evaluations_of
from scoring.runs.run import live_run
from scoring.state.database import database
from scoring.state.marks import Mark, mark_patient
from tests.commands import listed, run

MODEL, MID, LATER, END = "nz-admission", "2024-12-31", "2025-11-30", "2025-12-31"


def score(tables, workspace, as_of):
    assert run("score", tables, "--as-of", as_of, "--model", MODEL, workspace=workspace).code == 0
    return evaluations_of(live_run(workspace))


def review(workspace, patient_ids, day, status=None, done=None):
    with database(workspace, write=True) as connection:
        connection.executemany(
            "INSERT INTO review_events (patient_id, at, username, author, status, done) "
            "VALUES (?, ?, 'gp', 'A GP', ?, ?)",
            [(each, f"{day}T12:00:00+00:00", status, done and json.dumps([done])) for each in patient_ids],
        )


@pytest.fixture
def chosen(workspace):
    return listed(workspace, MODEL, "top-10").patient_id[::3]


def test_care_plans_are_evaluated_by_each_run_and_a_published_file_is_kept(
    workspace, small_tables, chosen, tmp_path
):
    review(workspace, [*chosen, "since gone"], "2025-01-02", "care_plan")
    review(workspace, chosen, "2025-06-01", "care_plan")
    mark_patient(workspace, Mark(chosen.iloc[0], "opted_out", None), "gp")
    file = tmp_path / "enrolled.csv"
    chosen.to_frame().assign(date="2024-06-30").to_csv(file, index=False)
    before = listed(workspace, MODEL)
    published = run("evaluate", small_tables, "--enrolled", file, "--publish", "Falls", workspace=workspace)
    assert published.code == 0, published.err
    assert listed(workspace, MODEL).equals(before)
    falls = evaluations_of(live_run(workspace))["Falls"]
    # The only model was fitted on what happened after these people were enrolled.
    assert falls.risk_model is None

    found = score(small_tables, workspace, END)
    plans, set_aside = found["Care plan"], {each.reason: each.count for each in found["Care plan"].set_aside}
    assert found["Falls"] == falls
    assert plans.risk_model is not None
    assert (str(plans.first_enrolled), str(plans.last_enrolled)) == ("2025-01-02", "2025-01-02")
    assert set_aside["opted out"] == set_aside["the id is not in the records"] == 1
    assert plans.enrolled + sum(set_aside.values()) == len(chosen) + 1
    assert "S0" not in live_run(workspace).file("evaluations.json").read_text()

    assert run("evaluate", "--withdraw", "Falls", workspace=workspace).code == 0
    assert list(evaluations_of(live_run(workspace))) == ["Care plan"]


def test_a_published_action_is_kept_up_to_date(workspace, small_tables, chosen):
    review(workspace, chosen, "2025-01-02", done="Referred")
    options = ("--action", "referred", "--as-of", LATER, "--publish", "Referrals")
    assert run("evaluate", small_tables, *options, workspace=workspace).code == 0
    assert str(evaluations_of(live_run(workspace))["Referrals"].as_of) == LATER
    [(name, evaluation)] = score(small_tables, workspace, END).items()
    assert (name, evaluation.action, str(evaluation.as_of)) == ("Referrals", "Referred", END)
