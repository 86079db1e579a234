from datetime import date

import pytest

from scoring.errors import InputError
from scoring.records.load import load_records
from tests.scoring.factories import records_from, rows_of, write_tables

AS_OF = "2018-12-31"
REGISTRATIONS = """patient_id,practice,start,end
ends on the day,A,2010-01-01,2018-12-31
left,A,2010-01-01,2018-12-30
overlap,A,2010-01-01,
overlap,B,2018-06-01,
visitor,A,2010-01-01,
visitor,B,2018-06-01,2018-06-30
merged,Old,2010-01-01,2015-01-01
merged,A,2015-01-02,
"""


def test_registrations_include_their_last_day_and_the_later_start_wins(tmp_path):
    practices = "id,region,merged_into\nA,North,\nOld,,Older\nOlder,,A\n"
    records = records_from(tmp_path, AS_OF, registrations=REGISTRATIONS, practices=practices)
    assert rows_of(records, "SELECT patient_id, practice, region FROM people") == [
        ("ends on the day", "A", "North"),
        ("left", None, None),
        ("merged", "A", "North"),
        ("overlap", "B", None),
        ("visitor", "A", "North"),
    ]
    assert rows_of(records, "FROM registrations WHERE person >= 2") == [
        (2, "A", "2010-01-01", None),
        (3, "A", "2010-01-01", "2018-05-31"),
        (3, "B", "2018-06-01", None),
        (4, "A", "2010-01-01", "2018-05-31"),
        (4, "A", "2018-07-01", None),
        (4, "B", "2018-06-01", "2018-06-30"),
    ]


def test_a_circle_of_mergers_is_refused(tmp_path):
    with pytest.raises(InputError, match="merges back"):
        records_from(tmp_path, AS_OF, practices="id,merged_into\nA,B\nB,A\n")


def test_a_death_stands_whatever_other_rows_say_and_a_later_one_is_kept_apart(tmp_path):
    patients = "patient_id,birth_date,death_date,Care home\n"
    patients += "a,,2018-05-01,\na,,,\nb,,2019-02-01,Elm\nc,2019-03-01,,\n"
    records = records_from(tmp_path, AS_OF, patients=patients)
    assert rows_of(records, "SELECT patient_id, death_date, extra FROM people") == [
        ("a", "2018-05-01", {}),
        ("b", None, {"Care home": "Elm"}),
    ]
    assert rows_of(records, "FROM later_deaths") == [(1, "2019-02-01")]


def test_without_a_patients_table_the_latest_value_so_far_wins(tmp_path):
    encounters = """patient_id,start,setting,age,sex,practice
a,2017-01-01,gp,39,F,A
a,2018-07-02,gp,40,,B
a,2019-02-01,gp,41,,C
b,2018-01-01,ed,,,
c,2019-01-01,ed,,,
"""
    records = records_from(tmp_path, AS_OF, encounters=encounters)
    assert rows_of(records, "SELECT patient_id, year(birth_date + 15), sex, practice FROM people") == [
        ("a", 1978, "female", "B"),
        ("b", None, None, None),
    ]


def test_unknown_patients_and_impossible_dates_are_set_aside(tmp_path):
    records = records_from(
        tmp_path,
        AS_OF,
        patients="patient_id,birth_year,death_date\na,1950,2018-01-01\n",
        encounters="patient_id,start,setting\nz,2018-01-01,gp\na,1917-01-01,gp\na,2018-06-01,gp\na,2017-06-01,gp\n",
    )
    assert {(problem.reason, problem.example_row) for problem in records.quality.problems} == {
        ("patient is not in the patients table", 2),
        ("dated before birth", 3),
        ("dated after death", 4),
    }
    assert rows_of(records, "SELECT start_date FROM contacts") == [("2017-06-01",)]


def test_ids_that_lost_their_zeros_in_one_file_stop_the_run(tmp_path):
    patients = [{"patient_id": f"00{i}"} for i in range(10)]
    encounters = [{"patient_id": i, "start": "2018-01-01", "setting": "gp"} for i in range(10)]
    with pytest.raises(InputError, match=r"encounters.csv, column patient_id.*row 2.*leading zeros"):
        records_from(tmp_path, AS_OF, patients=patients, encounters=encounters)


def test_labels_that_differ_only_in_case_are_one(tmp_path):
    patients = "patient_id,region,practice\na,North,p1\nb,North,p1\nc,NORTH ,P1\n"
    records = records_from(tmp_path, AS_OF, patients=patients, practices="id\nP1\n")
    assert rows_of(records, "SELECT DISTINCT region, practice FROM people") == [("North", "P1")]


def test_the_forgotten_leave_no_trace(tmp_path):
    folder = write_tables(
        tmp_path / "tables",
        patients="patient_id\na\ngone\n",
        encounters="patient_id,start,setting\ngone,2018-01-01,gp\ngone,never,gp\na,2018-01-01,gp\n",
    )
    records = load_records(folder, tmp_path / "scratch", date(2018, 12, 31), lambda ids: {"gone"} & set(ids))
    assert rows_of(records, "SELECT patient_id FROM people") == [("a",)]
    assert [table.read for table in records.quality.tables] == [1, 1]
    assert records.quality.problems == []


def test_observations_take_words_and_refuse_the_impossible(tmp_path):
    values = [("BMI", "27.5"), ("bmi", "275"), ("Smoking", "Ex-smoker"), ("alcohol", "14"), ("pulse", "70")]
    rows = [{"patient_id": "a", "date": "2018-01-01", "name": name, "value": value} for name, value in values]
    records = records_from(tmp_path, AS_OF, patients="patient_id\na\n", observations=rows)
    assert rows_of(records, "SELECT name, value FROM observations") == [
        ("alcohol", 14),
        ("bmi", 27.5),
        ("smoking", 1),
    ]
