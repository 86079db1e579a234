"""Evaluations are kept in a run, so that backup, rollback and the checksums cover them."""

from pathlib import Path

from scoring.errors import DamagedError, InputError
from scoring.runs.checked_files import WAY_BACK
from scoring.runs.checksums import CHECKSUMS
from scoring.runs.draft import Draft, new_draft
from scoring.runs.durable_files import carry_over
from scoring.runs.evaluations import STORED, Evaluation, evaluations_of
from scoring.runs.publish import publish, writing
from scoring.runs.run import Run, require_live_run, require_runs
from scoring.runs.run_files import EVALUATIONS, MANIFEST, SPARE_MANIFEST

LONGEST_NAME = 80


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"Give the programme a name of 1 to {LONGEST_NAME} characters.")
    return name


def whole_live_run(workspace: Path) -> Run:
    live = require_live_run(workspace)
    if damage := live.damage(thorough=True):
        raise DamagedError(f"Nothing was published. {damage} {WAY_BACK}")
    return live


def write_evaluations(draft: Draft, evaluations: dict[str, Evaluation]) -> None:
    if evaluations:
        draft.file(EVALUATIONS).write_bytes(STORED.dump_json(list(evaluations.values())))


def publish_evaluations(live: Run, scratch: Path, evaluations: dict[str, Evaluation]) -> None:
    """Publishes a run that differs from the live one only in these. The caller holds the write lock."""
    draft = new_draft(live.workspace, scratch, live.manifest.updated(previous_run=live.manifest.run_id), live)
    for name in live.file_names() - {MANIFEST, SPARE_MANIFEST, CHECKSUMS, EVALUATIONS}:
        carry_over(live.folder / name, draft.file(name))
    write_evaluations(draft, evaluations)
    publish(draft)


def withdraw(workspace: Path, name: str) -> None:
    require_runs(workspace)
    with writing(workspace) as scratch:
        live = whole_live_run(workspace)
        evaluations = evaluations_of(live)
        if evaluations.pop(checked_name(name), None) is None:
            published = ", ".join(evaluations) or "none"
            raise InputError(f"No evaluation is published as '{name}'. Published: {published}.")
        publish_evaluations(live, scratch, evaluations)
