"""From the matched groups' events to a rate ratio, its interval, and what it can be taken to show."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.rates import confint_poisson

from scoring.evaluation.days import YEAR
from scoring.evaluation.follow_up import DAYS, Observed
from scoring.runs.evaluations import FALL_TO_DETECT, Effect, Events, Finding, Quarter

ALPHA, POWER = 0.05, 0.8
# With fewer, a robust interval is too narrow to be trusted.
FEWEST_PEOPLE, FEWEST_EXPECTED = 30, 5
QUARTERS = [*range(-8, 0), *range(1, 5)]
# A quarter is left off the trend if less than this share of the enrolled group's days in it were seen.
LEAST_SEEN = 0.25


class Ratio(NamedTuple):
    value: float
    low: float
    high: float


def effect(blank: Effect, rows: pd.DataFrame, observed: Observed, ruled_out: Finding | None) -> Effect:
    """Fills in `blank`. `rows` are the matched groups', with `joins`: the days until each is enrolled.

    `ruled_out` is any reason already known for giving no estimate. Without an estimate nothing after
    enrolment is kept, so that nobody can read a result from the rates.
    """
    people = _followed(rows, observed)
    enrolled, controls = people[people["is_enrolled"]], people[~people["is_enrolled"]]
    trend = _trend(rows, observed)
    earlier = blank.updated(trend=[quarter for quarter in trend if quarter.number < 0])
    if ruled_out:
        return earlier.updated(finding=ruled_out)
    needed = _enrolled_needed(len(enrolled), controls)
    expected_with_any = controls["weight"] @ (controls["events"] > 0)
    if min(len(enrolled), _effective_size(controls)) < FEWEST_PEOPLE or expected_with_any < FEWEST_EXPECTED:
        return earlier.updated(finding="too_few", enrolled_needed=needed)

    if enrolled["events"].any():
        people, widening = _as_if_never_enrolled(people)
        ratio = _poisson_ratio(people, widening)
    else:
        ratio = Ratio(0, 0, confint_poisson(0, expected_with_any, method="exact-c", alpha=ALPHA)[1])
    return blank.updated(
        finding=_finding(ratio, len(enrolled), needed),
        enrolled=_events(enrolled),
        controls=_events(people[~people["is_enrolled"]]),
        rate_ratio=float(ratio.value),
        low=float(ratio.low),
        high=float(ratio.high),
        enrolled_needed=needed,
        trend=trend,
    )


def _followed(rows: pd.DataFrame, observed: Observed) -> pd.DataFrame:
    """Adds the `events` and `years` after the index date, and the events after a control's own enrolment.

    Rates fall as time passes, so each day of the controls' follow-up is weighted to the number of enrolled
    people who were still being followed on that day.
    """
    is_enrolled, weights = rows["is_enrolled"].to_numpy(), rows["weight"].to_numpy()
    enrolled_at_risk = observed.at_risk[is_enrolled].sum(axis=0)
    controls_at_risk = np.einsum("pd,p->d", observed.at_risk, np.where(is_enrolled, 0, weights))
    compared = (DAYS > 0) & (controls_at_risk > 0)
    scale = np.divide(enrolled_at_risk, controls_at_risk, out=np.zeros(len(DAYS)), where=compared)
    events, years = np.where(is_enrolled, observed.totals(compared), observed.totals(scale))
    once_enrolled, _ = observed.totals(scale, after=rows["joins"].to_numpy())
    people = rows.assign(events=events, years=years, once_enrolled=np.where(is_enrolled, 0, once_enrolled))
    return people[years > 0]


def _as_if_never_enrolled(people: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Takes the programme's effect out of the events of controls who went on to be enrolled.

    To stop following them would bias the result, as it is often an admission that gets someone enrolled. To
    leave them as they are would dilute it. So their later events are divided by the one ratio that the
    comparison then gives back (g-estimation). Also returns the factor by which that widens the interval.
    """
    weighted = people[["events", "once_enrolled"]].mul(people["weight"], axis=0)
    treated, later = weighted["events"][people["is_enrolled"]].sum(), weighted["once_enrolled"].sum()
    untreated = weighted["events"].sum() - treated - later
    if treated <= later or untreated <= 0:
        return people, 1
    ratio = (treated - later) / untreated
    events = people["events"] + people["once_enrolled"] * (1 / ratio - 1)
    return people.assign(events=events), treated / (treated - later)


def _poisson_ratio(people: pd.DataFrame, widening: float) -> Ratio:
    """Poisson regression, with errors clustered by person to allow for reuse and for repeated events."""
    # To scale a row's count and exposure alike gives the same estimating equations as to weight it.
    events, years = (people[name].to_numpy() * people["weight"].to_numpy() for name in ("events", "years"))
    design = np.column_stack([np.ones(len(people)), people["is_enrolled"]])
    fit = GLM(events, design, Poisson(), exposure=years).fit(
        start_params=[np.log(events.sum() / years.sum()), 0],
        cov_type="cluster",
        cov_kwds={"groups": pd.factorize(people["person"])[0]},
    )
    log_ratio, limits = fit.params[1], fit.conf_int(ALPHA)[1]
    return Ratio(np.exp(log_ratio), *np.exp(log_ratio + widening * (limits - log_ratio)))


def _finding(ratio: Ratio, enrolled: int, needed: int) -> Finding:
    if ratio.high < 1:
        return "lower"
    if ratio.low > 1:
        return "higher"
    could_hide_a_fall = ratio.low <= 1 - FALL_TO_DETECT
    return "too_few" if enrolled < needed and could_hide_a_fall else "no_clear_difference"


def _effective_size(controls: pd.DataFrame) -> float:
    weights = controls.groupby("person")["weight"].sum()
    return weights.sum() ** 2 / (weights**2).sum() if len(weights) else 0


def _enrolled_needed(enrolled: int, controls: pd.DataFrame) -> int:
    """How many people like these, followed for as long, would show FALL_TO_DETECT, rounded up."""
    weights, events, years = (controls[name].to_numpy() for name in ("weight", "events", "years"))
    size = max(_effective_size(controls), 1)
    if events.any():
        residuals = events - years * (weights @ events) / (weights @ years)
        relative_variance = (
            np.average(residuals**2, weights=weights) / np.average(events, weights=weights) ** 2
        )
    else:
        relative_variance = size  # As if one of them had had an event.
    deviations = (norm.ppf(1 - ALPHA / 2) + norm.ppf(POWER)) / math.log(1 - FALL_TO_DETECT)
    needed = max(deviations**2 * relative_variance * (1 + enrolled / size), FEWEST_PEOPLE)
    step = 10 ** (int(math.log10(needed)) - 1)
    return math.ceil(needed / step) * step


def _events(group: pd.DataFrame) -> Events:
    return Events(
        total=group["weight"] @ group["events"],
        years=group["weight"] @ group["years"],
        people=group["person"].nunique(),
        people_with_any=group["person"][group["events"] > 0].nunique(),
    )


def _trend(rows: pd.DataFrame, observed: Observed) -> list[Quarter]:
    quarter_of = np.array(QUARTERS)[((DAYS - DAYS[0]) // (YEAR / 4)).astype(int)]
    is_enrolled, trend = rows["is_enrolled"].to_numpy(), []
    for number in QUARTERS:
        events, years = observed.totals(quarter_of == number)
        people, seen = rows.assign(events=events, years=years), years > 0
        if years[is_enrolled].mean() >= LEAST_SEEN / 4:
            enrolled, controls = _events(people[seen & is_enrolled]), _events(people[seen & ~is_enrolled])
            trend.append(Quarter(number=number, enrolled=enrolled, controls=controls))
    return trend
