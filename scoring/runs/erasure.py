"""Removing people's rows from every run and from the database. Callers hold the write lock."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from scoring.background import in_parallel
from scoring.progress import say
from scoring.runs.checksums import Checksum, fault_in, read_checksums
from scoring.runs.durable_files import carry_over, move_into_place, new_file_in, replacing, save_checksums
from scoring.runs.nightly_record import remove_log_naming
from scoring.runs.row_removal import copy_without, count_rows
from scoring.runs.run import cursor, parquet, run_folders
from scoring.runs.run_files import PARSED_COPIES
from scoring.state import erasures

# A run's folder, and a file's path within it.
RunFile = tuple[Path, str]


def erase(workspace: Path, patient_ids: list[str], scratch: Path) -> int:
    """Returns how many rows were erased. The people are off every list from the first step."""
    rows = erasures.rows_held(workspace, patient_ids)
    erasures.begin(workspace, patient_ids)
    remove_log_naming(workspace, patient_ids)
    rows += _erase_from_runs(workspace, patient_ids, scratch)
    erasures.finish(workspace, patient_ids)
    return rows


def finish_interrupted(workspace: Path, scratch: Path) -> None:
    """Completes interrupted erasures.

    Only a keyed hash of each id is stored, so the ids held are searched.
    """
    if not (waiting := erasures.unfinished(workspace)):
        return
    found: dict[str, str] = {}
    seen: set[str] = set()
    for patient_ids in _ids_held(workspace):
        found |= erasures.with_digests(workspace, list(patient_ids - seen), waiting)
        seen |= patient_ids
        if len(found) == len(waiting):
            break
    _erase_from_runs(workspace, list(found.values()), scratch)
    erasures.finish(workspace, list(found.values()), already_gone=waiting - found.keys())
    say("Finished an erasure that had been interrupted.")


def is_held(workspace: Path, patient_id: str) -> bool:
    return bool(erasures.rows_held(workspace, [patient_id])) or any(
        count_rows(path, [patient_id]) for path in _whole_patient_files(workspace)
    )


def _parquet_files(workspace: Path) -> Iterator[RunFile]:
    for folder in run_folders(workspace):
        for path in folder.rglob("*.parquet"):
            yield folder, path.relative_to(folder).as_posix()


def _whole_patient_files(workspace: Path) -> Iterator[Path]:
    for folder, name in _parquet_files(workspace):
        if not fault_in(folder, name, thorough=True) and _has_patients(folder / name):
            yield folder / name


def _has_patients(path: Path) -> bool:
    return "patient_id" in pq.read_schema(path).names


def _ids_held(workspace: Path) -> Iterator[set[str]]:
    yield erasures.ids_held(workspace)
    for path in _whole_patient_files(workspace):
        yield {row[0] for row in cursor().sql(f"SELECT DISTINCT patient_id FROM {parquet(path)}").fetchall()}


def _erase_from_runs(workspace: Path, patient_ids: list[str], scratch: Path) -> int:
    if (workspace / PARSED_COPIES).exists():
        shutil.rmtree(workspace / PARSED_COPIES)
    _delete_damaged(workspace)
    links: dict[tuple[int, int], list[RunFile]] = {}
    for folder, name in _parquet_files(workspace):
        if _has_patients(folder / name):
            status = (folder / name).stat()
            links.setdefault((status.st_dev, status.st_ino), []).append((folder, name))

    def rewrite(files: list[RunFile]) -> tuple[int, Path, list[RunFile]]:
        folder, name = files[0]
        rewritten = new_file_in(scratch)
        return copy_without(folder / name, rewritten, patient_ids), rewritten, files

    erased = 0
    for rows, rewritten, files in in_parallel(rewrite, links.values()):
        if rows:
            _replace(files, rewritten, scratch)
            erased += rows
    for folder in run_folders(workspace):
        _drop_old_checksums(folder, scratch)
    return erased


def _delete_damaged(workspace: Path) -> None:
    """Deletes damaged Parquet files, which cannot be rewritten or shown not to hold the person."""
    files = list(_parquet_files(workspace))
    faults = list(in_parallel(lambda file: fault_in(*file, thorough=True), files))
    for (folder, name), fault in zip(files, faults, strict=True):
        if fault:
            (folder / name).unlink()
            say(
                f"Deleted '{folder / name}', which {fault} and might have held the person. "
                "`riskboard runs` shows which runs are whole."
            )


def _replace(files: list[RunFile], rewritten: Path, scratch: Path) -> None:
    """The new checksum is recorded first, so that a kill between the two steps damages nothing."""
    checksum = Checksum.of(rewritten)
    for folder, name in files:
        if (checksums := read_checksums(folder)) and name in checksums.files:
            both = checksums.files | {name: [*checksums.files[name], checksum]}
            save_checksums(folder, checksums.model_copy(update={"files": both}), scratch)
    first, *others = (folder / name for folder, name in files)
    move_into_place(rewritten, first)
    for other in others:
        with replacing(other, scratch) as link:
            link.unlink()
            carry_over(first, link)


def _drop_old_checksums(folder: Path, scratch: Path) -> None:
    """Keeps only each file's newest checksum, so a restored copy from before the erasure is refused."""
    if (checksums := read_checksums(folder)) and any(len(each) > 1 for each in checksums.files.values()):
        latest = {name: each[-1:] for name, each in checksums.files.items()}
        save_checksums(folder, checksums.model_copy(update={"files": latest}), scratch)
