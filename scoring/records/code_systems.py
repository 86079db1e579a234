"""Tell the vocabulary of diagnosis codes that name none, or stop: K86 is not the same in ICPC and ICD-10."""

import re

import pandas as pd

from scoring.codes.icd import complete_icd10
from scoring.codes.notation import normalise
from scoring.codes.shipped import read_map
from scoring.codes.titles import titles
from scoring.errors import InputError
from scoring.reading.problems import ReadFile
from scoring.reading.settings import SETTINGS_FILE

# Where a row came from, as SQL. Each origin may have its own vocabulary.
ORIGIN = "CASE WHEN setting IN ('gp', 'other') THEN 'gp' WHEN setting IS NULL THEN '' ELSE 'hospital' END"
ROWS_OF = {"gp": " at GP visits", "hospital": " at hospital visits", "": ""}
ICPC = r"[ABDFHKLNPRSTUWXYZ]\d\d(\.?\d\d)?"
# ICPC's diagnoses, less chapter U and D90, which national editions of ICD-10 use for their own ends.
ICPC_DIAGNOSIS = r"(?!D90)[ABDFHKLNPRSTWXY][7-9]\d"
# The share of a file's distinct codes that must be CTV3's own for it to be CTV3, and the share that must be
# real for it to be ICD-10.
LEAST_CTV3_SHARE, LEAST_REAL_SHARE = 0.1, 0.5


def tell_systems(codes: pd.DataFrame, file: ReadFile) -> pd.Series:
    """Infers each code's vocabulary. `codes` has one file's distinct codes, with their `rows`."""
    systems = systems_by_shape(codes["code"])
    lettered = codes[systems == "icd10"].assign(code=codes["code"].str.upper())
    if lettered["described"].any():
        local = _local_codes(lettered)
        systems[local], lettered = "local", lettered.drop(local)
    in_full = _written_in_full(lettered)
    origins = dict(list(lettered.groupby("origin")))
    signs = {
        origin for origin, part in origins.items() if _shows_icpc(part, in_full and origin != "hospital")
    }
    shaped = {origin for origin, part in origins.items() if part["code"].str.fullmatch(ICPC).mean() > 0.98}
    # General practice spans many chapters. One specialty's ICD-10 (F, or S and T) has only a few.
    broad = {o for o in shaped if len(origins[o]) >= 15 and origins[o]["code"].str[0].nunique() >= 6}
    icpc = signs & broad
    if icpc:
        icpc |= shaped - {"hospital"}
    if doubtful := (signs | broad) - icpc:
        raise InputError(_doubt(file, ROWS_OF[min(doubtful)], mixed=len(origins) > 1 or not shaped))
    written = lettered[lettered["origin"].isin(icpc) & lettered["code"].str.fullmatch(ICPC)]
    systems[written.index] = _edition(written)
    return systems


def systems_by_shape(codes: pd.Series) -> pd.Series:
    """Guesses each code's vocabulary from its shape and the file's other codes. ICPC is left as ICD-10."""
    upper = codes.str.upper()
    systems = pd.Series("icd10", index=codes.index)
    icd9 = upper.str.fullmatch(r"\d{3}\.?\d{0,2}")
    if icd9.any() and icd9.sum() >= upper.str.match(r"[A-DF-UW-Z]\d").sum():
        icd9 |= upper.str.fullmatch(r"V\d\d\.?\d{0,2}|E[089]\d\d\.?\d?")
    systems[icd9] = "icd9"
    systems[upper.str.match(r"D[A-Z]\d\d")] = "sks"
    systems[_is_read(codes)] = "read2"
    # CTV3 kept many of Read's codes, and began its new ones with X or Y.
    new_in_ctv3 = codes.str.fullmatch(r"[XY][A-Za-z][0-9A-Za-z]{3}")
    if new_in_ctv3.mean() > LEAST_CTV3_SHARE:
        five_characters = codes.str.fullmatch(r"[0-9A-Za-z]{1,5}\.*") & (codes.str.len() == 5)
        systems[five_characters & (systems != "read2") & ~codes.str.match(r"[Ii]\d\d")] = "ctv3"
    systems[upper.str.fullmatch(r"\d{6,18}")] = "snomed"
    return systems


def _local_codes(lettered: pd.DataFrame) -> pd.Index:
    """The rows that hold a site's own codes, such as C1042, even though a few look like ICD-10."""
    real = lettered["code"].map(_is_icd10_or_icpc).astype(bool)
    described = lettered["described"].groupby(lettered["origin"]).transform("mean") > 0.5
    return lettered.index[described & (real.groupby(lettered["origin"]).transform("mean") < LEAST_REAL_SHARE)]


def _is_icd10_or_icpc(code: str) -> bool:
    if re.fullmatch(ICPC, code):
        return True
    plain = normalise("icd10", code)
    # National editions add characters of their own after a dot.
    return plain in titles() or (("." in code or len(plain) <= 4) and complete_icd10(plain) is not None)


def _is_read(codes: pd.Series) -> pd.Series:
    """Read pads its codes to five characters with dots, has none within a code, and has no chapter I."""
    dotted = codes.str.fullmatch(r".{3}\.\w+")
    whole = codes.str.fullmatch(r"(?=.{5}(\d\d)?$)[^Ii]\w*\.*(\d\d)?") & ~dotted
    padded = whole & codes.str.contains(".", regex=False)
    if padded.sum() <= 0.2 * whole.sum() or padded.sum() <= 0.01 * len(codes):
        return padded
    beside_icd = (dotted | codes.str.match(r"[Ii]\d\d")).any()
    return whole if beside_icd else pd.Series(True, index=codes.index)


def _written_in_full(codes: pd.DataFrame) -> bool:
    """Whether the ICD-10 codes in chapters that ICPC lacks have their fourth character."""
    own = codes[codes["code"].str.match(r"[CEGIJMOQ]\d\d")]
    bare = own[own["code"].str.len() == 3]
    return bare["rows"][bare["code"].map(_is_cut_short).astype(bool)].sum() < 0.1 * own["rows"].sum()


def _shows_icpc(codes: pd.DataFrame, icd_in_full: bool) -> bool:
    """Whether codes look like ICPC: some are not in ICD-10, or lack a fourth character that others have."""
    icpc_shaped = codes[codes["code"].str.match(ICPC_DIAGNOSIS)]
    rubrics = icpc_shaped[
        icpc_shaped["code"].str.fullmatch(ICPC_DIAGNOSIS) & icpc_shaped["code"].isin(read_map("icpc2"))
    ]
    if rubrics.empty:
        return False
    foreign = rubrics[rubrics["code"].map(complete_icd10).isna()]
    bare = rubrics[rubrics["code"].map(_is_cut_short)]
    # A slip can give such a rubric too, but seldom, and hardly several of them.
    least = 0.005 if len(foreign) >= 3 else 0.05
    total = icpc_shaped["rows"].sum()
    return foreign["rows"].sum() >= least * total or (icd_in_full and bare["rows"].sum() >= total / 4)


def _is_cut_short(code: str) -> bool:
    return complete_icd10(code) not in (code, None)


def _edition(codes: pd.DataFrame) -> str:
    """ "icpc1" if more than a stray code is a Dutch subcode or a rubric that ICPC-2 dropped; else "icpc2"."""
    dropped = codes["code"].str.replace(".", "").isin(read_map("icpc1").keys() - read_map("icpc2").keys())
    return "icpc1" if codes["rows"][dropped].sum() > 0.003 * codes["rows"].sum() else "icpc2"


def _doubt(file: ReadFile, rows: str, mixed: bool) -> str:
    constant = f'constants.system = "icpc1" (or icpc2, icd10) under [{file.table}] in {SETTINGS_FILE}'
    cause = "seem to mix ICPC with ICD-10" if mixed else "could be ICPC or ICD-10"
    return (
        f"{file.source.name}: the codes{rows} {cause}, where K86 means different things. "
        f"Add a column named system or, if all are of one kind, {constant}."
    )
