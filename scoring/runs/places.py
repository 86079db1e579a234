"""Whose patient each person was in a run. Pruning keeps this, as a later run's "New" depends on it."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.runs.draft import Draft
from scoring.runs.parquet_files import write_table
from scoring.runs.previous_list import places_key, previous_list_run

PLACES = ("practice", "region", "usual_gp", "hospitals", "registered", "seen_in_hospital", "status")


def write_places(draft: Draft, patients: pa.Table) -> None:
    write_table(patients.select(["patient_id", *PLACES]), draft.file("places.parquet"))


def with_networks(draft: Draft, patients: pa.Table) -> pa.Table:
    """Adds `network`: that of each patient's practice."""
    networks = draft.manifest.practice_networks
    positions = pc.index_in(patients["practice"], pa.array(networks.keys(), pa.string()))
    return patients.append_column("network", pa.array(networks.values(), pa.string()).take(positions))


def with_previous_places(draft: Draft, patients: pa.Table) -> pa.Table:
    """Adds `previous_practice` and `previous_hospitals`: whose lists each patient could be on a month ago."""
    entries = sorted(draft.manifest.models.values(), key=lambda entry: entry.as_of, reverse=True)
    previous = next(filter(None, (previous_list_run(draft, entry) for entry in entries)), None)
    if previous:
        wanted = ["patient_id", "practice", "registered", "hospitals"]
        then = pq.read_table(previous.file(f"{places_key(previous)}.parquet"), columns=wanted)
        then = then.take(pc.index_in(patients["patient_id"], then["patient_id"].combine_chunks()))
        practice = pc.if_else(then["registered"], _after_mergers(draft, then["practice"]), None)
        hospitals = then["hospitals"]
    else:
        just_joined = pc.equal(patients["registered_months"], 0).fill_null(False)
        practice, hospitals = pc.if_else(just_joined, None, patients["practice"]), patients["hospitals"]
    return patients.append_column("previous_practice", practice).append_column(
        "previous_hospitals", hospitals
    )


def _after_mergers(draft: Draft, practices: pa.ChunkedArray) -> pa.Array:
    encoded = practices.combine_chunks().dictionary_encode()
    current = [draft.manifest.current_practice(each) for each in encoded.dictionary.to_pylist()]
    return pa.array(current, pa.string()).take(encoded.indices)
