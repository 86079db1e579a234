"""How well risks rank people: AUC with DeLong's variance, the paired test, and the ROC curve."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from scoring.validation.segments import Segments, ratio
from scoring.workspace.intervals import Z95, Estimate

ROC_POINTS = 200


class Ties(NamedTuple):
    """Each group's distinct risks, highest first, with the people at each and the totals down to it."""

    groups: Segments
    cases: np.ndarray
    controls: np.ndarray
    cases_so_far: np.ndarray
    controls_so_far: np.ndarray

    @property
    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        return self.cases_so_far[self.groups.ends - 1], self.controls_so_far[self.groups.ends - 1]


class Difference(NamedTuple):
    auc: float
    other_auc: float
    difference: float
    low: float
    high: float
    p: float


def tie_starts(groups: Segments, risk: np.ndarray) -> np.ndarray:
    """Where each run of equal risks begins. Within a group, `risk` is sorted."""
    begins = np.ones(len(risk), bool)
    begins[1:] = risk[1:] != risk[:-1]
    begins[groups.starts] = True
    return np.flatnonzero(begins)


def count_ties(groups: Segments, starts: np.ndarray, case: np.ndarray, control: np.ndarray) -> Ties:
    distinct = Segments(np.diff(np.searchsorted(starts, groups.starts), append=len(starts)))
    lasts = np.append(starts[1:], len(case)) - 1
    cases, controls = (np.diff(np.cumsum(each)[lasts], prepend=0) for each in (case, control))
    return Ties(distinct, cases, controls, distinct.running(cases), distinct.running(controls))


def grouped_auc(ties: Ties) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's AUC and the ends of its 95% interval."""
    cases, controls = ties.totals
    controls_ahead, cases_ahead = _ahead(ties)
    area = ratio(ties.groups.sum(ties.controls * cases_ahead), cases * controls)
    of_cases = ratio(ties.groups.sum(ties.cases * controls_ahead**2), cases * controls**2.0) - (1 - area) ** 2
    of_controls = ratio(ties.groups.sum(ties.controls * cases_ahead**2), controls * cases**2.0) - area**2
    margin = Z95 * np.sqrt(np.maximum(ratio(of_cases, cases - 1) + ratio(of_controls, controls - 1), 0))
    return area, np.maximum(area - margin, 0), np.minimum(area + margin, 1)


def roc_points(ties: Ties) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group, true positives and false positives, at points evenly spaced along each curve."""
    groups = ties.groups
    cases, controls = (np.maximum(total, 1) for total in ties.totals)
    travelled = ties.cases_so_far / groups.spread(cases) + ties.controls_so_far / groups.spread(controls)
    step = (travelled * (ROC_POINTS / 2)).astype(np.int32)
    # Both ends of a long step are kept, so that a large tie is drawn as the straight line it is.
    stride = np.diff(step, prepend=0)
    keep = (stride != 0) | (np.append(stride[1:], 0) > 1)
    keep[groups.ends - 1] = True
    kept = np.flatnonzero(keep)
    return np.searchsorted(groups.ends, kept, "right"), ties.cases_so_far[kept], ties.controls_so_far[kept]


def auc(outcome: ArrayLike, risk: ArrayLike) -> Estimate:
    """With DeLong's 95% interval. People with no outcome or no risk are left out."""
    case, score = complete_pairs(outcome, risk)
    if not len(case):
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(*(float(each[0]) for each in grouped_auc(_rank(case, score)[0])))


def paired_auc(outcome: ArrayLike, risk: ArrayLike, other: ArrayLike) -> Difference:
    """DeLong's test of two scores on the same people; `difference` is the first AUC less the second."""
    case, first, second = complete_pairs(outcome, risk, other)
    if min(case.sum(), (~case).sum()) < 2:
        return Difference(*[np.nan] * 6)
    ours, theirs = _placements(case, first), _placements(case, second)
    gaps = ours - theirs
    difference = gaps[case].mean()
    error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in (gaps[case], gaps[~case])))
    p = 2 * ndtr(-abs(difference) / error) if error > 0 else float(difference == 0)
    ends = difference - Z95 * error, difference + Z95 * error
    return Difference(*map(float, (ours[case].mean(), theirs[case].mean(), difference, *ends, p)))


def complete_pairs(outcome: ArrayLike, *scores: ArrayLike) -> list[np.ndarray]:
    """The outcome as booleans, then each score, for the people who have them all."""
    columns = [np.asarray(each, dtype=float) for each in (outcome, *scores)]
    known = ~np.any([np.isnan(each) for each in columns], axis=0)
    return [columns[0][known] > 0, *(each[known] for each in columns[1:])]


def _ahead(ties: Ties) -> tuple[np.ndarray, np.ndarray]:
    return ties.controls_so_far - ties.controls / 2, ties.cases_so_far - ties.cases / 2


def _rank(case: np.ndarray, score: np.ndarray) -> tuple[Ties, np.ndarray]:
    order = np.argsort(-score)
    everyone = Segments(np.array([len(order)]))
    return count_ties(everyone, tie_starts(everyone, score[order]), case[order], ~case[order]), order


def _placements(case: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For each person, the share of those with the other outcome against whom they are rightly ranked."""
    ties, order = _rank(case, score)
    controls_ahead, cases_ahead = (np.repeat(each, ties.cases + ties.controls) for each in _ahead(ties))
    cases, controls = ties.totals
    placements = np.empty(len(case))
    placements[order] = np.where(case[order], 1 - controls_ahead / controls, cases_ahead / cases)
    return placements
