"""Lining up the figures of some rows with all the rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class IdOrder:
    """Patient ids in a fixed order, with which other tables are lined up."""

    def __init__(self, ids: pa.Array) -> None:
        self.ids = ids
        self._found: list[tuple[pa.Array, pa.Array]] = []

    def lined_up(self, table: pa.Table) -> pa.Table:
        """The table's other columns, with a row for each id. It is null where the table lacks that id."""
        theirs = table["patient_id"].combine_chunks().cast(self.ids.type)
        # One run's files often hold the same people, and comparing is far quicker than looking them up again.
        rows = next((rows for seen, rows in self._found if seen.equals(theirs)), None)
        if rows is None:
            rows = pc.index_in(self.ids, theirs)
            self._found = [*self._found[-1:], (theirs, rows)]
        return table.drop_columns("patient_id").take(rows)


def places_among(rows: np.ndarray, length: int) -> np.ndarray:
    """For each of `length` rows, its place among `rows`; -1 for the others."""
    places = np.full(length, -1, np.int32)
    places[rows] = np.arange(len(rows))
    return places


def or_null(places: np.ndarray) -> pa.Array:
    """The positions as an Arrow array with null for -1, so that `take` gives null there."""
    return pa.array(places, mask=places < 0)
