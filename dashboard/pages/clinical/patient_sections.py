"""The sections of the Patient page. Only the one in view is read and drawn."""

from collections.abc import Mapping

import streamlit as st

from dashboard.access.patient_record import Record
from dashboard.charts import explanation
from dashboard.charts.list_words import cautions
from dashboard.charts.timeline import timeline
from dashboard.pages.clinical.markup import draw
from dashboard.pages.showing import show_exhibit
from scoring.workspace.manifest import ModelEntry

SECTIONS = {"risks": "Risks and reasons", "history": "Conditions and contacts", "inputs": "Every input"}


def show_sections(record: Record, models: Mapping[str, ModelEntry], model_id: str | None) -> None:
    manifest = record.run.manifest
    section = st.segmented_control(
        "Section",
        [key for key in SECTIONS if key != "history" or manifest.from_records],
        default="risks",
        required=True,
        format_func=SECTIONS.__getitem__,
        key="patient-section",
        label_visibility="collapsed",
    )
    if section == "history":
        conditions, medicines = record.history("conditions"), record.history("medicines")
        draw("conditions", conditions=conditions, medicines=medicines, provides=manifest.provides)
        show_exhibit(timeline(record.history("contacts"), manifest))
        return
    entry = models[model_id] if model_id else None
    score = record.score(entry.id) if entry else None
    why_not = record.why_not_scored() if len(record.risks()) < len(models) else {}
    values = {"entry": entry, "score": score, "why_not": why_not, "manifest": manifest}
    if section == "inputs":
        draw("inputs", inputs=explanation.input_rows(score, manifest) if score else [], **values)
        return
    draw(
        "risks",
        cautions=cautions(manifest, entry) if entry else [],
        raising=explanation.strongest(score, 1) if score else [],
        lowering=explanation.strongest(score, -1) if score else [],
        missing=explanation.missing_inputs(score) if score else [],
        models=explanation.all_models(models, record.risks(), why_not),
        **values,
    )
