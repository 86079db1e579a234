"""Everything that a recipe may name, with its meaning."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from scoring.codes.measures import read_measures, shipped_measures
from scoring.features.catalogue import build_catalogue, families
from scoring.features.feature import Feature
from scoring.features.outcomes import OUTCOMES
from scoring.features.site_columns import site_columns
from scoring.features.vocabulary import read_slots
from scoring.progress import say
from scoring.reading.files import UnmappedError
from scoring.reading.folder import find_tables
from scoring.reading.settings import read_settings
from scoring.records.load import load_records

EXAMPLES = 3


def nameable(tables: Path | None) -> pd.DataFrame:
    """Columns name, type (outcome, family, flag or input), kind, family, meaning and needs."""
    site_codes = read_settings(tables).code_lists if tables else None
    measures = read_measures(site_codes) if site_codes else shipped_measures()
    catalogue = build_catalogue(read_slots(site_codes), measures.values())
    if tables:
        catalogue |= _own_columns(tables, {*catalogue, *families(catalogue)})
    rows = []
    for name, outcome in OUTCOMES.items():
        meaning = f"{outcome.label}; takes codes" if outcome.takes_codes else outcome.label
        rows.append((name, "outcome", "", "", meaning, " ".join(sorted(outcome.needs))))
    for name, members in families(catalogue).items():
        # Where an input and a family share a name, a recipe gets the input.
        if name not in catalogue:
            meaning = "; ".join(catalogue[member].label for member in members[:EXAMPLES])
            if len(members) > EXAMPLES:
                meaning += f"; and {len(members) - EXAMPLES} more"
            rows.append((name, "family", "", "", meaning, ""))
    for name, each in catalogue.items():
        listed_as = "flag" if each.kind == "flag" else "input"
        rows.append((name, listed_as, each.kind, each.family, each.label, " ".join(sorted(each.needs))))
    return pd.DataFrame(rows, columns=["name", "type", "kind", "family", "meaning", "needs"])


def _own_columns(tables: Path, taken: set[str]) -> dict[str, Feature]:
    """The patients table's own columns. Their values decide their kind, so the tables are read."""
    with TemporaryDirectory() as scratch:
        try:
            found = find_tables(tables, read_settings(tables), Path(scratch))
        except UnmappedError as error:
            say(f"Only the site's code lists were read. {error}")
            return {}
        records = load_records(tables, Path(scratch), found=found)
        with records.con:
            return {feature.name: feature for feature in site_columns(records, taken)[0]}
