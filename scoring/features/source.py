"""The one way in to features and outcomes, for a set of records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property
from string import Template
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.background import in_parallel
from scoring.criteria.language import Criterion, Diagnosis
from scoring.errors import InputError
from scoring.features import history
from scoring.features.cache import FeatureCache
from scoring.features.causes import caused_sql, code_sets
from scoring.features.criterion_features import CriteriaCompiler
from scoring.features.feature import Feature
from scoring.features.outcomes import OUTCOME_COLUMNS, Outcome, outcome_sql
from scoring.features.query import (
    Columns,
    date_sql,
    features_sql,
    flag_sql,
    look_backs,
    placeholders,
    to_columns,
    to_frame,
)
from scoring.features.site import Site
from scoring.records.records import Records
from scoring.runs.coverage import Coverage

if TYPE_CHECKING:
    from scoring.features.spark import SparkEngine

# Two batches with every input must fit in the memory that DuckDB is allowed.
PEOPLE_PER_QUERY = 100_000

Result = TypeVar("Result")


class FeatureSource(Site):
    def __init__(
        self,
        records: Records,
        engine: str = "duckdb",
        fitted_with: Iterable[str] = (),
        last_run: Coverage | None = None,
    ) -> None:
        if engine not in ("duckdb", "spark"):
            raise InputError(f"There is no engine called {engine}. Use duckdb or spark.")
        super().__init__(records, fitted_with, last_run)
        self.population = len(records.con.table("people"))
        self._everyone = range(self.population)
        self.cache = FeatureCache()
        self.spark = _spark_engine(records, self._lookups) if engine == "spark" else None

    @cached_property
    def criteria(self) -> CriteriaCompiler:
        return CriteriaCompiler(self.records, self.catalogue, self.provides, self.coverage)

    def define(
        self, name: str, criterion: Criterion, if_unknown: bool | None = None, family: str = "criterion"
    ) -> Feature:
        """Adds a criterion to the catalogue: as a flag, given `if_unknown`, or else as 1, 0 or NaN."""
        feature = replace(self.criteria.feature(name, criterion, if_unknown), family=family)
        if self.catalogue.setdefault(name, feature) != feature:
            raise InputError(f"There is already an input called {name}. Choose another name.")
        self.share_criteria_tables()
        return feature

    def share_criteria_tables(self) -> None:
        """Gives the engines the lookups that the criteria compiled so far need."""
        for name, table in self.criteria.changed_tables().items():
            self._store(name, table)
            if self.spark:
                self.spark.store(name, table)

    def expressions(self, sql_by_name: dict[str, str], inputs: list[str], people: range) -> pa.Table:
        """Evaluates compiled criteria on the as-of date, as 1, 0 or NULL, along with these inputs."""
        wanted = [self.criteria.three_valued(name, sql) for name, sql in sql_by_name.items()]
        dates = look_backs(self.records.as_of, self.history_months(self.records.as_of))
        return self._run(self._sql_of([*wanted, *self._defined(inputs)], dates, people))

    def features(
        self, index: date, names: Iterable[str], people: range | None = None, history_months: int = 24
    ) -> pd.DataFrame:
        """One row for each person alive on the index date, in order."""
        chosen = self._everyone if people is None else self._everyone[people.start : people.stop]
        dates = look_backs(index, history_months)
        return self.cache.frame(
            (index, chosen, history_months),
            self.expand(names),
            lambda missing: to_columns(self._build(missing, dates, chosen), self._defined(missing)),
        )

    def features_at(
        self, entries: pd.DataFrame, names: Iterable[str], history_months: int = 24
    ) -> pd.DataFrame:
        """Like `features`, for each of the `entries`: a person, who may recur, and an index_date."""
        names = self.expand(names)
        numbers = self._enter(entries, history_months)
        return _by_person(to_frame(self._build(names, None, numbers), self._defined(names)), entries)

    def map_features(
        self,
        index: date,
        names: Iterable[str],
        function: Callable[[pd.DataFrame], Result],
        history_months: int = 24,
        cohorts: Iterable[Sequence[str]] = ((),),
    ) -> Iterator[Result]:
        """Applies `function` to each batch of features, in order of person. On Spark it runs on the
        executors.

        The batches hold the people who meet all the criteria of any of the `cohorts`. Those criteria must be
        among the `names`.
        """
        names = self.expand(names)
        dates = look_backs(index, history_months)

        conditions = (" AND ".join(["TRUE", *map(flag_sql, self._defined(list(each)))]) for each in cohorts)
        meets = " OR ".join(dict.fromkeys(conditions))

        def sql_for(people: range) -> str:
            return f"SELECT * FROM ({self._features_sql(names, dates, people)}) AS built WHERE {meets}"

        def of_batch(people: range) -> Result:
            return function(to_frame(self._run(sql_for(people)), self._defined(names)))

        if self.spark is None:
            return in_parallel(of_batch, batches(self._everyone))
        return self.spark.map_batches(
            sql_for(self._everyone), self._defined(names), function, PEOPLE_PER_QUERY
        )

    def outcome(self, name: str, index: date, end: date) -> pd.DataFrame:
        """value, first_day, followed_days, died and left, over index < day <= end."""

        def follow(_: list[str]) -> tuple[pd.Index, Columns]:
            frame = self._follow(name, placeholders(look_backs(index, 0), self._everyone), index, end)
            return frame.index, {column: frame[column].to_numpy() for column in frame}

        return self.cache.frame((name, index, end), OUTCOME_COLUMNS, follow)

    def outcome_at(
        self, name: str, entries: pd.DataFrame, end: date, days: int | None = None
    ) -> pd.DataFrame:
        """Like `outcome`, for each of the `entries`.

        With `days`, each is followed for no longer than that.
        """
        first = pd.to_datetime(entries["index_date"]).min().date() if len(entries) else end
        scope = placeholders(None, self._enter(entries, 0))
        if days:
            scope["end"] = f"least(cohort.index_date + {days}, {date_sql(end)})"
        return _by_person(self._follow(name, scope, first, end), entries)

    def events_sql(self, outcome: Outcome) -> str:
        """SQL for an outcome's rows of person, day and amount. A mistyped code raises CriterionError."""
        if not outcome.causes:
            return outcome.events
        selections = self.criteria.selections
        numbers = {
            codes: selections.of(Diagnosis(diagnosis=codes)).number for codes in code_sets(outcome.causes)
        }
        self.share_criteria_tables()
        return caused_sql(outcome.contacts, outcome.setting, outcome.causes, numbers.__getitem__)

    def events_between(self, name: str, first: date, last: date) -> str:
        """SQL, for the records' database, for an outcome's rows on these days and those between."""
        events = Template(self.events_sql(self.outcomes[name])).substitute(
            self._site_sql, first=date_sql(first - timedelta(1)), last=date_sql(last)
        )
        return f"SELECT * FROM ({events}) AS every WHERE day BETWEEN {date_sql(first)} AND {date_sql(last)}"

    def hospital_use(self, index: date) -> pa.Table:
        """The lists `hospitals` and `specialties`, for each person seen in hospital in the last 12 months."""
        return history.hospital_use(self.records.con, index)

    def _defined(self, names: list[str]) -> list[Feature]:
        return [self.catalogue[name] for name in names]

    def _features_sql(self, names: list[str], dates: dict[str, date] | None, people: range) -> str:
        return self._sql_of(self._defined(names), dates, people)

    def _sql_of(self, wanted: list[Feature], dates: dict[str, date] | None, people: range) -> str:
        sql = Template(features_sql(wanted, self.criteria.with_parts))
        return sql.substitute(self._site_sql | placeholders(dates, people))

    def _build(self, names: list[str], dates: dict[str, date] | None, people: range) -> pa.Table:
        parts = batches(people) if self.spark is None else [people]
        return pa.concat_tables(self._run(self._features_sql(names, dates, part)) for part in parts)

    def _follow(self, name: str, scope: dict[str, str], first: date, end: date) -> pd.DataFrame:
        sql = Template(outcome_sql(self.events_sql(self.outcomes[name])))
        table = self._run(
            sql.substitute(
                self._site_sql | {"end": date_sql(end)} | scope, first=date_sql(first), last=date_sql(end)
            )
        )
        return table.sort_by("person").to_pandas().set_index("person")

    def _enter(self, entries: pd.DataFrame, history_months: int) -> range:
        """Stores each entry's look-backs as the table `entries`, and returns their numbers."""
        positions, days = pd.factorize(pd.to_datetime(entries["index_date"]), sort=True)
        indexes = [day.date() for day in days] or [self.records.as_of]
        table = pa.Table.from_pylist([look_backs(index, history_months) for index in indexes]).take(positions)
        table = table.append_column("person", pa.array(entries["person"].to_numpy(), pa.int32()))
        table = table.append_column("entry", pa.array(np.arange(len(entries)), pa.int32()))
        if self.spark is None:
            self._store("entries", table)
        else:
            self.spark.store("entries", table)
        return range(len(entries))

    def _run(self, sql: str) -> pa.Table:
        if self.spark:
            return self.spark.run(sql)
        with self.records.con.cursor() as cursor:  # Two batches may be built at once.
            return cursor.sql(sql).to_arrow_table()


def _by_person(by_entry: pd.DataFrame, entries: pd.DataFrame) -> pd.DataFrame:
    return by_entry.set_axis(pd.Index(entries["person"].to_numpy(np.int32)[by_entry.index], name="person"))


def _spark_engine(records: Records, lookups: dict[str, pa.Table]) -> "SparkEngine":
    from scoring.features.spark import SparkEngine  # an extra, and slow to import

    return SparkEngine(records, lookups)


def batches(people: range) -> list[range]:
    return [
        people[start : start + PEOPLE_PER_QUERY] for start in range(0, len(people), PEOPLE_PER_QUERY)
    ] or [people]
