"""Works out an extract's coverage once. Guards, features, training, trends and pages all read the result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import numpy as np

from scoring.coverage import counts, hospitals, last_run, site
from scoring.coverage.columns import column_gaps, gaps_in_tests
from scoring.coverage.counts import ByPlace, Timeline
from scoring.coverage.places import place_gaps
from scoring.coverage.shortfalls import FEWEST_DAYS
from scoring.dates import add_months
from scoring.records.daily import Daily, daily_counts
from scoring.records.records import Records
from scoring.runs.coverage import Activity, Catchment, Coverage, Feed, Gap, PlaceType

MONTHS_JUDGED = 96
# Once places' gaps account for more of a day's rows than this, the site as a whole has a gap too.
MOST_EXPLAINED = 0.9

Monthly = dict[last_run.Key, np.ndarray]
Counts = dict[PlaceType, dict[str, ByPlace]]


def measure_coverage(records: Records, before: Coverage | None = None) -> Coverage:
    """Finds the extract's gaps. `before` is the last run's coverage.

    The tables of recognised codes must already be in place.
    """
    con, as_of = records.con, records.as_of
    counts.build_spells(con, as_of)
    by_day: dict[str, Daily] = {}
    for feed, rows in counts.ROWS.items():
        by_day |= daily_counts(con, f"SELECT '{feed}', day FROM ({rows})")
    if not by_day:
        return Coverage(as_of=as_of)
    totals = {feed: int(daily.counts.sum()) for feed, daily in by_day.items()}
    declared = records.settings.complete_to
    opening = min(feed.first for feed in site.measure_feeds(by_day, totals, as_of, declared).values())
    timeline = Timeline(max(opening, add_months(as_of.replace(day=1), -MONTHS_JUDGED)), as_of)

    people = counts.registered(con, timeline)
    contacts = {
        feed: counts.by_hospital(con, feed, timeline) for feed in by_day if feed in counts.WATCHED_COLUMNS
    }
    practices = {feed: counts.by_practice(con, feed, timeline, people.everyone.places) for feed in by_day}
    at_places: Counts = {
        "practice": {feed: each.everyone for feed, each in practices.items()},
        "hospital": {feed: contacts[feed].named for feed in contacts if feed in counts.HOSPITAL_FEEDS},
    }
    at_site = {feed: daily.within(timeline.first, as_of) for feed, daily in by_day.items()}
    served = (before.catchments if before else {}) | hospitals.catchments(con)
    by_practice = con.sql(
        "SELECT practice, count(DISTINCT person) FROM spells GROUP BY ALL ORDER BY ALL"
    ).fetchall()
    account = Coverage(
        as_of=as_of,
        people=len(con.table("people")),
        people_by_practice=dict(by_practice),
        months=timeline.months,
        catchments=served,
    )
    earlier = last_run.expected_from(before, account) if before else {}
    activity = _activity(at_site, at_places, earlier, timeline)
    if records.too_few_to_judge:
        feeds = site.measure_feeds(by_day, totals, as_of, declared)
        return account.model_copy(
            update={"feeds": feeds, "gaps": list(site.lags(feeds, as_of)), "activity": activity}
        )

    present = {feed: each.present_patients for feed, each in practices.items()}
    local = [
        *place_gaps("practice", present, people.present_patients.daily, timeline),
        *place_gaps("hospital", at_places["hospital"], None, timeline),
    ]
    lost = list(last_run.lost_at_places(activity, earlier, timeline.months, as_of))
    local = _with_catchments([*local, *_outside(lost, local)], served)
    of_practices = [gap for gap in local if gap.place_type == "practice"]
    of_hospitals = [
        gap
        for gap in hospitals.without_handovers([gap for gap in local if gap.place_type == "hospital"])
        if not hospitals.due_to_practices(gap, of_practices)
    ]

    # The site is judged on what it would have had, had no single place fallen short.
    whole = {
        feed: daily / (1 - _share_lost(feed, [*of_practices, *of_hospitals], at_places, earlier, timeline))
        for feed, daily in at_site.items()
    }
    mended = {feed: daily.replaced(timeline.first, whole[feed]) for feed, daily in by_day.items()}
    feeds = site.measure_feeds(mended, totals, as_of, declared)
    site_wide = _site_gaps(feeds, whole, _retained(people.everyone.daily), timeline)
    # A feed that lags also holds back its diagnoses, and any small feed that comes with it.
    lag = min((gap.first for gap in site_wide if gap.is_lag), default=date.max).replace(day=1)
    losses = last_run.lost_by_the_site(activity, earlier, local, timeline.months, as_of)
    losses = (
        gap for gap in losses if gap.first < lag or gap.feed not in ("diagnoses", "procedures", "other")
    )

    own = [gap for gap in of_practices if not hospitals.due_to_hospitals(gap, of_hospitals)]
    silences = [gap for gap in site_wide if gap.missing_share > MOST_EXPLAINED]
    blanks = [gap for feed, each in contacts.items() for gap in column_gaps(feed, each, timeline)]
    for feed, tests in counts.by_test(con, timeline).items():
        blanks += gaps_in_tests(feed, tests, at_site[feed], present[feed], timeline)
    return account.model_copy(
        update={
            "feeds": feeds,
            "gaps": [
                *site_wide,
                *_outside([*of_hospitals, *own], silences),
                *_with_catchments(blanks, served),
            ],
            # Rows that the last run had are lost, however much the loss looks like a dip.
            "losses": list(_outside(losses, [gap for gap in site_wide if gap.kind != "dip"])),
            "activity": _remembering_losses(activity, lost, earlier),
        }
    )


def _site_gaps(
    feeds: dict[str, Feed], rows: dict[str, np.ndarray], retained: np.ndarray, timeline: Timeline
) -> list[Gap]:
    found = [
        gap
        for name, feed in feeds.items()
        for gap in site.holes_and_dips(name, feed, rows[name], retained, timeline)
    ]
    return [*site.lags(feeds, timeline.last), *site.with_deep_dips(found)]


def _activity(
    at_site: dict[str, np.ndarray], at_places: Counts, earlier: Monthly, timeline: Timeline
) -> list[Activity]:
    monthly: Monthly = {("site", "", feed): timeline.by_month(daily) for feed, daily in at_site.items()}
    for place_type, by_feed in at_places.items():
        for feed, each in by_feed.items():
            for place, months in zip(each.places, timeline.by_month(each.daily), strict=True):
                monthly[place_type, place, feed] = months
    # A hospital with no rows left is known only from the last run.
    for key, then in earlier.items():
        if key[0] == "hospital" and then.any():
            monthly.setdefault(key, np.zeros_like(then))
    return [
        Activity(place_type=place_type, place_id=place, feed=feed, counts=months.astype(int).tolist())
        for (place_type, place, feed), months in monthly.items()
    ]


def _remembering_losses(activity: list[Activity], lost: list[Gap], earlier: Monthly) -> list[Activity]:
    """Stores the earlier, higher counts where rows were lost, so the next run still sees the loss."""
    feeds = {gap.feed for gap in lost}
    keys = {(gap.place_type, gap.place_id, gap.feed) for gap in lost} | {("site", "", feed) for feed in feeds}
    return [
        line.model_copy(update={"highest_counts": np.maximum(line.counts, earlier[key]).astype(int).tolist()})
        if (key := last_run.key_of(line)) in keys
        else line
        for line in activity
    ]


def _share_lost(
    feed: str, gaps: list[Gap], at_places: Counts, earlier: Monthly, timeline: Timeline
) -> np.ndarray:
    """The share of each day's rows that single places' gaps account for."""
    lost = {place_type: np.zeros(len(timeline)) for place_type in at_places}
    totals = {kind: by_feed[feed].daily.sum(axis=0) for kind, by_feed in at_places.items() if feed in by_feed}
    for gap in (gap for gap in gaps if gap.feed == feed):
        days, counted = timeline.span(gap.first, gap.last), at_places[gap.place_type].get(feed)
        shares = [0.0]
        if counted and gap.place_id in counted.places:
            own = counted.daily[counted.places.index(gap.place_id)]
            shares.append(np.delete(own, days).sum() / max(np.delete(totals[gap.place_type], days).sum(), 1))
        if (then := earlier.get((gap.place_type, gap.place_id, feed))) is not None:
            shares.append(then.sum() / max(earlier["site", "", feed].sum(), 1))
        lost[gap.place_type][days] += max(shares) * gap.missing_share
    # A hospital's gap also shows at the practices that it serves, and must count once.
    return np.maximum(*lost.values()).clip(max=MOST_EXPLAINED)


def _retained(people: np.ndarray) -> np.ndarray:
    registered = people.sum(axis=0, dtype=float)
    highest = np.maximum.accumulate(registered)
    return np.divide(registered, highest, out=np.ones_like(highest), where=registered > 0)


def _with_catchments(gaps: Iterable[Gap], served: dict[str, Catchment]) -> list[Gap]:
    return [
        gap.model_copy(update={"catchment": served.get(gap.place_id, Catchment())})
        if gap.place_type == "hospital"
        else gap
        for gap in gaps
    ]


def _outside(gaps: Iterable[Gap], others: list[Gap]) -> Iterator[Gap]:
    """The parts of `gaps` that `others` do not cover, for that feed at that place or the whole site."""
    by_place: dict[tuple[str, str, str], list[Gap]] = defaultdict(list)
    for other in others:
        by_place[other.place_type, other.place_id, other.feed].append(other)
    for gap in gaps:
        pieces = [gap]
        for other in {*by_place[gap.place_type, gap.place_id, gap.feed], *by_place["site", "", gap.feed]}:
            pieces = [side for piece in pieces for side in _either_side(piece, other)]
        yield from sorted(pieces, key=lambda piece: piece.first)


def _either_side(gap: Gap, other: Gap) -> list[Gap]:
    if not gap.days_within(other.first, other.last):
        return [gap]
    sides = [{"last": other.first - timedelta(1)}, {"first": other.last + timedelta(1)}]
    return [piece for side in sides if (piece := gap.model_copy(update=side)).days >= FEWEST_DAYS]
