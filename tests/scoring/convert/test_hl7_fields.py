import gzip
import io

import hl7
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.convert.hl7 import framing
from scoring.convert.hl7.events import read_event
from scoring.convert.hl7.fields import MAX_FIELD_CHARACTERS, UnreadableError
from scoring.errors import InputError
from tests.scoring.convert.converting import convert, pick
from tests.scoring.convert.hl7_writer import message

seeded = settings(derandomize=True, deadline=None, max_examples=150)
WORDS = st.text("abcFSTRE019 øé|^~\\&#$*!@%", min_size=1, max_size=12).map(str.strip).filter(bool)
FEED = [
    message("A04", "202601011200", "1", pid={5: "Kjær^Søren"}, pv1={2: "E", 19: "a", 44: "202601011200"}),
    message("A04", "202601021200", "2", pid={5: "Roy^Zoë"}, pv1={2: "E", 19: "b", 44: "202601021200"}),
]
PLAIN = "".join(FEED)


def event(*more, **fields):
    return read_event(message("A04", "202601011200", more=more, **fields).replace("\r", "\n"))


@seeded
@given(st.permutations("|^~\\&#$*!@%"), WORDS, WORDS, WORDS)
def test_any_delimiters_and_escapes_read_as_hl7_parse_reads_them(marks, record, family, visit):
    field, component, repetition, escape, subcomponent = marks = marks[:5]
    escapes = str.maketrans(
        {mark: f"{escape}{name}{escape}" for mark, name in zip(marks, "FSRET", strict=True)}
    )
    r, f, v = (text.translate(escapes) for text in (record, family, visit))
    segments = [
        ["MSH", "".join(marks[1:]), "", "North", "", "", "202601011200", "", f"ADT{component}A04", "1", "P"],
        ["PID", "", "", r, "", f"{f}{subcomponent}van{component}Ann{repetition}Other"],
        ["PV1", "", "E", *[""] * 16, v],
    ]
    lines = [field.join(fields) for fields in segments]
    ours, theirs = read_event("\n".join(lines)), hl7.parse("\r".join(lines))
    assert (ours.record_number, ours.family, ours.visit) == (record, family, visit)
    assert (theirs["PID.3"], theirs["PID.5.1.1.1"], theirs["PV1.19"]) == (record, family, visit)


@seeded
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), st.text("MSH|^~\\&\r\nX0", max_size=5))))
def test_damaged_messages_are_read_or_refused_but_never_crash(edits):
    text = PLAIN + "OBX|1|NM|21612-7||5|mo\rDG1|1||A^^I10\rMRG|2\r"
    for at, cut, typed in edits:
        text = text[:at] + typed + text[at + cut :]
    for found in framing.split_messages(io.StringIO(text)):
        try:
            assert (read := read_event(found)) is None or read.record_number
        except UnreadableError as fault:
            assert "Søren" not in str(fault)


@pytest.mark.parametrize("chunk", [1, 2, 3, 7, 50])
def test_messages_do_not_depend_on_where_a_chunk_ends(monkeypatch, chunk):
    monkeypatch.setattr(framing, "CHUNK_CHARACTERS", chunk)
    found = framing.split_messages(io.StringIO(FEED[0].strip() + FEED[1]))
    assert [text.split() for text in found] == [text.split() for text in FEED]


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\r", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\r", "\n\n").encode("utf-16"),
        PLAIN.encode("cp1252"),
        gzip.compress(PLAIN.encode()),
        "".join(f"\x0b{text}\x1c\r" for text in FEED).encode(),
        f"FHS|^~\\&|x\rBHS|^~\\&|x\r{PLAIN}BTS|2\rFTS|1\r".encode(),
        "".join(f"Received today\n2026-01-03 09:00 {text}" for text in FEED).encode(),
    ],
    ids=["windows", "utf-16", "cp1252", "gzip", "mllp", "batch", "log"],
)
def test_files_as_they_are_saved(tmp_path, saved):
    (tmp_path / "feed").write_bytes(saved)
    result = convert("hl7", tmp_path / "feed", tmp_path)
    assert pick(result["patients"], "name") == [("Søren Kjær",), ("Zoë Roy",)]
    assert pick(result["encounters"], "start") == [("2026-01-01 12:00:00",), ("2026-01-02 12:00:00",)]


def test_record_and_national_numbers_are_told_by_type_not_place():
    read = event(pid={3: "123456780^^^SSA^SS~77^^^North^AN~0042^^^North^MR"})
    assert (read.record_number, read.national_number) == ("0042", "123456780")


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("CWE|8661-1||^^^^^^^^chest pain", "chest pain"),
        ("CWE|8661-1||R51^Headache^I10", "Headache"),
        ("TX|8661-1||N&V~fever", "N&V; fever"),
        ("TX|8661-1||cut\\.br\\to \\XC3A9\\ \\H\\hand\\N\\", "cut to é hand"),
        ("TX|8661-1||fell\nfrom\na ladder", "fell from a ladder"),
    ],
)
def test_chief_complaints(value, complaint):
    assert event(f"OBX|1|{value}||||||F").complaint == complaint


def test_a_field_or_message_past_the_limit_is_refused():
    with pytest.raises(UnreadableError, match="limit"):
        event(pid={5: "x" * (MAX_FIELD_CHARACTERS + 1)})
    with pytest.raises(InputError, match="limit for one message"):
        list(framing.split_messages(io.StringIO(PLAIN + "x" * framing.MAX_MESSAGE_CHARACTERS)))
