"""Sort distinct diagnosis codes and drugs into the groups of every list."""

import re
from pathlib import Path

import pandas as pd

from scoring.codes import icd
from scoring.codes.ccs import ccs_of_icd9, ccs_of_icd10
from scoring.codes.codebook import Codebook
from scoring.codes.drug_names import atc_of_name
from scoring.codes.lists import load_codebook
from scoring.codes.notation import normalise, vocabulary
from scoring.codes.rules import ONE_GROUP_EACH, RuleIndex
from scoring.codes.translate import to_icd10

Memberships = set[tuple[str, str]]

_KNOWN = ("known", "known")
_ATC = re.compile(r"[ABCDGHJLMNPRSV]\d\d([A-Z]([A-Z](\d\d)?)?)?")


def classify_diagnoses(codes: pd.DataFrame, site: Path | None = None) -> pd.DataFrame:
    """A row of system, code, scheme and grp for each membership; recognised codes are also in `known`."""
    book = load_codebook(site)
    index = RuleIndex(book.rules)
    rows = [
        (system, code, *membership)
        for system, code in zip(codes["system"], codes["code"], strict=True)
        if isinstance(code, str)
        for membership in sorted(_diagnosis(vocabulary(system), normalise(system, code), book, index))
    ]
    return pd.DataFrame(rows, columns=["system", "code", "scheme", "grp"], dtype=object)


def _diagnosis(system: str, code: str, book: Codebook, index: RuleIndex) -> Memberships:
    targets = to_icd10(system, code, book.maps.get(system, {}))
    whole = icd.complete_icd9(code) if system == "icd9" else None
    if system == "icd10" and targets:
        code = targets[0]
    elif whole and whole.startswith(code):
        code = whole
    listed = index.memberships(system, code)
    if targets is None:
        return listed | {_KNOWN} if listed else set()

    found = set(listed)
    for target in targets:
        _add_unsettled(found, index.memberships("icd10", target), system, book)
    standard = ccs_of_icd9(whole) if whole else ccs_of_icd10(targets[0]) if targets else (None, None)
    shipped = {
        (scheme, group)
        for scheme, group in zip(ONE_GROUP_EACH, standard, strict=True)
        if group and (scheme, "icd10") not in book.complete
    }
    _add_unsettled(found, shipped, system, book)
    return found | {_KNOWN}


def _add_unsettled(found: Memberships, more: Memberships, system: str, book: Codebook) -> None:
    """Translation never adds to a list written in full for this vocabulary, nor gives a second CCS group."""
    settled = {scheme for scheme, _ in found if scheme in ONE_GROUP_EACH}
    found |= {
        (scheme, group)
        for scheme, group in more
        if scheme not in settled and (scheme, system) not in book.complete
    }


def classify_drugs(drugs: pd.DataFrame, site: Path | None = None) -> pd.DataFrame:
    """A row of code, name, scheme and grp for each membership. The name serves where the code is not ATC."""
    book = load_codebook(site)
    index = RuleIndex(book.rules)
    rows = [
        (code, name, *membership)
        for code, name in zip(drugs["code"], drugs["name"], strict=True)
        for membership in sorted(_drug(code, name, book, index))
    ]
    return pd.DataFrame(rows, columns=["code", "name", "scheme", "grp"], dtype=object)


def _drug(code: object, name: object, book: Codebook, index: RuleIndex) -> Memberships:
    written = normalise("atc", code) if isinstance(code, str) else ""
    classes = [written] if _ATC.fullmatch(written) else []
    if isinstance(name, str) and not (classes and len(written) == 7):
        named = atc_of_name(name, book.maps.get("name", {}))
        classes += [atc for atc in named if not classes or atc.startswith(written)]
        # A name may sharpen a truncated code: N05A with "lithium" is no antipsychotic.
        classes = [atc for atc in classes if atc != written] or classes
    found = {membership for atc in classes for membership in index.memberships("atc", atc)}
    return found | {_KNOWN} if classes else set()
