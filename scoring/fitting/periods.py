"""The dates on which a recipe is fitted and tested."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

from scoring.dates import Horizon, add_months
from scoring.features.source import FeatureSource
from scoring.fitting import history
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import CannotFit
from scoring.models.spec import Spec

MONTHS_BETWEEN_PERIODS = 12
# An open cohort is shortened to give people this many months of history, but not to give them more.
HISTORY_WORTH_WAITING_FOR = 36
MOST_MONTHS_OF_DISCHARGES = 36


@dataclass(frozen=True)
class Period:
    """Inputs come from on or before `index`; outcomes from after it, up to and including `end`.

    In an open cohort, or one of discharges, each row has an index date of its own, from `index` on.
    """

    index: date
    end: date
    # How far back inputs such as "ever diagnosed" look. It is the same for fitting, testing and scoring.
    history_months: int = 24
    # The feeds of the inputs and of the outcome that have gaps at some places. People there are left out.
    patchy_inputs: frozenset[str] = frozenset()
    patchy_outcomes: frozenset[str] = frozenset()


# A period to fit on, and a later one to test on.
Split = tuple[Period, Period]


def periods_for(
    recipe: Recipe, source: FeatureSource, earliest: date, index: date
) -> tuple[Period, Split | None]:
    """The period to fit the final model on and, if there is room, an earlier and a later one for a test."""
    if recipe.open_cohort_months or recipe.at_discharge:
        return _open_periods(recipe, source, earliest, index)
    return _periods(recipe, source, earliest, index)


def period_before(recipe: Recipe, period: Period) -> Period:
    """The latest period, at least a year earlier, whose outcomes end by this one's index date."""
    index = Horizon(max(MONTHS_BETWEEN_PERIODS, recipe.horizon.months)).last_index(period.index)
    return replace(period, index=index, end=recipe.horizon.end(index))


def latest_index(recipe: Recipe, source: FeatureSource, last: date) -> date:
    index = recipe.horizon.last_index(last)
    if not recipe.same_season:
        return index
    years = 1
    while (anniversary := add_months(source.records.as_of, -12 * years)) > index:
        years += 1
    return anniversary


def require_history(recipe: Recipe, first: date, last: date, index: date) -> None:
    if history.reaches_back(first, index, recipe.lookback_months):
        return
    after = recipe.horizon.months
    then = f"{after} of outcomes"
    if recipe.same_season:
        after, then = max(12, after), "12 more, to estimate on the same season a year earlier"
    raise CannotFit(
        f"It needs {recipe.lookback_months + after} months of history ({recipe.lookback_months} of inputs, "
        f"then {then}); the tables hold {history.months_between(first, last)}, from {first} to {last}."
    )


def earliest_index(recipe: Recipe, source: FeatureSource, first: date, index: date, spec: Spec) -> date:
    """The first date on which the cohort and every input have their whole look-back."""
    dates = [history.first_index(first, recipe.lookback_months)]
    for name in recipe.cohort_flags + spec.names:
        months = history.months_needed(source, name)
        dates += [history.first_index(feed.first, months) for feed in history.feeds_of(source, name).values()]
        gaps = history.gaps_to_avoid(source, recipe, source.catalogue[name].needs)
        dates += [history.first_index(gap.last + timedelta(1), months) for gap in gaps if gap.last < index]
    return max(dates)


def _periods(
    recipe: Recipe, source: FeatureSource, earliest: date, index: date
) -> tuple[Period, Split | None]:
    latest = Period(index, recipe.horizon.end(index))
    before = period_before(recipe, latest).index
    has_room = before >= earliest - history.GRACE
    months = min(history.coded_months(source, before if has_room else index), recipe.longest_history_months)
    latest = replace(latest, history_months=months)
    return latest, (period_before(recipe, latest), latest) if has_room else None


def _open_periods(
    recipe: Recipe, source: FeatureSource, earliest: date, index: date
) -> tuple[Period, Split | None]:
    end, gap = recipe.horizon.end(index), max(MONTHS_BETWEEN_PERIODS, recipe.horizon.months)
    opening = min(
        index, max(earliest, add_months(end, -(recipe.open_cohort_months or MOST_MONTHS_OF_DISCHARGES)))
    )
    # Opening later gives each person a fuller history, which is worth it while a test period still fits.
    at_latest = history.coded_months(source, max(opening, add_months(end, -2 * gap)))
    months = max(history.coded_months(source, opening), min(at_latest, HISTORY_WORTH_WAITING_FOR))
    months = min(months, recipe.longest_history_months)
    while history.coded_months(source, opening) < months:
        opening = add_months(opening, 1)
    whole = Period(opening, end, months)
    # A whole year to test on, where there is room, gives 12-month figures too.
    year_before = Horizon(gap).last_index(end)
    for tested in [year_before] if recipe.at_discharge else [year_before, index]:
        if add_months(opening, gap) <= tested:
            return whole, (Period(opening, tested, months), Period(tested, end, months))
    return whole, None
