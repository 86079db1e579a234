"""What happened to people, allowing by Kaplan-Meier for those who left before the horizon.

A model needs a curve for each list and bin of each group, tens of thousands in all. lifelines fits one at a
time, which is far too slow (docs/validation.md has the timings), so they are counted together here.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.validation.sorted_groups import SortedGroups, ratio

# lifelines is slow on large data, so it gets a sample of the few pairs that the AUC does not count.
CONCORDANCE_SAMPLE = 3000


class FollowUp(NamedTuple):
    """A case had the event by the horizon, a control reached it without; anyone else was censored."""

    case: np.ndarray
    control: np.ndarray
    # How many people each row stands for.
    people: np.ndarray
    # The last day at risk, from 0. None when nobody is censored.
    day: np.ndarray | None = None

    def take(self, rows: np.ndarray | slice) -> "FollowUp":
        day = None if self.day is None else self.day[rows]
        return FollowUp(self.case[rows], self.control[rows], self.people[rows], day)

    def tally(self, groups: SortedGroups, cell: np.ndarray, lists: np.ndarray) -> "Tally":
        """Counts by group and list. Each row is in a cell; `lists[list, cell]` says which a list holds."""
        days, slot = 1, groups.codes * lists.shape[1] + cell
        if self.day is not None:
            day = _among_days_used(groups, self.day)
            days = int(day.max()) + 1
            slot = slot * days + day
        shape = (len(groups), lists.shape[1], days)
        exits, events = (lists @ self._count(slot, among, shape) for among in (slice(None), self.case))
        people, seen = exits.sum(axis=2).astype(int), events.sum(axis=2).astype(int)
        if self.day is None:
            return Tally(people, seen, seen.astype(float))
        survival = np.prod(1 - events / np.maximum(_at_risk(exits), 1), axis=2)
        return Tally(people, seen, people * (1 - survival))

    def weights(self, groups: SortedGroups) -> np.ndarray:
        """Inverse probability of censoring weights. The cases' weights sum to the Kaplan-Meier estimate."""
        if self.day is None:
            return self.people
        days = int(self.day.max()) + 1
        slot = groups.codes * days + self.day
        known = self.case | self.control
        exits, events, lost = (
            self._count(slot, among, (len(groups), days)) for among in (slice(None), self.case, ~known)
        )
        staying = 1 - lost / np.maximum(_at_risk(exits) - events, 1)
        followed = np.ones_like(staying)
        followed[:, 1:] = np.cumprod(staying[:, :-1], axis=1)
        return self.people * known / followed.ravel()[slot]

    def _count(self, slot: np.ndarray, among: np.ndarray | slice, shape: tuple[int, ...]) -> np.ndarray:
        return np.bincount(slot[among], self.people[among], math.prod(shape)).reshape(shape)


class Tally(NamedTuple):
    people: np.ndarray
    events: np.ndarray
    # The events there would have been had nobody left: people times the Kaplan-Meier risk.
    observed: np.ndarray


def follow_up(predictions: pd.DataFrame, horizon_days: int | None) -> tuple[FollowUp, np.ndarray]:
    """Everyone's follow-up, and who can be assessed. With no times, an unknown outcome is left out."""
    outcome = (
        numbers(predictions["outcome"]) if "outcome" in predictions else np.full(len(predictions), np.nan)
    )
    case, control = outcome > 0, outcome == 0
    known, people = case | control, np.broadcast_to(1.0, len(case))
    if horizon_days is None or "days" not in predictions or known.all() or not known.any():
        return FollowUp(case, control, people), known
    days = np.nan_to_num(numbers(predictions["days"]))
    day = np.clip(np.ceil(days), 1, horizon_days).astype(np.intp) - 1
    return FollowUp(case, control, people, np.where(control, horizon_days, day)), known | (days > 0)


def kaplan_meier_risk(days: np.ndarray, event: np.ndarray, horizon_days: int) -> float:
    """The risk of the event by the horizon, in one set of people."""
    from lifelines import KaplanMeierFitter

    # Whole days keep lifelines' table short.
    return float(1 - KaplanMeierFitter().fit(np.ceil(days), event).predict(horizon_days))


def concordance(followed: FollowUp, risk: np.ndarray, area: float) -> float:
    """Harrell's C up to the horizon. Pairs of a case and a control are counted exactly, in the AUC `area`."""
    case, control, people, day = followed
    if day is None or not case.any():
        return area
    from lifelines.utils import concordance_index

    early = np.flatnonzero(~control).repeat(people[~control].astype(int))
    events = np.bincount(day[case], people[case], int(day.max()) + 1)
    early_pairs = float(events @ (_at_risk(np.bincount(day[early], minlength=len(events))) - events))
    late_pairs = float(events.sum() * people[control].sum())
    # Taken evenly by risk and day, so that the order of the rows does not matter.
    early = early[np.lexsort((case[early], day[early], risk[early]))][:: len(early) // CONCORDANCE_SAMPLE + 1]
    try:
        among_early = concordance_index(day[early].astype(int), -risk[early], case[early])
    except ZeroDivisionError:
        return area
    return float(
        ratio(np.nan_to_num(area) * late_pairs + among_early * early_pairs, late_pairs + early_pairs)
    )


def numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(dtype=float, na_value=np.nan)


def _among_days_used(groups: SortedGroups, day: np.ndarray) -> np.ndarray:
    """Numbers only the days on which someone in the group exits. The others leave its curve as it is."""
    used = np.zeros((len(groups), int(day.max()) + 1), bool)
    used[groups.codes, day] = True
    return used.cumsum(axis=1)[groups.codes, day] - 1


def _at_risk(exits: np.ndarray) -> np.ndarray:
    return exits[..., ::-1].cumsum(axis=-1)[..., ::-1]
