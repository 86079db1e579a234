"""The controls that narrow a list: a GP's own patients, and the Filters menu."""

from dataclasses import replace

import streamlit as st

from dashboard.access.clinical import filters_of, gps_of, own_gp_of
from dashboard.access.clinical_filters import clinical_filters, filtered_by
from dashboard.pages.clinical.controls import has_hospital_care, own_units, unit_names
from dashboard.patient_views.patient_words import gp_name
from dashboard.ui.address_state import choose, choose_several, pick
from dashboard.ui.markdown import escape
from dashboard.viewer import Viewer
from scoring.queries.lists import ListQuery
from scoring.runs.manifest import Manifest
from scoring.runs.run import Run

MOST_GPS = 300
LISTS_HELP = "A GP list holds registered patients; a hospital list, those seen in hospital in the last year."
HAS_ALL = "Has all these gaps, conditions and medicines"


def choose_own_patients(viewer: Viewer, run: Run, query: ListQuery) -> ListQuery:
    if not (own := own_gp_of(viewer, run)):
        return query
    name, practice = own
    # The records cannot say whether one name at two practices is one person, so the label does not.
    certain = practice or len(gps_of(viewer, run)[name]) == 1
    options = {"mine": "My patients" if certain else f"Usual GP {escape(name)}", "all": "Whole practice"}
    whose = choose(st.segmented_control, "Patients", options, "whose", required=True)
    return replace(query, usual_gp=name, usual_gp_practice=practice) if whose == "mine" else query


def choose_filters(viewer: Viewer, run: Run, query: ListQuery) -> ListQuery:
    manifest = run.manifest
    switches = viewer.role != "hospital" and has_hospital_care(manifest)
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
    own_gp = query.usual_gp, query.usual_gp_practice
    usual_gp, gp_practice = _gp_choices(viewer, run).get(chosen.get("gp", ""), own_gp)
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


def _filter_menus(viewer: Viewer, run: Run) -> dict[str, tuple[str, dict[str, str]]]:
    manifest = run.manifest
    gps = {key: gp_name(manifest, *each) for key, each in _gp_choices(viewer, run).items()}
    regions, own_columns = filters_of(viewer, run)
    menus = {
        "region": ("Region", {name: name for name in regions if len(regions) > 1}),
        "network": ("Network", {name: name for name in _networks(viewer, manifest)}),
        "hospital": ("Seen at hospital", unit_names(manifest.hospitals)),
        "specialty": ("Seen by specialty", {name: name for name in manifest.specialties}),
        "gp": ("Usual GP", gps if len(gps) <= MOST_GPS else {}),
    }
    if viewer.role == "hospital":
        del menus["hospital"]
        current = {key: unit for key, unit in manifest.practices.items() if not unit.merged_into}
        menus["practice"] = ("Practice", unit_names(current))
    for name, values in own_columns.items():
        menus[f"where.{name}"] = (name.replace("_", " ").capitalize(), {value: value for value in values})
    return {name: menu for name, menu in menus.items() if menu[1]}


def _networks(viewer: Viewer, manifest: Manifest) -> list[str]:
    """The networks to filter by. There are none if all the viewer's practices are in the same one."""
    if not viewer.scope.by_registration:
        return manifest.networks
    found = {unit.network for unit in own_units(viewer, manifest).values()}
    return sorted(filter(None, found)) if len(found) > 1 else []


def _gp_choices(viewer: Viewer, run: Run) -> dict[str, tuple[str, str | None]]:
    """Maps each menu label to a usual GP and a practice, which is None unless the name occurs at several."""
    if own_gp_of(viewer, run) or viewer.role == "hospital":
        return {}
    choices: dict[str, tuple[str, str | None]] = {}
    for name, practices in gps_of(viewer, run).items():
        named = list(filter(None, practices))
        if len(named) > 1:
            choices |= {f"{name} ({practice})": (name, practice) for practice in named}
        else:
            choices[name] = (name, None)
    return choices


def _clear(names: list[str]) -> None:
    for name in names:
        pick(name, "")
