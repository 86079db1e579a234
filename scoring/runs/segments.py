"""A run's population segments: the names of their files, and what their totals mean."""

from datetime import date
from functools import lru_cache

from pydantic import BaseModel

from scoring.runs.run import Run

# People, and their use of care, for each region, practice and segment. Neither file names a patient.
PEOPLE, USE, DEFINITIONS = "segment_people", "segment_use", "segments.json"
# The segment of those whom the records cannot place, and the id that stands for all segments together.
UNPLACED, EVERYONE = "unplaced", "all"


class Segment(BaseModel, frozen=True):
    id: str
    label: str
    definition: str
    # What the site's records lack for this segment, as a sentence. Empty if they lack nothing.
    not_checked: str = ""


class Measure(BaseModel, frozen=True):
    """One kind of use of care, and the days on which it was counted."""

    id: str
    label: str
    is_cost: bool = False
    feeds: tuple[str, ...]
    first: date
    last: date
    # Days between those two that were passed over, as the whole site's records are incomplete.
    days_skipped: int = 0
    # By segment, the variance of a total over its mean. It is over 1 as some people use far more than others.
    dispersion: dict[str, float] = {}


class Segmentation(BaseModel, frozen=True):
    source: str
    # In order of precedence.
    segments: list[Segment]
    measures: list[Measure]
    # A sentence for each measure that these records cannot give.
    not_measured: list[str]
    # Which of age and sex the records have, to standardise for.
    standardised_for: list[str]


@lru_cache(maxsize=16)
def segmentation_of(run: Run) -> Segmentation | None:
    """None for a run of scores files, or one from before there were segments."""
    path = run.file(DEFINITIONS)
    return Segmentation.model_validate_json(path.read_bytes()) if path.exists() else None
