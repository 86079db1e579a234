"""A town whose admissions come from a lasting need and from passing crises, so that high use falls back."""

from datetime import date

import numpy as np
import pandas as pd

from scoring.evaluation.compare import compare
from scoring.evaluation.enrolments import Programme
from scoring.features.source import FeatureSource
from tests.scoring.factories import records_from

FIRST, END = pd.Timestamp("2021-01-01"), pd.Timestamp("2023-12-31")
DAY = pd.Timestamp("2022-12-31")


def town(people=3000, seed=0):
    """The tables `patients` and `encounters`. Stays are two nights long, and never touch."""
    random = np.random.default_rng(seed)
    ids = np.array([f"{number:05}" for number in range(people)])
    age, weeks = random.integers(20, 90, people), (END - FIRST).days // 7
    need = random.gamma(2, 0.5, people) * age / 55
    crises = np.repeat(random.random((people, weeks // 13)) < 0.1, 13, axis=1)
    rate = need[:, None] * np.where(crises, 0.06, 0.008)
    encounters = []
    for setting, nights in [("inpatient", 2), ("ed", 0), ("gp", 0)]:
        person, week = np.nonzero(random.random(rate.shape) < rate)
        start = FIRST + pd.to_timedelta(7 * week + (person % 7) + random.integers(0, 4, len(week)), "D")
        rows = {"patient_id": ids[person], "start": start, "end": start + pd.Timedelta(days=nights)}
        urgency = "emergency" if setting == "inpatient" else None
        encounters.append(pd.DataFrame(rows).assign(setting=setting, urgency=urgency))
    encounters = pd.concat(encounters, ignore_index=True)
    patients = pd.DataFrame(
        {"patient_id": ids, "birth_year": 2022 - age, "sex": random.choice(["f", "m"], people)}
    )
    return {"patients": patients, "encounters": encounters[encounters.end <= END]}


def source_of(tmp_path, tables, settings=None):
    return FeatureSource(records_from(tmp_path, date(2023, 12, 31), settings, **tables))


def stays(tables):
    return tables["encounters"].query("setting == 'inpatient'")


def heavy_users(tables, at_least=2):
    """Everyone with so many stays in 2022, to be enrolled on its last day."""
    counts = stays(tables).query("start.dt.year == 2022").patient_id.value_counts()
    return pd.DataFrame({"patient_id": sorted(counts.index[counts >= at_least]), "date": DAY})


def evaluated(source, enrolments):
    return compare(source, Programme("trial", enrolments))
