"""For each enrolled person, the possible controls who look most like them at a glance.

Building every input for everyone on every enrolment date would take hours. So the days are walked in order,
and only those who come closest go on to the feature builder.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from scoring.evaluation.earlier_risks import EarlierRisks
from scoring.evaluation.eligibility import Eligibility
from scoring.evaluation.glance import Glance
from scoring.features.source import FeatureSource

SHORTLIST = 60
# Risk falls by the day after hospital care, and few people leave hospital on any one day. So someone who is
# enrolled soon after it may also be matched to those who were at the very same point in the weeks before,
# if the programme was already open.
SOON_AFTER_DAYS, WEEKS_BEFORE_DAYS = 31, 91
# What is added to the squared distance of someone at any other point.
OTHER_POINT = 4
DISTANCES_AT_ONCE = 5_000_000


class Pool(NamedTuple):
    """Possible controls, each as they were on some day."""

    person: np.ndarray
    day: np.ndarray
    # The days since their last hospital care. Anything over SOON_AFTER_DAYS is one point.
    point: np.ndarray
    glance: np.ndarray


def shortlists(
    source: FeatureSource, enrolled: pd.DataFrame, eligibility: Eligibility, risks: EarlierRisks
) -> pd.DataFrame:
    """Rows of `match` (a position in `enrolled`), and the `person` and `day` of a possible control."""
    glance = Glance(source, enrolled, risks)
    found: list[pd.DataFrame] = []
    persons, enrolled_on = enrolled["person"].to_numpy(), enrolled.groupby("day").indices
    weeks_before: deque[tuple[int, dict[int, Pool]]] = deque()

    def pool_of(chosen: np.ndarray) -> Pool:
        return Pool(chosen, np.full(len(chosen), day), points[chosen], glance.of(chosen))

    days = {each - back for each in enrolled_on for back in range(WEEKS_BEFORE_DAYS + 1)}
    opened = min(enrolled_on)
    for day in sorted(each for each in days if each >= opened):
        glance.move_to(day)
        eligible = eligibility.may_be_control(day)
        points = np.minimum(glance.days_since_hospital(), SOON_AFTER_DAYS + 1)
        while weeks_before and weeks_before[0][0] < day - WEEKS_BEFORE_DAYS:
            weeks_before.popleft()
        if (positions := enrolled_on.get(day)) is not None:
            today = pool_of(np.flatnonzero(eligible & glance.worth_searching(len(positions))))
            for point in np.unique(points[persons[positions]]):
                pools = [today, *(by_point[point] for _, by_point in weeks_before if point in by_point)]
                matches = positions[points[persons[positions]] == point]
                found += _nearest(matches, glance.of(persons[matches]), point, _joined(pools))
        weeks_before.append((day, _by_point(pool_of(np.flatnonzero(eligible & (points <= SOON_AFTER_DAYS))))))
    return pd.concat(found, ignore_index=True)


def _by_point(pool: Pool) -> dict[int, Pool]:
    return {point: Pool(*(part[pool.point == point] for part in pool)) for point in np.unique(pool.point)}


def _joined(pools: list[Pool]) -> Pool:
    return Pool(*(np.concatenate(parts) for parts in zip(*pools, strict=True)))


def _nearest(matches: np.ndarray, wanted: np.ndarray, point: int, pool: Pool) -> Iterator[pd.DataFrame]:
    size, penalty = min(SHORTLIST, len(pool.person)), OTHER_POINT * (pool.point != point)
    at_once = max(1, DISTANCES_AT_ONCE // (len(pool.person) + 1))
    for start in range(0, len(matches), at_once):
        part = slice(start, start + at_once)
        distances = cdist(wanted[part], pool.glance, "sqeuclidean") + penalty
        nearest = np.argpartition(distances, size - 1)[:, :size].ravel()
        yield pd.DataFrame(
            {
                "match": np.repeat(matches[part], size),
                "person": pool.person[nearest],
                "day": pool.day[nearest],
            }
        )
