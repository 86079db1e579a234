"""The people on whom an analysis refits a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.fitting.cohort import Cohort
from scoring.fitting.outcomes import outcome_by
from scoring.learners.target import Target

MOST_PEOPLE = 100_000


class Sample(NamedTuple):
    frame: pd.DataFrame
    target: Target
    # Ends the analysis's reading: empty unless people were left out.
    note: str = ""

    @property
    def outcome(self) -> np.ndarray:
        return outcome_by(self.target)

    def where(self, chosen: np.ndarray) -> "Sample":
        rows = np.flatnonzero(chosen)
        return Sample(self.frame.iloc[rows], self.target.take(rows), self.note)


def draw(cohort: Cohort, target: Target, names: Sequence[str]) -> Sample:
    if len(cohort) <= MOST_PEOPLE:
        return Sample(cohort.inputs(names), target)
    chosen, rows = cohort.sample(MOST_PEOPLE)
    return Sample(chosen.inputs(names), target.take(rows), " Worked out on a random sample of the cohort.")
