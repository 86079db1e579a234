"""Keeps what was parsed from each large text file, so that the next run need not parse it again.

A copy's key is a keyed hash of the file's every byte, the instructions that parsed it, and the reader's own
code. So a copy is used only where parsing would give the same rows. The key is stored nowhere, and the copy
is encrypted with it: it can be read only by someone who already has the file. That matters because a file
holds rows that a run never keeps, such as those of people who have opted out.
"""

import hashlib
import hmac
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import duckdb
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from scoring.background import in_parallel

# A smaller file is parsed in about the time that it takes to find and check a copy.
SMALLEST_BYTES = 2**20
# No copy is begun unless the disk has this many times the file's size free, since the run needs room too.
ROOM_NEEDED = 20
NONCE_BYTES = 12


class NoCopyError(Exception):
    """There is no copy, or it is damaged. Either way the file is parsed."""


@dataclass(frozen=True)
class Copy:
    """One file's copy, which may not exist yet. It is a folder of numbered pieces."""

    folder: Path
    key: bytes
    original: Path
    state_when_hashed: tuple[int, ...]
    read_only: bool

    def pieces(self) -> range:
        if not (count := len(list(self.folder.glob("*")))):
            raise NoCopyError
        return range(count)

    def read(self, piece: int, of: range) -> bytes:
        try:
            stored = memoryview((self.folder / str(piece)).read_bytes())
            return AESGCM(self.key).decrypt(stored[:NONCE_BYTES], stored[NONCE_BYTES:], _place(piece, of))
        except (OSError, ValueError, InvalidTag):
            raise NoCopyError from None

    def write(self, of: range, content: Callable[[int], bytes]) -> None:
        """Keeps `content(piece)` for each piece. Failing to is no reason to stop a run."""

        def write_piece(piece: int) -> None:
            nonce = os.urandom(NONCE_BYTES)
            sealed = AESGCM(self.key).encrypt(nonce, content(piece), _place(piece, of))
            (self.folder / str(piece)).write_bytes(nonce + sealed)

        if self.read_only:
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        try:
            self.folder.parent.mkdir(mode=0o700, exist_ok=True)
            has_room = shutil.disk_usage(self.folder.parent).free > ROOM_NEEDED * self.original.stat().st_size
            # If the file was written to while it was being parsed, the rows may not be those of the key.
            if has_room and _state(self.original) == self.state_when_hashed:
                self.folder.mkdir(mode=0o700)
                list(in_parallel(write_piece, of))
        except OSError:
            shutil.rmtree(self.folder, ignore_errors=True)


class ParsedCopies:
    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        """A command that does not hold the workspace's write lock may only read them."""
        self._folder, self._read_only = folder, read_only
        self._wanted: set[Path] = set()

    def of(self, original: Path, instructions: str) -> Copy | None:
        """The copy of a file as `instructions` parse it. None if the file is too small to be worth one."""
        state = _state(original)
        if original.stat().st_size < SMALLEST_BYTES:
            return None
        context = _reader_digest() + instructions.encode()
        with original.open("rb") as stream:
            key = hashlib.file_digest(stream, lambda: hmac.new(context, digestmod="sha256")).digest()
        folder = self._folder / hashlib.sha256(key).hexdigest()
        self._wanted.add(folder)
        return Copy(folder, key, original, state, self._read_only)

    def prune(self) -> None:
        """Deletes every copy that was not asked for, so that only those of one extract are ever kept."""
        with suppress(OSError):
            for folder in set(self._folder.iterdir()) - self._wanted:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def keeping_copies(folder: Path) -> Iterator[ParsedCopies]:
    """Prunes them afterwards even if reading fails, so that failed runs cannot fill the disk."""
    copies = ParsedCopies(folder)
    try:
        yield copies
    finally:
        copies.prune()


@cache
def _reader_digest() -> bytes:
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join([duckdb.__version__.encode(), sys.version.encode(), *code])).digest()


def _place(piece: int, of: range) -> bytes:
    """Sealed with each piece, so that one which is missing or out of order is noticed."""
    return f"{piece} of {len(of)}".encode()


def _state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
