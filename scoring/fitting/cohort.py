"""The people whom a model is fitted or tested on, with their inputs and what became of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from scoring.dates import Horizon
from scoring.features.source import FeatureSource
from scoring.fitting.periods import Period
from scoring.runs.manifest import FlowStep

PEOPLE_PER_BATCH = 500_000
# Up to this share of a large population, a cohort's inputs are built for it alone.
SMALL_SHARE = 0.4


@dataclass(frozen=True)
class Cohort:
    source: FeatureSource
    period: Period
    horizon_days: int
    people: pd.Index
    flow: list[FlowStep]
    # Each row's own index date, where they differ. In a cohort of discharges a person may have several rows.
    entries: pd.Series | None = None
    # For part of another cohort: that one, and which of its rows these are.
    part_of: "tuple[Cohort, np.ndarray] | None" = None
    # What has been asked for, kept so that all the models of this cohort share it.
    _inputs: dict[str, pd.Series] = field(default_factory=dict, init=False, repr=False)
    _counts: dict[tuple[str, Horizon], np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _followed: dict[str, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)
    _samples: "dict[int, tuple[Cohort, np.ndarray]]" = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.people)

    def take(self, rows: np.ndarray) -> "Cohort":
        entries = None if self.entries is None else self.entries.iloc[rows]
        return replace(self, people=self.people[rows], entries=entries, part_of=(self, rows))

    def keep(self, kept: np.ndarray, label: str) -> "Cohort":
        """The cohort with only the `kept` rows, and this step added to its flow."""
        step = FlowStep(label=label, remaining=int(kept.sum()))
        entries = None if self.entries is None else self.entries[kept]
        return replace(self, people=self.people[kept], entries=entries, flow=[*self.flow, step])

    def sample(self, size: int) -> "tuple[Cohort, np.ndarray]":
        """A repeatable random sample of the cohort, and the positions of its rows."""
        if size not in self._samples:
            rows = np.sort(np.random.default_rng(0).choice(len(self), size, replace=False))
            # With no link back, both are freed as soon as this one is done with.
            self._samples[size] = replace(self.take(rows), part_of=None), rows
        return self._samples[size]

    def inputs(self, names: Sequence[str]) -> pd.DataFrame:
        """The cohort's values of these inputs. The columns are shared, so they must not be written to."""
        if new := [name for name in dict.fromkeys(names) if name not in self._inputs]:
            pieces = [dict(batch.items()) for batch in self.batches(new)]
            for name in new:
                self._inputs[name] = joined([piece.pop(name) for piece in pieces])
        return pd.DataFrame({name: self._inputs[name].values for name in names}, self.people, copy=False)

    def batches(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Everyone's inputs, in order, in pieces that fit in memory."""
        population = self.source.population
        small = population <= PEOPLE_PER_BATCH
        whole, rows = self.part_of or (None, None)
        if self._holds(names):
            yield self.inputs(names)
        # The source keeps what it built for a date, but not for a set of entries.
        elif whole is not None and (whole._holds(names) or (small and self.entries is not None)):
            yield whole.inputs(names).iloc[rows]
        elif not small and 0 < len(self) <= min(PEOPLE_PER_BATCH, population * SMALL_SHARE):
            yield self._at_entry(names, slice(None))
        else:
            yield from self._span_by_span(names, population)

    def follow(self, outcome: str) -> pd.DataFrame:
        """The columns of FeatureSource.outcome, to the end of the period."""
        if outcome not in self._followed:
            if self.entries is None:
                everyone = self.source.outcome(outcome, self.period.index, self.period.end)
            else:
                everyone = self.source.outcome_at(outcome, _as_frame(self.entries), self.period.end)
            self._followed[outcome] = _of(self.people, everyone)
        return self._followed[outcome]

    def count(self, outcome: str, horizon: Horizon) -> np.ndarray:
        """An outcome's value for each row, from its index date to the horizon."""
        if self.part_of:
            return self.part_of[0].count(outcome, horizon)[self.part_of[1]]
        if (outcome, horizon) not in self._counts:
            values = self.to_horizon(outcome, horizon)["value"]
            self._counts[outcome, horizon] = pd.to_numeric(values, downcast="integer").to_numpy()
        return self._counts[outcome, horizon]

    def to_horizon(self, outcome: str, horizon: Horizon) -> pd.DataFrame:
        """The columns of FeatureSource.outcome, from each row's index date to the horizon."""
        index = self.period.index
        if self.entries is None:
            return _of(self.people, self.source.outcome(outcome, index, horizon.end(index)))
        return self.source.outcome_at(outcome, _as_frame(self.entries), self.period.end, self.horizon_days)

    def _holds(self, names: Sequence[str]) -> bool:
        return self._inputs.keys() >= set(names)

    def _span_by_span(self, names: Sequence[str], population: int) -> Iterator[pd.DataFrame]:
        for start in range(0, max(population, 1), PEOPLE_PER_BATCH):
            span = range(start, min(start + PEOPLE_PER_BATCH, population))
            within = slice(*self.people.searchsorted([span.start, span.stop]))
            if within.start == within.stop and len(self):
                continue
            if self.entries is None:
                yield _of(
                    self.people[within],
                    self.source.features(self.period.index, names, span, self.period.history_months),
                )
            else:
                yield self._at_entry(names, within)

    def _at_entry(self, names: Sequence[str], rows: slice) -> pd.DataFrame:
        people = self.people[rows]
        if self.entries is None:
            entries = pd.Series(pd.Timestamp(self.period.index), people)
        else:
            entries = self.entries.iloc[rows]
        return _of(people, self.source.features_at(_as_frame(entries), names, self.period.history_months))


def _of(people: pd.Index, frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.index.equals(people) else frame.loc[people]


def joined(pieces: list[pd.Series]) -> pd.Series:
    if len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0].dtype, pd.CategoricalDtype):
        return pd.Series(union_categoricals(pieces, sort_categories=True))
    return pd.concat(pieces, ignore_index=True)


def _as_frame(entries: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"person": entries.index, "index_date": entries.to_numpy()})
