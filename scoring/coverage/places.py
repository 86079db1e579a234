"""Gaps at one practice or hospital, judged against its own other days.

What is expected of a place follows the whole site from day to day. So weekends, seasons and a site-wide lag
are no place's gap.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from scoring.coverage.counts import ByPlace, Timeline
from scoring.coverage.shortfalls import Shortfall, dispersion, judged, shortfalls
from scoring.runs.coverage import Gap, GapKind, PlaceType

# A busy feed is incomplete under PARTIAL of its usual rate. In a sparse one, a few frequent attenders can
# move the rate that far, so only SILENT counts, and it needs this many times the evidence.
PARTIAL, SILENT, SPARSE_CAUTION = 0.65, 0.2, 1.5
BUSY_AT_A_PRACTICE = ("gp", "prescriptions", "diagnoses", "results")
# Added to the log of the number of chances, so that one run in several hundred has a false alarm in a feed.
MARGIN = 7
# Once one of a place's feeds has a gap, this is evidence enough for another feed on the same days.
CORROBORATED = 2.5
NEGLIGIBLE_DAYS = 3
# By whether a gap reaches the start of the records, and whether it reaches their end.
KINDS: dict[tuple[bool, bool], GapKind] = {
    (True, True): "never",
    (True, False): "late_start",
    (False, True): "stopped",
    (False, False): "hole",
}


def place_gaps(
    place_type: PlaceType, counts: Mapping[str, ByPlace], people: np.ndarray | None, timeline: Timeline
) -> Iterator[Gap]:
    """Finds the gaps at each practice, or at each hospital.

    `counts` is by feed. `people` is each practice's registered people by day, and None for hospitals.
    """
    found: dict[str, dict[str, list[Shortfall]]] = {}
    shapes = {feed: _site_shape(each.daily, people) for feed, each in counts.items()}

    def series(feed: str, row: int) -> tuple[np.ndarray, np.ndarray]:
        return counts[feed].daily[row], shapes[feed] if people is None else shapes[feed] * people[row]

    for feed, each in counts.items():
        if len(each.places) < 2:
            continue
        share, needed = PARTIAL, evidence_needed(each)
        if people is not None and feed not in BUSY_AT_A_PRACTICE:
            share, needed = SILENT, (needed[0] * SPARSE_CAUTION, needed[1] * SPARSE_CAUTION)
        for row, place in enumerate(each.places):
            observed, expected = series(feed, row)
            if people is not None and never_sent(observed, expected, needed[1]):
                stretches = [Shortfall(slice(0, len(timeline)), 0.0, math.inf)]
            else:
                stretches = shortfalls(observed, expected, share, *needed)
            if stretches:
                found.setdefault(place, {})[feed] = stretches

    for place, by_feed in found.items():
        certain = [stretch.days for stretches in by_feed.values() for stretch in stretches]
        for feed, each in counts.items():
            if feed not in by_feed and place in each.places:
                alongside = (judged(*series(feed, each.places.index(place)), days) for days in certain)
                silent = [one for one in alongside if one.share < SILENT and one.evidence > CORROBORATED]
                by_feed[feed] = sorted(silent, key=lambda one: one.evidence)[-1:]
            for stretch in by_feed.get(feed, ()):
                yield as_gap(stretch, shapes[feed], timeline, feed, place_type, place)


def evidence_needed(counts: ByPlace) -> tuple[float, float]:
    """The log-likelihood ratios needed to report a stop, and to report a hole.

    A hole could begin after any row, so it has more chances to arise by accident and needs more evidence.
    """
    return MARGIN + math.log(len(counts.places) + 8), MARGIN + math.log(float(counts.daily.sum()) + 100)


def as_gap(
    stretch: Shortfall, shape: np.ndarray, timeline: Timeline, feed: str, place_type: PlaceType, place: str
) -> Gap:
    """Turns a shortfall into a Gap. `shape` is the site's rows by day.

    The gap is extended to the start or end of the records if the site has next to no rows beyond it.
    """
    negligible = NEGLIGIBLE_DAYS * shape.mean()
    from_start = shape[: stretch.days.start].sum() <= negligible
    to_end = shape[stretch.days.stop :].sum() <= negligible
    days = slice(0 if from_start else stretch.days.start, len(timeline) if to_end else stretch.days.stop)
    return Gap(
        kind=KINDS[from_start, to_end],
        feed=feed,
        place_type=place_type,
        place_id=place,
        first=timeline.day(days.start),
        last=timeline.day(days.stop - 1),
        missing_share=round(1 - stretch.share, 2),
    )


def _site_shape(daily: np.ndarray, people: np.ndarray | None) -> np.ndarray:
    rows = daily.sum(axis=0, dtype=float)
    return rows if people is None else rows / np.maximum(people.sum(axis=0, dtype=float), 1)


def never_sent(observed: np.ndarray, expected: np.ndarray, needed: float) -> bool:
    """Whether a practice has under 1% of the rows that the site's rate predicts, beyond chance."""
    rows, usual = float(observed.sum()), float(expected.sum())
    return rows < usual / 100 and usual / 10 > needed * dispersion(observed, expected)
