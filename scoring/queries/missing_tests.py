"""Tells a gap in one test from a gap in a column of contacts. Both are stored with a `column`."""

from scoring.runs.coverage import Gap

# The feeds of the observations table. The pages may not import the module that declares it.
FEEDS_OF_TESTS = ("observations", "examinations", "results")


def missing_test(gap: Gap) -> str | None:
    """The key of the test, if the gap is in one test alone."""
    return gap.column if gap.feed in FEEDS_OF_TESTS else None
