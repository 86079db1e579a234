from datetime import date

import numpy as np
import pandas as pd
import pytest

from scoring.records.feeds import Daily
from tests.scoring.factories import records_from


def activity(setting, first, last, per_day, **columns):
    days = pd.date_range(first, last)
    days = days.repeat(np.random.default_rng(1).poisson(per_day, len(days)))
    ids = [f"{setting}{columns}{i}" for i in range(len(days))]
    return pd.DataFrame({"patient_id": ids, "start": days, "setting": setting, **columns})


def load(tmp_path, *feeds, settings=None):
    return records_from(tmp_path, None, settings, encounters=pd.concat(feeds))


def test_the_default_date_ignores_bookings_and_typing_slips(tmp_path):
    records = load(
        tmp_path,
        activity("gp", "2017-01-01", "2018-11-14", 12),
        activity("gp", "2018-11-15", "2018-12-20", 1, hospital="booked"),
        activity("outpatient", "2017-01-01", "2019-04-30", 6),
        activity("gp", "2021-03-01", "2021-03-01", 3, hospital="slip"),
        activity("gp", "2081-03-01", "2081-03-01", 3, hospital="slip of a century"),
        activity("gp", "1998-03-01", "1998-03-01", 3, hospital="stray"),
    )
    assert records.as_of == date(2018, 11, 14)
    assert records.feeds["gp"].first == date(2017, 1, 1)


def test_a_lagging_feed_has_its_own_date_and_a_sparse_one_does_not(tmp_path):
    records = load(
        tmp_path,
        activity("gp", "2017-01-01", "2018-12-31", 10),
        activity("inpatient", "2017-01-01", "2018-11-01", 4),
        activity("ed", "2017-03-10", "2018-10-15", 0.03),
        activity("outpatient", "2018-01-01", "2018-12-31", 4),
    )
    assert {name: (str(feed.first), str(feed.complete_to)) for name, feed in records.feeds.items()} == {
        "gp": ("2017-01-01", "2018-12-31"),
        "inpatient": ("2017-01-01", "2018-11-01"),
        "ed": ("2017-01-01", "2018-12-31"),
        "outpatient": ("2018-01-01", "2018-12-31"),
    }


def test_declared_dates_win(tmp_path):
    feeds = [activity(setting, "2018-01-01", "2018-12-31", 3) for setting in ("gp", "inpatient")]
    records = load(tmp_path, *feeds, settings="[complete_to]\ninpatient = 2018-09-30")
    assert records.as_of == date(2018, 12, 31)
    assert (records.feeds["inpatient"].complete_to, records.feeds["inpatient"].declared) == (
        date(2018, 9, 30),
        True,
    )
    assert load(tmp_path, *feeds, settings="complete_to = 2018-10-31").as_of == date(2018, 10, 31)


def test_a_hospital_or_practice_that_stopped_sending_is_named(tmp_path):
    records = load(
        tmp_path,
        activity("ed", "2017-01-01", "2018-12-31", 10, hospital="Royal"),
        activity("ed", "2017-01-01", "2018-09-30", 4, hospital="General"),
        activity("gp", "2017-01-01", "2018-12-31", 10, practice="Elm"),
        activity("gp", "2017-01-01", "2018-10-31", 4, practice="Oak"),
    )
    assert {(s.by, s.unit, str(s.since)) for s in records.quality.stopped} == {
        ("hospital", "General", "2018-09-30"),
        ("practice", "Oak", "2018-10-31"),
    }
    [general] = [line.counts for line in records.quality.activity if line.unit == "General"]
    assert len(general) == len(records.quality.months) == 24
    assert min(general[:-3]) > 0 == sum(general[-3:])


@pytest.mark.parametrize("per_day", [0.02, 0.2, 1, 20])
def test_a_steady_feed_does_not_look_stopped_by_chance(per_day):
    for seed in range(200):
        counts = np.random.default_rng(seed).poisson(per_day, 730)
        assert Daily(np.flatnonzero(counts), counts[counts > 0]).complete_to(729) == 729


def test_a_feed_dated_monthly_is_complete_until_a_month_is_missed():
    monthly = Daily(np.arange(0, 720, 30), np.full(24, 900))
    assert monthly.complete_to(690 + 29) == 690 + 29
    assert monthly.complete_to(690 + 60) == 690
