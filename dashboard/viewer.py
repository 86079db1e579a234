"""Who is looking, and which patients they have a right to."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from scoring.queries.scope import Scope

Role = Literal["gp", "hospital", "coordinator", "manager", "analyst", "admin"]

ROLES: dict[Role, str] = {
    "gp": "GP",
    "hospital": "Hospital clinician",
    "coordinator": "Care coordinator",
    "manager": "Manager",
    "analyst": "Analyst",
    "admin": "Administrator",
}
CLINICAL_ROLES: tuple[Role, ...] = ("gp", "hospital", "coordinator")


@dataclass(frozen=True)
class Viewer:
    """An account and its grants. Hashable, so that it can key a cache."""

    workspace: Path
    username: str
    name: str
    role: Role
    practices: frozenset[str] = frozenset()
    hospitals: frozenset[str] = frozenset()
    # For a site whose data names no practices or hospitals, or a team that covers them all.
    all_patients: bool = False
    # Their name in the patients table's usual_gp column. It picks a default view and grants nothing.
    usual_gp: str | None = None
    demo: bool = False
    # Each stands for the practices that the live run has in it.
    networks: frozenset[str] = frozenset()

    @property
    def is_clinician(self) -> bool:
        return self.role in CLINICAL_ROLES

    @property
    def scope(self) -> "Scope":
        """The patients they may see. A grant that the role cannot use counts for nothing."""
        from scoring.queries.scope import Scope

        if not self.is_clinician:
            return Scope()
        if self.role == "hospital":
            return Scope(hospitals=self.hospitals, everyone=self.all_patients)
        return Scope(practices=self.practices, networks=self.networks, everyone=self.all_patients)

    def require(self, *roles: Role) -> None:
        if self.role not in roles:
            raise PermissionError(f"This is not open to the role '{self.role}'.")
