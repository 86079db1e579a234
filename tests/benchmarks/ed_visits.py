"""Three years of a state's ED registrations as CSV, in the proportions of the Indiana study.

The month that follows them is a file of its own, for a repeat run.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

COMPLAINTS = [
    *("chest pain", "abd pain", "cough", "fever", "sob", "headache", "back pain", "n/v", "rash", "toothache"),
    *(
        "fall",
        "ankle injury",
        "etoh",
        "dizzy",
        "sore throat",
        "laceration",
        "mva",
        "flu symptoms",
        "med refill",
    ),
]
DETAILS = ["", "", "", " x2 days", " since last night", ", no fever", " - worse today", " per family"]
DAYS, LATER_DAYS = 1096, 31
NEXT_MONTH = "encounters-2011-01.csv"


def write_ed_visits(folder, in_three_years=7_400_000):
    random, people = np.random.default_rng(14), int(in_three_years / 2.1)
    days = DAYS + LATER_DAYS
    visits = in_three_years * days // DAYS
    age, female = random.integers(0, 90, people), random.random(people) < 0.53
    need = (
        random.lognormal(0, 0.95, people) * np.where((age >= 25) & (age < 45), 1.3, 1) * (1 + 0.15 * female)
    )
    person = random.choice(people, visits, p=need / need.sum())
    home = random.integers(0, 900, people)[person]
    hospital = np.where(random.random(visits) < 0.8, home * 96 // 900, random.integers(0, 96, visits))
    texts = [
        f"{a}{b}{c}" for a in COMPLAINTS for b in ["", *(f", {each}" for each in COMPLAINTS)] for c in DETAILS
    ]
    chance = 1 / random.permutation(np.arange(1.0, len(texts) + 1))
    # One visit a day at most, so that both sides count the same visits.
    day = random.integers(0, days, visits)
    rows = np.flatnonzero(~pd.Index(person * days + day).duplicated())
    rows = rows[np.argsort(day[rows], kind="stable")]
    first = np.datetime64("2008-01-01")
    table = {
        "patient_id": pa.array(10_000_000 + random.permutation(people)).take(person),
        "start": first + (day * 86_400 + random.integers(9, 15, visits) * 3600).astype("timedelta64[s]"),
        "setting": pa.array(["ed"]).take(np.zeros(visits, np.int8)),
        "hospital": pa.array([f"H{n:02}" for n in range(96)]).take(hospital),
        "birth_date": (first - (age * 365 + random.integers(1, 365, people)).astype("timedelta64[D]"))[
            person
        ],
        "sex": pa.array(["M", "F"]).take(female[person].astype(np.int8)),
        "postcode": pa.array([f"Z{n:03}" for n in range(900)]).take(home),
        "chief_complaint": pa.array(texts).take(random.choice(len(texts), visits, p=chance / chance.sum())),
    }
    for name, part in {"encounters.csv": day[rows] < DAYS, NEXT_MONTH: day[rows] >= DAYS}.items():
        pyarrow.csv.write_csv(pa.table(table).take(rows[part]), folder / name)
    grid = np.arange(900)
    places = {
        "postcode": [f"Z{n:03}" for n in grid],
        "latitude": 38 + grid // 9 * 0.03,
        "longitude": grid % 9 * 0.04,
    }
    pd.DataFrame(places).to_csv(folder / "postcodes.csv", index=False)
    sites = {
        "id": [f"H{n:02}" for n in range(96)],
        "postcode": [f"Z{n * 900 // 96 + 4:03}" for n in range(96)],
    }
    pd.DataFrame(sites).to_csv(folder / "hospitals.csv", index=False)
