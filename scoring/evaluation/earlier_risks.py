"""Risks that were given before people were enrolled."""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from scoring.evaluation.days import YEAR


@dataclass(frozen=True)
class EarlierRisks:
    """One model's risks from earlier runs. There are none if no model predates enrolment."""

    model: str | None = None
    # The day that each run speaks for, in order, and its log-odds by person: NaN for anyone not scored.
    days: list[int] = field(default_factory=list)
    by_person: list[np.ndarray] = field(default_factory=list)

    def log_odds(self, day: int, persons: np.ndarray) -> np.ndarray:
        """From the latest run in the year up to this day."""
        latest = bisect_right(self.days, day) - 1
        if latest < 0 or day - self.days[latest] > YEAR:
            return np.full(len(persons), np.nan)
        return self.by_person[latest][persons]
