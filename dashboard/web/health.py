"""The address that a monitor polls. Anyone may ask, so its answer is made of fixed words alone."""

import sqlite3
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from dashboard.published import published_run
from dashboard.web.responses import site_of
from scoring.errors import InputError
from scoring.runs.nightly_record import last_night
from scoring.state.database import database


def health(request: Request) -> Response:
    """A failed night is only a warning, with status 200: a load balancer must not drop a working server."""
    workspace = site_of(request).workspace
    try:
        with database(workspace) as connection:
            connection.execute("SELECT 1 FROM accounts LIMIT 1")
        run = published_run(workspace)
        damaged = bool(run and run.damage(thorough=False))
    except (InputError, OSError, sqlite3.Error):
        run, damaged = None, True
    problems = _nightly_problems(workspace)
    if damaged:
        return JSONResponse({"status": "failing", "problems": ["workspace damaged", *problems]}, 503)
    if run is None:
        problems.insert(0, "nothing published")
    return JSONResponse({"status": "warning" if problems else "ok", "problems": problems})


def _nightly_problems(workspace: Path) -> list[str]:
    if not (night := last_night(workspace)):
        return []
    failed = [f"nightly {step} failed" for step in night.failures]
    return [*failed, "nightly run overdue"] if night.overdue else failed
