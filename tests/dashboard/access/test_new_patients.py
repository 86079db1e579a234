"""Who is new on a list, checked against the lists that the earlier runs really gave."""

import pytest

from dashboard.access.worklist import save_review
from scoring.runs.prune import prune
from scoring.state.reviews import Change
from tests.dashboard.clinic import account, ids, listed, patients, publish
from tests.workspaces import copy_with_links


def arrivals(found):
    return {row["patient_id"]: row["arrival"] for row in found.rows if row["arrival"]}


def changed(**risks):
    table = patients()
    table.loc[list(risks), "risk"] = list(risks.values())
    return table


@pytest.fixture(scope="module", params=[False, True], ids=["whole", "pruned"])
def next_month(request, published_clinic, tmp_path_factory):
    workspace = copy_with_links(published_clinic, tmp_path_factory.mktemp("next") / "workspace")
    table = changed(A31=0.9).drop(index=["A01", "A03"])
    table.loc["A02", "hospital"] = "H"
    table.loc["B01", ["practice", "risk"]] = "A", 0.79
    latest = publish(workspace, table, days_ago=0)
    if request.param:
        prune(workspace, keep=1)
    return latest


@pytest.mark.parametrize(
    "choice",
    [{"cutoff": "above-70"}, {"cutoff": "top-10"}, {"cutoff": "top-10", "within_practice": True}]
    + [{"capacity": size} for size in (3, 8)],
    ids=str,
)
@pytest.mark.parametrize("grant", [{"practices": "A"}, {"practices": "AB"}, {"hospitals": "H"}], ids=str)
def test_new_is_exactly_who_was_not_on_last_months_list(run, next_month, grant, choice):
    role, latest = "hospital" if "hospitals" in grant else "coordinator", next_month
    before = ids(listed(account(run.workspace, role, **grant), run, **choice).rows)
    viewer = account(latest.workspace, role, **grant)
    now = listed(viewer, latest, **choice)
    assert "A31" in arrivals(now)
    assert arrivals(now) == dict.fromkeys(set(ids(now.rows)) - set(before), "new")
    assert set(ids(listed(viewer, latest, view="new", **choice).rows)) == arrivals(now).keys()


def test_someone_from_another_practice_is_new_though_their_risk_is_not(run):
    table = patients()
    table.loc["A01", "practice"] = "B"
    latest = publish(run.workspace, table, days_ago=0)
    assert arrivals(listed(account(run.workspace, "gp", practices="B"), latest)) == {"A01": "new"}


def test_those_who_take_the_places_of_the_reviewed_are_new(run, gp):
    save_review(gp, run, ["A01", "A03"], Change("care_plan"))
    latest = publish(run.workspace, days_ago=0)
    assert arrivals(listed(gp, latest, capacity=4)) == {"A05": "new", "A06": "new"}


def test_daily_runs_still_compare_with_a_month_ago(run, gp):
    for days_ago in (2, 1, 0):
        latest = publish(run.workspace, changed(A30=0.9), days_ago)
        prune(run.workspace, keep=1)
    first = listed(gp, latest).rows[0]
    assert (first["patient_id"], first["arrival"], first["change"]) == ("A30", "new", "rising")
    assert first["trend"] == pytest.approx([0.22, 0.9])


def test_returning_remembers_every_published_list(tmp_path):
    workspace = tmp_path / "workspace"
    for days_ago, risks in [(90, {}), (75, {"A30": 0.9}), (60, {}), (30, {}), (1, {})]:
        publish(workspace, changed(**risks), days_ago)
    latest = publish(workspace, changed(A30=0.9, A31=0.9), 0)
    gp = account(workspace, "gp", practices="A")
    assert arrivals(listed(gp, latest)) == {"A30": "returning", "A31": "new"}
