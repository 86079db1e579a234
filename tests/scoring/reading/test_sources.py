"""Files as people save them give the same records as a clean one, and no row vanishes uncounted."""

import csv
import gzip
import io

import pandas as pd
import pytest

from scoring.errors import InputError
from scoring.reading.delimited import SAMPLE_BYTES
from scoring.reading.tables import MAX_COLUMNS, MAX_ROW_BYTES
from scoring.records.load import load_records
from tests.scoring.factories import records_from, rows_of, write_tables

AS_OF = "2018-12-31"
HEADER = "patient_id,start,setting,chief_complaint,cost\n"
ROWS = ["007,2018-01-05,ed,Søren’s knee,12.5\n", "8,2018-02-06,ed,# of femur,\n", "9,2018-03-07,ed,cough,3\n"]
CLEAN = HEADER + "".join(ROWS)
EXPECTED = [
    ("007", "2018-01-05", "Søren’s knee", 12.5),
    ("8", "2018-02-06", "# of femur", None),
    ("9", "2018-03-07", "cough", 3),
]
CONTACTS = "SELECT patient_id, start_date, complaint, cost FROM contacts JOIN people USING (person)"

SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace("12.5", "12,5"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "gzipped": gzip.compress(CLEAN.encode()),
    "title rows": 'Monthly "extract", ED\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "mixed line ends": HEADER + ROWS[0].replace("\n", "\r\n") + ROWS[1].replace("\n", "\r") + ROWS[2],
    "spaces": CLEAN.replace(",", " , "),
    "trailing delimiters": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "a line break in a field": CLEAN.replace("# of femur", '"# of\nfemur"'),
    "a footer": CLEAN + "Total,,,,15.5\n(3 rows affected)\n",
    "a repeated header": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
}


def load(folder):
    return load_records(folder, folder.parent / "scratch")


def set_aside(records):
    return [
        (int(row["row"]), row["reason"]) for row in csv.DictReader(io.StringIO(records.set_aside.read_text()))
    ]


@pytest.mark.parametrize("form", SAVED_AS)
def test_same_records_however_the_file_was_saved(tmp_path, form):
    assert rows_of(records_from(tmp_path, AS_OF, encounters=SAVED_AS[form]), CONTACTS) == EXPECTED


def test_parts_in_excel_parquet_and_text_make_one_table(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"patient_id": str}, parse_dates=["start"])
    folder = tmp_path / "[tables] it's"
    (folder / "encounters").mkdir(parents=True)
    with pd.ExcelWriter(folder / "Encounters 1.xlsx") as workbook:
        pd.DataFrame({"Notes": ["Made monthly"]}).to_excel(workbook, sheet_name="Notes")
        frame[:1].to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)
    frame[1:2].astype({"patient_id": float}).to_parquet(folder / "encounters" / "part-2.parquet")
    frame[2:].iloc[:, ::-1].to_csv(folder / "encounters_3.tsv.gz", sep="\t", index=False)
    (folder / "~$Encounters 1.xlsx").write_bytes(b"lock")
    assert rows_of(load(folder), CONTACTS) == EXPECTED


@pytest.mark.parametrize("second", ["cough", '6" cut', 'cut of 6"', '"faint'])
def test_stray_quotes_swallow_no_rows(tmp_path, second):
    complaints = ['"chest pain', "fall", second, '"dizzy" spells']
    text = HEADER + "".join(f"{i},2018-01-05,ed,{complaint},1\n" for i, complaint in enumerate(complaints))
    assert [row[2] for row in rows_of(records_from(tmp_path, AS_OF, encounters=text), CONTACTS)] == complaints


def test_two_stray_quotes_that_pair_up_swallow_no_rows(tmp_path):
    text = HEADER + '1,2018-01-05,ed,"pain,1\n2,2018-01-05,ed,fall,1\n3,2018-01-05,ed,cut 6",1\n'
    assert len(rows_of(records_from(tmp_path, AS_OF, encounters=text), CONTACTS)) == 3


def test_a_few_bad_rows_are_set_aside_by_their_row_number(tmp_path):
    good = [f"p{i},2018-01-05,gp,,1\n" for i in range(10)]
    bad = [
        "x,2018-02-30,gp,,1\n",
        "\n",
        "x,2018-01-05,gp,pain, left,1\n",
        "x,2018-01-05,gp,,lots\n",
        "x,2018-0",
    ]
    records = records_from(tmp_path, AS_OF, encounters="Title\n\n" + HEADER + "".join(good + bad))
    assert set_aside(records) == [
        (14, "not a date"),
        (16, "more fields than the header"),
        (17, "not a number"),
        (18, "fewer fields than the header"),
    ]
    [count] = records.quality.tables
    assert (count.read, count.set_aside, count.kept, count.merged) == (14, 3, 11, 0)


@pytest.mark.parametrize("added", [",new", ",a,b,c,d,e,f"])
def test_a_column_added_mid_file_stops_the_run(tmp_path, added):
    text = CLEAN + "".join(f"p{i},2018-01-05,gp,,1{added}\n" for i in range(20))
    with pytest.raises(
        InputError, match=r"encounters.csv: more fields than the header in 20 of 23 rows.*row 5"
    ):
        records_from(tmp_path, AS_OF, encounters=text)


def test_windows_1252_is_recognised_however_late_its_first_accent(tmp_path):
    filler = f"1,2018-01-05,ed,{'x' * 1000},1\n" * (SAMPLE_BYTES // 1000)
    records = records_from(tmp_path, AS_OF, encounters=(HEADER + filler + ROWS[0]).encode("cp1252"))
    assert rows_of(records, CONTACTS)[0] == EXPECTED[0]


def test_settings_can_name_another_encoding(tmp_path):
    text = (HEADER + "1,2018-01-05,ed,Dvořák,1\n").encode("cp1250")
    assert (
        rows_of(records_from(tmp_path, AS_OF, 'encoding = "cp1250"', encounters=text), CONTACTS)[0][2]
        == "Dvořák"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 3 + b"\x81", "encoding|no column"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"patient_id,start\n1,2018-01-01\n", "no column setting"),
        (b"patient_id,start,setting,start\n", "2 columns named"),
        (HEADER.encode() + b"x" * (MAX_ROW_BYTES + 5), "limit"),
        (HEADER.strip().encode() + b",c" * MAX_COLUMNS, "limit"),
    ],
    ids=["empty", "binary", "cut short", "no column", "twin columns", "long row", "wide"],
)
def test_unusable_files_are_refused_by_name(tmp_path, content, message):
    with pytest.raises(InputError, match=f"encounters.csv.*({message})"):
        records_from(tmp_path, AS_OF, encounters=content)


@pytest.mark.parametrize("name", ["patients.xlsx", "patients.parquet"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name):
    folder = write_tables(tmp_path / "tables", encounters=CLEAN)
    (folder / name).write_text(CLEAN)
    with pytest.raises(InputError, match=name):
        load(folder)
