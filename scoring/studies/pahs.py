"""The PaHS study's analyses."""

import numpy as np
import pandas as pd

from scoring.fitting.cohort import Cohort
from scoring.fitting.develop import Fitted
from scoring.fitting.held_out import cross_validate, fit_cohorts, predict_cohort
from scoring.fitting.outcomes import outcome_by, target_of
from scoring.fitting.sample_size import enough_events
from scoring.runs.analysis import Analysis, Chart
from scoring.stats.cutoffs import Cutoff
from scoring.studies.tables import (
    ACCURACY_RATES,
    CELLS,
    Row,
    accuracy_columns,
    auc_columns,
    head_counts,
    tabulate,
)

PERCENTILES = (10, 25, 50, 75, 90, 95, 99)
MOST_REGIONS = 20


def percentile_rows(outcome: np.ndarray, risk: np.ndarray) -> list[Row]:
    rows = []
    for percentile in PERCENTILES:
        listed = Cutoff("top", 100 - percentile).listed(risk)
        threshold = {"Percentile": f"{percentile}th", "Risk threshold": risk[listed].min()}
        rows.append(threshold | accuracy_columns(outcome, listed))
    return rows


def percentiles(fitted: Fitted) -> list[Analysis]:
    """The paper's Table 2: for everyone, then at each region's own percentiles."""
    predictions = fitted.validation.predictions
    outcome, risk = predictions["outcome"].to_numpy(), predictions["risk"].to_numpy()
    analyses = [
        tabulate(
            "percentiles",
            "Accuracy at each percentile",
            "Listing those above a higher percentile finds fewer of the events, but is more often right.",
            percentile_rows(outcome, risk),
            chart=Chart(kind="forest", label="Percentile", value="PPV", low="PPV low", high="PPV high"),
            counts=CELLS,
            rates=ACCURACY_RATES,
        )
    ]
    if regions := _regions(predictions):
        analyses.append(
            tabulate(
                "regional_percentiles",
                "Accuracy at each region's percentiles",
                "One model for all regions, with thresholds set within each.",
                [
                    {"Region": region} | row
                    for region, rows in regions.items()
                    for row in percentile_rows(outcome[rows], risk[rows])
                ],
                chart=Chart(kind="lines", label="Percentile", value="PPV", series="Region"),
                counts=CELLS,
                rates=ACCURACY_RATES,
            )
        )
    return analyses


def regional_fits(fitted: Fitted) -> list[Analysis]:
    """The paper's Tables 3 and 4."""
    tested, predictions = fitted.validation.tested, fitted.validation.predictions
    table = []
    for region, rows in _regions(predictions).items():
        outcome = predictions["outcome"].to_numpy()[rows]
        national = predictions["risk_without_offsets"].to_numpy()[rows]
        own = _own_risks(fitted, region, tested.take(rows))
        own_label = "Its own people" if own is not None else "Its own people: too few events"
        for label, risk in (("All regions", national), (own_label, own)):
            row = {"Region": region, "Fitted on": label} | head_counts(outcome)
            if risk is not None:
                row |= auc_columns(outcome, risk) | {"Brier": np.nanmean((risk - outcome) ** 2)}
            table.append(row)
    if not table:
        return []
    return [
        tabulate(
            "regional_fits",
            "One model, or one for each region",
            "Each region's people, predicted out of sample by the model for all regions and by their own.",
            table,
            chart=Chart(
                kind="forest", label="Region", value="AUC", low="AUC low", high="AUC high", series="Fitted on"
            ),
            counts=["People", "Events"],
        )
    ]


def _own_risks(fitted: Fitted, region: str, tested: Cohort) -> np.ndarray | None:
    """Out-of-sample risks from a model fitted on this region alone, validated as the main model was."""
    plan, earlier = fitted.plan, fitted.validation.earlier
    training = tested
    if earlier:
        training = earlier.take(np.flatnonzero(earlier.inputs(["region"])["region"] == region))
    target = target_of(plan.recipe, training)
    if not enough_events(outcome_by(target)):
        return None
    if earlier:
        (models,) = fit_cohorts(plan, [([training], [target])])
        return predict_cohort(models, tested)[0]["risk"].to_numpy()
    (validated,) = cross_validate(plan, [tested], [target])
    return validated.risks["risk"].to_numpy()


def _regions(predictions: pd.DataFrame) -> dict[str, np.ndarray]:
    """The rows of each of the largest regions; none if there is only one."""
    if "region" not in predictions:
        return {}
    rows = predictions.groupby("region", observed=True).indices
    largest = sorted(rows, key=lambda region: -len(rows[region]))[:MOST_REGIONS]
    return {str(region): rows[region] for region in sorted(largest)} if len(rows) > 1 else {}
