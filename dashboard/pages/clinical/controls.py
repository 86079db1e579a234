"""The controls above a list. Their choices last from page to page, and never name a patient."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import streamlit as st

from dashboard.access.clinical import Audience, list_models, opening_model
from dashboard.access.patient_lists import ListRequest
from dashboard.pages.clinical import visits
from dashboard.patient_views.list_words import offered_views
from dashboard.patient_views.patient_words import (
    WITHIN_PRACTICE,
    cutoff_words,
    model_names,
)
from dashboard.ui import address_state
from dashboard.ui.address_state import choose, pick, picked
from dashboard.viewer import Viewer
from scoring.errors import InputError
from scoring.queries.lists import ListQuery
from scoring.runs.manifest import Manifest, ModelEntry, Unit
from scoring.runs.run import Run
from scoring.stats.cutoffs import Cutoff

CUTOFFS = ("above-50", "above-30", "above-20", "above-10", "top-1", "top-2", "top-5", "top-10", "top-20")
CAPACITY = "capacity"
USUAL_CAPACITY, LARGEST_CAPACITY = 20, 1_000
NOT_THEIRS = "That link is to a {kind} that is not one of yours. These are your own patients instead."
HOSPITAL_FEEDS = ("ed", "inpatient", "outpatient")


def audience_of(viewer: Viewer, manifest: Manifest) -> Audience:
    wanted = viewer.role == "hospital" or picked("list") == "hospital"
    return "hospital" if wanted and has_hospital_care(manifest) else "gp"


def choose_list(viewer: Viewer, run: Run, *, with_capacity: bool) -> ListRequest | None:
    """The model, the cutoff and the viewer's own practices or hospitals. None until there is a model."""
    manifest = run.manifest
    audience = audience_of(viewer, manifest)
    if not (model := _choose_model(list_models(viewer, run), audience)):
        return None
    own = own_units(viewer, manifest)
    request = _choose_cutoff(run.entry(model), manifest, audience, len(own), with_capacity)
    kind = "hospital" if viewer.role == "hospital" else "practice"
    _check_linked_unit(kind, own, manifest)
    unit = _choose_unit(kind, own, width=200) if len(own) > 1 else None
    query = replace(
        request.query,
        # If the data does not say who was seen in hospital, a hospital user's list covers their whole grant.
        audience=None if viewer.role == "hospital" and audience == "gp" else audience,
        practice=unit if kind == "practice" else None,
        hospital=unit if kind == "hospital" else None,
    )
    return replace(request, query=query)


def choose_view(run: Run, query: ListQuery) -> str | None:
    views = offered_views(run, query.model, query.audience or "gp")
    if not views:
        return None
    options = {"all": "All"} | views
    view = choose(st.pills, "View", options, "show", required=True, label_visibility="collapsed", wrap=True)
    return None if view == "all" else view


def _choose_model(models: Mapping[str, ModelEntry], audience: Audience) -> str:
    opening = opening_model(models, audience)
    names = model_names(models)
    few = [key for key, entry in models.items() if entry.featured and entry.purpose == "care"]
    # Where our own model of readmission could not be fitted, a published one gives the list of discharges.
    at_discharge = [key for key, entry in models.items() if entry.at_discharge and entry.purpose == "care"]
    if not set(few) & set(at_discharge):
        few += at_discharge
    first = [opening or "", *few, *(models.keys() & {picked("model") or ""})]
    offered = [*first, *models] if st.session_state.get("all-models") or not opening else first
    options = {key: names.get(key, "Choose what to rank by") for key in offered}
    model = choose(st.selectbox, "Risk of", options, "model")
    if opening and set(models) - {opening, *few}:
        st.checkbox("More models", key="all-models", persist_state="session")
    return model


def _choose_cutoff(
    entry: ModelEntry, manifest: Manifest, audience: Audience, units: int, with_capacity: bool
) -> ListRequest:
    usual = Cutoff.parse(entry.cutoff)
    cutoffs = {*map(Cutoff.parse, CUTOFFS), usual}
    with suppress(InputError):
        cutoffs.add(Cutoff.parse(picked("cutoff") or ""))
    ordered = sorted(
        cutoffs - {Cutoff("all")}, key=lambda c: (c.kind, -c.percent if c.kind == "above" else c.percent)
    )
    options = {str(cutoff): cutoff.label for cutoff in ordered}
    if manifest.practices and audience == "gp":
        options["practice-top-5"] = cutoff_words(
            WITHIN_PRACTICE, True, units == 1 or bool(picked("practice"))
        )
    if with_capacity:
        options[CAPACITY] = "As many as we can review"
    chosen = choose(st.selectbox, "Cutoff", options | {"all": "Everyone"}, "cutoff", str(usual), width=215)
    if chosen == CAPACITY:
        return ListRequest(ListQuery(entry.id, usual), _choose_capacity())
    if chosen == "practice-top-5":
        return ListRequest(ListQuery(entry.id, WITHIN_PRACTICE, within_practice=True))
    return ListRequest(ListQuery(entry.id, Cutoff.parse(chosen)))


def _choose_capacity() -> int:
    allowed = {str(number) for number in range(1, LARGEST_CAPACITY + 1)}
    key = f"choice-{CAPACITY}"
    st.session_state[key] = int(address_state.chosen(CAPACITY, allowed, str(USUAL_CAPACITY)))
    return st.number_input(
        "We can review",
        min_value=1,
        max_value=LARGEST_CAPACITY,
        step=5,
        key=key,
        on_change=lambda: pick(CAPACITY, str(st.session_state[key])),
        width=125,
    )


def _check_linked_unit(kind: str, own: Mapping[str, Unit], manifest: Manifest) -> None:
    """Corrects the unit in the address: follows a merger, or clears one that the viewer has no right to."""
    if not (linked := picked(kind)) or linked in own:
        return
    unit = (manifest.hospitals if kind == "hospital" else manifest.practices).get(linked)
    if unit and unit.merged_into and unit.merged_into in own:
        pick(kind, unit.merged_into)
    else:
        pick(kind, "")
        st.query_params.pop(kind, None)
        visits.tell(NOT_THEIRS.format(kind=kind), warning=True)


def _choose_unit(kind: str, units: Mapping[str, Unit], width: int) -> str | None:
    options = {"": f"All {len(units)} {kind}s"} | unit_names(units)
    return choose(st.selectbox, kind.capitalize(), options, kind, width=width) or None


def own_units(viewer: Viewer, manifest: Manifest) -> dict[str, Unit]:
    scope = viewer.scope
    if viewer.role == "hospital":
        own = scope.current_hospitals(manifest)
        return {key: unit for key, unit in manifest.hospitals.items() if scope.everyone or key in own}
    current = scope.current_practices(manifest)
    if scope.everyone:
        current = frozenset(map(manifest.current_practice, manifest.practices))
    return {key: unit for key, unit in manifest.practices.items() if key in current}


def unit_names(units: Mapping[str, Unit]) -> dict[str, str]:
    """Menu labels by id, in order of name. If any two units share a name, the ids are shown too."""
    ordered = sorted(units, key=lambda key: units[key].name.casefold())
    repeated = len({unit.name for unit in units.values()}) < len(units)
    return {key: f"{units[key].name} ({key})" if repeated else units[key].name for key in ordered}


def has_hospital_care(manifest: Manifest) -> bool:
    return bool(manifest.hospitals) or any(feed in manifest.feeds for feed in HOSPITAL_FEEDS)
