"""Look-backs for a feed that is not complete to the index date.

Counting 12 months back from today, with the last two not yet delivered, would make everyone seem healthier.
So such a feed's look-backs start that much earlier. Whatever has arrived since still counts.
"""

import re
from dataclasses import replace
from datetime import date

from scoring.features.feature import Feature
from scoring.features.partial_feeds import stopped_before
from scoring.features.query import date_sql
from scoring.reading.tables import SETTINGS
from scoring.records.records import EVENT_TABLES, Records

# Short of this many missing rows, a lull may be chance, and nobody's score should hang on it.
FEWEST_MISSING_ROWS = 50
PERIOD = re.compile(r"last (year|month|\d+ months)")


def lagging_feeds(records: Records) -> dict[str, date]:
    """Each one's last complete day. The inputs of a feed that has stopped are dropped instead."""
    lagging = {}
    for name, feed in records.feeds.items():
        missing = feed.rows * (records.as_of - feed.complete_to).days / feed.days
        stopped = feed.complete_to < stopped_before(records)
        if not stopped and (missing >= FEWEST_MISSING_ROWS or (missing and feed.declared)):
            lagging[name] = feed.complete_to
    return lagging


def delays(lagging: dict[str, date]) -> dict[str, str]:
    """As SQL, the days by which each table's rows lag."""

    def behind(feed: str) -> str:
        if feed not in lagging:
            return "0"
        return f"CAST(greatest(0, date_diff('day', {date_sql(lagging[feed])}, index_date)) AS INTEGER)"

    sql = {table: behind(table) for table in EVENT_TABLES}
    if arms := " ".join(
        f"WHEN setting = '{feed}' THEN {behind(feed)}" for feed in SETTINGS if feed in lagging
    ):
        sql["contacts"] = f"CASE {arms} ELSE 0 END"
        # A late hospital feed makes all diagnoses look late, though the GPs' are not.
        sql["diagnoses"] = f"CASE {arms} WHEN setting IS NULL THEN {sql['diagnoses']} ELSE 0 END"
    return {f"delay_of_{table}": each for table, each in sql.items()}


def dated_wording(feature: Feature, lagging: dict[str, date]) -> Feature:
    """The last year becomes "the last year of records (to 31 Oct)"."""
    if not (end := min((lagging[name] for name in feature.needs & lagging.keys()), default=None)):
        return feature
    label, phrase, absent, never = (
        PERIOD.sub(rf"\g<0> of records (to {end.day} {end:%b})", text)
        for text in (feature.label, feature.phrase, feature.absent, feature.never)
    )
    return replace(feature, label=label, phrase=phrase, absent=absent, never=never)
