"""A model in a population that it was not fitted on: unchanged, recalibrated and refitted."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from scoring.background import in_parallel
from scoring.fitting.develop import Fitted
from scoring.fitting.folds import FOLDS, stratified_folds
from scoring.fitting.plan import Plan
from scoring.fitting.sample_size import FEWEST_EVENTS, enough_events
from scoring.learners.fit import fit
from scoring.learners.recalibrate import calibration_line, recalibrate
from scoring.learners.target import Target
from scoring.models.bounded import unbounded
from scoring.models.model import Model, Prediction, logit, probability
from scoring.models.regression import Regression
from scoring.runs.analysis import Analysis, Chart
from scoring.studies.populations import compare_populations, population_inputs, summarise
from scoring.studies.sample import Sample, draw
from scoring.studies.tables import Row, auc_columns, head_counts, tabulate
from scoring.validation.calibration import calibration

COUNTS = ["People", "Events"]
# As in the Dutch study, the second population is about a third of all.
SHARE_MOVED_TO = 1 / 3
DECILES = 10

Learn = Callable[[pd.DataFrame, Target], Model]


def side_by_side(plan: Plan, model: Model, local: Sample, where: str) -> list[Analysis]:
    """Compares the model as it is, recalibrated and refitted.

    `local` has the model's and the plan's inputs.
    """
    risks = {"Original model": model.predict(local.frame).risk}
    reading = (
        f"Tested {where}. Recalibrating keeps the ranking; refitting learns it afresh, both in five folds."
    )
    if enough_events(local.outcome):
        if isinstance(own := unbounded(model), Regression):
            risks["Recalibrated"] = _in_folds(partial(recalibrate, own), local)
        else:
            risks["Recalibrated"] = _recalibrated(risks["Original model"], local.target)
        risks["Refitted"] = _in_folds(partial(fit, plan.spec, kinds=plan.kinds), local)
    else:
        reading = f"Tested {where}. Under {FEWEST_EVENTS} events are too few to recalibrate or refit on."
    titles = "Moving the model to another population", "Calibration by decile in the other population"
    return _versions(titles, reading, risks, local)


def published_and_recalibrated(model: Model, local: Sample) -> list[Analysis]:
    risks = {"As published": model.predict(local.frame).risk}
    reading = f"Lists show the published risk. Under {FEWEST_EVENTS} events are too few to recalibrate it on."
    if enough_events(local.outcome):
        reading = (
            "Lists show the published risk. Recalibrating fits a new intercept and slope to local outcomes, "
            "and is tested in five folds."
        )
        risks["Recalibrated"] = _recalibrated(risks["As published"], local.target)
    return _versions(("As published and recalibrated", "Calibration by decile"), reading, risks, local)


def _recalibrated(risk: np.ndarray, target: Target) -> np.ndarray:
    """The risks under a new intercept and slope, each from the other folds."""
    log_odds, recalibrated = logit(risk), np.empty(len(risk))
    fold = stratified_folds(target.happened, groups=target.groups)
    for number in range(FOLDS):
        rest = np.flatnonzero(fold != number)
        intercept, slope = calibration_line(log_odds[rest], target.take(rest))
        recalibrated[fold == number] = probability(intercept + slope * log_odds[fold == number])
    return recalibrated


def _versions(
    titles: tuple[str, str], reading: str, risks: dict[str, np.ndarray], local: Sample
) -> list[Analysis]:
    overall, by_decile = titles
    return [
        tabulate(
            "moving",
            overall,
            reading + local.note,
            [
                {"Model": label} | _figures(local.outcome, risk, local.target.groups)
                for label, risk in risks.items()
            ],
            chart=Chart(kind="forest", label="Model", value="AUC", low="AUC low", high="AUC high"),
            counts=COUNTS,
        ),
        tabulate(
            "moving_deciles",
            by_decile,
            f"Where a model is well calibrated, observed risk equals predicted risk.{local.note}",
            pd.concat([_deciles(label, local.outcome, risk) for label, risk in risks.items()]),
            chart=Chart(kind="lines", label="Predicted", value="Observed", series="Model"),
            counts=COUNTS,
            rates={"Observed": (["Events"], ["People"])},
        ),
    ]


def between_regions(fitted: Fitted) -> list[Analysis]:
    """Every region held out in turn; then a model moved from the larger regions to the rest."""
    plan, cohort = fitted.plan, fitted.cohort
    if cohort.source.lacking("region"):
        return []
    sample = draw(cohort, fitted.target, [*plan.spec.names, *population_inputs(cohort), "region"])
    region = sample.frame["region"]
    sizes = region.value_counts().loc[lambda people: people > 0].sort_index().sort_values(kind="stable")
    if len(sizes) < 2:
        return []
    analyses = _held_out_regions(plan, sample, list(sizes.index))
    moved_to = sizes.index[: int(np.argmin(abs(sizes.cumsum() / sizes.sum() - SHARE_MOVED_TO))) + 1]
    is_away = region.isin(moved_to).to_numpy()
    home, away = sample.where(~is_away), sample.where(is_away)
    if enough_events(home.outcome):
        model = fit(plan.spec, home.frame, home.target, plan.kinds)
        names = ", ".join(sorted(moved_to)) if len(moved_to) <= FOLDS else "the smaller regions"
        analyses += side_by_side(plan, model, away, f"in {names}, with a model fitted on the other regions")
        summaries = summarise(home.frame, home.outcome), summarise(away.frame, away.outcome)
        analyses.append(compare_populations(*summaries, ("The other regions", names), sample.note))
    return analyses


def _held_out_regions(plan: Plan, sample: Sample, regions: list[str]) -> list[Analysis]:
    region, outcome = sample.frame["region"], sample.outcome
    # With many regions, several are held out at once.
    parts = [region.isin(regions[start::FOLDS]).to_numpy() for start in range(min(FOLDS, len(regions)))]
    parts = [held for held in parts if enough_events(outcome[~held])]
    risk = np.full(len(region), np.nan)
    for held, made in _held_out(partial(fit, plan.spec, kinds=plan.kinds), sample, parts):
        risk[held] = made.risk_without_offsets
    members = {name: (region == name).to_numpy() & ~np.isnan(risk) for name in sorted(regions)}
    rows = [{"Region": name} | _figures(outcome[at], risk[at]) for name, at in members.items() if at.any()]
    if not rows:
        return []
    reading = f"Each region, predicted by a model fitted without it.{sample.note}"
    chart = Chart(kind="forest", label="Region", value="AUC", low="AUC low", high="AUC high")
    return [tabulate("held_out_regions", "Held-out regions", reading, rows, chart=chart, counts=COUNTS)]


def _in_folds(learn: Learn, sample: Sample) -> np.ndarray:
    fold = stratified_folds(sample.target.happened, groups=sample.target.groups)
    risk = np.empty(len(fold))
    for held, made in _held_out(learn, sample, [fold == number for number in range(FOLDS)]):
        risk[held] = made.risk
    return risk


def _held_out(
    learn: Learn, sample: Sample, parts: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, Prediction]]:
    """Yields each part with its predictions from a model fitted on everyone else."""

    def without(held: np.ndarray) -> tuple[np.ndarray, Prediction]:
        rest = sample.where(~held)
        return held, learn(rest.frame, rest.target).predict(sample.frame[held])

    return in_parallel(without, parts)


def _figures(outcome: np.ndarray, risk: np.ndarray, patients: np.ndarray | None = None) -> Row:
    brier, ratio, intercept, slope = calibration(outcome, risk)
    calibrated = {
        "Observed / expected": ratio,
        "Calibration intercept": intercept,
        "Calibration slope": slope,
    }
    return (
        head_counts(outcome) | auc_columns(outcome, risk, patients=patients) | {"Brier": brier} | calibrated
    )


def _deciles(label: str, outcome: np.ndarray, risk: np.ndarray) -> pd.DataFrame:
    known = pd.DataFrame({"outcome": outcome, "risk": risk}).dropna()
    # Tied risks share a decile.
    decile = (known["risk"].rank(method="min") - 1) * DECILES // len(known) + 1
    table = known.groupby(decile.astype(int).rename("Decile")).agg(
        People=("outcome", "size"),
        Events=("outcome", "sum"),
        Predicted=("risk", "mean"),
        Observed=("outcome", "mean"),
    )
    table = table.reset_index().astype({"Events": int})
    table.insert(0, "Model", label)
    return table
