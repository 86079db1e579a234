"""Dates as whole numbers of days since 1970, which NumPy compares quickly."""

from datetime import date, timedelta

import pandas as pd

EPOCH = date(1970, 1, 1)
YEAR = 365
# Further off than any record.
NEVER = 1_000_000


def day_number(day: date) -> int:
    return (day - EPOCH).days


def as_date(number: int) -> date:
    return EPOCH + timedelta(int(number))


def number_sql(day: str) -> str:
    return f"CAST({day} - DATE '{EPOCH}' AS INTEGER)"


def as_entries(rows: pd.DataFrame, days_earlier: int = 0) -> pd.DataFrame:
    """Rows of person and day, as the feature builder takes them."""
    index_dates = pd.to_datetime(rows["day"].to_numpy() - days_earlier, unit="D")
    return pd.DataFrame({"person": rows["person"].to_numpy(), "index_date": index_dates})
