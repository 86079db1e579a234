"""The patients at highest risk, why each is there, and how their reviews stand."""

from dataclasses import replace
from functools import partial

import streamlit as st

from dashboard.access import patient_lists, patient_record
from dashboard.access.patient_lists import PAGE_SIZE, ListRequest, PatientList
from dashboard.access.patient_record import LONGEST_SEARCH
from dashboard.exports.clinical import LIST, list_parameters
from dashboard.pages.clinical import controls, filters, visits
from dashboard.pages.clinical.actions import listen
from dashboard.pages.clinical.markup import draw
from dashboard.pages.clinical.review_form import show_selection, show_unsaved
from dashboard.patient_views import list_words
from dashboard.ui.address_state import chosen, pick
from dashboard.ui.context import current_run, current_viewer
from dashboard.ui.export_menu import export_menu
from scoring.queries.lists import SORTS, ListQuery
from scoring.queries.scope import NOBODY

REVERSED = "-reversed"
NO_GRANT = "Your account has no patients yet. Ask your administrator to grant you a practice or a hospital."


def show() -> None:
    viewer, run = current_viewer(), current_run()
    if viewer.is_clinician and viewer.scope == NOBODY:
        st.info(NO_GRANT)
        return
    with st.container(horizontal=True, vertical_alignment="bottom", key="list-controls"):
        if not (request := controls.choose_list(viewer, run, with_capacity=True)):
            return
        query = filters.choose_own_patients(viewer, run, request.query)
        query = filters.choose_filters(viewer, run, query)
    with st.container(horizontal=True, vertical_alignment="center", key="list-views"):
        view, search = controls.choose_view(run, query), _search_text()
        query = _sorted(replace(query, view=view, search=search))
        request = replace(request, query=query)
        export_menu(viewer, LIST, list_parameters(request))

    show_unsaved()
    found = patient_lists.list_page(viewer, run, request, visits.page_number("list", request))
    shown = [row["patient_id"] for row in (*found.rows, *found.next_highest)]
    others = patient_record.search(viewer, run, query.search) if query.search else []
    entry = run.entry(query.model)
    draw(
        "list",
        found=found,
        others=[row for row in others if row["patient_id"] not in shown] if found.total <= PAGE_SIZE else [],
        query=query,
        entry=entry,
        manifest=run.manifest,
        page_size=PAGE_SIZE,
        show_practice=not query.practice and len(viewer.scope.current_practices(run.manifest)) != 1,
        summary=list_words.summary(run.manifest, request, found),
        cautions=list_words.cautions(run.manifest, entry),
        notices=list_words.notices(run.manifest, entry, query, found.scope),
        small_print=list_words.small_print(run.manifest, entry),
        gap_note=list_words.gap_note(run, query),
        message=visits.take_message(),
    )
    show_selection(shown)
    listen(
        {
            "open": partial(_open, request, found),
            "sort": partial(_sort_by, query),
            "model": partial(pick, "model"),
            "page": partial(visits.turn_page, "list", request),
        }
    )


def _sorted(query: ListQuery) -> ListQuery:
    order = chosen("sort", [*SORTS, *(sort + REVERSED for sort in SORTS)], "risk")
    return replace(query, sort=order.removesuffix(REVERSED), reverse=order.endswith(REVERSED))


def _sort_by(query: ListQuery, sort: str) -> None:
    """Sorts the list by this column, or reverses it if it is already sorted so."""
    pick("sort", sort + REVERSED if sort == query.sort and not query.reverse else sort)


def _search_text() -> str:
    text = st.text_input(
        "Search by name or number",
        type="search",
        key=visits.LIST_SEARCH,
        placeholder="Name or number",
        label_visibility="collapsed",
        autocomplete="off",
        live="400ms",
        persist_state="session",
        width=190,
    )
    return text.strip()[:LONGEST_SEARCH]


def _open(request: ListRequest, found: PatientList, patient_id: str) -> None:
    order = [row["patient_id"] for row in (*found.rows, *found.next_highest)]
    if found.total > PAGE_SIZE:
        order = patient_lists.list_order(current_viewer(), current_run(), request, found.page)
    model = request.query.model
    visits.open_patient(visits.Visit(patient_id, "lists", order, model, request=request, page=found.page))
