from pathlib import Path

import pytest

pytest_plugins = ["tests.cores", "tests.browser.fixtures", "tests.browser.hostile", "tests.workspaces"]


@pytest.fixture(scope="session")
def shared():
    """Reference data that may not be redistributed, kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    assert folder.is_dir(), "Tests marked `outside` need the reference data in ../shared."
    return folder
