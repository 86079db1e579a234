"""Lists and patients of a run scored from records, with every model."""

import math

import pytest

from dashboard.access.clinical import last_stay, list_models
from dashboard.access.patient_lists import ListRequest, list_page, whole_list
from dashboard.access.patient_record import open_record
from dashboard.access.worklist import save_review, worklist_page
from dashboard.exports.patient_summary import patient_summary
from dashboard.patient_views import explanation
from dashboard.patient_views.list_words import cautions, offered_views
from dashboard.patient_views.other_risks import other_risks
from dashboard.patient_views.patient_words import model_names
from scoring.dates import add_months
from scoring.queries.lists import ListQuery
from scoring.queries.views import SLIPPING
from scoring.runs.run import lineage, live_run
from scoring.state.reviews import Change
from scoring.stats.cutoffs import Cutoff
from tests.dashboard.clinic import account

MODEL = "nz-admission"


@pytest.fixture(scope="module")
def run(demo_workspace):
    return live_run(demo_workspace)


@pytest.fixture(scope="module")
def viewer(run):
    return account(run.workspace, "coordinator", all_patients=True)


def first_id(run, condition):
    return run.table(None, "patients").query(condition, engine="python").patient_id.iloc[0]


def rows(viewer, run, model=MODEL, cutoff="top-5", **more):
    return whole_list(viewer, run, ListRequest(ListQuery(model, Cutoff.parse(cutoff), **more))).rows


def test_a_patients_inputs_add_up_to_their_risk_and_give_the_lists_reasons(viewer, run):
    row = rows(viewer, run)[0]
    record = open_record(viewer, run, row["patient_id"])
    score = record.score(MODEL)
    log_odds = math.log(score.typical_risk / (1 - score.typical_risk)) + sum(
        each.effect for each in score.inputs
    )
    assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(row["risk"])
    assert [each.words for each in explanation.raising(score)][: len(row["reasons"])] == row["reasons"]
    assert len(explanation.input_rows(score, record)) == len(run.entry(MODEL).inputs)


def test_rows_far_down_a_list_have_reasons_too(viewer, run):
    found = list_page(viewer, run, ListRequest(ListQuery(MODEL, Cutoff("all"))), page=100)
    assert found.rows[0]["ahead"] > 10
    assert all(row["reasons"] for row in found.rows)


def test_every_model_gives_a_risk_or_says_why_it_does_not_apply(viewer, run):
    record = open_record(viewer, run, first_id(run, "age == 10 and registered and status.isna()"))
    found = other_risks(list_models(viewer, run), record.risks(), record.why_not_scored(), MODEL)
    assert "gelre-admission" in [entry.id for entry in found.not_applying["Under 18"]]
    assert "Not scored" not in found.not_applying
    scored = sum(1 + len(each.others) for each in (*found.outcomes, *found.sensitive))
    assert scored + sum(map(len, found.not_applying.values())) == len(run.manifest.models)


@pytest.mark.parametrize("status", ["died", "opted_out"])
def test_the_dead_and_opted_out_show_nothing_but_who_they_are(viewer, run, status):
    record = open_record(viewer, run, first_id(run, f"status == '{status}'"))
    assert (record.in_care, record.marked, record.risks(), record.history("contacts")) == (
        False,
        False,
        {},
        [],
    )
    assert "phone" not in record.patient


def test_each_view_holds_whom_it_says(viewer, run):
    holds = {
        "new": lambda row: (
            row["listed"] and not (row["previous_ahead"] is not None and row["previous_ahead"] < 20)
        ),
        "rising": lambda row: not row["listed"] and row["risk"] > row["previous_risk"] and row["cause"],
        "act": lambda row: row["gaps"],
        "under_18": lambda row: row["age"] < 18,
        "mental_health": lambda row: row["mental_health"],
        "several": lambda row: len(row["high_on"]) > 1,
        "ed": lambda row: row["ed_visits_12m"] > 0,
        "75_plus": lambda row: row["age"] >= 75,
        "discharged": lambda row: row["days_since_discharge"] <= 30,
        "slipping": lambda row: any(row[sign] for sign in SLIPPING),
    }
    offered = offered_views(run, MODEL, "gp") | offered_views(run, MODEL, "hospital")
    assert offered.keys() == holds.keys()
    for view, rule in holds.items():
        query = ListQuery(MODEL, Cutoff("top", {"rising": 2, "under_18": 100}.get(view, 20)), view=view)
        found = list_page(viewer, run, ListRequest(query)).rows
        assert found and all(map(rule, found)), view


def test_no_action_reopens_when_the_next_run_shows_an_admission(viewer, run):
    last_month = list(lineage(run))[1]
    scored = {row["patient_id"] for row in rows(viewer, last_month)}
    both = [row for row in rows(viewer, run) if row["patient_id"] in scored and last_stay(run, row)]
    admitted = next(row["patient_id"] for row in both if last_stay(run, row) > last_month.manifest.as_of)
    well = next(row["patient_id"] for row in both if last_stay(run, row) < add_months(run.manifest.as_of, -3))
    save_review(viewer, last_month, [admitted, well], Change("no_action"))
    query = ListQuery(MODEL, Cutoff("top", 5))
    assert worklist_page(viewer, last_month, query, "open").rows == []
    [row] = worklist_page(viewer, run, query, "open").rows
    assert row["patient_id"] == admitted
    assert row["review"].reopened.startswith("Admitted on")


def test_a_lagging_feed_is_named_above_the_list(run):
    manifest = run.manifest.model_copy(deep=True)
    assert cautions(manifest, run.entry(MODEL)) == []
    manifest.feeds["inpatient"].complete_to = lag = add_months(manifest.as_of, -2)
    [caution] = cautions(manifest, run.entry(MODEL))
    assert f"hospital stays are complete to {lag.day} {lag:%b %Y}" in caution


def test_the_picker_speaks_of_outcomes_and_tells_every_model_apart(viewer, run):
    names = model_names(list_models(viewer, run))
    assert names[MODEL] == "Emergency admission, next 6 months"
    assert len(set(names.values())) == len(names)


def test_a_printed_summary_has_other_risks_beside_care_gaps_but_not_mortality_or_cost(viewer, run):
    models, with_gaps = list_models(viewer, run), 0
    for row in rows(viewer, run)[:15]:
        record = open_record(viewer, run, row["patient_id"])
        summary = patient_summary(record, models, MODEL)
        with_gaps += "What might be done" in summary.sections
        printed = dict(summary.table.values)["Other risks"]
        named = {key for key in record.risks() if f"{models[key].title}: " in printed}
        withheld = {key for key in record.risks() if models[key].purpose != "care"}
        assert named and withheld and not named & withheld
    assert with_gaps
