"""The ways in which two forms of one patient id may differ, which the `ids` settings can ignore."""

from collections.abc import Collection, Mapping

WHOLE_DECIMAL = r"^(\d+)[.,]0+$"
# Each way in which two forms may differ: its description, and the SQL that removes it. Applied in order.
DIFFERENCES = {
    "decimal_zeros": ("a closing .0", rf"regexp_replace(ID, '{WHOLE_DECIMAL}', '\1')"),
    # The point in 123.0 is no separator, or that would be the same id as 1230. Nor is a minus sign.
    "separators": (
        "spaces or punctuation",
        r"regexp_replace(ID, '^(\d+[.,]0+)$|^(-)|[^\pL\pN]', '\1\2', 'g')",
    ),
    "case": ("letter case", "upper(ID)"),
    "leading_zeros": ("leading zeros", r"regexp_replace(ID, '^(\D*)0+(\d)', '\1\2')"),
}
# One system may well issue both 0123 and 123, or aB and Ab. None issues both 123.0 and 123.
CAN_TELL_PEOPLE_APART = {"case", "leading_zeros"}


def without(differences: Collection[str], column: str) -> str:
    """SQL for the id with these differences removed."""
    for name, (_, removal) in DIFFERENCES.items():
        if name in differences:
            column = removal.replace("ID", column)
    return column


def ignored(rules: Mapping[str, str]) -> list[str]:
    return [name for name in DIFFERENCES if rules.get(name) == "ignore"]
