"""Run every record's messages through the fold, into the table `spells`."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter

import duckdb

from scoring.convert.hl7.events import DELETED
from scoring.convert.hl7.merges import LINK, MERGES, MOVES, UNLINK
from scoring.convert.hl7.staging import MESSAGES, PLACE
from scoring.convert.hl7.visits import DETAILS, TRIGGERS, Message, Spell, Visit, fold_visits
from scoring.convert.ledger import LEFT_OUT, NOTE, USED, Ledger
from scoring.convert.streams import BATCH_ROWS, Spool

ABOUT_A_VISIT = f"""coalesce(trigger IN {TRIGGERS} AND patient_class IS DISTINCT FROM 'N'
    AND (trigger <> 'A08' OR coalesce(visit, account, admitted::VARCHAR, patient_class) IS NOT NULL),
        false)"""


def build_spells(con: duckdb.DuckDBPyConnection, ledger: Ledger) -> None:
    others = f"""(SELECT file, place,
        CASE WHEN priors IS NOT NULL AND trigger IN {(*MERGES, *MOVES, LINK, UNLINK)}
        THEN '{USED}: a merge or move' ELSE '{USED}: patient details only' END AS outcome
        FROM messages WHERE NOT {ABOUT_A_VISIT})"""
    ledger.add_outcomes(con, MESSAGES, others, PLACE)
    spells = Spool(con, "spells", ("record", "visit", "setting", "start", "end", "urgency", *DETAILS))
    counts: Counter[tuple[str, str]] = Counter()
    for record, messages in groupby(_messages(con), attrgetter("record")):
        used: Counter[str] = Counter()
        for visit in fold_visits(list(messages)):
            outcome = _outcome(visit)
            counts["visits", outcome] += 1
            counts[MESSAGES, f"{USED}: part of a visit" if visit.spells else outcome] += visit.messages
            for spell in visit.spells:
                name = visit.number or ""
                used[name] += 1
                end = _end(visit, spell)
                if end and end.date() < spell.start.date():
                    counts["visits", f"{NOTE}an end before the start was ignored"] += 1
                    end = spell.start
                via_ed = spell.setting == "inpatient" and visit.spells[0].setting == "ed"
                spells.add(
                    (
                        str(record),
                        (name if used[name] == 1 else f"{name}#{used[name]}") if visit.number else "",
                        spell.setting,
                        str(spell.start),
                        str(end) if end else "",
                        "emergency" if via_ed and spell.urgency != "maternity" else spell.urgency,
                        *spell.details,
                    )
                )
    spells.flush()
    for (subject, outcome), rows in counts.items():
        ledger.add(subject, outcome, rows)


def _messages(con: duckdb.DuckDBPyConnection) -> Iterator[Message]:
    with con.cursor() as cursor:
        cursor.execute(f"""SELECT record, trigger, coalesce(occurred, moment),
                coalesce(nullif(visit, '{DELETED}'), nullif(account, '{DELETED}')), upper(patient_class),
                upper(admission_type), disposition, admitted, discharged, undischarged, priors,
                [{", ".join(f"coalesce({name}, '')" for name in DETAILS)}]
            FROM filed WHERE {ABOUT_A_VISIT} ORDER BY record, turn""")
        while rows := cursor.fetchmany(BATCH_ROWS):
            yield from map(Message._make, rows)


def _outcome(visit: Visit) -> str:
    if visit.spells:
        return USED
    if visit.cancelled:
        return f"{LEFT_OUT}cancelled"
    return f"{LEFT_OUT}only booked" if visit.waiting else f"{LEFT_OUT}an update to no known visit"


def _end(visit: Visit, spell: Spell) -> datetime | None:
    """Time in the ED ends at admission, at the latest."""
    last = visit.spells[-1]
    if spell is last:
        return spell.end
    return max(spell.start, min(spell.end or last.start, last.start))
