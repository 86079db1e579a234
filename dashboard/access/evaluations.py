"""Evaluations of programmes. They cover the whole site, so everyone sees them under the small-number rule."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from math import isnan, nan

import pandas as pd

from dashboard.access.disclosure import HIDDEN, LARGEST_HIDDEN, Disclosure
from dashboard.viewer import Viewer
from scoring.runs.evaluations import Balance, Effect, Evaluation, Events, evaluations_of, is_balanced
from scoring.runs.run import Run
from scoring.wording import evaluation as words

RULE = Disclosure(exact=False)
RARE = "Something true of very few"


@dataclass(frozen=True, eq=False)
class Shown:
    """An evaluation as a page may show it. A figure that rests on a small number of people is NaN."""

    name: str
    action: str | None
    as_of: date
    enrolled: float
    controls: float
    # The first and last month of enrolment.
    period: str
    balanced: bool
    # label, is_flag, enrolled, controls, difference.
    balance: pd.DataFrame
    # label, quarter, and each group's rate: enrolled and controls.
    trend: pd.DataFrame
    # label, enrolled, controls, rate_ratio, low, high, enrolled_needed (if too few to tell), finding.
    effects: pd.DataFrame
    # The label of the outcome that the conclusion is about.
    headline: str
    balance_sentence: str
    conclusion: str
    deaths_check: str
    cautions: list[str]


def evaluations(viewer: Viewer, run: Run) -> dict[str, Shown]:
    """By name."""
    viewer.require("manager", "analyst", "coordinator")
    return _of_run(run)


@lru_cache(maxsize=2)
def _of_run(run: Run) -> dict[str, Shown]:
    return {name: controlled(each) for name, each in evaluations_of(run).items()}


def controlled(evaluation: Evaluation) -> Shown:
    evaluation = evaluation.updated(balance=list(map(_without_a_rare_name, evaluation.balance)))
    enrolled, controls = _count(evaluation.enrolled), _count(evaluation.controls)
    # With so few people, even a month or the name of a condition could point to one of them.
    few = isnan(enrolled + controls)
    months = dict.fromkeys(f"{day:%b %Y}" for day in (evaluation.first_enrolled, evaluation.last_enrolled))
    balance = [_balance(row, evaluation) for row in evaluation.balance if not few and row.label != RARE]
    trend = [
        (effect.label, quarter.number, _rate(quarter.enrolled), _rate(quarter.controls))
        for effect in evaluation.effects
        for quarter in effect.trend
        if not few and (quarter.number < 0 or not _is_hidden(effect))
    ]
    set_aside = [f"{each.reason} ({RULE.in_words(each.count)})" for each in evaluation.set_aside]
    cautions = [] if few else words.cautions(evaluation)
    if not few and len(balance) < len(evaluation.balance):
        cautions.append(
            f"Some things true of {LARGEST_HIDDEN} or fewer of the enrolled are matched on but not listed."
        )
    if set_aside:
        cautions.append(f"Enrolments set aside, by reason: {'; '.join(set_aside)}.")
    headline = words.headline_effect(evaluation)
    return Shown(
        name=evaluation.name,
        action=evaluation.action,
        as_of=evaluation.as_of,
        enrolled=enrolled,
        controls=controls,
        period=HIDDEN if few else " to ".join(months),
        balanced=is_balanced(evaluation.balance),
        balance=pd.DataFrame(balance, columns=["label", "is_flag", "enrolled", "controls", "difference"]),
        trend=pd.DataFrame(trend, columns=["label", "quarter", "enrolled", "controls"]),
        effects=pd.DataFrame(map(_effect, evaluation.effects)),
        headline=headline.label,
        balance_sentence="" if few else words.balance_sentence(evaluation),
        conclusion=_conclusion(evaluation, headline),
        deaths_check=words.deaths_check(evaluation),
        cautions=cautions,
    )


def _without_a_rare_name(row: Balance) -> Balance:
    """A condition is matched on only if some of the enrolled have it, so its name alone would tell."""
    return row.updated(label=RARE) if row.is_flag and row.enrolled_with_any <= LARGEST_HIDDEN else row


def _count(number: float) -> float:
    return float(RULE.count(number))


def _rate(events: Events) -> float:
    """One person can have many events, so the people behind them decide too whether they are hidden."""
    if isnan(_count(events.people_with_any)):
        return nan
    return events.updated(total=_count(events.total)).rate


def _is_hidden(effect: Effect) -> bool:
    """A ratio is hidden with either rate, since it and the other would give that rate away."""
    return effect.rate_ratio is not None and isnan(_rate(effect.enrolled) + _rate(effect.controls))


def _balance(row: Balance, evaluation: Evaluation) -> tuple[str, bool, float, float, float]:
    def shown(mean: float, with_any: int, people: int) -> float:
        if row.is_flag:
            return float(RULE.part(with_any, people, mean * people)) / _count(people)
        return nan if isnan(_count(with_any)) else _count(mean * people) / _count(people)

    enrolled = shown(row.enrolled, row.enrolled_with_any, evaluation.enrolled)
    controls = shown(row.controls, row.controls_with_any, evaluation.controls)
    return row.label, row.is_flag, enrolled, controls, nan if isnan(enrolled + controls) else row.difference


def _effect(effect: Effect) -> dict[str, object]:
    figures = {"enrolled": _rate(effect.enrolled), "controls": _rate(effect.controls)}
    figures |= effect.model_dump(include={"rate_ratio", "low", "high"})
    figures["enrolled_needed"] = (effect.finding == "too_few" and effect.enrolled_needed) or nan
    if effect.rate_ratio is None or _is_hidden(effect):
        figures = dict.fromkeys(figures, nan)
    finding = HIDDEN if _is_hidden(effect) else words.FINDINGS[effect.finding]
    return {"label": effect.label, **figures, "finding": finding}


def _conclusion(evaluation: Evaluation, effect: Effect) -> str:
    if not _is_hidden(effect):
        return words.conclusion(evaluation, effect)
    if effect.finding == "too_few":
        return words.conclusion(evaluation, effect.updated(rate_ratio=None))
    return f"The estimate is hidden, as it rests on {LARGEST_HIDDEN} or fewer people in one of the groups."
