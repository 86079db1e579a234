"""The nightly run, its units, and how a failure reaches the pages and the health address."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient

import riskboard
from dashboard.access.nightly import nightly_problems
from dashboard.site import Settings, Site
from dashboard.viewer import ROLES, Viewer
from dashboard.web.gate import gate
from dashboard.web.health import health
from scoring.library import nightly
from scoring.runs.nightly_record import Night, expect_nightly_runs, nightly_lock
from scoring.runs.run import all_runs
from scoring.simulation.simulate import simulate
from tests.browser.harness import wait_for
from tests.commands import load, run

ROWS = {"patient_id": ["a", "b"], "risk": [0.5, 0.4]}


@pytest.fixture
def workspace(tmp_path):
    load(tmp_path / "w", ROWS)
    return tmp_path / "w"


def told(workspace, role="analyst"):
    return " ".join(nightly_problems(Viewer(workspace, role, role, role)))


def asked_for_health(workspace):
    """As a monitor on the server would ask, with no session and not through the proxy."""
    app = Starlette(routes=[Route("/health", health)])
    app.state.site = Site(workspace, 8501, Settings(public_url="https://riskboard.example.org"))
    response = TestClient(gate(app, app.state.site), base_url="http://127.0.0.1:8501").get("/health")
    return response.status_code, *response.json().values()


@pytest.fixture
def night_when(workspace, monkeypatch):
    """Runs a night in which each command is a stand-in, and the one named does what it is told."""

    def night(command="", does="true"):
        script = f'echo "$0 Parata"; if [ "$0" = "{command}" ]; then {does}; fi'
        monkeypatch.setattr(nightly, "RISKBOARD", ("sh", "-c", script))
        return run("nightly", "tables", "--backups", "backups", workspace=workspace)

    return night


@pytest.mark.parametrize(
    ("command", "does", "words"),
    [
        ("check", "exit 2", "`riskboard check` found a problem"),
        ("score", "exit 1", "`riskboard score` crashed"),
        ("score", "kill -9 $$", "want of memory"),
        ("backup", "exit 2", "backup did not finish"),
        ("runs", "exit 2", "not pruned"),
    ],
)
def test_a_failed_night_is_shown_until_a_good_one(workspace, night_when, command, does, words):
    result = night_when(command, does)
    assert result.code == 2 and words in told(workspace) == told(workspace, "admin")
    assert {role for role in ROLES if told(workspace, role)} == {"analyst", "admin"}
    assert asked_for_health(workspace)[:2] == (200, "warning")
    log = (workspace / "nightly.log").read_text()
    assert "backup Parata" in log and ("score Parata" in log) == (command != "check")
    assert "Parata" not in result.out + result.err + told(workspace)
    assert (night_when().code, told(workspace), asked_for_health(workspace)) == (0, "", (200, "ok", []))


def test_a_night_that_is_killed_outright_is_told_from_one_in_progress(workspace):
    stand_in = ("sh", "-c", 'if [ "$0" = score ]; then echo scoring; exec sleep 60; fi')
    script = f"import riskboard, scoring.library.nightly as n; n.RISKBOARD = {stand_in}; riskboard.main()"
    command = [sys.executable, "-c", script, "nightly", "t", "--backups", "b"]
    with subprocess.Popen([*command, "--workspace", workspace], start_new_session=True) as process:
        try:
            wait_for(lambda: (log := workspace / "nightly.log").exists() and "scoring" in log.read_text())
            assert told(workspace) == ""
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert "`riskboard score` was cut short" in told(workspace)


def test_forgetting_a_patient_removes_a_log_that_names_them(workspace):
    (workspace / "nightly.log").write_text("KeyError: 'b'")
    run("forget", "b", workspace=workspace)
    assert not (workspace / "nightly.log").exists()


def test_a_timer_that_stops_or_a_run_that_hangs_is_noticed(workspace):
    assert told(workspace) == ""
    expect_nightly_runs(workspace)
    assert told(workspace) == ""
    long_ago = datetime.now(UTC) - timedelta(hours=27)
    Night(started=long_ago).save(workspace)
    expect_nightly_runs(workspace)
    assert "No nightly run has started since" in told(workspace)
    assert asked_for_health(workspace) == (200, "warning", ["nightly run overdue"])
    Night(started=long_ago, running="score").save(workspace)
    with nightly_lock(workspace, 0):
        assert "still not finished" in told(workspace)


@pytest.mark.parametrize("lost", ["LIVE", "riskboard.sqlite", "runs/*/patients.parquet"])
def test_a_damaged_workspace_is_unhealthy(workspace, lost):
    run("export", "scores", workspace=workspace)
    next(workspace.glob(lost)).write_bytes(b"spoilt")
    assert asked_for_health(workspace) == (503, "failing", ["workspace damaged"])


def test_thinning_keeps_a_run_a_week_then_a_month_and_the_way_back(tmp_path):
    days = ["01-05", "01-20", "02-03", "04-06", "04-07", "04-13", "04-13", "04-14", "04-15", *["04-16"] * 4]
    for day in days:
        load(tmp_path / "w", ROWS, "risk", "--as-of", f"2026-{day}")
    assert run("runs", "prune", "--thin", workspace=tmp_path / "w").code == 0
    left = [(f"{each.manifest.as_of:%m-%d}", each.pruned) for each in all_runs(tmp_path / "w")]
    assert [day for day, pruned in left if pruned] == ["01-05", "02-03", "04-06", "04-13"]
    assert [day for day, pruned in left if not pruned] == ["04-15", *["04-16"] * 3]
    assert load(tmp_path / "w", ROWS, "risk", "--as-of", "2026-05-06").code == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_units_whatever_the_paths(tmp_path):
    odd = tmp_path / 'a "b" 100% $HOME\\'
    assert run("units", odd / "t", "--backups", odd / "b", "--out", tmp_path, workspace=odd / "w").code == 0
    verify = subprocess.run(["systemd-analyze", "verify", *tmp_path.glob("riskboard*")], capture_output=True)
    assert (verify.returncode, verify.stderr) == (0, b"")


def test_the_nightly_units_command_checks_scores_and_backs_up(tmp_path):
    tables, backups, workspace = tmp_path / "the tables", tmp_path / "backups", tmp_path / "w"
    simulate(tables, 1500, end=date(2026, 12, 31), seed=5)
    units = run("units", tables, "--backups", backups, workspace=workspace).out
    [line] = [each for each in units.splitlines() if each.startswith("ExecStart=") and " nightly " in each]
    night = subprocess.run([*shlex.split(line.removeprefix("ExecStart=")), "--model", "casemix-admission"])
    assert night.returncode == 0, (workspace / "nightly.log").read_text()
    [backup] = backups.iterdir()
    assert len(riskboard.patient_list("casemix-admission", cutoff="all", workspace=backup)) > 1000
    assert not list(backup.glob("nightly*"))

    Night(started=datetime.now(UTC), running="score").save(workspace)
    assert told(workspace)
    riskboard.score(tables, model="casemix-admission", workspace=workspace)
    assert told(workspace) == ""
