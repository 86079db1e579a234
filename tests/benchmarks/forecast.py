"""How often the interval of expected admissions holds the number who were then admitted.

python -m tests.benchmarks.forecast [MEPS_FOLDER]
"""

import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import riskboard
from dashboard.access.disclosure import Disclosure
from dashboard.access.forecast import forecast
from dashboard.access.results import Results
from scoring.features.source import FeatureSource
from scoring.records.load import load_records
from scoring.runs.run import require_live_run
from scoring.simulation.simulate import simulate
from scoring.stats.rates import drift_after, forecast_interval

MODEL = "emergency-admission"
DEMOS, DEMO_PEOPLE, MEPS_SPLITS = 6, 30_000, 5


def admitted(encounters, year):
    emergencies = encounters[(encounters["setting"] == "inpatient") & (encounters["urgency"] == "emergency")]
    return emergencies["patient_id"][pd.to_datetime(emergencies["start"]).dt.year == year]


def on_the_demo(folder, seed):
    """A manager's figures a year before the tables end, against that year's rows."""
    tables, workspace = folder / "tables", folder / "workspace"
    simulate(tables, DEMO_PEOPLE, end=date(2025, 12, 31), seed=seed)
    riskboard.score(tables, as_of="2024-12-31", model=MODEL, workspace=workspace)
    run = require_live_run(workspace)
    # A list would leave out those who died during the year, who are in the forecast.
    people = run.table(MODEL, "scores")[["patient_id"]].merge(run.table(None, "patients"))
    people = people.assign(all="all", network=people["practice"].map(run.manifest.practice_networks))
    people["admitted"] = people["patient_id"].isin(
        admitted(pd.read_parquet(tables / "encounters.parquet"), 2025)
    )
    results = Results(run, MODEL, Disclosure(exact=False))
    for by in ("all", "region", "network", "practice"):
        table, _ = forecast(results, by)
        yield table.assign(by=by, admitted=table["group"].map(people.groupby(by)["admitted"].sum()))


def on_meps(folder, meps, seed):
    """MEPS has one year of outcomes, so a model fitted and checked on half its people forecasts the rest."""
    frames = {path.name: pd.read_csv(path, dtype=str) for path in meps.glob("*.csv.gz")}
    patients = frames["patients.csv.gz"]["patient_id"]
    half = patients.sample(frac=0.5, random_state=seed)
    halves = {"one": half, "other": patients.drop(half.index)}
    for name, ids in halves.items():
        (folder / name).mkdir()
        for file, frame in frames.items():
            frame[frame["patient_id"].isin(ids)].to_csv(folder / name / file.removesuffix(".gz"), index=False)
    for fitted_on, held_out in (("one", "other"), ("other", "one")):
        workspace = folder / f"workspace-{fitted_on}"
        riskboard.score(folder / fitted_on, as_of="2018-12-31", model=MODEL, workspace=workspace)
        check = riskboard.validation(MODEL, by="region", workspace=workspace)
        dispersion = check["variance"][0] / check["expected"][0]
        drift = max(
            drift_after(rows["observed"].to_numpy(), rows["expected"].to_numpy(), dispersion)
            for rows in (check[:1], check[1:])
        )
        model = require_live_run(workspace).model(MODEL)
        records = load_records(folder / held_out, folder / f"scratch-{held_out}", date(2018, 12, 31))
        inputs = FeatureSource(records).features(
            date(2017, 12, 31), [*model.inputs, "region"], history_months=12
        )
        ids = records.con.sql("SELECT patient_id FROM people ORDER BY person").df()["patient_id"][
            inputs.index
        ]
        people = inputs[["region"]].assign(
            forecast=model.predict(inputs).risk,
            admitted=ids.isin(admitted(frames["encounters.csv.gz"], 2018)).to_numpy(),
        )
        table = people.groupby("region", observed=True).sum()
        low, high = forecast_interval(table["forecast"].to_numpy(), dispersion, drift)
        yield table.assign(by="MEPS region", forecast_low=low, forecast_high=high)


def main():
    tables = []
    for seed in range(MEPS_SPLITS if sys.argv[1:] else DEMOS):
        with TemporaryDirectory() as folder:
            found = (
                on_meps(Path(folder), Path(sys.argv[1]), seed)
                if sys.argv[1:]
                else on_the_demo(Path(folder), seed)
            )
            tables += found
    for by, rows in pd.concat(tables).dropna(subset="forecast_low").groupby("by", sort=False):
        held = rows["admitted"].between(rows["forecast_low"], rows["forecast_high"]).sum()
        width = ((rows["forecast_high"] - rows["forecast_low"]) / 2 / rows["forecast"]).median()
        ratio = rows["admitted"].sum() / rows["forecast"].sum()
        print(f"{by}: held {held} of {len(rows)}; half-width {width:.0%}; admitted / expected {ratio:.3f}")


if __name__ == "__main__":
    main()
