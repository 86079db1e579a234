"""Each export's columns and types. docs/library.md promises them, so only ever add one, at the end."""

import json
from typing import Literal

from scoring.runs.run import Row
from scoring.sql import literal

Kind = Literal["VARCHAR", "DATE", "DOUBLE", "BOOLEAN"]
Columns = dict[str, Kind]

SCORES: Columns = {
    "patient_id": "VARCHAR",
    "model": "VARCHAR",
    "as_of": "DATE",
    "risk": "DOUBLE",
    "percentile": "DOUBLE",
    "practice": "VARCHAR",
    "region": "VARCHAR",
    "change": "VARCHAR",
    "missing_inputs": "BOOLEAN",
    "unseen_unit": "BOOLEAN",
    "incomplete_records": "VARCHAR",
    "network": "VARCHAR",
    "discharged_on": "DATE",
}
CONDITIONS: Columns = {
    "patient_id": "VARCHAR",
    "condition": "VARCHAR",
    "first_recorded": "DATE",
    "last_recorded": "DATE",
    "label": "VARCHAR",
    "diagnosed": "BOOLEAN",
}
RESULTS: Columns = {
    "patient_id": "VARCHAR",
    "test": "VARCHAR",
    "date": "DATE",
    "value": "DOUBLE",
    "unit": "VARCHAR",
    "comparator": "VARCHAR",
    "abnormal": "VARCHAR",
    "derived": "BOOLEAN",
}
GAPS: Columns = {
    "patient_id": "VARCHAR",
    "rule": "VARCHAR",
    "evidence": "VARCHAR",
    "label": "VARCHAR",
    "question": "VARCHAR",
    "who": "VARCHAR",
    "practice": "VARCHAR",
    "opened_on": "DATE",
    "dismissed": "VARCHAR",
}
REVIEWS: Columns = {
    "patient_id": "VARCHAR",
    "practice": "VARCHAR",
    "status": "VARCHAR",
    "owner": "VARCHAR",
    "due": "DATE",
    "until": "DATE",
    "overdue": "BOOLEAN",
    "reopened": "VARCHAR",
    "decided_on": "DATE",
    "actions": "VARCHAR",
    "notes": "VARCHAR",
    "done": "VARCHAR",
}
# What a BI tool would otherwise count as a value.
BLANKS: dict[Kind, str] = {"VARCHAR": "''", "DOUBLE": "'NaN'"}


def with_columns(query: str, columns: Columns) -> str:
    """The query's rows with exactly these columns and types, however the run stored them."""
    typed = [
        f'nullif("{name}"::{kind}, {BLANKS[kind]}) AS "{name}"'
        if kind in BLANKS
        else f'"{name}"::{kind} AS "{name}"'
        for name, kind in columns.items()
    ]
    return f"SELECT {', '.join(typed)} FROM ({query})"


def query_of(rows: list[Row], columns: Columns) -> str:
    """A query that gives these rows."""
    fields = ", ".join(f'"{name}" {kind}' for name, kind in columns.items())
    text = literal(json.dumps(rows, default=str))
    return f"SELECT unnest(({text}::JSON)::STRUCT({fields})[], recursive := true)"
