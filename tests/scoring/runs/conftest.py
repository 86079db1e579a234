import pytest

from tests.commands import load
from tests.workspaces import copy_with_links


@pytest.fixture(scope="session")
def four_months(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("months") / "w"
    for month in range(1, 5):
        rows = {"patient_id": ["a", "b"], "risk": [month / 10, 0.05], "outcome": [1, 0]}
        load(workspace, rows, "risk", "--as-of", f"2026-0{month}-01")
    return workspace


@pytest.fixture
def months(four_months, tmp_path):
    """Four months of scores, in which the risk of `a` is the month's number in tenths."""
    return copy_with_links(four_months, tmp_path / "w")
