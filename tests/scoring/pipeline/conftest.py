import shutil
from datetime import date

import pandas as pd
import pytest

from scoring.simulation.simulate import simulate
from tests.commands import run

END, MID = date(2025, 12, 31), date(2024, 12, 31)


@pytest.fixture(scope="session")
def small_tables(built_once):
    return built_once("small-tables", lambda folder: simulate(folder, 4000, end=END, seed=3))


@pytest.fixture(scope="session")
def fitted(built_once, small_tables):
    """Two models, fitted a year before the tables end. Read only."""

    def build(folder):
        models = ("--model", "nz-admission", "--model", "casemix-admission")
        assert run("score", small_tables, "--as-of", MID, *models, workspace=folder).code == 0

    return built_once("small-fitted", build)


@pytest.fixture
def workspace(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "workspace")


@pytest.fixture
def altered(small_tables, tmp_path):
    """`altered(change)` copies the tables through `change(name, frame)`; None leaves a table out."""

    def alter(change):
        folder = tmp_path / "altered"
        folder.mkdir()
        shutil.copy(small_tables / "riskboard.toml", folder)
        for path in small_tables.glob("*.parquet"):
            frame = change(path.stem, pd.read_parquet(path))
            if frame is not None:
                frame.to_parquet(folder / path.name, index=False)
        return folder

    return alter
