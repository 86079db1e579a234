"""The records' patients: their ids, where they are seen, and the groups that they are counted in."""

from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.coverage.people import incomplete_feeds
from scoring.features.last_stay import DISCHARGING_HOSPITAL
from scoring.features.source import FeatureSource
from scoring.pipeline.row_alignment import IdOrder, or_null, places_among
from scoring.validation.groups import Grouping, groupings, with_networks


class ScoredPeople(NamedTuple):
    """Those whom a model scores today, in order."""

    persons: np.ndarray
    order: IdOrder
    # By region, network, practice, hospital and demographic group.
    divisions: list[Grouping]
    # Those of them whose records have no gap.
    complete: np.ndarray


class People:
    """Ids and hospitals by person, worked out once for all models."""

    def __init__(self, source: FeatureSource) -> None:
        self.source = source
        ids = source.records.con.sql("SELECT patient_id FROM people ORDER BY person").to_arrow_table()
        self.ids: pa.Array = ids["patient_id"].combine_chunks().cast(pa.string())
        self.incomplete = incomplete_feeds(source.records.con, source.gaps, source.records.as_of)
        networks = source.records.con.sql("SELECT id, network FROM practices WHERE network IS NOT NULL")
        self._networks: dict[str, str] = dict(networks.fetchall())
        self._hospitals: dict[date, tuple[np.ndarray, pa.Table]] = {}
        self._tested: tuple[pd.Index, pa.Array, list[Grouping]] | None = None
        self._scored: list[ScoredPeople] = []

    def seen_at(self, index: date, persons: np.ndarray) -> pa.Table:
        """Each person's `hospitals` and `specialties`; null for those not seen."""
        if index not in self._hospitals:
            use = self.source.hospital_use(index)
            self._hospitals[index] = use["person"].to_numpy(), use.drop_columns("person").combine_chunks()
        seen, use = self._hospitals[index]
        return use.take(or_null(self.rows_of(seen)[persons]))

    def identified(self, by_person: pa.Table) -> pa.Table:
        patient_ids = self.ids.take(by_person["person"])
        return by_person.drop_columns("person").add_column(0, "patient_id", patient_ids)

    def tested(self, predictions: pd.DataFrame, index: date) -> tuple[pa.Array, list[Grouping]]:
        """The ids and groups of the people in `predictions`.

        The last answer is reused for the same people.
        """
        if self._tested is None or self._tested[0] is not predictions.index:
            patient_ids = self.ids.take(predictions.index.to_numpy())
            self._tested = predictions.index, patient_ids, self._grouped(predictions, index)
        return self._tested[1:]

    def done_fitting(self) -> None:
        """Frees what only the fits needed."""
        self._tested = None
        self._hospitals.clear()
        self.source.cache.clear()

    def _grouped(self, by_person: pd.DataFrame, index: date) -> list[Grouping]:
        if DISCHARGING_HOSPITAL in by_person:
            lists = [[] if pd.isna(each) else [each] for each in by_person[DISCHARGING_HOSPITAL]]
            hospitals = pa.chunked_array([lists], pa.list_(pa.string()))
        else:
            hospitals = self.seen_at(index, by_person.index.to_numpy())["hospitals"]
        columns = dict(by_person.items()) | {"hospitals": pd.arrays.ArrowExtensionArray(hospitals)}
        return list(groupings(with_networks(pd.DataFrame(columns, copy=False), self._networks)))

    @cached_property
    def summary(self) -> pd.DataFrame:
        source = self.source
        names = source.expand(["summary", "demographics", "practice", "region"])
        summary = source.features(source.records.as_of, [name for name in names if not source.lacking(name)])
        source.cache.clear()
        return summary

    @cached_property
    def groups(self) -> list[Grouping]:
        """The groupings of the whole population, with person numbers as their rows."""
        everyone = self.summary.index.to_numpy()
        found = self._grouped(self.summary, self.source.records.as_of)
        return [each._replace(rows=everyone[each.rows]) for each in found]

    def scored(self, persons: np.ndarray) -> ScoredPeople:
        """Many models share a cohort, so the last two answers are reused for the same people."""
        for earlier in self._scored:
            if np.array_equal(earlier.persons, persons):
                return earlier
        complete = persons[self.incomplete.is_null().to_numpy(zero_copy_only=False)[persons]]
        found = ScoredPeople(persons, IdOrder(self.ids.take(persons)), self._divisions(persons), complete)
        self._scored = [*self._scored[-1:], found]
        return found

    def _divisions(self, persons: np.ndarray) -> list[Grouping]:
        rows_of, divisions = self.rows_of(persons), []
        for each in self.groups:
            rows = rows_of.take(each.rows)
            among = np.flatnonzero(rows >= 0)
            divisions.append(each._replace(rows=rows.take(among), codes=each.codes.take(among)))
        return divisions

    def rows_of(self, persons: np.ndarray) -> np.ndarray:
        """By person, their position among these; -1 for everyone else."""
        return places_among(persons, len(self.ids))
