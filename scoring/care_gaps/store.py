"""Writes a run's care gaps, carrying on from the previous run's: when each opened, and which have closed."""

from collections.abc import Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection

from scoring.care_gaps.finder import GapFinder
from scoring.dates import add_months
from scoring.features.source import batches
from scoring.runs.care_gaps import COUNTS, GAPS, RULES, StoredRules, care_gaps_of
from scoring.runs.draft import Draft
from scoring.runs.parquet_files import appending, write_table
from scoring.runs.run import Run
from scoring.sql import is_among, literal, text_list
from scoring.state.gap_dismissals import latest_dismissals

CLOSED_KEPT_MONTHS = 12
NO_GAPS = """(SELECT '' AS patient_id, '' AS rule, '' AS state, '' AS evidence, '' AS evidence_key,
    NULL::DATE AS opened_on, NULL::DATE AS closed_on, []::VARCHAR[] AS facts LIMIT 0)"""
MERGED = pa.schema({"patient_id": pa.string(), "number": pa.int64()})
DISMISSED = pa.schema(
    dict.fromkeys(("patient_id", "rule", "evidence_key"), pa.string()) | {"dismissed_at": pa.timestamp("us")}
)


def write_care_gaps(finder: GapFinder, draft: Draft, previous: Run | None, merged: Mapping[str, int]) -> None:
    """On a connection of its own, as it runs while the models are fitted.

    `merged` numbers the person behind each id of those who have had several.
    """
    if not finder.rules:
        return
    source, counts = finder.source, []
    earlier = previous if previous and previous.is_whole(GAPS) and previous.is_whole(RULES) else None
    with source.records.con.cursor() as con, appending(draft.file(GAPS)) as append:
        _load_earlier(con, finder, earlier, merged)
        for people in batches(range(len(con.table("people")))):
            con.register("found", finder.answer(con, people))
            con.execute(f"CREATE OR REPLACE TEMP TABLE gaps AS {_gaps_sql(finder, draft, earlier)}")
            order = f"list_position([{', '.join(map(literal, finder.stored))}], rule)"
            append(
                con.sql(f"""SELECT patient_id, gaps.* EXCLUDE (person, opened, closed)
                    FROM gaps JOIN people USING (person) ORDER BY person, {order}""").to_arrow_table()
            )
            counts.append(_counts(con, finder))
        con.register("counts", pa.concat_tables(counts))
        totals = "SELECT practice, rule, sum(COLUMNS(* EXCLUDE (practice, rule)))::INTEGER FROM counts"
        write_table(con.sql(f"{totals} GROUP BY ALL ORDER BY ALL").to_arrow_table(), draft.file(COUNTS))
    stored = StoredRules(
        rules=list(finder.stored.values()), medicine_groups=source.criteria.selections.medicine_labels
    )
    draft.file(RULES).write_text(stored.model_dump_json(indent=1), encoding="utf-8")


def _load_earlier(
    con: DuckDBPyConnection, finder: GapFinder, earlier: Run | None, merged: Mapping[str, int]
) -> None:
    """Makes the table `earlier`: the previous run's gap for each person and rule, under any of their ids.

    Where several ids had the gap, the one last dismissed is carried on, so that the dismissal still holds.
    A gap is `borrowed` if it is that of another id which is still in the records.
    """
    dismissals = latest_dismissals(earlier.workspace) if earlier and merged else {}
    dismissed = [
        {"patient_id": patient_id, "rule": rule, "evidence_key": each.evidence_key, "dismissed_at": each.at}
        for (patient_id, rule), each in dismissals.items()
    ]
    con.register("dismissed", pa.Table.from_pylist(dismissed, DISMISSED))
    con.register("merged", pa.table([list(merged), list(merged.values())], schema=MERGED))
    gaps = f"""(FROM {earlier.source("care_gaps") if earlier else NO_GAPS}
        WHERE opened_on IS NOT NULL AND {is_among("rule", finder.stored)})"""
    con.execute(f"""CREATE TEMP TABLE earlier AS
        SELECT person, gaps.* EXCLUDE (patient_id), false AS borrowed
        FROM {gaps} AS gaps JOIN people USING (patient_id) ANTI JOIN merged USING (patient_id)
        UNION ALL
        SELECT person, gaps.* EXCLUDE (patient_id),
            gaps.patient_id <> people.patient_id
                AND gaps.patient_id IN (SELECT patient_id FROM people) AS borrowed
        FROM {gaps} AS gaps LEFT JOIN dismissed USING (patient_id, rule, evidence_key)
        JOIN merged AS one ON one.patient_id = gaps.patient_id
        JOIN merged AS other ON other.number = one.number
        JOIN people ON people.patient_id = other.patient_id
        QUALIFY row_number() OVER (PARTITION BY person, rule
            ORDER BY state = 'closed', borrowed, dismissed_at DESC NULLS LAST, opened_on, gaps.patient_id) = 1
        """)


def _gaps_sql(finder: GapFinder, draft: Draft, earlier: Run | None) -> str:
    """SQL for the run's care gaps, joined to the previous run's.

    A gap closes only when its rule is false, and one that has become unknown is carried forward. Its
    `evidence_key` changes only when a new fact appears, so that a dismissal holds until then.
    """
    today = draft.manifest.as_of
    before = care_gaps_of(earlier) if earlier else {}
    # A gap that ends because its rule was rewritten was not closed by anyone's care.
    unchanged = [
        key
        for key, rule in finder.stored.items()
        if key in before and before[key].definition == rule.definition
    ]
    holds = " ".join(f"WHEN {literal(each.id)} THEN {finder.gap_sql(each.rule)}" for each in finder.rules)
    return f"""
        WITH joined AS (
            SELECT person, rule, answers.practice, found, earlier,
                coalesce(earlier.state <> 'closed', false) AS was_open,
                CASE WHEN found.state IS NOT NULL THEN found.state
                     WHEN earlier.state <> 'closed' AND (CASE rule {holds} END) IS NULL THEN 'cannot_tell'
                     ELSE 'closed' END AS now
            FROM found FULL JOIN earlier USING (person, rule) JOIN answers USING (person)
            WHERE found.state IS NOT NULL OR NOT earlier.borrowed),
        dated AS (
            SELECT *, now = 'open' AND NOT was_open AS opened, now = 'closed' AND was_open AS closed,
                CASE WHEN was_open OR now = 'closed' THEN earlier.opened_on
                     WHEN now = 'open' THEN DATE '{today}' END AS opened_on,
                CASE WHEN opened THEN found.facts
                     WHEN now = 'open' THEN list_sort(list_distinct(earlier.facts || found.facts))
                     WHEN was_open OR now = 'closed' THEN earlier.facts END AS facts
            FROM joined)
        SELECT person, rule, practice::VARCHAR AS practice, now AS state,
            CASE WHEN found.state IS NOT NULL THEN found.evidence WHEN now = 'closed' THEN earlier.evidence
                 ELSE 'It was open, and these records cannot tell whether it still is' END AS evidence,
            left(md5(rule || opened_on || array_to_string(facts, '|')), 16) AS evidence_key, opened_on,
            CASE WHEN closed THEN DATE '{today}' WHEN now = 'closed' THEN earlier.closed_on END AS closed_on,
            facts, opened, closed
        FROM dated
        WHERE now <> 'closed' OR (closed AND list_contains({text_list(unchanged)}, rule))
            OR earlier.closed_on > DATE '{add_months(today, -CLOSED_KEPT_MONTHS)}'"""


def _counts(con: DuckDBPyConnection, finder: GapFinder) -> pa.Table:
    rules = ", ".join(literal(each.id) for each in finder.rules)
    at_risk = ", ".join(f"count(*) FILTER ({finder.at_risk_sql(each.rule)})" for each in finder.rules)
    return con.sql(f"""
        SELECT practice, rule, sum(at_risk)::BIGINT AS at_risk, count(*) FILTER (state = 'open') AS open,
            count(*) FILTER (state = 'cannot_tell') AS cannot_tell, count(*) FILTER (opened) AS opened,
            count(*) FILTER (closed) AS closed
        FROM (SELECT practice::VARCHAR AS practice, unnest([{rules}]) AS rule, unnest(at_risk) AS at_risk
              FROM (SELECT practice, [{at_risk}] AS at_risk FROM answers GROUP BY practice)
              UNION ALL BY NAME SELECT practice, rule, state, opened, closed FROM gaps)
        GROUP BY ALL""").to_arrow_table()
