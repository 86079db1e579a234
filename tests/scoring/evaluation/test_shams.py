"""A programme that does nothing is found to do nothing, and a known effect is found."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from scoring.evaluation.shams import after_a_first_emergency, random_third
from tests.benchmarks import shams
from tests.scoring.evaluation.towns import evaluated, heavy_users


def admissions(source, could_enrol, repeats, prevented=0):
    return shams.summary(shams.repeated(source, could_enrol, repeats, prevented)).loc["emergency_admissions"]


@pytest.mark.parametrize("prevented", [0, 0.2])
@pytest.mark.parametrize("scheme", ["first emergency", "heavy users"])
def test_a_sham_shows_no_effect_and_a_planted_one_is_found(source, tables, scheme, prevented):
    home = after_a_first_emergency(source, date(2022, 1, 1), date(2022, 12, 31))
    found = admissions(source, home if scheme == "first emergency" else heavy_users(tables), 3, prevented)
    assert found.estimates == 3
    assert found.mean_ratio == pytest.approx(1 - prevented, abs=0.1)
    assert found.before_after < 0.8 * (1 - prevented)


def test_controls_who_are_enrolled_later_do_not_dilute_the_effect(source, tables):
    enrolments = heavy_users(tables, at_least=1).sample(frac=0.7, random_state=0)
    enrolments["date"] += pd.to_timedelta(30 * (np.arange(len(enrolments)) % 4), "D")
    with shams.preventing(source, enrolments, 0.5, seed=0):
        evaluation = evaluated(source, enrolments)
    assert evaluation.controls_enrolled_share > 0.25
    assert evaluation.effect("emergency_admissions").rate_ratio == pytest.approx(0.5, abs=0.07)


def test_people_enrolled_as_the_records_end_are_compared_over_the_same_days(source):
    """Their controls, from the weeks before, could be followed for longer, by when the crisis has passed."""
    home = after_a_first_emergency(source, date(2023, 9, 1), date(2023, 12, 20))
    effect = evaluated(source, random_third(home, 0)).effect("emergency_admissions")
    assert effect.controls.years == pytest.approx(effect.enrolled.years)
    assert effect.low < 1 < effect.high


@pytest.mark.outside
@pytest.mark.parametrize(("scheme", "repeats"), [("first emergency", 100), ("top 5%", 30)])
def test_shams_on_meps(shared, tmp_path, scheme, repeats):
    """After a first emergency, one ratio has a spread of 0.3, so its mean takes more repeats to pin down."""
    source, schemes = shams.meps(shared / "data", tmp_path)
    found = admissions(source, schemes[scheme], repeats)
    assert found.estimates == repeats
    assert 0.9 <= found.mean_ratio <= 1.1
    assert found.holds_truth >= 0.9
