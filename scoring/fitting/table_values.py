"""What a ready-made table's values stand for: ordered bands, numbered categories and clinical codes."""

import re

import numpy as np
import pandas as pd

from scoring.codes.classify import classify_diagnoses, classify_drugs
from scoring.codes.lists import load_codebook
from scoring.fitting.table_columns import MOST_CATEGORIES, are_shared, words_of
from scoring.models.column import categories
from scoring.records.code_systems import ICPC, systems_by_shape

NUMBER = r"(\d+(?:\.\d+)?)"
UNIT = r"\s*(?:y|yrs?|years?|days?|kg)?"
# Such as [70-80), 18 to 24, 85+ or over 200. The number that is matched is where the band starts.
BAND = re.compile(
    rf"[\[(]?\s*{NUMBER}\s*(?:-|–|to|,\s)\s*\d+(?:\.\d+)?\s*[\])]?{UNIT}"
    rf"|[\[(]?{NUMBER}{UNIT}\s*(?:\+|(?:and|or) (?:over|above|more|older)|[-,]\s*inf[\])]){UNIT}"
    rf"|(?:>=?|≥|over)\s*{NUMBER}{UNIT}|{NUMBER}|(?:<=?|≤|under|less than)\s*\d+(?:\.\d+)?{UNIT}",
    re.IGNORECASE,
)
NAMED_AS_A_CODE = re.compile(
    r"(^|_)(id|code|cd|type|category|cat|class|method|source|destination|disposition|specialty|drg|hrg)\d*$"
)
NAMED_AS_CLINICAL = re.compile(r"(^|_)(diag\w*|dx|icd|icpc|snomed|atc)\d*(_|$)")
NAMED_AS_A_NUMBER = re.compile(r"(^|_)(n|no|num|number|count|total|days|years|age|year)(_|$)")
ATC = r"[A-Z]\d\d[A-Z]{1,2}(\d\d)?"
# Of a column's rows, the share whose codes must be real; and the distinct codes that need no name to say so.
LEAST_RECOGNISED = 0.9
FEWEST_UNNAMED_CODES = 30
FEWEST_WITH_CONDITION = 20


def interpreted(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The table with these columns as the learner should see them, and the groups of any clinical codes."""
    columns, conditions = dict(table.items()), dict[str, pd.Series]()
    for name in names:
        values = table[name]
        numeric = pd.api.types.is_numeric_dtype(values)
        if (memberships := _memberships(values)) is not None:
            columns[name] = codes = _as_text(values)
            for heading, rows in memberships.groupby("heading"):
                conditions[str(heading)] = codes.isin(rows["code"]) | conditions.get(str(heading), False)
            groups = memberships.dropna(subset="group").drop_duplicates("code").set_index("code")["group"]
            columns[f"{name} (group)"] = codes.map(groups)
        elif numeric and _are_codes(values, table["patient_id"]):
            columns[name] = _as_text(values)
        elif not numeric and (starts := _band_starts(values)):
            # The bands stay too, as the patient's page shows them.
            columns[f"{name} (start of band)"] = values.map(starts).astype(float)
    for heading, present in conditions.items():
        if present.sum() >= FEWEST_WITH_CONDITION:
            columns.setdefault(heading, present)
    return pd.DataFrame(columns)


def _as_text(values: pd.Series) -> pd.Series:
    codes, labels = categories(values)
    return pd.Series(np.array([*labels, None], object)[codes], values.index, name=values.name)


def _band_starts(values: pd.Series) -> dict[object, float] | None:
    """Where each band starts, if all the values are bands, save for one such as "?"."""
    distinct = values.dropna().unique()
    if len(distinct) > MOST_CATEGORIES or all(str(value).isdigit() for value in distinct):
        return None
    matches = {value: match for value in distinct if (match := BAND.fullmatch(str(value).strip()))}
    starts = {value: float(next(filter(None, match.groups()), 0)) for value, match in matches.items()}
    return starts if len(set(starts.values())) == len(starts) >= max(3, len(distinct) - 1) else None


def _are_codes(values: pd.Series, patients: pd.Series) -> bool:
    """Whether whole numbers name categories: they repeat, and their name or their frequencies say so."""
    counts = values.value_counts().sort_index()
    if len(counts) < 3 or (counts.index.to_numpy(dtype=float) % 1).any() or not are_shared(values, patients):
        return False
    if NAMED_AS_A_NUMBER.search(words := words_of(values)):
        return False
    # The frequencies of a count or a score rise and fall once. Those of codes jump about.
    roots = np.sqrt(counts.to_numpy(dtype=float))
    peaks_around = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
    troughs = np.count_nonzero(peaks_around > 2 * roots + 3)
    jagged = len(counts) <= MOST_CATEGORIES / 3 and troughs >= max(2, len(counts) / 4)
    return bool(NAMED_AS_A_CODE.search(words) or jagged)


def _memberships(values: pd.Series) -> pd.DataFrame | None:
    """For a column of diagnosis or drug codes: each code's `group`, and the `heading` of its conditions."""
    words = words_of(values)
    named = bool(NAMED_AS_CLINICAL.search(words)) and not NAMED_AS_A_NUMBER.search(words)
    if not named and (pd.api.types.is_numeric_dtype(values) or values.nunique() < FEWEST_UNNAMED_CODES):
        return None
    rows = _as_text(values).value_counts()
    codes = pd.DataFrame({"code": rows.index.astype(str)})
    # Any small whole number is an ICD-9 code that has lost its zeros.
    if codes.empty or rows[codes["code"].str.fullmatch(r"\d{1,2}").to_numpy()].sum() > len(values) / 4:
        return None
    if codes["code"].str.fullmatch(ATC).mean() > LEAST_RECOGNISED:
        found, scheme, flags = classify_drugs(codes.assign(system="atc")), "drug", "drug"
    elif (systems := _systems(codes["code"], words, named)) is not None:
        found, scheme, flags = classify_diagnoses(codes.assign(system=systems)), "ccs", "condition"
    else:
        return None
    if rows[found["code"].unique()].sum() < LEAST_RECOGNISED * rows.sum():
        return None
    groups = load_codebook(None, None).groups
    labels = [
        groups[s][g].label if s in (scheme, flags) else None for s, g in found[["scheme", "grp"]].values
    ]
    label = pd.Series(labels, found.index, object)
    return found.assign(
        group=label.where(found["scheme"] == scheme),
        heading=(label + " (among the codes)").where(found["scheme"] == flags),
    )


def _systems(codes: pd.Series, words: str, named: bool) -> pd.Series | None:
    """Each code's vocabulary, or None where that is in doubt: K86 is not the same in ICPC and ICD-10."""
    if "icpc" in words:
        return pd.Series("icpc1" if "icpc1" in words.replace("_", "") else "icpc2", codes.index)
    systems = systems_by_shape(codes.str.replace(r"^\d{1,2}\b", lambda m: m[0].zfill(3), regex=True))
    could_be_icpc = codes.str.upper().str.fullmatch(ICPC).mean() > 0.98 and "icd" not in words
    # Three digits, or a letter and two, may as well be a ward or a price group.
    has_detail = codes.str.fullmatch(r"[A-Za-z]\d\d\.?\d\w*|\d{3}\.\d+").mean() > 0.5
    return None if could_be_icpc or not (named or has_detail) else systems
