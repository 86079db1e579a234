"""The people whom a model is fitted or tested on, with their inputs and what became of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd

from scoring.dates import add_months
from scoring.features.source import FeatureSource
from scoring.fitting.plan import Period
from scoring.fitting.recipe import Recipe
from scoring.workspace.manifest import FlowStep

PEOPLE_PER_BATCH = 500_000
MONTHS_BETWEEN_ENTRIES = 6


@dataclass(frozen=True)
class Cohort:
    source: FeatureSource
    period: Period
    horizon_days: int
    people: pd.Index
    flow: list[FlowStep]
    # Each person's own index date, where they differ.
    entries: pd.Series | None = None
    # A sample's inputs are built for it alone, not picked out of everyone's.
    is_sample: bool = False
    # The source keeps what it built for a date, but not for a set of entries.
    _followed: dict[tuple[str, date], pd.DataFrame] = field(default_factory=dict, repr=False)
    _held: dict[str, pd.Series] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.people)

    def take(self, rows: np.ndarray) -> "Cohort":
        return replace(self, people=self.people[rows], is_sample=True)

    def batches(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Everyone's inputs, in order, in pieces that fit in memory."""
        population = _population(self.source)
        if population <= PEOPLE_PER_BATCH:
            yield self._at_once(list(names))
            return
        if self.is_sample and len(self) <= PEOPLE_PER_BATCH:
            yield self._at_entry(list(names), self.people)
            return
        for start in range(0, population, PEOPLE_PER_BATCH):
            span = range(start, min(start + PEOPLE_PER_BATCH, population))
            people = self.people[slice(*self.people.searchsorted([span.start, span.stop]))]
            if len(people) and self.entries is None:
                yield _features(self.source, self.period, names, span).loc[people]
            elif len(people):
                yield self._at_entry(list(names), people)

    def inputs(self, names: Sequence[str]) -> pd.DataFrame:
        first, *others = self.batches(list(dict.fromkeys(names)))
        if not others:
            return first
        categories = [name for name in first if isinstance(first[name].dtype, pd.CategoricalDtype)]
        return pd.concat([first, *others]).astype(dict.fromkeys(categories, "category"))

    def follow(self, outcome: str) -> pd.DataFrame:
        """The columns of FeatureSource.outcome, to the end of the period."""
        end = self.period.end
        if self.entries is None:
            return self.source.outcome(outcome, self.period.index, end).loc[self.people]
        if (outcome, end) not in self._followed:
            entered = self.entries[self.entries < pd.Timestamp(end)]
            self._followed[outcome, end] = self.source.outcome_at(outcome, _as_frame(entered), end)
        return self._followed[outcome, end].loc[self.people]

    def count(self, outcome: str, months: int) -> np.ndarray:
        """An outcome's value for each person, over the months after the index date."""
        index = self.period.index
        return (
            self.source.outcome(outcome, index, add_months(index, months))["value"]
            .loc[self.people]
            .to_numpy()
        )

    def _at_once(self, names: list[str]) -> pd.DataFrame:
        if self.entries is None:
            return _features(self.source, self.period, names).loc[self.people]
        if new := [name for name in names if name not in self._held]:
            self._held.update(self._at_entry(new, self.entries.index).items())
        return pd.DataFrame({name: self._held[name] for name in names}).loc[self.people]

    def _at_entry(self, names: list[str], people: pd.Index) -> pd.DataFrame:
        shared = pd.Series(pd.Timestamp(self.period.index), people)
        entries = _as_frame(shared if self.entries is None else self.entries.loc[people])
        return self.source.features_at(entries, names, self.period.history_months).loc[people]


def select_cohort(recipe: Recipe, source: FeatureSource, period: Period) -> Cohort:
    """Everyone who meets the criteria on the index date."""
    people, flow = _eligible(recipe, source, period)
    cohort = Cohort(source, period, _horizon_days(recipe, period.index), people, flow)
    if not recipe.survival:
        # Those with an event before they left go too: keeping only them would inflate the risk.
        left = cohort.follow(recipe.outcome.name)["left"].to_numpy()
        cohort = _keep(cohort, ~left, "Did not leave before the horizon")
    if recipe.require_later_care:
        seen = cohort.count("hospital_contacts", recipe.horizon_months) > 0
        cohort = _keep(cohort, seen, "Had hospital care before the horizon")
    return cohort


def training_cohort(recipe: Recipe, source: FeatureSource, period: Period) -> Cohort:
    """In an open cohort, each person enters on the first entry date on which they meet the criteria."""
    dates = _entry_dates(recipe, period) if recipe.open_cohort_months else []
    if len(dates) < 2:
        return select_cohort(recipe, source, period)
    steps = ["Alive", *(source.catalogue[name].label for name in recipe.cohort)]
    population = _population(source)
    furthest = np.zeros(population, np.int8)
    entry = np.full(population, np.datetime64("NaT"), "datetime64[s]")
    for day in reversed(dates):
        criteria = _features(source, replace(period, index=day), recipe.cohort)
        met = criteria.to_numpy(dtype=bool).cumprod(axis=1).sum(axis=1) + 1
        people = criteria.index.to_numpy()
        furthest[people] = np.maximum(furthest[people], met)
        entry[people[met == len(steps)]] = np.datetime64(day)
    flow = [FlowStep(label=label, remaining=int((furthest > at).sum())) for at, label in enumerate(steps)]
    entries = pd.Series(entry).rename_axis("person").dropna()
    if (entries == pd.Timestamp(period.index)).all():
        return select_cohort(recipe, source, period)
    return Cohort(source, period, _horizon_days(recipe, period.index), entries.index, flow, entries)


def cut_short(recipe: Recipe, cohort: Cohort, period: Period) -> Cohort:
    """The cohort to train on had the data ended with an earlier period."""
    if cohort.entries is None:
        return select_cohort(recipe, cohort.source, period)
    in_time = cohort.entries <= pd.Timestamp(_entry_dates(recipe, period)[-1])
    return replace(cohort, period=period, people=cohort.entries.index[in_time])


def _entry_dates(recipe: Recipe, period: Period) -> list[date]:
    dates = [period.index]
    while True:
        day = add_months(period.index, MONTHS_BETWEEN_ENTRIES * len(dates))
        if add_months(day, recipe.horizon_months) > period.end:
            return dates
        dates.append(day)


def _eligible(recipe: Recipe, source: FeatureSource, period: Period) -> tuple[pd.Index, list[FlowStep]]:
    criteria = _features(source, period, recipe.cohort)
    meets = np.ones(len(criteria), bool)
    flow = [FlowStep(label=f"Alive on {period.index}", remaining=len(criteria))]
    for name in recipe.cohort:
        meets &= criteria[name].to_numpy(dtype=bool)
        flow.append(FlowStep(label=source.catalogue[name].label, remaining=int(meets.sum())))
    return criteria.index[meets], flow


def _features(
    source: FeatureSource, period: Period, names: Sequence[str], people: range | None = None
) -> pd.DataFrame:
    return source.features(period.index, names, people, period.history_months)


def _population(source: FeatureSource) -> int:
    return len(source.records.con.table("people"))


def _keep(cohort: Cohort, kept: np.ndarray, label: str) -> Cohort:
    step = FlowStep(label=label, remaining=int(kept.sum()))
    return replace(cohort, people=cohort.people[kept], flow=[*cohort.flow, step])


def _horizon_days(recipe: Recipe, index: date) -> int:
    return (add_months(index, recipe.horizon_months) - index).days


def _as_frame(entries: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"person": entries.index, "index_date": entries.to_numpy()})
