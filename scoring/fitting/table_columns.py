"""Which columns of a ready-made table can be inputs, and which give the outcome away."""

import re

import numpy as np
import pandas as pd

from scoring.fitting.folds import stratified_folds
from scoring.validation.discrimination import auc

IDENTIFYING = re.compile(
    r"^name$|(^|_)(uuid|guid|mrn|nhi|nhs_(no|number)|ssn|cpr|bsn|record_number"
    r"|(patient|person|member|household|family)_?id"
    r"|(sur|fore|first|middle|last|full|given|family|maiden|patient|person|kin|carer)_?name"
    r"|(tele)?phone(_number)?|mobile|e_?mail|address|post_?code|zip(_?code)?|dob|birth_date|date_of_birth)$"
)
# These may name a person or a category, and only their values can tell.
MAYBE_IDENTIFYING = re.compile(r"(^|_)(id|name)$")
DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?\b.*|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}\b.*"
POSTCODE_OR_EMAIL = r"[A-Za-z]{1,2}\d[A-Za-z\d]? ?\d[A-Za-z]{2}|\d{4} ?[A-Z]{2}|\S+@\S+"
MOST_CATEGORIES = 100
LONGEST_CATEGORY = 60
# In a category, most rows have a value that this many patients share.
FEWEST_SHARING = 5
NEARLY_ALL = 0.99

# Last year's use, the strongest honest input, reaches about 0.9 for the most predictable outcomes.
GIVEAWAY_AUC = 0.97
# A yes or no reaches this only by agreeing with the outcome nine times in ten, on both sides.
GIVEAWAY_AUC_OF_A_FLAG = 0.9
LATER_NAME = re.compile(r"(^|_)(next|future|following|subsequent|follow_?up|outcome|target|label)(_|\d|$)")
GIVEAWAY_AUC_OF_A_LATER_NAME = 0.75
# A group in which everyone had the outcome is a giveaway only if it is no rare condition.
FEWEST_IN_PURE_GROUP = 20
LEAST_SHARE_OF_EVENTS = 0.1
BINS = 20


def words_of(column: pd.Series) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(column.name))
    return re.sub(r"[^a-z0-9]+", "_", spaced.lower()).strip("_")


def why_not_an_input(values: pd.Series, patients: pd.Series) -> str | None:
    if IDENTIFYING.search(words_of(values)):
        return "it identifies people"
    known = values.dropna()
    if known.empty:
        return "it is empty"
    distinct = known.nunique()
    if MAYBE_IDENTIFYING.search(words_of(values)) and not are_shared(values, patients):
        return "it identifies people"
    if not pd.api.types.is_numeric_dtype(known):
        written = pd.Series(known.unique()).astype(str)
        if written.str.fullmatch(POSTCODE_OR_EMAIL).mean() > 0.5:
            return "it identifies people"
        if written.str.fullmatch(DATE).mean() > 0.5:
            return "it holds dates"
        varied = distinct > 2 and not are_shared(values, patients)
        wordy = distinct > MOST_CATEGORIES and written.str.len().mean() > LONGEST_CATEGORY
        return "it is free text, or has too many values" if varied or wordy else None
    numbers = known.to_numpy(dtype=float)
    if distinct > MOST_CATEGORIES and distinct >= NEARLY_ALL * patients[values.notna()].nunique():
        serial = np.ptp(numbers) < 10 * distinct or numbers.max() < 4 * np.median(numbers)
        if serial and (numbers % 1 == 0).all():
            return "it looks like a row or record number"
    return None


def are_shared(values: pd.Series, patients: pd.Series) -> bool:
    """Whether the values are shared among patients, as categories are and identifiers are not."""
    sharing = patients.groupby(values, observed=True).transform("nunique").dropna()
    return bool((sharing >= FEWEST_SHARING).mean() > 0.5)


def kind_of(values: pd.Series) -> str:
    if not pd.api.types.is_numeric_dtype(values):
        return "category"
    numbers = values.dropna().to_numpy(dtype=float)
    if np.isin(numbers, (0, 1)).all():
        return "flag"
    return "count" if (numbers >= 0).all() and (numbers % 1 == 0).all() else "amount"


def why_a_giveaway(values: pd.Series, event: np.ndarray) -> str | None:
    """Why a column leaks the outcome, or None. `values` and `event` cover the rows with a known outcome."""
    missing = values.isna().to_numpy()
    if (
        _separates(missing, event, GIVEAWAY_AUC_OF_A_FLAG)
        or _is_pure(missing, event)
        or _is_pure(~missing, event)
    ):
        return "whether it is filled in tells the outcome"
    if missing.all():
        return None
    numeric = pd.api.types.is_numeric_dtype(values)
    limit, why = GIVEAWAY_AUC, "its value alone all but settles the outcome"
    if LATER_NAME.search(words_of(values)):
        limit, why = GIVEAWAY_AUC_OF_A_LATER_NAME, "its name and its values both point to the outcome"
    elif values.nunique() == 2:
        limit = GIVEAWAY_AUC_OF_A_FLAG
    if numeric and _separates(values.to_numpy(dtype=float, na_value=np.nan), event, limit):
        return why
    binned = numeric and values.nunique() > MOST_CATEGORIES
    level = pd.factorize(values.rank(pct=True, method="min") * BINS // 1 if binned else values)[0] + 1
    if _separates(_held_out_rates(level, event), event, limit):
        return why
    unusual = ~missing & (values != values.mode().iloc[0]).to_numpy(dtype=bool, na_value=False)
    levels = [] if binned else [level == each for each in np.unique(level[event])]
    if any(_is_pure(group, event) for group in (unusual, *levels)):
        return "some of its values occur only with the outcome"
    return None


def _separates(score: np.ndarray, event: np.ndarray, limit: float) -> bool:
    scored = event[~np.isnan(score.astype(float))]
    enough = min(scored.sum(), (~scored).sum()) >= FEWEST_IN_PURE_GROUP
    return bool(enough and abs(auc(event, score).value - 0.5) >= limit - 0.5)


def _is_pure(group: np.ndarray, event: np.ndarray) -> bool:
    events = int(event[group].sum())
    if events < max(FEWEST_IN_PURE_GROUP, LEAST_SHARE_OF_EVENTS * event.sum()):
        return False
    # Where most people have the outcome, a group may well be pure by chance.
    return bool(events >= NEARLY_ALL * group.sum() and event.mean() < 0.5)


def _held_out_rates(level: np.ndarray, event: np.ndarray) -> np.ndarray:
    """For each row, the event rate of its level as measured in the other half of the rows."""
    half = stratified_folds(event, 2).astype(np.intp)
    cells = 2 * (level.max() + 1)
    people, events = (np.bincount(2 * level + half, weights, cells) for weights in (None, event))
    return ((events + event.mean()) / (people + 1))[2 * level + 1 - half]
