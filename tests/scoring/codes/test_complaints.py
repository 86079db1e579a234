import pytest

from scoring.codes import complaints
from scoring.codes.complaints import classify_complaints
from tests.scoring.codes.lookup import syndromes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SOB/CP", "respiratory pain"),
        ("S.O.B.", "respiratory"),
        ("can't breathe", "respiratory"),
        ("n/v/d", "gastrointestinal"),
        ("ABD. PAIN", "gastrointestinal pain"),
        ("vomitting and diarhea", "gastrointestinal"),
        ("haedache", "neurological pain"),
        ("fever, cough", "undifferentiated_infection respiratory influenza_like"),
        ("swollen glands", "lymphatic"),
        ("rash #2", "skin"),
        ("ETOH", "alcohol"),
        ("L ankle inj", "musculoskeletal"),
        ("tooth abscess", "dental"),
        ("flu shot", ""),
        ("fell off couch, contusion", ""),
        ("no fever", ""),
        ("cough, no fever", "respiratory"),
        ("no fever, cough", "respiratory"),
        ("no fever but vomiting", "gastrointestinal"),
        ("rash; no fever, cough or vomiting", "skin"),
        ("dizzy. Denies CP, SOB, n/v", "neurological"),
        ("rash w/o fever", "skin"),
        ("does not have fever", ""),
        ("no c/o pain", ""),
        ("non-productive cough", "respiratory"),
        ("not eating fever", "undifferentiated_infection"),
        ("", ""),
    ],
)
def test_syndromes(text, expected):
    assert syndromes(text) == set(expected.split())


def test_texts_come_back_as_written_across_batches(monkeypatch):
    monkeypatch.setattr(complaints, "_BATCH", 2)
    found = classify_complaints([" Rash ", None, "?", "", "DRUNK", "rash"])
    assert dict(found.to_numpy()) == {" Rash ": "skin", "DRUNK": "alcohol", "rash": "skin"}


def test_no_texts():
    assert list(classify_complaints([]).columns) == ["complaint", "grp"]
