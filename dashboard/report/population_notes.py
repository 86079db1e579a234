"""What has to be said beside the Population page's figures, on screen and on paper."""

from itertools import groupby

from dashboard.access.population import Population
from dashboard.access.results import Area, gap_warnings
from dashboard.charts.exhibit import RULE_NOTE, listing
from dashboard.charts.place_cells import PARTIAL
from dashboard.report.population import WHOLE, adjusted_for
from scoring.runs.segments import Measure
from scoring.wording.gaps import feed_names, spelt_out

FORECAST = (
    "The number expected counts people and not admissions. It adds up the risks that clinicians see, which "
    "include each place's own past level, so it is for planning and not for judging one place against "
    "another. Its interval allows for chance and for ordinary change between years, but not for an epidemic "
    "or a change in services or recording."
)
GAPS = (
    f"Days on which a place's records are incomplete are left out of its totals and its rates. "
    f"{PARTIAL} marks a number that may be too low for that reason, and “incomplete” one that has too few "
    "days to give."
)
COST_RULE = "Costs are rounded to three figures. A total is also hidden if most of it is one person's."


def warnings(population: Population, place: Area | None) -> list[str]:
    """What the records lack, which is shown above the figures."""
    return gap_warnings(population.run.manifest, None if place == WHOLE else place)


def about_use(population: Population) -> list[str]:
    stored, measures = population.segmentation, population.segmentation.measures
    notes = [
        f"People are those alive on {spelt_out(population.run.manifest.as_of)} who are registered, or were "
        "seen in hospital in the last year, and have not opted out."
    ]
    if measures:
        notes[0] += (
            f" {_periods(measures)} Care of people who have since died or left is not counted, so totals are "
            "lower than a hospital's own."
        )
    for measure in measures:
        if measure.is_cost:
            notes.append(
                f"Cost is that recorded for {feed_names(measure.feeds)}, in the records' own currency."
            )
        elif measure.id == "avoidable_admissions":
            notes.append(
                "Avoidable admissions are emergencies for ambulatory care sensitive conditions, which care "
                "outside hospital can sometimes prevent. Not every one could have been prevented."
            )
    return [*stored.not_measured, *notes]


def about_standardising(population: Population) -> list[str]:
    if not (adjusted := adjusted_for(population)):
        return []
    return [
        f"Figures are standardised indirectly for {adjusted}, and the standard is this site's whole "
        "population. Rates allow for people who were here for only part of the year. About 1 place in 20 "
        "looks high or low by chance alone, and a real difference may lie in need, in access to care or in "
        "recording."
    ]


def small_print(population: Population) -> list[str]:
    gaps = population.run.manifest.gaps
    notes = [GAPS] if any(gap.place_type != "site" and not gap.test for gap in gaps) else []
    if not population.rule.exact:
        notes.append(f"{RULE_NOTE} {COST_RULE}" if "cost" in population.measures else RULE_NOTE)
    return notes


def _periods(measures: list[Measure]) -> str:
    def period(measure: Measure) -> str:
        skipped = f", less {measure.days_skipped} days of incomplete records" if measure.days_skipped else ""
        return f"from {spelt_out(measure.first)} to {spelt_out(measure.last)}{skipped}"

    if len(periods := set(map(period, measures))) == 1:
        return f"Their care is counted {periods.pop()}."
    each_period = [
        f"{listing([measure.label.lower() for measure in same], len(measures))} {words}"
        for words, same in groupby(sorted(measures, key=period), period)
    ]
    return f"Their care is counted as far as its records are complete: {'; '.join(each_period)}."
