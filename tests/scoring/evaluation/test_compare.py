import numpy as np
import pandas as pd
import pytest

from scoring.evaluation.shams import random_third
from scoring.library.evaluation import result_rows
from scoring.runs.evaluations import is_balanced
from tests.scoring.evaluation.towns import DAY, END, evaluated, heavy_users, source_of, stays


@pytest.fixture(scope="module")
def enrolments(tables):
    return random_third(heavy_users(tables), 0)


@pytest.fixture(scope="module")
def evaluation(source, enrolments):
    return evaluated(source, enrolments)


def later_stays(tables, enrolments):
    theirs = stays(tables)[lambda rows: rows.patient_id.isin(enrolments.patient_id)]
    return theirs[theirs.start > DAY]


def test_the_enrolled_groups_figures_equal_a_plain_count(tables, enrolments, evaluation):
    later, admissions = later_stays(tables, enrolments), evaluation.effect("emergency_admissions")
    assert evaluation.enrolled == len(enrolments)
    assert admissions.enrolled.total == len(later)
    assert admissions.enrolled.people_with_any == later.patient_id.nunique()
    assert admissions.enrolled.years == pytest.approx(len(enrolments))
    assert admissions.rate_ratio == pytest.approx(admissions.enrolled.rate / admissions.controls.rate)
    # Those in hospital on the day have nights still to come, which no programme could have prevented.
    assert any(row.label == "In hospital on the day" and row.enrolled > 0 for row in evaluation.balance)
    assert evaluation.effect("bed_days").enrolled.total == 2 * len(later)
    year_before = stays(tables).query("start.dt.year == 2022").patient_id.isin(enrolments.patient_id).sum()
    assert sum(each.enrolled.total for each in admissions.trend if -4 <= each.number < 0) == year_before
    [row] = (row for row in evaluation.balance if row.label == "Emergency admissions, last 12 months")
    assert row.enrolled == pytest.approx(year_before / len(enrolments))


def test_nothing_recorded_after_enrolment_changes_who_is_matched(tables, enrolments, evaluation, tmp_path):
    patients, encounters = tables["patients"], tables["encounters"]
    others = patients.patient_id.sample(frac=1, random_state=0)
    dying, leaving = others[:900], others[900:1800]
    altered = {
        "patients": patients.assign(death_date=np.where(patients.patient_id.isin(dying), "2023-01-20", None)),
        "encounters": encounters[(encounters.start <= DAY) | ~encounters.patient_id.isin(dying)],
        "registrations": patients[["patient_id"]].assign(
            practice="A",
            start="2000-01-01",
            end=np.where(patients.patient_id.isin(leaving), "2023-03-01", None),
        ),
    }
    after_the_records = pd.DataFrame({"patient_id": others[1800:2400], "date": END})
    again = evaluated(source_of(tmp_path, altered), pd.concat([enrolments, after_the_records]))
    assert (again.controls, again.balance) == (evaluation.controls, evaluation.balance)
    days = np.select([enrolments.patient_id.isin(dying), enrolments.patient_id.isin(leaving)], [20, 60], 365)
    assert again.effect("emergency_admissions").enrolled.years == pytest.approx(days.sum() / 365)
    assert again.effect("deaths").enrolled.total == (days == 20).sum()
    assert again.effect("emergency_admissions").enrolled.total == len(
        later_stays(altered, enrolments).query("start <= '2023-03-01' or patient_id not in @leaving")
    )


def test_the_order_of_enrolments_changes_nothing(source, enrolments, evaluation):
    assert evaluated(source, enrolments[::-1]) == evaluation


def test_poor_balance_gives_no_estimate(source, tables):
    evaluation = evaluated(source, heavy_users(tables, at_least=3))
    rows = result_rows(evaluation).set_index("outcome").drop("deaths")
    assert not is_balanced(evaluation.balance)
    assert rows[["rate_ratio", "low", "high", "enrolled_rate", "control_rate"]].isna().all(axis=None)
    assert rows.conclusion.str.startswith("No estimate").all()
    assert all(quarter.number < 0 for effect in evaluation.effects for quarter in effect.trend)


def test_there_is_no_estimate_if_the_controls_were_soon_enrolled_too(source, tables):
    first = heavy_users(tables, at_least=1)[::7]
    everyone = tables["patients"][["patient_id"]].assign(date=DAY + pd.Timedelta(days=100))
    evaluation = evaluated(source, pd.concat([first, everyone]))
    assert evaluation.effect("emergency_admissions").finding == "controls_enrolled"
    assert evaluation.enrolled + sum(each.count for each in evaluation.set_aside) == len(first) + len(
        everyone
    )
    assert "nobody else could be a control on that date" in [each.reason for each in evaluation.set_aside]


@pytest.mark.parametrize("people", [1, 12])
def test_a_handful_are_too_few_to_tell(source, enrolments, people):
    row = result_rows(evaluated(source, enrolments[:people])).iloc[0]
    assert np.isnan(row.rate_ratio)
    assert row.conclusion.startswith(f"Too few to tell: about {row.enrolled_needed:,} people")
    assert row.enrolled_needed > 100


def test_the_number_needed_would_narrow_the_interval_enough(evaluation):
    effect = evaluation.effect("emergency_admissions")
    error_now = np.log(effect.high / effect.low) / (2 * 1.96)
    error_then = error_now * np.sqrt(evaluation.enrolled / effect.enrolled_needed)
    assert -np.log(0.8) / error_then == pytest.approx(1.96 + 0.84, rel=0.15)


def test_a_programme_with_no_admissions_at_all_has_an_interval(tables, enrolments, tmp_path):
    encounters = tables["encounters"].drop(later_stays(tables, enrolments).index)
    effect = evaluated(source_of(tmp_path, tables | {"encounters": encounters}), enrolments).effects[0]
    assert (effect.finding, effect.rate_ratio) == ("lower", 0)
    assert 0 < effect.high < 0.1


def test_days_that_a_feed_does_not_cover_count_for_nothing(tables, enrolments, tmp_path):
    encounters = tables["encounters"]
    lagging = (encounters.setting == "ed") & (encounters.start > "2023-08-31")
    hole = (encounters.setting == "inpatient") & encounters.start.between("2023-03-01", "2023-05-31")
    source = source_of(tmp_path, tables | {"encounters": encounters[~lagging & ~hole]})
    evaluation = evaluated(source, enrolments)
    assert evaluation.effect("ed_visits").enrolled.years / len(enrolments) == pytest.approx(
        243 / 365, abs=0.01
    )
    assert evaluation.effects[0].enrolled.years / len(enrolments) == pytest.approx(273 / 365, abs=0.01)
    in_the_hole = enrolments[:5].assign(date=pd.Timestamp("2023-06-05"))
    [set_aside] = evaluated(source, pd.concat([in_the_hole, enrolments[5:]])).set_aside
    assert (set_aside.count, set_aside.reason) == (5, "hospital records are incomplete just before that date")


def test_a_hospital_that_stops_sending_is_not_taken_for_success(tables, tmp_path):
    """The programme is in one practice, and that practice's hospital goes silent."""
    patients = tables["patients"].assign(practice=lambda rows: np.where(rows.index % 3, "West", "East"))
    encounters = tables["encounters"].merge(patients[["patient_id", "practice"]])
    encounters["hospital"] = encounters.pop("practice").where(encounters.setting != "gp")
    silent = (encounters.hospital == "East") & (encounters.start > "2023-04-30")
    enrolments = heavy_users(tables, 1).merge(patients.query("practice == 'East'"))
    source = source_of(tmp_path, {"patients": patients, "encounters": encounters[~silent]})
    effect = evaluated(source, enrolments).effect("emergency_admissions")
    assert effect.enrolled.years / len(enrolments) == pytest.approx(120 / 365, abs=0.02)
    assert effect.low < 1 < effect.high


def test_a_difference_in_deaths_casts_doubt_on_the_result(tables, enrolments, tmp_path):
    patients = tables["patients"]
    dying = ~patients.patient_id.isin(enrolments.patient_id) & (patients.index % 4 == 0)
    altered = {
        "patients": patients.assign(death_date=np.where(dying, "2023-12-30", None)),
        "encounters": tables["encounters"].drop(later_stays(tables, enrolments).index[::2]),
    }
    rows = result_rows(evaluated(source_of(tmp_path, altered), enrolments)).set_index("outcome")
    assert rows.finding["deaths"] == rows.finding["emergency_admissions"] == "lower than controls"
    assert "cannot be put down to the programme" in rows.conclusion["emergency_admissions"]
