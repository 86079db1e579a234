"""What the shell and sign-in need to know about the published runs."""

from pathlib import Path

from dashboard.viewer import Viewer
from scoring.runs.listing import summarise_runs
from scoring.runs.publish import tidy_after_a_kill
from scoring.runs.run import Run, all_runs, cursor, has_runs, live_run, run_folders


def published_run(workspace: Path) -> Run | None:
    return live_run(workspace)


def start_up_warnings(workspace: Path) -> list[str]:
    """Finishes any interrupted erasure, and returns warnings of an empty or damaged workspace.

    Damage does not stop the server, as mending it needs no restart.
    """
    tidy_after_a_kill(workspace)
    if not has_runs(workspace):
        return [f"Nothing is published in {workspace} yet."]
    return summarise_runs(workspace, thorough=False)[1]


def was_withdrawn(run: Run | None) -> bool:
    """Whether the run that an open tab was drawn from has since been replaced and pruned."""
    return bool(run and run.pruned and run != live_run(run.workspace))


def unknown_grants(account: Viewer, run: Run) -> list[str]:
    """The account's places that the run lacks. A mistyped id would give an empty list."""
    manifest = run.manifest
    return sorted(
        account.practices.difference(manifest.practices)
        | account.networks.difference(manifest.networks)
        | account.hospitals.difference(manifest.hospitals)
    )


def is_simulated(run: Run) -> bool:
    """Whether the run holds only simulated people. A loaded scores file or table may be about real ones."""
    manifest = run.manifest
    return manifest.simulated and all(entry.origin == "records" for entry in manifest.models.values())


def holds_only_simulated_data(workspace: Path) -> bool:
    """Whether every run is simulated. Earlier ones count, as trends, reviews and the audit log use them."""
    runs = all_runs(workspace)
    # A run that cannot be opened may be a real one.
    return 0 < len(runs) == len(run_folders(workspace)) and all(map(is_simulated, runs))


def busiest_practice_and_gp(run: Run) -> tuple[str | None, str | None]:
    """Where the demo's GP works, and who they are."""
    sql = (
        f"SELECT practice, mode(usual_gp) FROM {run.source('patients')} WHERE practice NOT NULL "
        "GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1"
    )
    return next(iter(cursor().execute(sql).fetchall()), (None, None))
