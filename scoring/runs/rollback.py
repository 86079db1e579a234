"""`riskboard runs rollback`: serving an earlier run's scores again."""

from pathlib import Path

from scoring.errors import DamagedError, InputError
from scoring.progress import say
from scoring.runs.changed_networks import drop_changed_networks
from scoring.runs.draft import draft_from
from scoring.runs.patient_index import write_patient_index
from scoring.runs.publish import publish, writing
from scoring.runs.recovery import last_live_folder, last_live_run, salvage
from scoring.runs.run import Run, cursor, lineage, live_folder, read_run, require_runs, run_folders
from scoring.runs.run_files import PATIENTS, is_derived
from scoring.runs.statuses import with_statuses_of

# About 1 patient in 100 changes practice in a month. Many more than that is a fault in the later extract.
MOST_MOVED, MOST_MOVED_FROM_ONE_PRACTICE, FEWEST_TO_JUDGE = 0.02, 0.1, 5
REGISTRATION = ("practice", "registered", "usual_gp", "region")


def roll_back(workspace: Path, run_id: str | None) -> Run:
    """Publish an earlier run's scores again. Deaths, opt-outs and erasures known since still stand."""
    require_runs(workspace)
    with writing(workspace) as scratch:
        live = last_live_run(workspace)
        earlier = _named(workspace, run_id, scratch) if run_id else _the_one_before(workspace, live, scratch)
        draft = draft_from(earlier, scratch)
        patients = f"FROM {earlier.source('patients')}"
        if live and _has_believable_moves(live, earlier):
            patients = _with_registrations_of(live, earlier)
            draft = draft.with_manifest(practices=draft.manifest.practices | live.manifest.practices)
            for model_id in draft.manifest.models:
                drop_changed_networks(draft, model_id, earlier.manifest)
        latest = last_live_folder(workspace)
        return publish(write_patient_index(draft, with_statuses_of(latest, patients, workspace)))


def _named(workspace: Path, run_id: str, scratch: Path) -> Run:
    folder = next((each for each in run_folders(workspace) if each.name == run_id), None)
    if folder is None:
        raise InputError(f"There is no run '{run_id}'. `riskboard runs` lists them.")
    return _servable(read_run(folder), scratch)


def _the_one_before(workspace: Path, live: Run | None, scratch: Path) -> Run:
    """The most recent earlier run that can be served.

    If the live run is lost, the last one found is tried first.
    """
    served = list(lineage(live))
    try:
        still_live = live is not None and live.folder == live_folder(workspace)
    except DamagedError:
        still_live = False
    candidates = served[1:] if still_live else served
    if live and still_live and live.damage(thorough=True):
        candidates.append(live)  # Whole copies of its damaged files may yet be found.
    elif still_live and not candidates:
        raise InputError("There is no earlier run. `riskboard runs` lists them.")
    for run in candidates:
        try:
            return _servable(run, scratch)
        except DamagedError as error:
            say(str(error))
    raise DamagedError("No earlier run is whole. Score the tables again, or restore a backup.")


def _servable(run: Run, scratch: Path) -> Run:
    if run.pruned:
        raise InputError(
            f"Run {run.manifest.run_id} was pruned, so it cannot be served. Score its tables again."
        )
    salvaged, lost = salvage(run, scratch)
    if PATIENTS in lost or not all(map(is_derived, lost)):
        raise DamagedError(f"{run.damage(thorough=True)} It cannot be served.")
    return salvaged


def _has_believable_moves(live: Run, earlier: Run) -> bool:
    """Whether so few patients changed practice that the withdrawn run's registrations can be trusted."""
    later = live.manifest.as_of >= earlier.manifest.as_of
    if not later or live.pruned or live.fault(PATIENTS, thorough=True):
        return False
    practices = f"""
        SELECT count(*), count(*) FILTER (live.status IS NULL AND (
            live.registered IS NOT true OR live.practice IS DISTINCT FROM earlier.practice))
        FROM {earlier.source("patients")} AS earlier LEFT JOIN {live.source("patients")} AS live
            ON live.patient_id = earlier.patient_id
        WHERE earlier.in_records AND earlier.registered GROUP BY earlier.practice"""
    counts = cursor().sql(practices).fetchall()
    registered, moved = sum(size for size, _ in counts), sum(left for _, left in counts)
    emptied = any(left > max(FEWEST_TO_JUDGE, MOST_MOVED_FROM_ONE_PRACTICE * size) for size, left in counts)
    if emptied or moved > MOST_MOVED * registered:
        say(
            f"In the withdrawn run, {moved:,} of {registered:,} patients had left or changed practice. "
            f"That is too many to believe, so everyone has the practice they had on {earlier.manifest.as_of}."
        )
        return False
    return True


def _with_registrations_of(live: Run, earlier: Run) -> str:
    latest = ", ".join(
        f"CASE WHEN live.in_records THEN live.{name} ELSE earlier.{name} END AS {name}"
        for name in REGISTRATION
    )
    return (
        f"SELECT earlier.* REPLACE ({latest}) FROM {earlier.source('patients')} AS earlier "
        f"LEFT JOIN {live.source('patients')} AS live ON live.patient_id = earlier.patient_id"
    )
