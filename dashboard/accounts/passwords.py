"""Signing in with a password: slow hashes, and a lockout against guessing."""

import hashlib
import hmac
import secrets
import sqlite3
import threading
import time
import unicodedata
from pathlib import Path

from dashboard import audit
from dashboard.accounts import store
from dashboard.accounts.sessions import Code, start_session
from dashboard.viewer import Viewer
from scoring.errors import InputError
from scoring.state.database import database

SHORTEST, LONGEST = 12, 256
MOST_FAILURES = 5
LOCK_MINUTES = 15
# scrypt's N, r and p. They are stored with each hash, so that they can be raised.
COST = (2**15, 8, 3)
REFUSAL = (
    "That username and password were not accepted. "
    f"After {MOST_FAILURES} wrong tries, an account is locked for {LOCK_MINUTES} minutes."
)

# Each hash takes 32 MB, so a crowd at the sign-in page queues.
_hashing = threading.Semaphore(2)


def _scrypt(password: str, salt: str, n: int, r: int, p: int) -> str:
    typed = unicodedata.normalize("NFKC", password).encode()
    with _hashing:
        key = hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=256 * n * r, dklen=32)
    return f"scrypt${n}${r}${p}${salt}${key.hex()}"


def hash_new_password(password: str, username: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(f"A password needs {SHORTEST} to {LONGEST} characters. A few words work well.")
    if len(set(password.lower().replace(username, ""))) < 6:
        raise InputError("That password is too easy to guess. Use a few unrelated words.")
    return _scrypt(password, secrets.token_hex(16), *COST)


def _matches(password: str, stored: str | None) -> bool:
    if stored is None:
        _scrypt(password, "", *COST)  # As slow as a real check, so the delay gives no username away.
        return False
    _, n, r, p, salt, _ = stored.split("$")
    return hmac.compare_digest(_scrypt(password, salt, int(n), int(r), int(p)), stored)


def sign_in(
    workspace: Path,
    username: str,
    password: str,
    *,
    new_password: str | None = None,
    code: Code = Code.NOT_ASKED,
) -> str:
    """A new session's token. With `new_password`, the account's other sessions end."""
    username = store.as_stored(username)
    replacement = None if new_password is None else hash_new_password(new_password, username)
    expected = _count_attempt(workspace, username)
    matches = _matches(password, expected)
    with database(workspace, write=True) as connection:
        row = store.find(connection, username)
        if row is None:
            # What was typed is left out: it may be a password in the wrong box.
            audit.append(connection, "", "", "sign-in refused", "unknown username")
        elif matches and row["password"] == expected and not row["disabled"]:
            account = store.viewer_from(workspace, row)
            unlock(connection, username)
            if replacement:
                set_password(connection, account, replacement)
            return start_session(connection, account, "password", code)
        else:
            audit.append(connection, username, row["role"], "sign-in refused", _why_refused(row))
    raise InputError(REFUSAL)


def _count_attempt(workspace: Path, username: str) -> str | None:
    """Counts a sign-in attempt and returns the password hash, or None if it is missing or locked.

    Counting before the check stops simultaneous guesses from getting past the lockout.
    """
    now = time.time()
    with database(workspace, write=True) as connection:
        row = store.find(connection, username)
        if row is None or row["password"] is None or row["locked_until"] > now:
            return None
        failures = (row["failures"] + 1) % MOST_FAILURES
        connection.execute(
            "UPDATE accounts SET failures = ?, locked_until = ? WHERE username = ?",
            (failures, 0 if failures else now + LOCK_MINUTES * 60, username),
        )
        return row["password"]


def _why_refused(row: sqlite3.Row) -> str:
    if row["disabled"]:
        return "disabled"
    return "locked" if row["locked_until"] > time.time() else "wrong password"


def unlock(connection: sqlite3.Connection, username: str) -> None:
    connection.execute("UPDATE accounts SET failures = 0, locked_until = 0 WHERE username = ?", (username,))


def clear_credentials(connection: sqlite3.Connection, username: str) -> None:
    connection.execute("UPDATE accounts SET password = NULL WHERE username = ?", (username,))
    connection.execute("DELETE FROM password_links WHERE username = ?", (username,))
    store.sign_out_everywhere(connection, username)
    unlock(connection, username)


def set_password(connection: sqlite3.Connection, account: Viewer, hashed: str) -> None:
    clear_credentials(connection, account.username)
    connection.execute("UPDATE accounts SET password = ? WHERE username = ?", (hashed, account.username))
    audit.append(connection, account.username, account.role, "password set")


def anyone_has_a_password(workspace: Path) -> bool:
    with database(workspace) as connection:
        return bool(connection.execute("SELECT 1 FROM accounts WHERE password NOT NULL").fetchone())
