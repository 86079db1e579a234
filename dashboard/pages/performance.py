"""How well a model does: accuracy, cutoffs, fairness, rivals, monitoring and its study's own analyses."""

import re
from collections.abc import Callable
from urllib.parse import quote, unquote

import pandas as pd
import streamlit as st

from dashboard.access import performance, places
from dashboard.access.analyses import has_analyses
from dashboard.access.periods import tested_period
from dashboard.access.results import Results
from dashboard.charts.description import DESIGNS, LIMITS, period_words
from dashboard.charts.plots import MOST_SERIES
from dashboard.report import exhibits
from dashboard.ui import layout, pickers
from dashboard.ui.address_state import choose, chosen, pick, picked
from dashboard.ui.markdown import escape
from scoring.runs.manifest import ModelEntry

FIRST_OVERLAID = 5
LARGEST_CAPACITY = 1_000_000
RISK_SHOWN = (
    "These figures describe the risks that clinicians see. The Regions page compares places without any "
    "offset for a practice or region, so its observed / expected can differ."
)


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (results := pickers.choose_model()):
            return
        layout.show_note(_how_tested(results.entry))
    sections = _sections(results)
    section = pickers.choose_section({key: title for key, (title, _) in sections.items()}, "section")
    layout.show_model_notices(results)
    sections[section][1](results)
    layout.show_small_print(results)


def _how_tested(entry: ModelEntry) -> str:
    scored = f"Scored: {entry.population.rstrip('.')}. " if entry.population else ""
    if not entry.has_outcomes:
        why = (
            "the records have no outcomes for it" if entry.origin == "records" else "it came with no outcomes"
        )
        return f"{scored}Not tested: {why}."
    return f"{scored}{DESIGNS[entry.development.design]}. {period_words(tested_period(entry))}"


def _sections(results: Results) -> dict[str, tuple[str, Callable[[Results], None]]]:
    """The title and drawing function of each section that applies to this model."""
    tested, from_records = results.entry.has_outcomes, results.entry.origin == "records"
    offered = {
        "accuracy": ("Accuracy", _accuracy, True),
        "cutoffs": ("Cutoffs", _cutoffs, tested),
        "fairness": ("Fairness", _fairness, bool(_demographics(results))),
        "others": ("Other models", _others, bool(exhibits.rivals(results).table)),
        "monitoring": ("Monitoring", _monitoring, from_records),
        "study": ("Study analyses", _study, has_analyses(results)),
        "about": ("About the model", _about, True),
    }
    return {key: (title, draw) for key, (title, draw, relevant) in offered.items() if relevant}


def _accuracy(results: Results) -> None:
    if not results.entry.has_outcomes:
        st.info("These scores came with no outcomes, so their accuracy cannot be checked here.")
        return
    layout.show_headline(exhibits.overall(results))
    divisions = {
        by: "Everyone together" if by == "all" else f"By {by}" for by in performance.divisions(results)
    }
    by, overlaid = "all", ["all"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(divisions) > 1:
            by = choose(st.selectbox, "Compare", divisions, "by", width=190, label_visibility="collapsed")
        if by != "all":
            overlaid = _choose_overlays(results, by)
    charts, note = exhibits.curves(results, by, tuple(overlaid))
    if note:
        layout.show_note(note)
    if charts:
        layout.show_in_a_row(charts)
    layout.show_exhibit(exhibits.statistics(results, by))
    if by in places.UNITS:
        _say_which_risk(performance.groups(results, by))


def _say_which_risk(figures: pd.DataFrame) -> None:
    """Notes that the figures are for the risk as shown, unless they leave out offsets."""
    if len(figures) and not figures["offsets_left_out"].any():
        layout.show_note(RISK_SHOWN)


def _choose_overlays(results: Results, by: str) -> list[str]:
    """Draws the picker of groups to overlay. The address keeps their ids, quoted as they may hold commas."""
    names, parameter = exhibits.group_choices(results, by), f"overlay-{by}"
    overlaid = exhibits.largest_groups(results, by, FIRST_OVERLAID)
    if (kept := picked(parameter)) is not None:
        wanted = dict.fromkeys(map(unquote, chosen(parameter, [kept], kept).split(",")))
        overlaid = [group for group in wanted if group in names][:MOST_SERIES]
    st.session_state[parameter] = overlaid
    st.multiselect(
        "Groups to overlay",
        list(names),
        format_func=lambda group: names.get(group, group),
        key=parameter,
        on_change=lambda: pick(parameter, ",".join(map(quote, st.session_state[parameter]))),
        max_selections=MOST_SERIES,
        placeholder=f"Choose up to {MOST_SERIES} to overlay",
        label_visibility="collapsed",
    )
    return overlaid


def _enter_capacity() -> int | None:
    kept = picked("reviews") or ""
    capacity = None
    if re.fullmatch(r"[1-9][0-9]{0,6}", kept):
        capacity = min(int(chosen("reviews", [kept], kept)), LARGEST_CAPACITY)
    else:
        st.query_params.pop("reviews", None)
    st.session_state["reviews"] = capacity
    st.number_input(
        "Or the number we can review",
        min_value=1,
        max_value=LARGEST_CAPACITY,
        value=None,
        step=10,
        key="reviews",
        on_change=lambda: pick("reviews", str(st.session_state["reviews"] or "")),
        width=220,
    )
    return capacity


def _cutoffs(results: Results) -> None:
    by, group = "all", "all"
    with st.container(horizontal=True):
        if "region" in performance.divisions(results):
            regions = {"": "All regions"} | exhibits.group_choices(results, "region")
            if region := choose(st.selectbox, "Region", regions, "region", width=240):
                by, group = "region", region
        choices, opening = exhibits.tested_cutoffs(results, by, group)
        cutoff_slot = st.container(width=170)
        capacity = _enter_capacity()
        with cutoff_slot:
            cutoff = choose(st.selectbox, "Cutoff", choices, "cutoff", opening, disabled=bool(capacity))
    if capacity:
        headline, explorer = exhibits.capacity_explorer(results, by, group, capacity)
    else:
        headline, explorer = exhibits.cutoff_explorer(results, by, group, cutoff)
    layout.show_headline(headline)
    layout.show_in_a_row([explorer, exhibits.net_benefit(results)] if by == "all" else [explorer])


def _demographics(results: Results) -> list[str]:
    available = {*places.divisions(results), *performance.divisions(results)}
    return [by for by in exhibits.DEMOGRAPHICS if by in available]


def _fairness(results: Results) -> None:
    with st.container(horizontal=True):
        options = {by: exhibits.heading(by) for by in _demographics(results)}
        by = choose(st.segmented_control, "Groups", options, "groups", required=True)
        choices, opening = exhibits.fairness_cutoffs(results, by)
        cutoff = choose(st.selectbox, "Cutoff", choices, "cutoff", opening, width=170)
    layout.show_panels(*exhibits.fairness(results, by, cutoff))
    if by in performance.divisions(results):
        layout.show_exhibit(exhibits.statistics(results, by))
    layout.show_note(
        "Groups with more illness are rightly listed more often. Look for a group with more outcomes than "
        "expected, or with a low sensitivity. Sensitivity and outcomes are from the period of testing."
    )


def _others(results: Results) -> None:
    layout.show_exhibit(exhibits.rivals(results), table_open=True)


def _monitoring(results: Results) -> None:
    layout.show_in_a_row(exhibits.monitoring(results))
    _say_which_risk(performance.monitoring(results))


def _study(results: Results) -> None:
    analyses = exhibits.study(results)
    titles = {str(number): each.title for number, each in enumerate(analyses, start=1)}
    number = choose(st.selectbox, "Analysis", titles, "analysis", width=560, label_visibility="collapsed")
    layout.show_exhibit(analyses[int(number) - 1], table_open=True)


def _about(results: Results) -> None:
    summary, flow, size, *equations = exhibits.about(results)
    layout.show_exhibit(summary)
    layout.show_in_a_row([flow, size])
    st.html('<div class="exhibit"><h2>Limits</h2></div>')
    st.markdown("\n".join(f"- {escape(limit)}" for limit in [*results.entry.limits, *LIMITS]))
    for equation in equations:
        layout.show_exhibit(equation)
