"""Patient lists. The `list` command and the pages both come here, so they cannot disagree."""

import json
from dataclasses import replace
from functools import lru_cache

from scoring.queries.contacts import in_hospital
from scoring.queries.inferred import rows_noting_inferred
from scoring.queries.list_query import SORTS, ListQuery, here_before, patient_conditions, place_conditions
from scoring.queries.since_discharge import since_discharge_sql
from scoring.queries.views import SLIPPING, VIEWS
from scoring.runs.previous_list import places_key, previous_list_run
from scoring.runs.run import Run, cursor
from scoring.sql import is_among, literal
from scoring.state.marks import Overrides
from scoring.stats.cutoffs import Cutoff, meets

# Each model keeps these patients, and all who are rising, ready joined to their details and reasons.
SHORTLIST = (Cutoff("top", 10), Cutoff("above", 50))
# Prefixes of the score columns: today's, the previous list's, and the highest on any list before that.
DATES = ("", "previous_", "earlier_")


def list_sql(run: Run, query: ListQuery, overrides: Overrides, columns: str = "*") -> str:
    """The rows, in order: every column of the scores and patients files, `percentile`, `listed`,
    `arrival` (new, returning or NULL), `in_hospital` and a flag for each sign of slipping through."""
    shortlist = _shortlist_serves(run, query, overrides)
    if columns == "*" and query.limit and not shortlist:
        # Finding a page by a few columns, then reading only its rows whole, is much faster on a large run.
        page = cursor().sql(_ordered(run, query, overrides, "patient_id", False)).fetchall()
        query = replace(query, among=tuple(patient_id for (patient_id,) in page), offset=0)
    return _ordered(run, query, overrides, columns, shortlist)


def worded_list_sql(run: Run, query: ListQuery, overrides: Overrides, columns: str) -> str:
    """Like `list_sql`, for a list that is printed as it stands: its words say what only medicines suggest."""
    matching = _matching(run, query, overrides, _shortlist_serves(run, query, overrides))
    return f"SELECT {columns} FROM {rows_noting_inferred(run, f'({matching})')} {_order(query)}"


def _ordered(run: Run, query: ListQuery, overrides: Overrides, columns: str, shortlist: bool) -> str:
    matching = _matching(run, query, overrides, shortlist)
    if shortlist and query.among and columns == "*":
        # The shortlist is in order of risk, so only a bound on risk spares reading all of it.
        among = f"{run.source('shortlist', query.model)} WHERE {is_among('patient_id', query.among)}"
        matching += f" AND risk >= (SELECT min(risk) FROM {among})"
    return f"SELECT {columns} {matching} {_order(query)}"


def _order(query: ListQuery) -> str:
    first = f"{SORTS[query.sort].column} {'DESC' if query.descending else 'ASC'} NULLS LAST"
    return f"ORDER BY {first}, risk DESC, patient_id {_page(query)}"


def _page(query: ListQuery) -> str:
    return f"LIMIT {'ALL' if query.limit is None else int(query.limit)} OFFSET {int(query.offset)}"


def list_size(run: Run, query: ListQuery, overrides: Overrides) -> tuple[int, float]:
    """How many patients match, whatever the limit, and how many of them are expected to have the outcome."""
    return _size(_matching(run, query, overrides, _shortlist_holds(run, query)))


def size_by_practice(run: Run, query: ListQuery, overrides: Overrides) -> dict[str | None, int]:
    matching = _matching(run, query, overrides, _within_shortlist(query))
    return dict(cursor().sql(f"SELECT practice, count(*) FROM ({matching}) GROUP BY 1").fetchall())


def _size(matching: str) -> tuple[int, float]:
    return cursor().sql(f"SELECT count(*), coalesce(sum(risk), 0) FROM ({matching})").fetchall()[0]


def joined(run: Run, model_id: str) -> str:
    scores, patients = run.source("scores", model_id), run.source("patients")
    return f"(FROM {scores} AS scores JOIN {patients} AS patients USING (patient_id))"


def may_join_everyone(query: ListQuery) -> bool:
    """Whether the query may join the full scores and patients files, at about 100 MB a million patients."""
    among_few = query.scope.by_registration or query.among
    return query.within_practice or not (_within_shortlist(query) or among_few)


def _below(query: ListQuery) -> bool:
    return query.below_cutoff or bool(query.view and VIEWS[query.view].below_cutoff)


def _within_shortlist(query: ListQuery) -> bool:
    if query.within_practice:
        return False
    if query.view == "rising":
        return True
    top, above = SHORTLIST
    inside = {"top": query.cutoff.percent <= top.percent, "above": query.cutoff.percent >= above.percent}
    return not (_below(query) or query.any_risk) and inside.get(query.cutoff.kind, False)


def _shortlist_holds(run: Run, query: ListQuery) -> bool:
    if (within := _within_shortlist(query)) or query.among is None or query.within_practice:
        return within
    found = _size(f"FROM {run.source('shortlist', query.model)} WHERE {is_among('patient_id', query.among)}")
    return found[0] == len(query.among)


def _shortlist_serves(run: Run, query: ListQuery, overrides: Overrides) -> bool:
    """Whether the shortlist can answer the query: it holds the whole list, or at least the page asked for."""
    if _shortlist_holds(run, query):
        return True
    if query.within_practice or query.sort != "risk" or query.reverse or query.limit is None:
        return False
    needed = query.offset + query.limit
    head = " OR ".join(meets(cutoff) for cutoff in SHORTLIST)
    return _size(f"FROM ({_matching(run, query, overrides, True)}) WHERE {head} LIMIT {needed}")[0] == needed


def _matching(run: Run, query: ListQuery, overrides: Overrides, shortlist: bool) -> str:
    rows = run.source("shortlist", query.model) if shortlist else joined(run, query.model)
    rows = f"(SELECT *, 100 - ahead AS percentile FROM {rows})"
    listed, listed_last, listed_earlier = (meets(query.cutoff, prefix) for prefix in DATES)
    if query.within_practice and query.cutoff.kind == "top":
        least, before = _least_in_practice(run, query.model, query.cutoff.percent, overrides.erasures)
        rows = (
            f"(FROM {rows} JOIN {least} AS now(ranked_in, least) ON coalesce(practice, '') = ranked_in "
            f"LEFT JOIN {before} AS before(previously_in, previous_least) "
            "ON coalesce(previous_practice, '') = previously_in)"
        )
        listed, listed_last = "(risk >= least)", "(previous_risk >= previous_least)"
        # Each practice's threshold is not kept for earlier lists, so nobody can be called returning.
        listed_earlier = "false"
    arrival = _arrival(run, query, listed, listed_last, listed_earlier)
    signs = ", ".join(f"coalesce({flag.condition}, false) AS {name}" for name, flag in SLIPPING.items())
    if run.entry(query.model).at_discharge:
        signs += f", {since_discharge_sql(run.manifest)}"
    rows = f"(SELECT *, {in_hospital(run, overrides.erasures)} AS in_hospital FROM {rows})"
    side = f"NOT {listed}" if _below(query) else "true" if query.any_risk else listed
    conditions = [
        side,
        *place_conditions(run.manifest, query, overrides),
        *patient_conditions(run, query, overrides),
    ]
    return (
        f"FROM (SELECT *, {listed} AS listed, {arrival} AS arrival, {signs} FROM {rows}) {_where(conditions)}"
    )


def _where(conditions: list[str]) -> str:
    return f"WHERE {' AND '.join(f'({each})' for each in conditions)}"


def _arrival(run: Run, query: ListQuery, listed: str, listed_last: str, listed_earlier: str) -> str:
    """SQL for new, returning or NULL."""
    entry = run.entry(query.model)
    if not entry.new_since:
        return "NULL::VARCHAR"
    if query.joiners is not None:
        return f"CASE WHEN {is_among('patient_id', query.joiners)} THEN 'new' END"
    if entry.origin == "records" and not entry.previous_list_date:
        # Format 1 mixed back-filled months into its earlier lists, so it cannot say who was really on one.
        listed_earlier = "false"
    return (
        f"CASE WHEN NOT {listed} THEN NULL WHEN NOT {here_before(run.manifest, query)} THEN 'new' "
        f"WHEN {listed_last} THEN NULL WHEN {listed_earlier} THEN 'returning' ELSE 'new' END"
    )


def previously_highest(run: Run, query: ListQuery, overrides: Overrides) -> list[str]:
    """The ids that headed this list at the date that "New" is measured against, whatever the cutoff."""
    previous = previous_list_run(run, run.entry(query.model)) or run
    # A network stands for the practices that it has today, whichever it had then.
    practices = query.scope.practices | run.manifest.practices_in(query.scope.networks)
    scope = replace(query.scope, practices=practices, networks=frozenset())
    conditions = place_conditions(previous.manifest, replace(query, scope=scope), overrides)
    if patient_conditions(run, query, overrides):
        # Earlier runs do not store what these filters read, so today's values are used.
        conditions.append(f"patient_id IN (SELECT patient_id {_matching(run, query, overrides, False)})")
    rows = f"FROM {_previous_scores(run, query.model)} {_where(conditions)}"
    found = cursor().sql(f"SELECT patient_id {rows} ORDER BY risk DESC, patient_id {_page(query)}")
    return [patient_id for (patient_id,) in found.fetchall()]


def _previous_scores(run: Run, model_id: str) -> str:
    """Everyone's `risk` and places at that date. A published run also has those who have since left."""
    if previous := previous_list_run(run, run.entry(model_id)):
        scores, places = previous.source("scores", model_id), previous.source(places_key(previous) or "")
        return f"(FROM {scores} AS scores JOIN {places} AS places USING (patient_id))"
    then = "previous_risk AS risk, previous_practice AS practice, previous_hospitals AS hospitals"
    return f"(SELECT * REPLACE ({then}) FROM {joined(run, model_id)} WHERE previous_risk NOT NULL)"


@lru_cache(maxsize=16)
def _least_in_practice(run: Run, model_id: str, percent: float, erasures: int) -> tuple[str, str]:
    """Tables of the lowest risk that is in each practice's top `percent`: now, and on the previous list."""
    return _thresholds(joined(run, model_id), percent), _thresholds(_previous_scores(run, model_id), percent)


def _thresholds(scores: str, percent: float) -> str:
    sql = f"SELECT coalesce(practice, ''), -quantile_disc(-risk, {percent} * 0.01) FROM {scores} GROUP BY 1"
    rows = [{"practice": practice, "least": least} for practice, least in cursor().sql(sql).fetchall()]
    table = f"({literal(json.dumps(rows))}::JSON)::STRUCT(practice VARCHAR, least DOUBLE)[]"
    return f"(SELECT unnest({table}, recursive := true))"
