"""A workspace of simulated patients, made once and kept until it is out of date."""

from datetime import date, timedelta
from pathlib import Path

from scoring.errors import InputError
from scoring.pipeline.request import Request
from scoring.progress import step
from scoring.runs.run import Run, live_run

PATIENTS = 50_000
TABLES = "simulated-tables"


def prepare_demo(workspace: Path, patients: int | None) -> Run:
    live, size_file = live_run(workspace), workspace / "simulated-patients.txt"
    if live and not live.manifest.simulated:
        raise InputError(
            f"'{workspace}' holds real data, and the demo needs no sign-in. Use another --workspace."
        )
    last_month_end = date.today().replace(day=1) - timedelta(days=1)
    size = int(size_file.read_text(encoding="utf-8")) if size_file.exists() else None
    if live and live.manifest.as_of >= last_month_end and patients in (None, size):
        return live

    from scoring.pipeline.score import score_tables
    from scoring.simulation.simulate import simulate

    size = patients or size or PATIENTS
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    with step(f"Simulating {size:,} people over five years"):
        simulate(workspace / TABLES, size, end=last_month_end)
    run = score_tables(
        Request(
            workspace / TABLES,
            workspace,
            last_month_end,
            refit=True,
            accept_changes=True,
            example_programme=True,
        )
    )
    size_file.write_text(str(size), encoding="utf-8")
    return run
