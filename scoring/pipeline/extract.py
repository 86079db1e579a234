"""Read an extract in the light of what the workspace knows: its ids, deaths, opt-outs and erasures."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa

from scoring.pipeline.former_ids import Merged, erased_under_any_id, read_merged
from scoring.pipeline.licensed_codes import with_licensed_codes
from scoring.reading.folder import find_tables
from scoring.reading.known import KNOWN_COLUMNS, Known
from scoring.reading.parsed_copies import ParsedCopies
from scoring.reading.settings import read_settings
from scoring.records.load import load_records
from scoring.records.records import Records
from scoring.runs.run import Run
from scoring.runs.run_files import PARSED_COPIES
from scoring.sql import connect
from scoring.state.marks import overrides


def read_extract(
    tables: Path,
    workspace: Path,
    live: Run | None,
    scratch: Path,
    as_of: date | None,
    copies: ParsedCopies | None = None,
) -> tuple[Records, Merged]:
    """Only `score` gives `copies` that may be written to. Other commands use those that it has left."""
    copies = copies or ParsedCopies(workspace / PARSED_COPIES, read_only=True)
    known = known_to(live)
    settings = read_settings(tables)
    known = replace(known, id_rules=known.id_rules | settings.ids)
    found = find_tables(tables, settings, scratch)
    known = replace(known, merged=read_merged(tables, scratch, known, found))
    erased = erased_under_any_id(workspace, known)
    records = load_records(tables, scratch, as_of, erased, known, found, copies)
    return with_licensed_codes(records, workspace), known.merged


def known_to(live: Run | None) -> Known:
    if live is None:
        return Known()
    marked = pa.array([mark.patient_id for mark in overrides(live.workspace).marks], pa.string())
    with connect() as connection:
        connection.register("marks", pa.table({"patient_id": marked}))
        # The details of someone who opted out are blanked, so a null `extra` shows the opt-out even after
        # death.
        patients = connection.sql(f"""SELECT patient_id, status,
                coalesce(status = 'opted_out' OR status = 'died' AND extra IS NULL, false) AS opted_out,
                marks.patient_id IS NOT NULL AS marked, coalesce(in_records, false) AS in_records
            FROM {live.source("patients")} FULL JOIN marks USING (patient_id)""").to_arrow_table()
    manifest = live.manifest
    as_of = manifest.as_of if manifest.from_records else None
    # `unmatched` is not carried over, as it describes only the file that it was set for.
    rules = {name: rule for name, rule in manifest.id_rules.items() if name != "unmatched"}
    return Known(patients.cast(KNOWN_COLUMNS), as_of, rules)
