"""Keeps recently built features, so that models with the same index date share the work."""

from collections import OrderedDict
from collections.abc import Callable, Hashable

import pandas as pd

from scoring.features.query import Columns

LIMIT_BYTES = 512 * 2**20


class FeatureCache:
    def __init__(self) -> None:
        self._builds: OrderedDict[Hashable, tuple[pd.Index, Columns]] = OrderedDict()

    def frame(
        self, key: Hashable, names: list[str], build: Callable[[list[str]], tuple[pd.Index, Columns]]
    ) -> pd.DataFrame:
        """The named columns, building only those not held under this key. The caller gets its own copy."""
        people, columns = self._builds.pop(key, (None, {}))
        missing = [name for name in names if name not in columns]
        if missing or people is None:
            people, built = build(missing)
            columns.update(built)
        self._builds[key] = people, columns
        while self._bytes() > LIMIT_BYTES:
            self._builds.popitem(last=False)
        return pd.DataFrame({name: columns[name] for name in names}, index=people, copy=True)

    def clear(self) -> None:
        self._builds.clear()

    def _bytes(self) -> int:
        return sum(column.nbytes for _, columns in self._builds.values() for column in columns.values())
