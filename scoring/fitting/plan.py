"""What a recipe comes to on these tables: its inputs and its period. Nothing here reads a patient's row."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from scoring.features.source import FeatureSource
from scoring.fitting import history
from scoring.fitting.declare import declare
from scoring.fitting.periods import Period, Split, earliest_index, latest_index, periods_for, require_history
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import CannotFit
from scoring.models.burden import burden_direction
from scoring.models.spec import Spec
from scoring.runs.coverage import Gap
from scoring.wording.gaps import what_is_missing, when

MOST_LABELS_PER_FAMILY = 6
UNKNOWN_URGENCY = "SELECT avg((urgency IS NULL)::INTEGER) FROM contacts WHERE setting = 'inpatient'"
MOST_UNKNOWN_URGENCY = 0.1


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    spec: Spec
    kinds: dict[str, str]
    # The latest period whose outcomes are complete. The final model is fitted on it.
    period: Period
    split: Split | None
    # The first date on which every input has its whole look-back.
    earliest_index: date
    dropped: list[str]
    # A sentence on why they were dropped.
    left_out: str
    notices: list[str]


def make_plan(recipe: Recipe, source: FeatureSource) -> Plan:
    declare(recipe, source)
    if recipe.at_discharge and "inpatient" not in source.provides:
        raise CannotFit("It needs hospital stays, which the tables lack.")
    if lacking := source.lacking(recipe.outcome.counted):
        raise CannotFit(f"Its outcome needs {history.in_words(lacking)}, which the tables lack.")
    first, last = history.outcome_span(recipe, source)
    require_history(recipe, first, last, latest_index(recipe, source, last))
    outcome = source.outcomes[recipe.outcome.counted]
    of_outcome = outcome.needs | outcome.feeds
    read = of_outcome | history.drawn_on(source, source.expand([*recipe.cohort_flags, *recipe.spec.names]))
    site_wide = history.holes_and_dips(source)
    # First try for a period with no gaps at all. Failing that, drop the inputs that have widespread gaps.
    ideal = [*site_wide, *history.gaps_to_avoid(source, recipe, read)]
    least = [*(gap for gap in site_wide if gap.feed in read), *history.widespread_gaps(source, of_outcome)]
    for avoided in (ideal, least):
        for start, end in history.between_gaps(first, last, avoided):
            if history.reaches_back(start, latest_index(recipe, source, end), recipe.lookback_months):
                try:
                    return _plan_between(recipe, source, start, end, _passed_over(avoided, end, last))
                except CannotFit:
                    if not avoided:
                        raise
    worst = max(least or ideal, key=lambda gap: gap.days * gap.missing_share)
    raise CannotFit(
        f"It needs {recipe.lookback_months + recipe.horizon.months} normal months in a row to be fitted on, "
        f"but {_described(worst)}. Send a longer history, or use --models-from."
    )


def patchy_feeds(source: FeatureSource, names: Iterable[str]) -> frozenset[str]:
    """Those of these feeds that have a gap at some practice or hospital."""
    at_places = (gap for gap in source.gaps if gap.place_type != "site" and not gap.test)
    return frozenset(gap.feed for gap in at_places).intersection(names)


def _plan_between(recipe: Recipe, source: FeatureSource, first: date, last: date, notices: list[str]) -> Plan:
    index = latest_index(recipe, source, last)
    for name in recipe.cohort_flags + source.expand(
        [each.name for each in recipe.spec.inputs if each.required]
    ):
        if reason := history.why_unavailable(source, name, index):
            raise CannotFit(f"It needs “{source.catalogue[name].label}”, but {reason}.")

    spec = available_spec(recipe.spec, source, index)
    if recipe.learner.own:
        spec = spec.with_directions(lambda name: burden_direction(source.catalogue[name]))
    if not spec.inputs:
        raise CannotFit("The tables offer none of its inputs.")
    earliest = earliest_index(recipe, source, first, index, spec)
    period, split = periods_for(recipe, source, earliest, index)
    inputs = patchy_feeds(source, history.drawn_on(source, spec.names))
    outcomes = patchy_feeds(source, source.outcomes[recipe.outcome.counted].feeds)
    period, *halves = (
        replace(each, patchy_inputs=inputs, patchy_outcomes=outcomes) for each in (period, *(split or ()))
    )
    split = (halves[0], halves[1]) if halves else None
    kept = set(spec.names)
    dropped = [name for name in source.expand(recipe.spec.names) if name not in kept]
    if "gp_diagnoses" in history.drawn_on(source, spec.names) - source.provides:
        notices.append("GP diagnoses can't be told apart in these tables, so it uses all diagnoses.")
    if recipe.refit_each_run:
        notices.append("It is estimated afresh each run, so a risk can move when the patient has not.")
    if "urgency" in source.outcomes[recipe.outcome.counted].needs:
        [(unknown,)] = source.records.con.sql(UNKNOWN_URGENCY).fetchall()
        if (unknown or 0) > MOST_UNKNOWN_URGENCY:
            notices.append(
                f"{unknown:.0%} of stays have no urgency and no adjoining ED visit. Any emergencies among "
                "them are not counted, so its risks may be too low."
            )
    return Plan(
        recipe,
        spec,
        kinds_of(source, spec),
        period,
        split,
        earliest,
        dropped=_labels(source, dropped),
        left_out=_why_dropped(source, dropped, index),
        notices=notices,
    )


def _passed_over(gaps: list[Gap], end: date, last: date) -> list[str]:
    if not (later := [gap for gap in gaps if end < gap.first <= last]):
        return []
    return [f"It was fitted on records up to {end}, as {_described(min(later, key=lambda gap: gap.first))}."]


def _described(gap: Gap) -> str:
    if gap.place_type != "site":
        return f"many people's {history.in_words([gap.feed])} are incomplete {when(gap)}"
    return f"there are {what_is_missing(gap)} {when(gap)}"


def available_spec(spec: Spec, source: FeatureSource, index: date) -> Spec:
    return spec.resolved(
        lambda name: [
            each for each in source.expand([name]) if not history.why_unavailable(source, each, index)
        ]
    )


def kinds_of(source: FeatureSource, spec: Spec) -> dict[str, str]:
    return {name: source.catalogue[name].kind for name in spec.names}


def _why_dropped(source: FeatureSource, dropped: list[str], index: date) -> str:
    lacking = [need for name in dropped for need in source.lacking(name)]
    reasons = [f"the tables lack {history.in_words(lacking)}"] if lacking else []
    others = {history.why_unavailable(source, name, index) for name in dropped if not source.lacking(name)}
    reasons += sorted(filter(None, others))
    return f"Some inputs were left out, as {'; '.join(reasons)}." if dropped else ""


def _labels(source: FeatureSource, names: Iterable[str]) -> list[str]:
    by_family = defaultdict(list)
    for name in names:
        by_family[source.catalogue[name].family].append(source.catalogue[name].label)
    labels = []
    for family, members in by_family.items():
        many = len(members) > MOST_LABELS_PER_FAMILY
        labels += [f"{len(members)} {family.replace('_', ' ')} inputs"] if many else members
    return labels
