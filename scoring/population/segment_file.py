"""Population segments as data: one TOML file, which a site may replace."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from assets import ASSETS
from scoring.criteria.files import place_of, read_toml, validated
from scoring.criteria.language import Criterion
from scoring.errors import InputError
from scoring.runs.segments import EVERYONE, UNPLACED

FILE_NAME = "segments.toml"
MOST_SEGMENTS = 30
UNPLACED_LABEL = "Cannot tell"


class SegmentRule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    id: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")
    label: str = Field(min_length=1, max_length=60)
    # Only the last segment may have none.
    criteria: tuple[Criterion, ...] = ()


class SegmentRules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str = "The segments are this site's own."
    segment: tuple[SegmentRule, ...] = Field(min_length=2, max_length=MOST_SEGMENTS)


def segments_path(*site_folders: Path) -> Path:
    """The file in force: the last of these folders' that exists, or else the shipped one."""
    paths = [folder / FILE_NAME for folder in (ASSETS, *site_folders)]
    return next(path for path in reversed(paths) if path.exists())


def read_segments(path: Path) -> SegmentRules:
    rules = validated(SegmentRules, read_toml(path), path)
    ids, labels = {EVERYONE, UNPLACED}, {"everyone", UNPLACED_LABEL.casefold()}
    for each in rules.segment:
        for name, taken in ((each.id, ids), (each.label, labels)):
            if name.casefold() in taken:
                raise InputError(f"{place_of(path, [name])}: '{name}' is already in use. Choose another.")
            taken.add(name.casefold())
    for each in rules.segment[:-1]:
        if not each.criteria:
            raise InputError(
                f"{place_of(path, [each.id])}: '{each.id}' has no criteria, so it would leave nobody for the "
                "segments after it. Give it some, or put it last."
            )
    return rules
