"""The second factor of a local account: six-digit codes from an authenticator app (TOTP, RFC 6238).

A right password starts a session that awaits a code and opens nothing. A right code swaps it for a full one.
"""

import hmac
import math
import sqlite3
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

import pyotp

from dashboard import audit
from dashboard.accounts import store
from dashboard.accounts.passwords import LOCK_MINUTES, MOST_FAILURES
from dashboard.accounts.sessions import Code, start_session
from dashboard.accounts.tokens import digest
from dashboard.site import Site
from scoring.errors import InputError
from scoring.state.database import database

MINUTES_TO_ANSWER = 15
# A million codes could be tried in the end if every lock lifted by itself.
MOST_WRONG_CODES = 25
# The codes before and after the current one are accepted too, as a phone's clock may be a little out.
STEPS_OF_DRIFT = 1
NOT_ACCEPTED = "That code was not accepted. Each works only once, so wait for your app's next one."
LOCKED = (
    f"After {MOST_FAILURES} wrong codes, this account is locked. "
    f"Sign in again in {LOCK_MINUTES} minutes, or ask your administrator to unlock it."
)
LOCKED_FOR_GOOD = "This account is locked after too many wrong codes. Ask your administrator to reset it."


@dataclass(frozen=True)
class Challenge:
    """What is asked of someone who has given their password."""

    username: str
    # For an account that has no authenticator yet: the secret to add to one, as text and as an otpauth URI.
    new_secret: str | None = None
    setup_uri: str | None = None


def challenge_for(site: Site, token: str) -> Challenge | None:
    """None unless this session awaits a code."""
    with database(site.workspace, write=True) as connection:
        if not (row := _awaiting(connection, token)):
            return None
        if row["totp_secret"]:
            return Challenge(row["username"])
        # Each session is offered its own secret, so whoever saw an abandoned one learned nothing.
        secret = row["offered_secret"] or pyotp.random_base32()
        connection.execute("UPDATE sessions SET offered_secret = ? WHERE digest = ?", (secret, digest(token)))
    label = f"{row['username']} at {urlsplit(site.url).hostname}"
    setup_uri = pyotp.TOTP(secret).provisioning_uri(name=label, issuer_name="Riskboard")
    return Challenge(row["username"], secret, setup_uri)


def answer(site: Site, token: str, typed: str) -> str:
    """Returns a full session's token. It is all one transaction, so simultaneous guesses are each counted."""
    with database(site.workspace, write=True) as connection:
        if not (row := _awaiting(connection, token)):
            raise InputError("That took too long. Sign in again.")
        if row["codes_locked_until"] > time.time():
            audit.append(connection, row["username"], row["role"], "sign-in refused", "locked")
            problem = LOCKED_FOR_GOOD if math.isinf(row["codes_locked_until"]) else LOCKED
        elif step := _step_of(typed, row["totp_secret"] or row["offered_secret"], after=row["totp_step"]):
            return _accept(site, connection, row, step)
        elif row["totp_secret"]:
            problem = _count_wrong_code(connection, row)
        else:
            problem = "That code was not accepted. Check that your phone's clock is right, and try the next."
    raise InputError(problem)


def _awaiting(connection: sqlite3.Connection, token: str) -> sqlite3.Row | None:
    return connection.execute(
        "SELECT * FROM sessions JOIN accounts USING (username) "
        "WHERE digest = ? AND code = ? AND NOT disabled AND started > ?",
        (digest(token), Code.AWAITED, time.time() - MINUTES_TO_ANSWER * 60),
    ).fetchone()


def _step_of(typed: str, secret: str | None, *, after: int) -> int | None:
    """The time step whose code this is. Those up to `after` are spent, so no code works twice."""
    if secret is None:
        return None
    totp, code = pyotp.TOTP(secret), "".join(typed.split()).encode()
    now = int(time.time() // totp.interval)
    steps = range(max(now - STEPS_OF_DRIFT, after + 1), now + STEPS_OF_DRIFT + 1)
    return next((step for step in steps if hmac.compare_digest(totp.generate_otp(step).encode(), code)), None)


def _accept(site: Site, connection: sqlite3.Connection, row: sqlite3.Row, step: int) -> str:
    username = row["username"]
    connection.execute(
        "UPDATE accounts SET totp_secret = ?, totp_step = ? WHERE username = ?",
        (row["totp_secret"] or row["offered_secret"], step, username),
    )
    unlock_codes(connection, username)
    connection.execute("DELETE FROM sessions WHERE digest = ?", (row["digest"],))
    if not row["totp_secret"]:
        audit.append(connection, username, row["role"], "authenticator set up")
    return start_session(connection, store.viewer_from(site.workspace, row), "password and code", Code.GIVEN)


def _count_wrong_code(connection: sqlite3.Connection, row: sqlite3.Row) -> str:
    """Returns what to tell them. Codes have their own count, which a right password does not reset."""
    wrong = row["wrong_codes"] + 1
    if wrong >= MOST_WRONG_CODES:
        locked_until, problem = math.inf, LOCKED_FOR_GOOD
    elif wrong % MOST_FAILURES == 0:
        locked_until, problem = time.time() + LOCK_MINUTES * 60, LOCKED
    else:
        locked_until, problem = 0, NOT_ACCEPTED
    connection.execute(
        "UPDATE accounts SET wrong_codes = ?, codes_locked_until = ? WHERE username = ?",
        (wrong, locked_until, row["username"]),
    )
    audit.append(connection, row["username"], row["role"], "sign-in refused", "wrong code")
    return problem


def unlock_codes(connection: sqlite3.Connection, username: str) -> None:
    connection.execute(
        "UPDATE accounts SET wrong_codes = 0, codes_locked_until = 0 WHERE username = ?", (username,)
    )


def remove_authenticator(connection: sqlite3.Connection, username: str) -> None:
    connection.execute(
        "UPDATE accounts SET totp_secret = NULL, totp_step = 0 WHERE username = ?", (username,)
    )
    unlock_codes(connection, username)
