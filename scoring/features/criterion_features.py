"""Compiles criteria to the features' SQL: an expression over aggregates of the event views."""

import math
from collections import ChainMap
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from scoring.criteria import logic
from scoring.criteria.files import CriterionError, unknown_name
from scoring.criteria.language import Criterion, Diagnosis, Events, Input, Leaf, Medicine, Result, leaves
from scoring.criteria.logic import UNKNOWN, UNLIMITED, Operand, Range
from scoring.criteria.values import Period
from scoring.criteria.words import Labels, denied, described, sentence
from scoring.features.completeness import complete_at_site, hiding_events, spans_in_window, unrecorded
from scoring.features.event_rows import EventRows, event_rows, in_window
from scoring.features.feature import Feature
from scoring.features.selections import Selections
from scoring.features.view_feeds import stopped_before
from scoring.reading.tables import FEEDS
from scoring.records.records import Records
from scoring.runs.coverage import Coverage

# A result written as "<15" is anything up to just under 15.
RESULT = Range(
    f"CASE WHEN comparator LIKE '<%' THEN -{UNLIMITED} WHEN comparator = '>' THEN value + 1e-6 "
    "ELSE value END",
    f"CASE WHEN comparator LIKE '>%' THEN {UNLIMITED} WHEN comparator = '<' THEN value - 1e-6 ELSE value END",
)


class CriteriaCompiler:
    def __init__(
        self, records: Records, catalogue: dict[str, Feature], provides: frozenset[str], coverage: Coverage
    ) -> None:
        self.selections = Selections(records)
        self._records, self._catalogue, self._coverage = records, catalogue, coverage
        self._provides = provides - (set(FEEDS) - coverage.feeds.keys())
        # The aggregates that criteria are made of. They are no inputs, so they stay out of the catalogue.
        self._parts: dict[str, Feature] = {}
        self._part_names: dict[tuple[str, str], str] = {}
        self.with_parts = ChainMap(catalogue, self._parts)
        # By part, the (list, group) pairs that it reads.
        self.groups_read: dict[str, set[tuple[str, str]]] = {}
        # By part that names codes, the list in which a change to a map would show.
        self.lists_watched: dict[str, str] = {}
        self._shared: list[int] | None = None

    @property
    def labels(self) -> Labels:
        measures = self._records.measures
        panels = {each.panel: f"{each.panel.replace('_', ' ')} test" for each in measures.values()}
        return Labels(
            inputs={name: feature.label for name, feature in self._catalogue.items()},
            groups=self.selections.labels,
            tests=panels | {key: each.label for key, each in measures.items()},
            units={key: each.unit for key, each in measures.items()},
        )

    def allowing_lags(self) -> "CriteriaCompiler":
        """The same compiler, but to which a feed that only lags is complete as far as it goes."""
        stopped = stopped_before(self._coverage.as_of)
        gaps = [gap for gap in self._coverage.gaps if not gap.is_lag or gap.first <= stopped]
        lenient = copy(self)
        lenient._coverage = self._coverage.model_copy(update={"gaps": gaps})
        return lenient

    def sql(self, criterion: Criterion) -> str:
        """Raises CriterionError if it names something that is not there."""
        return logic.criterion_sql(criterion, self._leaf)

    def feature(self, name: str, criterion: Criterion, if_unknown: bool | None) -> Feature:
        sql, labels, needs = self.sql(criterion), self.labels, self.needs(criterion)
        if if_unknown is None:
            feature = self.three_valued(name, sql)
        else:
            feature = Feature(name, "", "flag", "criterion", "", f"coalesce({sql}, {if_unknown})")
        words = sentence(described(criterion, labels))
        return replace(
            feature,
            label=words,
            phrase=words,
            absent=sentence(denied(criterion, labels)),
            needs=needs,
            feeds=tuple(feed for feed in FEEDS if feed in needs & self._provides),
            lookback_months=max(map(self._months_needed, leaves(criterion))),
        )

    @staticmethod
    def three_valued(name: str, sql: str) -> Feature:
        return Feature(name, "", "amount", "criterion", "", f"CAST({sql} AS INTEGER)")

    def needs(self, criterion: Criterion) -> frozenset[str]:
        """What the records must provide for every part of it to be answered."""
        needs: set[str] = set()
        for leaf in leaves(criterion):
            if isinstance(leaf, str | Input):
                needs.update(*(feature.needs for feature in self._inputs(leaf)))
                continue
            for event in [leaf, leaf.nearby.event] if isinstance(leaf, Events) and leaf.nearby else [leaf]:
                needs |= self.rows(event).feeds | self.rows(event).also_needs
        return frozenset(needs)

    def rows(self, leaf: Events | Result) -> EventRows:
        return event_rows(leaf, self.selections, self._records.measures)

    def changed_tables(self) -> dict[str, pa.Table]:
        """The tables that the event views join, if they have changed since they were last asked for."""
        if self._shared == self.selections.state:
            return {}
        self._shared = self.selections.state
        return self.selections.tables() | {"unrecorded": self._unrecorded}

    @cached_property
    def _unrecorded(self) -> pa.Table:
        return unrecorded(self._records, self._coverage)

    def _leaf(self, leaf: Leaf) -> str:
        if isinstance(leaf, str | Input):
            if any(feature.needs - self._provides for feature in list(self._inputs(leaf))):
                return UNKNOWN
            return logic.input_sql(leaf, self._operand)
        if self.needs(leaf) - self._provides and self.rows(leaf).feeds.isdisjoint(self._records.provides):
            # With no rows of its feeds at all, the answer is the same for everyone.
            return UNKNOWN
        if isinstance(leaf, Result):
            return self._result(leaf)
        count = self._count_of_pairs(leaf) if leaf.nearby else self._count(leaf)
        return logic.compared(count, "at_least", logic.exactly(leaf.at_least))

    def _inputs(self, leaf: str | Input) -> Iterator[Feature]:
        if isinstance(leaf, str):
            names, kinds, use = [leaf], {"flag"}, "is not a yes or no, so give it a limit or equals"
        elif leaf.equals:
            names, kinds, use = [leaf.input], {"category"}, "is not a category, so it cannot take equals"
        elif leaf.limits:
            names = [leaf.input, *(limit for _, limit in leaf.limits if isinstance(limit, str))]
            kinds, use = {"count", "amount", "share"}, "is not a number, so it cannot take a limit"
        else:
            names, kinds, use = [leaf.input], {"amount", "share", "category"}, "always has a value"
        for name in names:
            if name not in self._catalogue:
                raise unknown_name(name, "input or flag", self._catalogue)
            if self._catalogue[name].kind not in kinds:
                raise CriterionError(name, f"'{name}' {use}.")
            yield self._catalogue[name]

    def _operand(self, name: str) -> Operand:
        feature = self._catalogue[name]
        is_time_since = bool(feature.never and feature.feeds)
        if not feature.feeds or not (feature.kind in ("flag", "count") or feature.total or is_time_since):
            return Operand(f"{{{name}}}")
        within = Period(feature.lookback_months, "months") if feature.lookback_months else None
        complete = self._complete(frozenset(feature.feeds), feature.needs, within, None)
        return Operand(f"{{{name}}}", complete, is_time_since)

    def _complete(
        self,
        feeds: frozenset[str],
        also_needs: frozenset[str],
        within: Period | None,
        before: Period | None,
        tests: frozenset[str] = frozenset(),
    ) -> str:
        if (feeds | also_needs) - self._provides:
            return "FALSE"
        columns = also_needs | hiding_events(self._records, self._coverage, tests)
        spans = spans_in_window(self._coverage, feeds, columns, within, before)
        missing = self._part("unrecorded_spans", f"max(CASE WHEN {spans} THEN 1 END)")
        at_site = complete_at_site(self._coverage, feeds, columns, within, before)
        return f"({' AND '.join([*at_site, f'{missing} IS NULL'])})"

    def _complete_for(self, leaf: Events | Result, within: Period | None) -> str:
        """SQL for whether the leaf's records are complete in the window. It also extends its codes' reach."""
        if isinstance(leaf, Medicine | Diagnosis):
            self.selections.of(leaf, within.most_days if within else None)
        rows = self.rows(leaf)
        return self._complete(rows.feeds, rows.also_needs, within, leaf.before, rows.tests)

    def _count(self, leaf: Events) -> Range:
        rows = self.rows(leaf)
        counted = "ingredient" if isinstance(leaf, Medicine) and leaf.different else "days"

        def count(condition: str) -> str:
            chosen = f"CASE WHEN {condition} AND {in_window(leaf)} THEN"
            sql = f"count(DISTINCT {chosen} {counted} END)" if leaf.at_least > 1 else f"max({chosen} 1 END)"
            return f"coalesce({self._part(rows.view, sql, leaf)}, 0)"

        complete = self._complete_for(leaf, leaf.within)
        return Range(
            count(rows.certain), f"CASE WHEN {complete} THEN {count(rows.possible)} ELSE {UNLIMITED} END"
        )

    def _count_of_pairs(self, leaf: Events) -> Range:
        """The range of the count of events that are `alongside`, or `without`, another nearby.

        Each kind of event is gathered as a list of days ago, and the two lists are compared.
        """
        assert leaf.nearby
        nearby, other = leaf.nearby, leaf.nearby.event
        reach = other.within
        if leaf.within and not reach:
            reach = Period(leaf.within.most_days + nearby.days_before, "days")
        complete, other_complete = self._complete_for(leaf, leaf.within), self._complete_for(other, reach)

        def days(event: Events, certain: bool) -> str:
            rows = self.rows(event)
            condition = f"{rows.certain if certain else rows.possible} AND {in_window(event)}"
            return self._part(rows.view, f"array_agg(days) FILTER (WHERE {condition})", event)

        def count(own: str, others: str) -> str:
            close = f"other - own BETWEEN {-nearby.days_after} AND {nearby.days_before}"
            found = _distinct(f"list_filter({others}, lambda other: {close})")
            return _distinct(f"list_filter({own}, lambda own: {found} {'>' if leaf.alongside else '='} 0)")

        surely, possibly = days(leaf, certain=True), days(leaf, certain=False)
        others_surely, others_possibly = days(other, certain=True), days(other, certain=False)
        if leaf.alongside:
            low = count(surely, others_surely)
            high = _if(other_complete, count(possibly, others_possibly), _distinct(possibly))
        else:
            low = _if(other_complete, count(surely, others_possibly), "0")
            high = count(possibly, others_surely)
        return Range(low, _if(complete, high, UNLIMITED))

    def _result(self, leaf: Result) -> str:
        rows = self.rows(leaf)
        days = f"CASE WHEN {rows.certain} AND {in_window(leaf)} THEN days END"
        low, high = (self._part(rows.view, f"arg_min({value}, {days})") for value in RESULT)
        met = " AND ".join(
            logic.compared(Range(low, high), key, logic.exactly(float(limit))) for key, limit in leaf.limits
        )
        complete = self._complete_for(leaf, leaf.within)
        return f"CASE WHEN {low} IS NOT NULL THEN {met} WHEN {complete} THEN FALSE END"

    def _part(self, view: str, aggregate: str, of: Events | None = None) -> str:
        name = self._part_names.setdefault((view, aggregate), f"part {len(self._part_names)}")
        self._parts[name] = Feature(name, "", "amount", "criterion", "", aggregate, view)
        if isinstance(of, Medicine | Diagnosis):
            selection = self.selections.of(of)
            self.groups_read[name] = {*selection.groups, *selection.excepted_groups}
            if selection.codes:
                self.lists_watched[name] = "drug" if isinstance(of, Medicine) else "ccs"
        return f"{{{name}}}"

    def _months_needed(self, leaf: Leaf) -> int:
        if isinstance(leaf, str | Input):
            return max(feature.lookback_months for feature in self._inputs(leaf))
        if leaf.within is None:
            return 0
        return leaf.within.length if leaf.within.unit == "months" else math.ceil(leaf.within.length / 30.5)


def _if(condition: str, then: str, otherwise: str) -> str:
    return f"CASE WHEN {condition} THEN {then} ELSE {otherwise} END"


def _distinct(days: str) -> str:
    return f"coalesce(array_length(list_distinct({days})), 0)"
