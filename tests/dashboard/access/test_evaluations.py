"""What the "Did it help?" page may show of an evaluation, and what it says."""

from datetime import date

import pytest

from dashboard.access.evaluations import controlled, evaluations
from dashboard.charts import evaluation as charts
from dashboard.viewer import Viewer
from scoring.runs.evaluations import Balance, Effect, Evaluation, Events, Quarter, SetAside
from tests.dashboard.figures import HOSTILE, assert_fit_to_show

AGE = Balance(
    label="Age",
    is_flag=False,
    enrolled=71.2,
    controls=71,
    difference=0.02,
    enrolled_with_any=203,
    controls_with_any=1512,
)


def events(total, people_with_any):
    return Events(total=total, years=200, people=203, people_with_any=people_with_any)


def admissions(enrolled_with_any=60, **changes):
    trend = [
        Quarter(number=-2, enrolled=events(19, 7), controls=events(21, 90)),
        Quarter(number=-1, enrolled=events(203, 203), controls=events(202, 1500)),
        Quarter(number=1, enrolled=events(33, 21), controls=events(41, 200)),
    ]
    return Effect(
        outcome="emergency_admissions",
        label="Emergency admissions",
        finding="lower",
        enrolled=events(83, enrolled_with_any),
        controls=events(121, 500),
        rate_ratio=0.69,
        low=0.52,
        high=0.91,
        enrolled_needed=640,
        trend=trend,
    ).updated(**changes)


def shown(effect=None, **changes):
    evaluation = Evaluation(
        name=HOSTILE,
        as_of=date(2024, 12, 31),
        first_enrolled=date(2023, 3, 9),
        last_enrolled=date(2023, 11, 2),
        enrolled=203,
        controls=1512,
        set_aside=[SetAside(reason="opted out", count=3)],
        risk_model=None,
        short_history_share=0,
        controls_enrolled_share=0,
        balance=[AGE],
        effects=[effect or admissions(), Effect(outcome="deaths", label="Deaths", finding="not_recorded")],
    )
    return controlled(evaluation.updated(**changes))


def everything_said(page):
    said = [part for card in charts.headline(page) for part in card] + charts.notes(page)
    for exhibit in charts.exhibits(page):
        assert_fit_to_show(exhibit)
        said += [exhibit.reading, exhibit.table_html(), exhibit.chart_html]
    return " ".join(said)


def test_counts_are_rounded_and_rates_come_from_them():
    page = shown()
    _, trend, effects = charts.exhibits(page)
    assert (page.enrolled, page.controls) == (205, 1510)
    assert [cells[0] for cells in effects.table.values()][1:4] == ["42.5", "60.0", "0.69 (0.52 to 0.91)"]
    assert "opted out (7 or fewer)" in everything_said(page)
    # Seven people had the first quarter's 19 admissions, and one group's line is never drawn alone.
    assert trend.table["Emergency admissions: enrolled"][0] == "hidden"
    assert [line["y"][0] for line in trend.figure["data"]] == [None, None]


def test_an_estimate_that_rests_on_a_few_people_is_hidden_with_all_that_followed():
    page = shown(admissions(enrolled_with_any=7))
    assert page.effects[["enrolled", "controls", "rate_ratio", "low", "high"]].isna().all(axis=None)
    assert (page.trend["quarter"] < 0).all()
    assert "31%" in everything_said(shown())
    assert "31%" not in everything_said(page)


def test_a_condition_of_a_few_of_the_enrolled_is_not_named():
    def with_hiv(people):
        row = AGE.updated(label="HIV", is_flag=True, enrolled=people / 203, controls=0.02, difference=0.09)
        return everything_said(
            shown(balance=[AGE, row.updated(enrolled_with_any=people, controls_with_any=30)])
        )

    assert "HIV" in with_hiv(8)
    assert "HIV" not in with_hiv(7)


def test_a_handful_of_people_show_only_how_many_are_needed():
    said = everything_said(shown(admissions(finding="too_few", rate_ratio=None), enrolled=7))
    assert "Too few to tell: about 640 people" in said
    assert "2023" not in said
    assert "Age" not in said


def test_each_outcome_with_too_few_says_how_many_are_needed():
    _, _, effects = charts.exhibits(shown(admissions(finding="too_few", high=1.2)))
    assert effects.table["Finding"] == ["too few to tell: about 640 people are needed", "not in the records"]


def test_poor_balance_is_said_first_and_no_estimate_follows():
    effect = Effect(outcome="emergency_admissions", label="Emergency admissions", finding="poor_balance")
    balance, _, effects = charts.exhibits(shown(effect, balance=[AGE.updated(difference=0.3)]))
    assert balance.reading.startswith("No.")
    assert effects.reading.startswith("No estimate can be given")
    assert effects.figure is None


@pytest.mark.parametrize("role", ["gp", "hospital", "admin"])
def test_other_roles_are_refused(role, tmp_path):
    with pytest.raises(PermissionError):
        evaluations(Viewer(tmp_path, role, role, role), run=None)
