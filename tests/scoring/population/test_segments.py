"""Segments and their use of care, against plain counts of the rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from dashboard.access import population as figures
from dashboard.exports.population import board_paper
from dashboard.report import population as exhibits
from dashboard.report.population_notes import about_use
from scoring.errors import InputError
from scoring.stats.rates import drift_after, forecast_interval, total_interval
from tests.scoring.population.town import counted, plain_use, town

KEYS = ["by", "group", "segment"]
TABLES, PATIENTS = town()
ENCOUNTERS = TABLES["encounters"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return counted(tmp_path_factory.mktemp("town"), TABLES)


def people_in(population, by="all", group="all"):
    totals = figures.people(population).set_index(KEYS)["total"].sort_index()[by, group]
    return totals[totals > 0].to_dict()


def cell(population, measure, by="all", group="all", segment="all"):
    return figures.use(population, measure).set_index(KEYS).loc[by, group, segment]


def patients_at(practice):
    return PATIENTS["patient_id"][PATIENTS["practice"] == practice]


@pytest.mark.parametrize("by", ["all", "region", "network", "practice"])
def test_segments_sum_to_the_population_and_their_figures_equal_a_plain_count(whole, by):
    plain = PATIENTS.join(plain_use(ENCOUNTERS), on="patient_id").assign(people=1)
    plain = pd.concat([plain, plain.assign(segment="all")]).fillna({by: "Unknown"})
    plain = plain.groupby([by, "segment"]).sum(numeric_only=True)
    for measure in ("people", *whole.measures):
        table = figures.people(whole) if measure == "people" else figures.use(whole, measure)
        found = table[table["by"] == by].set_index(["group", "segment"])["total"]
        assert found[found > 0].to_dict() == plain[measure][plain[measure] > 0].to_dict()
        assert found.drop("all", level="segment").sum() == found.xs("all", level="segment").sum()
    assert len(whole.measures) == 4
    assert people_in(whole)["all"] == len(PATIENTS)


@pytest.mark.parametrize("segment", ["all", "long-term-conditions"])
def test_a_standardised_rate_is_observed_over_expected_for_age_and_sex(whole, segment):
    plain = PATIENTS.join(plain_use(ENCOUNTERS), on="patient_id").fillna({"admissions": 0})
    plain = plain if segment == "all" else plain[plain["segment"] == segment]
    expected = plain.groupby(["age", "sex"])["admissions"].transform("mean")
    here = plain["network"] == "Quay"
    found = cell(whole, "admissions", "network", "Quay", segment)
    assert found["rate"] == pytest.approx(plain["admissions"][here].mean())
    ratio = plain["admissions"][here].sum() / expected[here].sum()
    assert found["standardised"] == pytest.approx(ratio * plain["admissions"].mean())


def test_a_standardised_share_of_people_allows_for_age_and_sex(whole):
    has = PATIENTS["segment"] == "organ-failure"
    expected = has.groupby([PATIENTS["age"], PATIENTS["sex"]]).transform("mean")
    here = PATIENTS["region"] == "South"
    found = figures.people(whole).set_index(KEYS).loc["region", "South", "organ-failure"]
    assert found["standardised"] == pytest.approx(has[here].sum() / expected[here].sum() * has.mean())


def test_a_practice_with_a_gap_has_nobody_healthy_and_no_lower_rate(whole, tmp_path):
    lost = ENCOUNTERS["patient_id"].isin(patients_at("A")) & (ENCOUNTERS["start"] >= "2023-07-01")
    damaged = counted(tmp_path, TABLES | {"encounters": ENCOUNTERS[~lost]})
    before = people_in(whole, "practice", "A")
    before["unplaced"] = before.pop("healthy")
    assert people_in(damaged, "practice", "A") == before
    assert people_in(damaged, "practice", "C") == people_in(whole, "practice", "C")
    then, now = (cell(each, "cost", "practice", "A") for each in (whole, damaged))
    assert now["total"] < 0.6 * then["total"]
    assert now["rate"] == pytest.approx(then["rate"], rel=0.1)
    assert exhibits.places(damaged, "practice", None, "all", "cost").table["Cost"][0].endswith("†")
    assert not cell(damaged, "cost", "practice", "C")["partial"]


def test_a_practice_that_sent_almost_nothing_this_year_has_no_figure(tmp_path):
    lost = ENCOUNTERS["patient_id"].isin(patients_at("A")) & (ENCOUNTERS["start"] >= "2023-02-01")
    damaged = counted(tmp_path, TABLES | {"encounters": ENCOUNTERS[~lost]})
    table = exhibits.places(damaged, "practice", None, "all", "cost").table
    assert [cells[0] for cells in table.values()][2:] == ["incomplete"] * 3


def test_a_feed_that_lags_is_counted_for_a_whole_year_and_leaves_people_healthy(whole, tmp_path):
    late = (ENCOUNTERS["setting"] == "inpatient") & (ENCOUNTERS["start"] > "2023-09-30")
    lagging = counted(tmp_path, TABLES | {"encounters": ENCOUNTERS[~late]})
    measure = lagging.measures["admissions"]
    assert (measure.last.isoformat()[:7], (measure.last - measure.first).days) == ("2023-09", 364)
    plain = plain_use(ENCOUNTERS, str(measure.first), str(measure.last))
    assert cell(lagging, "admissions")["total"] == plain["admissions"].sum()
    assert people_in(lagging) == people_in(whole)


def test_a_hole_in_everyones_records_is_passed_over(whole, tmp_path):
    lost = (ENCOUNTERS["setting"] == "inpatient") & ENCOUNTERS["start"].between("2023-03-01", "2023-06-30")
    holed = counted(tmp_path, TABLES | {"encounters": ENCOUNTERS[~lost]})
    assert cell(holed, "admissions")["rate"] == pytest.approx(cell(whole, "admissions")["rate"], rel=0.1)
    assert "days of incomplete records" in " ".join(about_use(holed))
    assert "healthy" not in people_in(holed)


def test_newcomers_are_not_called_healthy_and_count_only_for_their_time_here(tmp_path):
    new = PATIENTS["patient_id"].isin(patients_at("F")[:100])
    registrations = PATIENTS[["patient_id", "practice"]].assign(
        start=np.where(new, "2023-10-01", "2000-01-01")
    )
    earlier = ENCOUNTERS["patient_id"].isin(PATIENTS["patient_id"][new]) & (
        ENCOUNTERS["start"] < "2023-10-01"
    )
    found = counted(tmp_path, TABLES | {"registrations": registrations, "encounters": ENCOUNTERS[~earlier]})
    assert people_in(found)["unplaced"] == (PATIENTS["segment"][new] == "healthy").sum()
    assert cell(found, "admissions")["years"] == pytest.approx(len(PATIENTS) - 100 * (1 - 92 / 365))


def test_the_dead_and_the_opted_out_are_in_no_segment(tmp_path):
    patients = TABLES["patients"].assign(death_date=None, opted_out="no")
    patients.loc[:9, "death_date"], patients.loc[10:14, "death_date"] = "2023-12-31", "2024-01-05"
    patients.loc[15:19, "opted_out"] = "yes"
    assert people_in(counted(tmp_path, TABLES | {"patients": patients}))["all"] == len(PATIENTS) - 20


def test_a_site_with_only_hospital_stays_says_what_it_lacks(tmp_path):
    stays = ENCOUNTERS.loc[ENCOUNTERS["setting"] == "inpatient", ["patient_id", "start", "end", "setting"]]
    bare = counted(tmp_path, {"patients": TABLES["patients"][["patient_id"]], "encounters": stays})
    assert people_in(bare) == {"all": len(PATIENTS), "unplaced": len(PATIENTS)}
    assert list(bare.measures) == ["admissions"]
    assert list(exhibits.place_names(bare).values()) == ["Everyone"]
    words = " ".join(each.reading for each in board_paper(bare, exhibits.WHOLE).exhibits)
    assert "Cost: not known, as these records have no costs." in words
    assert "standardised" not in words


OWN = """
[[segment]]
id = "older-heart"
label = "Heart failure at 60 or over"
criteria = [{ diagnosis = "I50" }, { input = "age", at_least = 60 }]

[[segment]]
id = "rest"
label = "Everyone else"
"""


def test_a_site_can_replace_the_segments(tmp_path):
    (tmp_path / "segments.toml").write_text(OWN)
    diagnosed = TABLES["diagnoses"].query("code == 'I50.0'")["patient_id"]
    older = (PATIENTS["patient_id"].isin(diagnosed) & (PATIENTS["age"] >= 60)).sum()
    found = people_in(counted(tmp_path, TABLES, [tmp_path]))
    assert found == {"all": len(PATIENTS), "older-heart": older, "rest": len(PATIENTS) - older}


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"age"', '"agee"', "line 5: There is no input or flag called 'agee'. Did you mean age"),
        ('"rest"', '"older-heart"', "'older-heart' is already in use"),
        ('"rest"', '"all"', "line 8: 'all' is already in use"),
        ("criteria =", "# ", "line 3: 'older-heart' has no criteria"),
        ("criteria =", "critera =", "line 5: There is no key called 'critera'"),
    ],
)
def test_a_mistake_in_a_sites_segments_is_named(tmp_path, right, wrong, message):
    (tmp_path / "segments.toml").write_text(OWN.replace(right, wrong))
    with pytest.raises(InputError, match=message):
        counted(tmp_path, {"encounters": ENCOUNTERS.head(5)}, [tmp_path])


def test_a_total_with_no_clustering_has_the_exact_poisson_interval():
    low, high = total_interval(np.array([0, 10, np.nan]), 1)
    np.testing.assert_allclose(low, [0, chi2.ppf(0.025, 20) / 2, np.nan])
    np.testing.assert_allclose(high, [chi2.ppf(0.975, 2) / 2, chi2.ppf(0.975, 22) / 2, np.nan])


def test_the_interval_of_a_total_allows_for_people_who_are_admitted_often():
    random = np.random.default_rng(0)
    each = random.negative_binomial(0.1, 0.4, (2000, 800))
    low, high = total_interval(each.sum(axis=1), each.var() / each.mean())
    assert 0.93 < np.mean((low < 120) & (high > 120)) < 0.98


def test_a_check_that_missed_widens_the_next_interval():
    random = np.random.default_rng(0)
    expected = np.full(2000, 400.0)
    checked, coming = random.poisson(expected * random.normal(1, 0.2, (2, 2000)).clip(0))
    low, high = forecast_interval(expected, 1, drift_after(checked, expected, 1))
    assert 0.93 < np.mean((low <= coming) & (coming <= high)) < 0.98
