import random
import string

import pytest

from tests.scoring.convert.converting import convert
from tests.scoring.convert.hl7_writer import message

ANN = {5: "Okafor^Annabel", 7: "19800304", 8: "F", 11: "^^^^46202", 13: "3175550142"}
SAME = {
    "a slip in each name": [{}, {5: "Okafro^Anabel"}],
    "names swapped": [{}, {5: "Annabel^Okafor"}],
    "day and month swapped": [{}, {7: "19800403"}],
    "married and moved": [{19: "524137"}, {5: "Lindqvist^Annabel", 11: "^^^^47401", 13: "", 19: "524137"}],
    "accents, case and ZIP+4": [{}, {5: "OKAFOR^ANNABÉL", 11: "^^^^46202-1234", 13: "(317) 555-0142"}],
}
APART = {
    "twins": [{}, {5: "Okafor^Grace"}],
    "twins with rhyming names": [{5: "Okafor^Jayden", 19: "524131"}, {5: "Okafor^Kayden", 19: "524132"}],
    "twins with rhyming names and no numbers": [{5: "Okafor^Jayden"}, {5: "Okafor^Kayden"}],
    "twins whose names others bear": [{5: "Okafor^Marie"}, {5: "Okafor^Maria"}],
    "twins at one hospital": [{5: "Okafor^Hassan"}, {5: "Okafor^Hussan"}],
    "twins marked as such": [{5: "Okafor^Jaylen", 24: "Y"}, {5: "Okafor^Jaylin"}],
    "twins of two sexes": [{5: "Okafor^Maria"}, {5: "Okafor^Mario", 8: "M"}],
    "twins not yet named": [{5: "Okafor^Baby Girl A"}, {5: "Okafor^Baby Girl B"}],
    "twins and a record with no first name": [{}, {5: "Okafor^Grace"}, {5: "Okafor"}],
    "twins and a record with no number": [
        {5: "Okafor^Jayden", 19: "524141"},
        {5: "Okafor^Kayden", 19: "524142"},
        {5: "Okafor^Jayden"},
    ],
    "twins under a placeholder number": [{19: "999-99-9999"}, {5: "Okafor^Grace", 19: "999-99-9999"}],
    "twins under a hospital's own placeholder": [{19: "482915736"}, {5: "Okafor^Grace", 19: "482915736"}],
    "a mother and daughter of one name": [{}, {7: "20051121"}],
    "a family under one number": [{19: "524151"}, {5: "Okafor^Grace", 7: "20051121", 19: "524151"}],
    "namesakes born on one day": [{19: "524161"}, {11: "^^^^47401", 13: "", 19: "917383"}],
    "two unidentified patients": [{5: "Doe^John"}, {5: "Doe^John"}],
}


def visit(record, facility, pid, at="202601011200"):
    return message("A04", at, record, facility, pid, {2: "E", 19: record})


def strangers():
    rng = random.Random(0)
    for n in range(2000):
        names = "^".join("".join(rng.choices(string.ascii_lowercase, k=7)) for _ in "fg")
        born = f"{rng.randint(1930, 2020)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}"
        number = "482915736" if n < 8 else str(rng.randrange(10**8, 10**9))
        place = {11: f"^^^^{rng.randint(46000, 46300)}", 13: str(rng.randrange(10**9, 10**10))}
        yield visit(f"s{n}", "North", {5: names, 7: born, 8: rng.choice("FM"), 19: number, **place})


def ids(folder, feed):
    (folder / "feed.hl7").write_text("".join(feed), encoding="utf-8")
    visits = convert("hl7", folder / "feed.hl7", folder)["encounters"]
    return {row["encounter_id"].partition(":")[2]: row["patient_id"] for row in visits}


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    feed = list(strangers())
    for case, (story, records) in enumerate((SAME | APART).items()):
        for n, changes in enumerate(records):
            pid = ANN | changes
            # Each story has its own decade and family, so that stories cannot link to one another.
            pid[7] = str(int(pid[7][:4]) - 4 * case) + pid[7][4:]
            pid[5] = pid[5].replace("Oka", "Oka" + string.ascii_lowercase[case] * 4)
            feed.append(visit(f"{story} {n}", "North" if "one hospital" in story else f"H{n}", pid))
    feed.append(visit("Marie", "North", {5: "Roy^Marie", 7: "19510607"}))
    return ids(tmp_path_factory.mktemp("linked"), feed)


@pytest.mark.parametrize("story", SAME)
def test_one_person(linked, story):
    assert linked[f"{story} 0"] == linked[f"{story} 1"]


@pytest.mark.parametrize("story", APART)
def test_two_people(linked, story):
    assert linked[f"{story} 0"] != linked[f"{story} 1"]


def test_strangers_stay_apart_even_under_one_number(linked):
    assert len({linked[f"s{n}"] for n in range(2000)}) == 2000


def test_a_small_file_falls_to_facility_and_record_number(tmp_path):
    found = ids(tmp_path, [visit("1", "North", ANN), visit("2", "South", ANN)])
    assert found["1"] != found["2"]


def test_ids_outlast_new_records_earlier_history_and_the_first_record(tmp_path):
    crowd = list(strangers())[:300]
    first, earlier = visit("first", "North", ANN), visit("earlier", "East", ANN, "202001011200")
    january = ids(tmp_path, [*crowd, first])
    february = ids(tmp_path, [*crowd, first, earlier, visit("later", "South", ANN, "202602011200")])
    march = ids(tmp_path, [*crowd, earlier])
    assert january["first"] == february["later"] == february["earlier"] == march["earlier"]
    assert january.items() <= february.items()
    kept = (tmp_path / "workspace" / "linkage.parquet").read_bytes()
    assert not [text for text in (january["first"], "Okafor", "North") if text.encode() in kept]


def test_when_two_people_prove_to_be_one_the_dropped_id_is_named_from_then_on(tmp_path):
    first, second = visit("first", "North", ANN), visit("second", "North", ANN, "202602011200")
    before = ids(tmp_path, [first, second])
    for feed in ([first, second, message("A40", "202603011200", "second", more=["MRG|first"])], [second]):
        assert ids(tmp_path, feed)["second"] == before["first"]
        written = (tmp_path / "tables" / "former_ids.csv").read_text().split()
        assert written == ["patient_id,former_id", f"{before['first']},{before['second']}"]


def test_when_one_person_proves_to_be_two_the_id_stays_with_its_record(tmp_path):
    crowd = [*list(strangers())[:300], visit("first", "North", ANN)]
    joined = ids(tmp_path, [*crowd, visit("twin", "South", ANN, "202602011200")])
    former = (tmp_path / "tables" / "former_ids.csv").read_text()
    parted = ids(tmp_path, [*crowd, visit("twin", "South", ANN | {5: "Okafor^Grace"}, "202602011200")])
    assert joined["twin"] == joined["first"] == parted["first"] != parted["twin"]
    assert parted["twin"] in former
