"""What a manager can and cannot learn from the Population page and its exports."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from dashboard.access import population as figures
from dashboard.access.disclosure import Disclosure
from dashboard.access.second_cells import hide_second_cells
from dashboard.exports.population import board_paper, every_figure
from dashboard.report import population as exhibits
from dashboard.viewer import Viewer
from scoring.runs.manifest import Unit
from tests.scoring.population.town import PRACTICES, counted, plain_use, town

KEYS = ["by", "group", "segment"]
TABLES, PATIENTS = town()
MEASURES = ["people", "cost", "admissions", "emergency_admissions", "avoidable_admissions"]


@pytest.fixture(scope="module")
def managers(tmp_path_factory):
    return replace(counted(tmp_path_factory.mktemp("town"), TABLES), rule=Disclosure(exact=False))


def members(rows, people):
    """A matrix of which of these people each row counts."""
    people = people.fillna("Unknown")
    return np.array(
        [
            (people[by] == group) & ((people["segment"] == segment) | (segment == "all"))
            for by, group, segment in rows
        ]
    ).astype(float)


def can_be_worked_out(wanted, shown):
    """For each wanted row, whether any sums and differences of the shown rows give it."""
    weights = np.linalg.lstsq(shown.T, wanted.T, rcond=None)[0]
    return np.abs(shown.T @ weights - wanted.T).max(axis=0) < 1e-6


@pytest.mark.parametrize("measure", MEASURES)
def test_no_small_number_is_shown_or_left_to_be_found_by_subtraction(managers, measure):
    table = every_figure(managers).query("measure == @measure")
    hidden = (table["total"] == "hidden").to_numpy()
    amount = (
        PATIENTS.join(plain_use(TABLES["encounters"]), on="patient_id").assign(people=1)[measure].fillna(0)
    )
    rows = table[KEYS].to_numpy()
    small = members(rows, PATIENTS) @ (amount > 0) <= 7
    assert 0 < small.sum() <= hidden.sum() < len(table) * 0.8
    assert hidden[small].all()
    figures_of_hidden = table.loc[
        hidden, ["person_years", "rate", "standardised", "standardised_high", "relative"]
    ]
    assert figures_of_hidden.isna().all(axis=None)

    cells = PRACTICES.rename(columns={"id": "practice"}).merge(
        PATIENTS["segment"].drop_duplicates(), how="cross"
    )
    sums = members(rows, cells.assign(all="all"))
    assert not can_be_worked_out(sums[small], sums[~hidden]).any()


def test_rates_give_back_only_the_rounded_counts(managers):
    people = figures.people(managers)
    for measure in MEASURES[2:]:
        table = figures.use(managers, measure)
        assert table["total"][people["total"].isna()].isna().all()
        shown = table.dropna(subset="total")
        assert (shown[["total", "years"]] % 5 == 0).all(axis=None)
        np.testing.assert_allclose(shown["rate"] * shown["years"], shown["total"])


@pytest.mark.parametrize("measure", MEASURES)
def test_standardised_figures_do_not_undo_the_rounding(managers, measure):
    """The site is its own standard, so any gap between its two rates would measure the rounding."""
    rows = every_figure(managers).query("measure == @measure and total != 'hidden'")
    site, everyone = rows["by"] == "all", rows["segment"] == "all"
    own_standard = rows[site | (everyone & (measure == "people"))]
    assert len(own_standard)
    np.testing.assert_allclose(own_standard["standardised"], own_standard["rate"])
    if measure != "people":
        assert rows["relative"][site & everyone].item() == 1


def test_a_cost_that_is_mostly_one_persons_is_hidden(tmp_path):
    encounters = TABLES["encounters"].copy()
    healthy = PATIENTS.query("practice == 'A' and segment == 'healthy'")["patient_id"]
    encounters.loc[
        (encounters["patient_id"].isin(healthy) & (encounters["start"] > "2023-02")).idxmax(), "cost"
    ] = 90_000
    found = replace(counted(tmp_path, TABLES | {"encounters": encounters}), rule=Disclosure(exact=False))
    assert np.isnan(figures.use(found, "cost").set_index(KEYS)["total"]["practice", "A", "healthy"])


def test_a_practice_is_not_given_away_by_its_network_or_by_its_region_less_its_networks():
    networks = {"A": "Quay", "B": "Quay", "C": "Quay", "D": None, "E": "Hill", "F": "Hill"}
    practices = {key: Unit(name=key, region="North", network=name) for key, name in networks.items()}
    counts = {"A": 3, "B": 40, "C": 60, "D": 5, "E": 20, "F": 30}
    rows = [("region", "North", 158), ("network", "Quay", 103), ("network", "Hill", 50)]
    table = pd.DataFrame(
        [*rows, *(("practice", *each) for each in counts.items())], columns=["by", "group", "n"]
    )
    safe = hide_second_cells(table, {"n": None}, practices)
    assert list(safe["group"][safe["n"].isna()]) == ["Hill", "B", "E", "F"]


@pytest.mark.parametrize("role", ["gp", "hospital", "admin"])
def test_other_roles_are_refused(managers, role):
    with pytest.raises(PermissionError):
        figures.population_for(
            Viewer(managers.run.workspace, "a", "A", role, all_patients=True), managers.run
        )


def test_a_network_grant_brings_no_exact_counts(managers):
    viewer = Viewer(managers.run.workspace, "a", "A", "coordinator", networks=frozenset({"Quay"}))
    assert not figures.population_for(viewer, managers.run).rule.exact


def test_every_place_has_a_paper_with_sound_charts_and_no_stray_words(managers):
    for place in exhibits.place_names(managers):
        for exhibit in board_paper(managers, place).exhibits:
            assert "nan" not in f"{exhibit.reading} {exhibit.table}".replace("pregnan", "").replace(
                "Pregnan", ""
            )
            if exhibit.figure and place.level != "practice":
                go.Figure(exhibit.figure)
