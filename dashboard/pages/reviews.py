"""The worklist of patients under review, and each practice's progress."""

from dataclasses import astuple
from functools import partial

import streamlit as st

from dashboard.access import patient_record, worklist
from dashboard.access.patient_lists import PAGE_SIZE, ListRequest
from dashboard.access.worklist import PARTS, Progress
from dashboard.charts.exhibit import Headline, headline_html
from dashboard.exports.clinical import WORKLIST, worklist_parameters
from dashboard.pages.clinical import controls, visits
from dashboard.pages.clinical.actions import Handlers, listen
from dashboard.pages.clinical.markup import draw
from dashboard.pages.clinical.review_form import show_selection, show_unsaved
from dashboard.patient_views.list_words import cautions, gap_note
from dashboard.patient_views.patient_words import cutoff_words, practice_name
from dashboard.ui.address_state import choose, pick
from dashboard.ui.context import current_run, current_viewer
from dashboard.ui.export_menu import export_menu
from dashboard.viewer import Viewer
from scoring.queries.lists import ListQuery
from scoring.runs.run import Run


def show() -> None:
    viewer, run = current_viewer(), current_run()
    with st.container(horizontal=True, vertical_alignment="bottom", key="list-controls"):
        if not (request := controls.choose_list(viewer, run, with_capacity=False)):
            return
    query = request.query
    by_practice = worklist.progress(viewer, run, query)
    total = Progress(*map(sum, zip(*map(astuple, by_practice.values()), strict=True)))
    draw(
        "progress_total",
        headline=headline_html(_headline(total, query, viewer)),
        message=visits.take_message(),
    )

    show_unsaved()
    sizes = worklist.part_sizes(viewer, run, query)
    parts = {key: label for key, (label, _) in PARTS.items()}
    if run.manifest.practices and len(viewer.scope.current_practices(run.manifest)) != 1:
        parts["practices"] = "By practice"
    parts |= {"marked": "Taken off lists"}
    opening = (
        "practices"
        if viewer.role == "coordinator" and "practices" in parts and not query.practice
        else "open"
    )
    with st.container(horizontal=True, vertical_alignment="center", key="list-views"):
        labels = {key: f"{label} ({sizes[key]:,})" if key in sizes else label for key, label in parts.items()}
        part = choose(
            st.pills, "Show", labels, "part", opening, required=True, label_visibility="collapsed", wrap=True
        )
        if part in PARTS:
            export_menu(viewer, WORKLIST, worklist_parameters(query, part))

    if part == "practices":
        rows = [(key, practice_name(run.manifest, key), each) for key, each in by_practice.items()]
        draw(
            "progress",
            rows=sorted(rows, key=lambda row: row[1]),
            page=visits.page_number("practices", query),
            page_size=PAGE_SIZE,
            opens=viewer.role != "hospital",
        )
        turn_page = partial(visits.turn_page, "practices", query)
        listen({"open": _open_alone, "practice": _open_practice, "page": turn_page})
    elif part == "marked":
        draw("marked", rows=patient_record.marked_patients(viewer, run), manifest=run.manifest)
        listen({"open": _open_alone})
    else:
        listen(_show_worklist(viewer, run, query, part))


def _headline(total: Progress, query: ListQuery, viewer: Viewer) -> Headline:
    cutoff = cutoff_words(query.cutoff, query.within_practice).lower()
    # A GP's list opens on only their own patients, so say that this count is for the whole practice.
    where = "in the whole practice" if viewer.usual_gp else "on the whole list"
    return [
        ("Reviewed", f"{total.reviewed:,} of {total.listed:,}", f"{where} ({cutoff})"),
        ("To review", f"{total.to_review:,}", "started or reopened"),
        ("Overdue", f"{total.overdue:,}", "past their due date"),
        ("Care plans", f"{total.care_plan:,}", "on the list or not"),
    ]


def _show_worklist(viewer: Viewer, run: Run, query: ListQuery, part: str) -> Handlers:
    found = worklist.worklist_page(viewer, run, query, part, visits.page_number("reviews", (query, part)))
    draw(
        "worklist",
        found=found,
        gap_note=gap_note(run, query),
        cautions=cautions(run.manifest, run.entry(query.model)),
        manifest=run.manifest,
        page_size=PAGE_SIZE,
        show_practice=not query.practice and len(viewer.scope.current_practices(run.manifest)) != 1,
    )
    show_selection([row["patient_id"] for row in found.rows])
    return {
        "open": lambda patient_id: visits.open_patient(
            visits.Visit(
                patient_id,
                "reviews",
                found.order,
                query.model,
                request=ListRequest(query),
                part=part,
                page=found.page,
            )
        ),
        "page": partial(visits.turn_page, "reviews", (query, part)),
    }


def _open_alone(patient_id: str) -> None:
    visits.open_patient(visits.Visit(patient_id, "reviews"))


def _open_practice(practice: str) -> None:
    pick("practice", practice)
    pick("part", "open")
