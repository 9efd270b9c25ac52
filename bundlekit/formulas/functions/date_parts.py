"""The parts of a date or time."""

from collections.abc import Callable
from typing import Final

import polars as pl

from bundlekit.errors import closest
from bundlekit.formulas import conversions as to
from bundlekit.formulas.table import Constant, Date, function
from bundlekit.formulas.values import CompileError, Conversion, Scope, Value


def week_of(day: pl.Expr, mode: int) -> tuple[pl.Expr, pl.Expr]:
    """Return the year and number of a day's week, in one of MySQL's eight ways of counting."""
    starts_monday, from_one, by_majority = mode & 1, mode & 2, mode in (1, 3, 4, 6)
    days_in = (day.dt.weekday().cast(pl.Int32) - starts_monday) % 7
    # A week belongs to the year of its middle day, or of its first.
    shift = (3 if by_majority else 0) - days_in
    deciding = (day.dt.date().cast(pl.Int32) + shift).cast(pl.Date)
    day_of_year = deciding.dt.ordinal_day() if from_one else day.dt.ordinal_day() + shift
    return deciding.dt.year(), (day_of_year - 1) // 7 + 1


# Each part: what it is taken from, how, its help, and its value on Sunday 9 March 2025 at 14:05:59.
_PARTS: Final[dict[str, tuple[Conversion, Callable[[pl.Expr], pl.Expr], str, str]]] = {
    "YEAR": (to.date, lambda day: day.dt.year(), "The year.", "2025"),
    "QUARTER": (to.date, lambda day: day.dt.quarter(), "The quarter, from 1 to 4.", "1"),
    "MONTH": (to.date, lambda day: day.dt.month(), "The month, from 1 to 12.", "3"),
    "DAY": (to.date, lambda day: day.dt.day(), "The day of the month.", "9"),
    "DAYOFYEAR": (to.date, lambda day: day.dt.ordinal_day(), "The day of the year, from 1.", "68"),
    "DAYOFWEEK": (to.date, lambda day: day.dt.weekday() % 7 + 1, "1 for Sunday to 7 for Saturday.", "1"),
    "WEEKDAY": (to.date, lambda day: day.dt.weekday() - 1, "0 for Monday to 6 for Sunday.", "6"),
    "WEEKOFYEAR": (to.date, lambda day: day.dt.week(), "The ISO week.", "10"),
    "HOUR": (to.time, lambda time: time.dt.hour(), "The hour, from 0 to 23.", "14"),
    "MINUTE": (to.time, lambda time: time.dt.minute(), "The minute.", "5"),
    "SECOND": (to.time, lambda time: time.dt.second(), "The second.", "59"),
    "MICROSECOND": (to.time, lambda time: time.dt.microsecond(), "The fraction of the second, in millionths.", "0"),
}


def _list_part(name: str) -> None:
    convert, take, help_text, result = _PARTS[name]

    def build(scope: Scope, value: Value) -> Value:
        return Value("integer", take(convert(scope, value).expr).cast(pl.Int64))

    build.__doc__ = help_text
    parameter, example = ("date", "2025-03-09") if convert is to.date else ("time", "14:05:59")
    function(f"{name}({parameter})", f"{name}('{example}')", result, also="DAYOFMONTH" if name == "DAY" else "")(build)


for _name in _PARTS:
    _list_part(_name)

_EXTRACTED: Final = {name: part[:2] for name, part in _PARTS.items()} | {
    "WEEK": (to.date, lambda day: week_of(day, 0)[1]),
    "YEAR_MONTH": (to.date, lambda day: day.dt.year() * 100 + day.dt.month()),
}


@function("EXTRACT(part FROM date)", "EXTRACT(YEAR_MONTH FROM '2025-03-09')", "202503")
def _extract(scope: Scope, part: Constant, value: Value) -> Value:
    """A part such as YEAR, MONTH, WEEK, DAY or HOUR."""
    name = str(part.constant)
    if name not in _EXTRACTED:
        raise CompileError(f"A date has no part {name[:60]}.{closest(name, _EXTRACTED)}")
    convert, take = _EXTRACTED[name]
    return Value("integer", take(convert(scope, value).expr).cast(pl.Int64))


def _mode(mode: Value | None) -> int:
    number = mode.constant if mode else 0
    if not isinstance(number, int) or not 0 <= number <= 7:
        raise CompileError("The mode is a number from 0 to 7. Mode 3 gives ISO weeks.")
    return number


@function("WEEK(date[, mode])", "WEEK('2024-12-30', 3)", "1")
def _week(scope: Scope, day: Date, mode: Constant | None = None) -> Value:
    """The week. By default weeks start on Sunday and count from 0; mode 3 gives ISO weeks."""
    return Value("integer", week_of(day.expr, _mode(mode))[1].cast(pl.Int64))


@function("YEARWEEK(date[, mode])", "YEARWEEK('2024-12-30', 3)", "202501")
def _yearweek(scope: Scope, day: Date, mode: Constant | None = None) -> Value:
    """The week with its year."""
    year, week = week_of(day.expr, _mode(mode) | 2)
    return Value("integer", year.cast(pl.Int64) * 100 + week)


@function("DAYNAME(date)", "DAYNAME('2025-03-09')", "Sunday")
def _dayname(scope: Scope, day: Date) -> Value:
    """The weekday in English."""
    return Value("text", day.expr.dt.to_string("%A"))


@function("MONTHNAME(date)", "MONTHNAME('2025-03-09')", "March")
def _monthname(scope: Scope, day: Date) -> Value:
    """The month in English."""
    return Value("text", day.expr.dt.to_string("%B"))
