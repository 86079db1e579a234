"""How values are written makes no difference, or the message says what is ambiguous."""

import pytest

from scoring.errors import InputError
from tests.scoring.factories import records_from, rows_of

AS_OF = "2018-12-31"


def visits(column, values, delimiter=","):
    header = {"patient_id": None, "start": "2018-01-05", "setting": "gp", column: None}
    rows = [
        {**header, "patient_id": f"p{i:02}", column: f'"{value}"'}.values() for i, value in enumerate(values)
    ]
    return "".join(delimiter.join(row) + "\n" for row in (header, *rows))


def column_of(records, column, table="contacts"):
    return [value for _, value in rows_of(records, f"SELECT person, {column} FROM {table}")]


def test_every_common_way_to_write_a_date_gives_the_same_day(tmp_path):
    written = [
        *(
            "2018-03-14",
            "2018/3/14",
            "20180314",
            "14/03/2018",
            "14.3.18",
            "14-Mar-2018",
            "14MAR2018:09:30:00",
        ),
        *("14 March 2018", "March 14, 2018", "Wed, 14th Mar 2018", " 2018-03-14 ", "14/03/2018 11:59 PM"),
        *("2018-03-14T23:30:00-08:00", "2018-03-14T00:30:00.000Z", "201803142330", "20180314003000+1300"),
    ]
    records = records_from(tmp_path, AS_OF, encounters=visits("start", written))
    assert column_of(records, "start_date") == ["2018-03-14"] * len(written)


@pytest.mark.parametrize(("proof", "expected"), [("25/12/2018", "2018-02-01"), ("12/25/2018", "2018-01-02")])
def test_one_clear_date_settles_day_and_month_for_the_column(tmp_path, proof, expected):
    records = records_from(tmp_path, AS_OF, encounters=visits("start", ["01/02/2018", proof]))
    assert column_of(records, "start_date") == [expected, "2018-12-25"]


@pytest.mark.parametrize("others", [["03/04/2018"], ["25/12/2018", "12/25/2018"]])
def test_ambiguous_day_and_month_stop_naming_the_column_and_the_setting(tmp_path, others):
    with pytest.raises(InputError, match=r"encounters.csv, column start, row 2: '01/02/2018'.*date_order"):
        records_from(tmp_path, AS_OF, encounters=visits("start", ["01/02/2018", *others]))


@pytest.mark.parametrize(
    ("settings", "written"),
    [
        ('date_order = "day-first"', "01/02/2018"),
        ('[encounters]\ndate_formats.start = "%d%m%Y"', "01022018"),
        ('[encounters]\ndate_formats.start = "excel"', "43132"),
    ],
)
def test_settings_decide_how_dates_are_read(tmp_path, settings, written):
    records = records_from(tmp_path, AS_OF, settings, encounters=visits("start", [written]))
    assert column_of(records, "start_date") == ["2018-02-01"]


def test_times_are_kept_as_written(tmp_path):
    ends = ["14/03/2018 21:30", "14/03/2018, 21:30:00", "14-Mar-18 9:30 pm", "2018-03-14T21:30:00.000+05:00"]
    rows = [{"patient_id": end, "setting": "ed", "start": "2018-03-14 09:00", "end": end} for end in ends]
    assert column_of(records_from(tmp_path, AS_OF, encounters=rows), "hours") == [12.5] * 4


def test_two_digit_birth_years_are_in_the_past(tmp_path):
    patients = "patient_id,birth_date\na,15/03/45\nb,15/03/05\nc,15/03/25\n"
    records = records_from(
        tmp_path, AS_OF, patients=patients, encounters="patient_id,start,setting\na,2018-01-01,gp"
    )
    assert column_of(records, "birth_date", "people") == ["1945-03-15", "2005-03-15", "1925-03-15"]


def test_placeholder_dates_are_no_date(tmp_path):
    patients = "patient_id,death_date\na,9999-12-31\nb,1900-01-01\nc,0000-00-00\nd,1970-01-01\ne,2018-05-05\n"
    records = records_from(tmp_path, AS_OF, "placeholder_dates = [1970-01-01]", patients=patients)
    assert column_of(records, "death_date", "people") == [None, None, None, None, "2018-05-05"]
    assert rows_of(records, "FROM later_deaths") == []


@pytest.mark.parametrize(
    ("delimiter", "written", "expected"),
    [
        (";", ["1.250", "80,50", "1.250,75 €", "1 000"], [1250, 80.5, 1250.75, 1000]),
        (";", ["1.250", "80.5"], [1.25, 80.5]),
        (",", ["1.250", "$1,250.50", "(20.00)", "£3", "NULL", "NA"], [1.25, 1250.5, -20, 3, None, None]),
        (",", ["1.250", "80,50"], [1250, 80.5]),
        ("\t", ["1,250", "0.5"], [1250, 0.5]),
    ],
)
def test_numbers_follow_the_decimal_mark_that_the_file_shows(tmp_path, delimiter, written, expected):
    records = records_from(tmp_path, AS_OF, encounters=visits("cost", written, delimiter))
    assert column_of(records, "cost") == expected


def test_a_number_that_could_be_either_stops(tmp_path):
    with pytest.raises(InputError, match=r"column cost, row 2: '1,250'.*decimal"):
        records_from(tmp_path, AS_OF, encounters=visits("cost", ["1,250", "7"], "\t"))


def test_ids_regions_and_codes_stay_text(tmp_path):
    ids = ["00123", "0123", "123456789012345678", "123456789012345679"]
    records = records_from(
        tmp_path,
        AS_OF,
        patients=[{"patient_id": id, "region": "NA", "sex": "F"} for id in ids],
        diagnoses=[{"patient_id": "0123", "date": "2018-01-01", "code": "042"}],
    )
    assert rows_of(records, "SELECT patient_id, region, sex FROM people") == [
        (id, "NA", "female") for id in ids
    ]
    assert rows_of(records, "SELECT person, code, system FROM diagnoses") == [(1, "042", "icd9")]


def test_ids_rounded_by_a_spreadsheet_are_refused(tmp_path):
    with pytest.raises(InputError, match="rounded by a spreadsheet"):
        records_from(tmp_path, AS_OF, patients="patient_id\n1.23457E+17\n1.23457E+17\n")


def test_coded_values_match_in_any_case_and_spelling(tmp_path):
    patients = "Patient ID, SEX ,Opted-Out\na, Female ,YES\nb,m,0\nc,U,\nd,F,1.0\n"
    records = records_from(tmp_path, AS_OF, patients=patients)
    assert rows_of(records, "SELECT patient_id, sex, opted_out FROM people") == [
        ("a", "female", True),
        ("b", "male", False),
        ("c", None, False),
        ("d", "female", True),
    ]


def test_sex_as_1_and_2_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"patients.csv, column sex: not a known value.*row 2.*values.sex"):
        records_from(tmp_path, AS_OF, patients="patient_id,sex\na,1\nb,2\n")


def test_an_unreadable_death_or_opt_out_never_leaves_the_patient_listable(tmp_path):
    patients = "patient_id,death_date,opted_out\na,last May,\nb,,perhaps\nc,,\nd,,\ne,,\n"
    records = records_from(tmp_path, AS_OF, patients=patients)
    assert column_of(records, "patient_id", "people") == ["c", "d", "e"]
