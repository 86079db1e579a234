"""The simulator's illnesses and names, from assets/simulation.

The figures are model-assembled to look believable; they are not epidemiology. In conditions.csv, the
cumulative hazard of onset rises from `from_age` to `by_80` along a power curve (`shape`), multiplied for
`smoking` and `obesity`; `years` is the mean duration, if it ends; `burden`, `lethal` and `crisis` feed the
hidden states. In both files `gp` to `planned` weight the kinds of contact. In illnesses.csv, `child`, `old`
and `winter` multiply those weights.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from assets import ASSETS

FOLDER = ASSETS / "simulation"


@cache
def conditions() -> pd.DataFrame:
    """Long-term conditions."""
    return pd.read_csv(FOLDER / "conditions.csv")


@cache
def illnesses() -> pd.DataFrame:
    """Passing illnesses and injuries."""
    return pd.read_csv(FOLDER / "illnesses.csv")


@cache
def causes() -> pd.DataFrame:
    """Every reason for a contact. Conditions come first, so a condition's number is also its cause number."""
    both = pd.concat([conditions(), illnesses()], ignore_index=True)
    return both.fillna({"surgery": "", "drugs": ""})


def cause_named(name: str) -> int:
    return causes()["name"].tolist().index(name)


@cache
def names() -> dict[str, Any]:
    return tomllib.loads((FOLDER / "names.toml").read_text(encoding="utf-8"))


def texts(choices: Iterable[str], chosen: ArrayLike) -> pa.Array:
    """The chosen texts, by number; empty where the number is negative."""
    numbers = np.asarray(chosen).astype(np.int64)
    return pa.array(list(choices), pa.string()).take(pa.array(numbers, mask=numbers < 0))


def one_of(rng: np.random.Generator, lists: list[list[str]], which: np.ndarray) -> pa.Array:
    """For each row, a random text from the list that `which` numbers; empty where that is negative."""
    sizes = np.array([len(choices) for choices in lists])
    chosen = (sizes.cumsum() - sizes)[which] + rng.integers(sizes[which])
    return texts((text for choices in lists for text in choices), np.where(which < 0, -1, chosen))
