"""riskboard.toml: how a site's own files, columns and values map to the input tables."""

import codecs
import tomllib
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, field_validator, model_validator

from scoring.errors import InputError
from scoring.reading.engines import engine_of
from scoring.reading.tables import ENROLLED, FEEDS, OBSERVATION_FEEDS, SCORES, TABLES, Table

SETTINGS_FILE = "riskboard.toml"

Text = Annotated[str, BeforeValidator(lambda v: v if isinstance(v, str | list | dict) else str(v).lower())]
Texts = Annotated[list[Text], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]

# For each way in which patient ids may differ, whether to ignore the difference or keep the people apart.
IdRules = dict[str, Literal["ignore", "keep"]]
ID_RULES = ("separators", "case", "leading_zeros", "decimal_zeros", "unmatched")


class Spelling(BaseModel):
    """How values are written: for the whole folder, or for one layout."""

    model_config = ConfigDict(extra="forbid")

    encoding: str | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    missing: Texts = []
    placeholder_dates: list[date] = []

    @field_validator("encoding")
    @classmethod
    def known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name} is not a text encoding") from None


class Layout(Spelling):
    files: Texts = []
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    columns: dict[str, Texts] = {}
    constants: dict[str, Text] = {}
    values: dict[str, dict[str, Text]] = {}
    date_formats: dict[str, str] = {}
    keep: dict[str, Texts] = {}
    drop: dict[str, Texts] = {}
    other_columns: bool = True
    ignore: Texts = []

    @property
    def in_database(self) -> bool:
        return self.table is not None or self.query is not None

    @model_validator(mode="after")
    def one_source(self) -> Self:
        if [bool(self.files or self.sheet), self.table is not None, self.query is not None].count(True) > 1:
            raise ValueError("give only one of files, table and query")
        return self


class Database(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str

    @field_validator("url")
    @classmethod
    def usable(cls, url: str) -> str:
        engine_of(url)
        return url


class Settings(Spelling):
    simulated: bool = False
    catchment: Texts = []
    unchanging_columns: Texts = []
    complete_to: dict[str, date] = {}
    layouts: dict[str, list[Layout]] = {}
    code_lists: Path | None = None
    ignore_files: Texts = []
    ids: IdRules = {}
    database: Database | None = None

    @field_validator("ids")
    @classmethod
    def known_rules(cls, rules: IdRules) -> IdRules:
        if unknown := set(rules) - set(ID_RULES):
            raise ValueError(f"{min(unknown)} is not one of {', '.join(ID_RULES)}")
        return rules

    @field_validator("complete_to", mode="before")
    @classmethod
    def by_feed(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return dict.fromkeys(FEEDS, value.date() if isinstance(value, datetime) else value)
        if unknown := set(value) - set(FEEDS):
            raise ValueError(f"{min(unknown)} is not a feed; the feeds are {', '.join(FEEDS)}")
        # The date of the observations table holds for each of its feeds that has none of its own.
        shared = dict.fromkeys(OBSERVATION_FEEDS, value["observations"]) if "observations" in value else {}
        return shared | value

    def layouts_of(self, table: str) -> list[Layout]:
        """The table's layouts, each falling back on the folder's spelling."""
        shared = {name: getattr(self, name) for name in Spelling.model_fields}
        layouts = []
        for layout in self.layouts.get(table) or [Layout()]:
            inherited = {name: value for name, value in shared.items() if name not in layout.model_fields_set}
            if layout.in_database:  # Its numbers have a point, however the folder's files write theirs.
                inherited.pop("decimal", None)
            layouts.append(layout.model_copy(update=inherited))
        return layouts


def settings_path(folder: Path) -> Path:
    in_any_case = "".join(f"[{letter}{letter.upper()}]" for letter in SETTINGS_FILE)
    return min(folder.glob(in_any_case), default=folder / SETTINGS_FILE)


def read_settings(folder: Path) -> Settings:
    path = settings_path(folder)
    try:
        written = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except (tomllib.TOMLDecodeError, UnicodeError, OSError) as error:
        raise InputError(
            f"{SETTINGS_FILE} cannot be read: {error}. It must be TOML, saved as UTF-8."
        ) from None
    tables = {**TABLES, SCORES.name: SCORES, ENROLLED.name: ENROLLED}
    layouts = {name: written.pop(name) for name in tables if name in written}
    try:
        settings = Settings(
            **{
                **written,
                "layouts": {name: v if isinstance(v, list) else [v] for name, v in layouts.items()},
                "code_lists": folder / "codes" if (folder / "codes").is_dir() else None,
            }
        )
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(part for part in first["loc"] if isinstance(part, str) and part != "layouts")
        why = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        why = why.removeprefix("Value error, ")
        if (
            len(first["loc"]) > 1
            and first["loc"][-1] in Settings.model_fields.keys() - Layout.model_fields.keys()
        ):
            why = "this belongs at the top of the file, above the first [table]"
        if where == "database.password":
            why = "take this out, and put it in the environment variable PGPASSWORD"
        raise InputError(f"{SETTINGS_FILE}, {where}: {why}. docs/data.md lists the settings.") from None
    for name, table_layouts in settings.layouts.items():
        for layout in table_layouts:
            _check_names(tables[name], layout)
    _check_database(settings)
    return settings


def _check_database(settings: Settings) -> None:
    using = [name for name, layouts in settings.layouts.items() if any(each.in_database for each in layouts)]
    for name, rows in {SCORES.name: "scores", ENROLLED.name: "enrolments"}.items():
        if name in using:
            raise InputError(
                f"{SETTINGS_FILE}: {rows} are read only from a file. Take out its table or query."
            )
    if using and not settings.database:
        raise InputError(
            f"{SETTINGS_FILE} gives a table or query for {using[0]}, but no database. "
            'Add [database] with url = "...", as docs/database.md describes.'
        )
    if settings.database and not using:
        raise InputError(
            f"{SETTINGS_FILE} gives a database, but nothing to read from it. "
            'Add table = "..." or query = "..." under [encounters] and each other table that it holds.'
        )


def _check_names(table: Table, layout: Layout) -> None:
    names = [column.name for column in table.columns]
    if table.name == "encounters":
        names.append("diagnosis")
    for name in (*layout.columns, *layout.constants, *layout.values, *layout.date_formats):
        if name not in names:
            raise InputError(
                f"{SETTINGS_FILE}: {table.name} has no column {name!r}. Put Riskboard's name on the left "
                f"and yours on the right. Its columns are {', '.join(names)}."
            )
