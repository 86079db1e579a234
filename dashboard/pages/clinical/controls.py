"""The controls above a list. Their choices last from page to page, and never name a patient."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import streamlit as st

from dashboard.access.clinical import Audience, filters_of, gps_of, list_models, opening_model
from dashboard.access.clinical_filters import clinical_filters, filtered_by
from dashboard.access.patient_lists import ListRequest
from dashboard.pages.clinical import visits
from dashboard.patient_views.list_words import offered_views
from dashboard.patient_views.patient_words import (
    WITHIN_PRACTICE,
    cutoff_words,
    gp_name,
    model_names,
)
from dashboard.ui import address_state
from dashboard.ui.address_state import choose, choose_several, pick, picked
from dashboard.ui.markdown import escape
from dashboard.viewer import Viewer
from scoring.errors import InputError
from scoring.queries.lists import ListQuery
from scoring.runs.manifest import Manifest, ModelEntry, Unit
from scoring.runs.run import Run
from scoring.stats.cutoffs import Cutoff

CUTOFFS = ("above-50", "above-30", "above-20", "above-10", "top-1", "top-2", "top-5", "top-10", "top-20")
CAPACITY = "capacity"
USUAL_CAPACITY, LARGEST_CAPACITY = 20, 1_000
MOST_GPS = 300
LISTS_HELP = "A GP list holds registered patients; a hospital list, those seen in hospital in the last year."
HAS_ALL = "Has all these gaps, conditions and medicines"
NOT_THEIRS = "That link is to a {kind} that is not one of yours. These are your own patients instead."
HOSPITAL_FEEDS = ("ed", "inpatient", "outpatient")


def audience_of(viewer: Viewer, manifest: Manifest) -> Audience:
    wanted = viewer.role == "hospital" or picked("list") == "hospital"
    return "hospital" if wanted and _has_hospital_care(manifest) else "gp"


def choose_list(viewer: Viewer, run: Run, *, with_capacity: bool) -> ListRequest | None:
    """The model, the cutoff and the viewer's own practices or hospitals. None until there is a model."""
    manifest = run.manifest
    audience = audience_of(viewer, manifest)
    if not (model := _choose_model(list_models(viewer, run), audience)):
        return None
    own = _own_units(viewer, manifest)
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


def choose_own_patients(viewer: Viewer, run: Run, query: ListQuery) -> ListQuery:
    if not _has_own_patients(viewer, run):
        return query
    options = {"mine": "My patients", "all": "Whole practice"}
    whose = choose(st.segmented_control, "Patients", options, "whose", required=True)
    return replace(query, usual_gp=viewer.usual_gp if whose == "mine" else None)


def choose_filters(viewer: Viewer, run: Run, query: ListQuery) -> ListQuery:
    manifest = run.manifest
    switches = viewer.role != "hospital" and _has_hospital_care(manifest)
    menus, clinical = _filter_menus(viewer, run), clinical_filters(viewer, run)
    if not (menus or switches or clinical):
        return query
    with st.popover("Filters", icon=":material/filter_list:", key="filters"):
        has = (
            choose_several(
                HAS_ALL, clinical, "has", placeholder="Type to search", width=320, select_all=False
            )
            if clinical
            else []
        )
        if switches:
            options = {"gp": "GP list", "hospital": "Hospital list"}
            choose(st.segmented_control, "Kind of list", options, "list", required=True, help=LISTS_HELP)
        chosen = {
            name: choose(st.selectbox, escape(label), {"": "Any"} | options, name, width=320)
            for name, (label, options) in menus.items()
        }
        filtered = bool(has) or any(chosen.values())
        st.button("Clear filters", on_click=_clear, args=([*menus, "has"],), disabled=not filtered)
    usual_gp, gp_practice = _gp_choices(viewer, run).get(chosen.get("gp", ""), (query.usual_gp, None))
    return replace(
        filtered_by(query, has),
        region=chosen.get("region") or None,
        network=chosen.get("network") or None,
        practice=chosen.get("practice") or query.practice,
        hospital=chosen.get("hospital") or query.hospital,
        specialty=chosen.get("specialty") or None,
        usual_gp=usual_gp,
        usual_gp_practice=gp_practice,
        extra=tuple((name, value) for name in manifest.filters if (value := chosen.get(f"where.{name}"))),
    )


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
    options = {"": f"All {len(units)} {kind}s"} | _unit_names(units)
    return choose(st.selectbox, kind.capitalize(), options, kind, width=width) or None


def _own_units(viewer: Viewer, manifest: Manifest) -> dict[str, Unit]:
    scope = viewer.scope
    if viewer.role == "hospital":
        own = scope.current_hospitals(manifest)
        return {key: unit for key, unit in manifest.hospitals.items() if scope.everyone or key in own}
    current = scope.current_practices(manifest)
    if scope.everyone:
        current = frozenset(map(manifest.current_practice, manifest.practices))
    return {key: unit for key, unit in manifest.practices.items() if key in current}


def _filter_menus(viewer: Viewer, run: Run) -> dict[str, tuple[str, dict[str, str]]]:
    manifest = run.manifest
    gps = {key: gp_name(manifest, *each) for key, each in _gp_choices(viewer, run).items()}
    regions, own_columns = filters_of(viewer, run)
    menus = {
        "region": ("Region", {name: name for name in regions if len(regions) > 1}),
        "network": ("Network", {name: name for name in _networks(viewer, manifest)}),
        "hospital": ("Seen at hospital", _unit_names(manifest.hospitals)),
        "specialty": ("Seen by specialty", {name: name for name in manifest.specialties}),
        "gp": ("Usual GP", gps if len(gps) <= MOST_GPS else {}),
    }
    if viewer.role == "hospital":
        del menus["hospital"]
        current = {key: unit for key, unit in manifest.practices.items() if not unit.merged_into}
        menus["practice"] = ("Practice", _unit_names(current))
    for name, values in own_columns.items():
        menus[f"where.{name}"] = (name.replace("_", " ").capitalize(), {value: value for value in values})
    return {name: menu for name, menu in menus.items() if menu[1]}


def _networks(viewer: Viewer, manifest: Manifest) -> list[str]:
    """The networks to filter by. There are none if all the viewer's practices are in the same one."""
    if not viewer.scope.by_registration:
        return manifest.networks
    found = {unit.network for unit in _own_units(viewer, manifest).values()}
    return sorted(filter(None, found)) if len(found) > 1 else []


def _gp_choices(viewer: Viewer, run: Run) -> dict[str, tuple[str, str | None]]:
    """Maps each menu label to a usual GP and a practice, which is None unless the name occurs at several."""
    if _has_own_patients(viewer, run) or viewer.role == "hospital":
        return {}
    choices: dict[str, tuple[str, str | None]] = {}
    for name, practices in gps_of(viewer, run).items():
        named = list(filter(None, practices))
        if len(named) > 1:
            choices |= {f"{name} ({practice})": (name, practice) for practice in named}
        else:
            choices[name] = (name, None)
    return choices


def _unit_names(units: Mapping[str, Unit]) -> dict[str, str]:
    """Menu labels by id, in order of name. If any two units share a name, the ids are shown too."""
    ordered = sorted(units, key=lambda key: units[key].name.casefold())
    repeated = len({unit.name for unit in units.values()}) < len(units)
    return {key: f"{units[key].name} ({key})" if repeated else units[key].name for key in ordered}


def _has_own_patients(viewer: Viewer, run: Run) -> bool:
    return bool(viewer.usual_gp) and viewer.role == "gp" and viewer.usual_gp in gps_of(viewer, run)


def _has_hospital_care(manifest: Manifest) -> bool:
    return bool(manifest.hospitals) or any(feed in manifest.feeds for feed in HOSPITAL_FEEDS)


def _clear(names: list[str]) -> None:
    for name in names:
        pick(name, "")
