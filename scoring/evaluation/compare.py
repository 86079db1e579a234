"""One programme's evaluation, from its enrolments to its rate ratios."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from scoring.errors import InputError
from scoring.evaluation.covariates import RISK
from scoring.evaluation.days import YEAR, as_date, day_number
from scoring.evaluation.earlier_risks import EarlierRisks
from scoring.evaluation.effects import FEWEST_PEOPLE, effect
from scoring.evaluation.enrolments import Identities, Programme, with_reasons
from scoring.evaluation.follow_up import MEASURES, days_followed, observe
from scoring.evaluation.matching import match
from scoring.evaluation.shortlist import shortlists
from scoring.features.site import GRACE
from scoring.features.source import FeatureSource
from scoring.runs.evaluations import Effect, Evaluation, Finding, SetAside, is_balanced
from scoring.wording.evaluation import set_aside_sentence

# If more of the controls' follow-up than this came after their own enrolment, they are hardly controls.
MOST_CONTROLS_ENROLLED = 0.5


class CannotEvaluate(InputError):
    """The records cannot show what happened to any of the enrolled."""


def compare(
    source: FeatureSource,
    programme: Programme,
    identities: Identities | None = None,
    risks: EarlierRisks | None = None,
) -> Evaluation:
    if source.lacking("admissions") or "inpatient" not in source.coverage.feeds:
        raise CannotEvaluate("These tables have no hospital stays, so there is nothing to compare.")
    risks = risks or EarlierRisks()
    given, eligibility = with_reasons(source, programme, identities or Identities())
    shortlisted = shortlists(source, _usable(given, programme), eligibility, risks)
    unmatched = given["reason"] == ""
    unmatched[unmatched] = ~np.isin(np.arange(unmatched.sum()), shortlisted["match"])
    given.loc[unmatched, "reason"] = "nobody else could be a control on that date"
    enrolled = _usable(given, programme)
    shortlisted["match"] = pd.factorize(shortlisted["match"], sort=True)[0]

    matched = match(source, enrolled, shortlisted, risks)
    rows = matched.rows.assign(followed=days_followed(source, matched.rows))
    rows["joins"] = eligibility.enrolled_on[rows["person"]] - rows["day"]
    controls = rows[~rows["is_enrolled"]]
    once_enrolled = (controls["followed"] - controls["joins"]).clip(lower=0)
    enrolled_share = controls["weight"] @ once_enrolled / (controls["weight"] @ controls["followed"] or 1)
    ruled_out: Finding | None = None
    # A handful of people differ from their controls by chance, and "too few" is then the truer answer.
    if len(enrolled) >= FEWEST_PEOPLE and not is_balanced(matched.balance):
        ruled_out = "poor_balance"
    elif len(enrolled) >= FEWEST_PEOPLE and enrolled_share > MOST_CONTROLS_ENROLLED:
        ruled_out = "controls_enrolled"

    records_begin = day_number(source.coverage.feeds["inpatient"].first)
    return Evaluation(
        name=programme.name,
        action=programme.action,
        as_of=source.records.as_of,
        first_enrolled=as_date(enrolled["day"].min()),
        last_enrolled=as_date(enrolled["day"].max()),
        enrolled=len(enrolled),
        controls=controls["person"].nunique(),
        set_aside=_set_aside(given, programme),
        risk_model=risks.model if any(row.label == RISK for row in matched.balance) else None,
        short_history_share=(enrolled["day"] + GRACE.days < records_begin + YEAR).mean(),
        controls_enrolled_share=enrolled_share,
        balance=matched.balance,
        effects=list(_effects(source, rows, ruled_out)),
    )


def _effects(source: FeatureSource, rows: pd.DataFrame, ruled_out: Finding | None) -> Iterator[Effect]:
    for name, measure in MEASURES.items():
        blank = Effect(outcome=name, label=measure.label, finding="not_recorded")
        if source.lacking(measure.outcome):
            yield blank
            continue
        found = effect(blank, rows, observe(source, name, rows), ruled_out)
        # Everyone compared was alive on the index date, so deaths have no earlier trend.
        yield found.updated(trend=[]) if name == "deaths" else found


def _usable(given: pd.DataFrame, programme: Programme) -> pd.DataFrame:
    """Those not set aside, by day and then id, so that the order of the rows given changes nothing."""
    usable = given.loc[given["reason"] == "", ["person", "day"]].reset_index(drop=True)
    if usable.empty:
        reasons = " ".join(map(set_aside_sentence, _set_aside(given, programme)))
        raise CannotEvaluate(f"Nobody in {programme.name} can be evaluated. {reasons}")
    return usable


def _set_aside(given: pd.DataFrame, programme: Programme) -> list[SetAside]:
    return [
        SetAside(reason=reason, count=len(rows), first_row=None if programme.action else rows.index.min())
        for reason, rows in given[given["reason"] != ""].groupby("reason")
    ]
