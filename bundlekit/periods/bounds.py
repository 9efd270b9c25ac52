"""Which days a row covers, given its date, the `period` setting and what else its file shows."""

from calendar import monthrange
from collections.abc import Callable, Collection
from datetime import date, timedelta
from functools import partial
from typing import Final

from bundlekit.settings.models import Period
from bundlekit.values.days import Range

MONTHS_IN: Final[dict[Period, int]] = {"month": 1, "quarter": 3, "year": 12}


def _shifted(day: date, days: int) -> date:
    return date.fromordinal(min(max(day.toordinal() + days, 1), date.max.toordinal()))


def _months(count: int, day: date) -> Range:
    first = day.month - (day.month - 1) % count
    last = first + count - 1
    return date(day.year, first, 1), date(day.year, last, monthrange(day.year, last)[1])


PERIOD_OF: Final[dict[Period, Callable[[date], Range]]] = {
    "day": lambda day: (day, day),
    "week": lambda day: (day, _shifted(day, 6)),
    "week_ending": lambda day: (_shifted(day, -6), day),
    **{period: partial(_months, count) for period, count in MONTHS_IN.items()},
}
"""The whole period that a date stands for."""


def periods_of(period: Period, dates: Collection[date], stated: Range | None) -> dict[date, Range]:
    """Return the period of each of a file's dates. With `range`, there is none unless the file states a range."""
    ordered = sorted(dates)
    if period == "range":
        # Each date starts a period, which lasts until the next does or the range ends.
        ends = [*(day - timedelta(1) for day in ordered[1:]), stated[1]] if stated else []
        return {day: (day, end) for day, end in zip(ordered, ends, strict=False) if day <= end}
    periods = {day: PERIOD_OF[period](day) for day in ordered}
    if len(ordered) < 2:
        return periods
    # Where the export's range cuts a period, some platforms date the row by the cut and not by the period.
    first, second, before_last, last = ordered[0], ordered[1], ordered[-2], ordered[-1]
    if period == "week":
        periods[first] = first, first + timedelta(((second - first).days - 1) % 7)
    elif period == "week_ending":
        periods[last] = last - timedelta(((last - before_last).days - 1) % 7), last
    elif all(periods[day][0] == day for day in ordered[1:]):
        periods[first] = first, periods[first][1]
    return periods


def cutting_range(periods: Collection[Range], stated: Range | None) -> Range | None:
    """Return the stated range, unless a period lies outside it. Then it is some other date, such as a version's."""
    fits = stated and all(first <= stated[1] and stated[0] <= last for first, last in periods)
    return stated if fits else None
