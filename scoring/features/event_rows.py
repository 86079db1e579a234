"""For each kind of event that a criterion can ask about: its view, its rows, and the feeds behind them."""

import re
from typing import NamedTuple

from scoring.codes.measures import Measure, panel_tests
from scoring.criteria.files import CriterionError, unknown_name
from scoring.criteria.language import Contact, Dated, Diagnosis, Events, Medicine, Procedure, Result, Tested
from scoring.features.selections import Selections
from scoring.sql import literal

PROCEDURE_KINDS = ("cardiac", "pulmonary", "other")


class EventRows(NamedTuple):
    view: str
    # Conditions for the rows that may be such events, and for those that surely are, whatever their dates.
    possible: str
    certain: str
    feeds: frozenset[str]
    # What the records must provide, besides those feeds, for it to mean anything that there are none.
    also_needs: frozenset[str] = frozenset()
    # The tests that would count. The records need not hold them all, but a gap in any may hide an event.
    tests: frozenset[str] = frozenset()


def in_window(leaf: Dated) -> str:
    conditions = [f"{leaf.within.unit} < {leaf.within.length}"] if leaf.within else []
    if leaf.before:
        conditions.append(f"{leaf.before.unit} >= {leaf.before.length}")
    return " AND ".join(conditions) or "TRUE"


def event_rows(leaf: Events | Result, selections: Selections, measures: dict[str, Measure]) -> EventRows:
    if isinstance(leaf, Medicine):
        rows = f"selection = {selections.of(leaf).number}"
        return EventRows("medicine_events", rows, f"{rows} AND certain", frozenset({"prescriptions"}))
    if isinstance(leaf, Diagnosis):
        conditions = [f"selection = {selections.of(leaf).number}"]
        conditions += [column for column in ("main", "unresolved") if getattr(leaf, column)]
        rows = " AND ".join(conditions)
        return EventRows("diagnosis_events", rows, rows, frozenset({"diagnoses"}))
    if isinstance(leaf, Contact):
        return _contacts(leaf)
    if isinstance(leaf, Procedure):
        return _procedures(leaf)
    if isinstance(leaf, Tested):
        return _tests(leaf, selections, measures)
    assert isinstance(leaf, Result)
    if leaf.result not in measures or measures[leaf.result].believable is None:
        with_values = [key for key, measure in measures.items() if measure.believable]
        raise unknown_name(leaf.result, "test with a result", with_values)
    rows = f"name = {literal(leaf.result)}"
    feeds = frozenset({measures[leaf.result].feed})
    return EventRows("test_events", rows, f"{rows} AND value IS NOT NULL", feeds, frozenset({leaf.result}))


def _contacts(leaf: Contact) -> EventRows:
    rows = f"setting IN ({', '.join(map(literal, leaf.contact))})"
    feeds = frozenset("inpatient" if setting == "discharge" else setting for setting in leaf.contact)
    if not leaf.emergency:
        return EventRows("contact_events", rows, rows, feeds)
    if feeds != {"inpatient"}:
        raise CriterionError("emergency", "Only an inpatient contact or a discharge can be an emergency.")
    rows += " AND emergency"
    return EventRows("contact_events", rows, rows, feeds, frozenset({"urgency"}))


def _procedures(leaf: Procedure) -> EventRows:
    taken: list[str] = []
    excepted: list[str] = []
    for text in leaf.procedure:
        name = text.removeprefix("!")
        first, _, last = name.upper().replace(".", "").partition("-")
        last = last or first
        if name in PROCEDURE_KINDS:
            rows = f"kind = '{name}'"
        elif re.fullmatch(r"[A-Z]?\d[A-Z\d]*", first) and first[: len(last)] <= last:
            in_range = f"code >= {literal(first)} AND substr(code, 1, {len(last)}) <= {literal(last)}"
            rows = f"coalesce({in_range}, FALSE)"
        else:
            raise CriterionError(text, str(unknown_name(name, "procedure code or kind", PROCEDURE_KINDS)))
        (taken if name == text else excepted).append(rows)
    if not taken:
        raise CriterionError(leaf.procedure[0], "An exception needs a code or a kind to be excepted from.")
    conditions = [f"({' OR '.join(taken)})", *(f"NOT {rows}" for rows in excepted)]
    if leaf.system:
        conditions.append(f"system = '{leaf.system}'")
    rows = " AND ".join(conditions)
    # A procedure with no code may have been any.
    possible = rows if set(leaf.procedure) <= set(PROCEDURE_KINDS) else f"({rows} OR code IS NULL)"
    return EventRows("procedure_events", possible, rows, frozenset({"procedures"}))


def _tests(leaf: Tested, selections: Selections, measures: dict[str, Measure]) -> EventRows:
    """The event rows for the named tests. A name that is not a test's is taken as a panel's."""
    chosen: list[Measure] = []
    for name in leaf.test:
        found = [measures[name]] if name in measures else [m for m in measures.values() if m.panel == name]
        if not found:
            raise unknown_name(name, "test or panel", {*measures, *(m.panel for m in measures.values())})
        chosen += found
    rows = f"name IN ({', '.join(literal(measure.key) for measure in chosen)})"
    tests = frozenset(measure.key for measure in chosen)
    panels = frozenset(panel_tests(measure.panel) for measure in chosen)
    # Glucose results do not show that a site sends HbA1c.
    needs = tests if selections.only_other_tests(tests, panels) else panels
    return EventRows("test_events", rows, rows, frozenset(measure.feed for measure in chosen), needs, tests)
