"""Single sign-on against a real provider on loopback."""

import socket
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import pytest
from flask import Flask
from joserfc import jwt
from oidc_provider_mock import run_server_in_thread

from dashboard.accounts import manage
from dashboard.accounts.sessions import viewer_for
from tests.browser.harness import free_port, submit
from tests.commands import load
from tests.dashboard.clinic import audited

# The provider still calls parts of authlib that are on their way out.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:authlib")

SETTINGS = """
[oidc]
issuer = "{issuer}"
client_id = "riskboard"
client_secret = "hush"
scopes = "profile"
roles = {{ doctors = "gp", board = "manager" }}
"""


@pytest.fixture(scope="module")
def provider():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with run_server_in_thread(require_nonce=True) as running:
            yield httpx.Client(base_url=f"http://localhost:{running.server_port}", trust_env=False)


@pytest.fixture(scope="module")
def server(start_server, provider, tmp_path_factory):
    workspace = tmp_path_factory.mktemp("workspace")
    (workspace / "dashboard.toml").write_text(SETTINGS.format(issuer=provider.base_url))
    return start_server(workspace)


def approve(provider, client, subject, changed=None, wanted="/performance?model=a", **claims):
    """Go to the provider and sign in there. Gives the address that it sends the browser back to."""
    provider.put(f"/users/{subject}", json=claims).raise_for_status()
    there = urlsplit(client.get("/signin/oidc", params={"next": wanted}).headers["location"])
    asked = parse_qs(there.query) | (changed or {})
    assert asked["code_challenge_method"] == ["S256"]
    assert (asked["prompt"], asked["max_age"]) == (["login"], ["0"])
    return provider.post(f"{there.path}?{urlencode(asked, doseq=True)}", data={"sub": subject}).headers[
        "location"
    ]


def viewer(server, client):
    return viewer_for(server.site, client.cookies.get(server.site.cookie()))


def test_claims_become_a_role_and_practices_and_the_deep_link_is_kept(server, provider):
    client = server.client()
    back = approve(
        provider, client, "a1", name="Dr Ngata", roles=["staff", "doctors"], practices=["P1", "P2"]
    )
    assert client.get(back).headers["location"] == "/performance?model=a"
    gp = viewer(server, client)
    assert gp.username.startswith("sso:a1:")
    assert (gp.name, gp.role, gp.practices) == ("Dr Ngata", "gp", {"P1", "P2"})


def test_no_password_form_or_administrator_link_is_offered(server):
    page = server.client().get("/signin").text
    assert "Sign in with your organisation" in page and 'type="password"' not in page
    assert "/welcome" not in server.log()


@pytest.mark.parametrize(("roles", "role_now"), [("board", "manager"), ("leavers", None)])
def test_changed_claims_end_the_earlier_sessions(server, provider, roles, role_now):
    earlier, later = server.client(), server.client()
    earlier.get(approve(provider, earlier, roles, roles="doctors", practices="P1"))
    assert viewer(server, earlier)
    later.get(approve(provider, later, roles, roles=roles))
    assert viewer(server, earlier) is None
    assert getattr(viewer(server, later), "role", None) == role_now


def test_an_account_disabled_here_stays_out(server, provider):
    client = server.client()
    client.get(approve(provider, client, "d1", roles="board"))
    manage.set_enabled(manage.command_line(server.workspace), viewer(server, client).username, False)
    assert "disabled" in client.get(approve(provider, client, "d1", roles="board")).text
    assert viewer(server, client) is None


def test_the_way_back_works_only_once_and_only_in_the_browser_that_left(server, provider):
    client, other = server.client(), server.client()
    back = approve(provider, client, "e1", roles="board")
    assert [each.get(back).status_code for each in (other, client, client)] == [401, 303, 401]


def test_a_token_with_another_nonce_is_refused(server, provider):
    client = server.client()
    assert client.get(approve(provider, client, "f1", {"nonce": "other"}, roles="board")).status_code == 401
    assert viewer(server, client) is None


@pytest.mark.parametrize(
    ("claims", "status"),
    [({}, 303), *((each, 401) for each in ({"iss": "http://localhost"}, {"aud": "another"}, {"sub": ""}))]
    + [({name: 1_000_000_000}, 401) for name in ("exp", "auth_time")],
)
def test_a_token_must_be_ours_and_from_a_fresh_sign_in(server, provider, monkeypatch, claims, status):
    sign = jwt.encode
    monkeypatch.setattr(jwt, "encode", lambda header, own, *rest: sign(header, own | claims, *rest))
    client = server.client()
    assert client.get(approve(provider, client, "g1", roles="board")).status_code == status


@pytest.fixture(params=[("401 Unauthorized", b""), ("200 OK", b"<html>"), ("200 OK", b'{"error": "no"}')])
def failing_userinfo(request, monkeypatch):
    status, body = request.param
    serve = Flask.__call__

    def answer(app, environ, start_response):
        if environ["PATH_INFO"] != "/userinfo":
            return serve(app, environ, start_response)
        start_response(status, [])
        return [body]

    monkeypatch.setattr(Flask, "__call__", answer)


def test_a_complete_id_token_signs_in_though_userinfo_fails(server, provider, failing_userinfo):
    client = server.client()
    assert client.get(approve(provider, client, "h1", roles="doctors", practices="P1")).status_code == 303
    assert viewer(server, client).practices == {"P1"}
    for incomplete in ({"roles": "doctors"}, {"practices": "P1"}):
        other = server.client()
        refused = other.get(approve(provider, other, "h1", **incomplete))
        assert "did not give your role" in refused.text and "next=%2Fperformance" in refused.text
        assert viewer(server, other) is None and viewer(server, client).practices == {"P1"}


def test_an_earlier_tab_is_not_sent_where_a_later_one_was_going(server, provider):
    client = server.client()
    earlier, later = (approve(provider, client, "i1", roles="board") for _ in range(2))
    assert "performance" not in client.get(earlier).text
    assert client.get(later).headers["location"] == "/performance?model=a"


def test_a_link_to_a_patient_survives_single_sign_on(server, provider):
    load(server.workspace, {"patient_id": ["ZX-41"], "risk": [0.5], "practice": ["P1"]})
    client = server.client()
    link = client.post("/open", data={"id": "ZX-41"}).headers["location"]
    assert urlencode({"next": link}) in client.get(link, follow_redirects=True).text
    back = approve(provider, client, "j1", wanted=link, roles="doctors", practices="P1")
    assert client.get(back, follow_redirects=True).url.path == "/patient"
    assert audited(server.workspace)[-1] == ("patient link", "", {"ZX-41"})


def test_behind_tls_cookies_are_secure_and_a_provider_that_is_down_is_explained(start_server, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        oidc = SETTINGS.format(issuer=f"http://127.0.0.1:{silent.getsockname()[1]}")
        (tmp_path / "dashboard.toml").write_text(f'public_url = "https://localhost:8443"\n{oidc}')
        proxied = start_server(tmp_path, port=free_port())
        proxy = httpx.Client(base_url=f"http://127.0.0.1:{proxied.site.port}", trust_env=False, timeout=60)
        assert proxy.get("/signin").status_code == 421
        proxy.headers.update({"Host": "localhost:8443", "Origin": "https://localhost:8443"})
        assert "cannot be reached" in proxy.get("/signin/oidc").text
    link = manage.reset_password(manage.command_line(tmp_path), proxied.account("admin").username)
    proxy.headers["Cookie"] = proxy.get(link).headers["set-cookie"].split(";")[0]
    response = submit(proxy, link, link, password="lantern orchard gravel", again="lantern orchard gravel")
    assert response.headers["location"].startswith("/signin/code")
    cookie = response.headers["set-cookie"]
    assert cookie.startswith("__Host-riskboard-session=") and "Secure" in cookie
    assert "max-age" in response.headers["strict-transport-security"]
