"""The Danish Proactive Health Support study: its three groups, its exclusions and its covariates."""

from scoring.features.feature import Feature, flag
from scoring.features.morbidity import DIAGNOSES, group_flags
from scoring.features.vocabulary import Slot

NEEDS = frozenset({"inpatient", "urgency", "diagnoses"})

# The paper names the families but its list of 57 is in a supplement, so this is a reconstruction.
COVARIATES = """
    age sex
    pahs_cause_chronic_heart pahs_cause_chronic_connective
    pahs_cause_chronic_pulmonary pahs_cause_chronic_diabetes
    chronic_groups_12m outpatient_chronic_groups_12m acute_groups_12m
    outpatient_visits_1m outpatient_visits_3m outpatient_visits_6m outpatient_visits_12m
    ed_visits_1m ed_visits_3m ed_visits_6m ed_visits_12m
    admissions_1m admissions_3m admissions_6m admissions_12m
    emergency_admissions_1m emergency_admissions_3m emergency_admissions_6m emergency_admissions_12m
    planned_admissions_6m planned_admissions_12m day_cases_12m
    emergency_contacts_3m emergency_contacts_6m emergency_contacts_12m
    preventable_admissions_3m preventable_admissions_6m preventable_admissions_12m readmissions_12m
    bed_days_3m bed_days_6m bed_days_12m emergency_bed_days_12m longest_stay_12m in_hospital
    referrals_12m latest_referral specialties_12m latest_specialty
    procedures_3m procedures_12m cardiac_procedures_12m pulmonary_procedures_12m
    inpatient_cost_12m outpatient_cost_12m ed_cost_12m
    days_since_outpatient_12m days_since_ed_12m days_since_admission_12m days_since_emergency_admission_12m
    days_since_procedure_12m
""".split()  # noqa: SIM905


def pahs_features(slots: list[Slot]) -> list[Feature]:
    def flags(prefix: str, family: str, view: str) -> list[Feature]:
        chosen = [slot for slot in slots if slot.key.startswith(prefix)]
        return list(group_flags(chosen, family, view, DIAGNOSES, 12, "{} (hospital care in the last year)"))

    def any_of(features: list[Feature]) -> str:
        return " OR ".join(f"{{{feature.name}}}" for feature in features) or "FALSE"

    causes = flags("chronic_", "pahs_cause", "pahs_causes")
    exclusions = flags("exclude_", "pahs_mention", "pahs_mentions")
    groups = [
        (
            "pahs_chronic",
            "Chronic disease with an emergency contact",
            f"({any_of(causes)}) AND {{emergency_contacts_12m}} >= 1",
        ),
        ("pahs_emergency", "Three or more emergency contacts in 6 months", "{emergency_contacts_6m} >= 3"),
        (
            "pahs_frail",
            "65 or over with a preventable admission or readmission",
            "{age} >= 65 AND ({preventable_admissions_12m} > 0 OR {readmissions_12m} > 0)",
        ),
    ]
    members = [
        flag(name, label, f"Not in the group: {label.lower()}", "pahs_groups", sql, NEEDS, 12)
        for name, label, sql in groups
    ]
    group_names = """nullif(concat_ws(', ', CASE WHEN {pahs_chronic} THEN 'Chronic disease' END,
        CASE WHEN {pahs_emergency} THEN 'Frequent emergencies' END,
        CASE WHEN {pahs_frail} THEN 'Frail elderly' END), '')"""
    outside = "No chronic disease with an emergency contact, frequent emergencies or frail-elderly admission"
    return [
        *causes,
        *exclusions,
        *members,
        Feature(
            "pahs_group",
            "Target group",
            "category",
            "pahs_groups",
            "Group: {n}",
            group_names,
            needs=NEEDS,
            lookback_months=12,
            never="In none of the three groups",
        ),
        flag(
            "pahs_target",
            "In one of the three target groups",
            outside,
            "criterion",
            any_of(members),
            NEEDS,
            12,
        ),
        flag(
            "pahs_not_excluded",
            "No excluding diagnosis",
            "Hospital care in the last year for addiction, schizophrenia, dementia or metastatic cancer",
            "criterion",
            f"NOT ({any_of(exclusions)})",
            DIAGNOSES,
            12,
        ),
    ]
