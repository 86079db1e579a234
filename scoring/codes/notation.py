"""One spelling for each code, however a system writes it."""

import re

DIAGNOSIS_SYSTEMS = ("icd10", "icd9", "sks", "icpc1", "icpc2", "read2", "snomed")


def vocabulary(system: str) -> str:
    """SKS diagnoses are ICD-10 codes behind a D, so the two share their lists."""
    return "icd10" if system == "sks" else system


def normalise(system: str, code: str) -> str:
    code = code.strip()
    if system == "read2":
        # Case matters; dots pad to five characters, and any that follow only choose a synonym.
        return code[:5].rstrip(".")
    if system == "snomed":
        return code
    if system == "icd9" and re.fullmatch(r"\d{1,2}(\.\d*)?", code):
        category, _, detail = code.partition(".")
        return category.zfill(3) + detail
    code = re.sub(r"[\s.\-*+†!]", "", code.upper())
    if system in ("icd10", "sks") and re.match(r"D[A-Z]\d", code):
        code = code[1:]
    if system in ("icd10", "sks", "icd9"):
        return code[:3] + code[3:].rstrip("X")
    return code
