import pytest

from scoring.errors import InputError
from tests.scoring.factories import records_from, rows_of

IN_BOTH = "K86 T90 R96 A04 B80 D12 F70 H71 L03 N17 P76 S88 U07 W78 X84"
ICPC = f"{IN_BOTH} K78"  # ICD-10 has no K78.
ICD, CUT_ICD = "I50.0 E11.9 K86.1 R51", "I50 E11 K86 R51"


def systems(tmp_path, **codes):
    """Codes by the setting of their encounter; `unlinked` ones have none."""
    visit = {"patient_id": "a", "start": "2018-01-01", "end": "2018-01-01"}
    records = records_from(
        tmp_path,
        "2018-12-31",
        encounters=[visit | {"encounter_id": each, "setting": each} for each in ("gp", "inpatient")],
        diagnoses=[
            {"patient_id": "a", "date": "2018-01-01", "code": code, "encounter_id": setting}
            for setting, written in codes.items()
            for code in written.split()
        ],
    )
    found = rows_of(records, "SELECT system, list(DISTINCT code) FROM diagnoses GROUP BY ALL")
    return {system: set(listed) for system, listed in found}


@pytest.mark.parametrize(
    "expected",
    [
        {"icd10": "I50.0 E11 V43"},
        {"icd9": "4280 250.00 V5861 E8490"},
        {"sks": "DI500 DE11"},
        {"read2": "G58.. C10F7 H33"},
        {"read2": "G58.. C10F7 G580.00", "icd10": "I500 C10 H33.0"},
        {"icpc2": ICPC},
        {"icpc1": f"{ICPC} T90.02"},
        {"icd10": " ".join(f"F{n}" for n in range(10, 30))},
        {"icd10": " ".join(f"{letter}{n}" for letter in "ACEFIJKMNRZ" for n in range(10, 30))},
    ],
    ids=lambda expected: "+".join(expected),
)
def test_an_unnamed_code_system_is_told_from_the_codes(tmp_path, expected):
    found = systems(tmp_path, unlinked=" ".join(expected.values()))
    assert found == {system: set(codes.split()) for system, codes in expected.items()}


@pytest.mark.parametrize(("gp", "hospital"), [(ICPC, CUT_ICD), (IN_BOTH, ICD)])
def test_icpc_at_gp_visits_is_told_from_icd10_in_hospital(tmp_path, gp, hospital):
    found = systems(tmp_path, gp=gp, inpatient=hospital)
    assert found == {"icpc2": set(gp.split()), "icd10": set(hospital.split())}


@pytest.mark.parametrize(
    ("codes", "cause"),
    [(IN_BOTH, "could be ICPC"), (f"{ICPC} {CUT_ICD}", "mix ICPC"), (f"K86 T90 {ICD}", "mix ICPC")],
)
def test_codes_that_could_be_icpc_or_icd10_are_not_guessed(tmp_path, codes, cause):
    with pytest.raises(InputError, match=rf"diagnoses.csv: .*{cause}.* column named system"):
        systems(tmp_path, unlinked=codes)
