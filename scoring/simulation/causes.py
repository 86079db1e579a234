"""What each contact is for: one of the person's conditions, or a passing illness typical of their age."""

import numpy as np
import pandas as pd

from scoring.simulation.catalogue import conditions, illnesses
from scoring.simulation.conditions import spell_weights
from scoring.simulation.history import YEAR, is_winter

# The weight of all passing illnesses together, against the weights of a person's conditions.
PASSING = {"gp": 1.8, "outpatient": 0.25, "ed": 1.5, "emergency": 1.6, "planned": 0.5}


def draw_causes(
    rng: np.random.Generator, kind: str, contacts: pd.DataFrame, people: pd.DataFrame, spells: pd.DataFrame
) -> np.ndarray:
    person, day = contacts["person"].to_numpy(), contacts["day"].to_numpy()
    cause = draw_conditions(rng, person, day, spells, kind, PASSING[kind])
    passing = np.flatnonzero(cause < 0)
    age = (day[passing] - people["born"].to_numpy()[person[passing]]) / YEAR
    stage, winter = np.digitize(age, [16, 68]), is_winter(day[passing])
    table = illnesses()
    for number, for_age in enumerate([table["child"], 1, table["old"]]):
        for in_winter in (False, True):
            weights = table[kind] * for_age * (table["winter"] if in_winter else 1)
            rows = passing[(stage == number) & (winter == in_winter)]
            cause[rows] = len(conditions()) + rng.choice(len(table), len(rows), p=weights / weights.sum())
    return cause


def draw_conditions(
    rng: np.random.Generator,
    person: np.ndarray,
    day: np.ndarray,
    spells: pd.DataFrame,
    column: str,
    none: float,
) -> np.ndarray:
    """A condition that each person has on the day, weighted by a catalogue column; -1 has weight `none`."""
    edges = np.concatenate([[0], spell_weights(spells, column).cumsum()])
    owner, condition, onset, until = (
        spells[name].to_numpy() for name in ("person", "cause", "onset", "until")
    )
    bounds = edges[np.searchsorted(owner, np.arange(person.max(initial=0) + 2))]
    cause = np.full(len(person), -1)
    rows = np.arange(len(person))
    for _ in range(4):  # draw again for those who drew a condition that is past or yet to come
        low, high = bounds[person[rows]], bounds[person[rows] + 1]
        point = low + rng.random(len(rows)) * (high - low + none)
        rows, point = rows[point < high], point[point < high]
        spell = np.searchsorted(edges, point, side="right") - 1
        current = (onset[spell] <= day[rows]) & (day[rows] <= until[spell])
        cause[rows[current]] = condition[spell[current]]
        rows = rows[~current]
    return cause
