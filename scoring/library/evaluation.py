"""An evaluation for the analyst who ran it: its checks on standard error, and its results as rows."""

from collections.abc import Iterator

import pandas as pd

from scoring.runs.evaluations import Effect, Evaluation, largest_difference, mean_difference
from scoring.wording import evaluation as words


def result_rows(evaluation: Evaluation) -> pd.DataFrame:
    """A row for each outcome. Rates are for each 100 people in a year, and are empty with no estimate."""
    rows = pd.DataFrame(
        {
            "outcome": effect.outcome,
            "enrolled": evaluation.enrolled,
            "controls": evaluation.controls,
            "rate_ratio": effect.rate_ratio,
            "low": effect.low,
            "high": effect.high,
            "enrolled_rate": effect.enrolled.rate,
            "control_rate": effect.controls.rate,
            "finding": words.FINDINGS[effect.finding],
            "enrolled_needed": effect.enrolled_needed,
            "mean_difference": mean_difference(evaluation.balance),
            "largest_difference": largest_difference(evaluation.balance),
            "conclusion": words.conclusion(evaluation, effect),
        }
        for effect in evaluation.effects
    )
    return rows.astype({"rate_ratio": float, "low": float, "high": float, "enrolled_needed": "Int64"})


def notes(evaluation: Evaluation) -> Iterator[str]:
    """Who was compared, how alike they were, and only then what can be concluded."""
    yield from map(words.set_aside_sentence, evaluation.set_aside)
    yield (
        f"{evaluation.enrolled:,} people, enrolled from {evaluation.first_enrolled} to "
        f"{evaluation.last_enrolled}, are compared with {evaluation.controls:,} controls."
    )
    yield from words.cautions(evaluation)
    if evaluation.balance:
        balance = pd.DataFrame(
            [(row.enrolled, row.controls, row.difference) for row in evaluation.balance],
            [row.label for row in evaluation.balance],
            ["enrolled", "controls", "standardised difference"],
        )
        yield f"\nBalance on the day of enrolment\n{balance.to_string(float_format='{:,.2f}'.format)}"
    yield words.balance_sentence(evaluation)
    if earlier := {key: rates for effect in evaluation.effects for key, rates in _earlier_rates(effect)}:
        trend = pd.DataFrame(earlier).sort_index().T.to_string(float_format="{:,.0f}".format, na_rep="")
        yield f"\nEarlier trends, for each 100 people in a year, by quarter before enrolment\n{trend}\n"
    yield words.conclusion(evaluation, words.headline_effect(evaluation))
    yield words.deaths_check(evaluation)


def _earlier_rates(effect: Effect) -> Iterator[tuple[str, dict[int, float]]]:
    if quarters := [quarter for quarter in effect.trend if quarter.number < 0]:
        yield f"{effect.label}: enrolled", {each.number: each.enrolled.rate for each in quarters}
        yield f"{effect.label}: controls", {each.number: each.controls.rate for each in quarters}
