"""Telling whether a file has changed."""

import hashlib
from pathlib import Path


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def file_stamp(path: Path) -> str:
    """Stands in for the hash of a file that is too large to read at every run."""
    status = path.stat()
    return f"{status.st_size} bytes, modified {status.st_mtime_ns}"
