"""A clean November and December of 6,000 simulated people, over which damaged Decembers are scored."""

import shutil
from datetime import date
from pathlib import Path
from tempfile import mkdtemp

import pytest

from scoring.runs.run import live_run
from scoring.simulation.simulate import simulate
from tests.commands import listed, run
from tests.scoring.coverage.damage import copy_through

MODEL = "emergency-admission"


@pytest.fixture(scope="session")
def tables(built_once):
    return built_once("coverage-tables", lambda folder: simulate(folder, 6000, end=date(2025, 12, 31)))


@pytest.fixture(scope="session")
def november(built_once, tables):
    def build(folder):
        assert run("score", tables, "--as-of", "2025-11-30", "--model", MODEL, workspace=folder).code == 0

    return built_once("coverage-november", build)


@pytest.fixture(scope="session")
def complete(built_once, tables, november):
    """The workspace after a December of complete records."""

    def build(folder):
        assert run("score", tables, "--model", MODEL, workspace=shutil.copytree(november, folder)).code == 0

    return built_once("coverage-december", build)


@pytest.fixture(scope="session")
def clean(complete):
    """December's list of everyone, from complete records, with each patient's hospitals."""
    return everyone(complete)


@pytest.fixture
def december(tables, november, tmp_path):
    """`december(change, ...)` scores the changed tables over November, and gives the result and workspace."""

    def score(*changes, options=(), over=november):
        folder = Path(mkdtemp(dir=tmp_path))
        workspace = shutil.copytree(over, folder / "workspace") if over else folder / "workspace"
        damaged = copy_through(tables, folder / "tables", *changes)
        return run("score", damaged, "--model", MODEL, *options, workspace=workspace), workspace

    return score


def everyone(workspace):
    rows = listed(workspace, MODEL).set_index("patient_id")
    details = live_run(workspace).table(None, "patients").set_index("patient_id")
    return rows.assign(incomplete=details.incomplete.notna())
