from datetime import date

from scoring.features.history import patient_history
from tests.scoring.features.histories import (
    INDEX,
    diagnosis,
    expect,
    patient,
    prescription,
    source_of,
    stay,
    visit,
)

HEART_FAILURE, METFORMIN = "I50.0", "A10BA02"


def test_gp_codes_hospital_codes_and_drugs_each_give_a_condition(tmp_path):
    source = source_of(
        tmp_path,
        stay("2020-03-01", "2020-03-05", patient_id="B", diagnosis_1="E11.9"),
        patients=[patient("A"), patient("B"), patient("C"), patient("D")],
        diagnoses=[diagnosis("2020-03-01", "T90", system="icpc2")],
        prescriptions=[prescription("2020-03-01", METFORMIN, "C")],
    )
    flags = source.features(INDEX, ["condition_diabetes"])["condition_diabetes"]
    assert flags.tolist()[:4] == [True, True, True, False]
    assert "prescriptions" in source.catalogue["condition_diabetes"].needs


def test_a_longer_extract_does_not_raise_a_frozen_models_inputs(tmp_path):
    source = source_of(tmp_path, diagnoses=[diagnosis("2019-06-01", HEART_FAILURE)])
    expect(source, history_months=24, condition_heart_failure=True, charlson_score=1)
    expect(source, history_months=12, condition_heart_failure=False, charlson_score=0)


def test_the_history_allowed_is_what_the_records_cover(tmp_path):
    months = [f"{year}-{month:02}-01" for year in (2019, 2020, 2021) for month in range(1, 13)]
    source = source_of(tmp_path, diagnoses=[diagnosis(day, "I10") for day in months])
    indexes = [date(2019, 6, 30), date(2019, 12, 31), date(2020, 11, 30), date(2020, 12, 31)]
    assert [source.history_months(index) for index in indexes] == [6, 12, 12, 24]


def test_charlson_scores_only_the_severer_form_of_a_condition(tmp_path):
    codes = [HEART_FAILURE, "I50.9", "C50.9", "C78.0"]  # heart failure twice, cancer and its metastasis
    expect(
        source_of(tmp_path, diagnoses=[diagnosis("2020-03-01", code) for code in codes]), charlson_score=1 + 6
    )


def test_a_long_term_medicine_is_marked_so_or_else_spans_90_days(tmp_path):
    prescriptions = [
        prescription("2020-12-01", "C10AA05", long_term="yes"),
        *(prescription(day, METFORMIN) for day in ("2020-01-10", "2020-06-10")),
        *(prescription(day, "J01CA04", long_term="no") for day in ("2020-01-10", "2020-06-10")),
        prescription("2020-06-10", "N02BE01"),
    ]
    source = source_of(tmp_path, prescriptions=prescriptions)
    expect(source, long_term_medicines_12m=2, medicines_12m=4, prescriptions_12m=6, medicines_3m=1)


def test_gelre_takes_two_chronic_groups_in_outpatient_care(tmp_path):
    source = source_of(
        tmp_path,
        visit("outpatient", "2020-03-01", diagnosis_1=HEART_FAILURE),
        visit("outpatient", "2020-04-01", diagnosis_1="C50.9"),
        visit("outpatient", "2020-03-01", "B", diagnosis_1=HEART_FAILURE),
        visit("outpatient", "2020-04-01", "B", diagnosis_1="I50.9"),
        visit("gp", "2020-04-01", "B", diagnosis_1="C50.9"),
        visit("ed", "2020-05-01", "B", diagnosis_1="J18.9"),
        patients=[patient("A"), patient("B")],
    )
    expect(source, 0, multimorbid_outpatient=True, chronic_groups_12m=2, acute_groups_12m=0)
    expect(source, 1, multimorbid_outpatient=False, chronic_groups_12m=1, acute_groups_12m=1)


def test_the_three_pahs_groups_and_an_exclusion(tmp_path):
    source = source_of(
        tmp_path,
        visit("outpatient", "2020-03-01", diagnosis_1=HEART_FAILURE),
        visit("ed", "2020-04-01"),
        *(visit("ed", f"2020-{month}-01", "B") for month in (10, 11, 12)),
        visit("outpatient", "2020-03-01", "B", diagnosis_1="F20.0"),
        stay("2020-03-01", "2020-03-05", patient_id="C", diagnosis_1="E86"),
        stay("2020-03-01", "2020-03-05", patient_id="D", diagnosis_1="E86"),
        stay("2020-03-01", "2020-03-05", patient_id="E", diagnosis_1="K35.8", diagnosis_2="E86"),
        patients=[patient("A"), patient("B"), patient("C"), patient("D", "1956-01-01"), patient("E")],
    )
    expect(source, 0, pahs_group="Chronic disease", pahs_target=True, pahs_not_excluded=True)
    expect(source, 1, pahs_group="Frequent emergencies", pahs_target=True, pahs_not_excluded=False)
    expect(source, 2, pahs_group="Frail elderly")
    expect(source, 3, pahs_group=None, pahs_target=False)  # aged 64
    expect(source, 4, pahs_group=None)  # dehydration was not the cause
    assert len(source.expand(["pahs"])) == 57


def test_the_grouper_reads_primary_care_alone(tmp_path):
    hospital = stay("2020-03-01", "2020-03-05", diagnosis_1="C50.9")
    source = source_of(tmp_path, hospital, visit("gp", "2020-04-01", diagnosis_1="J45.9"))
    cell = "One kind of problem; aged 65 or over"
    expect(source, gp_type_asthma=True, gp_type_cancer=False, morbidity_cell=cell, burden_band="very low")
    assert source.notices == []


def test_the_grouper_uses_all_diagnoses_and_says_so_where_the_gps_cannot_be_told_apart(tmp_path):
    source = source_of(tmp_path, diagnoses=[diagnosis("2020-03-01", "C50.9")])
    expect(source, gp_type_cancer=True, gp_major_types_12m=1, burden_band="low")
    assert any("use all diagnoses" in notice for notice in source.notices)


def test_pregnancy_care_ends_with_the_birth(tmp_path):
    source = source_of(
        tmp_path,
        visit("outpatient", "2020-11-01", diagnosis_1="Z34.9"),
        stay("2021-01-10", "2021-01-12", "maternity"),
        patients=[patient(birth_date="1990-01-01")],
    )
    expect(source, pregnancy_care_4m=True)
    expect(source, index=date(2021, 1, 31), pregnancy_care_4m=False)


def test_an_unmapped_vocabulary_drops_its_inputs_rather_than_showing_a_healthy_population(tmp_path):
    source = source_of(tmp_path, diagnoses=[diagnosis("2020-03-01", "84114007", system="snomed")])
    assert source.lacking("condition_heart_failure") == ["diagnoses"]
    assert source.code_coverage == [
        {
            "vocabulary": "SNOMED",
            "rows": 1,
            "unrecognised": 1,
            "commonest_unknown": ["84114007"],
            "commonest_rows": [1],
        }
    ]
    assert any("left out" in notice for notice in source.notices)


def test_the_patient_page_tells_a_diagnosis_from_a_medicines_hint(tmp_path):
    source = source_of(
        tmp_path,
        visit("ed", "2019-12-31"),
        visit("ed", "2020-01-01"),
        diagnoses=[diagnosis("2018-03-01", HEART_FAILURE)],
        prescriptions=[
            prescription("2021-11-01", METFORMIN, name="metformin"),
            prescription("2021-01-01", "J01CA04", name="amoxicillin"),
        ],
    )
    contacts, conditions, medicines = (
        source.records.con.sql(sql).df() for sql in patient_history(source.records.as_of, range(1)).values()
    )
    assert len(contacts) == 1
    assert sorted(conditions["label"]) == ["Diabetes (suggested by medicines)", "Heart failure"]
    assert medicines["label"].tolist() == ["metformin"]
