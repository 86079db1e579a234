"""Each part of the Population page: a query, then a chart function. Each is built once for a run."""

from functools import lru_cache

import pandas as pd

from dashboard.access import population as figures
from dashboard.access.forecast import forecast, forecasting_model
from dashboard.access.population import LEVELS, Population
from dashboard.access.results import Area
from dashboard.access.second_cells import UNKNOWN
from dashboard.charts import forecast as forecast_charts
from dashboard.charts import population as charts
from dashboard.charts.exhibit import Exhibit, Headline, listing
from scoring.runs.segments import EVERYONE, UNPLACED
from scoring.wording.gaps import spelt_out

WHOLE = Area("all", "all")
# The measure that counts people, and not their use of care.
PEOPLE = "people"
NO_MODEL = (
    "This run has no model of emergency admission in the next 12 months for the whole population, so it "
    "cannot say how many to expect."
)

cached = lru_cache(maxsize=32)


@cached
def place_names(population: Population) -> dict[Area, str]:
    """Everyone, then the regions, networks and practices that have people, each in order of name."""
    table = figures.people(population)
    return {
        Area(level, group): name
        for level in ("all", *LEVELS)
        for group, name in _in_order(table[table["by"] == level])[["group", "name"]].to_numpy()
        if group != UNKNOWN
    }


@cached
def segment_labels(population: Population) -> dict[str, str]:
    """The segments that have anyone in them, then all of them together."""
    occupied = set(figures.people(population)["segment"])
    labels = {each.id: each.label for each in population.segmentation.segments if each.id in occupied}
    return labels | {EVERYONE: "Everyone"}


@cached
def segments(population: Population, place: Area) -> Exhibit:
    uses = [
        (measure, _of_place(population, figures.use(population, key), place))
        for key, measure in population.measures.items()
    ]
    people = _of_place(population, figures.people(population), place)
    return charts.segments(place_names(population)[place], people, uses)


@cached
def segment_rates(population: Population, place: Area, measure_id: str) -> Exhibit:
    rows = _of_place(population, figures.use(population, measure_id), place)
    return charts.segment_rates(population.measures[measure_id], rows, adjusted_for(population))


@cached
def places(population: Population, by: str, area: Area | None, segment: str, measure_id: str) -> Exhibit:
    people = figures.people(population)
    table = people if measure_id == PEOPLE else figures.use(population, measure_id)
    rows = _at_level(population, table.assign(people=people["total"]), by, area, segment)
    label, measure = segment_labels(population)[segment], population.measures.get(measure_id)
    return charts.places(_heading(by), label, measure, rows, adjusted_for(population))


@cached
def forecast_rows(population: Population, by: str, area: Area | None) -> tuple[pd.DataFrame, str] | None:
    """The places' expected admissions, and a sentence that dates their check. None if there is no model."""
    if not (results := forecasting_model(population)):
        return None
    table, period = forecast(results, by)
    # A gap in any feed can leave risks too low.
    partial = pd.Series(False, figures.people(population).index)
    for key in population.measures:
        partial |= figures.use(population, key)["partial"]
    known = _at_level(population, figures.people(population).assign(partial=partial), by, area, EVERYONE)
    rows = known[["by", "group", "name", "partial"]].merge(table, on="group")
    if not (period and period.scored_on and period.end):
        return rows, ""
    check = f"That check covers the 12 months to {spelt_out(period.end)}."
    development = results.entry.development
    if development.design == "folds" and period.scored_on == development.validation_index:
        check += " The model learnt from other people in the same months, which is an easier test."
    return rows, check


@cached
def expected_admissions(population: Population, by: str, area: Area | None) -> Exhibit:
    if found := forecast_rows(population, by, area):
        return forecast_charts.expected_admissions(_heading(by), *found)
    return Exhibit(forecast_charts.TITLE, NO_MODEL)


@cached
def expected_in_all(population: Population, place: Area) -> Headline:
    found = forecast_rows(population, place.level, place)
    return forecast_charts.expected_headline(found[0]) if found else []


@cached
def areas_with_practices(population: Population) -> list[Area]:
    places, units = place_names(population), population.run.manifest.practices
    practices = [units[place.name] for place in places if place.level == "practice" and place.name in units]
    areas = {Area("region", unit.region) for unit in practices if unit.region}
    areas |= {Area("network", unit.network) for unit in practices if unit.network}
    return [place for place in places if place in areas]


@cached
def definitions(population: Population) -> Exhibit:
    stored, occupied = population.segmentation, segment_labels(population)
    listed = [each for each in stored.segments if each.id in occupied or each.id != UNPLACED]
    table = {
        "Segment": [each.label for each in listed],
        "Who is in it": [
            " ".join(filter(None, [each.definition, each.not_checked]))
            + ("" if each.id in occupied else " These records put nobody in it.")
            for each in listed
        ],
    }
    return Exhibit("The segments", f"Each person is in the first segment that fits. {stored.source}", table)


def adjusted_for(population: Population) -> str:
    return listing(population.segmentation.standardised_for)


def lies_within(population: Population, place: Area, area: Area) -> bool:
    """Whether it is that area or a part of it. A network is in each region in which it has a practice."""
    if area in (WHOLE, place):
        return True
    manifest = population.run.manifest
    practices = manifest.practices_in({place.name}) if place.level == "network" else {place.name}
    if place.level not in LEVELS[LEVELS.index(area.level) + 1 :]:
        return False
    units = (manifest.practices[key] for key in practices if key in manifest.practices)
    return any(area.name == (unit.network if area.level == "network" else unit.region) for unit in units)


def _of_place(population: Population, table: pd.DataFrame, place: Area) -> pd.DataFrame:
    labels = segment_labels(population)
    rows = table[(table["by"] == place.level) & (table["group"] == place.name)].set_index("segment")
    return rows.loc[list(labels)].assign(name=list(labels.values())).reset_index()


def _at_level(
    population: Population, table: pd.DataFrame, by: str, area: Area | None, segment: str
) -> pd.DataFrame:
    rows = table[(table["by"] == by) & (table["segment"] == segment)]
    if area:
        rows = rows.loc[[lies_within(population, Area(by, group), area) for group in rows["group"]]]
    return _in_order(rows)


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By name and never by rank. People with no place come last."""
    ordered = rows.assign(unknown=rows["group"] == UNKNOWN, order=rows["name"].str.casefold())
    return ordered.sort_values(["unknown", "order"], ignore_index=True)


def _heading(by: str) -> str:
    return "Place" if by == "all" else by.capitalize()
