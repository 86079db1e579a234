"""Links from a clinical system, without a browser. tests/browser/test_proxy.py follows one in Chromium."""

import time
from datetime import date

import pyarrow.parquet as pq
import pytest
from cryptography.fernet import Fernet
from starlette.applications import Starlette
from starlette.testclient import TestClient

from dashboard.accounts.sealing import lasting_key, unseal
from dashboard.accounts.sessions import start_vouched_session
from dashboard.pages.clinical.visit_address import VISIT
from dashboard.site import Settings, Site
from dashboard.web import patient_link
from dashboard.web.gate import gate
from scoring.runs.draft import draft_from
from scoring.runs.patient_index import write_patient_index
from scoring.runs.publish import publish, writing
from scoring.state.marks import record_merges
from tests.commands import run
from tests.dashboard import clinic

KEY = Fernet.generate_key()
# Id: record number and birth date. Those whose id starts with A are the GP's.
DETAILS = {
    "A01": ("111-222", date(1950, 1, 1)),
    "A02": ("555", date(1950, 2, 2)),
    "B02": ("555", date(1960, 3, 3)),
    "A03": ("777", date(1970, 7, 7)),
    "B03": ("777", date(1970, 7, 7)),
    "A04": ("A05", None),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("links") / "workspace"
    loaded = clinic.publish(workspace)
    patients = pq.read_table(loaded.file("patients.parquet"))
    details = [DETAILS.get(each, (None, None)) for each in patients["patient_id"].to_pylist()]
    columns = {"record_number": [each[0] for each in details], "birth_date": [each[1] for each in details]}
    for name, values in (columns | {"in_records": [True] * len(details)}).items():
        patients = patients.drop_columns(name).append_column(name, [values])
    with writing(workspace) as scratch:
        draft = draft_from(loaded, scratch).with_manifest(id_rules={"case": "ignore"})
        publish(write_patient_index(draft, patients))
    record_merges(workspace, {"OLD-1": 1, "A01": 1, "OLD-2": 2, "B01": 2})
    run("forget", "A09", workspace=workspace)
    return Site(workspace, 8501, Settings(link_key=KEY.decode()))


def browser(site, role="gp"):
    app = Starlette(routes=patient_link.ROUTES)
    app.state.site = site
    client = TestClient(gate(app, site), base_url=site.url, follow_redirects=False)
    client.viewer = clinic.account(site.workspace, role, practices=["A"] if role == "gp" else [])
    client.cookies = {site.cookie(): start_vouched_session(client.viewer, "test")}
    return client


def follow(client, **fields):
    posted = client.post("/open", data=fields, headers={"Origin": "https://clinical.example.org"})
    assert "set-cookie" not in posted.headers
    return client.get(posted.headers["location"])


def opened(client, response):
    """The patient whom the response goes straight to."""
    if response.status_code != 303:
        return None
    sealed = response.next_request.url.params["visit"]
    viewer = client.viewer
    return VISIT.validate_json(unseal(lasting_key(viewer.workspace), viewer, "visit", sealed)).patient_id


@pytest.mark.parametrize(
    ("fields", "patient_id"),
    [
        ({"id": "A05"}, "A05"),
        ({"id": " a05 ", "record": "", "born": ""}, "A05"),
        ({"id": "OLD-1"}, "A01"),
        ({"record": "111 222", "born": "1950-01-01"}, "A01"),
        ({"record": "555", "born": "1950-02-02"}, "A02"),
    ],
)
def test_a_link_opens_its_patient_and_is_audited(site, fields, patient_id):
    client = browser(site)
    assert opened(client, follow(client, **fields)) == patient_id
    assert clinic.audited(site.workspace)[-1] == ("patient link", "", {patient_id})


@pytest.mark.parametrize(
    ("fields", "offered"),
    [
        ({"record": "111222"}, "A01"),
        ({"record": "555"}, "A02"),
        ({"record": "777", "born": "1970-07-07"}, "A03"),
        ({"record": "A05", "born": "1970-07-07"}, "A04"),
    ],
)
def test_a_record_number_that_could_be_someone_elses_opens_nobody_unasked(site, fields, offered):
    page = follow(browser(site), **fields)
    assert (page.status_code, page.text.count("/patient?visit=")) == (200, 1)
    assert f"Id {offered}" in page.text and "Patient B" not in page.text
    assert clinic.audited(site.workspace)[-1] == ("patient link", "", {offered})


def test_someone_elses_patient_gets_the_same_answer_as_nobody(site):
    client = browser(site)
    links = [{"id": each} for each in ("unknown", "B01", "OLD-2", "A09", "111-222", "A0", "' OR true --")]
    links += [{"record": "555", "born": "1960-03-03"}, {"id": "A01", "born": "1950-01-02"}, {"record": "A01"}]
    [(status, text)] = {(page.status_code, page.text) for page in (follow(client, **each) for each in links)}
    assert status == 403 and "None of your patients" in text
    assert clinic.audited(site.workspace)[-len(links) :] == [("patient link refused", "", set())] * len(links)


@pytest.mark.parametrize("role", ["manager", "analyst", "admin"])
def test_a_role_with_no_patients_learns_nothing(site, role):
    client = browser(site, role)
    known, unknown = (follow(client, id=each) for each in ("A01", "unknown"))
    assert (known.status_code, known.text) == (403, unknown.text)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"id": ["A01", "A02"]},
        {"id": "A01", "record": "555"},
        {"id": "A01", "dob": "1"},
        {"id": "A01", "born": "1/2/50"},
    ],
)
def test_a_link_that_could_be_misread_is_refused(site, fields):
    assert "not in a form" in follow(browser(site), **fields).text


def test_an_encrypted_link_needs_the_key_and_must_be_recent(site):
    client = browser(site)

    def get(key, minutes_ago):
        token = Fernet(key).encrypt_at_time(b"id=A07", int(time.time()) - minutes_ago * 60)
        return client.get("/open", params={"link": token.decode()})

    assert opened(client, get(KEY, 14)) == "A07"
    assert get(KEY, 16).status_code == get(Fernet.generate_key(), 0).status_code == 400


def test_an_id_in_the_address_opens_nobody_and_is_not_passed_on(site):
    client = browser(site)
    assert "not in a form" in client.get("/open?id=A01", follow_redirects=True).text
    client.cookies.clear()
    assert client.get("/open?id=A01").headers["location"] == "/open"
