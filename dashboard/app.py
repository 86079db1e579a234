"""The shell around every page: the menu, and which data is on screen."""

from datetime import date

import streamlit as st

from dashboard.access.nightly import nightly_problems
from dashboard.published import unknown_grants, was_withdrawn
from dashboard.site import Site
from dashboard.ui.components import begin_page
from dashboard.ui.context import begin_script_run, current_viewer
from dashboard.ui.markdown import escape
from dashboard.ui.navigation import MENUS, PAGES, streamlit_page
from scoring.errors import DamagedError
from scoring.runs.manifest import Manifest

STALE_DAYS = 45


def show(site: Site) -> None:
    run = begin_script_run(site)
    begin_page()
    viewer = current_viewer()
    role = viewer.role
    page = st.navigation([streamlit_page(role, path) for path in MENUS[role]], position="top")
    st.set_page_config(page_title=f"{page.title} · Riskboard", layout="wide")
    if run:
        st.html(f'<p id="run-status">{run_status(run.manifest, date.today())}</p>')
    if problems := nightly_problems(viewer):
        st.error(" ".join(problems))
    if run and (unknown := unknown_grants(viewer, run)):
        granted = escape(", ".join(unknown))
        st.warning(f"You are granted {granted}, which is not in the records. Tell your administrator.")
    if run or not PAGES[page.url_path or MENUS[role][0]].needs_run:
        try:
            page.run()
        finally:
            if was_withdrawn(run):  # Its files went while the page was reading them.
                st.rerun()
    else:
        _show_nothing_published(site, shows_commands=role == "analyst")


def run_status(manifest: Manifest, today: date) -> str:
    parts = [f"Data to {manifest.as_of.day} {manifest.as_of:%b %Y}"]
    if (age := (today - manifest.as_of).days) > STALE_DAYS:
        parts.append(f'<span class="tag overdue">Out of date: {age:,} days old</span>')
    if manifest.simulated:
        parts.append('<span class="tag new">Simulated data</span>')
    return " ".join(parts)


def _show_nothing_published(site: Site, *, shows_commands: bool) -> None:
    st.subheader("Nothing is published yet", anchor=False)
    if shows_commands:
        st.markdown(f"Score an extract into the workspace {escape(site.workspace)}, then reload this page.")
        st.code("riskboard check TABLES\nriskboard score TABLES --workspace WORKSPACE", language=None)
    else:
        st.markdown("Lists and figures will appear here once your analyst has scored an extract.")


def show_failure(error: Exception) -> bool:
    """Stands in for Streamlit's error display. The exception's own text may quote a record."""
    if isinstance(error, PermissionError) and error.errno is None:
        st.warning("You do not have access to this.")
    elif isinstance(error, DamagedError):
        # This error's message is safe to show: it names files, and never a patient.
        st.error("This cannot be shown, as stored data is damaged. Send your analyst the message below.")
        st.caption(escape(str(error)))
    else:
        st.error(
            "Something went wrong on this page. Reload it; if that does not help, tell your administrator."
        )
    return True
