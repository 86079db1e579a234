import re
import tomllib
from datetime import date
from pathlib import Path

import pytest

from scoring.errors import InputError
from scoring.reading.settings import Layout, Settings, read_settings
from scoring.reading.suggest import suggest_settings
from scoring.reading.tables import SCORES, TABLES
from scoring.records.load import load_records
from tests.scoring.factories import records_from, rows_of

DOCS = Path(__file__).parents[3] / "docs"

SITE = """
missing = [-9]

[[encounters]]
files = "spells*.csv"
columns.patient_id = "NHS No"
columns.start = ["In", "In time"]
columns.end = "Out"
columns.urgency = "Method"
columns.diagnosis = "DX*"
constants = { setting = "inpatient", system = "icd10" }
values.urgency = { 21 = "emergency", "*" = "planned" }
drop = { Test = "Y" }

[[encounters]]
files = "clinic.csv"
columns = { patient_id = "Who", start = "When" }
constants.setting = "outpatient"
keep.Status = ["seen"]
"""


def test_a_site_maps_its_own_files_columns_and_values(tmp_path):
    folder = tmp_path / "tables"
    folder.mkdir()
    (folder / "riskboard.toml").write_text(SITE)
    (folder / "spells 2018.csv").write_text(
        "NHS No,In,In time,Out,Method,DX10,DX2,DX1,Test,cost\n"
        "a,20180105,0930,2018-01-06 10:30,21,J44,E11,I50,,-9\nb,20180105,,20180107,11,,,,N,5\n"
        "c,20180105,,20180107,,,,,N,5\nz,never,,,,,,,y,\n"
    )
    (folder / "clinic.csv").write_text("Who,When,Status\na,2018-02-01,Seen\na,2018-02-02,DNA\n")
    records = load_records(folder, tmp_path / "scratch", date(2018, 12, 31))
    assert rows_of(records, "SELECT person, setting, urgency, hours, cost FROM contacts") == [
        (0, "inpatient", "emergency", 25, None),
        (0, "outpatient", None, None, None),
        (1, "inpatient", "planned", None, 5),
        (2, "inpatient", None, None, 5),
    ]
    assert rows_of(records, "SELECT code, is_primary FROM diagnoses") == [
        ("E11", False),
        ("I50", True),
        ("J44", False),
    ]
    assert records.quality.tables[0].filtered == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("date_order = day-first", "must be TOML"),
        ('date_oder = "day-first"', "date_oder: there is no such setting"),
        ('encoding = "klingon"', "not a text encoding"),
        ("[complete_to]\nhospital = 2018-01-01", "hospital is not a feed"),
        ('[encounters]\ncolumns.NHS = "patient_id"', "no column 'NHS'"),
        ('[encounters]\ncolumns.cost = "Price"', "no column 'Price'"),
        ('[patients]\nfiles = "people.csv"', "no file"),
        ('[encounters]\ndate_formats.start = "%Q"', "not a format"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        records_from(tmp_path, None, settings, encounters="patient_id,start,setting\na,2018-01-01,gp\n")


def test_the_suggested_settings_load_an_ordinary_extract(tmp_path):
    (tmp_path / "members.csv").write_text("MemberID,BirthDt,Gender\n1,1950-01-01,F\n")
    (tmp_path / "inpatient stays.csv").write_text(
        "MemberID,AdmitDate,DischargeDate,Dx1\n1,20180105,20180109,I50\n"
    )
    (tmp_path / "riskboard.toml").write_text(suggest_settings(tmp_path))
    records = load_records(tmp_path, tmp_path / ".scratch", date(2018, 12, 31))
    assert rows_of(records, "SELECT sex, birth_date, day, code FROM people, diagnoses") == [
        ("female", "1950-01-01", "2018-01-09", "I50")
    ]


def test_the_manual_names_every_column_and_setting_and_its_examples_are_valid(tmp_path):
    manual = (DOCS / "data.md").read_text()
    columns = {column.name for table in (*TABLES.values(), SCORES) for column in table.columns}
    settings = {*Settings.model_fields, *Layout.model_fields} - {"layouts", "code_lists"}
    assert {name for name in {*TABLES, *columns, *settings} if not re.search(rf"\b{name}\b", manual)} == set()
    examples = [path.read_text() for path in DOCS.glob("examples/*/riskboard.toml")]
    for example in examples + re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        (tmp_path / "riskboard.toml").write_text(example)
        assert read_settings(tmp_path).layouts["encounters"]


@pytest.mark.outside
def test_the_suggestion_for_desynpuf_finds_its_main_columns(shared):
    [encounters] = tomllib.loads(suggest_settings(shared / "data" / "desynpuf"))["encounters"]
    assert [encounters["columns"][name] for name in ("patient_id", "start", "end")] == [
        "DESYNPUF_ID",
        "CLM_ADMSN_DT",
        "NCH_BENE_DSCHRG_DT",
    ]
