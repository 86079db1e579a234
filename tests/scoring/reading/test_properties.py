"""Whatever is in a file, it is read exactly or refused with a message."""

import csv
import io
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.reading.scores import read_scores
from tests.scoring.factories import records_from, rows_of

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=12)

names = st.text(st.sampled_from("abcXé øß€’\"',;|#=\\<>%"), max_size=8).map(lambda text: f"x{text}x")
rows = st.lists(
    st.tuples(names, st.dates(date(2000, 1, 1), date(2018, 12, 31)), st.integers(0, 10**9)),
    min_size=1,
    max_size=8,
)
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%Y%m%d", "%d.%m.%Y %H:%M"]


@seeded
@given(
    rows=rows,
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    date_format=st.sampled_from(DATE_FORMATS),
    marks=st.sampled_from([",.", ".,", " ,"]),
)
def test_any_dialect_gives_back_what_was_written(
    rows, delimiter, encoding, ending, quoting, date_format, marks
):
    rows = [*rows, ("Søren", date(2018, 12, 25), 50)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerow(["patient_id", "chief_complaint", "start", "setting", "cost"])
    for i, (name, day, cents) in enumerate(rows):
        cost = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
        writer.writerow([f"0{i}", name, day.strftime(date_format), "ED", cost])
    with TemporaryDirectory() as folder:
        records = records_from(Path(folder), "2018-12-31", encounters=text.getvalue().encode(encoding))
    assert rows_of(records, "SELECT person, complaint, start_date, cost FROM contacts") == [
        (i, name, str(day), cents / 100) for i, (name, day, cents) in enumerate(rows)
    ]


@settings(seeded, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 80), st.sampled_from([*b'",;\n\r\0\xff\xe9 %-e\t'])), max_size=4))
def test_a_damaged_file_is_refused_or_keeps_its_risks_in_range(damage):
    content = bytearray(b"patient_id,risk,outcome,age\na,0.25,1,70\nb,0.5,0,61\nc,0.125,0,52\nd,0.75,1,83\n")
    for place, byte in damage:
        content.insert(place, byte)
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "scores.csv").write_bytes(content)
        try:
            scores = read_scores(path)
        except InputError as error:
            assert "scores.csv" in str(error)
        else:
            assert scores.risk.between(0, 1).all()
            assert scores.patient_id.is_unique
