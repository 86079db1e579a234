"""The sections of the Patient page. Only the one in view is read and drawn."""

from collections.abc import Mapping

import streamlit as st

from dashboard.access.patient_record import Record
from dashboard.pages.clinical.markup import draw
from dashboard.patient_views import explanation, prompts, results
from dashboard.patient_views.list_words import patient_cautions
from dashboard.patient_views.other_risks import other_risks
from dashboard.patient_views.patient_words import history_caution
from dashboard.patient_views.timeline import timeline
from dashboard.ui.layout import show_exhibit
from scoring.runs.manifest import ModelEntry

RESULT_FEEDS = {"observations", "examinations", "results"}


def show_sections(record: Record, models: Mapping[str, ModelEntry], model_id: str | None) -> None:
    manifest, entry = record.run.manifest, models.get(model_id or "")
    explained = bool(entry and entry.origin != "scores")
    # A run from before results were read has no such file, whatever its tables held.
    has_results = record.run.file("results.parquet").exists() and bool(RESULT_FEEDS & set(manifest.provides))
    section = _choose_section(
        has_history=manifest.from_records, has_results=has_results, has_inputs=explained
    )
    if section == "results":
        _show_results(record)
        return
    if section == "history":
        if caution := history_caution(record.patient):
            draw("caution", caution=caution)
        show_exhibit(timeline(record.history("contacts"), manifest))
        conditions, medicines = record.history("conditions"), record.history("medicines")
        draw("conditions", conditions=conditions, medicines=medicines, provides=manifest.provides)
        return
    score = record.score(entry.id) if entry else None
    why_not = record.why_not_scored() if len(record.risks()) < len(models) else {}
    values: dict[str, object] = {"entry": entry, "score": score, "why_not": why_not, "manifest": manifest}
    if score and (section == "inputs" or not explained):
        values["inputs"] = explanation.input_rows(score, record)
    if section == "inputs":
        draw("inputs", caution=history_caution(record.patient), **values)
        return
    if entry and score:
        values |= {
            "cautions": patient_cautions(manifest, entry, record.patient),
            "in_testing": explanation.in_testing(score),
            "raising": explanation.raising(score),
            "lowering": explanation.lowering(score, record),
            "missing": explanation.missing_inputs(score),
        }
    values |= {
        "changes": prompts.what_changed(record, entry),
        "signs": record.flags(),
        "prompts": prompts.prompts(record),
    }
    draw("risks", models=other_risks(models, record.risks(), why_not, model_id), **values)


def _show_results(record: Record) -> None:
    as_of = record.run.manifest.as_of
    panels = results.by_panel(record.history("results"), as_of)
    draw(
        "results",
        panels=panels,
        reading=results.reading(panels),
        caution=history_caution(record.patient),
        as_of=as_of,
        width=results.WIDTH,
        height=results.HEIGHT,
    )


def _choose_section(*, has_history: bool, has_results: bool, has_inputs: bool) -> str:
    sections = {"risks": "Risks and reasons"}
    sections |= {"history": "Conditions and contacts"} if has_history else {}
    sections |= {"results": "Test results"} if has_results else {}
    sections |= {"inputs": "Every input"} if has_inputs else {}
    if len(sections) == 1:
        return "risks"
    return st.segmented_control(
        "Section",
        list(sections),
        default="risks",
        required=True,
        format_func=sections.__getitem__,
        key="patient-section",
        label_visibility="collapsed",
    )
