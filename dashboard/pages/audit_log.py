"""Searching the audit log."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import audit
from dashboard.accounts.manage import list_accounts
from dashboard.context import current_viewer
from dashboard.exports import Export, export_menu, exporter
from dashboard.viewer import Viewer

MOST_SHOWN = 500
COLUMNS = ["Event", "Time (UTC)", "Username", "Name", "Role", "Action", "Detail", "Patients"]


def show() -> None:
    admin = current_viewer()
    names = _names(admin)
    st.subheader("Audit log", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first, last = (st.date_input(label, None, format="DD/MM/YYYY", width=140) for label in ("From", "To"))
        asked = {
            "first_day": first and first.isoformat(),
            "last_day": last and last.isoformat(),
            "username": st.selectbox(
                "Who", names, None, lambda key: f"{names[key]} ({key})", placeholder="Anyone"
            ),
            "action": st.selectbox(
                "Action", audit.recorded_actions(admin), None, placeholder="Any", key="action"
            ),
            "patient_id": st.text_input("Patient id", autocomplete="off").strip(),
        }
        export_menu(admin, "audit-log", asked)
    search = _search(asked)
    events = audit.find_events(admin, search, MOST_SHOWN)
    # What was typed is recorded only once it is known to be a patient's id.
    audit.record(admin, "audit log view", "", [search.patient_id] if search.patient_id and events else [])
    if not events:
        st.info("No recorded event matches.")
        return
    st.dataframe(
        _table(events, names),
        hide_index=True,
        height="auto" if len(events) < 13 else 450,
        alt="Events, newest first",
    )
    if len(events) == MOST_SHOWN:
        st.caption(f"The newest {MOST_SHOWN} events. Narrow the search, or export them all.")
    if event_id := st.number_input("Show the patients in event", 1, 2**53 - 1, None, width=220):
        patient_ids = audit.patients_in(admin, event_id)
        audit.record(admin, "audit event view", f"event {event_id}", patient_ids)
        st.text(", ".join(patient_ids) or "No patient is on record for this event.")


@exporter("audit-log")
def export_events(admin: Viewer, asked: Mapping[str, Any]) -> Export:
    events = audit.find_events(admin, _search(asked))
    patient_ids = [event.patient_id for event in events if event.patient_id]
    return Export("Audit log", _table(events, _names(admin)), patient_ids, f"{len(events)} events")


def _search(asked: Mapping[str, Any]) -> audit.Search:
    first, last = (
        date.fromisoformat(asked[day]) if asked[day] else None for day in ("first_day", "last_day")
    )
    return audit.Search(first, last, asked["username"], asked["action"], asked["patient_id"])


def _names(admin: Viewer) -> dict[str, str]:
    return {listing.account.username: listing.account.name for listing in list_accounts(admin)}


def _table(events: list[audit.Event], names: Mapping[str, str]) -> pd.DataFrame:
    rows = [
        (
            event.id,
            event.at[:19].replace("T", " "),
            event.username,
            names.get(event.username, ""),
            event.role,
            event.action,
            event.detail,
            event.patient_id or {0: "", 1: "erased"}.get(event.patients, f"{event.patients:,} patients"),
        )
        for event in events
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
