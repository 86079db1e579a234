"""Which files in a folder belong to which table."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from scoring.errors import InputError
from scoring.reading.settings import SETTINGS_FILE, Layout, Settings
from scoring.reading.tables import TABLES

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*(text + gz for text in (".csv", ".tsv", ".txt") for gz in ("", ".gz")), ".parquet", *WORKBOOKS)


class UnmappedError(InputError):
    """A table or column was not found under its expected name, which riskboard.toml can put right."""


def visible_files(folder: Path) -> dict[str, Path]:
    """By name within the folder, without hidden files, Excel's lock files or a site's code lists."""
    paths = {path.relative_to(folder): path for path in (*folder.glob("*"), *folder.glob("*/**/*"))}
    return {
        name.as_posix(): path
        for name, path in sorted(paths.items())
        if path.is_file()
        and name.parts[0] not in ("codes", SETTINGS_FILE)
        and not any(part.startswith((".", "~$", "_")) for part in name.parts)
    }


def is_data(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def find_files(folder: Path, settings: Settings) -> dict[str, list[tuple[str, Layout]]]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds encounters.csv and the rest.")
    names = list(visible_files(folder))
    found: dict[str, list[tuple[str, Layout]]] = {}
    for table in TABLES:
        found[table] = []
        for layout in settings.layouts_of(table):
            matched = [] if layout.files else [n for n in names if is_data(n) and _named_after(n, table)]
            for pattern in layout.files:
                hits = [name for name in names if fnmatchcase(name.lower(), pattern.lower())]
                if not (hits := hits or [name for name in names if name == pattern]):
                    raise InputError(
                        f"{SETTINGS_FILE} gives {pattern!r} for {table}, but no file in {folder} matches it."
                    )
                matched += hits
            found[table] += [(name, layout) for name in sorted(set(matched))]
    return found


def _named_after(name: str, table: str) -> bool:
    """encounters.csv, Encounters 2018.xlsx, encounters_part2.csv.gz, encounters/0001.parquet."""
    singular = "diagnosis" if table == "diagnoses" else table[:-1]
    return re.match(rf"{table}(?![a-z])|{singular}[./]", name.lower()) is not None
