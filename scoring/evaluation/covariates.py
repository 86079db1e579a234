"""What people are matched on, from the feature builder, as it stood on the day of enrolment."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from scoring.evaluation.days import YEAR, as_entries
from scoring.evaluation.earlier_risks import EarlierRisks
from scoring.evaluation.follow_up import events_between
from scoring.features.source import FeatureSource

# Each input, and how much it counts in the distance between two people. Hospital use predicts itself best.
INPUTS = {
    "age": 2,
    "deprivation": 1,
    "registered_days_12m": 1,
    "in_hospital": 4,
    **{f"emergency_admissions_{months}m": 2 for months in (1, 3, 6, 12)},
    **{f"ed_visits_{months}m": 2 for months in (1, 3, 6, 12)},
    "admissions_12m": 1,
    "bed_days_3m": 1,
    "bed_days_12m": 1,
    "outpatient_visits_3m": 0.5,
    "outpatient_visits_12m": 1,
    "gp_visits_3m": 0.5,
    "gp_visits_12m": 1,
    "other_visits_12m": 0.5,
    "cost_12m": 1,
    "medicines_12m": 1,
    "diagnosis_groups_12m": 1,
    "conditions": 1,
    "charlson_score": 1,
    "frailty_score": 1,
}
# Risk falls fast in the days after each of these, so how long ago it was matters as well as whether.
RECENT = {
    "days_since_emergency_admission_12m": "Emergency admission",
    "days_since_ed_12m": "ED visit",
    "days_since_discharge": "Left hospital",
}
RECENT_DAYS, RECENT_IMPORTANCE = 14, 4
# The year before last tells a first crisis from a long run of them.
YEAR_BEFORE = ("emergency_admissions", "ed_visits")
# Both groups have the same dates, so the history need not be as long for every enrolment.
HISTORY_MONTHS = 60
MOST_CONDITIONS, RAREST_CONDITION, CONDITION_IMPORTANCE = 15, 0.05, 0.3
RISK, RISK_IMPORTANCE = "Predicted risk (%)", 6


@dataclass(frozen=True)
class Covariate:
    """Arrays have a value for each row that was asked for, and NaN where it is not known."""

    label: str
    # As it is shown, and as balance is judged.
    values: np.ndarray
    # On the scale on which people are compared: a count's logarithm, say.
    compared: np.ndarray
    importance: float
    is_flag: bool = False


def covariates(
    source: FeatureSource, rows: pd.DataFrame, is_enrolled: np.ndarray, risks: EarlierRisks
) -> list[Covariate]:
    """For rows of person and day. Whatever the records lack, or is the same for everyone, is left out."""
    names = [
        name for name in source.expand([*INPUTS, *RECENT, "sex", "condition"]) if not source.lacking(name)
    ]
    inputs = source.features_at(as_entries(rows), names, HISTORY_MONTHS)
    assert np.array_equal(inputs.index, rows["person"])
    found = [*_risk(rows, risks)]
    if "sex" in inputs:
        found.append(_flag("Female", inputs["sex"] == "female", 1))
    for name in inputs.columns.intersection(list(INPUTS)):
        feature, values = source.catalogue[name], inputs[name].to_numpy(np.float32)
        if feature.kind == "flag":
            found.append(_flag("In hospital on the day", inputs[name], INPUTS[name]))
        elif feature.family in ("demographics", "registration"):
            found.append(Covariate(feature.label, values, values, INPUTS[name]))
        else:
            found.append(_count(feature.label, values, INPUTS[name]))
    for name in YEAR_BEFORE:
        if not source.lacking(name):
            outcome = source.outcomes[name]
            counts = events_between(source, outcome.events, rows, -2 * YEAR, -YEAR)
            found.append(_count(f"{outcome.label}, 13 to 24 months before", counts, 1))
    for name in inputs.columns.intersection(list(RECENT)):
        days = inputs[name].fillna(YEAR).clip(upper=YEAR).to_numpy(np.float32)
        label, recent = (
            f"{RECENT[name]} in the last {RECENT_DAYS} days",
            (days < RECENT_DAYS).astype(np.float32),
        )
        found.append(Covariate(label, recent, np.log(3 + days), RECENT_IMPORTANCE, is_flag=True))
    shares = inputs.loc[is_enrolled, inputs.columns.intersection(source.families["condition"])].mean()
    for name in shares[shares >= RAREST_CONDITION].nlargest(MOST_CONDITIONS).index:
        found.append(_flag(source.catalogue[name].label, inputs[name], CONDITION_IMPORTANCE))
    return [each for each in found if _varies(each.compared) and not np.isnan(each.values[is_enrolled]).all()]


def _flag(label: str, holds: pd.Series, importance: float) -> Covariate:
    values = holds.to_numpy(np.float32)
    return Covariate(label, values, values, importance, is_flag=True)


def _count(label: str, values: np.ndarray, importance: float) -> Covariate:
    return Covariate(label, values, np.log1p(np.maximum(values, 0)), importance)


def _varies(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 0 and known.min() < known.max()


def _risk(rows: pd.DataFrame, risks: EarlierRisks) -> Iterator[Covariate]:
    if risks.days:
        log_odds, persons = np.empty(len(rows), np.float32), rows["person"].to_numpy()
        for day, positions in rows.groupby("day").indices.items():
            log_odds[positions] = risks.log_odds(day, persons[positions])
        yield Covariate(RISK, 100 * expit(log_odds), log_odds, RISK_IMPORTANCE)
