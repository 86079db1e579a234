import base64
import hmac
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest

from dashboard import audit
from dashboard.accounts import links, manage
from dashboard.accounts.passwords import sign_in
from dashboard.accounts.second_factor import answer, challenge_for
from dashboard.accounts.sessions import Code, start_vouched_session, viewer_for
from dashboard.site import Settings, Site
from dashboard.viewer import Viewer
from scoring.errors import InputError
from tests.commands import run

PASSWORD = "lantern orchard gravel"


def app_code(secret, seconds=0):
    """RFC 6238, worked by hand so as not to rest on the library that the product uses."""
    step = int(time.time() + seconds) // 30
    mac = hmac.digest(base64.b32decode(secret), step.to_bytes(8), "sha1")
    start = mac[-1] % 16
    return f"{int.from_bytes(mac[start : start + 4]) % 2**31 % 10**6:06}"


@pytest.fixture
def public(admin, wait_minutes):
    """A site behind a proxy, whose only account is an administrator's. The clock stands still."""
    wait_minutes(0)
    link = manage.add_account(admin, Viewer(admin.workspace, "sam", "Sam", "admin"))
    links.redeem_link(admin.workspace, link.split("token=")[1], PASSWORD)
    return Site(admin.workspace, 8501, Settings(public_url="https://riskboard.example.org"))


def give_password(site):
    return sign_in(site.workspace, "sam", PASSWORD, code=Code.AWAITED)


@pytest.fixture
def secret(public, wait_minutes):
    token = give_password(public)
    secret = challenge_for(public, token).new_secret
    answer(public, token, app_code(secret))
    wait_minutes(2)
    return secret


def refusal(site, code, token=None):
    with pytest.raises(InputError) as refused:
        answer(site, token or give_password(site), code)
    return str(refused.value)


def test_a_password_alone_opens_nothing_and_leads_to_setting_up_an_app(public, site, admin):
    token = give_password(public)
    assert viewer_for(public, token) is None and viewer_for(site, token) is None
    challenge = challenge_for(public, token)
    assert parse_qs(urlsplit(challenge.setup_uri).query)["secret"] == [challenge.new_secret]
    assert challenge == challenge_for(public, token) != challenge_for(public, give_password(public))
    assert "not accepted" in refusal(public, "١٢٣", token)
    assert not manage.list_accounts(admin)[0].has_authenticator
    code = app_code(challenge.new_secret)
    assert viewer_for(public, answer(public, token, f"{code[:3]} {code[3:]}")).username == "sam"
    assert viewer_for(public, token) is None and challenge_for(public, token) is None
    assert [event.action for event in audit.find_events(admin, audit.Search(), 3)] == [
        "sign-in",
        "authenticator set up",
        "code asked for",
    ]


def test_setting_a_public_url_ends_local_sessions_but_not_single_sign_on(public, site):
    earlier = sign_in(site.workspace, "sam", PASSWORD)
    assert viewer_for(site, earlier) and not viewer_for(public, earlier)
    assert challenge_for(public, earlier) is None
    assert viewer_for(
        public, start_vouched_session(Viewer(site.workspace, "sso:a:1", "A", "manager"), "test")
    )


def test_a_secret_that_was_offered_earlier_cannot_replace_the_accounts(public, wait_minutes):
    first, second = give_password(public), give_password(public)
    abandoned, chosen = (challenge_for(public, token).new_secret for token in (first, second))
    answer(public, second, app_code(chosen))
    wait_minutes(2)
    assert challenge_for(public, first).new_secret is None
    assert "not accepted" in refusal(public, app_code(abandoned), first)


def test_a_code_works_once_and_only_near_its_time(public, secret):
    assert all("not accepted" in refusal(public, app_code(secret, seconds)) for seconds in (-60, 60))
    for seconds in (-30, 0, 30):
        assert answer(public, give_password(public), app_code(secret, seconds))
        assert "not accepted" in refusal(public, app_code(secret, seconds))
    assert "not accepted" in refusal(public, app_code(secret))


def test_one_code_sent_twice_at_once_signs_in_once(public, secret):
    tokens = [give_password(public) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(answer, public, token, app_code(secret)) for token in tokens]
    assert sum(each.exception() is None for each in tries) == 1


def test_wrong_codes_lock_the_account_though_the_password_is_right(public, secret, admin, wait_minutes):
    assert ["locked" in refusal(public, "wrong") for _ in range(5)] == [False] * 4 + [True]
    assert "locked" in refusal(public, app_code(secret))
    assert manage.list_accounts(admin)[0].status == "locked"
    wait_minutes(16)
    assert answer(public, give_password(public), app_code(secret))


def test_guessing_for_long_needs_an_administrator_to_lift_the_lock(public, secret, admin, wait_minutes):
    for _ in range(25):
        refusal(public, "wrong")
        wait_minutes(16)
    assert "too many wrong codes" in refusal(public, app_code(secret))
    manage.set_enabled(admin, "sam", True)
    assert answer(public, give_password(public), app_code(secret))


def test_the_wait_for_a_code_ends_with_time_or_a_change_to_the_account(public, secret, admin, wait_minutes):
    slow = give_password(public)
    wait_minutes(16)
    assert "Sign in again" in refusal(public, app_code(secret), slow)
    disabled = give_password(public)
    manage.set_enabled(admin, "sam", False)
    assert "Sign in again" in refusal(public, app_code(secret), disabled)


def test_a_new_password_keeps_the_authenticator(public, secret):
    sign_in(public.workspace, "sam", PASSWORD, new_password=PASSWORD, code=Code.GIVEN)
    assert challenge_for(public, give_password(public)).new_secret is None


def test_the_only_administrator_gets_back_in_from_the_command_line(public, secret):
    on_the_lost_phone = answer(public, give_password(public), app_code(secret))
    link = run("users", "reset", "sam", workspace=public.workspace).out.strip()
    assert viewer_for(public, on_the_lost_phone) is None
    token = links.redeem_link(public.workspace, link.split("token=")[1], PASSWORD, code=Code.AWAITED)
    new_secret = challenge_for(public, token).new_secret
    assert "not accepted" in refusal(public, app_code(secret, 30), token)
    assert viewer_for(public, answer(public, token, app_code(new_secret))).role == "admin"
