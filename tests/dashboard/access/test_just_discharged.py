"""The list of those just discharged, from one daily run to the next."""

import pytest

import riskboard
from dashboard.access.patient_lists import ListRequest, whole_list
from dashboard.patient_views.list_tables import for_paper, for_spreadsheets
from dashboard.report import exhibits
from scoring.queries.lists import ListQuery
from scoring.runs.run import live_run
from scoring.stats.cutoffs import Cutoff
from tests.dashboard.clinic import account
from tests.dashboard.figures import seen_by
from tests.scoring.factories import write_tables

# Practice, hospital, the day of discharge in December, and the last GP visit.
PATIENTS = {
    "seen": ("P1", "H1", 10, "2024-12-29"),
    "unseen": ("P1", "H2", 20, "2024-12-20"),
    "no records": ("P2", "H1", 30, None),
    "tomorrow": ("P2", "H1", 31, "2024-12-30"),
    "readmitted": ("P1", "H1", 12, "2024-12-31"),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("discharges")
    stay = {"setting": "inpatient", "urgency": "emergency", "diagnosis_1": "I50.0", "system": "icd10"}
    patients, encounters = [], [stay | {"patient_id": "readmitted", "start": "2024-12-31", "hospital": "H1"}]
    for name, (practice, hospital, day, visit) in PATIENTS.items():
        patients.append({"patient_id": name, "birth_date": "1940-01-01", "practice": practice})
        dates = {"start": "2024-12-05", "end": f"2024-12-{day}"}
        encounters.append(stay | dates | {"patient_id": name, "hospital": hospital})
        if visit:
            encounters.append({"patient_id": name, "setting": "gp", "start": visit})
    write_tables(folder / "tables", patients=patients, encounters=encounters)
    found = []
    for as_of in ("2024-12-30", "2024-12-31"):
        riskboard.score(folder / "tables", as_of=as_of, model="lace", workspace=folder / "workspace")
        found.append(riskboard.patient_list("lace", workspace=folder / "workspace").set_index("patient_id"))
    return found, live_run(folder / "workspace")


def rows_for(run, role, **grants):
    query = ListQuery("lace", Cutoff("all"), audience=role)
    return whole_list(account(run.workspace, role, **grants), run, ListRequest(query)).rows


def test_each_day_s_run_brings_the_list_up_to_date_and_moves_no_risk(runs):
    (before, after), _ = runs
    assert before["days_at_home"].to_dict() == {"seen": 20, "unseen": 10, "no records": 0, "readmitted": 18}
    assert after["days_at_home"].to_dict() == {"seen": 21, "unseen": 11, "no records": 1, "tomorrow": 0}
    on_both = ["seen", "unseen", "no records"]
    assert after["risk"][on_both].tolist() == before["risk"][on_both].tolist()


def test_a_gp_sees_their_own_patients_and_whether_each_has_been_seen(runs):
    run = runs[1]
    rows = rows_for(run, "gp", practices=["P1"])
    sheet = for_spreadsheets(rows, run.manifest, run.entry("lace")).set_index("patient_id")
    assert sheet["seen_by_gp"].to_dict() == {"seen": True, "unseen": False}
    assert "11 days since discharge · No GP contact since" in " ".join(for_paper(rows, run.manifest)["Why"])


def test_a_hospital_sees_its_own_patients_and_no_record_is_not_called_no_contact(runs):
    rows = rows_for(runs[1], "hospital", hospitals=["H1"])
    assert {row["patient_id"]: row["seen_by_gp"] for row in rows} == {
        "seen": True,
        "no records": None,
        "tomorrow": False,
    }


def test_monitoring_promises_no_check_that_will_never_come(runs):
    checked, _ = exhibits.monitoring(seen_by("manager", runs[1], "lace"))
    assert checked.reading.startswith("Risks at discharge are not checked")
