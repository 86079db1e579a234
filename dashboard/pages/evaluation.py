"""Did it help? Each published programme beside its matched controls."""

import streamlit as st

from dashboard.access.evaluations import evaluations
from dashboard.charts import evaluation as charts
from dashboard.exports.evaluation import EVALUATION
from dashboard.ui import layout
from dashboard.ui.address_state import choose
from dashboard.ui.context import current_run, current_viewer
from dashboard.ui.export_menu import export_menu

NOTHING_YET = (
    "No programme has been evaluated yet. Care plans appear here by themselves, once reviews have recorded "
    "some and later records show what followed. For any other programme, give your analyst a list of who "
    "was enrolled, and when."
)


def show() -> None:
    viewer = current_viewer()
    published = evaluations(viewer, current_run())
    if not published:
        st.info(NOTHING_YET)
        if viewer.role == "analyst":
            st.code('riskboard evaluate TABLES --enrolled FILE --publish "NAME"', language=None)
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose(st.selectbox, "Programme", {name: name for name in published}, "programme", width=430)
        export_menu(viewer, EVALUATION, {"programme": name})
    shown = published[name]
    balance, trend, effects = charts.exhibits(shown)
    layout.show_headline(charts.headline(shown))
    layout.show_in_a_row([balance, trend])
    layout.show_exhibit(effects, table_open=True)
    layout.show_note(*charts.notes(shown))
