"""Texts that name a period and no day: 2026-03, March 2026, 2026-W10, Q1 2026."""

import re
from contextlib import suppress
from datetime import date
from typing import Final

import polars as pl

from bundlekit.settings.models import Period
from bundlekit.values.dates import CENTURY_TURN, month_number
from bundlekit.values.frames import per_distinct

_YEAR: Final = "(?P<year>(?:19|20)[0-9]{2})"
_NAME: Final = r"(?P<name>[^\W\d_]{3,})\.?"
_WEEK: Final = "(?:W|KW|CW|week) ?(?P<number>[0-9]{1,2})"
_FORMS: Final[dict[Period, tuple[str, ...]]] = {
    "month": (
        f"{_YEAR}(?:[-/.|年]| ?M)(?P<number>[0-9]{{1,2}})月?",
        f"{_YEAR}(?P<number>[0-9]{{2}})",
        f"(?P<number>[0-9]{{1,2}})[-/.]{_YEAR}",
        f"{_NAME}(?:,? (?:de )?|[-/]|){_YEAR}",
        f"{_YEAR}[-/ ]{_NAME}",
        f"{_NAME}(?:-| ?')(?P<year>[0-9]{{2}})",
    ),
    "week": (f"{_YEAR}[- ]?{_WEEK}", f"{_WEEK}(?:[-/]|,? ){_YEAR}"),
    "quarter": (f"{_YEAR}[- ]?Q(?P<number>[1-4])", f"Q(?P<number>[1-4])[-/ ]?{_YEAR}"),
    "year": (_YEAR,),
}


def first_day(label: str, period: Period) -> date | None:
    """Return the first day of the period that a label names, or None. Weeks are ISO weeks."""
    for form in _FORMS.get(period, ()):
        if match := re.fullmatch(form, label.strip(), re.IGNORECASE):
            parts = match.groupdict()
            year = int(parts["year"])
            year += 0 if year > 99 else 2000 if year < CENTURY_TURN else 1900
            number = month_number(parts["name"]) if "name" in parts else int(parts.get("number", 1))
            with suppress(ValueError):
                if period == "week":
                    return date.fromisocalendar(year, number, 1)
                return date(year, number * 3 - 2 if period == "quarter" else number, 1)
    return None


def first_days(labels: pl.Series, period: Period) -> pl.Series:
    return per_distinct(labels, lambda distinct: pl.Series([first_day(one, period) for one in distinct], dtype=pl.Date))


def period_named_by(label: str) -> Period | None:
    return next((period for period in _FORMS if first_day(label, period)), None)
