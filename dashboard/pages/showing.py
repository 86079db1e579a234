"""How the pages of figures lay out an exhibit, and the controls that they share."""

from collections.abc import Mapping, Sequence
from html import escape as as_html

import plotly.graph_objects as go
import streamlit as st

from dashboard.access import aggregates
from dashboard.access.clinical import Audience, opening_model
from dashboard.access.results import Results
from dashboard.charts.description import model_name
from dashboard.charts.exhibit import RULE_NOTE, Exhibit, Headline, headline_html
from dashboard.charts.plots import CONFIG
from dashboard.choices import choose
from dashboard.context import current_run, current_viewer

# Streamlit's theme fills this in, in the browser. Plotly's own template would be copied for every chart.
BARE_TEMPLATE = {"template": {"layout": {"hovermode": "closest"}}}


def choose_model() -> Results | None:
    viewer, run = current_viewer(), current_run()
    models = aggregates.visible_models(viewer, run)
    if not models:
        st.info("No model that is open to your role is published.")
        return None
    names = {model_id: model_name(entry) for model_id, entry in models.items()}
    if len(set(names.values())) < len(names):
        names = {model_id: f"{name} ({model_id})" for model_id, name in names.items()}
    # A clinician comes here to ask how good their list is.
    audience: Audience = "hospital" if viewer.role == "hospital" else "gp"
    opening = opening_model(models, audience) if viewer.is_clinician else None
    chosen = choose(st.selectbox, "Model", names, "model", opening or "", width=460)
    return aggregates.results(viewer, run, chosen)


def choose_section(sections: Mapping[str, str], name: str) -> str:
    """Tabs would draw every section at each click."""
    return choose(
        st.segmented_control, "Section", sections, name, required=True, label_visibility="collapsed"
    )


def show_notices(found: Sequence[str]) -> None:
    if found:
        st.html(f'<p class="notice" role="status">{"<br>".join(map(as_html, found))}</p>')


def show_headline(figures: Headline) -> None:
    st.html(headline_html(figures))


def show_exhibit(exhibit: Exhibit, *, table_open: bool = False) -> None:
    if exhibit.figure is None:
        st.html(_words(exhibit) + exhibit.table_html)
        return
    st.html(_words(exhibit))
    _draw(exhibit)
    behind = f'<details class="behind"><summary>Table</summary>{exhibit.table_html}</details>'
    st.html(exhibit.table_html if table_open else behind)


def show_in_a_row(exhibits: Sequence[Exhibit]) -> None:
    for column, exhibit in zip(st.columns(len(exhibits), gap="medium"), exhibits, strict=True):
        with column:
            show_exhibit(exhibit)


def show_panels(parts: Sequence[Exhibit], together: Exhibit) -> None:
    """Each part's words over its panel of one chart."""
    indent = together.figure["layout"]["margin"]["l"] if together.figure else 0
    st.html(f'<div class="panels" style="padding-left: {indent}px">{"".join(map(_words, parts))}</div>')
    _draw(together)
    st.html(together.table_html)


def show_note(text: str) -> None:
    st.html(f'<p class="note">{as_html(text)}</p>')


def show_rule(results: Results) -> None:
    if not results.rule.exact:
        show_note(RULE_NOTE)


def _words(exhibit: Exhibit) -> str:
    return f'<div class="exhibit"><h2>{as_html(exhibit.title)}</h2><p>{as_html(exhibit.reading)}</p></div>'


def _draw(exhibit: Exhibit) -> None:
    if exhibit.figure:
        figure = go.Figure(exhibit.figure["data"], exhibit.figure["layout"] | BARE_TEMPLATE, _validate=False)
        st.plotly_chart(figure, config=CONFIG, alt=f"{exhibit.title}. {exhibit.reading}")
