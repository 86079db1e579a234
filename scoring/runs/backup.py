"""`riskboard backup`: a consistent copy that is itself a workspace, made while people keep working."""

import glob
import shutil
from collections.abc import Callable
from pathlib import Path
from secrets import token_hex

from scoring.errors import DamagedError, InputError
from scoring.runs.checked_files import WAY_BACK
from scoring.runs.checksums import fault_in, read_checksums
from scoring.runs.durable_files import carry_over, flush
from scoring.runs.nightly_record import LOCK, LOG, RECORD
from scoring.runs.publish import OUTSIDE_NOTE, PARTIAL, writing
from scoring.runs.recovery import say_damage
from scoring.runs.run import all_runs, require_live_run
from scoring.runs.run_files import PARSED_COPIES
from scoring.state.database import FILE_NAME, copy_database

# The file that marks a backup as one of a dated series, which expires.
LABEL = "dated-backup.json"
NOT_COPIED = ("scratch", "write.lock", f"{FILE_NAME}*", f"{RECORD}*", LOG, LOCK, LABEL, PARSED_COPIES)

# A device and a file's number on it.
Inode = tuple[int, int]


def back_up(workspace: Path, target: Path, *, label: str | None = None, earlier: Path | None = None) -> None:
    """Copies the workspace. Pruned runs that are the same in the `earlier` backup are linked to it.

    Damage to an older run is reported, and damage to the live run stops the backup.
    """
    require_live_run(workspace)
    if target.exists():
        raise InputError(f"'{target}' already exists. Name a new folder for the backup.")
    require_outside(workspace, target)
    with writing(workspace) as scratch:
        if damage := require_live_run(workspace).damage(thorough=True):
            raise DamagedError(f"No backup was made. {damage} {WAY_BACK}")
        say_damage(workspace, thorough=True)
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = _staging_folder(target.resolve(), scratch)
        skipped = shutil.ignore_patterns(*NOT_COPIED)
        copy = _keeping_links(_already_in(earlier, workspace) if earlier else {})
        shutil.copytree(workspace, partial, ignore=skipped, copy_function=copy, dirs_exist_ok=True)
        partial.chmod(0o700)
        copy_database(workspace, partial)
        if label:
            (partial / LABEL).write_text(label, encoding="utf-8")
        for path in [*partial.rglob("*"), partial]:
            flush(path)
        partial.rename(target)
        flush(target.parent)


def require_outside(workspace: Path, target: Path) -> None:
    if target.resolve().is_relative_to(workspace.resolve()):
        raise InputError("A backup inside the workspace would be lost with it. Name a folder elsewhere.")


def keep_from_expiring(workspace: Path) -> None:
    """A dated backup that is served, or scored into, has become a workspace and must not be deleted."""
    if (workspace / LABEL).exists():
        (workspace / LABEL).unlink()


def _already_in(earlier: Path, workspace: Path) -> dict[Inode, Path]:
    """The earlier backup's whole copies of pruned runs' files. These add up, and no page needs them."""
    copies = {}
    for run in all_runs(workspace):
        folder = earlier / "runs" / run.folder.name
        ours, theirs = read_checksums(run.folder), read_checksums(folder)
        if not (run.pruned and ours and theirs):
            continue
        for name, checksums in ours.files.items():
            path = run.folder / name
            # A file with other links is also a later run's, which must not rest on an older backup.
            is_same = checksums == theirs.files.get(name) and path.exists() and path.stat().st_nlink == 1
            if is_same and not fault_in(folder, name, thorough=True):
                copies[_inode(path)] = folder / name
    return copies


def _inode(path: Path) -> Inode:
    status = path.stat()
    return status.st_dev, status.st_ino


def _keeping_links(copies: dict[Inode, Path]) -> Callable[[str, str], None]:
    """A copy function that links to a file's copy, if it has one. So runs share files in the backup too."""

    def copy(source: str, target: str) -> None:
        path = Path(source)
        if first := copies.get(_inode(path)):
            carry_over(first, Path(target))
            return
        shutil.copy2(source, target)
        if path.stat().st_nlink > 1:
            copies[_inode(path)] = Path(target)

    return copy


def _staging_folder(target: Path, scratch: Path) -> Path:
    """The folder to build the backup in.

    It is inside the workspace if that shares the target's disk, so that a kill leaves no records outside it.
    """
    for abandoned in target.parent.glob(f"{glob.escape(target.name)}{PARTIAL}????????"):
        shutil.rmtree(abandoned)
    beside = target.with_name(f"{target.name}{PARTIAL}{token_hex(4)}")
    (scratch / OUTSIDE_NOTE).write_text(str(beside), encoding="utf-8")
    flush(scratch / OUTSIDE_NOTE)
    beside.mkdir(mode=0o700)
    try:
        return beside.rename(scratch / "backup")
    except OSError:
        return beside
