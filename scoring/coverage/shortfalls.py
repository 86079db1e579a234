"""Finds the stretches in which a count falls short of what is expected, by more than chance explains."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

# A shorter silence may be a holiday, or an upload that is not yet due.
FEWEST_DAYS = 21
MOST_PER_SERIES = 4


class Shortfall(NamedTuple):
    days: slice
    # The rate within it, as a share of the rate on all other days.
    share: float
    # The log-likelihood ratio of that difference against none, allowing for rows that come in clusters.
    evidence: float


def deepest(deficit: np.ndarray) -> slice:
    """The consecutive days with the largest total deficit, including any zeros at either end."""
    running = np.zeros(len(deficit) + 1)
    deficit.cumsum(dtype=float, out=running[1:])
    gain = running - np.minimum.accumulate(running)
    stop = len(deficit) - int(gain[::-1].argmax())
    return slice(int(running[: stop + 1].argmin()), stop)


def dispersion(observed: np.ndarray, expected: np.ndarray, block: int = 7) -> float:
    """The variance over a Poisson count's. Comparing neighbouring weeks ignores changes of level."""
    starts = np.arange(0, len(observed), block)
    observed, expected = np.add.reduceat(observed, starts), np.add.reduceat(expected, starts)
    observed, expected = observed[expected > 0], expected[expected > 0]
    rows, weight = observed[1:] + observed[:-1], expected[1:] / (expected[1:] + expected[:-1])
    variance = float((rows * weight * (1 - weight)).sum())
    return max(1.0, float(((observed[1:] - rows * weight) ** 2).sum()) / variance) if variance else 1.0


def evidence(inside: float, outside: float, expected_inside: float, expected_outside: float) -> float:
    """The log-likelihood ratio of two Poisson rates against one."""
    rate = (inside + outside) / (expected_inside + expected_outside)
    return float(
        xlogy(inside, inside / (rate * expected_inside)) + xlogy(outside, outside / (rate * expected_outside))
    )


def judged(observed: np.ndarray, expected: np.ndarray, days: slice, needed: float = 0.0) -> Shortfall:
    """Compares the rate on these days with that on all others. `expected` gives only the relative pattern.

    Evidence that is no more than `needed` even for rows that do not cluster is given as none.
    """
    inside, expected_inside = float(observed[days].sum()), float(expected[days].sum())
    outside, expected_outside = float(observed.sum()) - inside, float(expected.sum()) - expected_inside
    if min(outside, expected_inside, expected_outside) <= 0:
        return Shortfall(days, 1.0, 0.0)
    unclustered = evidence(inside, outside, expected_inside, expected_outside)
    strength = unclustered / dispersion(observed, expected) if unclustered > needed else 0.0
    return Shortfall(days, inside / expected_inside * expected_outside / outside, strength)


def shortfalls(
    observed: np.ndarray, expected: np.ndarray, share: float, to_end: float, elsewhere: float
) -> list[Shortfall]:
    """Finds the stretches in which the rate is under `share` of that on the other days.

    One that runs to the last day needs the evidence `to_end`, and any other needs `elsewhere`.
    """
    found: list[Shortfall] = []
    observed, expected = observed.astype(float), expected.astype(float)
    end = len(expected)
    while len(found) < MOST_PER_SERIES and observed.sum() > 0 and expected.sum() > 0:
        # A bar half-way to `share` finds the edges of a partial loss; a low one, those of a silence.
        level = expected * observed.sum() / expected.sum()
        stretches = [deepest(bar * level - observed) for bar in ((1 + share) / 2, share / 2)]
        # A long lull by chance must not hide a short stop at the end, which needs less evidence.
        since = int((share * level - observed)[::-1].cumsum().argmax()) + 1
        stretches.append(slice(end - since, end))
        candidates = [
            judged(observed, expected, days, min(to_end, elsewhere))
            for days in stretches
            if _long_enough(days)
        ]
        certain = [
            each
            for each in candidates
            if each.share < share and each.evidence > (to_end if each.days.stop == end else elsewhere)
        ]
        if not certain:
            break
        found.append(worst := max(certain, key=lambda each: each.evidence))
        observed[worst.days] = expected[worst.days] = 0
    return _without_overlaps(found)


def _long_enough(days: slice) -> bool:
    return days.stop - days.start >= FEWEST_DAYS


def _without_overlaps(found: list[Shortfall]) -> list[Shortfall]:
    """Trims each stretch so that it does not overlap any that was found before it."""
    kept: list[Shortfall] = []
    for each in found:
        pieces = [each.days]
        for other in kept:
            sides = [
                (
                    slice(piece.start, min(piece.stop, other.days.start)),
                    slice(max(piece.start, other.days.stop), piece.stop),
                )
                for piece in pieces
            ]
            pieces = [side for pair in sides for side in pair if side.start < side.stop]
        kept += [each._replace(days=piece) for piece in pieces if _long_enough(piece)]
    return kept
