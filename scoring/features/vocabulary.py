"""Classifies each distinct code once, into small tables that the views join, and counts the unknown."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from scoring.codes.classify import classify_diagnoses, classify_drugs, medicines_of
from scoring.codes.complaints import classify_complaints
from scoring.codes.lists import groups, load_codebook
from scoring.codes.translate import Source
from scoring.features.views import DIAGNOSIS_SETTING, HOSPITAL_SETTINGS
from scoring.records.records import Records

VOCABULARIES = {
    "icd10": "ICD-10",
    "icd9": "ICD-9",
    "sks": "SKS",
    "icpc1": "ICPC-1",
    "icpc2": "ICPC-2",
    "read2": "Read",
    "ctv3": "CTV3",
    "snomed": "SNOMED",
    "local": "Local codes",
}
UNMAPPED_SHARE = 0.5
# A few stray rows in a mapped vocabulary do not make up for all the others.
LEAST_MAPPED_SHARE = 0.01
LEAST_DESCRIBED_SHARE = 0.1
NOTICE_SHARE = 0.1
ATC = r"(?i)[A-Z]\d\d[A-Z]"

_TYPES = {
    **dict.fromkeys(["code_id", "term_id", "medicine_id", "slot", "ccs_slot"], pa.int32()),
    **dict.fromkeys(["system", "code", "name", "scheme", "complaint", "grp", "label"], pa.string()),
    **dict.fromkeys(
        ["known", "described", "lasting", "acute", "preventable", "major", "mental_health"], pa.bool_()
    ),
    "weight": pa.float64(),
}


@dataclass(frozen=True)
class Slot:
    """A code group, numbered so that SQL never has to quote a site's text."""

    number: int
    key: str
    label: str
    weight: float
    tags: frozenset[str]
    superseded_by: str | None


@dataclass(frozen=True)
class Vocabulary:
    slots: dict[str, list[Slot]]
    tables: dict[str, pa.Table]
    coverage: list[dict[str, Any]]
    unmapped: frozenset[str]  # of diagnoses, gp_diagnoses and prescriptions
    hospital_tied: bool  # whether any diagnosis is known to come from hospital care
    notices: list[str]


def read_slots(site: Path | None) -> dict[str, list[Slot]]:
    slots: dict[str, list[Slot]] = {}
    for scheme, listed in groups(site).items():
        first = sum(map(len, slots.values()))
        slots[scheme] = [
            Slot(number, key, group.label, group.weight, group.tags, group.superseded_by)
            for number, (key, group) in enumerate(listed.items(), first)
        ]
    return slots


def read_vocabulary(records: Records) -> Vocabulary:
    site = records.settings.code_lists
    slots = read_slots(site)
    facts = pd.DataFrame(
        [
            (
                scheme,
                slot.key,
                slot.number,
                slot.label,
                slot.weight,
                "major" in slot.tags,
                "mental_health" in slot.tags,
            )
            for scheme in slots
            for slot in slots[scheme]
        ],
        columns=["scheme", "grp", "slot", "label", "weight", "major", "mental_health"],
    )
    numbers = facts[["scheme", "grp", "slot"]]
    diagnoses, diagnosis_groups = _diagnoses(records, numbers)
    drugs, drug_groups = _drugs(records, numbers, first_id=len(diagnoses))
    texts = records.con.sql(
        "SELECT DISTINCT complaint FROM contacts WHERE setting = 'ed' AND complaint IS NOT NULL"
    )
    complaints = classify_complaints(texts.df()["complaint"].tolist(), site).astype({"grp": object})
    complaints = complaints.merge(numbers[numbers["scheme"] == "syndrome"], on="grp").drop_duplicates()
    tables = {
        "group_facts": _table(facts, "slot grp label weight major mental_health"),
        "diagnosis_codes": _table(
            diagnoses, "system code term_id code_id known described ccs_slot lasting acute preventable"
        ),
        "drug_codes": _table(drugs, "system code name code_id known medicine_id"),
        "code_groups": pa.concat_tables(
            _table(memberships, "code_id scheme slot") for memberships in (diagnosis_groups, drug_groups)
        ),
        "complaint_groups": _table(complaints, "complaint slot"),
    }
    coverage = [
        _coverage(VOCABULARIES.get(str(system), str(system)), codes, codes["code"])
        for system, codes in diagnoses.groupby("system")
    ]
    if len(drugs):
        # A drug's name is free text, which could hold anything, so only codes are quoted.
        coverage.append(_coverage("Medicines", drugs, drugs["code"]))
    # Each vocabulary is judged alone, so that adding rows in one that has no map costs no inputs.
    mapped = diagnoses.groupby("system").filter(lambda codes: not _mostly_unknown(codes))
    lost = {
        "diagnoses": len(diagnoses) and mapped["uses"].sum() < LEAST_MAPPED_SHARE * diagnoses["uses"].sum(),
        "gp_diagnoses": diagnoses["gp_uses"].any()
        and mapped["gp_uses"].sum() <= LEAST_MAPPED_SHARE * diagnoses["gp_uses"].sum(),
        "prescriptions": len(drugs)
        and all(_mostly_unknown(codes) for _, codes in drugs.groupby(drugs["code"].str.match(ATC))),
    }
    unmapped = frozenset(name for name, is_lost in lost.items() if is_lost)
    hospital_tied = bool(diagnoses.loc[diagnoses["known"], "hospital_uses"].sum())
    return Vocabulary(slots, tables, coverage, unmapped, hospital_tied, _notices(coverage, unmapped))


def _mostly_unknown(codes: pd.DataFrame) -> bool:
    # Most of a GP record is readings and paperwork, which no rule describes. That loses no diagnosis.
    if (
        "described" in codes
        and codes.loc[codes["described"], "uses"].sum() > LEAST_DESCRIBED_SHARE * codes["uses"].sum()
    ):
        return False
    return codes.loc[~codes["known"], "uses"].sum() > UNMAPPED_SHARE * codes["uses"].sum()


def _diagnoses(records: Records, numbers: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    codes = records.con.sql(f"""
        FROM (SELECT system, code, term_id, count(*) AS uses,
                     count(CASE WHEN {DIAGNOSIS_SETTING} = 'gp' THEN 1 END) AS gp_uses,
                     count(CASE WHEN setting IN {HOSPITAL_SETTINGS} THEN 1 END) AS hospital_uses
              FROM diagnoses GROUP BY system, code, term_id)
        LEFT JOIN terms USING (term_id) ORDER BY system, code, term_id""").df()
    codes["code_id"] = range(len(codes))
    found = classify_diagnoses(
        codes[["code_id", "system", "code", "term", "situation"]],
        records.settings.code_lists,
        records.licensed,
    )

    def among(scheme: str, prefixes: str | tuple[str, ...]) -> pd.Series:
        rows = found[found["scheme"] == scheme]
        return codes["code_id"].isin(rows.loc[rows["grp"].str.startswith(prefixes), "code_id"])

    codes["known"] = among("known", "known")
    codes["described"] = codes["code_id"].isin(found.loc[found["source"] == Source.DESCRIPTION, "code_id"])
    codes["lasting"] = among("ccs_class", ("chronic", "oncological"))
    codes["acute"] = among("ccs_class", "acute")
    codes["preventable"] = among("pahs", "preventable_")
    memberships = found.merge(numbers, on=["scheme", "grp"])
    ccs = memberships[memberships["scheme"] == "ccs"].groupby("code_id")["slot"].min()
    codes["ccs_slot"] = codes["code_id"].map(ccs)
    return codes, memberships


def _drugs(records: Records, numbers: pd.DataFrame, first_id: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    codes = records.con.sql("""
        SELECT coalesce(system, '') AS system, coalesce(code, '') AS code, coalesce(name, '') AS name,
               count(*) AS uses
        FROM prescriptions GROUP BY ALL ORDER BY code, name, system""").df()
    book = load_codebook(records.settings.code_lists, records.licensed)
    codes["medicine_id"] = pd.factorize(pd.Series(medicines_of(codes, book), dtype=object))[0] + 1
    codes["code_id"] = range(first_id, first_id + len(codes))
    found = classify_drugs(
        codes[["code_id", "system", "code", "name"]], records.settings.code_lists, records.licensed
    )
    codes["known"] = codes["code_id"].isin(found.loc[found["scheme"] == "known", "code_id"])
    return codes, found.merge(numbers, on=["scheme", "grp"])


def _table(frame: pd.DataFrame, columns: str) -> pa.Table:
    return pa.table({name: pa.array(frame[name], _TYPES[name], from_pandas=True) for name in columns.split()})


def _coverage(vocabulary: str, codes: pd.DataFrame, shown: pd.Series) -> dict[str, Any]:
    unknown = codes[~codes["known"]]
    commonest = unknown["uses"].groupby(shown).sum().drop("", errors="ignore").nlargest(10)
    return {
        "vocabulary": vocabulary,
        "rows": int(codes["uses"].sum()),
        "unrecognised": int(unknown["uses"].sum()),
        "commonest_unknown": commonest.index.tolist(),
        "commonest_rows": commonest.tolist(),
    }


def _notices(coverage: list[dict[str, Any]], unmapped: frozenset[str]) -> list[str]:
    notices = [
        f"{entry['vocabulary']}: {entry['unrecognised'] / entry['rows']:.0%} of rows have a code that no "
        "list recognises, so what they record is not counted. Give each code's description, or add a map "
        "in the tables' codes folder."
        for entry in coverage
        if entry["unrecognised"] > NOTICE_SHARE * entry["rows"]
    ]
    notices += [
        f"Most {table} are not recognised, so every input that rests on them is left out."
        for table in ("diagnoses", "prescriptions")
        if table in unmapped
    ]
    return notices
