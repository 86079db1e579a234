"""Clicks in our HTML tables, which assets/theme/public/rows.js sends through one hidden text box.

Streamlit's grid cuts long reasons short, is a canvas to a screen reader, and reports rows by position.
A real table names each patient by id. Handlers trust an id no further than `dashboard.access` does.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

Handlers = Mapping[str, Callable[[Any], None]]
KEY = "row-actions"


def listen(handlers: Handlers) -> None:
    st.text_input("Row actions", key=KEY, live="0ms", autocomplete="off", on_change=_handle, args=(handlers,))


def last_handled() -> int:
    return st.session_state.get("_last_action", 0)


def _handle(handlers: Handlers) -> None:
    for stamp, action, value in json.loads(st.session_state[KEY] or "[]"):
        if stamp > last_handled():
            st.session_state["_last_action"] = stamp
            if action in handlers:
                handlers[action](value)
