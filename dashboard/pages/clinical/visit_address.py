"""Keeps the open patient in the address, so that a reload or a restart comes back to them.

Addresses reach browser histories and proxy logs, so the visit is encrypted, and only for its own account.
"""

from dataclasses import replace

import streamlit as st
from pydantic import TypeAdapter, ValidationError

from dashboard.access import patient_lists, worklist
from dashboard.accounts.sealing import lasting_key, seal, unseal
from dashboard.pages.clinical import visits
from dashboard.pages.clinical.visits import Visit
from dashboard.ui.address_state import keep_choices
from dashboard.viewer import Viewer
from scoring.runs.run import Run

PARAMETER = "visit"
VISIT = TypeAdapter(Visit)
NOT_THEIRS = "That link does not open a patient for your account. Search for them here."


def resume_visit(viewer: Viewer, run: Run) -> None:
    """Begins the visit that the address names, if this tab has had none yet."""
    keep_choices(besides=PARAMETER)
    if visits.has_begun() or PARAMETER not in st.query_params:
        return
    try:
        content = unseal(lasting_key(viewer.workspace), viewer, PARAMETER, st.query_params[PARAMETER])
        visit = VISIT.validate_json(content)
    except (PermissionError, ValidationError):
        visits.tell(NOT_THEIRS, warning=True)
        return
    if visit.request and visit.request.query.model in run.manifest.models:
        if visit.part:
            order = worklist.worklist_order(viewer, run, visit.request.query, visit.part)
            visits.turn_page("reviews", (visit.request.query, visit.part), visit.page)
        else:
            order = patient_lists.list_order(viewer, run, visit.request, visit.page)
            visits.turn_page("list", visit.request, visit.page)
            st.session_state[visits.LIST_SEARCH] = visit.request.query.search
        visit = replace(visit, order=order)
    visits.begin_visit(visit)


def sealed_visit(viewer: Viewer, visit: Visit) -> str:
    content = VISIT.dump_json(replace(visit, order=()), exclude_defaults=True)
    return seal(lasting_key(viewer.workspace), viewer, PARAMETER, content)


def show_in_address(viewer: Viewer, visit: Visit | None) -> None:
    if visit is None:
        st.query_params.pop(PARAMETER, None)
        return
    sealed = sealed_visit(viewer, visit)
    if st.query_params.get(PARAMETER) != sealed:
        st.query_params[PARAMETER] = sealed
