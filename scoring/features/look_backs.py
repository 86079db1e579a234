"""Look-backs that pass over gaps in the records.

Counting 12 months back, with two of them missing, would make someone seem healthier. So the days of a gap do
not count towards a look-back, which starts that much earlier. Any rows that did arrive still count.
"""

import re
from dataclasses import replace
from datetime import timedelta

from scoring.features.feature import Feature
from scoring.features.query import date_sql
from scoring.features.views import EVENT_DAYS, HOSPITAL_SETTINGS
from scoring.reading.tables import OBSERVATION_FEEDS, SETTINGS
from scoring.runs.coverage import Gap
from scoring.wording.gaps import OF_RECORDS

PERIOD = re.compile(r"last (year|month|\d+ months)")
# Which feed's gaps each table's rows pass over. A diagnosis made in hospital comes with the hospital's rows.
FEED_OF_ROW = {
    "contacts": "CAST(setting AS VARCHAR)",
    "diagnoses": f"CASE WHEN setting IN {HOSPITAL_SETTINGS} THEN setting ELSE 'diagnoses' END",
    "observations": "CAST(feed AS VARCHAR)",
}


def delay_sql(site_wide: list[Gap], gaps_per_person: int) -> dict[str, str]:
    """SQL for each event table's delay (the days of gaps between a row and the index date), and its join.

    The table `person_gaps` holds the gaps at places, and must exist unless `gaps_per_person` is 0.
    """
    sql = {}
    for table, day in EVENT_DAYS.items():
        parts = [_site_days(table, day, site_wide)]
        for n in range(1, gaps_per_person + 1):
            parts.append(f"coalesce({_days_within(day, f'(first_{n} - 1)', f'last_{n}', f'share_{n}')}, 0)")
        feed = FEED_OF_ROW.get(table, f"'{table}'")
        total = " + ".join(parts)
        sql[f"delay_of_{table}"] = "0" if total == "0" else f"CAST(round({total}) AS INTEGER)"
        sql[f"gaps_of_{table}"] = (
            f"LEFT JOIN person_gaps ON gap_person = patient AND gap_feed = {feed}" if gaps_per_person else ""
        )
    return sql


def _site_days(table: str, day: str, gaps: list[Gap]) -> str:
    def of_feed(feed: str) -> str:
        days = [
            _days_within(day, date_sql(gap.first - timedelta(1)), date_sql(gap.last), str(gap.missing_share))
            for gap in gaps
            if gap.feed == feed and not gap.column
        ]
        return " + ".join(days) or "0"

    column, feeds = ("feed", OBSERVATION_FEEDS) if table == "observations" else ("setting", tuple(SETTINGS))
    arms = " ".join(
        f"WHEN {column} = '{feed}' THEN {of_feed(feed)}" for feed in feeds if of_feed(feed) != "0"
    )
    if table in ("contacts", "observations"):
        return f"CASE {arms} ELSE 0 END" if arms else "0"
    if table == "diagnoses" and arms:
        return f"CASE {arms} ELSE {of_feed(table)} END"
    return of_feed(table)


def _days_within(day: str, before_first: str, last: str, share: str) -> str:
    return (
        f"{share} * greatest(0, date_diff('day', greatest({before_first}, {day}), least({last}, index_date)))"
    )


def reworded(feature: Feature, gaps: list[Gap]) -> Feature:
    """The feature with "the last year" reworded as "the last year of records", if it looks past a gap."""
    if not (passed := [gap for gap in gaps if gap.feed in feature.feeds and not gap.column]):
        return feature
    lags = [gap.first - timedelta(1) for gap in passed if gap.is_lag]
    ending = f" (to {min(lags).day} {min(lags):%b})" if lags else ""
    label, phrase, absent, never = (
        PERIOD.sub(rf"\g<0>{OF_RECORDS}{ending}", text)
        for text in (feature.label, feature.phrase, feature.absent, feature.never)
    )
    return replace(feature, label=label, phrase=phrase, absent=absent, never=never)
