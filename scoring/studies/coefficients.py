"""A fitted model's coefficients, in words and ranked."""

import numpy as np
import pandas as pd

from scoring.features.source import FeatureSource
from scoring.fitting.develop import Fitted
from scoring.models.bounded import unbounded
from scoring.models.ensemble import Ensemble
from scoring.models.regression import Regression, coefficient_table
from scoring.runs.analysis import Analysis, Chart
from scoring.stats.intervals import Z95
from scoring.studies.tables import tabulate

MOST_AT_EACH_END = 20


def term_label(source: FeatureSource, name: str, detail: str) -> str:
    label = source.catalogue[name].label
    return f"{label}: {detail}" if detail else label


def labelled_terms(model: Regression, source: FeatureSource) -> pd.DataFrame:
    """The coefficient table's terms, with each one's label, family and level."""
    table = coefficient_table(model).iloc[1 : len(model.terms) + 1]
    labels = [
        " × ".join(
            term_label(source, f.input, "" if f.centre and not f.level else f.detail) for f in t.factors
        )
        for t in model.terms
    ]
    return table.assign(
        label=labels,
        family=[source.catalogue[name].family for name in table["input"]],
        level=[term.factors[0].level for term in model.terms],
        interaction=[len(term.factors) > 1 for term in model.terms],
    )


def ranked_odds_ratios(fitted: Fitted) -> list[Analysis]:
    whole = unbounded(fitted.model)
    model = whole.additive if isinstance(whole, Ensemble) else whole
    if fitted.plan.recipe.survival or not isinstance(model, Regression) or not model.terms:
        return []
    terms = labelled_terms(model, fitted.cohort.source)
    terms = terms[~terms["offset"]].sort_values("estimate", ascending=False)
    reading = "Above 1, an input goes with higher risk, the others held equal. These are not causes."
    if isinstance(whole, Ensemble):
        reading += " They are those of the model's additive part."
    if len(terms) > 2 * MOST_AT_EACH_END:
        terms = pd.concat([terms.head(MOST_AT_EACH_END), terms.tail(MOST_AT_EACH_END)])
        reading += f" The {MOST_AT_EACH_END} highest and lowest are shown."
    table = pd.DataFrame({"Input": terms["label"], "Odds ratio": np.exp(terms["estimate"])})
    chart = Chart(kind="bars", label="Input", value="Odds ratio", reference=1)
    if model.covariance:
        table["Low"], table["High"] = (np.exp(terms["estimate"] + z * terms["se"]) for z in (-Z95, Z95))
        chart = odds_ratio_forest("Odds ratio", "Low", "High")
    fewest = list(terms["people"])
    return [tabulate("odds_ratios", "Odds ratios, ranked", reading, table, chart=chart, fewest=fewest)]


def odds_ratio_forest(value: str, low: str, high: str) -> Chart:
    return Chart(kind="forest", label="Input", value=value, low=low, high=high, reference=1, log_scale=True)
