"""What a run records about the extract that it was made from."""

import json
import shutil

from scoring.features.source import FeatureSource
from scoring.runs.coverage import recent
from scoring.runs.draft import Draft
from scoring.runs.manifest import Manifest, Unit


def manifest_of(source: FeatureSource) -> Manifest:
    """The part of the manifest that is known before any model has run."""
    records = source.records
    practices = records.con.sql(
        "SELECT id, name, region, network, merged_into FROM practices ORDER BY id"
    ).fetchall()
    hospitals = records.con.sql("SELECT id, name, region, merged_into FROM hospitals ORDER BY id").fetchall()
    too_small = "So small an extract cannot show whether its records are complete. It is taken to be."
    return Manifest(
        as_of=records.as_of,
        from_records=True,
        simulated=records.settings.simulated,
        feeds=source.coverage.feeds,
        gaps=recent(source.gaps, records.as_of),
        provides=sorted(source.provides),
        file_hashes=dict(records.file_hashes),
        id_rules=records.settings.ids,
        practices={
            key: Unit(name=name or key, region=region, network=network, merged_into=into)
            for key, name, region, network, into in practices
        },
        hospitals={
            key: Unit(name=name or key, region=region, merged_into=into)
            for key, name, region, into in hospitals
        },
        notices=[too_small, *source.notices] if records.too_few_to_judge else source.notices,
    )


def write_quality(draft: Draft, source: FeatureSource) -> None:
    report = source.records.quality.model_dump(mode="json")
    report |= {"code_coverage": source.code_coverage, "coverage": source.coverage.model_dump(mode="json")}
    draft.file("quality.json").write_text(json.dumps(report), encoding="utf-8")
    shutil.copyfile(source.records.set_aside, draft.file("set-aside.csv"))
