"""Sham programmes, and the same with a planted effect, for docs/evaluation.md.

    python -m tests.benchmarks.shams demo [REPEATS]
    python -m tests.benchmarks.shams DATA [REPEATS]

DATA is the folder that holds meps-2017-2018 and meps-scores.csv.gz.
"""

import sys
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import riskboard
from scoring.dates import add_months
from scoring.evaluation.compare import compare
from scoring.evaluation.enrolments import Programme
from scoring.evaluation.shams import after_a_first_emergency, random_third
from scoring.features.source import FeatureSource
from scoring.pipeline.demo import PATIENTS
from scoring.records.load import load_records
from scoring.runs.run import require_live_run
from scoring.simulation.simulate import simulate

OUTCOMES = ["emergency_admissions", "ed_visits", "bed_days"]
PREVENTED = 0.2
MODEL = "emergency-admission"


def schemes(source, scores):
    """Who could be enrolled in each way, with a year of records still to come."""
    day = add_months(source.records.as_of, -12)
    top_ids = scores.nlargest(len(scores) // 20, "risk").patient_id
    return {
        "first emergency": after_a_first_emergency(source, add_months(day, -12), day),
        "top 5%": pd.DataFrame({"patient_id": sorted(top_ids), "date": pd.Timestamp(day)}),
    }


def meps(data, scratch):
    """Its first year is too short to fit a model on, so the top 5% are by the out-of-fold risks supplied."""
    source = FeatureSource(load_records(data / "meps-2017-2018", scratch, date(2018, 12, 31)))
    scores = pd.read_csv(data / "meps-scores.csv.gz", dtype={"patient_id": str})
    return source, schemes(source, scores)


def demo(scratch, people=PATIENTS, end=date(2026, 12, 31)):
    """The top 5% are by Riskboard's own model. The evaluation is not given its risks."""
    tables, workspace = scratch / "tables", scratch / "workspace"
    simulate(tables, people, end=end)
    riskboard.score(tables, as_of=add_months(end, -12), model=MODEL, workspace=workspace)
    # A list would leave out those who have since died, and so enrol only survivors.
    scores = require_live_run(workspace).table(MODEL, "scores")
    source = FeatureSource(load_records(tables, scratch, end))
    return source, schemes(source, scores)


@contextmanager
def preventing(source, enrolments, share, seed):
    """While it lasts, the records lack this share of the stays and ED visits that followed enrolment."""
    con = source.records.con
    con.register("enrolments", enrolments)
    lot = f"hash(md5(concat(person, setting, start_date, '/{seed}'))) % 1000"
    con.execute(f"""ALTER TABLE contacts RENAME TO every_contact;
        CREATE TABLE contacts AS SELECT contact.* FROM every_contact AS contact JOIN people USING (person)
        LEFT JOIN enrolments USING (patient_id)
        WHERE (setting IN ('inpatient', 'ed') AND start_date > date AND {lot} < {1000 * share}) IS NOT true
        ORDER BY person""")
    try:
        yield
    finally:
        con.execute("DROP TABLE contacts; ALTER TABLE every_contact RENAME TO contacts")


def repeated(source, could_enrol, repeats, prevented=0.0):
    """A row for each repeat and outcome. `before_after` is what the enrolled group alone would show."""
    rows = []
    for seed in range(repeats):
        enrolments = random_third(could_enrol, seed)
        with preventing(source, enrolments, prevented, seed):
            evaluation = compare(source, Programme("sham", enrolments))
        for effect in map(evaluation.effect, OUTCOMES):
            before = [quarter.enrolled for quarter in effect.trend if -4 <= quarter.number < 0]
            rate_before = 100 * sum(each.total for each in before) / sum(each.years for each in before)
            ratios = effect.model_dump(include={"outcome", "rate_ratio", "low", "high"})
            rows.append(
                ratios | {"enrolled": evaluation.enrolled, "before_after": effect.enrolled.rate / rate_before}
            )
    found = pd.DataFrame(rows).astype(dict.fromkeys(["rate_ratio", "low", "high"], float))
    return found.assign(holds_truth=(found.low <= 1 - prevented) & (found.high >= 1 - prevented))


def summary(found):
    return found.groupby("outcome", sort=False).agg(
        enrolled=("enrolled", "mean"),
        estimates=("rate_ratio", "count"),
        mean_ratio=("rate_ratio", "mean"),
        its_error=("rate_ratio", lambda ratios: ratios.std() / np.sqrt(ratios.count())),
        holds_truth=("holds_truth", "mean"),
        before_after=("before_after", "mean"),
    )


if __name__ == "__main__":
    repeats = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    with TemporaryDirectory() as folder, threadpool_limits(1):
        source, ways = demo(Path(folder)) if sys.argv[1] == "demo" else meps(Path(sys.argv[1]), Path(folder))
        for name, could_enrol in ways.items():
            for prevented in (0, PREVENTED):
                print(f"\n{name}, {prevented:.0%} prevented, {repeats} repeats")
                print(
                    summary(repeated(source, could_enrol, repeats, prevented)).round(3).to_string(),
                    flush=True,
                )
