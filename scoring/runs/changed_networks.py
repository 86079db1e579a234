"""Stored figures for a network describe the practices that it had then, so they lapse when those change."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scoring.runs.draft import Draft
from scoring.runs.manifest import Manifest
from scoring.runs.parquet_files import write_table


def changed_networks(then: Manifest, now: Manifest) -> set[str]:
    """Those that have gained or lost a practice. A merger within one network changes nothing."""
    before = {(now.current_practice(key), network) for key, network in then.practice_networks.items()}
    return {network for _, network in before ^ now.practice_networks.items()}


def drop_changed_networks(draft: Draft, model_id: str, then: Manifest) -> None:
    """Removes their rows from the tables that a model carried over from the run that `then` describes."""
    if not (changed := changed_networks(then, draft.manifest).intersection(then.networks)):
        return
    lapsed = (pc.field("by") == "network") & pc.field("group").isin(pa.array(changed))
    for path in sorted(draft.file("", model_id).glob("*.parquet")):
        if {"by", "group"} <= set(pq.read_schema(path).names) and pq.read_metadata(path).num_rows:
            write_table(pq.read_table(path, partitioning=None).filter(~lapsed), path)
