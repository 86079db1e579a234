import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.access.analyses import controlled
from dashboard.access.disclosure import Disclosure
from scoring.workspace.analysis import Analysis, Chart

RULE = Disclosure(exact=False)


def test_seven_or_fewer_are_hidden_and_the_rest_rounded_to_five():
    np.testing.assert_array_equal(RULE.count([0, 1, 7, 8, 12, 13, 1002]), [np.nan] * 3 + [10, 10, 15, 1000])


def test_a_part_is_hidden_when_it_is_all_but_a_few():
    np.testing.assert_array_equal(RULE.part([93, 92], [100, 100]), [np.nan, 90])


def test_an_estimate_is_hidden_when_the_count_behind_it_is_small():
    np.testing.assert_array_equal(RULE.part([6, 9], [100, 100], [11.2, 13.1]), [np.nan, 15])


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 40)), min_size=1))
def test_merged_steps_hold_everyone_and_no_small_cell(cells):
    totals = np.cumsum(cells, axis=0)
    kept = RULE.steps(*totals.T)
    if (totals[-1] > 7).all():
        assert kept[-1] == len(cells) - 1
        assert (np.diff(totals[kept], axis=0, prepend=0) > 7).all()
    else:
        assert kept == []


@pytest.mark.parametrize(
    ("sentence", "shown"),
    [
        ("3 of 1,234 people had the outcome", "7 or fewer of about 1,235 people had the outcome"),
        ("39 of 1,002 visits had the outcome", "about 40 of about 1,000 visits had the outcome"),
        ("Only 4 events in 12 months, to 2018-12-31.", "Only 7 or fewer events in 12 months, to 2018-12-31."),
        ("People whose sex is not known: 2.", "People whose sex is not known: 7 or fewer."),
        ("Unheard-of wording (3), in 1234.", "Unheard-of wording (7 or fewer), in about 1,235."),
        ("61 of 64 people had the outcome", "all but 7 or fewer of about 65 people had the outcome"),
        ("It has 24 months, and under 200 events.", "It has 24 months, and under 200 events."),
    ],
)
def test_counts_in_a_notice_are_controlled(sentence, shown):
    assert RULE.text(sentence) == shown


@pytest.mark.parametrize(
    "sentence",
    [
        "It needs 36 months of history (12 of inputs, then 24 of outcomes); the tables hold 24, "
        "from 2017-01-01 to 2018-12-31.",
        "Practice 3 has sent almost no GP visits since 2024-03-01, so risks there may be too low.",
        "ICD-10: 12% of rows in visits_2.csv have a code that no list recognises.",
        "It needs “Aged 1 or more”, and at least 50 events.",
    ],
)
def test_dates_spans_limits_and_names_in_a_notice_are_left_alone(sentence):
    assert RULE.text(sentence) == sentence


@pytest.mark.parametrize(
    ("cells", "total"), [([12, 12, 12], 30), ([12, 12, 6], 20), ([12, 6, 6, 6], 30), ([3, 3], 0)]
)
def test_a_total_adds_the_rounded_cells_and_pools_the_hidden_ones(cells, total):
    assert RULE.total(sum(cells), cells) == total


def test_an_analysis_is_worked_out_again_from_its_rounded_cells():
    analysis = Analysis(
        key="k",
        title="t",
        reading="r",
        columns=["Band", "People", "Events", "Share", "Share low", "Odds ratio"],
        rows=[
            [1, 103, 22, 22 / 103, 0.1, 1.50375],
            [2, 52, 3, 3 / 52, 0.01, 9.0],
            [3, None, None, None, None, 2.0],
        ],
        chart=Chart(kind="bars", label="Band", value="Share"),
        counts=["People", "Events"],
        rates={"Share": (["Events"], ["People"])},
    )
    assert controlled(RULE, analysis).rows == [
        [1, 105, 20, 20 / 105, pytest.approx(0.1268, abs=1e-4), 1.5],
        [2, 50, "hidden", "hidden", "hidden", "hidden"],
        [3, None, None, None, None, 2.0],
    ]
    assert controlled(Disclosure(exact=True), analysis) == analysis


def test_a_few_true_positives_hide_the_rate_but_not_the_auc_of_many_events():
    analysis = Analysis(
        key="k",
        title="t",
        reading="r",
        columns=["Variant", "AUC", "Sensitivity", "Found", "Missed"],
        rows=[["many events", 0.7, 0.03, 3, 97], ["few events", 0.9, 0.5, 3, 3]],
        counts=["Found", "Missed"],
        rates={"Sensitivity": (["Found"], ["Found", "Missed"])},
    )
    assert controlled(RULE, analysis).rows == [
        ["many events", 0.7, "hidden", "hidden", 95],
        ["few events", *["hidden"] * 4],
    ]
