"""Five regions with their networks, practices, hospitals and postcodes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.simulation.catalogue import names

PEOPLE_PER_PRACTICE = 2_500
PRACTICES_PER_NETWORK = 12
PEOPLE_PER_HOSPITAL = 100_000
POSTCODES_PER_PRACTICE = 6
GPS_PER_PRACTICE = 3
REGION_CENTRES = np.array([[0.6, 0], [0, 0.95], [0, 0], [-0.6, 0], [0, -0.95]]) + np.array(
    [54.9, 2.6]
)  # at sea
REGION_EFFECTS = np.array([0.14, -0.04, 0.0, -0.13, 0.04])


@dataclass(frozen=True)
class Places:
    """The last practice has merged into the first. Practice and hospital number n lie in region n % 5."""

    practices: pd.DataFrame
    hospitals: pd.DataFrame
    postcodes: pd.DataFrame
    gps: list[str]

    @property
    def merged(self) -> int:
        return len(self.practices) - 1

    def successor(self, practice: np.ndarray) -> np.ndarray:
        return np.where(practice == self.merged, 0, practice)


def draw_places(rng: np.random.Generator, patients: int) -> Places:
    regions = len(REGION_CENTRES)
    count = regions * max(2, round(patients / PEOPLE_PER_PRACTICE / regions)) + 1
    region = np.arange(count) % regions
    towns = _towns(rng, count)
    centres = REGION_CENTRES[region] + rng.normal(0, [0.11, 0.19], (count, 2))
    points = centres.repeat(POSTCODES_PER_PRACTICE, axis=0)
    points += rng.normal(0, [0.03, 0.05], points.shape)
    postcodes = pd.DataFrame(points.round(4), columns=["latitude", "longitude"])
    postcodes["postcode"] = [
        f"Z{names()['regions'][region[town]][0]}{town // regions + 1} {sector + 1}AA"
        for town in range(count)
        for sector in range(POSTCODES_PER_PRACTICE)
    ]
    size = rng.uniform(0.65, 1.35, count)
    size[-1] = 0.3
    practices = pd.DataFrame(
        {
            "id": [f"P{number + 1:03}" for number in range(count)],
            "name": towns + " " + rng.choice(names()["practice_kinds"], count),
            "region": np.array(names()["regions"])[region],
            "network": _networks(towns),
            "postcode": postcodes["postcode"].to_numpy()[::POSTCODES_PER_PRACTICE],
            "merged_into": [None] * (count - 1) + ["P001"],
            "share": size / size.sum(),
            "deprivation": rng.normal(3, 0.8, count) + 3 * REGION_EFFECTS[region],
            "admission_effect": REGION_EFFECTS[region] + rng.normal(0, 0.1, count),
            "gp_effect": rng.normal(0, 0.1, count),
        }
    )
    hospitals = practices.head(regions * max(1, round(patients / PEOPLE_PER_HOSPITAL / regions))).copy()
    hospitals["id"] = [f"H{number + 1:02}" for number in range(len(hospitals))]
    hospitals["name"] = towns[: len(hospitals)] + " " + rng.choice(names()["hospital_kinds"], len(hospitals))
    family_names = [name for group in names()["ethnicities"] for name in group["family"].split()]
    gps = [
        f"Dr {name}"
        for _ in range(count)
        for name in rng.choice(family_names, GPS_PER_PRACTICE, replace=False)
    ]
    return Places(practices, hospitals, postcodes, gps)


def place_tables(places: Places) -> dict[str, pa.Table]:
    frames = {
        "practices": places.practices[["id", "name", "region", "network", "postcode", "merged_into"]],
        "hospitals": places.hospitals[["id", "name", "region", "postcode"]],
        "postcodes": places.postcodes[["postcode", "latitude", "longitude"]],
    }
    return {name: pa.Table.from_pandas(frame, preserve_index=False) for name, frame in frames.items()}


def _networks(towns: np.ndarray) -> list[str]:
    """Each practice's network, which lies within one region and is named after one of its towns."""
    regions, still_open = len(REGION_CENTRES), len(towns) - 1
    in_a_region = still_open // regions
    # Even a small demo has two in each region, if it has the practices for that.
    networks = regions * max(min(2, in_a_region // 2), round(in_a_region / PRACTICES_PER_NETWORK))
    of_open = [f"{towns[number % networks]} Network" for number in range(still_open)]
    return [*of_open, of_open[0]]


def _towns(rng: np.random.Generator, count: int) -> np.ndarray:
    towns = rng.permutation([start + end for start in names()["town_starts"] for end in names()["town_ends"]])
    rounds, position = np.divmod(np.arange(count), len(towns))
    suffixes = [f" {again + 1}" if again else "" for again in rounds]
    return towns[position] + np.array(suffixes)
