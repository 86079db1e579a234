"""What a run says about itself. It holds no patient data, and its notices no count of people."""

from collections.abc import Container
from datetime import date, datetime
from typing import Literal, Self

from pydantic import BaseModel

from scoring.models.outcome_key import OutcomeKey
from scoring.runs.coverage import Feed, Gap

FORMAT_VERSION = 2


class Frozen(BaseModel, frozen=True):
    """Never changed once made, so threads and caches can share it."""

    def updated(self, **changes: object) -> Self:
        """A copy with these fields replaced."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)}.")
        return self.model_copy(update=changes)


class InputInfo(BaseModel):
    """How to put one stored input into words."""

    label: str
    kind: str
    unit: str = ""
    family: str = ""
    # The feeds whose rows can change its value.
    feeds: list[str] = []
    phrase: str = ""
    absent: str = ""
    # Where an empty value means that nothing happened, rather than "not recorded", the words for that.
    never: str = ""


class FlowStep(BaseModel):
    label: str
    remaining: int


class Development(BaseModel):
    """How a model was fitted and where its performance figures come from."""

    design: Literal["later_period", "folds", "external", "supplied"]
    description: str
    training_index: date | None = None
    validation_index: date | None = None
    outcomes_to: date | None = None
    horizon_days: int | None = None
    flow: list[FlowStep] = []
    people: int = 0
    events: int = 0
    parameters: int = 0
    riley_minimum: int | None = None
    leavers: str = ""
    dropped_inputs: list[str] = []
    # A sentence on why they were dropped.
    left_out: str = ""
    notices: list[str] = []


class ModelEntry(Frozen, frozen=True):
    id: str
    title: str
    origin: Literal["records", "scores", "table"]
    as_of: date
    development: Development
    variant: str = ""
    study: str = ""
    description: str = ""
    population: str = ""
    paper: str = ""
    limits: list[str] = []
    # Models with the same key predict the same thing over the same horizon, so they can be compared.
    # None for scores from a file or a ready-made table.
    outcome_key: OutcomeKey | None = None
    horizon_months: int | None = None
    audience: Literal["gp", "hospital"] = "gp"
    cutoff: str = "top-5"
    featured: bool = True
    # One of Riskboard's own, which a list offers where it is reliably better.
    own_model: bool = False
    purpose: Literal["care", "planning", "sensitive"] = "care"
    cohort: list[str] = []
    inputs: list[str] = []
    # Models that are scored together share a file of inputs.
    inputs_file: str = "inputs"
    # Stored inputs that the list shows before each patient's reasons, such as their PaHS group.
    shown: list[str] = []
    # Wording for a model that brings its own inputs; the others use the manifest's.
    own_inputs: dict[str, InputInfo] = {}
    scored: int = 0
    has_outcomes: bool = False
    # Oldest first, ending at `as_of`. Back-filled dates were scored afterwards, by today's model.
    trend_dates: list[date] = []
    back_filled: list[date] = []
    # The list that "new" is measured against, and its run unless it was back-filled. Format 1 has neither.
    previous_list_date: date | None = None
    previous_list_run: str | None = None
    # Its stored reasons were chosen by format 1's rules, so pages work them out afresh.
    outdated_reasons: bool = False
    better_model: str | None = None
    notices: list[str] = []
    recipe_hash: str = ""
    model_hash: str = ""

    def with_notice(self, notice: str) -> Self:
        return self.updated(notices=[*self.notices, notice])

    @property
    def at_discharge(self) -> bool:
        """Whether it scores those who have just left hospital, as they were on that day."""
        return bool(self.outcome_key and self.outcome_key.at_discharge)

    @property
    def change_since(self) -> date | None:
        """The date that rising and falling are measured from."""
        return self.trend_dates[-2] if len(self.trend_dates) > 1 else None

    @property
    def new_since(self) -> date | None:
        return self.previous_list_date or self.change_since

    @property
    def stored_inputs(self) -> list[str]:
        return list(dict.fromkeys([*self.cohort, *self.inputs, *self.shown]))


class Unit(Frozen, frozen=True):
    """A practice or a hospital."""

    name: str
    region: str | None = None
    # Only a practice has one.
    network: str | None = None
    merged_into: str | None = None


class Manifest(Frozen, frozen=True):
    format_version: int = FORMAT_VERSION
    run_id: str = ""
    # The run that was live when this one was published. Trends follow this chain.
    previous_run: str | None = None
    # The whole chain, newest first, so that it can be followed past a run that has been deleted.
    earlier_runs: list[str] = []
    # True for a run of a past date, which was stored but not made live.
    stored_only: bool = False
    has_checksums: bool = False
    as_of: date
    published_at: datetime | None = None
    # False while the workspace holds only scores files and ready-made tables.
    from_records: bool = False
    simulated: bool = False
    models: dict[str, ModelEntry] = {}
    # Why each remaining model did not run.
    refused: dict[str, str] = {}
    # The events and people that a reason gives, for the dashboard to put under the small-number rule.
    too_few_events: dict[str, tuple[int, int]] = {}
    inputs: dict[str, InputInfo] = {}
    feeds: dict[str, Feed] = {}
    # Those that can touch today's risks. The data-quality report has the older ones too.
    gaps: list[Gap] = []
    provides: list[str] = []
    file_hashes: dict[str, str] = {}
    # The `ids` settings in force, which also hold for later files and for `forget`.
    id_rules: dict[str, Literal["ignore", "keep"]] = {}
    patients: int = 0
    regions: list[str] = []
    practices: dict[str, Unit] = {}
    hospitals: dict[str, Unit] = {}
    specialties: list[str] = []
    # The patients table's other columns that have few enough values to filter by.
    filters: dict[str, list[str]] = {}
    notices: list[str] = []

    def without_models(self, model_ids: Container[str | None]) -> Self:
        return self.updated(models={key: each for key, each in self.models.items() if key not in model_ids})

    @property
    def practice_networks(self) -> dict[str, str]:
        """The network of each practice that has one. A merged practice's patients are its successor's."""
        return {
            key: unit.network for key, unit in self.practices.items() if unit.network and not unit.merged_into
        }

    @property
    def networks(self) -> list[str]:
        return sorted(set(self.practice_networks.values()))

    def practices_in(self, networks: Container[str]) -> frozenset[str]:
        return frozenset(key for key, network in self.practice_networks.items() if network in networks)

    def current_practice(self, practice: str) -> str:
        """The practice that this one has become, through any mergers."""
        seen = set()
        while practice not in seen and (unit := self.practices.get(practice)) and unit.merged_into:
            seen.add(practice)
            practice = unit.merged_into
        return practice
