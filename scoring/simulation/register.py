"""The patients and registrations tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scoring.simulation.catalogue import cause_named, names, one_of, texts
from scoring.simulation.cohort import Cohort, numbered
from scoring.simulation.history import NEVER, YEAR, as_dates
from scoring.simulation.places import GPS_PER_PRACTICE

MERGER_MONTH = 30


def patients(rng: np.random.Generator, cohort: Cohort) -> pa.Table:
    people, places = cohort.people, cohort.places
    count = len(people)

    def mostly(values: np.ndarray, missing: float) -> np.ndarray:
        return np.where(rng.random(count) < missing, -1, values)

    groups, ethnicity, female = (
        names()["ethnicities"],
        people["ethnicity"].to_numpy(),
        people["female"].to_numpy(),
    )
    given_names = [group[sex].split() for group in groups for sex in ("male", "female")]
    given = one_of(rng, given_names, 2 * ethnicity + female)
    family = one_of(rng, [group["family"].split() for group in groups], ethnicity)
    latest = places.successor(np.where(_moved(people), people["next_practice"], people["practice"]))
    on_list = people["registered"] & (people["leaves"] >= people["dies"])
    usual_gp = latest * GPS_PER_PRACTICE + rng.integers(GPS_PER_PRACTICE, size=count)
    deprivation = mostly(people["deprivation"].to_numpy(), 0.02)
    return pa.table(
        {
            "patient_id": cohort.ids,
            "name": pc.binary_join_element_wise(given, family, " "),
            # The multiplier shares no factor with the modulus, so the numbers look random and never repeat.
            "record_number": numbered("", (cohort.numbers + 1) * 48_271_363 % 10**9, 9),
            "phone": numbered("07700 900", rng.integers(1000, size=count), 3),  # a range reserved for fiction
            "birth_date": as_dates(people["born"]),
            "sex": texts(["male", "female"], mostly(female, 0.001)),
            "practice": texts(places.practices["id"], np.where(on_list, latest, -1)),
            "usual_gp": texts(places.gps, mostly(np.where(on_list, usual_gp, -1), 0.03)),
            "region": texts(places.practices["region"], latest),
            "postcode": texts(places.postcodes["postcode"], mostly(people["postcode"].to_numpy(), 0.01)),
            "deprivation": pa.array(deprivation, mask=deprivation < 0),
            "ethnicity": texts([group["name"] for group in groups], mostly(ethnicity, 0.04)),
            "death_date": as_dates(people["dies"]),
            "opted_out": rng.random(count) < 0.012,
            "care_home": texts(["no", "yes"], _in_care_home(rng, cohort)),
        }
    )


def registrations(rng: np.random.Generator, cohort: Cohort) -> pa.Table:
    """The merged practice's patients keep its id. One in five of the dead is never taken off the list."""
    people, places = cohort.people, cohort.places
    ends = np.minimum(people["leaves"], np.where(rng.random(len(people)) < 0.2, NEVER, people["dies"]))
    moved = _moved(people)
    after_merger = people["joined"] >= cohort.history.month_starts[MERGER_MONTH]
    practice = np.where(after_merger, places.successor(people["practice"].to_numpy()), people["practice"])
    first = pd.DataFrame(
        {"practice": practice, "start": people["joined"], "end": np.where(moved, people["moves"] - 1, ends)}
    )
    second = pd.DataFrame({"practice": people["next_practice"], "start": people["moves"], "end": ends})
    rows = pd.concat([first[people["registered"]], second[people["registered"] & moved]]).sort_index(
        kind="stable"
    )
    return pa.table(
        {
            "patient_id": cohort.patient_ids(rows.index),
            "practice": texts(places.practices["id"], rows["practice"]),
            "start": as_dates(rows["start"]),
            "end": as_dates(rows["end"]),
        }
    )


def _moved(people: pd.DataFrame) -> pd.Series:
    return people["moves"] <= people["last_seen"]


def _in_care_home(rng: np.random.Generator, cohort: Cohort) -> np.ndarray:
    people, spells = cohort.people, cohort.spells
    age = (people["last_seen"] - people["born"]) / YEAR
    dementia = people.index.isin(spells.loc[spells["cause"] == cause_named("Dementia"), "person"])
    return rng.random(len(people)) < np.interp(age, [70, 85, 100], [0, 0.06, 0.3]) + 0.3 * dementia
