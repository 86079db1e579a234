"""Scores as FHIR R4 RiskAssessment resources. DuckDB writes the JSON, as there may be millions."""

import html
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TextIO

from scoring.errors import InputError
from scoring.library.process import working_on
from scoring.library.rows import Rows
from scoring.runs.manifest import Manifest, ModelEntry
from scoring.runs.run import cursor
from scoring.sql import literal

# A FHIR id has at most 64 of these characters. In an address, dots alone would name a folder.
LEGAL_ID, ONLY_DOTS = r"[A-Za-z0-9.-]{1,64}", r"\.+"
ABSOLUTE_URI = re.compile(
    r"https?://\S+|urn:(?!oid:|uuid:)\S+|urn:oid:[0-2](\.(0|[1-9]\d*))+|urn:uuid:[0-9a-f-]{36}"
)
TEST_DATA = {"security": [{"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}]}
LINES_AT_ONCE = 10_000


@dataclass(frozen=True)
class PatientIds:
    """What Riskboard's patient ids are to the receiving system."""

    # The URI of the numbering that they belong to.
    system: str | None = None
    # Only then is "Patient/ID" written. On a server that numbers patients itself, it would be a stranger.
    are_server_ids: bool = False

    def __post_init__(self) -> None:
        if self.system is not None and not ABSOLUTE_URI.fullmatch(self.system):
            raise InputError(
                f"The id system '{self.system}' is not a URI, such as urn:oid:1.2.3 or https://..."
            )


class Resources(Rows):
    """Rows from `with_resources`, which print as FHIR."""

    def print(self) -> None:
        with working_on(self.workspace):
            write_lines(sys.stdout, self.queries)


def with_resources(scores: str, manifest: Manifest, entry: ModelEntry, ids: PatientIds) -> str:
    """One model's rows of the scores export, each with a `resource_id` and a `resource` in JSON."""
    subject = {
        "reference": _reference() if ids.are_server_ids else None,
        "type": _constant("Patient"),
        "identifier": _object({"system": _constant(ids.system), "value": "to_json(patient_id)"}),
    }
    prediction = {
        "outcome": _constant({"text": entry.title}),
        # R4 defines this as a percentage. Rounding removes only the error that multiplying adds.
        "probabilityDecimal": "round(risk * 100, 12)",
        "whenPeriod": _period(entry),
    }
    resource = {
        "resourceType": _constant("RiskAssessment"),
        "id": _quoted("resource_id"),
        "meta": _constant(TEST_DATA if manifest.simulated else None),
        "text": _narrative(entry),
        "status": _constant("final"),
        "method": _constant({"text": entry.id}),
        "subject": _object(subject),
        "occurrenceDateTime": _constant(str(entry.as_of)),
        "performer": _constant({"display": "Riskboard"}),
        "prediction": f"'[' || {_object(prediction)} || ']'",
        "note": _cautions(),
    }
    identified = f"SELECT *, {_resource_id(ids)} AS resource_id FROM ({scores})"
    return f"SELECT *, {_object(resource)} AS resource FROM ({identified})"


def _resource_id(ids: PatientIds) -> str:
    """A UUID (version 8) that is the same in every export of a score, so a second load adds no copy."""
    digits = f"sha256(concat_ws(chr(31), {literal(ids.system or '')}, model, as_of, patient_id))"
    version, variant = f"'8' || {digits}[14:16]", f"'a' || {digits}[18:20]"
    return f"concat_ws('-', {digits}[1:8], {digits}[9:12], {version}, {variant}, {digits}[21:32])"


def _reference() -> str:
    legal = (
        f"regexp_full_match(patient_id, '{LEGAL_ID}') AND NOT regexp_full_match(patient_id, '{ONLY_DOTS}')"
    )
    return f"CASE WHEN {legal} THEN to_json('Patient/' || patient_id) END"


def _period(entry: ModelEntry) -> str | None:
    """The days in which the outcome counts. Scores from elsewhere say it only in their title."""
    if not entry.outcome_key:
        return None
    horizon = entry.outcome_key.horizon
    if not entry.at_discharge:
        start, end = f"DATE '{entry.as_of}' + 1", f"DATE '{horizon.end(entry.as_of)}'"
    else:
        start, end = "discharged_on + 1", f"discharged_on + {horizon.days_from(entry.as_of)}"
    return _object({"start": _quoted(start), "end": _quoted(end)})


def _narrative(entry: ModelEntry) -> str:
    """For a system that shows only the text. Like the pages, it never calls anything certain."""
    percent = """CASE WHEN risk < 0.001 THEN 'under 0.1' WHEN risk > 0.999 THEN 'over 99.9'
        ELSE printf('%.1f', risk * 100) END"""
    before = literal(f'<div xmlns="http://www.w3.org/1999/xhtml">{html.escape(entry.title, quote=False)}: ')
    after = literal(f"%, as of {entry.as_of}.</div>")
    return _object({"status": _constant("generated"), "div": f"to_json({before} || {percent} || {after})"})


def _cautions() -> str:
    notes = [
        "'Records are incomplete: ' || incomplete_records || '.'",
        "CASE WHEN missing_inputs THEN 'An input is not recorded.' END",
        "CASE WHEN unseen_unit THEN 'The practice or region is new to the model.' END",
    ]
    text = f"nullif(concat_ws(' ', {', '.join(notes)}), '')"
    return f"""'[{{"text":' || to_json({text}) || '}}]'"""


def _object(members: dict[str, str | None]) -> str:
    """SQL for a JSON object, given SQL for each member's JSON. FHIR has no nulls, so those are left out."""
    pairs = [f"""'"{name}":' || ({value})::VARCHAR""" for name, value in members.items() if value]
    return f"'{{' || concat_ws(',', {', '.join(pairs)}) || '}}'"


def _constant(value: object) -> str | None:
    return None if value is None else literal(json.dumps(value, separators=(",", ":")))


def _quoted(plain: str) -> str:
    """SQL for a JSON string, of a value that needs no escaping."""
    return f"""'"' || ({plain})::VARCHAR || '"' """


def write_lines(stream: TextIO, queries: Sequence[str]) -> None:
    """NDJSON, as in FHIR's bulk data: one resource on each line."""
    for query in queries:
        lines = cursor().execute(f"SELECT resource FROM ({query})")
        while batch := lines.fetchmany(LINES_AT_ONCE):
            stream.writelines(f"{line}\n" for (line,) in batch)
    stream.flush()


def write_bundle(stream: TextIO, queries: Sequence[str]) -> None:
    """One JSON document. FHIR forbids an empty list, so a Bundle of nobody has no `entry`."""
    entry = _object({"fullUrl": _quoted("'urn:uuid:' || resource_id"), "resource": "resource"})
    stream.write('{"resourceType":"Bundle","type":"collection"')
    has_entries = False
    for query in queries:
        entries = cursor().execute(f"SELECT {entry} FROM ({query})")
        while batch := entries.fetchmany(LINES_AT_ONCE):
            stream.write(",\n" if has_entries else ',"entry":[\n')
            stream.write(",\n".join(text for (text,) in batch))
            has_entries = True
    stream.write("]}\n" if has_entries else "}\n")
