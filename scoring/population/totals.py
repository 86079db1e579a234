"""Writes the totals that the Population page adds up, with what each place's ages and sexes would predict."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.features.source import FeatureSource
from scoring.population.segmenter import Segmenter
from scoring.population.use import Use, count_use, plan_counts
from scoring.runs.draft import Draft
from scoring.runs.parquet_files import write_table
from scoring.runs.segments import DEFINITIONS, EVERYONE, PEOPLE, USE, Segmentation

# Under 1, 1 to 4, then five-year bands up to 90 and over.
AGE_BANDS = (1, *range(5, 95, 5))


class PopulationTotals:
    def __init__(self, source: FeatureSource, segments_file: Path) -> None:
        """Compiles the criteria, which has to be done before other threads use the source."""
        self.source = source
        self.segmenter = Segmenter(source, segments_file)
        self.countings, self.not_measured = plan_counts(source)

    def write(self, draft: Draft) -> None:
        """On connections of its own, as it runs while patients are scored."""
        ids = [segment.id for segment in self.segmenter.segments]
        members = self.segmenter.members().to_pandas(strings_to_categorical=True)
        cells = Cells(members, ids)
        _write(draft, PEOPLE, cells.people())
        measures, tables = [], []
        with self.source.records.con.cursor() as con:
            for counting in self.countings:
                table, dispersion = cells.use(count_use(con, counting, self.source.population))
                tables.append(table.assign(measure=counting.measure.id))
                measures.append(counting.measure.model_copy(update={"dispersion": dispersion}))
        if tables:
            _write(draft, USE, pd.concat(tables))
        stored = Segmentation(
            source=self.segmenter.origin,
            segments=self.segmenter.segments,
            measures=measures,
            not_measured=self.not_measured,
            standardised_for=[name for name in ("age", "sex") if members[name].notna().any()],
        )
        draft.file(DEFINITIONS).write_text(stored.model_dump_json(indent=1), encoding="utf-8")


class Cells:
    """People by region, practice and segment. Every column but `largest` can be summed over cells.

    Standardisation is indirect: what is `expected` of someone is the whole population's rate for their age
    band and sex. An unknown age or sex is a group of its own.
    """

    def __init__(self, members: pd.DataFrame, segment_ids: list[str]) -> None:
        self._ids = segment_ids
        self._person, self._segment = members["person"].to_numpy(), members["segment"].to_numpy()
        by_place = members.groupby(["region", "practice"], dropna=False, observed=True)
        self._place, self._places = by_place.ngroup().to_numpy(), by_place.size().index.to_frame(index=False)
        band = pd.cut(members["age"].astype(float), [-np.inf, *AGE_BANDS, np.inf], right=False)
        self._stratum = members.groupby([band, "sex"], dropna=False, observed=True).ngroup().to_numpy()
        self._cell = self._place * len(segment_ids) + self._segment
        self._keys = self._places.astype("string").merge(pd.Series(segment_ids, name="segment"), how="cross")

    def people(self) -> pd.DataFrame:
        """`expected` is how many the segment would have there, at everyone's shares for each age and sex."""
        everyone, expected = np.ones(len(self._person)), []
        for number in range(len(self._ids)):
            chance = _expected(self._segment == number, everyone, self._stratum)
            expected.append(np.bincount(self._place, chance, len(self._places)))
        return self._keys.assign(
            people=self._sum(everyone).astype(int), expected=np.column_stack(expected).ravel()
        )

    def use(self, by_person: Use) -> tuple[pd.DataFrame, dict[str, float]]:
        """One measure's totals, and its dispersion in each segment and in everyone."""
        amount, years, years_lost = (values[self._person] for values in by_person)
        expected = _expected(amount, years, self._stratum)
        in_segment = _expected(amount, years, self._stratum * len(self._ids) + self._segment)
        largest = np.zeros(len(self._keys))
        np.maximum.at(largest, self._cell, amount)
        table = self._keys.assign(
            total=self._sum(amount),
            users=self._sum(amount != 0).astype(int),
            largest=largest,
            years=self._sum(years),
            years_lost=self._sum(years_lost),
            expected=self._sum(expected),
            expected_in_segment=self._sum(in_segment),
        )
        dispersion = {EVERYONE: _dispersion(amount, expected)}
        for number, segment_id in enumerate(self._ids):
            among = self._segment == number
            dispersion[segment_id] = _dispersion(amount[among], in_segment[among])
        return table, dispersion

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cell, values, len(self._keys))


def _expected(amount: np.ndarray, years: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """Each person's time multiplied by their stratum's rate."""
    amounts, time = np.bincount(stratum, amount), np.bincount(stratum, years)
    return years * np.divide(amounts, time, out=np.zeros(len(time)), where=time > 0)[stratum]


def _dispersion(amount: np.ndarray, expected: np.ndarray) -> float:
    """It is never taken to be under 1, which a few people spread over many strata would suggest."""
    total = expected.sum()
    return max(float(((amount - expected) ** 2).sum() / total), 1) if total > 0 else 1


def _write(draft: Draft, key: str, table: pd.DataFrame) -> None:
    write_table(pa.Table.from_pandas(table, preserve_index=False), draft.file(f"{key}.parquet"))
