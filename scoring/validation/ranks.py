"""Who has a higher score than whom, with ties together."""

from typing import NamedTuple

import numpy as np
import pandas as pd

SAMPLE = 10_000


class Ranks(NamedTuple):
    # Highest first.
    distinct: np.ndarray
    # Each person's place in `distinct`.
    rank: np.ndarray

    def people(self, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.rank[among], minlength=len(self.distinct))


def ranked(score: np.ndarray) -> Ranks:
    """Of 64-bit floats, none of them NaN."""
    sample = score[:: len(score) // SAMPLE + 1]
    if 2 * len(np.unique(sample)) > len(sample):
        distinct, rank = np.unique(-score, return_inverse=True)
        return Ranks(-distinct, rank)
    # Where most people share a score, hashing leaves far fewer to sort. Bits hash quickest; -0.0 + 0 is 0.0.
    code, bits = pd.factorize((score + 0.0).view(np.uint64), size_hint=SAMPLE)
    order = np.argsort(-bits.view(float))
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return Ranks(bits.view(float)[order], place.take(code))
