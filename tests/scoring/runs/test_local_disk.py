from types import SimpleNamespace

import psutil
import pytest

from scoring.runs.local_disk import require_local_disk
from tests.commands import run


@pytest.fixture
def mount(monkeypatch):
    mounts = psutil.disk_partitions(all=True)
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    return lambda path, kind, opts="rw": mounts.append(
        SimpleNamespace(mountpoint=str(path), fstype=kind, opts=opts)
    )


@pytest.mark.parametrize("kind", [("nfs4",), ("cifs",), ("fuse.sshfs",), ("NTFS", "rw,remote")])
@pytest.mark.parametrize(
    "command",
    [["serve"], ["score", "t"], ["nightly", "t", "--backups", "b"], ["load-scores", "f", "--model", "m"]],
)
def test_a_workspace_on_the_network_is_refused_before_anything_is_written(mount, tmp_path, kind, command):
    mount(tmp_path, *kind)
    result = run(*command, workspace=tmp_path / "new" / "w")
    assert (result.code, "network file system" in result.err) == (2, True)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("linked", ["w", "w/riskboard.sqlite"])
def test_a_link_to_the_network_is_followed(mount, tmp_path, linked):
    mount(tmp_path / "share", "nfs")
    (tmp_path / linked).parent.mkdir(exist_ok=True)
    (tmp_path / linked).symlink_to(tmp_path / "share" / "there")
    assert "network file system" in run("score", "t", workspace=tmp_path / "w").err


def test_a_local_disk_inside_or_beside_a_share_is_accepted(mount, tmp_path):
    mount(tmp_path / "share", "nfs")
    mount(tmp_path / "share" / "disk", "ext4")
    require_local_disk(tmp_path / "share" / "disk" / "w")
    require_local_disk(tmp_path / "share2")
    assert "network file system" in run("serve", workspace=tmp_path / "share" / "disk2").err
