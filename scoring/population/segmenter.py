"""Puts each person in exactly one segment."""

from pathlib import Path

import pyarrow as pa

from assets import ASSETS
from scoring.criteria.files import CriterionError
from scoring.criteria.language import AllOf, Leaf
from scoring.criteria.logic import UNKNOWN, criterion_sql
from scoring.criteria.words import described, sentence
from scoring.dates import add_months
from scoring.features.source import FeatureSource, batches
from scoring.population.segment_file import UNPLACED_LABEL, SegmentRule, read_segments
from scoring.runs.coverage import MONTHS_THAT_MATTER
from scoring.runs.segments import UNPLACED, Segment
from scoring.wording.gaps import feed_names

UNPLACED_SEGMENT = Segment(
    id=UNPLACED,
    label=UNPLACED_LABEL,
    definition="Nothing recorded puts them in a segment above, but their records are too short or incomplete "
    "to rule that out.",
)


class Segmenter:
    def __init__(self, source: FeatureSource, path: Path) -> None:
        """Raises InputError, naming the file and line, if a site's segment names what is not there."""
        self.source, self._path = source, path
        self._compiler = source.criteria.allowing_lags()
        rules = read_segments(path)
        self.origin = rules.source
        self._sql: dict[str, str] = {}
        self.segments: list[Segment] = []
        for rule in rules.segment:
            self._add(rule, is_last=rule is rules.segment[-1])
        self.segments.append(UNPLACED_SEGMENT)
        source.share_criteria_tables()

    def members(self) -> pa.Table:
        """Each living person in care, with their places, age, sex and `segment`, a position in `segments`."""
        records = self.source.records
        *earlier, last = self._sql
        first_met = " ".join(f"WHEN {column} = 1 THEN {number}" for number, column in enumerate(earlier))
        # The last segment is defined by what is not in the records, so those must be complete.
        ruled_out = " AND ".join(f"{column} = 0" for column in earlier)
        flagged = f"""SELECT DISTINCT person, true AS has_gap FROM uncovered
            WHERE test IS NULL AND last > '{add_months(records.as_of, -MONTHS_THAT_MATTER)}'"""
        wanted, inputs = self._sql | {"is_in_care": "{in_care}"}, ["practice", "region", "age", "sex"]
        answers = pa.concat_tables(
            self.source.expressions(wanted, inputs, people)
            for people in batches(range(self.source.population))
        )
        with records.con.cursor() as con:
            con.register("segment_answers", answers)
            return con.sql(f"""
                SELECT person, {", ".join(inputs)},
                    CASE {first_met} WHEN {ruled_out} AND {last} = 1 AND has_gap IS NULL THEN {len(earlier)}
                         ELSE {len(earlier) + 1} END AS segment
                FROM segment_answers LEFT JOIN ({flagged}) USING (person)
                ANTI JOIN later_deaths USING (person)
                WHERE is_in_care = 1 ORDER BY person""").to_arrow_table()

    def _add(self, rule: SegmentRule, *, is_last: bool) -> None:
        lacking: set[str] = set()

        def leaf_sql(leaf: Leaf) -> str:
            try:
                sql = self._compiler.sql(leaf)
            except CriterionError as error:
                # A shipped segment may name a code group that the site's own lists do without.
                if not self._path.is_relative_to(ASSETS):
                    raise error.in_file(self._path) from error
                lacking.add(error.word)
                return UNKNOWN
            lacking.update(self._compiler.needs(leaf) - self.source.provides)
            return sql

        sql, parts = "TRUE", ["in no segment above, with complete records"] if is_last else []
        if rule.criteria:
            sql = criterion_sql(AllOf(all=rule.criteria), leaf_sql)
            parts += [described(criterion, self._compiler.labels) for criterion in rule.criteria]
        self._sql[f"segment_{len(self._sql)}"] = sql
        missing = feed_names(sorted(lacking), "or").replace("_", " ") if lacking else ""
        self.segments.append(
            Segment(
                id=rule.id,
                label=rule.label,
                definition=f"{sentence('; '.join(parts))}.",
                not_checked=f"These records have no {missing}." if missing else "",
            )
        )
