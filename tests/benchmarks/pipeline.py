"""7.4 million encounters as CSV to a published run of the nine Indiana models, then a month's more."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd

from scoring.runs.run import live_run
from tests.benchmarks.ed_visits import NEXT_MONTH, write_ed_visits
from tests.benchmarks.measure import DATA, kept, measure_module, print_steps, report

MODELS = [f"--model=indiana-ed-{threshold}" for threshold in range(8, 17)]


def main():
    source = kept("ed-visits-by-month", write_ed_visits)
    with tempfile.TemporaryDirectory(dir=DATA) as scratch:
        out = Path(scratch)
        tables = shutil.copytree(source, out / "tables", ignore=shutil.ignore_patterns(NEXT_MONTH))
        compare("first", "2010-12-31", tables, out)
        shutil.copy(source / NEXT_MONTH, tables)
        compare("repeat", "2011-01-31", tables, out)


def compare(which, as_of, tables, out):
    print(f"  The {which} run")
    ours = measure_module("riskboard", "score", tables, f"--as-of={as_of}", *MODELS, "--workspace", out / "w")
    print_steps(ours)
    peer = measure_module("tests.benchmarks.pipeline_peer", which, tables, out)
    report(ours, {"pandas, statsmodels and scikit-learn": peer})
    for threshold in (8, 16):
        assert_agree(live_run(out / "w"), out, threshold)


def assert_agree(run, out, threshold):
    model = f"indiana-ed-{threshold}"
    auc = run.table(model, "groups").auc[0] - pd.read_parquet(out / f"groups-{threshold}.parquet").auc["all"]
    theirs = pd.read_parquet(out / f"scores-{threshold}.parquet").risk.rename(str)
    gaps = (run.table(model, "scores").set_index("patient_id").risk - theirs).abs()
    print(
        f"  {model}: {len(gaps):,} scored; AUCs differ by {auc:+.5f}, risks by {gaps.mean():.6f} on average"
    )
    assert abs(auc) < 0.002
    assert gaps.notna().all()
    assert gaps.mean() < 0.001
