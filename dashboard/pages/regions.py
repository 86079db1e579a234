"""Regions, networks, practices and hospitals: side by side, in a funnel and over time. Never ranked."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.access import aggregates, places
from dashboard.access.results import Area, Results, incomplete_records
from dashboard.charts.description import model_name
from dashboard.charts.exhibit import RULE_NOTE
from dashboard.exports.links import Export, exporter
from dashboard.published import published_run
from dashboard.report import exhibits
from dashboard.report.care_gaps import gap_exhibits, gap_notes
from dashboard.report.printout import printout
from dashboard.ui import layout, pickers
from dashboard.ui.address_state import choose, chosen, pick
from dashboard.ui.context import current_viewer
from dashboard.ui.export_menu import export_menu
from dashboard.ui.markdown import escape
from dashboard.viewer import Viewer
from scoring.runs.care_gaps import care_gaps_of

MOST_DRILL_BUTTONS = 12
EXPECTED = (
    "Outcomes are those of the latest period that can be checked. "
    "A place's expected number is the sum of its patients' risks without any offset for practice or region, "
    "so it can differ from the risks that clinicians see. "
    "A difference may lie in access to care, in recording or in need that the model cannot see: "
    "it is a question to ask, not a verdict."
)


def show() -> None:
    with (controls := st.container(horizontal=True, vertical_alignment="bottom")):
        if not (results := pickers.choose_model()):
            return
        views = _views(results)
        view = (
            choose(st.selectbox, "Show", views, "places", width=280) if len(views) > 1 else next(iter(views))
        )
    by, area = pickers.places_in_view(view)
    tested = by != "all" and places.has_outcomes(results, by)
    sections = {
        "side-by-side": "Side by side",
        **({"funnel": "Funnel plot"} if tested else {}),
        "trend": "Trend",
        **({"gaps": "Care gaps"} if care_gaps_of(results.run) and by != "hospital" else {}),
    }
    section = pickers.choose_section(sections, "view")
    if section == "gaps":
        with controls:
            export_menu(current_viewer(), "care-gap-counts", {"area": area})
        layout.show_notices(incomplete_records(results, area))
        for exhibit in gap_exhibits(current_viewer(), results.run, area):
            layout.show_exhibit(exhibit)
        layout.show_note(*gap_notes(current_viewer()))
        return
    with controls:
        choices, opening = exhibits.listed_cutoffs(results, by)
        if section == "funnel":
            cutoff = chosen("cutoff", choices, opening)
        else:
            cutoff = choose(st.selectbox, "High risk means", choices, "cutoff", opening, width=140)
        export_menu(current_viewer(), "aggregates", {"model": results.model_id, "cutoff": cutoff})
    layout.show_notices(incomplete_records(results, area))
    layout.show_model_notices(results)
    if by == "all":
        st.info("This data names no regions, practices or hospitals, so everyone is shown together.")
    if section == "funnel":
        layout.show_exhibit(exhibits.funnel(results, by, area))
    elif section == "trend":
        layout.show_exhibit(exhibits.trend(results, by, area, cutoff))
    else:
        layout.show_panels(*exhibits.side_by_side(results, by, area, cutoff))
    _offer_practices(views, by)
    if tested and section != "trend":
        layout.show_small_print(results, EXPECTED)
    else:
        layout.show_small_print(results)


@exporter("aggregates")
def export_aggregates(viewer: Viewer, asked: Mapping[str, Any]) -> Export:
    if (run := published_run(viewer.workspace)) is None:
        raise PermissionError("Nothing is published.")
    results = aggregates.results(viewer, run, asked["model"])
    notes = [f"Listed patients are as of {results.entry.as_of:%d %b %Y}.", *incomplete_records(results)]
    if results.entry.has_outcomes:
        notes.append(EXPECTED)
    if not results.rule.exact:
        notes.append(RULE_NOTE)
    title = model_name(results.entry)
    if asked.get("paper"):
        tables = printout(results, asked["cutoff"])
        return Export(title, pd.DataFrame(), detail=results.model_id, notes=notes, sections=tables)
    return Export(title, places.export(results), detail=results.model_id, notes=notes)


@exporter("care-gap-counts")
def export_gap_counts(viewer: Viewer, asked: Mapping[str, Any]) -> Export:
    if (run := published_run(viewer.workspace)) is None or not care_gaps_of(run):
        raise PermissionError("No care gaps are published.")
    practices, rules = gap_exhibits(viewer, run, Area(*asked["area"]) if asked["area"] else None)
    return Export(
        practices.title,
        pd.DataFrame(practices.table),
        notes=[practices.reading, rules.reading, *gap_notes(viewer)],
        sections={rules.title: pd.DataFrame(rules.table)},
    )


def _views(results: Results) -> dict[str, str]:
    units = [by for by in places.UNITS if by in places.divisions(results)]
    return pickers.place_views(units, places.areas_with_practices(results) if "practice" in units else [])


def _offer_practices(views: dict[str, str], level: str) -> None:
    """Draws a button for each region or network on show, which opens its practices."""
    areas = {view: pickers.places_in_view(view)[1] for view in views}
    drills = [view for view, area in areas.items() if area and area.level == level]
    if 0 < len(drills) <= MOST_DRILL_BUTTONS:
        with st.container(horizontal=True):
            for view in drills:
                st.button(escape(views[view]), on_click=pick, args=("places", view))
