"""Finds which of a site's own codes a criterion selects, so that its SQL holds only a selection's number."""

import re
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa

from scoring.codes import icd
from scoring.codes.classify import translate_diagnoses, translate_drugs
from scoring.codes.codebook import Codebook
from scoring.codes.lists import load_codebook
from scoring.codes.notation import SHAPES
from scoring.codes.rules import Rule, RuleIndex, parse_rule
from scoring.codes.translate import Translation
from scoring.criteria.files import CriterionError, unknown_name
from scoring.criteria.language import Diagnosis, Medicine
from scoring.features.vocabulary import read_slots
from scoring.records.records import Records
from scoring.sql import is_among

# The code lists whose groups may be named, in the order in which a name is looked up.
LISTS = {"atc": ("care_gap", "drug"), "icd10": ("care_gap", "condition")}
ANY_TIME_DAYS = 100_000
CHEMICAL_CLASS_LENGTH = len("M01AX")
# ATC numbers combination products from 50, and N02AJ holds nothing else.
_COMBINATION = re.compile(r"\w{5}[5-9]\d|N02AJ\d\d")


@dataclass
class Selection:
    number: int
    system: str
    # The (list, group) pairs that it takes in, and that it leaves out.
    groups: list[tuple[str, str]]
    excepted_groups: list[tuple[str, str]]
    codes: list[Rule]
    reach_days: int = 0


class Selections:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._selections: dict[tuple[str, tuple[str, ...]], Selection] = {}
        self._never_done: dict[frozenset[str], bool] = {}

    @cached_property
    def book(self) -> Codebook:
        return load_codebook(self._records.settings.code_lists, self._records.licensed)

    @cached_property
    def labels(self) -> dict[str, str]:
        lists = ("condition", "drug", "care_gap")
        return {key: group.label for name in lists for key, group in self.book.groups[name].items()}

    @property
    def medicine_labels(self) -> dict[str, str]:
        return {key: self.labels[key] for key in self._group_names["atc"]}

    def of(self, leaf: Medicine | Diagnosis, reach_days: int | None = 0) -> Selection:
        """The leaf's selection of codes, with its reach extended to `reach_days`. None means any time."""
        key = ("atc", leaf.medicine) if isinstance(leaf, Medicine) else ("icd10", leaf.diagnosis)
        if key not in self._selections:
            self._selections[key] = self._parsed(*key)
        selection = self._selections[key]
        selection.reach_days = max(selection.reach_days, ANY_TIME_DAYS if reach_days is None else reach_days)
        return selection

    def only_other_tests(self, tests: frozenset[str], panels: frozenset[str]) -> bool:
        """Whether the records hold tests of these panels, but never one of these tests."""
        if tests & self._records.provides or panels - self._records.provides:
            return False
        # The records provide only the tests that have values, but one without a value was still done.
        if tests not in self._never_done:
            done = self._query(f"SELECT 1 FROM observations WHERE {is_among('name', tests)} LIMIT 1")
            self._never_done[tests] = done.empty
        return self._never_done[tests]

    @property
    def state(self) -> list[int]:
        """A value that changes whenever the lookup tables need to be rebuilt."""
        return [selection.reach_days for selection in self._selections.values()]

    def tables(self) -> dict[str, pa.Table]:
        drugs = [row for each in self._in("atc") for row in self._drug_rows(each)]
        diagnoses = [
            (code_id, each.number, each.reach_days)
            for each in self._in("icd10")
            for code_id in self.diagnosis_ids(each)
        ]
        columns = {"code_id": "int32", "selection": "int32", "reach_days": "int32"}
        drug_columns = columns | {"certain": "bool", "ingredient": "string"}
        with self._records.con.cursor() as cursor:
            cursor.register("drugs", pd.DataFrame(drugs, columns=list(drug_columns)).astype(drug_columns))
            cursor.register("chosen", pd.DataFrame(diagnoses, columns=list(columns)).astype(columns))
            return {
                "selected_drugs": cursor.sql(
                    "SELECT drugs.*, system, code, name FROM drugs JOIN drug_codes USING (code_id)"
                ).to_arrow_table(),
                "selected_diagnoses": cursor.sql(
                    "SELECT chosen.*, system, code, term_id FROM chosen JOIN diagnosis_codes USING (code_id)"
                ).to_arrow_table(),
            }

    def diagnosis_ids(self, selection: Selection) -> set[int]:
        """The `code_id`s of the table diagnosis_codes that it selects."""
        found = {code_id for group in selection.groups for code_id in self._grouped.get(group, ())}
        index = RuleIndex(selection.codes)
        exceptions = RuleIndex(rule._replace(excludes=False) for rule in selection.codes if rule.excludes)
        for target, code_ids in self._by_icd10.items() if selection.codes else ():
            if index.memberships("icd10", target):
                found.update(code_ids)
            elif exceptions.memberships("icd10", target):
                found.difference_update(code_ids)
        return found.difference(*(self._grouped.get(group, ()) for group in selection.excepted_groups))

    def _in(self, system: str) -> list[Selection]:
        return [each for each in self._selections.values() if each.system == system]

    def _parsed(self, system: str, selectors: tuple[str, ...]) -> Selection:
        selection = Selection(len(self._selections), system, [], [], [])
        known = self._group_names[system]
        for text in selectors:
            name = text.removeprefix("!")
            rule = parse_rule("", "", system, text)
            if name in known:
                (selection.groups if name == text else selection.excepted_groups).append((known[name], name))
            elif all(_is_code(system, end) for end in (rule.first, rule.last)):
                if rule.first[: len(rule.last)] > rule.last:
                    raise CriterionError(text, f"The range {name} runs backwards.")
                selection.codes.append(rule)
            else:
                what = "ATC code or group of medicines" if system == "atc" else "ICD-10 code or condition"
                raise CriterionError(text, str(unknown_name(name, what, known)))
        if all(text.startswith("!") for text in selectors):
            raise CriterionError(selectors[0], "An exception needs a code or a group to be excepted from.")
        return selection

    @cached_property
    def _group_names(self) -> dict[str, dict[str, str]]:
        """By system, the list that holds each group. The care_gap list has groups of both kinds."""
        of_medicines = {
            rule.group for rule in self.book.rules if (rule.scheme, rule.system) == ("care_gap", "atc")
        }
        return {
            system: {
                key: name
                for name in reversed(lists)
                for key in self.book.groups[name]
                if name != "care_gap" or (key in of_medicines) == (system == "atc")
            }
            for system, lists in LISTS.items()
        }

    @cached_property
    def _grouped(self) -> dict[tuple[str, str], list[int]]:
        slots = read_slots(self._records.settings.code_lists)
        names = {slot.number: (name, slot.key) for name in LISTS["icd10"] for slot in slots[name]}
        rows = self._query("SELECT slot, code_id FROM code_groups SEMI JOIN diagnosis_codes USING (code_id)")
        found = rows[rows["slot"].isin(names)].groupby("slot")["code_id"].agg(list)
        return {names[slot]: code_ids for slot, code_ids in zip(found.index, found, strict=True)}

    @cached_property
    def _by_icd10(self) -> dict[str, list[int]]:
        codes = self._query("FROM diagnosis_codes LEFT JOIN terms USING (term_id)")
        return _by_target(codes["code_id"], translate_diagnoses(codes, self.book))

    @cached_property
    def _by_atc(self) -> dict[str, list[int]]:
        codes = self._query("FROM drug_codes")
        return _by_target(codes["code_id"], translate_drugs(codes, self.book))

    def _drug_rows(self, selection: Selection) -> list[tuple[int, int, int, bool, str]]:
        """The lookup rows for the drugs that a selection includes, or may include.

        A code such as A02B can be too short to tell, and its row is then not `certain`.
        """
        named = {*selection.groups, *selection.excepted_groups}
        rules = [
            rule for rule in self.book.rules if (rule.scheme, rule.group) in named and rule.system == "atc"
        ]
        rules += selection.codes
        exceptions = [
            rule for rule in rules if rule.excludes or (rule.scheme, rule.group) in selection.excepted_groups
        ]
        inclusions = [rule for rule in rules if rule not in exceptions]
        index = RuleIndex(rules)
        rows = []
        for atc, code_ids in self._by_atc.items():
            held = index.memberships("atc", atc)
            excepted = not held.isdisjoint(selection.excepted_groups) or (
                ("", "") not in held and any(rule.excludes and rule.covers(atc) for rule in selection.codes)
            )
            selected = bool(held) and not excepted
            if selected:
                # M01AX may be glucosamine, but M01A nearly always means an NSAID.
                in_doubt = len(atc) == CHEMICAL_CLASS_LENGTH and _may_hide(atc, exceptions)
            else:
                in_doubt = not excepted and _may_hide(atc, inclusions)
            if selected or in_doubt:
                rows += [
                    (each, selection.number, selection.reach_days, not in_doubt, atc) for each in code_ids
                ]
        return rows

    def _query(self, sql: str) -> pd.DataFrame:
        with self._records.con.cursor() as cursor:
            return cursor.sql(sql).df()


def _by_target(code_ids: pd.Series, translations: list[Translation | None]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for code_id, translation in zip(code_ids, translations, strict=True):
        for target in translation.targets if translation else ():
            found.setdefault(target, []).append(code_id)
    return found


def _may_hide(atc: str, rules: list[Rule]) -> bool:
    """Whether a class's code could stand for one of these. It is not taken to hide a combination product."""
    return any(
        rule.first.startswith(atc) and rule.first != atc and not _COMBINATION.fullmatch(rule.first)
        for rule in rules
    )


def _is_code(system: str, code: str) -> bool:
    if not re.fullmatch(SHAPES[system], code):
        return False
    return system == "atc" or len(code) < 3 or icd.complete_icd10(code[:3]) is not None
