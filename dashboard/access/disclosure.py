"""OpenSAFELY's small-number rule: counts of 7 or fewer are hidden and the rest are rounded to 5.

A hidden count is NaN, so everything worked out from it is hidden too.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

LARGEST_HIDDEN = 7
ROUND_TO = 5
NUMBER = r"\d+(?:,\d{3})*"
COUNTED = r"(?:\w+ )?(?:events?|people|persons?|patients?|visits?|rows?|outcomes?|admissions?|deaths?|ids?)\b"
# "3 people", "3 of 40", "3 had it" and "People with no age: 3."; but "under 200 events" is a limit.
COUNT_IN_TEXT = re.compile(
    rf"(?<![\w.,-])(?<![Uu]nder )(?<!least ){NUMBER}(?= (?:{COUNTED}|of (?:the |\d)|ha(?:d|s|ve)\b))"
    rf"|(?<=: ){NUMBER}(?=\.(?: |$))"
)


@dataclass(frozen=True)
class Disclosure:
    """`exact` is for someone with a right to every patient counted."""

    exact: bool

    @property
    def rounding_variance(self) -> float:
        """What rounding adds to the variance of a count."""
        return 0 if self.exact else (ROUND_TO**2 - 1) / 12

    def count(self, people: ArrayLike) -> np.ndarray:
        counts = np.asarray(people, dtype=float)
        if self.exact:
            return counts
        return np.where(counts > LARGEST_HIDDEN, np.floor(counts / ROUND_TO + 0.5) * ROUND_TO, np.nan)

    def part(self, people: ArrayLike, of: ArrayLike, estimate: ArrayLike | None = None) -> np.ndarray:
        """A count shown beside its whole, so hidden also when the rest are few.

        An `estimate`, such as Kaplan-Meier's, is shown in the count's place and hidden with it.
        """
        rest = np.asarray(of, dtype=float) - np.asarray(people, dtype=float)
        hidden = np.isnan(self.count(people) + self.count(rest))
        return np.where(hidden, np.nan, self.count(people if estimate is None else estimate))

    def steps(self, *running_totals: np.ndarray) -> list[int]:
        """Which positions to keep, so that no total grows by a hidden amount from one to the next."""
        totals = np.column_stack(running_totals)
        if self.exact:
            return list(range(len(totals)))
        kept, last = [], np.zeros(len(running_totals))
        for position, here in enumerate(totals):
            if (here - last > LARGEST_HIDDEN).all():
                kept.append(position)
                last = here
        # What is left over joins the last step.
        return [*kept[:-1], len(totals) - 1] if kept else []

    def text(self, sentence: str) -> str:
        """A notice from the batch side, with the counts of people in it controlled."""

        def replace(found: re.Match[str]) -> str:
            shown = self.count(int(found[0].replace(",", "")))
            return f"{LARGEST_HIDDEN} or fewer" if np.isnan(shown) else f"about {shown:,.0f}"

        return sentence if self.exact else COUNT_IN_TEXT.sub(replace, sentence)
