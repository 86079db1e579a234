"""What a model is: its purpose, its cohort, its sample size and its equation."""

from datetime import date

import pandas as pd

from dashboard.access.periods import Period
from dashboard.charts.exhibit import HIDDEN, UNDEFINED, Exhibit, column, counts
from scoring.runs.manifest import Development, ModelEntry

DESIGNS = {
    "later_period": "Tested on a later period than it was fitted on (temporal validation)",
    "folds": "Tested by five-fold cross-validation",
    "external": "Fitted elsewhere and tested here (external validation)",
    "supplied": "Risks and outcomes as supplied",
}
USES = {
    "care": "To help clinicians choose whom to review. It does not decide anyone's care.",
    "planning": "Planning only. Ranking by cost under-selects people with poor access to care.",
    "sensitive": "For clinicians only, as a prompt to think about a patient's needs and wishes. "
    "It is no reason to withhold care.",
}
LIMITS = [
    "The inputs are associations, not causes. Nothing here shows that a review prevents the outcome.",
    "The model sees recorded care, not need: people who cannot reach care look healthier than they are.",
    "The figures hold for this population and period. Check them again elsewhere, and as time passes.",
    "Riskboard is not a certified medical device.",
]


def model_name(entry: ModelEntry) -> str:
    return f"{entry.title} · {entry.variant}" if entry.variant else entry.title


def period_words(period: Period) -> str:
    """A sentence that dates a set of figures."""
    if period.scored_on is None:
        return "Outcomes are those of the supplied file, which does not date them."
    until = f" to {_day(period.end)}" if period.end else ""
    if period.at_discharge:
        return (
            f"Outcomes{until} are set against the risk at each discharge after {_day(period.scored_on)}, "
            "so counts of patients here are counts of discharges."
        )
    return f"Outcomes{until} are set against the risks of {_day(period.scored_on)}."


def summary(entry: ModelEntry, method: str | None) -> Exhibit:
    development = entry.development
    facts = {
        "Predicts": entry.title,
        "For": entry.population,
        "Intended use": USES[entry.purpose],
        "Method": method or "Not known: the scores were computed elsewhere.",
        "Based on": entry.paper,
        "Fitted on inputs as of": _day(development.training_index),
        "Tested on inputs as of": _day(development.validation_index),
        "Outcomes known to": _day(development.outcomes_to),
        "How it was tested": development.description
        if entry.has_outcomes
        else "It has no outcomes to test on.",
        "Deaths and leavers": development.leavers,
        "Inputs these records lack": "; ".join(development.dropped_inputs),
    }
    known = {name: text for name, text in facts.items() if text}
    return Exhibit("The model", entry.description, {"Item": list(known), "Detail": list(known.values())})


def flow(steps: pd.DataFrame) -> Exhibit:
    if steps.empty:
        return Exhibit("Cohort flow", "Not known for this model.")
    table = {
        "Step": list(steps["step"]),
        "People remaining": counts(steps["remaining"]),
        "Excluded": [UNDEFINED, *counts(steps["left_out"][1:])],
    }
    return Exhibit(
        "Cohort flow", "From everyone in the records to the people that the model was fitted on.", table
    )


def sample_size(development: Development, people: float, events: float, *, has_trees: bool) -> Exhibit:
    title = "Sample size: Riley's check"
    if not development.people:
        return Exhibit(title, "The sample that the model was fitted on is not known here.")
    table = {
        "People": counts([people]),
        "Events": counts([events]),
        "Parameters": counts([development.parameters]),
    }
    if development.parameters:
        table["Events per parameter"] = column([events / development.parameters], ".1f", HIDDEN)
    if development.riley_minimum is None:
        return Exhibit(
            title, "Riley's criteria do not apply, as the coefficients were not fitted here.", table
        )
    table["People needed"] = counts([development.riley_minimum])
    reading = (
        "The sample is large enough for this many parameters."
        if development.people >= development.riley_minimum
        else "The sample is smaller than Riley's criteria ask for, so single risks are unstable."
    )
    if has_trees:
        reading += " Only the additive part is counted: the criteria do not cover boosted trees."
    return Exhibit(title, reading, table)


def equation(title: str, formula: str, terms: pd.DataFrame) -> Exhibit:
    table = {"Term": list(terms["term"]), "Coefficient": column(terms["estimate"], ".6g", HIDDEN)}
    if terms["se"].notna().any():
        table["Standard error"] = column(terms["se"], ".3g", HIDDEN)
    return Exhibit(title, formula, table)


def _day(day: date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else ""
