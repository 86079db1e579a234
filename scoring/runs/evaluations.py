"""A programme's evaluation as a run stores it. It holds totals only, and names no patient."""

from datetime import date
from typing import TYPE_CHECKING, Literal

from pydantic import Field, TypeAdapter

from scoring.runs.manifest import Frozen
from scoring.runs.run_files import EVALUATIONS

if TYPE_CHECKING:
    from scoring.runs.run import Run

# No estimate is given if the absolute standardised differences pass either limit.
MOST_MEAN_DIFFERENCE, MOST_DIFFERENCE = 0.1, 0.25
# The fall that "the number needed" would detect, four times in five.
FALL_TO_DETECT = 0.2
MAIN_OUTCOME = "emergency_admissions"

Finding = Literal[
    "lower",
    "higher",
    "no_clear_difference",
    "too_few",
    "poor_balance",
    "controls_enrolled",
    "not_recorded",
]


class Balance(Frozen, frozen=True):
    """One thing that was matched on. The means are shares if it is a flag, and the controls' is weighted."""

    label: str
    is_flag: bool
    enrolled: float
    controls: float
    difference: float
    # How many different people have a value other than zero, for the small-number rule.
    enrolled_with_any: int
    controls_with_any: int


class Events(Frozen, frozen=True):
    """One group's events in a period. The controls' total and years are weighted to the enrolled group."""

    total: float = 0
    years: float = 0
    people: int = 0
    people_with_any: int = 0

    @property
    def rate(self) -> float:
        """For each 100 people in a year."""
        return 100 * self.total / self.years if self.years else float("nan")


class Quarter(Frozen, frozen=True):
    """Quarter -1 ends on the day of enrolment, and quarter 1 begins on the day after."""

    number: int
    enrolled: Events
    controls: Events


class Effect(Frozen, frozen=True):
    """What followed enrolment, for one outcome. Without an estimate, `finding` says why."""

    outcome: str
    label: str
    finding: Finding
    enrolled: Events = Events()
    controls: Events = Events()
    rate_ratio: float | None = None
    low: float | None = None
    high: float | None = None
    enrolled_needed: int | None = None
    trend: list[Quarter] = Field(default_factory=list)


class SetAside(Frozen, frozen=True):
    reason: str
    count: int
    # Where a file has the first of them. It is told to whoever gave the file, and is never stored.
    first_row: int | None = Field(default=None, exclude=True)


class Evaluation(Frozen, frozen=True):
    name: str
    # The review action that enrolled people, or None if a file did.
    action: str | None = None
    as_of: date
    first_enrolled: date
    last_enrolled: date
    enrolled: int
    controls: int
    set_aside: list[SetAside]
    # The title of the model whose risks were matched on, if any predates enrolment.
    risk_model: str | None
    # The share of the enrolled who had under a year of records before enrolment.
    short_history_share: float
    # The share of the controls' follow-up that came after they were enrolled themselves.
    controls_enrolled_share: float
    balance: list[Balance]
    effects: list[Effect]

    def effect(self, outcome: str) -> Effect:
        return next(each for each in self.effects if each.outcome == outcome)


def mean_difference(balance: list[Balance]) -> float:
    return sum(abs(row.difference) for row in balance) / max(len(balance), 1)


def largest_difference(balance: list[Balance]) -> float:
    return max((abs(row.difference) for row in balance), default=0)


def is_balanced(balance: list[Balance]) -> bool:
    return mean_difference(balance) <= MOST_MEAN_DIFFERENCE and largest_difference(balance) <= MOST_DIFFERENCE


STORED = TypeAdapter(list[Evaluation])


def evaluations_of(run: "Run") -> dict[str, Evaluation]:
    """By name."""
    path = run.file(EVALUATIONS)
    return {each.name: each for each in STORED.validate_json(path.read_bytes())} if path.exists() else {}
