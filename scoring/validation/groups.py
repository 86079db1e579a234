"""Who belongs to each region, network, practice, hospital and demographic group."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

UNITS = ("region", "network", "practice", "hospital")
DEMOGRAPHICS = ("age", "sex", "ethnicity", "deprivation")
AGE_BANDS = {"0-17": 0, "18-44": 18, "45-64": 45, "65-74": 65, "75-84": 75, "85+": 85}
UNKNOWN = "Unknown"
MOST_DEPRIVATION_LEVELS = 10
FIFTHS = ["Fifth 1 (lowest scores)", "Fifth 2", "Fifth 3", "Fifth 4", "Fifth 5 (highest scores)"]


class Grouping(NamedTuple):
    """Row `rows[i]` (a position) is in group `labels[codes[i]]`. A patient may be in several hospitals."""

    by: str
    labels: list[str]
    rows: np.ndarray
    codes: np.ndarray


def with_networks(people: pd.DataFrame, practice_networks: Mapping[str, str]) -> pd.DataFrame:
    """The table with each person's `network`, which is their practice's, if any practice has one."""
    if not practice_networks or "practice" not in people:
        return people
    return people.assign(network=people["practice"].astype("category").map(practice_networks))


def groupings(people: pd.DataFrame) -> Iterator[Grouping]:
    """Everyone together, then each way of dividing them that the columns allow. No group is empty."""
    everyone = np.arange(len(people))
    if len(people):
        yield Grouping("all", ["all"], everyone, np.zeros(len(people), np.int32))
    for by in (*UNITS, *DEMOGRAPHICS):
        if by == "hospital" and "hospitals" in people and _holds_lists(people["hospitals"]):
            rows, values = _memberships(people["hospitals"])
        elif by in people:
            rows, values = everyone, people[by]
        else:
            continue
        codes, labels = _encode(_banded(by, values))
        if not labels:
            continue
        known = codes >= 0
        if known.all():
            yield Grouping(by, labels, rows, codes)
        elif by in DEMOGRAPHICS:
            labels = labels if UNKNOWN in labels else [*labels, UNKNOWN]
            yield Grouping(by, labels, rows, np.where(known, codes, labels.index(UNKNOWN)))
        else:
            yield Grouping(by, labels, rows[known], codes[known])


def _memberships(hospitals: pd.Series) -> tuple[np.ndarray, pd.Series]:
    lists = pa.array(hospitals, type=pa.list_(pa.string()), from_pandas=True)
    names = pc.list_flatten(lists).dictionary_encode().to_pandas()
    return pc.list_parent_indices(lists).to_numpy(), names


def _holds_lists(column: pd.Series) -> bool:
    """Whether a column holds lists. A scores file may have a plain input of the same name."""
    known = np.flatnonzero(column.notna())
    return len(known) > 0 and pd.api.types.is_list_like(column.iloc[known[0]])


def _banded(by: str, values: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values):
        return values
    if by == "age":
        return pd.cut(
            values.astype(float), [*AGE_BANDS.values(), np.inf], right=False, labels=list(AGE_BANDS)
        )
    if by == "deprivation" and values.nunique() > MOST_DEPRIVATION_LEVELS:
        # A score, which may run either way.
        return pd.cut(values.astype(float).rank(pct=True), np.linspace(0, 1, 6), labels=FIFTHS)
    return values


def _encode(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, distinct = pd.factorize(values)
    order = np.argsort(np.asarray(distinct), kind="stable")
    labels = [f"{each:g}" if isinstance(each, float | np.floating) else str(each) for each in distinct[order]]
    return np.append(np.argsort(order), -1).astype(np.int32)[codes], labels
