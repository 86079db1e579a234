"""`riskboard backup FOLDER --keep-days N`: a series of backups that expire, so that none undoes an erasure
for ever."""

import hmac
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from scoring.errors import DamagedError, InputError
from scoring.progress import say
from scoring.runs.backup import LABEL, back_up
from scoring.runs.run import live_run, require_runs
from scoring.state.database import FILE_NAME, database, is_sound


class Label(BaseModel):
    """Marks a folder as one of a workspace's series. Nothing without it is ever deleted."""

    workspace: str
    # A backup that someone has renamed, in order to keep it, leaves the series.
    folder: str
    made: AwareDatetime


def back_up_and_expire(workspace: Path, folder: Path, keep_days: int) -> None:
    """Old backups expire even if the new one fails, which may be for want of the room that they take."""
    require_runs(workspace)
    now, identity = datetime.now(UTC), _identity(workspace)
    label = Label(workspace=identity, folder=f"riskboard-{now:%Y-%m-%d-%H%M%S}", made=now)
    earlier = next(iter(_series(folder, identity)), None)
    try:
        back_up(workspace, folder / label.folder, label=label.model_dump_json(indent=1), earlier=earlier)
    finally:
        newest_good = _expire(folder, identity, before=now - timedelta(keep_days))
    if newest_good != folder / label.folder:
        raise DamagedError(
            f"The backup in '{folder / label.folder}' does not read back whole. Check its disk."
        )


def _identity(workspace: Path) -> str:
    """Neither a copy of the workspace elsewhere, nor another machine's at the same path, has the same."""
    with database(workspace) as connection:
        secret = connection.execute("SELECT secret FROM workspace_key").fetchone()[0]
    # The prefix keeps this apart from the digests of erased ids, which have the same key.
    return hmac.digest(secret, b"backups\0" + bytes(workspace.resolve()), "sha256").hex()


def _series(folder: Path, identity: str) -> dict[Path, datetime]:
    """This workspace's dated backups and when each was made, newest first."""
    labels = {path: _label_of(path) for path in folder.glob("riskboard-*")}
    ours = {path: label.made for path, label in labels.items() if label and label.workspace == identity}
    return dict(sorted(ours.items(), key=lambda each: each[1], reverse=True))


def _expire(folder: Path, identity: str, *, before: datetime) -> Path | None:
    """Deletes the backups made before that time. Returns the newest good one, which stays however old."""
    ours = _series(folder, identity)
    if others := len(list(folder.glob("riskboard-*"))) - len(ours):
        say(f"Other backups there, which do not expire with this workspace's: {others}.")
    newest_good = next(filter(_is_good, ours), None)
    # With no good backup at all, a damaged one may be all that there is to recover from.
    for path in ours if newest_good else ():
        if path != newest_good and ours[path] < before:
            _delete(path)
            say(f"Deleted the expired backup '{path}'.")
    return newest_good


def _label_of(path: Path) -> Label | None:
    try:
        label = Label.model_validate_json((path / LABEL).read_bytes())
    except (OSError, ValidationError):
        return None
    return label if label.folder == path.name and not path.is_symlink() else None


def _is_good(backup: Path) -> bool:
    try:
        run = live_run(backup)
        return bool(run and not run.damage(thorough=True) and is_sound(backup / FILE_NAME))
    except (InputError, OSError):
        return False


def _delete(backup: Path) -> None:
    """The label goes last, so that a deletion that is cut short is finished the next time."""
    for path in backup.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != LABEL:
            path.unlink()
    shutil.rmtree(backup)
