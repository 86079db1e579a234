import time

import pytest

from dashboard.accounts import passwords
from dashboard.accounts.manage import command_line
from dashboard.site import Settings, Site


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "COST", (2**8, 8, 1))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, 8501, Settings())


@pytest.fixture
def admin(tmp_path):
    return command_line(tmp_path)


@pytest.fixture
def wait_minutes(monkeypatch):
    def wait(minutes):
        later = time.time() + minutes * 60
        monkeypatch.setattr(time, "time", lambda: later)

    return wait
