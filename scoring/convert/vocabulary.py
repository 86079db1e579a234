"""Codes that mean the same in all three standards. The lists are model-assembled."""

import re
from functools import lru_cache

BMI_LOINC, SMOKING_LOINC = "39156-5", "72166-2"
# SNOMED CT findings, and LOINC answers, to 0 (never), 1 (former) and 2 (current).
SMOKING = {
    code: status
    for status, codes in {
        "0": "266919005 8392000 LA18978-9",
        "1": "8517006 LA15920-4",
        "2": "77176002 449868002 428041000124106 428061000124105 428071000124103 230059006 230060001 "
        "230062009 230063004 65568007 LA18976-3 LA18977-1 LA18979-7 LA18981-3 LA18982-1",
    }.items()
    for code in codes.split()
}
DIAGNOSIS_SYSTEMS = {
    "icd10": r"^i10c?m?$|icd[-_ ]?10(?![-_ ]?pcs)|^cim10$|^kcd7$|113883\.6\.(3|90)$",
    "icd9": r"^i9(c|cm|cdx)?$|icd[-_ ]?9(?!proc)|113883\.6\.(42|103|2)$",
    "snomed": r"^(sct|snm3?|sct2)$|snomed|113883\.6\.96$",
    "icpc2": r"icpc[-_ ]?2",
    "icpc1": r"icpc",
    "read2": r"^(rc|read)$|read[-_ ]?v?2",
    "sks": r"^sks$|1\.2\.208\.176\.2\.4(\.12)?$",
}
# Operations on the heart and its vessels, and on the airways and lungs.
PROCEDURE_KINDS = {
    "cpt": {
        "cardiac": r"33\d{3}$|929[2-9]\d$|93[45][5-9]\d$|936[0-5]\d$",
        "pulmonary": r"31[6-9]\d\d$|32\d{3}$",
    },
    "icd10pcs": {"cardiac": "02", "pulmonary": "0B"},
    "icd9proc": {"cardiac": "3[5-7]", "pulmonary": "3[2-4]"},
    "opcs4": {"cardiac": "K", "pulmonary": "E(39|[45]|6[0-3])"},
}


@lru_cache(maxsize=1000)
def diagnosis_system(name: str) -> str | None:
    """From an HL7 v2 coding system, an OMOP vocabulary, or a FHIR URI or OID."""
    return next((ours for ours, theirs in DIAGNOSIS_SYSTEMS.items() if re.search(theirs, name.lower())), None)


@lru_cache(maxsize=100_000)
def procedure_kind(system: str, code: str) -> str | None:
    spelled = re.sub(r"\W", "", system.lower()).replace("medicarecodingicd10", "icd10pcs")
    for name, kinds in PROCEDURE_KINDS.items():
        if name in spelled:
            return next((kind for kind, pattern in kinds.items() if re.match(pattern, code)), None)
    return None
