"""Who lives in the simulated regions, how they live, and when they come and go."""

import numpy as np
import pandas as pd

from scoring.simulation.catalogue import names
from scoring.simulation.history import NEVER, YEAR, History
from scoring.simulation.places import POSTCODES_PER_PRACTICE, REGION_CENTRES, Places

# Relative numbers by age at the end of the history, counting those who die during it.
PYRAMID_AGES = [0, 20, 35, 60, 75, 85, 95, 102]
PYRAMID_SIZES = [0.9, 0.95, 1.08, 1.08, 0.88, 0.52, 0.12, 0]
NEVER_SMOKED, FORMER_SMOKER, SMOKER = range(3)


def draw_people(rng: np.random.Generator, count: int, places: Places, history: History) -> pd.DataFrame:
    """One row a person. `arrives` and `leaves` bound the days on which the regions record their care."""
    years = np.arange(PYRAMID_AGES[-1])
    sizes = np.interp(years, PYRAMID_AGES, PYRAMID_SIZES)
    age = rng.choice(years, count, p=sizes / sizes.sum()) + rng.random(count)
    born = history.last - (age * YEAR).astype(np.int64)

    mobility = np.where((age > 18) & (age < 42), 1.7, np.where(age > 65, 0.35, 0.9))
    newcomer = rng.random(count) < 0.11 * mobility
    arrives = np.maximum(
        born, np.where(newcomer, rng.integers(history.first, history.last + 1, count), -NEVER)
    )
    watched_from = np.maximum(arrives, history.first)
    leaves = watched_from + 30 + (rng.exponential(55 * YEAR, count) / mobility).astype(np.int64)
    moves = watched_from + 30 + (rng.exponential(40 * YEAR, count) / mobility).astype(np.int64)
    joined_earlier = history.first - 1 - rng.exponential(12 * YEAR, count).astype(np.int64)
    joined = np.maximum(born, np.where(arrives >= history.first, arrives, joined_earlier))

    practices, regions = len(places.practices), len(REGION_CENTRES)
    practice = rng.choice(practices, count, p=places.practices["share"])
    open_practices = practices - 1
    steps = regions * rng.integers(1, open_practices // regions, count)  # another practice in the same region
    hospitals_per_region = len(places.hospitals) // regions
    deprivation = places.practices["deprivation"].to_numpy()[practice] + rng.normal(0, 1.3, count)
    deprivation = deprivation.round().clip(1, 5).astype(np.int8)
    habit = rng.random(count) / (0.7 + 0.1 * deprivation)
    return pd.DataFrame(
        {
            "born": born,
            "female": rng.random(count) < np.interp(age, [60, 100], [0.495, 0.68]),
            "ethnicity": rng.choice(
                len(names()["ethnicities"]), count, p=[group["share"] for group in names()["ethnicities"]]
            ),
            "deprivation": deprivation,
            "smoking": np.select([habit < 0.16, habit < 0.42], [SMOKER, FORMER_SMOKER], NEVER_SMOKED),
            "bmi": 16 + rng.lognormal(2.2 + 0.03 * deprivation, 0.42, count).clip(max=42),
            "alcohol": np.where(rng.random(count) < 0.22, 0, rng.gamma(1.3, 6, count)),
            "registered": rng.random(count) > 0.02,
            "joined": joined,
            "arrives": watched_from,
            "leaves": np.where(leaves < history.last, leaves, NEVER),
            "moves": np.where(moves <= np.minimum(leaves, history.last), moves, NEVER),
            "practice": practice,
            "next_practice": (places.successor(practice) + steps) % open_practices,
            "postcode": practice * POSTCODES_PER_PRACTICE + rng.integers(POSTCODES_PER_PRACTICE, size=count),
            "hospital": practice % regions + regions * (practice // regions % hospitals_per_region),
        }
    )
