"""NDJSON into one table for each kind of resource, holding the latest version of each."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import duckdb

from scoring.convert.fhir.elements import Json, MalformedError, every, identifier_key, text
from scoring.convert.fhir.resources import READERS, read_resource
from scoring.convert.ledger import LEFT_OUT, NOTE, READ, SET_ASIDE, USED, Ledger
from scoring.convert.streams import Spool, declared_encoding, open_source, source_files
from scoring.errors import InputError
from scoring.reading.sources import naming

MAX_LINE_CHARACTERS = 64_000_000
SUFFIXES = tuple(suffix + gz for suffix in (".ndjson", ".jsonl", ".json") for gz in ("", ".gz"))
REFERRED_TO = ("Patient", "Encounter", "Condition", "Medication", "Organization", "Location", "Practitioner")
PLACE = "file || ', line ' || line"


def stage_resources(con: duckdb.DuckDBPyConnection, source: Path, ledger: Ledger) -> None:
    """Also makes aliases(kind, alias, id): everything by which a reference may name a resource."""
    spools = {
        kind: Spool(con, kind, (*read_resource(kind, {}), "version", "file", "line")) for kind in READERS
    }
    aliases, encoding = Spool(con, "written_aliases", ("kind", "alias", "id")), declared_encoding(source)
    for name, path in source_files(source).items():
        # An export's manifest is JSON too, and its log is NDJSON.
        if source.is_dir() and (
            not name.lower().endswith(SUFFIXES) or path.name.startswith(("manifest", "log."))
        ):
            ledger.add("files", f"{NOTE}not NDJSON resources", 1, name)
            continue
        with naming(name), open_source(path, encoding) as stream:
            for line, resource, url in _resources(stream, name, ledger):
                if (kind := resource["resourceType"]) not in READERS:
                    ledger.add("other resources", READ)
                    ledger.add("other resources", f"{LEFT_OUT}not needed", 1, f"{name}, line {line}")
                    continue
                ledger.add(kind, READ)
                try:
                    row = read_resource(kind, resource)
                    keys = (
                        list(map(identifier_key, every(resource, "identifier")))
                        if kind in REFERRED_TO
                        else []
                    )
                except (ValueError, OverflowError) as fault:
                    why = fault if isinstance(fault, MalformedError) else "an impossible value"
                    ledger.add(kind, f"{SET_ASIDE}{why}", 1, f"{name}, line {line}")
                    continue
                row["id"] = row["id"] or url
                spools[kind].add((*row.values(), _version(row["updated"]), name, str(line)))
                for alias in (*keys, url):
                    if alias:
                        aliases.add((kind, alias, row["id"]))
    ledger.stop_if_many_faults(
        "lines", "Each line must be one whole FHIR resource in JSON, as Bulk Data exports them."
    )
    for kind in READERS:
        ledger.stop_if_many_faults(kind, "Export it again as FHIR R4.")
    for spool in (*spools.values(), aliases):
        spool.flush()
    for kind in READERS:
        con.execute(f"""UPDATE {kind} SET outcome = '{LEFT_OUT}a repeat or an earlier version'
            WHERE rowid IN (
            SELECT rowid FROM {kind} WHERE id IS NOT NULL
            QUALIFY row_number() OVER (PARTITION BY id ORDER BY version DESC NULLS LAST, rowid DESC) > 1)""")
    own = " UNION ALL ".join(
        f"SELECT '{kind}' AS kind, id AS alias, id, 0 AS rank FROM {kind}" for kind in REFERRED_TO
    )
    # An identifier that several resources share names none of them.
    con.execute(f"""CREATE TABLE aliases AS SELECT kind, alias, arg_min(id, rank) AS id FROM ({own} UNION ALL
            SELECT kind, alias, min(id), 1 FROM (
                SELECT kind, unnest([alias, split_part(alias, '|', 2)]) AS alias, id FROM written_aliases)
            WHERE alias <> '' GROUP BY kind, alias HAVING min(id) = max(id)) GROUP BY ALL""")


def _resources(stream: IO[str], name: str, ledger: Ledger) -> Iterator[tuple[int, Json, str]]:
    number = 0
    while line := stream.readline(MAX_LINE_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
        if not (line := line.strip(" \t\n\x1a\ufeff\xa0,")):
            continue
        ledger.add("lines", READ)
        try:
            resource = json.loads(line)
        except (ValueError, RecursionError):
            resource = None
        if not _is_resource(resource):
            ledger.add("lines", f"{SET_ASIDE}not a resource in JSON", 1, f"{name}, line {number}")
            continue
        ledger.add("lines", USED)
        if resource["resourceType"] != "Bundle":
            yield number, resource, ""
            continue
        for entry in every(resource, "entry"):
            if isinstance(entry, dict) and _is_resource(entry.get("resource")):
                yield number, entry["resource"], text(entry, "fullUrl").removeprefix("urn:uuid:")


def _is_resource(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("resourceType"), str)


def _version(updated: str) -> str:
    try:
        return (
            datetime.fromisoformat(updated).astimezone(UTC).isoformat(timespec="microseconds")
            if updated
            else ""
        )
    except (ValueError, OverflowError):
        return ""
