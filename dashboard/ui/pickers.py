"""The controls that the pages of figures share."""

from collections.abc import Mapping, Sequence

import streamlit as st

from dashboard.access import aggregates
from dashboard.access.clinical import Audience, opening_model
from dashboard.access.results import Area, Results
from dashboard.charts.description import model_name
from dashboard.ui.address_state import choose
from dashboard.ui.context import current_run, current_viewer

# How the address names the view of one region's practices, or one network's, before the area's name.
PRACTICES_OF = {"region": "practice", "network": "network-practice"}


def choose_model() -> Results | None:
    viewer, run = current_viewer(), current_run()
    models = aggregates.visible_models(viewer, run)
    if not models:
        st.info("No model that is open to your role is published.")
        return None
    names = {model_id: model_name(entry) for model_id, entry in models.items()}
    if len(set(names.values())) < len(names):
        names = {model_id: f"{name} ({model_id})" for model_id, name in names.items()}
    # A clinician comes here to ask how good their list is.
    audience: Audience = "hospital" if viewer.role == "hospital" else "gp"
    opening = opening_model(models, audience) if viewer.is_clinician else None
    chosen = choose(st.selectbox, "Model", names, "model", opening or "", width=430)
    return aggregates.results(viewer, run, chosen)


def place_views(levels: Sequence[str], areas: Sequence[Area]) -> dict[str, str]:
    """The choices of a Show menu: all the places at one level, or the practices of one area."""
    views = {level: f"All {level}s" for level in levels}
    regions = {area.name for area in areas if area.level == "region"}
    for level, name in areas:
        namesake = " (network)" if level == "network" and name in regions else ""
        views[f"{PRACTICES_OF[level]}:{name}"] = f"Practices in {name}{namesake}"
    return views or {"all": "Everyone"}


def places_in_view(view: str) -> tuple[str, Area | None]:
    """The level that one of `place_views` compares, and any area that it is limited to."""
    prefix, _, name = view.partition(":")
    if not name:
        return view, None
    return "practice", Area("network" if prefix == PRACTICES_OF["network"] else "region", name)


def choose_section(sections: Mapping[str, str], name: str) -> str:
    """Draws the section picker and returns the choice. `st.tabs` would draw every section at each click."""
    return choose(
        st.segmented_control, "Section", sections, name, required=True, label_visibility="collapsed"
    )
