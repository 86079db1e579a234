"""The shipped code lists, with a site's own laid over them."""

from functools import cache
from pathlib import Path

from scoring.codes.ccs import ccs_groups
from scoring.codes.codebook import Codebook, Group, Licensed
from scoring.codes.rules import Rule, parse_rule
from scoring.codes.shipped import read_rows
from scoring.codes.site import apply_site

_LISTS = (
    "charlson",
    "elixhauser",
    "condition",
    "frailty",
    "pahs",
    "diagnosis_type",
    "drug",
    "syndrome",
    "care_gap",
)


def groups(site: Path | None = None) -> dict[str, dict[str, Group]]:
    return load_codebook(site).groups


def load_codebook(site: Path | None, licensed: Licensed | None = None) -> Codebook:
    shipped = _shipped()
    book = Codebook(
        groups={scheme: dict(members) for scheme, members in shipped.groups.items()},
        rules=list(shipped.rules),
        complete=set(shipped.complete),
    )
    if licensed:
        book.licensed, book.licensed_by_situation = licensed.usual, licensed.by_situation
    if site:
        apply_site(book, site)
    return book


@cache
def _shipped() -> Codebook:
    """Parsed once, as a run asks for the codebook many times. Each caller is given a copy."""
    book = Codebook()
    for scheme in _LISTS:
        for row in read_rows(f"lists/{scheme}"):
            _add_row(book, scheme, row)
    book.groups["ccs"] = {
        number: Group(label, tags=frozenset([kind])) for number, (label, kind) in ccs_groups().items()
    }
    return book


def _add_row(book: Codebook, scheme: str, row: dict[str, str]) -> None:
    key = row["group"]
    book.groups.setdefault(scheme, {})[key] = Group(
        row["label"],
        float(row.get("weight", 1)),
        frozenset(row.get("tags", "").split()),
        row.get("superseded_by") or None,
    )
    for system in ("icd10", "icd9", "atc"):
        book.rules += [parse_rule(scheme, key, system, text) for text in row.get(system, "").split()]
    if "icd9" in row:
        book.complete.add((scheme, "icd9"))
    if "regex" in row:
        book.rules.append(Rule(scheme, key, "regex", row["regex"], row["regex"]))
