"""An open case-mix grouper, from one year of primary care: diagnosis types, cells and burden bands."""

from scoring.features.feature import Feature, count, rows_where
from scoring.features.morbidity import DIAGNOSES, group_flags
from scoring.features.vocabulary import Slot

_AGE_AND_SEX = """CASE WHEN {age} IS NULL THEN 'age not recorded'
    WHEN {age} < 1 THEN 'infant' WHEN {age} < 18 THEN 'aged 1-17'
    WHEN {age} < 45 THEN coalesce({sex} || ' ', '') || 'aged 18-44'
    WHEN {age} < 65 THEN 'aged 45-64' ELSE 'aged 65 or over' END"""

_PROBLEMS = """CASE WHEN {gp_types_12m} = 0 THEN 'No problems'
    WHEN {gp_types_12m} = 1 THEN 'One kind of problem' WHEN {gp_types_12m} <= 3 THEN '2-3 kinds of problem'
    WHEN {gp_types_12m} <= 5 THEN '4-5 kinds of problem' ELSE '6 or more kinds of problem' END"""

_MAJOR = """CASE WHEN {gp_major_types_12m} = 0 THEN '' WHEN {gp_major_types_12m} = 1 THEN ', one major'
    ELSE ', several major' END"""

# A major type counts three times.
_LOAD = "({gp_types_12m} + 2 * {gp_major_types_12m})"
_BAND = f"""CASE WHEN {_LOAD} = 0 THEN 'none' WHEN {_LOAD} = 1 THEN 'very low' WHEN {_LOAD} <= 3 THEN 'low'
    WHEN {_LOAD} <= 6 THEN 'moderate' WHEN {_LOAD} <= 10 THEN 'high' ELSE 'very high' END"""


def casemix_features(slots: dict[str, list[Slot]]) -> list[Feature]:
    def category(name: str, label: str, phrase: str, sql: str) -> Feature:
        return Feature(name, label, "category", "casemix", phrase, sql, needs=DIAGNOSES, lookback_months=12)

    return [
        *group_flags(slots["diagnosis_type"], "gp_type", "gp_types", DIAGNOSES, 12),
        *group_flags(slots["condition"], "gp_condition", "gp_conditions", DIAGNOSES, 12),
        count("gp_types_12m", "kind{s} of problem", "casemix", "gp_types", "count(*)", DIAGNOSES),
        count(
            "gp_major_types_12m",
            "kind{s} of major problem",
            "casemix",
            "gp_types",
            rows_where("major"),
            DIAGNOSES,
        ),
        category(
            "morbidity_cell",
            "Mix of problems, by age",
            "{n}",
            f"{_PROBLEMS} || {_MAJOR} || '; ' || {_AGE_AND_SEX}",
        ),
        category("burden_band", "Burden of illness", "Burden of illness: {n}", _BAND),
    ]
