import pytest

from tests.dashboard.clinic import account, publish


@pytest.fixture
def run(tmp_path):
    return publish(tmp_path / "workspace")


@pytest.fixture
def gp(run):
    return account(run.workspace, "gp", practices="A")
