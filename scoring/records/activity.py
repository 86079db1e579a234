"""Monthly activity overall and by practice and hospital, and the feeds that have stopped."""

from datetime import date

import duckdb
import numpy as np

from scoring.dates import add_months
from scoring.records.feeds import daily_counts
from scoring.records.quality import Activity, Feed, StoppedFeed

MONTHS_SHOWN = 60
STOPPED_SHARE, STOPPED_DAYS = 0.2, 21
# Hundreds of units are tested, some of them small, so each needs firmer evidence than a whole feed.
STOPPED_SHORTFALL = 5

ROWS = {
    "all": """SELECT setting, '', start_date FROM contacts
        UNION ALL SELECT 'diagnoses', '', day FROM diagnoses UNION ALL SELECT 'prescriptions', '', day
            FROM prescriptions
        UNION ALL SELECT 'procedures', '', day FROM procedures UNION ALL SELECT 'observations', '', day
            FROM observations""",
    "practice": """SELECT setting, practice, c.start_date FROM contacts c JOIN registrations r USING (person)
        WHERE setting = 'gp' AND c.start_date BETWEEN r.start_date AND coalesce(r.end_date, '9999-01-01')""",
    "hospital": """SELECT setting, hospital, start_date FROM contacts
        WHERE setting IN ('ed', 'inpatient', 'outpatient')""",
}


def measure_activity(
    con: duckdb.DuckDBPyConnection, as_of: date, feeds: dict[str, Feed]
) -> tuple[list[date], list[Activity], list[StoppedFeed]]:
    first = min((feed.first for feed in feeds.values()), default=as_of)
    months = [add_months(as_of.replace(day=1), -back) for back in reversed(range(MONTHS_SHOWN))]
    months = [month for month in months if month >= first.replace(day=1)]
    edges = [*(month.toordinal() for month in months), as_of.toordinal() + 1]
    activity = []
    stopped = [
        StoppedFeed(by="all", unit="", feed=name, since=feed.complete_to)
        for name, feed in feeds.items()
        if feed.complete_to < as_of
    ]
    for by, rows in ROWS.items():
        named = f"SELECT feed || ':' || unit, day FROM ({rows}) t(feed, unit, day) WHERE unit IS NOT NULL"
        for name, daily in daily_counts(con, named).items():
            feed, unit = name.split(":", 1)
            counts = np.diff(np.r_[0, np.cumsum(daily.counts)][np.searchsorted(daily.days, edges)])
            activity.append(Activity(by=by, unit=unit, feed=feed, counts=counts.tolist()))
            limit = feeds[feed].complete_to.toordinal()
            last = daily.busy_until(limit, STOPPED_SHARE, STOPPED_SHORTFALL)
            if by != "all" and limit - last > STOPPED_DAYS:
                stopped.append(StoppedFeed(by=by, unit=unit, feed=feed, since=date.fromordinal(last)))
    return months, activity, stopped
