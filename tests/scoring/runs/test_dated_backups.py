import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from scoring.runs.backup import LABEL
from tests.commands import listed, load, run

ROWS = {"patient_id": ["a", "b"], "risk": [0.5, 0.4]}


@pytest.fixture
def workspace(tmp_path):
    load(tmp_path / "w", ROWS)
    return tmp_path / "w"


def back_up(workspace):
    return run("backup", workspace.parent / "backups", "--keep-days", 14, workspace=workspace)


def made_earlier(workspace, days):
    """A real dated backup, with its name and label moved back in time."""
    folder = workspace.parent / "backups"
    before = set(folder.glob("*"))
    assert run("backup", folder, "--keep-days", 3650, workspace=workspace).code == 0
    [new] = set(folder.glob("*")) - before
    made = datetime.now(UTC) - timedelta(days)
    old = new.rename(folder / f"riskboard-{made:%Y-%m-%d-%H%M%S}")
    label = json.loads((old / LABEL).read_text()) | {"folder": old.name, "made": made.isoformat()}
    (old / LABEL).write_text(json.dumps(label))
    return old


def spoil(workspace):
    for path in workspace.glob("runs/*/patients.parquet"):
        path.write_bytes(b"spoilt")


def test_an_erased_person_leaves_the_backups_when_they_expire(workspace):
    expired = made_earlier(workspace, 15)
    run("forget", "a", workspace=workspace)
    recent = made_earlier(workspace, 13)
    assert back_up(workspace).code == 0
    kept = list(expired.parent.iterdir())
    assert len(kept) == 2 and recent in kept
    assert [listed(backup, "risk").patient_id.tolist() for backup in kept] == [["b"], ["b"]]


def test_nothing_is_deleted_that_is_not_this_workspaces_own_dated_backup(workspace, tmp_path):
    folder = tmp_path / "backups"
    renamed = made_earlier(workspace, 20).rename(folder / "riskboard-before-the-upgrade")
    in_use = made_earlier(workspace, 21)
    load(in_use, ROWS)
    (folder / "risk.csv").unlink()
    link = made_earlier(workspace, 22)
    link.symlink_to(link.rename(tmp_path / link.name))
    of_a_copy = made_earlier(shutil.copytree(workspace, tmp_path / "copy"), 23)
    by_hand = folder / "riskboard-2020-01-01-000000"
    run("backup", by_hand, workspace=workspace)
    assert back_up(workspace).code == 0
    assert all((each / "LIVE").exists() for each in (renamed, in_use, link, of_a_copy, by_hand))


def test_the_only_good_backup_outlives_the_limit(workspace):
    older, good, bad_run, bad_database = (made_earlier(workspace, days) for days in (40, 30, 20, 10))
    spoil(bad_run)
    (bad_database / "riskboard.sqlite").write_bytes(b"")
    spoil(workspace)
    assert "No backup was made" in back_up(workspace).err
    assert set(older.parent.iterdir()) == {good, bad_database}


def test_with_no_good_backup_none_is_deleted(workspace):
    old = made_earlier(workspace, 40)
    spoil(old)
    spoil(workspace)
    assert back_up(workspace).code == 2 and old.exists()


def test_backups_share_a_pruned_run_unless_it_has_changed_and_never_a_whole_one(workspace):
    for _ in range(3):
        load(workspace, ROWS)
    run("runs", "prune", workspace=workspace)
    scores = "runs/*/models/risk/scores.parquet"
    first, second = (sorted(made_earlier(workspace, days).glob(scores)) for days in (3, 2))
    assert list(map(Path.samefile, first, second)) == [True, False, False, False]
    run("forget", "a", workspace=workspace)
    third = made_earlier(workspace, 1).glob(scores)
    assert {each for path in third for each in pd.read_parquet(path).patient_id} == {"b"}


def test_a_backup_is_private_and_stores_a_file_that_runs_share_once(workspace):
    load(workspace, ROWS, "second")
    backup = made_earlier(workspace, 1)
    assert not any(path.stat().st_mode & 0o077 for path in [backup.parent, backup, *backup.rglob("*")])
    shared = "runs/*/models/risk/scores.parquet"
    first, second = backup.glob(shared)
    assert first.samefile(second) and not first.samefile(next(workspace.glob(shared)))
