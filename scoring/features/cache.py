"""Keeps recently built features, so that models with the same index date share the work."""

from collections import OrderedDict
from collections.abc import Callable, Hashable

import pandas as pd

LIMIT_BYTES = 512 * 2**20


class FeatureCache:
    def __init__(self) -> None:
        self._builds: OrderedDict[Hashable, tuple[pd.Index, dict[str, pd.api.extensions.ExtensionArray]]]
        self._builds = OrderedDict()

    def frame(self, key: Hashable, names: list[str], build: Callable[[list[str]], pd.DataFrame]) -> pd.DataFrame:
        """The named columns, building only those not held under this key. The caller gets its own copy."""
        people, columns = self._builds.pop(key, (None, {}))
        missing = [name for name in names if name not in columns]
        if missing or people is None:
            built = build(missing)
            people = built.index
            columns.update({name: built[name].values for name in missing})
        self._builds[key] = people, columns
        while self._bytes() > LIMIT_BYTES:
            self._builds.popitem(last=False)
        return pd.DataFrame({name: columns[name] for name in names}, index=people, copy=True)

    def _bytes(self) -> int:
        return sum(column.nbytes for _, columns in self._builds.values() for column in columns.values())
