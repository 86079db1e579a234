"""What became of the people whom an earlier run scored."""

from datetime import date

import pandas as pd

from scoring.dates import add_months
from scoring.features.source import FeatureSource
from scoring.fitting.cohort import select_cohort
from scoring.fitting.history import outcome_span
from scoring.fitting.outcomes import outcome_columns
from scoring.fitting.plan import Period
from scoring.fitting.recipe import Recipe


def observed(recipe: Recipe, source: FeatureSource, index: date) -> pd.DataFrame | None:
    """Outcomes by person, less excluded leavers. None unless the feeds cover the whole horizon."""
    if any(source.lacking(name) for name in (recipe.outcome.name, *recipe.cohort)):
        return None
    first, last = outcome_span(recipe, source)
    end = add_months(index, recipe.horizon_months)
    if index < first or end > last:
        return None
    as_scored = recipe.model_copy(update={"require_later_care": False})
    cohort = select_cohort(as_scored, source, Period(index, end))
    return outcome_columns(recipe, cohort)
