from pathlib import Path

import pytest
from typer.testing import CliRunner

from riskboard import app
from scoring.errors import InputError
from tests.scoring.convert.converting import convert
from tests.scoring.convert.hl7_writer import message

PLAIN = message("A04", "202601011200", pv1={2: "E", 19: "v"})
CODED = message("A04", "202601011200", "2", pv1={2: "E", 19: "v"}, more=["DG1|1||J45.9^^I10"])


def run(folder, feed):
    (folder / "feed.hl7").write_text(feed)
    return convert("hl7", folder / "feed.hl7", folder)


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "tables").glob("*.csv")}


def test_the_command_prints_counts(tmp_path):
    (tmp_path / "feed.hl7").write_text(PLAIN)
    paths = [str(tmp_path / "feed.hl7"), str(tmp_path / "tables"), "--workspace", str(tmp_path / "w")]
    lines = CliRunner().invoke(app, ["convert", "hl7", *paths]).stdout.splitlines()
    assert lines[0] == "subject,outcome,rows,example"
    assert "encounters.csv,written,1," in lines


def test_a_second_conversion_replaces_its_own_files_and_no_others(tmp_path):
    run(tmp_path, CODED)
    (tmp_path / "tables" / "hospitals.csv").write_text("id,name\nNorth,Ours\n")
    run(tmp_path, PLAIN)
    assert set(contents(tmp_path)) == {"patients.csv", "encounters.csv", "hospitals.csv"}


@pytest.mark.parametrize("name", ["patients.csv", "diagnoses.csv"])
def test_an_edited_or_foreign_file_is_never_overwritten(tmp_path, name):
    run(tmp_path, PLAIN)
    (tmp_path / "tables" / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} was not written by"):
        run(tmp_path, CODED)
    assert contents(tmp_path) == before


def test_a_failure_part_way_leaves_the_earlier_tables(tmp_path, monkeypatch):
    run(tmp_path, PLAIN)
    before, replace = contents(tmp_path), Path.replace

    def failing(path, target):
        if path.name == "encounters.csv" and target.parent.name == "tables":
            raise OSError("disk full")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(InputError, match="disk full"):
        run(tmp_path, CODED)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("standard", ["hl7", "omop", "fhir"])
def test_a_source_of_another_kind_is_refused_and_nothing_is_made(tmp_path, standard):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "notes.txt").write_text("hello")
    with pytest.raises(InputError):
        convert(standard, tmp_path / "source", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["source"]
