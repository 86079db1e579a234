"""Words for a diagnosis code."""

from functools import cache

from scoring.codes import icd
from scoring.codes.notation import normalise, vocabulary
from scoring.codes.translate import to_icd10


@cache
def _cm_titles() -> dict[str, str]:
    text = icd.data_file("ICD_10_CM_2024_release/icd10cm-codes-2024.txt").read_text(encoding="utf-8")
    return {line[:8].rstrip(): line[8:] for line in text.splitlines()}


@cache
def _icd9_titles() -> dict[str, str]:
    path = icd.data_file("ICD_9_CM_v32_master_descriptions/CMS32_DESC_LONG_DX.txt")
    return {line[:6].rstrip(): line[6:] for line in path.read_text(encoding="latin-1").splitlines()}


def _icd10_title(code: str) -> str | None:
    import simple_icd_10  # Parses the whole classification on import.

    if code not in icd.who_codes() and code in _cm_titles():
        return _cm_titles()[code]
    stem = next((stem for stem in (code, code[:4], code[:3]) if stem in icd.who_codes()), None)
    return simple_icd_10.get_description(stem) if stem else None


def diagnosis_label(system: str, code: str) -> str:
    """The code's title, or else the code itself. ICPC and Read are only approximated, and say so."""
    plain = normalise(system, code)
    if vocabulary(system) == "icd10":
        return _icd10_title(plain) or code
    if system == "icd9":
        return _icd9_titles().get(icd.complete_icd9(plain) or "", code)
    targets = to_icd10(system, plain, {})
    title = _icd10_title(targets[0][:3]) if targets else None
    return f"{code} (grouped with: {title})" if title else code
