"""What a workspace adds to an evaluation: review actions, opt-outs, erasures, and risks given beforehand."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from scoring.errors import InputError
from scoring.evaluation.days import YEAR, day_number
from scoring.evaluation.earlier_risks import EarlierRisks
from scoring.evaluation.enrolments import Identities, Programme
from scoring.pipeline.checks.monitoring import earlier_scores
from scoring.pipeline.former_ids import Merged
from scoring.pipeline.people import People
from scoring.runs.evaluations import MAIN_OUTCOME
from scoring.runs.manifest import ModelEntry
from scoring.runs.run import Run, runs_that_scored
from scoring.state.marks import erased_among, overrides
from scoring.state.review_events import first_actions

# A site that scores every night has far more runs than matching needs.
DAYS_BETWEEN_RUNS = 28
SMALLEST_RISK = 1e-6


def review_programme(workspace: Path, action: str) -> Programme:
    """Everyone for whom a review records this action, from the first day that one did."""
    recorded = first_actions(workspace)
    name = next((each for each in recorded if each.casefold() == action.strip().casefold()), None)
    if name is None:
        choices = f"Choose from: {', '.join(sorted(recorded))}." if recorded else "None records any action."
        raise InputError(f"No review in '{workspace}' records '{action}'. {choices}")
    enrolments = pd.DataFrame(recorded[name].items(), columns=["patient_id", "date"])
    return Programme(name, enrolments, action=name)


def identities(workspace: Path, programme: Programme, merged: Merged) -> Identities:
    return Identities(
        merged=merged,
        erased=erased_among(workspace, programme.enrolments["patient_id"].tolist()),
        opted_out=[mark.patient_id for mark in overrides(workspace).marks if mark.status == "opted_out"],
    )


def earlier_risks(live: Run | None, programme: Programme, people: People) -> EarlierRisks:
    """The published risks of an admission model that knew nothing later than the day it scored."""
    days = pd.to_datetime(programme.enrolments["date"])
    first, last = days.min().date(), days.max().date()
    for entry in sorted(
        filter(_is_about_admission, live.manifest.models.values() if live else ()), key=_rank
    ):
        runs = _runs_to_use(live, entry.id, first, last)
        if runs:
            by_person = [_log_odds(run, entry.id, people) for run in runs.values()]
            return EarlierRisks(entry.title, [day_number(day) for day in runs], by_person)
    return EarlierRisks()


def _is_about_admission(entry: ModelEntry) -> bool:
    key = entry.outcome_key
    return bool(entry.origin == "records" and key and key.about_admission and not key.at_discharge)


def _rank(entry: ModelEntry) -> tuple[bool, bool, int]:
    """Emergency admission for any cause comes first, then Riskboard's own models, then the widest."""
    key = entry.outcome_key
    return not (key and key.name == MAIN_OUTCOME and not key.codes), not entry.own_model, -entry.scored


def _runs_to_use(live: Run | None, model_id: str, first: date, last: date) -> dict[date, Run]:
    """By date, oldest first: the last run before the first enrolment, and then about one a month."""
    by_date: dict[date, Run] = {}
    for run in runs_that_scored(live, model_id):
        entry = run.entry(model_id)
        knew_no_more = (entry.development.outcomes_to or entry.as_of) <= entry.as_of
        if knew_no_more and entry.as_of <= last and (first - entry.as_of).days <= YEAR:
            by_date.setdefault(entry.as_of, run)
    used: list[date] = []
    for day in sorted(by_date):
        if day <= first or not used:
            used = [day]
        elif (day - used[-1]).days >= DAYS_BETWEEN_RUNS:
            used.append(day)
    return {day: by_date[day] for day in used}


def _log_odds(run: Run, model_id: str, people: People) -> np.ndarray:
    risks = earlier_scores(run, model_id, people)["risk"]
    by_person = np.full(len(people.ids), np.nan, np.float32)
    by_person[risks.index] = logit(risks.astype(float).clip(SMALLEST_RISK, 1 - SMALLEST_RISK))
    return by_person
