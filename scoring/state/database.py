"""The one SQLite file for what people write: accounts, reviews, patient marks and the audit log."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from assets import ASSETS
from scoring.errors import DamagedError, InputError

FILE_NAME = "riskboard.sqlite"
# Made once people have written to the database, so that its loss is not taken for a fresh start.
IN_USE = "database-in-use"


def has_database(workspace: Path) -> bool:
    """Whether the database exists.

    Raises if it was lost, as the erased and the dead would be listed again.
    """
    path = workspace / FILE_NAME
    if (workspace / IN_USE).exists() and not (path.exists() and path.stat().st_size):
        raise DamagedError(
            f"'{path}' is missing or empty. It held the erasures, marks, reviews and accounts. Copy it from "
            f"a backup or, to go on without them, delete '{workspace / IN_USE}'."
        )
    return path.exists()


@contextmanager
def database(workspace: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction on the migrated database. Writers queue, so read-then-write loses nothing."""
    path = workspace / FILE_NAME
    if not has_database(workspace):
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
        connection.row_factory = sqlite3.Row
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        _migrate(connection)
        with connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
    if write and not (workspace / IN_USE).exists():
        (workspace / IN_USE).touch(mode=0o600)


@cache
def _migrations() -> list[Path]:
    return sorted((ASSETS / "migrations").glob("*.sql"))


def _version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _migrate(connection: sqlite3.Connection) -> None:
    latest = len(_migrations())
    if _version(connection) == latest:
        return
    if _version(connection) > latest:
        raise InputError("This workspace was written by a newer Riskboard. Upgrade Riskboard to open it.")
    connection.execute("PRAGMA journal_mode = WAL")
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for script in _migrations()[_version(connection) :]:
            # executescript would commit first, and a crash could then leave half a migration.
            statement = ""
            for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
                statement += line
                if sqlite3.complete_statement(statement):
                    connection.execute(statement)
                    statement = ""
        connection.execute(f"PRAGMA user_version = {latest}")


def is_sound(copy: Path) -> bool:
    """Whether a backup's database reads back whole. Nothing is locked, so it may be on a network."""
    try:
        with closing(
            sqlite3.connect(f"{copy.resolve().as_uri()}?immutable=1&mode=ro", uri=True)
        ) as connection:
            return _version(connection) > 0 and connection.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        return False


def copy_database(workspace: Path, target: Path) -> None:
    """A consistent copy in the folder `target`, if the workspace has a database."""
    if not has_database(workspace):
        return
    (target / FILE_NAME).touch(mode=0o600)
    with (
        closing(sqlite3.connect(workspace / FILE_NAME, timeout=30)) as source,
        closing(sqlite3.connect(target / FILE_NAME)) as copy,
    ):
        source.backup(copy)
        if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise DamagedError(f"'{workspace / FILE_NAME}' is damaged. Copy it from an earlier backup.")
        # A restored copy must not revive a session or link that has since been revoked.
        copy.executescript("DELETE FROM sessions; DELETE FROM password_links")
