"""`riskboard runs prune`: slimming old runs to what trends and monitoring need."""

from itertools import islice
from pathlib import Path

from scoring.runs.checksums import Checksums, read_checksums
from scoring.runs.durable_files import save_checksums
from scoring.runs.publish import writing
from scoring.runs.recovery import last_live_run
from scoring.runs.run import Run, all_runs, lineage, require_runs, run_folders
from scoring.runs.run_files import PATIENTS, is_bulky

# Longer than the month that "New" and "Rising" look back, so that they still find a run near its start.
WEEKLY_DAYS = 60


def prune(workspace: Path, keep: int, *, thin: bool = False) -> int:
    """Slim every run that nobody is likely to go back to. Returns how many are now slim."""
    require_runs(workspace)
    with writing(workspace) as scratch:
        kept = _worth_keeping(workspace, keep)
        pruned = [folder for folder in run_folders(workspace) if folder not in kept]
        for folder in _surplus(workspace, kept) if thin else ():
            folder.rename(scratch / folder.name)  # It goes in one step, so a kill leaves no half of a run.
            pruned.remove(folder)
        for folder in pruned:
            _slim(folder, scratch)
        return len(pruned)


def _worth_keeping(workspace: Path, keep: int) -> set[Path]:
    """The runs last published, those last served, and the latest by date, which a rollback may have left."""
    served = list(lineage(last_live_run(workspace)))
    # A damaged run cannot be rolled back to, so it does not count among those kept.
    whole = (run for run in served if not run.pruned and not run.damage(thorough=True))
    latest = sorted(all_runs(workspace), key=lambda run: run.manifest.as_of)[-1:]
    # Scoring the same extract every night must not use up the way back to the one before it.
    earlier = [run for run in served if run.manifest.as_of < served[0].manifest.as_of and not run.pruned][:1]
    chosen = [*served[:1], *islice(whole, keep), *latest, *earlier]
    return {*run_folders(workspace)[-keep:], *(run.folder for run in chosen)}


def _surplus(workspace: Path, kept: set[Path]) -> list[Path]:
    """The runs once served that are not the first of their month or, if recent, of their week.

    Even pruned, a run for every night would fill a disk.
    """
    served = list(lineage(last_live_run(workspace)))
    firsts: dict[tuple[object, ...], Run] = {}
    # The newest comes first, so of several runs for one date, the last published is the one that stays.
    for run in served:
        if run.damage(thorough=False):
            continue
        for entry in run.manifest.models.values():
            is_recent = (served[0].manifest.as_of - entry.as_of).days <= WEEKLY_DAYS
            week = entry.as_of.isocalendar().week if is_recent else None
            period = (entry.id, entry.as_of.year, entry.as_of.month, week)
            if period not in firsts or entry.as_of < firsts[period].entry(entry.id).as_of:
                firsts[period] = run
    whole = [run for run in served if run.folder in kept]
    compared_with = {entry.previous_list_run for run in whole for entry in run.manifest.models.values()}
    needed = kept | {run.folder for run in firsts.values()}
    return [run.folder for run in served if run.folder not in needed and run.folder.name not in compared_with]


def _slim(folder: Path, scratch: Path) -> None:
    if (checksums := read_checksums(folder)) and not checksums.pruned:
        slim = {name: each for name, each in checksums.files.items() if not is_bulky(name)}
        save_checksums(folder, Checksums(files=slim, pruned=True), scratch)
    # This goes first, as its absence is what marks a run with no checksums as pruned.
    (folder / PATIENTS).unlink(missing_ok=True)
    for path in folder.rglob("*.parquet"):
        if is_bulky(path.name):
            path.unlink()
