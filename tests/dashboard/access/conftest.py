import pytest

from scoring.runs.run import live_run
from tests.dashboard.clinic import account, publish
from tests.workspaces import copy_with_links


@pytest.fixture(scope="session")
def published_clinic(tmp_path_factory):
    return publish(tmp_path_factory.mktemp("clinic") / "workspace").workspace


@pytest.fixture
def run(published_clinic, tmp_path):
    return live_run(copy_with_links(published_clinic, tmp_path / "workspace"))


@pytest.fixture
def gp(run):
    return account(run.workspace, "gp", practices="A")
