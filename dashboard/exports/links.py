"""Exports. A page asks for a link; following it checks the viewer again and is recorded.

Streamlit's own downloads are served to anyone who has their address, so they are switched off.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from secrets import token_bytes
from typing import TYPE_CHECKING, Any, Literal

from dashboard.accounts.sealing import seal, unseal
from dashboard.charts.exhibit import Exhibit
from dashboard.viewer import Viewer

if TYPE_CHECKING:
    import pandas as pd

Format = Literal["csv", "xlsx", "html"]
FORMATS: dict[Format, str] = {"csv": "CSV", "xlsx": "Excel", "html": "Print"}


@dataclass(frozen=True)
class Export:
    title: str
    table: "pd.DataFrame"
    # For the audit log: everyone in the export, and what it was. Nothing about a patient in `detail`.
    patient_ids: Sequence[str] = ()
    detail: str = ""
    # Lines under the title, and further tables by heading. A CSV file holds the main table alone.
    notes: Sequence[str] = ()
    sections: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    # On paper alone, after those: each with its title, reading, chart and table.
    exhibits: Sequence[Exhibit] = ()


Exporter = Callable[[Viewer, Mapping[str, Any]], Export]

EXPORTERS: dict[str, Exporter] = {}
# Links reach browser histories and proxy logs, so their parameters are encrypted. They lapse at a restart.
_key = token_bytes(32)


def exporter(name: str) -> Callable[[Exporter], Exporter]:
    """Register a function of (viewer, parameters). It raises PermissionError to refuse."""

    def register(function: Exporter) -> Exporter:
        EXPORTERS[name] = function
        return function

    return register


def export_link(viewer: Viewer, name: str, file_format: Format, parameters: Mapping[str, Any]) -> str:
    """An address that works for this account alone. The parameters travel as JSON."""
    sealed = seal(_key, viewer, name, json.dumps(dict(parameters)).encode())
    return f"/export/{name}.{file_format}?request={sealed}"


def build_export(viewer: Viewer, name: str, request: str) -> Export:
    opened = unseal(_key, viewer, name, request)
    return EXPORTERS[name](viewer, json.loads(opened))
