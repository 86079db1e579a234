"""Holds tables on disk between steps, as every model's risks at four dates would not fit in memory."""

import tempfile
from collections.abc import Hashable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa


class Spill:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._pieces: dict[Hashable, list[Path]] = {}

    def add(self, key: Hashable, rows: pa.Table | Mapping[str, np.ndarray]) -> None:
        """Appends rows to those held under this key."""
        table = pa.table(rows)
        with (
            tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as file,
            pa.ipc.new_stream(file, table.schema) as writer,
        ):
            writer.write_table(table)
        self._pieces.setdefault(key, []).append(Path(file.name))

    def take(self, key: Hashable) -> pa.Table:
        """Returns the rows held under this key, and deletes their files."""
        tables = []
        for path in self._pieces.pop(key):
            with pa.memory_map(str(path)) as mapped:
                tables.append(pa.ipc.open_stream(mapped).read_all())
            path.unlink()
        return pa.concat_tables(tables)

    def take_arrays(self, key: Hashable) -> dict[str, np.ndarray]:
        table = self.take(key)
        return {name: table[name].to_numpy() for name in table.column_names}
