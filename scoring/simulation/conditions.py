"""Long-term conditions: who gets which, from when and until when."""

import numpy as np
import pandas as pd

from scoring.simulation.catalogue import conditions
from scoring.simulation.history import MONTHS, NEVER, YEAR, History
from scoring.simulation.people import FORMER_SMOKER, SMOKER


def draw_spells(rng: np.random.Generator, people: pd.DataFrame, history: History) -> pd.DataFrame:
    """One row (person, cause, onset, until) per condition present during the history, in order of person."""
    count = len(people)
    # One susceptibility for all of a person's conditions makes them cluster, as real ones do.
    susceptibility = rng.gamma(2, 0.7, count) * (0.7 + 0.1 * people["deprivation"].to_numpy())
    smoked = np.select([people["smoking"] == SMOKER, people["smoking"] == FORMER_SMOKER], [1, 0.5], 0)
    weight = ((people["bmi"].to_numpy() - 27) / 8).clip(-1, 1.5)
    born, female = people["born"].to_numpy(), people["female"].to_numpy()
    spells = []
    for cause, condition in enumerate(conditions().to_dict("records")):
        hazard = condition["by_80"] * susceptibility
        hazard *= condition["smoking"] ** (smoked - 0.3) * condition["obesity"] ** weight
        share_of_life = (rng.exponential(size=count) / hazard) ** (1 / condition["shape"])
        onset = born + YEAR * (condition["from_age"] + (80 - condition["from_age"]) * share_of_life)
        affected = onset <= history.last
        if pd.notna(condition["sex"]):
            affected &= female == (condition["sex"] == "female")
        person = np.flatnonzero(affected)
        began = onset[person].astype(np.int64)
        until = np.full(len(person), NEVER)
        if pd.notna(condition["years"]):
            until = began + rng.gamma(2, condition["years"] * YEAR / 2, len(person)).astype(np.int64)
        spells.append(pd.DataFrame({"person": person, "cause": cause, "onset": began, "until": until}))
    found = pd.concat(spells)
    return found[found["until"] >= history.first].sort_values("person", kind="stable", ignore_index=True)


def spell_weights(spells: pd.DataFrame, column: str) -> np.ndarray:
    return conditions()[column].to_numpy(float)[spells["cause"]]


def monthly_total(spells: pd.DataFrame, column: str, count: int, history: History) -> np.ndarray:
    """Month by person: the sum of a catalogue column over the conditions that they then have."""
    changes = np.zeros((MONTHS + 1, count), np.float32)
    weights = spell_weights(spells, column).astype(np.float32)
    person = spells["person"].to_numpy()
    np.add.at(changes, (history.month_of(spells["onset"]), person), weights)
    np.add.at(changes, (history.month_of(spells["until"]), person), -weights)
    for month in range(1, MONTHS):
        changes[month] += changes[month - 1]
    return changes[:MONTHS].clip(min=0)
