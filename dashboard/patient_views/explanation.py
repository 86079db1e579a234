"""What lies behind one patient's risks."""

import math
from typing import NamedTuple

from dashboard.access.patient_record import Input, Record, Score
from dashboard.charts.exhibit import listing
from dashboard.patient_views.patient_words import practice_name
from scoring.models.burden import ILLNESS_FAMILIES, burden_direction
from scoring.queries.inferred import INFERRED, noting_inferred
from scoring.wording.misses import miss_warning
from scoring.wording.phrases import described, is_unknown, shown_value
from scoring.wording.reasons import SMALLEST_REASON, is_age_or_sex, may_be_reason, may_lower, may_raise

MOST_RAISING, MOST_LOWERING, MOST_MISSING = 6, 3, 6


class Reason(NamedTuple):
    words: str
    # The size of its effect, as a percentage of the largest in either direction.
    strength: int


class InputRow(NamedTuple):
    label: str
    value: str
    effect: str
    # A flag that the patient is not known to have. A model may have hundreds.
    absent: bool


def raising(score: Score) -> list[Reason]:
    """The inputs that most raise this patient's risk above a typical patient's, ordered as on the list."""
    found = [
        each
        for each in score.inputs
        if (each.effect or 0) >= SMALLEST_REASON and may_raise(each.name, each.info, each.value)
    ]
    return _strongest(score, found, MOST_RAISING)


def lowering(score: Score, record: Record) -> list[Reason]:
    """The inputs that most lower the risk. A lack of care or illness counts only if records are complete."""
    found = [
        each
        for each in score.inputs
        if (each.effect or 0) <= -SMALLEST_REASON
        and may_lower(each.name, each.info, each.value)
        and (each.info.never or not is_unknown(each.value))
        and (record.is_complete or burden_direction(each.info) == "any")
    ]
    return _strongest(score, found, MOST_LOWERING)


def _strongest(score: Score, inputs: list[Input], most: int) -> list[Reason]:
    """Up to `most` reasons, strongest first. Age and sex go last, as the clinician can already see them."""
    if not inputs:
        return []
    largest = max(abs(each.effect or 0) for each in score.inputs if may_be_reason(each.name, each.info))
    reasons: dict[str, int] = {}
    for each in sorted(inputs, key=lambda each: -abs(each.effect or 0)):
        words = noting_inferred(described(each.info, each.value), score.inferred)
        if len(reasons) < most:
            reasons.setdefault(words, round(100 * abs(each.effect or 0) / largest))
    obvious = {described(each.info, each.value) for each in inputs if is_age_or_sex(each.name)}
    return sorted((Reason(*pair) for pair in reasons.items()), key=lambda reason: reason.words in obvious)


def missing_inputs(score: Score) -> str:
    """Names the first few inputs that are unknown for this patient.

    Someone with no history lacks hundreds.
    """
    labels = [each.info.label for each in score.inputs if is_unknown(each.value) and not each.info.never]
    return listing(list(dict.fromkeys(labels)), MOST_MISSING)


def in_testing(score: Score) -> str:
    """A sentence to stand beside a risk that testing has shown to be too high or too low."""
    return miss_warning(score.miss, "This") if score.miss else ""


def input_rows(score: Score, record: Record) -> list[InputRow]:
    """The rows of "Every input": strongest effect first, then any adjustment to their sum."""
    rows = []
    for each in sorted(score.inputs, key=lambda each: -abs(each.effect or 0)):
        value = _condition(each, record) or _value(each, record)
        absent = each.info.kind == "flag" and value in ("No", "Not recorded")
        rows.append(InputRow(each.info.label, value, _effect(each.effect), absent))
    return rows + [InputRow(words, "", _effect(effect), absent=False) for words, effect in score.adjustments]


def _condition(each: Input, record: Record) -> str:
    """Words to replace a Yes or No that would contradict the patient's list of conditions, if any."""
    if each.info.family not in ILLNESS_FAMILIES or each.info.kind != "flag" or is_unknown(each.value):
        return ""
    for listed in record.history("conditions"):
        if listed["label"].removesuffix(INFERRED) != each.info.label:
            continue
        inferred = listed["label"].endswith(INFERRED)
        if each.value:
            return f"Yes{INFERRED}" if inferred else ""
        last = f"last {'suggested by medicines' if inferred else 'recorded'} {listed['last_day']:%b %Y}"
        return f"Not in the records that this input covers ({last})"
    return ""


def _value(each: Input, record: Record) -> str:
    if is_unknown(each.value):
        if each.info.never and burden_direction(each.info) != "any" and not record.is_complete:
            return "None on record"
        return each.info.never or shown_value(each.info, each.value)
    if each.name == "practice":
        return practice_name(record.run.manifest, each.value)
    unit = each.info.unit if each.info.kind == "amount" else ""
    return f"{shown_value(each.info, each.value)} {unit}".strip()


def _effect(log_odds: float | None) -> str:
    if log_odds is None:
        return ""
    ratio = f"{math.exp(log_odds):.2f}"
    return "No effect" if ratio == "1.00" else f"{'Raises' if log_odds > 0 else 'Lowers'}: odds × {ratio}"
