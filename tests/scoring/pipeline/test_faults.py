import errno
import subprocess
import sys
import threading

import pytest

from scoring.pipeline import score as pipeline
from scoring.queries.lists import ListQuery, list_size
from scoring.queries.scope import EVERYONE
from scoring.runs import publish
from scoring.runs.run import live_run
from scoring.state.marks import Mark, Overrides, mark_patient, overrides
from scoring.stats.cutoffs import Cutoff
from tests.commands import contents, listed, load, run

pytestmark = pytest.mark.threaded

MODEL = "nz-admission"
NEXT_MONTH = ("--as-of", "2025-01-31", "--model", MODEL)
# Ends the process with no clean-up at all, as a kill or a power cut would.
DIE_AT = """
import importlib, os, sys
module, name = sys.argv.pop(1).split(":")
setattr(importlib.import_module(module), name, lambda *_, **__: os._exit(9))
import riskboard
riskboard.main()
"""


def test_a_kill_at_any_step_leaves_the_last_run_served(workspace, small_tables):
    before = listed(workspace, MODEL)
    mark_patient(workspace, Mark("someone", "died", None), "clinician")
    steps = [
        f"scoring.pipeline.score:{name}" for name in ("choose", "write_risks", "known_patients", "publish")
    ]
    for step in [*steps, "scoring.runs.publish:replacing"]:
        command = [
            sys.executable,
            "-c",
            DIE_AT,
            step,
            "score",
            small_tables,
            *NEXT_MONTH,
            "--workspace",
            workspace,
        ]
        assert subprocess.run(command, capture_output=True, check=False).returncode == 9, step
        assert listed(workspace, MODEL).equals(before), step
        assert len(overrides(workspace).marks) == 1
    assert run("score", small_tables, *NEXT_MONTH, workspace=workspace).code == 0
    assert str(live_run(workspace).manifest.as_of) == "2025-01-31"
    assert not (workspace / "scratch").exists()


@pytest.mark.parametrize(("module", "name"), [(pipeline, "write_history"), (publish, "flush")])
def test_a_full_disk_is_named_and_changes_nothing(workspace, small_tables, monkeypatch, module, name):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(workspace)
    monkeypatch.setattr(module, name, no_space)
    result = run("score", small_tables, *NEXT_MONTH, workspace=workspace)
    assert result.code == 2
    assert "is full" in result.err
    assert contents(workspace) == before


def test_a_second_writer_is_turned_away_and_disturbs_nothing(workspace, small_tables):
    with publish.writing(workspace) as scratch:
        (scratch / "work").touch()
        result = run("score", small_tables, *NEXT_MONTH, workspace=workspace)
        assert (scratch / "work").exists()
    assert result.code == 2
    assert "Another command" in result.err


def test_readers_always_see_one_whole_run(tmp_path):
    workspace, stop, seen = tmp_path / "w", threading.Event(), []

    def publish_with(size):
        assert load(workspace, {"patient_id": [f"p{n}" for n in range(size)], "risk": 0.5}).code == 0

    def read():
        while not stop.wait(0.002):
            try:
                live = live_run(workspace)
                found = list_size(live, ListQuery("risk", Cutoff.parse("all"), EVERYONE), Overrides())[0]
                seen.append((found, live.entry("risk").scored))
            except Exception as error:
                seen.append((error, None))

    publish_with(1)
    reader = threading.Thread(target=read)
    reader.start()
    try:
        for size in range(2, 8):
            publish_with(size)
    finally:
        stop.set()
        reader.join()
    assert len(set(seen)) > 1
    assert all(found == scored for found, scored in seen)


def test_a_workspace_that_cannot_be_used_is_named_without_a_traceback(tmp_path):
    rows = {"patient_id": ["a"], "risk": [0.5]}
    load(tmp_path / "good", rows)
    file = tmp_path / "risk.csv"
    for unusable in (file, file / "below"):
        result = run("load-scores", file, "--model", "risk", workspace=unusable)
        assert (result.code, str(unusable) in result.err) == (2, True)
    (tmp_path / "good" / "riskboard.sqlite").write_text("not a database, whatever its name says")
    assert "database cannot be used" in run("list", "--model", "risk", workspace=tmp_path / "good").err
    (tmp_path / "good" / "LIVE").write_text("gone")
    assert "is damaged" in run("list", "--model", "risk", workspace=tmp_path / "good").err


def test_a_closed_pipe_ends_a_list_quietly(tmp_path):
    load(tmp_path / "workspace", {"patient_id": ["a"], "risk": [0.5]})
    command = [
        sys.executable,
        "-m",
        "riskboard",
        "list",
        "--model",
        "risk",
        "--workspace",
        tmp_path / "workspace",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert "Pipe" not in process.stderr.read()
    assert process.returncode == 2
