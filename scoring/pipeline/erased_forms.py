"""Recognise an erased person's id in another form, although only a digest of the id was kept."""

import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from scoring.id_differences import DIFFERENCES, without
from scoring.reading.known import Known
from scoring.sql import connect
from scoring.state.marks import erased_among

MOST_SHAPES = 20


def erased_in_any_form(workspace: Path, known: Known, patient_ids: Sequence[str]) -> set[str]:
    """Those of these ids that belong to an erased person, even if written in another form.

    Only ids that are new to the workspace are tried in other forms. One that it already had, in the records
    or else in scores files, is a different person even if it resembles an erased id.
    """
    erased = erased_among(workspace, patient_ids)
    ids = pa.array(patient_ids, pa.string())
    own = known.patients.filter(known.patients["in_records"]) if known.as_of else known.patients
    new = ids.filter(pc.invert(pc.is_in(ids, own["patient_id"].combine_chunks())))
    if not len(new):
        return erased
    rules = known.id_rules
    loose = [name for name in DIFFERENCES if rules.get(name) != "keep"]
    with connect() as connection:
        connection.register("new", pa.table({"id": new}))
        connection.register("known", known.patients)
        bare = connection.sql(f"SELECT id, {without(set(loose) - {'case'}, 'id')} FROM new").fetchall()
        shapes = connection.sql(rf"""SELECT regexp_replace(patient_id, '[\pL\pN]', '#', 'g') AS shape
            FROM known GROUP BY shape ORDER BY count(*) DESC, shape LIMIT {MOST_SHAPES}""").fetchall()
    owners: dict[str, list[str]] = {}
    for patient_id, stem in bare:
        for form in _forms(stem, [shape for (shape,) in shapes], loose):
            owners.setdefault(form, []).append(patient_id)
    return erased.union(*(owners[form] for form in erased_among(workspace, list(owners))))


def _forms(stem: str, shapes: list[str], loose: list[str]) -> set[str]:
    """The ways in which a bare id might have been written. A shape like `### ####` has a # per character."""
    forms = {stem}
    if "decimal_zeros" in loose and stem.isdigit():
        forms.add(f"{stem}.0")
    for shape in shapes:
        spare = shape.count("#") - len(stem)
        if spare == 0 or (spare > 0 and "leading_zeros" in loose):
            padded = re.sub(r"(?=\d)", "0" * spare, stem, count=1)
            if "separators" not in loose:
                forms.add(padded)
            elif len(padded) == shape.count("#"):
                characters = iter(padded)
                forms.add("".join(next(characters) if place == "#" else place for place in shape))
    if "case" in loose:
        forms |= {recased for form in forms for recased in (form.upper(), form.lower(), form.title())}
    return forms
