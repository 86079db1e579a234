"""Which files in a folder belong to which table, and which belong to none."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from scoring.errors import InputError
from scoring.reading import archives
from scoring.reading.engines import sqlite_file
from scoring.reading.settings import SETTINGS_FILE, Layout, Settings
from scoring.reading.tables import TABLES

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*(text + gz for text in (".csv", ".tsv", ".txt") for gz in ("", ".gz")), ".parquet", *WORKBOOKS)
# What operating systems, Excel and Spark leave beside data.
LITTER = re.compile(r"(?i)(^|/)(\.[^./]|~\$|__MACOSX/|_SUCCESS$|Thumbs\.db$|desktop\.ini$)")
SQLITE_ENDINGS = ("", "-wal", "-shm", "-journal")
ABOUT_STATUSES = re.compile(r"(?i)(?<![a-z])(deaths?|deceased|dead|opt(ed)?[-_ ]?outs?|ndoo)(?![a-z])")


class UnmappedError(InputError):
    """A table or column was not found under its expected name, which riskboard.toml can put right."""


@dataclass(frozen=True, order=True)
class InputFile:
    """A file in the extract's folder, one member of a zip there, or a table copied from a database."""

    on_disk: str
    member: str = ""
    copy: Path | None = None  # Where a database's table was put. `on_disk` is then only its name.

    @property
    def name(self) -> str:
        return f"{self.on_disk}/{self.member}" if self.member else self.on_disk

    @property
    def own_names(self) -> list[str]:
        """The paths by which a zip's member may name its table, shortest first and without the zip's name."""
        parts = self.member.replace("\\", "/").split("/")
        if "/" in self.on_disk or not self.member:
            return []
        return ["/".join(parts[first:]) for first in reversed(range(len(parts)))]

    def path(self, folder: Path, scratch: Path) -> Path:
        path = self.copy or folder / self.on_disk
        return archives.unpack(path, self.member, scratch) if self.member else path


Found = dict[str, list[tuple[InputFile, Layout]]]


def visible_files(folder: Path) -> dict[str, Path]:
    """By name within the folder, without hidden files, Excel's lock files or a site's code lists."""
    return {name: path for name, path in _files_in(folder).items() if not held_back(name)}


def input_files(folder: Path, ignored: Collection[str] = ()) -> list[InputFile]:
    """The folder's files, with each zip replaced by its members, less any that match an `ignored` pattern."""
    files = []
    for name in _files_in(folder):
        if not _matching([InputFile(name)], ignored):
            files += members_of(folder, name) or [InputFile(name)]
    left_out = set(_matching(files, ignored))
    return [file for file in files if file not in left_out]


def members_of(folder: Path, name: str) -> list[InputFile]:
    """Empty for a file that is no zip."""
    members = archives.members(folder / name) if archives.is_zip(name) else []
    return [InputFile(name, member) for member in members if not LITTER.search(member)]


def is_data(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_table(file: InputFile) -> bool:
    """Whether a file may hold a table. A readme.txt in a zip or subfolder does not."""
    return is_data(file.name) and not re.search(r"(?i)/read_?me[^/]*$", file.name)


def find_files(folder: Path, settings: Settings) -> Found:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds encounters.csv and the rest.")
    files = [file for file in input_files(folder, settings.ignore_files) if not held_back(file.name)]
    found: Found = {}
    for table in TABLES:
        found[table] = []
        for layout in settings.layouts_of(table):
            if layout.in_database:
                continue
            matched = [] if layout.files else [file for file in files if _table_of(file) == table]
            for pattern in layout.files:
                if not (hits := _matching(files, [pattern])):
                    raise InputError(
                        f"{SETTINGS_FILE} gives {pattern!r} for {table}, but no file in {folder} matches it."
                    )
                matched += hits
            found[table] += [(file, layout) for file in sorted(set(matched))]
    return found


def unread_files(folder: Path, settings: Settings) -> list[str]:
    """The files that no table reads. Raises InputError if one seems to list deaths or opt-outs."""
    read = {file for parts in find_files(folder, settings).values() for file, _ in parts}
    database = settings.database and sqlite_file(settings.database.url, folder)
    in_database = {Path(f"{database}{end}").resolve() for end in SQLITE_ENDINGS} if database else set()
    unread = [
        file.name
        for file in input_files(folder, settings.ignore_files)
        if file not in read
        and not file.name.startswith(("recipes/", "care_gaps/", "segments.toml"))
        and (folder / file.on_disk).resolve() not in in_database
    ]
    for name in unread:
        if is_data(name) and ABOUT_STATUSES.search(name):
            raise InputError(
                f"{name} seems to list deaths or opt-outs, but no table reads it. Rename it to "
                f"patients-{Path(name).name}, with the columns patient_id and death_date, deceased or "
                f'opted_out. To leave it out, add ignore_files = ["{name}"] at the top of {SETTINGS_FILE}.'
            )
    return unread


def _files_in(folder: Path) -> dict[str, Path]:
    """The folder's files by name, except settings, code lists, system litter and any workspace within it."""
    paths = {
        path.relative_to(folder).as_posix(): path for path in (*folder.glob("*"), *folder.glob("*/**/*"))
    }
    workspaces = [name.removesuffix("LIVE") for name in paths if name.endswith("/LIVE")]
    return {
        name: path
        for name, path in sorted(paths.items())
        if path.is_file()
        and name.lower() != SETTINGS_FILE
        and not name.startswith(("codes/", *workspaces))
        and not LITTER.search(name)
    }


def held_back(name: str) -> bool:
    """A leading underscore keeps a file or folder from being read, as it does in Spark."""
    return any(part.startswith("_") for part in name.split("/"))


def _matching(files: list[InputFile], patterns: Collection[str]) -> list[InputFile]:
    def matches(name: str) -> bool:
        return name in patterns or any(fnmatchcase(name.lower(), each.lower()) for each in patterns)

    return [
        file
        for file in files
        if any(map(matches, (file.name, *file.own_names))) or (is_table(file) and matches(file.on_disk))
    ]


def _table_of(file: InputFile) -> str | None:
    """The table that a file's name points to, as in Encounters 2018.xlsx or encounters/0001.parquet."""
    if not is_table(file):
        return None
    for name in (*file.own_names, file.name):
        for table in TABLES:
            singular = "diagnosis" if table == "diagnoses" else table[:-1]
            if re.match(rf"{table}(?![a-z])|{singular}[./]", name.lower()):
                return table
    return None
