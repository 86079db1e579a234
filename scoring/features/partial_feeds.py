"""Inputs that pool several feeds, where one of those feeds covers only part of the extract's span.

Such an input would mean one thing when a model is fitted and another when it scores. So it is made to need
that feed, and is dropped or refused on the dates that the feed does not cover.
"""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

from scoring.dates import add_months
from scoring.features.feature import Feature
from scoring.reading.tables import SETTINGS
from scoring.records.records import Records

LONGEST_LAG_MONTHS = 6
# A feed with a smaller share of the rows moves no pooled input by much.
LEAST_SHARE = 0.05
IN_HOSPITAL = frozenset({"outpatient", "ed", "inpatient"})


class PartialFeeds(NamedTuple):
    """Those with a real share of all contacts, of costs, and of diagnoses."""

    contacts: frozenset[str] = frozenset()
    costs: frozenset[str] = frozenset()
    diagnoses: frozenset[str] = frozenset()


def stopped_before(records: Records) -> date:
    """A feed that ends before this day has stopped. One that ends later only lags."""
    return add_months(records.as_of, -LONGEST_LAG_MONTHS)


def partial_feeds(records: Records) -> PartialFeeds:
    settings = {name: feed for name, feed in records.feeds.items() if name in SETTINGS}
    opening = min((feed.first for feed in settings.values()), default=records.as_of)
    latest_start, earliest_end = add_months(opening, 1), stopped_before(records)
    partial = {
        name
        for name, feed in settings.items()
        if feed.first > latest_start or feed.complete_to < earliest_end
    }
    if not partial:
        return PartialFeeds()

    def weighty(amount: str, table: str) -> frozenset[str]:
        totals = records.con.sql(f"SELECT setting, coalesce({amount}, 0) FROM {table} GROUP BY 1").fetchall()
        daily = {name: total / settings[name].days for name, total in totals if name in settings}
        return frozenset(name for name in partial if daily.get(name, 0) > LEAST_SHARE * sum(daily.values()))

    return PartialFeeds(
        weighty("count(*)", "contacts"), weighty("sum(cost)", "contacts"), weighty("count(*)", "diagnoses")
    )


def needing(feature: Feature, partial: PartialFeeds) -> Feature:
    if feature.needs & SETTINGS.keys() or feature.name == "medicines_cost_12m":
        return feature
    pooled = {
        "contact_history": partial.contacts,
        "hospital_contacts": partial.contacts & IN_HOSPITAL,
        "charges": partial.costs,
    }.get(feature.view, frozenset())
    if "diagnoses" in feature.needs:
        hospital_only = "pahs" in feature.name or any(
            f"_in_{each}" in feature.sql for each in ("hospital", "outpatient")
        )
        pooled = partial.diagnoses & IN_HOSPITAL if hospital_only else partial.diagnoses
    return replace(feature, needs=feature.needs | pooled) if pooled else feature
