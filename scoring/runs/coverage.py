"""Which days each feed covers, for the whole site and for each practice and hospital. It names no patient."""

from collections.abc import Collection
from datetime import date
from typing import Literal

from pydantic import BaseModel

from scoring.dates import add_months

PlaceType = Literal["site", "practice", "hospital"]
# A dip is a site-wide spell of unusually little care, as in a pandemic. In the others, rows are missing.
GapKind = Literal["never", "late_start", "hole", "stopped", "dip"]

# A gap that ended longer ago than this is behind the look-backs that move a risk much.
MONTHS_THAT_MATTER = 24


class Feed(BaseModel):
    first: date
    complete_to: date
    rows: int
    declared: bool

    @property
    def days(self) -> int:
        return (self.complete_to - self.first).days + 1


class Catchment(BaseModel, frozen=True):
    """Where a hospital's patients come from. The regions stand in for people who have no practice."""

    practices: tuple[str, ...] = ()
    # "" is the region of those who have none.
    regions: tuple[str, ...] = ()


class Gap(BaseModel, frozen=True):
    """Days, `first` and `last` included, on which one feed's records at one place are incomplete."""

    kind: GapKind
    feed: str
    place_type: PlaceType = "site"
    place_id: str = ""
    first: date
    last: date
    # The share of the usual rows that are not there.
    missing_share: float = 1.0
    # Set if the rows are there but this column of theirs, which is usually filled, is blank.
    column: str | None = None
    # Set if the column is one test, which is missing while the rest of the feed goes on.
    in_one_test: bool = False
    catchment: Catchment = Catchment()

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def is_lag(self) -> bool:
        """Whether it is only the time since its feed's `complete_to`."""
        return self.place_type == "site" and self.kind == "stopped" and not self.column

    @property
    def test(self) -> str | None:
        """The key of the test, if the gap is in one test alone."""
        return self.column if self.in_one_test else None

    def touches(self, practices: Collection[str | None], hospitals: Collection[str]) -> bool:
        """Whether it bears on the patients of any of these places."""
        if self.place_type == "hospital":
            return self.place_id in hospitals or any(each in practices for each in self.catchment.practices)
        return self.place_type == "site" or self.place_id in practices

    def days_within(self, first: date, last: date) -> int:
        return max(0, (min(self.last, last) - max(self.first, first)).days + 1)


def recent(gaps: list[Gap], as_of: date) -> list[Gap]:
    """The gaps worth a warning. A test that the whole site gave up long ago is like one that it never had."""
    since = add_months(as_of, -MONTHS_THAT_MATTER)

    def given_up(gap: Gap) -> bool:
        return bool(gap.test) and (gap.place_type, gap.kind) == ("site", "stopped") and gap.first <= since

    return [gap for gap in gaps if gap.last > since and not given_up(gap)]


class Activity(BaseModel):
    """One feed's rows at one place, in each of `Coverage.months`."""

    place_type: PlaceType
    place_id: str
    feed: str
    counts: list[int]
    # Set while rows that an earlier extract had are missing: the most that each month has ever had.
    highest_counts: list[int] | None = None


class Coverage(BaseModel):
    as_of: date
    feeds: dict[str, Feed] = {}
    gaps: list[Gap] = []
    # Site-wide months with fewer rows than the last run had, but not few enough to be a gap. They stop a run.
    losses: list[Gap] = []
    # The people in the extract, and those whom each practice has ever had.
    people: int = 0
    people_by_practice: dict[str, int] = {}
    # The first day of each month.
    months: list[date] = []
    activity: list[Activity] = []
    # By hospital.
    catchments: dict[str, Catchment] = {}
