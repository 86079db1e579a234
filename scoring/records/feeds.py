"""Where each feed really begins and ends, judged from its rows per day."""

from dataclasses import dataclass
from datetime import date, timedelta

import duckdb
import numpy as np

from scoring.dates import add_months
from scoring.errors import InputError
from scoring.reading.tables import SETTINGS
from scoring.records.quality import Feed

QUIET_SHARE = 0.5  # Of the usual rate. Below it, a stretch is taken as not yet delivered.
CERTAIN_SHORTFALL = 8  # Rows. A feed at its usual rate falls this far short under once in 20,000.
FEWEST_ROWS = 30  # With fewer, there is no usual rate to fall short of.
HOLIDAY_DAYS = 7
BLOCK_DAYS = 28


@dataclass(frozen=True)
class Daily:
    """Rows per day, with days as ordinals in ascending order."""

    days: np.ndarray
    counts: np.ndarray

    def reversed(self) -> "Daily":
        return Daily(-self.days[::-1], self.counts[::-1])

    def closing_rate(self) -> float:
        """The usual rows a day over the last year of real activity, unmoved by strays and bulk loads."""
        shares = np.cumsum(self.counts) / self.counts.sum()
        first, last = self.days[np.searchsorted(shares, [0.02, 0.9])]
        blocks = int(np.clip((last - first) // BLOCK_DAYS, 1, 13))
        block = (last - self.days) // BLOCK_DAYS
        within = (block >= 0) & (block < blocks)
        return float(np.median(np.bincount(block[within], self.counts[within], blocks))) / BLOCK_DAYS

    def busy_until(
        self,
        limit: int,
        share: float = QUIET_SHARE,
        certain: float = CERTAIN_SHORTFALL,
        fewest: int = FEWEST_ROWS,
    ) -> int:
        """The day after which rows fall furthest short of `share` of the usual, or `limit` if by chance."""
        if self.counts.sum() < fewest:
            return limit
        rows_after = self.counts.sum() - np.cumsum(self.counts)
        shortfall = share * self.closing_rate() * (limit - self.days) - rows_after
        shortfall[rows_after > self.counts.sum() / 2] = 0  # The silence after an early stray is no ending.
        return int(self.days[shortfall.argmax()]) if shortfall.max() > certain else limit

    def complete_to(self, limit: int) -> int:
        """A short lull is no stop if it could be a holiday, or the feed has others like it (batches)."""
        last = self.busy_until(limit)
        lull = limit - last
        if lull <= HOLIDAY_DAYS:
            return limit
        if lull > 31:
            return last
        starts = np.arange(max(last - 365, self.days[0]), last - lull)
        running = np.r_[0, np.cumsum(self.counts)]
        before, after = (
            running[np.searchsorted(self.days, days, "right")] for days in (starts, starts + lull)
        )
        as_quiet = starts[after - before <= 2 * self.counts[self.days > last].sum()]
        seasonal, regular = last - 365 in as_quiet, len(np.unique(as_quiet // BLOCK_DAYS)) >= 4
        return limit if seasonal or regular else last


def daily_counts(con: duckdb.DuckDBPyConnection, rows: str) -> dict[str, Daily]:
    """`rows` is a query of (name, day)."""
    counted = con.execute(f"""SELECT name::VARCHAR AS name, day - DATE '0001-01-01' + 1 AS day, n
        FROM (SELECT name, day, count(*) AS n FROM ({rows}) t(name, day) GROUP BY ALL) ORDER BY ALL""").df()
    return {str(name): Daily(g.day.to_numpy(), g.n.to_numpy()) for name, g in counted.groupby("name")}


def default_as_of(con: duckdb.DuckDBPyConnection, declared: dict[str, date]) -> date:
    """The last day of normal activity in the most up-to-date of the main feeds."""
    today = date.today()
    feeds = daily_counts(
        con,
        f"""SELECT setting, start::DATE FROM read_encounters
            WHERE attended IS NOT false AND start < DATE '{today}' + 1""",
    )
    if not feeds:
        raise InputError("The encounters table has no attended encounter up to today. Check its dates.")
    total = sum(daily.counts.sum() for daily in feeds.values())
    main = [name for name, daily in feeds.items() if daily.counts.sum() >= 0.02 * total]
    # Clinics are booked months ahead, so they count only where there is nothing else.
    main = [name for name in main if name in ("gp", "ed", "inpatient")] or main
    if stated := [declared[name] for name in feeds if name in declared]:
        main = [name for name in main if name not in declared]
    ends = [
        date.fromordinal(feeds[name].busy_until(int(feeds[name].days[-1]), certain=3, fewest=0))
        for name in main
    ]
    last = max(ends, default=date.min)
    month_end = add_months(last.replace(day=1), 1) - timedelta(1)
    if (month_end - last).days <= 3:  # A month may end on a long weekend.
        last = month_end
    return min(max([last, *stated]), today)


def measure_feeds(con: duckdb.DuckDBPyConnection, as_of: date, declared: dict[str, date]) -> dict[str, Feed]:
    events = ("diagnoses", "prescriptions", "procedures", "observations")
    counted = daily_counts(con, "SELECT setting, start_date FROM contacts")
    for name in events:
        counted |= daily_counts(con, f"SELECT '{name}', day FROM {name}")
    if not counted:
        return {}
    backwards = {name: daily.reversed() for name, daily in counted.items()}
    begins = {name: -daily.busy_until(int(daily.days[-1])) for name, daily in backwards.items()}
    opening = min([day for name, day in begins.items() if name in SETTINGS] or begins.values())
    feeds = {}
    for name, daily in counted.items():
        # Measured from the extract's opening, so that a sparse feed's late first row is put down to chance.
        first = -backwards[name].busy_until(-min(opening, begins[name]))
        detected = date.fromordinal(daily.complete_to(as_of.toordinal()))
        complete_to = min(declared.get(name, detected), as_of)
        feeds[name] = Feed(
            first=min(date.fromordinal(first), complete_to).replace(day=1),
            complete_to=complete_to,
            rows=int(daily.counts.sum()),
            declared=name in declared,
        )
    return feeds
