import pytest

from scoring.codes.codebook import Group
from scoring.codes.lists import groups
from scoring.errors import InputError
from tests.scoring.codes.lookup import diagnosis, drug, syndromes


@pytest.fixture
def site(tmp_path):
    def write(text, name="own.csv", encoding="utf-8"):
        (tmp_path / "codes/replace").mkdir(parents=True, exist_ok=True)
        (tmp_path / "codes" / name).write_bytes(text.encode(encoding))
        return tmp_path / "codes"

    return write


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_list_as_a_spreadsheet_saves_it(site, encoding):
    folder = site(
        "Our list;;;;;\r\n\r\nList;Group;System;Code;Label;Weight\r\n"
        "Condition;Dry eyes;ICD-10;m35.0;Sjögren;1,5\r\n;;;;;\r\n",
        encoding=encoding,
    )
    assert groups(folder)["condition"]["dry_eyes"] == Group("Sjögren", 1.5)
    assert diagnosis("sks", "DM350", "condition", folder) == {"dry_eyes", "connective_tissue_disease"}
    assert "dry_eyes" in diagnosis("icd9", "710.2", "condition", folder)


def test_replacing_a_list_drops_its_shipped_codes_and_no_others(site):
    folder = site("group,code\nchf,I51.0 - I51.7\n", "replace/charlson.csv")
    assert diagnosis("icd10", "I500", "charlson", folder) == set()
    assert diagnosis("icd9", "4280", "charlson", folder) == set()
    assert diagnosis("icd10", "I517", "charlson", folder) == {"chf"}
    assert diagnosis("icd9", "4293", "charlson", folder) == {"chf"}
    assert diagnosis("icd10", "I500", "elixhauser", folder) == {"chf"}


def test_a_padded_read_code_is_one_code_unless_it_ends_in_a_percent_sign(site):
    folder = site("list,group,read2\ncharlson,mi,G58..\ncharlson,pud,H33..%\n", "replace/own.csv")
    assert diagnosis("read2", "G58..00", "charlson", folder) == {"mi"}
    assert diagnosis("read2", "G580.", "charlson", folder) == set()
    assert diagnosis("read2", "H330.", "charlson", folder) == {"pud"}


def test_a_snomed_map_reaches_every_list_and_never_matches_by_prefix(site):
    folder = site("snomed,icd10\n84114007,I50.9\n")
    assert diagnosis("snomed", "84114007", "charlson", folder) == {"chf"}
    assert diagnosis("snomed", "84114007", "ccs", folder) == {"108"}
    assert diagnosis("snomed", "841140071", "known", folder) == set()


def test_weights_change_without_touching_codes(site):
    folder = site("list,group,weight\ncharlson,chf,2\n")
    assert groups(folder)["charlson"]["chf"] == Group("Heart failure", 2)
    assert groups()["charlson"]["chf"].weight == 1


def test_a_code_keeps_one_ccs_group(site):
    folder = site("code,ccs\nI50,101\nI501,102\n")
    assert diagnosis("icd10", "I501", "ccs", folder) == {"102"}
    assert diagnosis("icpc2", "K77", "ccs", folder) == {"101"}


def test_brand_names_and_local_phrases(site):
    site("name,atc\nLasix,C03CA01\n", "brands.csv")
    folder = site("group,phrase\nrespiratory,Åndenød\nskin,udslæt (rødt\n")
    assert drug("drug", name="LASIX 40mg", site=folder) == {"loop_diuretics"}
    assert syndromes("akut åndenød", folder) == {"respiratory"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("snomed,icd10\n1.23E+14,I50\n", "not valid in snomed"),
        ("snomed,icd10\n84114007,heart\n", "not an ICD-10 code"),
        ("list,group,code\ncharlsen,chf,I50\n", "list 'charlsen'"),
        ("group,system,code\nx,opcs,K40\n", "system 'opcs'"),
        ("group,code\nx,4280\n", "not valid in icd10"),
        ("group,code\nx,\n", "no code"),
        ("group,code\n,I50\n", "needs a name"),
        ("group,code\nx,I69-I60\n", "holds no codes"),
        ("group,code\nx,I50,I51\n", "more cells"),
        ("group,code,weight\nx,I50,nan\n", "not a number"),
        ("group,regex\nx,(?<!no )rash\n", "RE2"),
        ("a,b\n1,2\n", "give the columns"),
    ],
)
def test_a_bad_list_names_its_file_row_and_cause(site, text, cause):
    with pytest.raises(InputError, match=rf"own\.csv.*row 2.*{cause}"):
        groups(site(text))
