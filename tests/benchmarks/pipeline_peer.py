"""The Indiana models as an analyst would run them with pandas, statsmodels and scikit-learn.

Its first run reads, builds inputs, validates in five folds overall and by hospital, fits, and writes today's
scores and last month's. Its repeat run fits nothing, and takes last month's scores from their files. Both
leave out what Riskboard also does: row checks, guards, reasons, longer trends, patients' details and
timelines, counts by place, checksums and the study's analyses.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit
from sklearn.model_selection import StratifiedKFold
from statsmodels.discrete.discrete_model import Logit

from scoring.codes.complaints import classify_complaints
from tests.benchmarks.groups import FIGURES, peer_figures

INDEX, AS_OF, LAST_MONTH = map(pd.Timestamp, ("2008-12-31", "2010-12-31", "2010-11-30"))
NEXT_MONTH = pd.Timestamp("2011-01-31")
THRESHOLDS = range(8, 17)


def read_visits(folder):
    parts = [pyarrow.csv.read_csv(path) for path in sorted(folder.glob("encounters*.csv"))]
    visits = pa.concat_tables(parts).to_pandas(strings_to_categorical=True, date_as_object=False)
    visits["day"] = visits.pop("start").dt.normalize()
    visits = visits.drop_duplicates(["patient_id", "hospital", "day"])
    points = np.radians(pd.read_csv(folder / "postcodes.csv", index_col="postcode"))
    sites = points.loc[
        pd.read_csv(folder / "hospitals.csv", index_col="id").loc[visits.hospital.cat.categories].postcode
    ]
    lat, lon = points.loc[visits.postcode.cat.categories].to_numpy()[visits.postcode.cat.codes].T
    site_lat, site_lon = sites.to_numpy()[visits.hospital.cat.codes].T
    arc = (
        np.sin((lat - site_lat) / 2) ** 2 + np.cos(lat) * np.cos(site_lat) * np.sin((lon - site_lon) / 2) ** 2
    )
    miles = 2 * 3958.8 * np.arcsin(np.sqrt(arc))
    texts = visits.chief_complaint.cat
    found = classify_complaints(list(texts.categories), None)
    syndromes = pd.crosstab(found.complaint, found.grp).reindex(texts.categories, fill_value=0) > 0
    flags = {f"share_{name}": column.to_numpy()[texts.codes] for name, column in syndromes.items()}
    return visits.assign(share_near=miles <= 5, share_far=miles > 20, **flags)


def year_to(visits, day):
    return visits[(visits.day > day - pd.DateOffset(years=1)) & (visits.day <= day)]


def inputs(visits, day):
    patients = year_to(visits, day).groupby("patient_id")
    table = patients[[name for name in visits if name.startswith("share_")]].mean()
    first, born = patients.day.min().dt, patients.birth_date.first().dt
    age = first.year - born.year - (first.month * 100 + first.day < born.month * 100 + born.day)
    bands = pd.get_dummies(pd.cut(age, [-1, 4, 14, 24, 44, 64, 200]), drop_first=True, prefix="age")
    count = patients.size()
    table = table.assign(female=patients.sex.first() == "F", visits=count, squared=count**2 / 100, constant=1)
    return table.join(bands).astype(float)


def fit(design, outcome, start):
    return Logit(outcome, design, check_rank=False).fit(start_params=start, disp=False, maxiter=100).params


def write_scores(out, threshold, risk, previous):
    scores = pd.DataFrame({"risk": risk}).assign(previous=previous)
    scores.assign(percentile=scores.risk.rank(pct=True)).to_parquet(out / f"scores-{threshold}.parquet")


def first_run(folder, out):
    visits = read_visits(folder)
    table, today, last_month = (inputs(visits, day) for day in (INDEX, AS_OF, LAST_MONTH))
    later = (
        visits[visits.day > INDEX].groupby("patient_id").size().reindex(table.index, fill_value=0).to_numpy()
    )
    seen = year_to(visits, INDEX)[["patient_id", "hospital"]].drop_duplicates()
    rows = pd.Series(table.index.get_indexer(seen.patient_id)).groupby(seen.hospital.to_numpy())
    groups = {"all": slice(None)} | {name: each.to_numpy() for name, each in rows}
    design, params = table.to_numpy(), None
    today.to_parquet(out / "inputs.parquet")
    for threshold in THRESHOLDS:
        outcome, held_out = (later >= threshold).astype(float), np.empty(len(later))
        params = fit(design, outcome, params)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(design, outcome):
            held_out[test] = expit(design[test] @ fit(design[train], outcome[train], params))
        held_out = held_out.clip(1e-12, 1 - 1e-12)
        figures = {name: peer_figures(outcome[each], held_out[each]) for name, each in groups.items()}
        pd.DataFrame(figures, FIGURES).T.to_parquet(out / f"groups-{threshold}.parquet")
        np.save(out / f"coefficients-{threshold}.npy", params)
        write_scores(out, threshold, expit(today @ params), expit(last_month @ params))


def repeat_run(folder, out):
    today = inputs(read_visits(folder), NEXT_MONTH)
    today.to_parquet(out / "inputs.parquet")
    for threshold in THRESHOLDS:
        params = np.load(out / f"coefficients-{threshold}.npy")
        previous = pd.read_parquet(out / f"scores-{threshold}.parquet", columns=["risk"]).risk
        write_scores(out, threshold, expit(today @ params), previous)


if __name__ == "__main__":
    which, *folders = sys.argv[1:]
    {"first": first_run, "repeat": repeat_run}[which](*map(Path, folders))
