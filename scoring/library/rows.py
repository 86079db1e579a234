"""What a list, a validation or an export returns: rows that can be printed as they arrive, or collected."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from scoring.library.process import working_on
from scoring.runs.run import cursor
from scoring.spreadsheet import write_queries

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rows:
    workspace: Path
    # SQL queries with the same columns, to be read one after another.
    queries: Sequence[str]

    def print(self) -> None:
        """As CSV. This needs neither pandas nor the memory to hold every row."""
        with working_on(self.workspace):
            write_queries(sys.stdout, cursor(), self.queries)

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        with working_on(self.workspace):
            frames = [cursor().sql(query).df() for query in self.queries]
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
