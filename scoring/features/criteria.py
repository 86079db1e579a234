"""Who a model applies to. Someone whose age or region is unknown stays in, to be scored and flagged."""

from scoring.features.feature import Feature, flag


def criteria() -> list[Feature]:
    def criterion(name: str, met: str, unmet: str, sql: str, needs: str = "", months: int = 0) -> Feature:
        return flag(name, met, unmet, "criterion", sql, needs.split(), months)

    return [
        criterion("aged_1_or_more", "Aged 1 or more", "Under a year old", "coalesce({age} >= 1, TRUE)"),
        criterion("adult", "Aged 18 or more", "Under 18", "coalesce({age} >= 18, TRUE)", "age"),
        criterion(
            "registered_12_months",
            "Registered throughout the last year",
            "Not registered throughout the last year",
            "{registered_days_12m} = date_diff('day', cohort.from_12m, cohort.index_date)",
        ),
        criterion(
            "in_care",
            "Registered, or seen in hospital in the last year",
            "Not registered, and not seen in hospital in the last year",
            "{registered} OR {outpatient_visits_12m} + {ed_visits_12m} > 0 "
            "OR {admissions_12m} + {bed_days_12m} > 0",
        ),
        criterion(
            "in_catchment",
            "Lives in the hospitals' catchment",
            "Lives outside the hospitals' catchment",
            "NOT $has_catchment OR coalesce({region} IN ($catchment), TRUE)",
        ),
        criterion(
            "multimorbid_outpatient",
            "Outpatient care for two or more chronic or cancer conditions",
            "Outpatient care for fewer than two chronic or cancer conditions in the last year",
            "{outpatient_chronic_groups_12m} >= 2 AND {outpatient_visits_12m} >= 1",
            "outpatient diagnoses",
            12,
        ),
        criterion(
            "ed_attender",
            "Visited an ED in the last year",
            "No ED visit in the last year",
            "{ed_visits_12m} >= 1",
            "ed",
            12,
        ),
    ]
