"""What a recipe comes to on these tables: its inputs and its period. Nothing here reads a patient's row."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from scoring.dates import add_months
from scoring.features.source import FeatureSource
from scoring.fitting import history
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import CannotFit
from scoring.models.spec import Spec

MONTHS_BETWEEN_PERIODS = 12
MOST_LABELS_PER_FAMILY = 6


@dataclass(frozen=True)
class Period:
    """Inputs come from on or before `index`; outcomes from after it, up to and including `end`."""

    index: date
    end: date


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    spec: Spec
    kinds: dict[str, str]
    # The latest period whose outcomes are complete. The final model is fitted on it.
    period: Period
    # A period to fit on and a later one to test on, if the history holds both.
    split: tuple[Period, Period] | None
    dropped: list[str]
    notices: list[str]


def make_plan(recipe: Recipe, source: FeatureSource) -> Plan:
    _require_known_names(recipe, source)
    if lacking := source.lacking(recipe.outcome.name):
        raise CannotFit(f"Its outcome needs {history.in_words(lacking)}, which the tables lack.")
    first, last = history.outcome_span(recipe, source)
    index = _latest_index(recipe, source, last)
    _require_history(recipe, source, first, index)
    for name in recipe.cohort + source.expand([each.name for each in recipe.model.inputs if each.required]):
        if reason := history.why_unavailable(source, name, index):
            raise CannotFit(f"It needs “{source.catalogue[name].label}”, but {reason}.")

    spec = available_spec(recipe.model, source, index)
    if not spec.inputs:
        raise CannotFit("The tables offer none of its inputs.")
    earliest = _earliest_index(recipe, source, first, spec)
    period = Period(index, add_months(index, recipe.horizon_months))
    if recipe.open_cohort_months:
        opening = max(earliest, add_months(period.end, -recipe.open_cohort_months))
        period = Period(min(opening, index), period.end)
    reasons = {
        name: reason
        for name in source.expand(recipe.model.names)
        if (reason := history.why_unavailable(source, name, index))
    }
    notices = []
    if reasons:
        notices.append(f"Some inputs were left out, as {'; '.join(sorted(set(reasons.values())))}.")
    split = _split(recipe, period, earliest)
    return Plan(recipe, spec, kinds_of(source, spec), period, split, _labels(source, reasons), notices)


def available_spec(spec: Spec, source: FeatureSource, index: date) -> Spec:
    return spec.resolved(
        lambda name: [
            each for each in source.expand([name]) if not history.why_unavailable(source, each, index)
        ]
    )


def kinds_of(source: FeatureSource, spec: Spec) -> dict[str, str]:
    return {name: source.catalogue[name].kind for name in spec.names}


def _require_known_names(recipe: Recipe, source: FeatureSource) -> None:
    families = {feature.family for feature in source.catalogue.values()}
    inputs = [
        *recipe.model.names,
        *(name for pair in recipe.model.interactions for name in pair),
        *(name for each in recipe.alternatives for name in each.without + each.adding),
    ]
    unknown = [name for name in inputs if name not in source.catalogue and name not in families]
    unknown += [
        name
        for name in recipe.cohort
        if name not in source.catalogue or source.catalogue[name].kind != "flag"
    ]
    if recipe.outcome.name not in source.outcomes:
        unknown.append(recipe.outcome.name)
    if unknown:
        raise CannotFit(f"Its recipe names an unknown input, criterion or outcome: {', '.join(unknown)}.")


def _latest_index(recipe: Recipe, source: FeatureSource, last: date) -> date:
    index = _before(last, recipe.horizon_months)
    if not recipe.same_season:
        return index
    years = 1
    while (anniversary := add_months(source.records.as_of, -12 * years)) > index:
        years += 1
    return anniversary


def _before(end: date, months: int) -> date:
    """The last index date whose horizon closes by `end`. Month ends make this differ from subtraction."""
    index = add_months(end, -months)
    while add_months(index, months) > end:
        index -= timedelta(days=1)
    return index


def _require_history(recipe: Recipe, source: FeatureSource, first: date, index: date) -> None:
    if history.reaches_back(first, index, recipe.lookback_months):
        return
    after, last = recipe.horizon_months, history.outcome_span(recipe, source)[1]
    then = f"{after} of outcomes"
    if recipe.same_season:
        after, then = max(12, after), "12 more, to estimate on the same season a year earlier"
    raise CannotFit(
        f"It needs {recipe.lookback_months + after} months of history ({recipe.lookback_months} of inputs, then "
        f"{then}); the tables hold {history.months_between(first, last)}, from {first} to {last}."
    )


def _earliest_index(recipe: Recipe, source: FeatureSource, first: date, spec: Spec) -> date:
    """The first date on which the cohort and every input have their whole look-back."""
    dates = [history.first_index(first, recipe.lookback_months)]
    for name in recipe.cohort + spec.names:
        months = source.catalogue[name].lookback_months
        dates += [history.first_index(feed.first, months) for feed in history.feeds_of(source, name).values()]
    return max(dates)


def _split(recipe: Recipe, period: Period, earliest: date) -> tuple[Period, Period] | None:
    if not recipe.open_cohort_months:
        index = _before(period.index, max(MONTHS_BETWEEN_PERIODS, recipe.horizon_months))
        earlier = Period(index, add_months(index, recipe.horizon_months))
        return (earlier, period) if index >= earliest - history.GRACE else None
    # A whole year to test on, where there is room, gives 12-month figures too.
    for months in (max(12, recipe.horizon_months), recipe.horizon_months):
        index = _before(period.end, months)
        if add_months(period.index, max(MONTHS_BETWEEN_PERIODS, recipe.horizon_months)) <= index:
            return Period(period.index, index), Period(index, period.end)
    return None


def _labels(source: FeatureSource, names: Iterable[str]) -> list[str]:
    by_family = defaultdict(list)
    for name in names:
        by_family[source.catalogue[name].family].append(source.catalogue[name].label)
    labels = []
    for family, members in by_family.items():
        many = len(members) > MOST_LABELS_PER_FAMILY
        labels += [f"{len(members)} {family.replace('_', ' ')} inputs"] if many else members
    return labels
