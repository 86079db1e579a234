"""Every role on every page and route of a real server, judged by the bytes that reach the browser."""

import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.exceptions import ConnectionClosed

from dashboard import audit
from dashboard.accounts import manage, store
from dashboard.ui.navigation import MENUS, PAGES
from dashboard.viewer import CLINICAL_ROLES, ROLES, Viewer
from scoring.runs.run import live_run
from scoring.state.database import database
from tests.browser.stream import draw, draw_as, draw_every_section, open_stream

CLINICAL_PAGES = ["Patient lists", "Patient", "Reviews", "Performance"]
OFFERED = {
    "gp": CLINICAL_PAGES,
    "hospital": CLINICAL_PAGES,
    "coordinator": [*CLINICAL_PAGES, "Regions", "Population", "Did it help?"],
    "manager": ["Regions", "Population", "Did it help?", "Performance"],
    "analyst": ["Performance", "Regions", "Population", "Did it help?", "Data quality"],
    "admin": ["Accounts", "Audit log"],
}
GRANTS = {
    "gp": {"practices": ["P001"]},
    "hospital": {"hospitals": ["H02"]},
    "coordinator": {"practices": ["P002", "P003"]},
}
SOMEONE_ELSES = "cutoff=all&practice=P004&hospital=H03&list=hospital"


@pytest.fixture(scope="module")
def server(hostile_server):
    return hostile_server


@pytest.fixture(scope="module")
def patients(server):
    return pd.read_parquet(live_run(server.workspace).file("patients.parquet"))


def account_of(server, role):
    return server.account(role, **GRANTS.get(role, {}))


def entitled(patients, account):
    seen = patients["hospitals"].map(lambda each: each is not None and not account.hospitals.isdisjoint(each))
    return set(patients["patient_id"][patients["practice"].isin(account.practices) | seen])


def ids_in(content):
    if not isinstance(content, str):
        content = b"".join(message.SerializeToString() for message in content.messages).decode("latin-1")
    return set(re.findall(r"S0\d{6}", content))


def on_record(server, account, action=None):
    events = audit.events_in_full(server.workspace, audit.Search(username=account.username, action=action))
    return {patient_id for event in events for patient_id in event.patient_ids}


def typed(drawing, label, text):
    (box,) = (each for each in drawing.elements("text_input") if each.label.startswith(label))
    return [WidgetState(id=box.id, string_value=text)]


@pytest.mark.parametrize("role", ROLES)
def test_each_role_is_offered_its_own_pages_and_refused_the_rest(server, role):
    account = account_of(server, role)
    client = server.client(account)
    assert draw_as(server, account).menu == OFFERED[role]
    for path, page in PAGES.items():
        response = client.get(f"/{path}", follow_redirects=True)
        assert response.status_code == (200 if page.title in OFFERED[role] else 403)
        if page.title not in OFFERED[role]:
            assert any(each.HasField("page_not_found") for each in draw_as(server, account, path).messages)


@pytest.mark.parametrize("query", ["", SOMEONE_ELSES], ids=["as it opens", "changed address"])
@pytest.mark.parametrize("role", [role for role in ROLES if role != "admin"])
def test_no_page_or_export_holds_anyone_elses_patient_and_every_look_is_recorded(
    server, patients, role, query
):
    account = account_of(server, role)
    shown, links = set(), {}
    for path in MENUS[role]:
        with open_stream(server, server.cookies(account)) as stream:
            for drawing in draw_every_section(stream, path if path != MENUS[role][0] else "", query):
                assert "Something went wrong" not in drawing, server.log()
                shown |= ids_in(drawing)
                links = {link.split("?")[0]: link for link in drawing.export_links} | links
    assert shown <= on_record(server, account) <= entitled(patients, account)
    assert bool(shown) == (role in CLINICAL_ROLES)

    responses = [server.client(account).get(link) for link in links.values()]
    assert {(each.status_code, each.headers["cache-control"]) for each in responses} == {(200, "no-store")}
    exported = ids_in("".join(each.text for each in responses))
    assert exported == on_record(server, account, "export") <= entitled(patients, account)
    assert bool(exported) == (role in CLINICAL_ROLES)


@pytest.mark.parametrize(
    ("role", "path"), [("gp", ""), ("gp", "reviews"), ("hospital", ""), ("manager", ""), ("admin", "audit")]
)
def test_an_export_link_works_for_nobody_else(server, role, path):
    owner = account_of(server, role)
    link = draw_as(server, owner, path).export_links[0]
    assert server.client(owner).get(link).status_code == 200
    assert server.client().get(link).status_code == 303
    assert {server.client(account_of(server, other)).get(link).status_code for other in ROLES} == {403}


def test_a_kept_export_link_follows_the_accounts_present_rights(server, patients):
    gp = account_of(server, "gp")
    link = draw_as(server, gp, query="cutoff=top-5").export_links[0]
    moved = Viewer(server.workspace, gp.username, gp.name, "gp", frozenset({"P002"}))
    manage.change_account(manage.command_line(server.workspace), moved)
    assert set() < ids_in(server.client(moved).get(link).text) <= entitled(patients, moved)
    with database(server.workspace, write=True) as connection:
        store.save(connection, Viewer(server.workspace, gp.username, gp.name, "manager"))
    assert server.client(gp).get(link).status_code == 403


@pytest.mark.parametrize("role", CLINICAL_ROLES)
def test_someone_elses_patient_cannot_be_found_opened_or_selected(server, patients, role):
    account = account_of(server, role)
    living, allowed = set(patients["patient_id"][patients["status"].isna()]), entitled(patients, account)
    own, other = min(living & allowed), min(living - allowed)
    for patient_id in (own, other):
        with open_stream(server, server.cookies(account)) as stream:
            selected = draw(stream, widgets=draw(stream).click("select", [patient_id]))
            search = draw(stream, "patient")
            found = draw(stream, "patient", widgets=typed(search, "Find any", patient_id[1:]))
            opened = draw(stream, "patient", widgets=search.click("open", patient_id))
        assert [patient_id in each for each in (selected, found, opened)] == [patient_id == own] * 3
    assert on_record(server, account, "patient view") == {own}


def test_a_grant_that_matches_nothing_does_not_pass_for_an_empty_list(server):
    for practice, warned in (("p001", True), ("P001", False)):
        assert ("not in the records" in draw_as(server, server.account("gp", practices=[practice]))) == warned


def test_two_users_at_once_share_nothing(server, patients):
    def clicks(account):
        with open_stream(server, server.cookies(account)) as stream:
            return set().union(*(ids_in(draw(stream, query="cutoff=top-20")) for _ in range(8)))

    gps = [server.account("gp", practices=[practice]) for practice in ("P001", "P002")]
    with ThreadPoolExecutor(2) as pool:
        for gp, shown in zip(gps, pool.map(clicks, gps), strict=True):
            assert set() < shown <= entitled(patients, gp)


def test_a_revoked_user_gets_nothing_from_an_open_page_a_link_or_a_cookie(server):
    gp = account_of(server, "gp")
    client = server.client(gp)
    with open_stream(server, dict(client.cookies)) as stream:
        page = draw(stream)
        manage.set_enabled(manage.command_line(server.workspace), gp.username, False)
        with pytest.raises(ConnectionClosed):
            draw(stream, widgets=page.click("open", min(ids_in(page))))
    assert [client.get(path).status_code for path in ("/", page.export_links[0], "/session")] == [
        303,
        303,
        401,
    ]
    assert not on_record(server, gp, "patient view")


def test_the_log_holds_no_names_or_search_text(server):
    with open_stream(server, server.cookies(account_of(server, "gp"))) as stream:
        assert ids_in(draw(stream, widgets=typed(draw(stream), "Search", "planted")))
    events = audit.events_in_full(server.workspace, audit.Search())
    assert not re.search(r"planted|S0\d{6}", " ".join(event.detail for event in events) + server.log())
