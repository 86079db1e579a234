"""Refusing a workspace on a network file system.

SQLite's write-ahead log needs memory that all its users share, and our own locks need the kernel's. Over a
network either can fail unseen, and corrupt the reviews, erasures and audit log.
"""

from pathlib import Path

import psutil

from scoring.errors import InputError
from scoring.state.database import FILE_NAME

# As the system names them, less any "fuse." prefix. A virtual machine's 9p or virtiofs is not over a network.
NETWORK_TYPES = {
    *("nfs", "nfs4", "cifs", "smb2", "smb3", "smbfs", "afs", "afpfs", "ncpfs", "coda", "webdav", "davfs"),
    *("ceph", "ceph-fuse", "glusterfs", "lustre", "gpfs", "beegfs", "gfs2", "ocfs2", "pvfs2", "panfs"),
    *(
        "sshfs",
        "rclone",
        "s3fs",
        "gcsfuse",
        "blobfuse",
        "blobfuse2",
        "mountpoint-s3",
        "juicefs",
        "gvfsd-fuse",
    ),
}


def require_local_disk(workspace: Path) -> None:
    """The workspace need not exist yet. Its database is checked too, as that may be a link to elsewhere."""
    for path in (workspace, workspace / FILE_NAME):
        if kind := _network_type(path.resolve()):
            raise InputError(
                f"'{path}' is on a network file system ({kind}), where its database could be corrupted. "
                "Move the workspace to a local disk. Tables and backups may stay on the network."
            )


def _network_type(path: Path) -> str | None:
    if path.drive.startswith("\\\\"):
        return "a Windows share"
    mounts = {Path(mount.mountpoint): mount for mount in psutil.disk_partitions(all=True)}
    # The deepest mount holds the path. Of several at one place, the last hides the others.
    mount = next((mounts[folder] for folder in (path, *path.parents) if folder in mounts), None)
    if mount and (mount.fstype.removeprefix("fuse.") in NETWORK_TYPES or "remote" in mount.opts.split(",")):
        return mount.fstype
    return None
