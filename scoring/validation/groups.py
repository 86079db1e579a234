"""Who belongs to each region, practice, hospital and demographic group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

UNITS = ("region", "practice", "hospital")
DEMOGRAPHICS = ("age", "sex", "ethnicity", "deprivation")
AGE_BANDS = {"0-17": 0, "18-44": 18, "45-64": 45, "65-74": 65, "75-84": 75, "85+": 85}
UNKNOWN = "Unknown"


class Grouping(NamedTuple):
    """Row `rows[i]` (a position) is in group `labels[codes[i]]`. A patient may be in several hospitals."""

    by: str
    labels: list[str]
    rows: np.ndarray
    codes: np.ndarray


def groupings(people: pd.DataFrame) -> Iterator[Grouping]:
    """Everyone together, then each way of dividing them that the columns allow. No group is empty."""
    everyone = np.arange(len(people))
    if len(people):
        yield Grouping("all", ["all"], everyone, np.zeros(len(people), np.intp))
    for by in (*UNITS, *DEMOGRAPHICS):
        if by == "hospital" and "hospitals" in people:
            rows, values = _memberships(people["hospitals"])
        elif by in people:
            rows, values = everyone, people[by]
        else:
            continue
        codes, labels = _encode(_age_bands(values) if by == "age" else values)
        if not labels:
            continue
        known = codes >= 0
        if by in DEMOGRAPHICS and not known.all():
            labels = labels if UNKNOWN in labels else [*labels, UNKNOWN]
            yield Grouping(by, labels, rows, np.where(known, codes, labels.index(UNKNOWN)))
        else:
            yield Grouping(by, labels, rows[known], codes[known])


def _memberships(hospitals: pd.Series) -> tuple[np.ndarray, pd.Series]:
    lists = pa.array(hospitals, type=pa.list_(pa.string()), from_pandas=True)
    names = pc.list_flatten(lists).dictionary_encode().to_pandas()
    return pc.list_parent_indices(lists).to_numpy(), names


def _age_bands(age: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(age):
        return age
    return pd.cut(age.astype(float), [*AGE_BANDS.values(), np.inf], right=False, labels=list(AGE_BANDS))


def _encode(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, distinct = pd.factorize(values)
    order = np.argsort(np.asarray(distinct), kind="stable")
    labels = [f"{each:g}" if isinstance(each, float | np.floating) else str(each) for each in distinct[order]]
    return np.append(np.argsort(order), -1)[codes], labels
