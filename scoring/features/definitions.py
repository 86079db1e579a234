"""Identifies each feature's definition by the values that it gives on a small, fixed extract.

The extract, assets/probe, goes through the same reading, record building and SQL as a site's tables. So
any change to them that moves a feature changes its digest, and rewording or rewriting them does not.
Never change its rows, since every frozen model holds digests of them. To exercise a new feature, add
rows or columns that leave the other features' values as they are.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from assets import ASSETS
from scoring.criteria.files import CriterionError
from scoring.criteria.language import Criterion
from scoring.features.feature import Feature
from scoring.features.source import FeatureSource
from scoring.records.load import load_records

# The records run on past the index date, so that a feature which came to see the future would move.
PROBE_INDEX, PROBE_END = date(2024, 12, 31), date(2025, 3, 31)
DIGEST_LENGTH = 10
# Values are compared in thousandths, as their last bits can differ between machines.
STEPS = 1000


@cache
def source_digest() -> str:
    """A hash of all the code and lists that features could depend on. If it is unchanged, so are they."""
    packages = Path(__file__).parents[1]
    paths = sorted([*packages.rglob("*.py"), *(ASSETS / "codes").rglob("*.csv")])
    return _digest(b"".join(path.read_bytes() for path in paths))


def definitions_of(
    features: Iterable[Feature], history_months: int, criteria: Mapping[str, Criterion]
) -> dict[str, str]:
    """Each feature's digest. `criteria` holds those that a recipe defines.

    A site's own code group or test is not in the probe, and takes a shipped one's digest.
    """
    digests, first_of_family = _probed(history_months)
    return {
        each.name: _probed_criterion(criteria[each.name], history_months)
        if each.name in criteria
        else digests.get(each.name) or first_of_family.get(each.family, "")
        for each in features
    }


def probe_values(history_months: int) -> tuple[dict[str, Feature], pd.DataFrame]:
    """The shipped features, and their values for the probe's people."""
    with _probe() as source:
        return source.catalogue, source.features(PROBE_INDEX, source.catalogue, history_months=history_months)


@contextmanager
def _probe() -> Iterator[FeatureSource]:
    with TemporaryDirectory() as scratch:
        records = load_records(ASSETS / "probe", Path(scratch), PROBE_END)
        with records.con:
            yield FeatureSource(records)


@cache
def _probed_criterion(criterion: Criterion, history_months: int) -> str:
    with _probe() as source:
        try:
            source.define("probed", criterion)
        except CriterionError:
            # It names a site's own code group, which code_meanings.py watches.
            return ""
        return values_digest(
            source.features(PROBE_INDEX, ["probed"], history_months=history_months)["probed"]
        )


def values_digest(values: pd.Series) -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        words = [str(value) for value in values]
    else:
        words = [f"{value:.0f}" for value in np.rint(values.to_numpy(dtype=float) * STEPS).tolist()]
    return _digest(",".join(words).encode())


@cache
def _probed(history_months: int) -> tuple[dict[str, str], dict[str, str]]:
    """The digests by feature, and that of the first code group in each family."""
    catalogue, values = probe_values(history_months)
    digests = {name: values_digest(values[name]) for name in catalogue}
    first_of_family: dict[str, str] = {}
    for name, feature in catalogue.items():
        first_of_family.setdefault(feature.family, digests[name])
    return digests, first_of_family


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]
