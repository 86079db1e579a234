"""Which dates the tables can speak for."""

from collections.abc import Collection, Iterable
from datetime import date, timedelta

from scoring.dates import add_months
from scoring.features.site import HISTORY_MONTHS
from scoring.features.site_columns import DATES
from scoring.features.source import FeatureSource
from scoring.features.view_feeds import stopped_before
from scoring.fitting.recipe import Recipe
from scoring.runs.coverage import Feed, Gap
from scoring.wording.gaps import FEEDS, name_of_test

# An extract of whole years is often complete to a few days short of its last month's end.
GRACE = timedelta(days=7)
CONTACT_FEEDS = ("gp", "outpatient", "ed", "inpatient", "other")
# Without prices, a lag in prescriptions does not hold back the cost outcome.
PRICED_PRESCRIPTION = "SELECT 1 FROM prescriptions WHERE cost IS NOT NULL LIMIT 1"
WORDS = {
    **FEEDS,
    "gp_diagnoses": "diagnoses tied to GP care",
    "hospital_diagnoses": "diagnoses tied to hospital care",
    "diagnoses": "recognised diagnoses",
    "prescriptions": "recognised prescriptions",
    "urgency": "the urgency of stays",
    "icu_days": "ICU days",
    "complaint": "chief complaints",
    "miles": "distances to hospital",
    "hours": "times of day",
    "long_term": "long-term prescription marks",
    "bmi": "BMI",
    DATES: "dates for a column of the site's own, which holds only today's values (see docs/results.md)",
}


def in_words(needs: Iterable[str]) -> str:
    *others, last = [WORDS.get(need, need) for need in sorted(set(needs))]
    return f"{', '.join(others)} and {last}" if others else last


def feeds_of(source: FeatureSource, feature: str) -> dict[str, Feed]:
    needs = source.catalogue[feature].needs
    return {name: feed for name, feed in source.coverage.feeds.items() if name in needs}


def drawn_on(source: FeatureSource, features: Iterable[str]) -> set[str]:
    """The feeds and columns that these features read, whether required or optional."""
    chosen = [source.catalogue[name] for name in features]
    return {need for each in chosen for need in each.needs | each.optional}


def months_needed(source: FeatureSource, feature: str) -> int:
    """The months of history that a feature needs. One with no fixed look-back needs the shortest allowed."""
    return source.catalogue[feature].lookback_months or min(HISTORY_MONTHS)


def coded_months(source: FeatureSource, index: date) -> int:
    return source.history_months(index + GRACE)


def outcome_span(recipe: Recipe, source: FeatureSource) -> tuple[date, date]:
    """The first and last day on which the recipe's outcome would have been recorded."""
    feeds, outcome = source.coverage.feeds, source.outcomes[recipe.outcome.counted]
    names = set(outcome.feeds)
    if "prescriptions" in names and not source.records.con.sql(PRICED_PRESCRIPTION).fetchall():
        names.remove("prescriptions")
    if recipe.at_discharge:
        names.add("inpatient")
    own = [feed for name, feed in feeds.items() if name in names]
    contacts = [feed for name, feed in feeds.items() if name in CONTACT_FEEDS]
    as_of = source.records.as_of
    first = min((feed.first for feed in own or contacts), default=as_of)
    return first, min((feed.complete_to for feed in own), default=as_of)


def reaches_back(first: date, index: date, months: int) -> bool:
    """Whether records that begin on `first` hold the given months up to the index date."""
    return first <= add_months(index, -months) + timedelta(days=1) + GRACE


def first_index(first: date, months: int) -> date:
    return add_months(first - timedelta(days=1), months)


def short_feeds(source: FeatureSource, feature: str, index: date) -> list[str]:
    """The feeds that begin too late to give this feature on the index date."""
    months = months_needed(source, feature)
    return [
        name
        for name, feed in feeds_of(source, feature).items()
        if feed.first > index or not reaches_back(feed.first, index, months)
    ]


def stopped_feeds(source: FeatureSource, feature: str, index: date | None) -> list[str]:
    """The feeds that end before the index date, or too long before the as-of date to score anyone from."""
    needed_to = stopped_before(source.records.as_of)
    if index:
        needed_to = max(needed_to, index - GRACE)
    return [name for name, feed in feeds_of(source, feature).items() if feed.complete_to < needed_to]


def widespread_gaps(source: FeatureSource, needs: Collection[str]) -> list[Gap]:
    """When too many people's places have gaps, or a column is blank everywhere, in what is needed."""
    blank = [gap for gap in source.gaps if gap.place_type == "site" and gap.column in needs]
    return [*blank, *(gap for gap in source.widespread_gaps if gap.feed in needs)]


def gaps_to_avoid(source: FeatureSource, recipe: Recipe, needs: Collection[str]) -> list[Gap]:
    """The `widespread_gaps` that a training period should miss.

    One test is not worth an older or shorter period, unless the recipe cannot do without it.
    """
    required = source.expand([each.name for each in recipe.spec.inputs if each.required])
    essential = {None, *drawn_on(source, [*recipe.cohort_flags, *required])}
    return [gap for gap in widespread_gaps(source, needs) if gap.test in essential]


def holes_and_dips(source: FeatureSource) -> list[Gap]:
    """The site-wide gaps in rows, other than a stop or lag, which the feed's own dates already exclude."""
    return [
        gap for gap in source.gaps if gap.place_type == "site" and gap.kind != "stopped" and not gap.column
    ]


def between_gaps(first: date, last: date, gaps: Iterable[Gap]) -> list[tuple[date, date]]:
    """The stretches from `first` to `last` that no gap touches, latest first."""
    stretches = []
    for gap in sorted(gaps, key=lambda gap: gap.first):
        stretches.append((first, min(last, gap.first - timedelta(1))))
        first = max(first, gap.last + timedelta(1))
    return [(start, end) for start, end in reversed([*stretches, (first, last)]) if start < end]


def why_unavailable(source: FeatureSource, feature: str, index: date | None) -> str | None:
    """Why a feature cannot be used, or None if it can.

    With `index`, this is for fitting on that date. Without it, it is for scoring on the as-of date.
    """
    if lacking := source.lacking(feature):
        return f"the tables lack {in_words(lacking)}"
    if short := short_feeds(source, feature, index or source.records.as_of):
        return f"the history of {in_words(short)} is too short"
    if stopped := stopped_feeds(source, feature, index):
        return f"the records of {in_words(stopped)} stop too early"
    if index:
        since = add_months(index, -months_needed(source, feature))
        gaps = widespread_gaps(source, source.catalogue[feature].needs)
        for gap in gaps:
            # A model must not come to rely on a test that it will not have when it scores.
            retired = gap.kind == "stopped" and gap.first <= stopped_before(source.records.as_of)
            if (test := gap.test) and (retired or gap.days_within(since + GRACE, index)):
                return f"the {name_of_test(test)} results are incomplete"
        if incomplete := [gap.column or gap.feed for gap in gaps if gap.days_within(since + GRACE, index)]:
            return f"too many people's records of {in_words(incomplete)} are incomplete"
    return None


def months_between(first: date, last: date) -> int:
    """Whole months, counting both days."""
    months = 0
    while reaches_back(first, last, months + 1):
        months += 1
    return months
