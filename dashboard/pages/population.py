"""Where the need is: everyone by segment, places side by side, and the admissions to expect."""

import streamlit as st

from dashboard.access.forecast import forecasting_model
from dashboard.access.population import LEVELS, Population, population_for
from dashboard.access.results import Area
from dashboard.exports.population import FORECAST, POPULATION
from dashboard.report import population as exhibits
from dashboard.report import population_notes as notes
from dashboard.ui import layout, pickers
from dashboard.ui.address_state import choose
from dashboard.ui.context import current_run, current_viewer
from dashboard.ui.export_menu import export_menu
from scoring.runs.segments import EVERYONE

NO_RECORDS = (
    "This workspace holds only scores from a file. Segments, costs and admissions are counted from "
    "patients' records, which your analyst can add with `riskboard score`. The Regions page compares the "
    "scores by place."
)
OLDER_RUN = (
    "This run was made by an earlier release, which counted no segments. They will appear after the next run."
)
NOBODY = "Nobody in these records is alive and in care."


def show() -> None:
    run = current_run()
    if not (population := population_for(current_viewer(), run)):
        st.info(OLDER_RUN if run.manifest.from_records else NO_RECORDS)
        return
    if not (places := exhibits.place_names(population)):
        st.info(NOBODY)
        return
    sections = {"segments": "Segments", "places": "Places", "expected": "Expected admissions"}
    if len(places) == 1:
        del sections["places"]
    section = pickers.choose_section(sections, "need")
    {"segments": _show_segments, "places": _show_places, "expected": _show_expected}[section](population)


def _show_segments(population: Population) -> None:
    names = exhibits.place_names(population)
    places = {f"{place.level}:{place.name}": place for place in names}
    labels = {
        key: names[place] if place == exhibits.WHOLE else f"{place.level.capitalize()}: {names[place]}"
        for key, place in places.items()
    }
    place = exhibits.WHOLE
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(places) > 1:
            place = places[choose(st.selectbox, "Place", labels, "place", width=340)]
        export_menu(current_viewer(), POPULATION, {"place": place})
    layout.show_notices(notes.warnings(population, place))
    layout.show_exhibit(exhibits.segments(population, place), table_open=True)
    if population.measures:
        measure = _choose_measure(population, {})
        layout.show_exhibit(exhibits.segment_rates(population, place, measure))
    layout.show_exhibit(exhibits.definitions(population))
    _show_notes(population)


def _show_places(population: Population) -> None:
    labels = exhibits.segment_labels(population)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by, area = _choose_places(population)
        measure = _choose_measure(population, {exhibits.PEOPLE: "People in a segment"})
        if measure == exhibits.PEOPLE:
            segments = {key: label for key, label in labels.items() if key != EVERYONE}
        else:
            segments = {EVERYONE: labels[EVERYONE]} | labels
        segment = choose(st.selectbox, "Segment", segments, "segment", width=230)
        export_menu(current_viewer(), POPULATION, {"place": area or exhibits.WHOLE})
    layout.show_notices(notes.warnings(population, area))
    layout.show_exhibit(exhibits.places(population, by, area, segment, measure), table_open=True)
    _show_notes(population)


def _show_expected(population: Population) -> None:
    if not forecasting_model(population):
        st.info(exhibits.NO_MODEL)
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by, area = _choose_places(population)
        export_menu(current_viewer(), FORECAST, {"place": area or exhibits.WHOLE})
    layout.show_notices(notes.warnings(population, area))
    whole = area or exhibits.WHOLE
    layout.show_headline(exhibits.expected_in_all(population, whole))
    layout.show_exhibit(exhibits.expected_admissions(population, by, area), table_open=True)
    layout.show_note(notes.FORECAST, *notes.small_print(population))


def _choose_places(population: Population) -> tuple[str, Area | None]:
    places = exhibits.place_names(population)
    levels = [level for level in LEVELS if any(place.level == level for place in places)]
    areas = exhibits.areas_with_practices(population)
    views = pickers.place_views(levels, areas)
    view = choose(st.selectbox, "Show", views, "places", width=280) if len(views) > 1 else next(iter(views))
    return pickers.places_in_view(view)


def _choose_measure(population: Population, others: dict[str, str]) -> str:
    measures = {key: measure.label for key, measure in population.measures.items()} | others
    opening = "emergency_admissions" if "emergency_admissions" in measures else ""
    return choose(st.selectbox, "Measure", measures, "measure", opening, width=230)


def _show_notes(population: Population) -> None:
    said = [*notes.about_use(population), *notes.about_standardising(population)]
    layout.show_note(*said, *notes.small_print(population))
