"""What an evaluation shows, in words. Only `set_aside_sentence` gives a count of people."""

from scoring.runs.evaluations import (
    FALL_TO_DETECT,
    MAIN_OUTCOME,
    MOST_DIFFERENCE,
    MOST_MEAN_DIFFERENCE,
    Effect,
    Evaluation,
    Finding,
    SetAside,
    mean_difference,
)

FINDINGS: dict[Finding, str] = {
    "lower": "lower than controls",
    "higher": "higher than controls",
    "no_clear_difference": "no clear difference",
    "too_few": "too few to tell",
    "poor_balance": "no estimate: poor balance",
    "controls_enrolled": "no estimate: the controls were enrolled too",
    "not_recorded": "not in the records",
}
# Smaller shares are not worth a sentence.
NOTABLE_SHARE = 0.05


def headline_effect(evaluation: Evaluation) -> Effect:
    """Emergency admissions or, where the records do not give a stay's urgency, the next measure."""
    main = evaluation.effect(MAIN_OUTCOME)
    return next((each for each in evaluation.effects if each.finding != "not_recorded"), main)


def conclusion(evaluation: Evaluation, effect: Effect) -> str:
    """One sentence on what can and cannot be concluded about an outcome."""
    noun = effect.label if effect.label.startswith("ED") else effect.label.lower()
    if effect.finding == "not_recorded":
        return f"The records hold no {noun}, so nothing can be said about them."
    if effect.finding == "poor_balance":
        return (
            "No estimate can be given: the balance is poor, as the records hold too few people like those "
            "enrolled, so a difference afterwards would say nothing about the programme."
        )
    if effect.finding == "controls_enrolled":
        return "No estimate can be given: most people like those enrolled were soon enrolled too."
    if effect.finding == "too_few":
        so_far = f"{_range(effect, noun)}, and " if effect.rate_ratio is not None else ""
        return (
            f"Too few to tell: {so_far}about {effect.enrolled_needed:,} people, followed for as long, would "
            f"be needed to detect a {FALL_TO_DETECT:.0%} fall in {noun}."
        )
    if effect.finding == "no_clear_difference":
        return (
            f"There is no clear difference from matched controls: {_range(effect, noun)}, and differences "
            "that the records do not show could mask a larger effect."
        )
    assert effect.rate_ratio is not None and effect.low is not None and effect.high is not None
    nearer, further = sorted(abs(limit - 1) for limit in (effect.low, effect.high))
    found = (
        f"The enrolled had {_change(effect.rate_ratio)} {noun} than matched controls "
        f"(95% interval {nearer:.0%} to {further:.0%})"
    )
    if deaths_differ(evaluation):
        return f"{found}, but their death rates differed too, so this cannot be put down to the programme."
    return (
        f"{found}, which may be the programme's doing but is not proof of it, as people may have been chosen "
        "for reasons that the records do not show."
    )


def deaths_differ(evaluation: Evaluation) -> bool:
    return evaluation.effect("deaths").finding in ("lower", "higher")


def deaths_check(evaluation: Evaluation) -> str:
    deaths = evaluation.effect("deaths")
    if deaths.finding == "not_recorded":
        return "The records hold no deaths, so the check for hidden differences cannot be made."
    if deaths.rate_ratio is None:
        return "Deaths, the check for hidden differences, could not be compared."
    if deaths_differ(evaluation):
        return (
            f"The death rate was {deaths.finding} among the enrolled. Such programmes seldom change it, so "
            "the groups probably differed in ways that the records do not show."
        )
    return "Death rates did not clearly differ: no sign of hidden differences, though no proof against them."


def balance_sentence(evaluation: Evaluation) -> str:
    if not evaluation.balance:
        return "Everyone compared was the same in all that is matched on."
    worst = max(evaluation.balance, key=lambda row: abs(row.difference))
    return (
        f"The standardised differences, where 0 means alike, average "
        f"{mean_difference(evaluation.balance):.2f} (the limit is {MOST_MEAN_DIFFERENCE}). The largest is "
        f"{abs(worst.difference):.2f} (the limit is {MOST_DIFFERENCE}), for “{worst.label}”."
    )


def cautions(evaluation: Evaluation) -> list[str]:
    """How this evaluation's matching and follow-up differ from the ideal."""
    said = [
        f"Risk was matched on, from the model “{evaluation.risk_model}”, wherever a score predates enrolment."
        if evaluation.risk_model
        else "No risk score predates enrolment, so people were matched on their records alone."
    ]
    if evaluation.short_history_share > NOTABLE_SHARE:
        who = "Most" if evaluation.short_history_share > 0.5 else "Some"
        said.append(f"{who} were enrolled in the records' first year, so had less history to match on.")
    if evaluation.controls_enrolled_share > NOTABLE_SHARE:
        said.append(
            f"{evaluation.controls_enrolled_share:.0%} of the controls' follow-up came after they were "
            "enrolled themselves. Any estimate allows for that, taking the effect on them to be the same."
        )
    return said


def set_aside_sentence(set_aside: SetAside) -> str:
    where = f", such as row {set_aside.first_row}" if set_aside.first_row else ""
    return f"Enrolments set aside ({set_aside.reason}): {set_aside.count:,}{where}."


def _change(ratio: float) -> str:
    return f"{abs(ratio - 1):.0%} {'fewer' if ratio < 1 else 'more'}"


def _range(effect: Effect, noun: str) -> str:
    assert effect.low is not None and effect.high is not None
    return f"the records fit anything from {_change(effect.low)} {noun} to {_change(effect.high)}"
