"""Days on which a feed's rows arrive without a part that they usually have: a column's values, or one test.

A test is a column of the samples that are taken, so its gap has the test's key as its `column`.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from scoring.coverage.counts import ByHospital, ByPlace, Tested, Timeline
from scoring.coverage.places import SILENT, as_gap, evidence_needed, never_sent
from scoring.coverage.shortfalls import Shortfall, shortfalls
from scoring.runs.coverage import Gap

# A column that is filled less often than this is optional, and its blanks mean nothing.
USUALLY_FILLED = 0.5
# A test that fewer people have, such as a lithium level, comes and goes with their treatment.
FEWEST_TESTED = 15


def column_gaps(feed: str, counts: ByHospital, timeline: Timeline) -> Iterator[Gap]:
    rows = counts.contacts
    site_rows, needed = rows.daily.sum(axis=0), evidence_needed(rows)
    for column, filled in counts.filled.items():
        known = filled.daily
        site_known = known.sum(axis=0)
        series = [("", site_known, site_rows)]
        if column != "hospital":
            # Days that are blank everywhere are no one hospital's gap.
            elsewhere = site_known > 0
            series += [
                (place, known[row], rows.daily[row] * elsewhere)
                for row, place in enumerate(rows.places)
                if place
            ]
        for place, observed, expected in series:
            for stretch in shortfalls(observed, expected, SILENT, *needed):
                outside = expected.sum() - expected[stretch.days].sum()
                if observed.sum() - observed[stretch.days].sum() >= USUALLY_FILLED * outside:
                    gap = as_gap(stretch, expected, timeline, feed, "hospital" if place else "site", place)
                    yield gap.model_copy(update={"column": column})


def gaps_in_tests(
    feed: str,
    tests: Mapping[str, Mapping[str, Tested]],
    at_site: np.ndarray,
    at_practices: ByPlace,
    timeline: Timeline,
) -> Iterator[Gap]:
    """Finds where one test is missing while the rest of its feed goes on.

    Each is judged as a share of the feed's daily counts, so a gap in the whole feed is no test's gap.
    """
    # Every test is one more chance of a false alarm.
    to_end, elsewhere = (each + math.log(len(tests)) for each in evidence_needed(at_practices))
    for test, by_place in tests.items():
        people = sum(each.people for each in by_place.values())
        if people < FEWEST_TESTED:
            continue
        site_rows = _daily(np.concatenate([each.days for each in by_place.values()]), timeline)
        # Days without it everywhere are no one practice's gap.
        sent = np.ones(len(timeline))
        for stretch in shortfalls(site_rows, at_site, SILENT, to_end, elsewhere):
            gap = as_gap(stretch, at_site, timeline, feed, "site", "")
            sent[timeline.span(gap.first, gap.last)] = 0
            yield gap.model_copy(update={"column": test, "in_one_test": True})
        if len(at_practices.places) < 2:
            continue
        shape = at_site * sent
        usual = sent * (site_rows @ sent) / max(shape.sum(), 1)
        for place, samples in zip(at_practices.places, at_practices.daily, strict=True):
            own = by_place.get(place, Tested(np.zeros(0, int), 0))
            observed, expected = _daily(own.days, timeline) * sent, samples * usual
            people_expected = people * expected.sum() / site_rows.sum()
            if people_expected >= FEWEST_TESTED and never_sent(observed, expected, to_end):
                stretches = [Shortfall(slice(0, len(timeline)), 0.0, math.inf)]
            elif own.people >= FEWEST_TESTED:
                stretches = shortfalls(observed, expected, SILENT, to_end, elsewhere)
            else:
                continue
            for stretch in stretches:
                gap = as_gap(stretch, shape, timeline, feed, "practice", place)
                yield gap.model_copy(update={"column": test, "in_one_test": True})


def _daily(days: np.ndarray, timeline: Timeline) -> np.ndarray:
    return np.bincount(days, minlength=len(timeline)).astype(float)
