"""Reads dates and times in a format that a formula spells out, as regular expressions with a named group per part."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Final

import polars as pl

from bundlekit.values.dates import CENTURY_TURN
from bundlekit.values.frames import CLOCK, SPAN, per_distinct
from bundlekit.values.zones import DAY, SECOND, offsets_by_row

MONTHS: Final = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKS: Final = ("sunday_week", "monday_week")
_WEEKDAYS: Final = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
OFFSET: Final = r"(?:UTC|GMT)?[+-][0-9]{1,2}(?::?[0-9]{2})?|Z|UTC|GMT"


@dataclass(frozen=True)
class Pattern:
    """One format of a date, a time or both."""

    regexes: tuple[str, ...]
    """Tried in order."""
    usual: str | None = None
    """The strftime format of the most common case, with digits in fixed places. It reads many times faster."""

    @property
    def has_offset(self) -> bool:
        return any("<offset>" in regex for regex in self.regexes)


_TIME: Final = r"(?P<minute>[0-9]{1,2})(?::(?P<second>[0-9]{1,2})(?:[.,](?P<fraction>[0-9]+))?)?"
TIME_OF_DAY: Final = Pattern(
    (
        rf"(?P<hour>[0-9]{{1,2}}):{_TIME}",
        rf"(?P<hour12>[0-9]{{1,2}}):{_TIME}\s*(?P<meridiem>[ap])\.?m\.?",
        r"(?P<hour>[0-9]{2})(?P<minute>[0-9]{2})(?P<second>[0-9]{2})",
    )
)


def read_moments(texts: pl.Series, pattern: Pattern) -> pl.Series:
    """Return a struct of `clock` and `offset`. The clock is NULL where a text is no valid time in that format."""
    clocks = (
        _read_usual(texts, pattern.usual) if pattern.usual else pl.repeat(None, len(texts), dtype=CLOCK, eager=True)
    )
    offsets = pl.repeat(None, len(texts), dtype=SPAN, eager=True)
    for regex in pattern.regexes:
        if clocks.null_count() == texts.null_count():
            break
        index = (clocks.is_null() & texts.is_not_null()).arg_true()
        rest = texts.gather(index)
        if pattern.usual and rest.str.contains(_form(pattern.usual)).all():
            break
        found = per_distinct(rest, partial(_read, regex=regex)).struct.unnest()
        clocks, offsets = clocks.scatter(index, found["clock"]), offsets.scatter(index, found["offset"])
    return pl.DataFrame({"clock": clocks, "offset": offsets}).to_struct()


def _form(usual: str) -> str:
    """Return a regular expression for the texts that are invalid if `_read_usual` refuses them."""
    digits = pl.escape_regex(usual).replace("%Y", "[1-9][0-9]{3}")
    return f"^{re.sub('%.', '[0-9]{2}', digits)}$"


def _read_usual(texts: pl.Series, usual: str) -> pl.Series:
    # Polars reads 24 as the year 0024 and second 60 as the next minute, so texts of another form go the slow way.
    text, clock = pl.col("text"), pl.col("clock")
    fits = (text.str.len_bytes() == len(usual.encode()) + 2) & (clock >= pl.datetime(1000, 1, 1))
    if "%S" in usual:
        before = usual[: usual.index("%S")]
        fits &= text.str.slice(len(before) + 2 * ("%Y" in before), 1) != "6"
    frame = texts.to_frame("text").with_columns(
        clock=text.str.strptime(CLOCK, usual, strict=False, cache="%H" not in usual)
    )
    return frame.select(pl.when(fits).then(clock)).to_series()


def _read(texts: pl.Series, regex: str) -> pl.Series:
    parts = texts.str.extract_groups(rf"(?i)^\s*(?P<all>{regex})\s*$").struct.unnest()
    given = set(parts.columns)
    day, real_day = _day(given)
    micros, real_time = _time_of_day(given)
    real = pl.col("all").is_not_null() & real_day & real_time
    clock = parts.select(pl.when(real).then((day.cast(pl.Int64) * DAY + micros).cast(CLOCK))).to_series()
    offset = pl.repeat(None, len(texts), dtype=SPAN, eager=True)
    if "offset" in given:
        offset = offsets_by_row(parts["offset"], clock, is_utc=False, home="UTC")
        clock = clock.scatter((offset.is_null() & parts["offset"].is_not_null()).arg_true(), None)
    return pl.DataFrame({"clock": clock, "offset": offset}).to_struct()


def _part(given: set[str], name: str, absent: int) -> pl.Expr:
    if name not in given:
        return pl.lit(absent, pl.Int64)
    return pl.col(name).str.strip_chars_end("stndrhSTNDRH").cast(pl.Int64, strict=False).fill_null(absent)


def _day(given: set[str]) -> tuple[pl.Expr, pl.Expr]:
    """Return the date, and whether the calendar has it."""
    year, month = _part(given, "year", 1970), _part(given, "month", 1)
    if "year" in given:
        short = pl.col("year").str.len_bytes() <= 2
        year = pl.when(short & (year < CENTURY_TURN)).then(year + 2000).when(short).then(year + 1900).otherwise(year)
    if "month_name" in given:
        name = pl.col("month_name").str.head(3).str.to_lowercase()
        month = name.replace_strict(MONTHS, range(1, 13), default=0, return_dtype=pl.Int64)
    for week in given.intersection(WEEKS):
        return _day_of_week(year, _part(given, week, 1), starts_monday=week == "monday_week")
    first = pl.date(year, month.clip(1, 12), 1).cast(pl.Int64)
    if "day_of_year" in given:
        day = (pl.date(year, 1, 1).cast(pl.Int64) + _part(given, "day_of_year", 1) - 1).cast(pl.Date)
        return day, (day.dt.year() == year) & (year > 0)
    day = (first + _part(given, "day", 1) - 1).cast(pl.Date)
    return day, (day.dt.month() == month) & (year > 0)


def _day_of_week(year: pl.Expr, week: pl.Expr, starts_monday: bool) -> tuple[pl.Expr, pl.Expr]:
    """Week 1 starts on the year's first Sunday or, if weeks start on Monday, holds 4 January."""
    anchor = pl.date(year, 1, 4 if starts_monday else 7)
    start = anchor.cast(pl.Int64) - (anchor.dt.weekday() - int(starts_monday)) % 7
    numbers = {key: number for number, name in enumerate(_WEEKDAYS) for key in (name, str(number))}
    weekday = pl.col("weekday").str.head(3).str.to_lowercase().replace_strict(numbers, default=None)
    day = start + (week - 1) * 7 + (weekday - int(starts_monday)) % 7
    return day.cast(pl.Date), (week <= 53) & (year > 0)


def _time_of_day(given: set[str]) -> tuple[pl.Expr, pl.Expr]:
    """Return the microseconds since midnight, and whether a clock can show them."""
    hour, minute, second = (_part(given, name, 0) for name in ("hour", "minute", "second"))
    real = (hour < 24) & (minute < 60) & (second < 60)
    if "hour12" in given:
        hour = _part(given, "hour12", 12)
        real &= hour.is_between(1, 12)
        afternoon = pl.col("meridiem").str.contains("^[pP]").fill_null(False) if "meridiem" in given else pl.lit(False)
        hour = hour % 12 + afternoon.cast(pl.Int64) * 12
    micros = ((hour * 60 + minute) * 60 + second) * SECOND
    if "fraction" in given:
        micros += pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    return micros, real
