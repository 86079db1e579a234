"""Gaps in the records, in words."""

import csv
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import cache
from itertools import groupby

from assets import ASSETS
from scoring.criteria.words import mid_sentence
from scoring.runs.coverage import Activity, Gap
from scoring.runs.manifest import Manifest

FEEDS = {
    "gp": "GP visits",
    "outpatient": "outpatient visits",
    "ed": "ED visits",
    "inpatient": "hospital stays",
    "other": "other contacts",
    **{name: name for name in ("diagnoses", "prescriptions", "procedures", "observations")},
    "examinations": "blood pressures and weights",
    "results": "test results",
}
COLUMNS = {"complaint": "chief complaint", "urgency": "known urgency"}
# With more than this share of the rows missing, there are "almost none".
ALMOST_ALL = 0.8
# Follows "the last year" in the wording of inputs that may look back past a gap.
OF_RECORDS = " of records"

# How a date is written: as 2024-10-31 on the command line, and with `spelt_out` on the pages.
Dated = Callable[[date], str]


def feed_names(feeds: Iterable[str], joined_by: str = "and") -> str:
    return _listed((FEEDS.get(feed, feed) for feed in feeds), joined_by)


def name_of_test(key: str) -> str:
    """A test's name, for the middle of a sentence. A site's own test is named by its key."""
    return mid_sentence(_test_labels().get(key, key.replace("_", " ")))


@cache
def _test_labels() -> dict[str, str]:
    # The pages word gaps too, and may not import the code lists.
    with (ASSETS / "codes" / "measures.csv").open(encoding="utf-8", newline="") as file:
        return {row["key"]: row["label"] for row in csv.DictReader(file)}


def _listed(names: Iterable[str], joined_by: str) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} {joined_by} {last}" if others else last


def place_name(manifest: Manifest, gap: Gap | Activity) -> str:
    if gap.place_type == "site":
        return "This extract"
    units = manifest.practices if gap.place_type == "practice" else manifest.hospitals
    name = units[gap.place_id].name if gap.place_id in units else gap.place_id
    # A bare id could be a practice's or a hospital's.
    return f"{gap.place_type.capitalize()} {name}" if name == gap.place_id else name


def spelt_out(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def when(gap: Gap, dated: Dated = str) -> str:
    if gap.kind == "stopped":
        return f"since {dated(gap.first - timedelta(1))}"
    if gap.kind == "late_start":
        return f"before {dated(gap.last + timedelta(1))}"
    if gap.kind == "never":
        return "at any time"
    return f"from {dated(gap.first)} to {dated(gap.last)}"


def what_is_missing(*gaps: Gap) -> str:
    """For gaps in tests, or in the same column, if any: "almost no ED visits or hospital stays"."""
    if tests := sorted(gap.test for gap in gaps if gap.test):
        return f"almost no {_listed(map(name_of_test, tests), 'or')} results"
    feeds = sorted({gap.feed for gap in gaps}, key=list(FEEDS).index)
    shares = {round(gap.missing_share, 1) for gap in gaps}
    if column := gaps[0].column:
        return f"almost no {feed_names(feeds, 'or')} with a {COLUMNS.get(column, column)}"
    if min(gap.missing_share for gap in gaps) > ALMOST_ALL:
        return f"almost no {feed_names(feeds, 'or')}"
    how_many = f"about {shares.pop():.0%} " if len(shares) == 1 else ""
    return f"{how_many}fewer {feed_names(feeds)} than usual"


def gap_notices(manifest: Manifest, gaps: Iterable[Gap], dated: Dated = str) -> list[str]:
    """One sentence for each place. The site's comes first."""

    def place(gap: Gap) -> tuple[bool, str, str]:
        return gap.place_type != "site", gap.place_type, gap.place_id

    notices = []
    for _, at_place in groupby(sorted(gaps, key=place), place):
        found = list(at_place)
        reading = "Risks allow for it, but some may still be too low"
        if all(gap.test for gap in found):
            reading = "Risks that use them may be too low, and some care gaps may be missed"
        elif any(gap.kind != "dip" for gap in found):
            reading = "The records are incomplete, so some risks may be too low"
        notices.append(
            f"{place_name(manifest, found[0])} has {'; and '.join(clauses(found, dated))}. {reading}."
        )
    return notices


def clauses(gaps: Iterable[Gap], dated: Dated = str) -> list[str]:
    """Feeds that fell short together share a clause, under the dates that they have in common."""
    groups: list[tuple[Gap, list[Gap]]] = []
    for gap in sorted(_joined(gaps), key=lambda gap: (gap.missing_share <= ALMOST_ALL, gap.days)):
        for position, (common, members) in enumerate(groups):
            overlap = common.days_within(gap.first, gap.last)
            alike = common.column == gap.column or (common.test and gap.test)
            if alike and overlap > 0.6 * max(common.days, gap.days):
                days = {"first": max(common.first, gap.first), "last": min(common.last, gap.last)}
                groups[position] = common.model_copy(update=days), [*members, gap]
                break
        else:
            groups.append((gap, [gap]))
    groups.sort(key=lambda group: group[0].last, reverse=True)
    return [f"{what_is_missing(*members)} {when(common, dated)}" for common, members in groups]


def _joined(gaps: Iterable[Gap]) -> list[Gap]:
    """Merges one feed's gaps that are within a week of each other, so that they read as one."""
    joined: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: (gap.feed, gap.column or "", gap.first)):
        before = joined[-1] if joined else None
        if (
            before
            and (before.feed, before.column) == (gap.feed, gap.column)
            and (gap.first - before.last).days <= 7
        ):
            share = (before.missing_share * before.days + gap.missing_share * gap.days) / (
                before.days + gap.days
            )
            kind = before.kind if gap.kind == "hole" else gap.kind
            joined[-1] = before.model_copy(update={"kind": kind, "last": gap.last, "missing_share": share})
        else:
            joined.append(gap)
    return joined
