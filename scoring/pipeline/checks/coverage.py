"""What stops a run because rows are missing for the whole site. A gap at one place does not."""

from collections.abc import Iterator
from datetime import timedelta

from scoring.coverage.last_run import gains
from scoring.features.source import FeatureSource
from scoring.records.records import Records
from scoring.runs.coverage import Coverage, Gap
from scoring.wording.gaps import clauses, feed_names

# A feed this small can come and go by chance.
FEWEST_ROWS = 200
# A model that was fitted without these feeds has no input that they could move.
READ_ONLY_BY_THEIR_OWN_INPUTS = ("examinations", "results")
LONGEST_SILENCE = timedelta(days=31)


def ended_too_soon(source: FeatureSource) -> str | None:
    records = source.records
    latest = max((feed.complete_to for feed in source.coverage.feeds.values()), default=records.as_of)
    if records.as_of - latest <= LONGEST_SILENCE or records.too_few_to_judge:
        return None
    return (
        f"The records end on {latest}, so on {records.as_of} everyone would look well. Use --as-of {latest}."
    )


def later_rows(records: Records) -> list[str]:
    later = [f"{each.later:,} {each.table}" for each in records.quality.tables if each.later]
    return (
        [f"Rows dated after the as-of date, {records.as_of}, are not used: {', '.join(later)}."]
        if later
        else []
    )


def new_holes(source: FeatureSource, last_run: Coverage | None) -> Iterator[str]:
    """Yields a reason to stop for new site-wide holes. One that the last run had is taken as accepted."""
    accepted = [gap for gap in (last_run.gaps if last_run else []) if _stops_a_run(gap)]
    holes = [
        gap
        for gap in filter(_stops_a_run, source.gaps)
        if not any(_continues(gap, known) for known in accepted)
    ]
    holes += source.coverage.losses
    if holes:
        yield f"There are {'; and '.join(clauses(holes))} ({'; '.join(map(_months, holes))})."


def changed_feeds(coverage: Coverage, last_run: Coverage) -> Iterator[str]:
    for name, feed in coverage.feeds.items():
        if name not in (*last_run.feeds, *READ_ONLY_BY_THEIR_OWN_INPUTS) and feed.rows >= FEWEST_ROWS:
            yield f"The {name} rows are new, and would move the frozen models' inputs. Consider --refit too."
    for name, before in last_run.feeds.items():
        if name not in coverage.feeds and before.rows >= FEWEST_ROWS:
            yield f"There are no {name} rows; the last run had {before.rows:,}."
    for name, gain in gains(coverage, last_run).items():
        yield f"There are {gain:.0%} more {feed_names([name])} than the last run had for the same months."


def _stops_a_run(gap: Gap) -> bool:
    # Laboratories often add and retire tests, and one test moves few risks by much.
    if gap.test:
        return False
    return gap.place_type == "site" and (gap.kind == "hole" or (gap.kind == "stopped" and bool(gap.column)))


def _continues(gap: Gap, known: Gap) -> bool:
    """Whether a gap is the same as one that was already accepted.

    Two stops always match, since a column that is filled late, such as cost, is blank at the end of every
    extract.
    """
    if (gap.feed, gap.column) != (known.feed, known.column):
        return False
    if gap.kind == known.kind == "stopped":
        return True
    return (
        gap.days - gap.days_within(known.first, known.last) < 21
        and gap.missing_share < known.missing_share + 0.15
    )


def _months(gap: Gap) -> str:
    # A hole's edges fall on the nearest rows, which may be some days into the months on either side.
    first, last = (f"{day:%Y-%m}" for day in (gap.first + timedelta(7), gap.last - timedelta(7)))
    return f"{gap.feed} {first}" if first == last else f"{gap.feed} {first} to {last}"
