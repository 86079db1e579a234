"""Sharing the machine's cores between test processes."""

import gc
from contextlib import contextmanager
from unittest.mock import patch

import duckdb
import pytest

from scoring import background

CONNECT, WORKERS = duckdb.connect, background.WORKERS
# Files whose paths hold these take longest. They start first, so that no core is left idle at the end.
LONGEST = ("spark", "test_docs", "/pipeline/", "/coverage/", "/browser/", "/runs/", "/library/")


def pytest_configure(config):
    config.addinivalue_line("markers", "threaded: scores with the product's own threads, and DuckDB's")


def pytest_collection_modifyitems(items):
    def place(item):
        path = item.nodeid.partition("::")[0]
        return next((position for position, part in enumerate(LONGEST) if part in path), len(LONGEST))

    items.sort(key=place)
    gc.freeze()  # Modules and collected tests live to the end, so collections need not walk them.


def _on_one_thread(*arguments, config=None, **options):
    return CONNECT(*arguments, config={"threads": "1"} | (config or {}), **options)


@contextmanager
def threads(*, on):
    with (
        patch.object(duckdb, "connect", CONNECT if on else _on_one_thread),
        patch.object(background, "WORKERS", WORKERS if on else 1),
    ):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Test processes already fill the cores, and threads within each add a third to a small run's cost.

    Threads stay on for tests marked `threaded`, for the shared workspaces and in subprocesses.
    """
    with threads(on=bool(item.get_closest_marker("threaded"))):
        return (yield)
