from datetime import date

from tests.scoring.features.histories import INDEX, expect, patient, registration, source_of


def test_age_is_whole_years_and_turns_on_the_birthday(tmp_path):
    source = source_of(tmp_path, patients=[patient("A", "2002-12-31"), patient("B", "2003-01-01")])
    expect(source, 0, age=18, adult=True)
    expect(source, 1, age=17, adult=False)


def test_unknown_age_and_sex_are_not_guessed_and_keep_nobody_off_a_list(tmp_path):
    source = source_of(tmp_path, patients=[patient(birth_date=None, sex=None)])
    expect(source, age=None, sex=None, deprivation=None, bmi=None, adult=True, aged_1_or_more=True)


def test_the_dead_the_unborn_and_those_who_opted_out_have_no_features_or_outcomes(tmp_path):
    patients = [
        patient("A", death_date="2020-12-31"),
        patient("B", death_date="2021-01-01"),
        patient("C", "2021-01-01"),
        patient("D", opted_out="yes"),
    ]
    source = source_of(tmp_path, patients=patients)
    assert source.features(INDEX, ["age"]).index.tolist() == [1, 4]
    assert source.outcome("death", INDEX, date(2021, 12, 31)).index.tolist() == [1, 4]


def test_a_registration_that_ends_on_the_index_date_still_holds_that_day(tmp_path):
    source = source_of(tmp_path, registrations=[registration("P1", "2015-01-01", "2020-12-31")])
    expect(source, registered=True, practice="P1", registered_12_months=True)
    expect(source, index=date(2021, 1, 1), registered=False, practice=None, registered_months=None)


def test_moving_practice_keeps_the_year_whole_but_a_gap_breaks_it(tmp_path):
    registrations = [
        registration("P1", "2015-01-01", "2020-06-30"),
        registration("P2", "2020-07-01"),
        registration("P1", "2015-01-01", "2020-06-30", "B"),
        registration("P2", "2020-07-10", None, "B"),
    ]
    source = source_of(tmp_path, patients=[patient("A"), patient("B")], registrations=registrations)
    expect(source, 0, registered_12_months=True, practice="P2", registered_months=5, newly_registered=True)
    expect(source, 0, index=date(2020, 3, 1), practice="P1")
    expect(source, 1, registered_12_months=False)


def test_catchment_is_by_residence(tmp_path):
    patients = [patient("A", region="O'Hara $1"), patient("B", region="South"), patient("C")]
    source = source_of(tmp_path, patients=patients, settings='catchment = ["O\'Hara $1"]')
    assert source.features(INDEX, ["in_catchment"])["in_catchment"].tolist()[:3] == [True, False, True]


def test_lifestyle_is_the_latest_value_known_on_the_index_date(tmp_path):
    observations = [
        {"patient_id": "A", "date": day, "name": name, "value": value}
        for day, name, value in [
            ("2019-05-01", "bmi", 31),
            ("2020-05-01", "bmi", 28.5),
            ("2021-01-01", "bmi", 22),
            ("2020-05-01", "smoking", "current"),
        ]
    ]
    expect(source_of(tmp_path, observations=observations), bmi=28.5, smoking="current smoker", alcohol=None)
