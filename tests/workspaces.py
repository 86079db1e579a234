"""Scored workspaces of simulated patients. Each is built once, even across parallel test processes."""

import os
import shutil
from datetime import date
from pathlib import Path

import pytest
from filelock import FileLock

from scoring.dates import add_months
from scoring.pipeline.request import Request
from scoring.pipeline.score import score_tables
from scoring.simulation.simulate import simulate
from tests.cores import threads

PATIENTS = 15_000
# Fixed, so that the tests see the same patients on any day. It must not be in the future.
LAST_MONTH_END = date(2026, 12, 31)


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """`built_once(name, build)` gives the folder that `build(folder)` made. Copy it before changing it."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if os.environ.get("PYTEST_XDIST_WORKER") else root
    # While working on pages, the scored workspaces need not be built again for every test run.
    root = Path(os.environ.get("RISKBOARD_TEST_CACHE", root))
    root.mkdir(exist_ok=True)

    def built(name, build):
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                shutil.rmtree(root / name, ignore_errors=True)
                with threads(on=True):
                    build(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return built


@pytest.fixture(scope="session")
def simulated_tables(built_once):
    return built_once("tables", lambda folder: simulate(folder, PATIENTS, end=LAST_MONTH_END))


@pytest.fixture(scope="session")
def last_month(built_once, simulated_tables):
    """Every model, fitted and scored a month before the tables end. Read only."""
    as_of = add_months(LAST_MONTH_END, -1)
    return built_once("last-month", lambda folder: score_tables(Request(simulated_tables, folder, as_of)))


@pytest.fixture(scope="session")
def this_month(built_once, simulated_tables, last_month):
    """The same workspace after the next month's run. Read only."""

    def build(folder):
        shutil.copytree(last_month, folder)
        score_tables(Request(simulated_tables, folder, LAST_MONTH_END))

    return built_once("this-month", build)


@pytest.fixture(scope="module")
def demo_workspace(this_month, tmp_path_factory):
    """A copy for one test module, with two runs, the later one live."""
    return shutil.copytree(this_month, tmp_path_factory.mktemp("demo") / "workspace")


@pytest.fixture(scope="module")
def two_run_workspace(last_month, this_month, tmp_path_factory):
    """A copy with last month's run live, and a function that publishes this month's."""
    workspace = shutil.copytree(last_month, tmp_path_factory.mktemp("months") / "workspace")

    def next_month():
        shutil.copytree(this_month / "runs", workspace / "runs", dirs_exist_ok=True, copy_function=_if_absent)
        shutil.copy(this_month / "LIVE", workspace / "LIVE.next").replace(workspace / "LIVE")

    return workspace, next_month


def _if_absent(source, target):
    if not Path(target).exists():
        shutil.copy2(source, target)


def copy_with_links(workspace, target):
    """A copy in which runs still share the files that they shared."""
    copies = {}

    def copy(source, destination):
        first = copies.setdefault(Path(source).stat().st_ino, destination)
        return shutil.copy2(source, destination) if first == destination else os.link(first, destination)

    return shutil.copytree(workspace, target, copy_function=copy)
