"""The outcome that a model is fitted to."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Target:
    event: np.ndarray
    # For survival: days to the event or, where there was none, to the end of follow-up.
    days: np.ndarray | None = None
    horizon_days: float | None = None
    # For the three-stage model: numbers of "emergency" and "preventable" admissions.
    counts: dict[str, np.ndarray] = field(default_factory=dict)
    # In a sample: how many patients each row stands for.
    weights: np.ndarray | None = None
    # Equal for the rows of one patient.
    groups: np.ndarray | None = None
    # Where rows come from several index dates: whether each is from the latest.
    latest: np.ndarray | None = None

    @property
    def happened(self) -> np.ndarray:
        return np.asarray(self.event, dtype=bool)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.event)) if self.weights is None else np.asarray(self.weights, dtype=float)

    @property
    def latest_rows(self) -> np.ndarray:
        return np.arange(len(self.event)) if self.latest is None else np.flatnonzero(self.latest)

    @property
    def patient_shares(self) -> np.ndarray:
        """The row weights, each divided by the number of rows that its patient has."""
        if self.groups is None:
            return self.row_weights
        patient = pd.factorize(self.groups, use_na_sentinel=False)[0]
        return self.row_weights / np.bincount(patient)[patient]

    @property
    def head_counts(self) -> tuple[int, int]:
        """The patients that the rows stand for, and those of them who had the event, on the latest date."""
        if self.latest is not None:
            return replace(self.take(self.latest_rows), latest=None).head_counts
        if self.weights is None:
            return len(self.event), int(np.count_nonzero(self.event))
        return round(self.row_weights.sum()), round(self.row_weights[self.happened].sum())

    @property
    def design_effect(self) -> float:
        """The factor by which sampling weights, or several rows for a patient, inflate the variance."""
        if self.groups is None and self.weights is None:
            return 1.0
        residual = self.happened - np.average(self.happened, weights=self.weights)
        weighted = self.row_weights * residual
        apparent = weighted @ residual
        if self.groups is not None:
            weighted = np.bincount(pd.factorize(self.groups, use_na_sentinel=False)[0], weighted)
        return max(1.0, float(weighted @ weighted / apparent)) if apparent else 1.0

    def take(self, rows: np.ndarray) -> "Target":
        def taken(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else np.asarray(values)[rows]

        counts = {name: np.asarray(values)[rows] for name, values in self.counts.items()}
        return Target(
            self.happened[rows],
            taken(self.days),
            self.horizon_days,
            counts,
            taken(self.weights),
            taken(self.groups),
            taken(self.latest),
        )
