"""Change is measured over about a month, however often a site runs."""

import shutil

import pandas as pd

from scoring.runs.prune import prune
from scoring.runs.run import live_run
from tests.commands import listed, run

MODEL, CUTOFF = "nz-admission", "top-10"


def score(tables, workspace, as_of):
    assert run("score", tables, "--as-of", as_of, "--model", MODEL, workspace=workspace).code == 0
    return listed(workspace, MODEL, CUTOFF)


def test_back_filled_months_make_nobody_returning(fitted):
    assert set(listed(fitted, MODEL, CUTOFF).arrival.dropna()) == {"new"}


def test_daily_runs_and_pruning_give_the_monthly_runs_list(small_tables, workspace, tmp_path):
    daily = shutil.copytree(workspace, tmp_path / "daily")
    before = set(listed(workspace, MODEL, CUTOFF).patient_id)
    monthly = score(small_tables, workspace, "2025-01-31")
    assert set(monthly.patient_id[monthly.arrival == "new"]) == set(monthly.patient_id) - before != set()
    assert (monthly.change == "rising").any()

    # Pruning spares the date before the live one, so it takes two more for December's run to go.
    for day in ("2025-01-29", "2025-01-30"):
        score(small_tables, daily, day)
    assert prune(daily, keep=1)
    pd.testing.assert_frame_equal(score(small_tables, daily, "2025-01-31"), monthly)


def test_after_a_long_gap_change_is_still_over_a_month(small_tables, workspace):
    before = set(listed(workspace, MODEL, CUTOFF).patient_id)
    now = score(small_tables, workspace, "2025-04-30")
    assert str(live_run(workspace).entry(MODEL).change_since) == "2025-03-31"
    # Nobody saw a list in between, so all who have joined since the last one are new.
    assert set(now.patient_id[now.arrival == "new"]) == set(now.patient_id) - before
