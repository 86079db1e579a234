from datetime import date

import pytest

from tests.scoring.features.histories import INDEX, expect, prescription, source_of, stay, visit


def test_a_look_back_holds_the_index_date_but_not_the_same_day_a_year_before(tmp_path):
    days = ["2019-12-31", "2020-01-01", "2020-06-30", "2020-07-01", "2020-12-31", "2021-01-01"]
    source = source_of(tmp_path, *(visit("gp", day) for day in days))
    expect(source, gp_visits_12m=4, gp_visits_6m=2, gp_visits_3m=1, days_since_gp=0, gp_months_12m=3)


def test_someone_with_no_care_has_zeros_and_no_last_contact(tmp_path):
    expect(source_of(tmp_path), ed_visits_12m=0, cost_12m=0, gp_weighted=0, icu_12m=False, days_since_gp=None)


@pytest.mark.parametrize("as_of", ["2020-12-31", "2021-12-31"])
def test_a_stay_open_on_the_index_date_counts_only_its_days_so_far(tmp_path, as_of):
    open_stay = stay("2020-12-28", "2021-01-20", cost=9000, icu_days=5, diagnosis_1="J18.9", hospital="H1")
    expect(
        source_of(tmp_path, open_stay, as_of=as_of),
        emergency_admissions_12m=1,
        bed_days_12m=3,
        in_hospital=True,
        cost_12m=0,
        icu_days_12m=0,
        hospitals_12m=0,
        diagnosis_groups_12m=0,
        preventable_admissions_12m=0,
        days_since_discharge=None,
    )


def test_what_is_known_at_discharge_counts_from_that_day(tmp_path):
    source = source_of(tmp_path, stay("2020-12-28", "2021-01-20", cost=9000, icu_days=5, diagnosis_1="J18.9"))
    expect(
        source,
        index=date(2021, 1, 20),
        bed_days_12m=23,
        in_hospital=False,
        cost_12m=9000,
        icu_days_12m=5,
        preventable_admissions_12m=1,
        days_since_discharge=0,
    )


def test_bed_days_are_the_nights_inside_the_look_back(tmp_path):
    source = source_of(
        tmp_path,
        stay("2019-12-20", "2020-01-04"),
        stay("2020-03-01", "2020-03-01"),
        stay("2020-04-01", "2020-04-01", "day_case"),
    )
    expect(source, bed_days_12m=4 + 1 + 0, admissions_12m=2, day_cases_12m=1)


def test_a_readmission_is_an_emergency_within_30_days_of_a_discharge(tmp_path):
    source = source_of(
        tmp_path,
        stay("2020-03-01", "2020-03-31", "planned"),
        stay("2020-04-30", "2020-05-01"),  # 30 days on
        stay("2020-06-01", "2020-06-02"),  # 31 days on
        stay("2020-06-10", "2020-06-11", "planned"),
        stay("2020-09-01", "2020-09-01", "day_case"),
        stay("2020-09-05", "2020-09-06"),
    )
    expect(source, readmissions_12m=1)


def test_a_transfer_is_no_readmission(tmp_path):
    first, second = (
        stay("2020-03-01", "2020-03-05", hospital="H1"),
        stay("2020-03-05", "2020-03-09", hospital="H2"),
    )
    source = source_of(tmp_path, first, second)
    expect(source, emergency_admissions_12m=1, readmissions_12m=0, bed_days_12m=8)
    assert source.hospital_use(INDEX)["hospitals"].to_pylist() == [["H1", "H2"]]


def test_unknown_urgency_is_never_planned(tmp_path):
    source = source_of(tmp_path, stay("2020-03-01", "2020-03-05", None))
    expect(source, admissions_12m=1, planned_admissions_12m=0, emergency_admissions_12m=0)


def test_an_ed_visit_and_its_admission_are_one_emergency_contact(tmp_path):
    source = source_of(
        tmp_path,
        visit("ed", "2020-03-01"),
        stay("2020-03-02", "2020-03-05"),
        stay("2020-08-01", "2020-08-02"),
    )
    expect(source, emergency_contacts_12m=2)


def test_a_weighted_count_halves_every_120_days(tmp_path):
    source = source_of(
        tmp_path, visit("gp", "2020-12-31"), visit("gp", "2020-09-02"), visit("gp", "2020-05-05")
    )
    expect(source, gp_weighted=1.75)


def test_cost_is_split_by_setting_and_includes_medicines(tmp_path):
    source = source_of(
        tmp_path,
        visit("gp", "2020-02-01", cost=40.25),
        visit("ed", "2020-12-01", cost=300),
        prescriptions=[prescription("2020-03-01", "C10AA05", cost=9.5)],
    )
    expect(source, cost_12m=349.75, cost_3m=300, gp_cost_12m=40.25, medicines_cost_12m=9.5)


def test_indiana_shares_are_of_the_years_ed_visits(tmp_path):
    complaints = ["cough and fever", "toothache", "cough", None]
    visits = [visit("ed", f"2020-0{at}-01", chief_complaint=text) for at, text in enumerate(complaints, 5)]
    expect(
        source_of(tmp_path, *visits),
        age=70,
        age_at_first_ed=69,
        syndrome_respiratory=0.5,
        syndrome_dental=0.25,
        syndrome_skin=0,
        ed_within_5_miles=None,
        ed_attender=True,
    )
