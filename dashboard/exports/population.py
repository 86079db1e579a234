"""The Population page as a spreadsheet, and as a paper for a board."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dashboard.access import population as figures
from dashboard.access.disclosure import HIDDEN
from dashboard.access.population import LEVELS, Population, population_for
from dashboard.access.results import Area
from dashboard.charts.exhibit import INCOMPLETE, Exhibit
from dashboard.charts.groups import MOST_ROWS
from dashboard.exports.links import Export, exporter
from dashboard.published import published_run
from dashboard.report import population as exhibits
from dashboard.report import population_notes as notes
from dashboard.viewer import Viewer
from scoring.runs.segments import EVERYONE

POPULATION, FORECAST = "population", "expected-admissions"
FORECAST_COLUMNS = {
    "forecast": "expected",
    "forecast_low": "expected_low",
    "forecast_high": "expected_high",
    "expected": "last_check_expected",
    "expected_low": "last_check_low",
    "expected_high": "last_check_high",
    "observed": "last_check_observed",
}


@exporter(POPULATION)
def _population(viewer: Viewer, asked: Mapping[str, Any]) -> Export:
    population = _published(viewer)
    if asked["paper"]:
        return board_paper(population, Area(*asked["place"]))
    definitions = exhibits.definitions(population)
    said = [*notes.about_use(population), *notes.about_standardising(population), definitions.reading]
    return Export(
        "Population by segment and place",
        every_figure(population),
        notes=[*notes.warnings(population, None), *said, *notes.small_print(population)],
        sections={definitions.title: pd.DataFrame(definitions.table)},
    )


@exporter(FORECAST)
def _forecast(viewer: Viewer, asked: Mapping[str, Any]) -> Export:
    population = _published(viewer)
    if asked["paper"]:
        return board_paper(population, Area(*asked["place"]))
    tables, checks = [], []
    for level in dict.fromkeys(place.level for place in exhibits.place_names(population)):
        if not (found := exhibits.forecast_rows(population, level, None)):
            raise PermissionError("No model of emergency admission is published.")
        rows, check = found
        table = rows.filter(["by", "group", "name", "people", *FORECAST_COLUMNS]).round()
        for name in ("people", "forecast", "expected", "observed"):
            if name in table:
                counted = rows["checked"] if name in ("expected", "observed") else True
                table[name] = table[name].astype(object).mask(table[name].isna() & counted, HIDDEN)
        tables.append(table.rename(columns=FORECAST_COLUMNS).assign(records_incomplete=rows["partial"]))
        checks.append(check)
    said = [notes.FORECAST, *filter(None, dict.fromkeys(checks)), *notes.small_print(population)]
    title = "People expected to have an emergency admission in the next 12 months"
    return Export(title, pd.concat(tables), notes=[*notes.warnings(population, None), *said])


def every_figure(population: Population) -> pd.DataFrame:
    """A row for each place, segment and measure. A rate of use is for one person and one year."""
    tables = [figures.people(population).assign(measure=exhibits.PEOPLE)]
    for key, measure in population.measures.items():
        period = {"counted_from": measure.first, "counted_to": measure.last}
        tables.append(figures.use(population, key).assign(measure=key, **period))
    table = pd.concat(tables, ignore_index=True).round(6)
    missing = np.where(table["withheld"], INCOMPLETE, HIDDEN)
    table["total"] = table["total"].astype(object).mask(table["total"].isna(), missing)
    table = table.rename(columns={"years": "person_years", "partial": "records_incomplete"})
    estimates = [f"{name}{end}" for name in ("standardised", "relative") for end in ("", "_low", "_high")]
    place = ["by", "group", "name", "segment", "measure"]
    return table.filter(
        [
            *place,
            "total",
            "person_years",
            "rate",
            *estimates,
            "records_incomplete",
            "counted_from",
            "counted_to",
        ]
    )


def board_paper(population: Population, place: Area) -> Export:
    """One place's segments, then the places within it side by side, then the admissions to expect."""
    if place not in (names := exhibits.place_names(population)):
        raise PermissionError("That place is no longer in the records.")
    levels = _levels_to_print(population, place)
    parts = [exhibits.segments(population, place)]
    # All admissions are compared only where the records do not tell emergencies from the rest.
    compared = [key for key in population.measures if key != "admissions"]
    if "emergency_admissions" not in compared:
        compared = list(population.measures)
    for level in levels:
        for key in compared:
            exhibit = exhibits.places(population, level, place, EVERYONE, key)
            # One chart of places is enough for a short paper.
            chart = exhibit.figure if level == levels[0] and key.startswith("emergency") else None
            parts.append(
                replace(exhibit, title=f"{population.measures[key].label}, by {level}", figure=chart)
            )
    for level in dict.fromkeys([place.level, *levels]):
        exhibit = exhibits.expected_admissions(population, level, place)
        if level == place.level:
            parts.insert(1, exhibit)
        elif exhibit.table:
            parts.append(replace(exhibit, title=f"{exhibit.title}, by {level}", figure=None))
    said = [*notes.about_use(population), *notes.about_standardising(population), notes.FORECAST]
    parts += [
        exhibits.definitions(population),
        Exhibit("How to read this", "\n".join([*said, *notes.small_print(population)])),
    ]
    title = "Where the need is" if place == exhibits.WHOLE else f"Where the need is: {names[place]}"
    return Export(title, pd.DataFrame(), notes=notes.warnings(population, place), exhibits=parts)


def _levels_to_print(population: Population, place: Area) -> list[str]:
    """The first level within the place, and any other that has few enough places to read."""
    inside = [
        each for each in exhibits.place_names(population) if exhibits.lies_within(population, each, place)
    ]
    sizes = {level: sum(each.level == level and each != place for each in inside) for level in LEVELS}
    levels = [level for level, size in sizes.items() if size > 1]
    if not levels and place != exhibits.WHOLE:
        return [place.level]
    return [level for level in levels if level == levels[0] or sizes[level] <= MOST_ROWS // 2][:2]


def _published(viewer: Viewer) -> Population:
    run = published_run(viewer.workspace)
    if population := run and population_for(viewer, run):
        return population
    raise PermissionError("No segments are published.")
