"""Month arithmetic, shared so that every look-back and horizon means the same days."""

import calendar
from datetime import date


def add_months(day: date, months: int) -> date:
    """The same day some months on (or back). A month's end stays one: 30 June + 6 is 31 December."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last_day = calendar.monthrange(year, month + 1)[1]
    at_month_end = day.day == calendar.monthrange(day.year, day.month)[1]
    return date(year, month + 1, last_day if at_month_end else min(day.day, last_day))
