from datetime import date

import pandas as pd
import plotly.graph_objects as go
import pyarrow.parquet as pq
import pytest

from dashboard.access.results import Area
from dashboard.charts.analysis import study_analysis
from dashboard.patient_views.timeline import timeline
from dashboard.report import exhibits
from scoring.runs.analysis import Analysis, Chart
from scoring.runs.run import live_run
from tests.dashboard.figures import HOSTILE, assert_fit_to_show, every_exhibit, publish, scores, seen_by

FILES = {
    "full": scores,
    "bare": lambda: scores(300)[["patient_id", "risk"]],
    "no outcomes": lambda: scores(300).drop(columns="outcome"),
    "no events": lambda: scores(300).assign(outcome=0),
    "all risks tied": lambda: scores(600).assign(risk=0.1),
    "all risks zero": lambda: scores(600).assign(risk=0.0),
    "one patient": lambda: scores(50).head(1),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("file", FILES)
def test_every_exhibit_has_a_reading_and_a_table_and_no_nan(tmp_path, file):
    run = publish(tmp_path, FILES[file]())
    for results in (seen_by("manager", run), seen_by("gp", run, all_patients=True)):
        for exhibit in every_exhibit(results):
            assert_fit_to_show(exhibit)


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exhibits")
    publish(folder, scores())
    return seen_by("manager", publish(folder, scores(seed=1), date(2024, 2, 29)))


def test_the_funnel_names_the_planted_practice_and_ranks_nobody(manager):
    funnel = exhibits.funnel(manager, "practice", Area("region", "North"))
    assert "is high in P3 (" in funnel.reading
    assert funnel.table["Practice"] == [HOSTILE, "P1", "P3", "P5", "P7"]


def test_a_group_with_few_events_says_so(manager):
    charts, note = exhibits.curves(manager, "practice", (HOSTILE, "P2"))
    assert note == f"Not drawn, for small numbers: {HOSTILE}."
    assert set(charts[0].table["Group"]) == {"P2"}


def test_hidden_groups_are_not_averaged_away_or_passed_over_as_best_served(manager):
    (shares, found, _), _ = exhibits.fairness(manager, "practice", "top-5")
    assert f"Not shown, for small numbers: {HOSTILE}" in found.reading
    assert "hidden" in shares.table["Listed today"]
    assert [line["x0"] for line in shares.figure["layout"]["shapes"]] == [0.05]


def test_overlaid_groups_differ_by_more_than_colour(manager):
    roc, _ = exhibits.curves(manager, "practice", ("P0", "P2", "P3", "P4", "P5", "P6"))[0]
    assert len({trace["line"]["dash"] for trace in roc.figure["data"][1:]}) == 6


def test_ticks_of_a_small_share_keep_their_decimals(manager):
    [share, *_], _ = exhibits.side_by_side(manager, "region", None, "top-5")
    assert share.figure["layout"]["xaxis"]["tickformat"] == ".2~%"


def test_the_trend_has_a_column_for_each_run(manager):
    assert list(exhibits.trend(manager, "region", None, "top-5").table) == [
        "Region",
        "31 Jan 2024",
        "29 Feb 2024",
    ]


@pytest.mark.parametrize("kind", ["forest", "bars", "lines"])
def test_any_analysis_can_be_drawn_with_hidden_and_missing_cells(kind):
    exhibit = study_analysis(
        Analysis(
            key="k",
            title="Odds",
            reading="A reading.",
            columns=["Input", "Fit", "Ratio", "Low", "High"],
            rows=[[HOSTILE, "a", 1.5, 1.1, None], ["Age", "a", *["hidden"] * 3], ["Age", "b", 0.5, 0.4, 0.6]],
            chart=Chart(
                kind=kind, label="Input", value="Ratio", low="Low", high="High", series="Fit", reference=1
            ),
        )
    )
    assert_fit_to_show(exhibit)
    assert exhibit.table["Ratio"] == ["1.50 (1.10 to –)", "hidden", "0.50 (0.40 to 0.60)"]
    figure = go.Figure(exhibit.figure)
    assert len(figure.data) == 2
    assert [note.text for note in figure.layout.annotations] == ([] if kind == "lines" else ["hidden"])


def test_a_patients_timeline_is_a_valid_figure(this_month):
    run = live_run(this_month)
    contacts = pd.read_parquet(run.file("contacts.parquet"))
    most_varied = contacts.groupby("patient_id")["setting"].nunique().idxmax()
    rows = pq.read_table(run.file("contacts.parquet"), filters=[("patient_id", "=", most_varied)]).to_pylist()
    exhibit = timeline(rows, run.manifest)
    assert_fit_to_show(exhibit)
    assert sum(len(trace["x"]) for trace in exhibit.figure["data"]) == len(rows)


def test_every_studys_analyses_and_equation_are_fit_to_show(this_month):
    run = live_run(this_month)
    for model_id in run.manifest.models:
        results = seen_by("gp", run, model_id)
        for exhibit in (*exhibits.study(results), *exhibits.about(results)):
            assert_fit_to_show(exhibit)
    for exhibit in every_exhibit(seen_by("manager", run, "nz-admission")):
        assert_fit_to_show(exhibit)
