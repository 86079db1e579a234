"""The pages, and who is offered each. What a page may show is decided in `dashboard.access`."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import streamlit as st

from dashboard.viewer import Role


@dataclass(frozen=True)
class Page:
    title: str
    module: str
    needs_run: bool = True


# By path in the address. Each module in dashboard/pages has a `show()` function.
PAGES = {
    "lists": Page("Patient lists", "patient_lists"),
    "patient": Page("Patient", "patient"),
    "reviews": Page("Reviews", "reviews"),
    "performance": Page("Performance", "performance"),
    "regions": Page("Regions", "regions"),
    "population": Page("Population", "population"),
    "evaluation": Page("Did it help?", "evaluation"),
    "quality": Page("Data quality", "data_quality"),
    "accounts": Page("Accounts", "accounts", needs_run=False),
    "audit": Page("Audit log", "audit_log", needs_run=False),
}

# A role opens on its first page.
MENUS: dict[Role, tuple[str, ...]] = {
    "gp": ("lists", "patient", "reviews", "performance"),
    "hospital": ("lists", "patient", "reviews", "performance"),
    "coordinator": ("lists", "patient", "reviews", "performance", "regions", "population", "evaluation"),
    "manager": ("regions", "population", "evaluation", "performance"),
    "analyst": ("performance", "regions", "population", "evaluation", "quality"),
    "admin": ("accounts", "audit"),
}

# Two threads importing pandas or plotly at once can each see the other's half-made module.
_importing = threading.Lock()


def load_page(path: str) -> Callable[[], None]:
    with _importing:
        return import_module(f"dashboard.pages.{PAGES[path].module}").show


def streamlit_page(role: Role, path: str) -> st.Page:
    """The `st.Page` for a path, as `st.navigation`, `st.switch_page` and `st.page_link` need it."""
    return st.Page(
        lambda: load_page(path)(), title=PAGES[path].title, url_path=path, default=path == MENUS[role][0]
    )
