"""The days on which hospital records are missing, when a count of zero would mean nothing."""

from collections.abc import Collection

import pandas as pd

from scoring.evaluation.days import NEVER, day_number, number_sql
from scoring.features.source import FeatureSource
from scoring.runs.coverage import Gap
from scoring.sql import text_list

EVERYONE = -1


def missing_days(source: FeatureSource, feeds: Collection[str]) -> pd.DataFrame:
    """Spans of `first` to `last` day for a `person`, or for EVERYONE.

    `no_history` marks a span with no records before it. A gap at a hospital counts for all who live in its
    catchment and for nobody else, since to choose people by the care that they had would bias the comparison.
    """
    gaps = [gap for gap in source.gaps if gap.feed in feeds and _hides_events(gap)]
    site_wide = [
        (EVERYONE, day_number(gap.first), day_number(gap.last), False)
        for gap in gaps
        if gap.place_type == "site"
    ]
    for name in source.coverage.feeds.keys() & feeds:
        feed = source.coverage.feeds[name]
        site_wide.append((EVERYONE, -NEVER, day_number(feed.first) - 1, False))
        site_wide.append((EVERYONE, day_number(feed.complete_to) + 1, NEVER, False))
    at_places = source.records.con.sql(f"""
        SELECT DISTINCT person, feed, {number_sql("first")} AS first, {number_sql("last")} AS last, no_history
        FROM uncovered WHERE lived_there AND list_contains({text_list(feeds)}, feed)""").df()
    harmless = {_span(gap) for gap in source.gaps} - {_span(gap) for gap in gaps}
    at_places = at_places[~pd.MultiIndex.from_frame(at_places[["feed", "first", "last"]]).isin(harmless)]
    types = {"person": int, "first": int, "last": int, "no_history": bool}
    return pd.concat([pd.DataFrame(site_wide, columns=list(types)).astype(types), at_places[list(types)]])


def _hides_events(gap: Gap) -> bool:
    """A dip in care is real and touches both groups. Of the columns, only urgency decides what is counted."""
    return gap.kind != "dip" and gap.column in (None, "urgency")


def _span(gap: Gap) -> tuple[str, int, int]:
    return gap.feed, day_number(gap.first), day_number(gap.last)
