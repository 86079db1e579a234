"""What a run was asked to do."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path


@dataclass(frozen=True)
class Request:
    """What `riskboard score` was asked to do."""

    tables: Path
    workspace: Path
    as_of: date | None = None
    models: tuple[str, ...] = ()
    refit: bool = False
    models_from: Path | None = None
    accept_changes: bool = False
    engine: str = "duckdb"
    # The demo evaluates a sham, so that its "Did it help?" page has something to show.
    example_programme: bool = False
