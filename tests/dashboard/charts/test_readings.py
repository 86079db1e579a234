"""Faults are planted in the rows, and the page's sentences must name them, with figures counted here."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from dashboard.access import yields
from dashboard.access.patient_lists import ListRequest, list_page
from dashboard.access.patient_record import open_record
from dashboard.patient_views.explanation import in_testing
from dashboard.patient_views.list_words import summary
from dashboard.report import exhibits
from dashboard.report.printout import printout
from scoring.queries.lists import ListQuery
from scoring.queries.scope import EVERYONE
from scoring.stats.cutoffs import Cutoff
from scoring.validation.assess import assess
from tests import commands
from tests.dashboard.clinic import account
from tests.dashboard.figures import publish, seen_by
from tests.scoring.validation.predictions import simulated_predictions

REGIONS = ["Central", "East", "North", "South", "West"]


def people(count=20_000, seed=0):
    table = simulated_predictions(count, seed, practices=10).drop(columns="hospitals")
    table["region"] = [REGIONS[int(practice[1]) % 5] for practice in table["practice"]]
    return table.astype({"outcome": int}).rename_axis("patient_id").reset_index()


def redrawn(table, true_risk, seed=5):
    return table.assign(outcome=(np.random.default_rng(seed).random(len(table)) < true_risk).astype(int))


def rounded(count):
    return 5 * round(count / 5)


def ratio_in(table, region, risk="risk"):
    rows = table[table["region"] == region]
    return f"{rounded(rows['outcome'].sum()) / rounded(rows[risk].sum()):.2f}"


def publish_with(folder, monkeypatch, table, **more_tables):
    """As a model of the records would: a scores file brings neither offsets nor monitoring."""
    monkeypatch.setattr("scoring.pipeline.figures.assess", lambda *_: assess(table, None) | more_tables)
    return publish(folder, table)


@pytest.fixture(scope="module")
def overstated(tmp_path_factory):
    """Risks are right up to 50%. Above it, 30% have the outcome."""
    table = people()
    table = redrawn(table, table["risk"].where(table["risk"] <= 0.5, 0.3))
    return table, publish(tmp_path_factory.mktemp("overstated"), table)


def test_the_calibration_plot_reaches_the_list_and_says_that_it_is_overstated(overstated):
    table, run = overstated
    listed = table[table["risk"] > 0.5]
    _, plot = exhibits.curves(seen_by("gp", run, all_patients=True), "all", ("all",))[0]
    bands = plot.figure["data"][1]
    assert max(bands["x"]) > 0.55 and plot.figure["layout"]["xaxis"]["range"][1] > max(bands["x"])
    sizes = np.array([int(each.replace(",", "")) for each in plot.table["People"]])
    above = np.array(bands["x"]) > 0.5
    assert (sizes.sum(), sizes[above].sum()) == (len(table), len(listed))
    assert sizes[above] @ np.array(bands["y"])[above] == pytest.approx(listed["outcome"].sum(), abs=0.01)
    assert "Near the top of the range, risk is overstated" in plot.reading


def test_a_lists_expected_outcomes_come_from_what_happened_in_testing(overstated, tmp_path):
    table, run = overstated
    listed = table[table["risk"] > 0.5]
    rate = yields.validated_rate(run, "admission", listed["risk"].mean())
    assert rate == pytest.approx(listed["outcome"].mean())
    assert yields.validated_rate(run, "admission", 0.99) is None
    assert yields.validated_rate(publish(tmp_path, table.drop(columns="outcome")), "admission", 0.5) is None


def test_a_patients_risk_says_so_where_such_risks_were_wrong_in_testing(overstated, tmp_path):
    def said(run, patient):
        record = open_record(account(run.workspace, "gp", all_patients=True), run, str(patient["patient_id"]))
        return in_testing(record.score("admission"))

    table, run = overstated
    high, middling = (table.loc[abs(table["risk"] - risk).idxmin()] for risk in (0.8, 0.2))
    assert said(run, high).startswith("This may be too high.")
    happened = table.loc[table["risk"] > 0.7, "outcome"].mean()
    assert said(run, high).endswith(f"about {rounded(100 * happened)}% had the outcome.")
    assert said(run, middling) == ""
    assert said(publish(tmp_path, table.drop(columns="outcome")), high) == ""


@pytest.mark.parametrize("command", [["list"], ["export", "scores"]])
def test_the_command_line_warns_of_risks_that_were_wrong_in_testing(overstated, tmp_path, command):
    def said(run):
        result = commands.run(*command, "--model", "admission", workspace=run.workspace)
        assert result.code == 0, result.err
        return result.err

    table, run = overstated
    happened = table.loc[table["risk"] > 0.7, "outcome"].mean()
    assert "Some risks may be too high." in said(run)
    assert f"about {rounded(100 * happened)}% had the outcome." in said(run)
    assert "may be too" not in said(publish(tmp_path, people()))


def test_the_sentence_above_a_list_promises_what_was_validated_or_says_that_nothing_was(overstated, tmp_path):
    def sentence(run):
        request = ListRequest(ListQuery("admission", Cutoff("above", 50), EVERYONE))
        found = list_page(account(run.workspace, "coordinator", all_patients=True), run, request)
        return summary(run.manifest, request, found)[1]

    table, run = overstated
    listed = table[table["risk"] > 0.5]
    assert f"about {listed['outcome'].sum()} of the {len(listed)} can be expected" in sentence(run)
    assert sentence(run).endswith("fewer than their risks suggest.")
    untested = sentence(publish(tmp_path, table.drop(columns="outcome")))
    assert f"add up to about {listed['risk'].sum():.0f} " in untested and "untested" in untested


@pytest.mark.parametrize("capacity", [200, 700])
def test_a_teams_capacity_gives_what_that_many_of_the_highest_risks_found(overstated, capacity):
    table, run = overstated
    headline, _ = exhibits.capacity_explorer(seen_by("manager", run), "all", "all", capacity)
    size, ppv, sensitivity, _ = (value for _, value, _ in headline)
    found = table.nlargest(capacity, "risk")["outcome"].sum()
    assert size == str(capacity)
    assert float(ppv[:-1]) == pytest.approx(100 * found / capacity, abs=2)
    assert float(sensitivity[:-1]) == pytest.approx(100 * found / table["outcome"].sum(), abs=1)


def test_a_capacity_below_any_tested_list_says_which_list_it_goes_by(overstated):
    _, explorer = exhibits.capacity_explorer(seen_by("manager", overstated[1]), "all", "all", 10)
    assert "about 3 can be expected" in explorer.reading and "no shorter list was tested" in explorer.reading


def test_regions_and_performance_offer_the_same_cutoffs(overstated):
    results = seen_by("manager", overstated[1])
    offered = exhibits.listed_cutoffs(results, "region")[0]
    assert len(offered) == 17
    assert offered == exhibits.tested_cutoffs(results, "all", "all")[0]
    assert offered == exhibits.fairness_cutoffs(results, "sex")[0]


@pytest.mark.parametrize(("factor", "word"), [(1.35, "high"), (0.7, "low")])
def test_one_outlier_among_five_regions_is_named_with_its_direction(tmp_path, factor, word):
    table = people()
    table = redrawn(table, table["risk"] * np.where(table["region"] == "East", factor, 1))
    results = seen_by("manager", publish(tmp_path, table))
    (_, side_by_side, _), _ = exhibits.side_by_side(results, "region", None, "top-5")
    for exhibit in (exhibits.funnel(results, "region", None), side_by_side):
        assert f"is {word} in East ({ratio_in(table, 'East')}): beyond the 99.8% limits" in exhibit.reading


def test_a_place_is_calibrated_on_the_risk_shown_and_compared_without_its_offset(tmp_path, monkeypatch):
    table = people()
    table["risk_without_offsets"] = table["risk"] * np.where(table["region"] == "West", 1.4, 1)
    results = seen_by("manager", publish_with(tmp_path, monkeypatch, table))
    _, calibration = exhibits.curves(results, "region", ("West",))[0]
    assert f"about right on average: observed / expected is {ratio_in(table, 'West')}" in calibration.reading
    compared = ratio_in(table, "West", "risk_without_offsets")
    assert f"low in West ({compared})" in exhibits.funnel(results, "region", None).reading


def test_a_later_checked_run_replaces_the_test_period_and_its_miss_is_named(tmp_path, monkeypatch):
    later = people(seed=1)
    later = redrawn(later, later["risk"] * np.where(later["region"] == "North", 1.6, 1))
    checks = {date(2022, 6, 30): people(seed=2), date(2023, 6, 30): later}
    tables = [assess(rows, None)["groups"].assign(as_of=day) for day, rows in checks.items()]
    run = publish_with(tmp_path, monkeypatch, people(), monitoring=pd.concat(tables))
    results, ratio = seen_by("manager", run), ratio_in(later, "North")
    reading = exhibits.funnel(results, "region", None).reading
    assert f"high in North ({ratio})" in reading and "the risks of 30 Jun 2023" in reading
    monitored = exhibits.monitoring(results)[0].reading
    assert monitored.startswith(
        f"The run of 30 Jun 2023 saw {ratio} times the outcomes it expected in North."
    )
    [(heading, printed)] = [each for each in printout(results, "top-5").items() if "By region" in each[0]]
    assert "30 Jun 2023" in heading
    assert printed.set_index("Region").loc["North", "Observed / expected"].startswith(ratio)
    assert {"Observed", "Expected", "AUC"} < set(printed.columns)


def test_fairness_leads_with_the_gap_between_men_and_women_not_a_hidden_group(tmp_path):
    table = people()
    table.loc[table["sex"] == "male", "risk"] *= 0.75
    table.loc[:4, "sex"] = None
    had = (
        table.assign(listed=table["risk"].rank(ascending=False) <= 1000).query("outcome == 1").groupby("sex")
    )
    male, female = (
        f"{rounded(had['listed'].sum()[sex]) / rounded(had.size()[sex]):.0%}" for sex in ("male", "female")
    )
    reading = exhibits.sensitivity(seen_by("manager", publish(tmp_path, table)), "sex", "top-5").reading
    assert f"from {male} (Male) to {female} (Female), a wider gap than chance explains." in reading
    assert reading.endswith("Unknown.")


def test_the_trend_names_the_place_that_moved_and_which_way(tmp_path):
    table = people(6000)
    publish(tmp_path, table)
    table.loc[table["region"] == "South", "risk"] *= 0.5
    results = seen_by("manager", publish(tmp_path, table, date(2024, 2, 29)))
    assert "is in South: down from" in exhibits.trend(results, "region", None, "above-20").reading
