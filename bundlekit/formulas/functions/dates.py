"""Date constructors, date arithmetic and time zone conversion."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Final

import polars as pl

from bundlekit.errors import closest
from bundlekit.formulas import conversions as to
from bundlekit.formulas.functions.comparisons import comparable_times
from bundlekit.formulas.functions.numbers import divide, multiply, negate
from bundlekit.formulas.table import Constant, Date, Integer, Number, Text, Timestamp, function, operator
from bundlekit.formulas.values import CompileError, Scope, Value
from bundlekit.values.frames import CLOCK, SPAN
from bundlekit.values.zone_names import ABBREVIATIONS, REGIONS, find_zone, region_names
from bundlekit.values.zones import DAY, SECOND, offsets_by_row

_MICROSECONDS: Final = {
    "MICROSECOND": 1,
    "MILLISECOND": 1000,
    "SECOND": SECOND,
    "MINUTE": 60 * SECOND,
    "HOUR": 3600 * SECOND,
    "DAY": DAY,
    "WEEK": 7 * DAY,
}
_MONTHS: Final = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}
_UNITS: Final = (*_MICROSECONDS, *_MONTHS)
_COMPOUND_UNITS: Final = {
    "YEAR_MONTH": ("YEAR", "MONTH"),
    "DAY_HOUR": ("DAY", "HOUR"),
    "DAY_MINUTE": ("DAY", "HOUR", "MINUTE"),
    "DAY_SECOND": ("DAY", "HOUR", "MINUTE", "SECOND"),
    "HOUR_MINUTE": ("HOUR", "MINUTE"),
    "HOUR_SECOND": ("HOUR", "MINUTE", "SECOND"),
    "MINUTE_SECOND": ("MINUTE", "SECOND"),
}
_TRUNCATIONS: Final = {"YEAR": "1y", "QUARTER": "1q", "MONTH": "1mo", "WEEK": "1w", "DAY": "1d"} | {
    "HOUR": "1h",
    "MINUTE": "1m",
    "SECOND": "1s",
}
_OUT_OF_RANGE: Final = "The date would be outside the years 1 to 9999"
_NO_ZONE: Final = "Not a time zone such as Europe/Amsterdam, CEST or +02:00"
_MAX_YEARS: Final = 10_000
_DAYS_TO_1970: Final = 719_528


def _unit(unit: Value, known: Collection[str]) -> str:
    name = str(unit.constant).upper().removesuffix("S")
    if name not in known:
        raise CompileError(f"There is no unit {str(unit.constant)[:60]}.{closest(name, known)}")
    return name


def in_range(scope: Scope, clock: pl.Expr, *inputs: pl.Expr) -> pl.Expr:
    clock = scope.stage(clock)
    return scope.checked(pl.when(clock.is_between(datetime.min, datetime.max)).then(clock), _OUT_OF_RANGE, *inputs)


def in_zone(scope: Scope, utc: pl.Expr) -> Value:
    """Return an instant as a wall time in the datastream's zone."""
    offset = to.zone_offset(scope, scope.zone, utc, is_utc=True)
    return Value("timestamp", in_range(scope, utc + offset, utc), offset=offset)


@function("DATE(value)", "DATE('2025-03-09 23:10:00')", "2025-03-09")
def _date(scope: Scope, day: Date) -> Value:
    """The date, as it is written."""
    return day


@function("TIME(value)", "TIME('2025-03-09 23:10:00')", "23:10:00")
def _time(scope: Scope, value: Value) -> Value:
    """The time of day."""
    return to.time(scope, value)


@function("TIMESTAMP(date[, time])", "TIMESTAMP('2025-03-09', '2:05 PM')", "2025-03-09 14:05:00")
def _timestamp(scope: Scope, moment: Timestamp, time: Value | None = None) -> Value:
    """The date with a time of day added."""
    if time is None:
        return moment
    return _shifted(scope, moment, _since_midnight(scope, time), "MICROSECOND")


def _since_midnight(scope: Scope, time: Value) -> Value:
    """Return a time of day in microseconds."""
    return Value("integer", scope.stage(to.time(scope, time).expr.cast(pl.Int64) // 1000))


@function("ADDTIME(timestamp, time)", "ADDTIME('2025-03-09 23:00:00', '02:30:00')", "2025-03-10 01:30:00")
def _addtime(scope: Scope, moment: Timestamp, time: Value) -> Value:
    """Adds a time of under 24 hours."""
    return _timestamp(scope, moment, time)


@function("SUBTIME(timestamp, time)", "SUBTIME('2025-03-09 01:00:00', '02:30:00')", "2025-03-08 22:30:00")
def _subtime(scope: Scope, moment: Timestamp, time: Value) -> Value:
    """Takes away a time of under 24 hours."""
    return _shifted(scope, moment, negate(scope, _since_midnight(scope, time)), "MICROSECOND")


@function("TIME_TO_SEC(time)", "TIME_TO_SEC('00:02:05')", "125")
def _time_to_sec(scope: Scope, time: Value) -> Value:
    """The whole seconds since midnight."""
    return Value("integer", _since_midnight(scope, time).expr // SECOND)


@function("SEC_TO_TIME(seconds)", "SEC_TO_TIME(125)", "00:02:05")
def _sec_to_time(scope: Scope, seconds: Number) -> Value:
    """The time of day so many seconds after midnight."""
    micros = to.integer(scope, multiply(scope, seconds, to.number_literal(SECOND))).expr
    clock = pl.when(micros.is_between(0, DAY - 1)).then(micros.clip(0, DAY)).cast(CLOCK)
    return Value("time", scope.checked(clock.dt.time(), "Not a number of seconds within a day", seconds.expr))


@function("MAKEDATE(year, day)", "MAKEDATE(2025, 68)", "2025-03-09")
def _makedate(scope: Scope, year: Integer, day: Integer) -> Value:
    """The date of a day of the year."""
    first = pl.when(year.expr.is_between(100, 9999) & (day.expr > 0)).then(pl.date(year.expr.clip(1, 9999), 1, 1))
    start = Value("date", scope.checked(first, "Not a year with a day of 1 or more", year.expr, day.expr))
    return _shifted(scope, start, Value("integer", scope.stage(day.expr.clip(1) - 1)), "DAY")


@function("TO_DAYS(date)", "TO_DAYS('2025-03-09')", "739684")
def _to_days(scope: Scope, day: Date) -> Value:
    """The number of the day, counted from the year 0."""
    return Value("integer", day.expr.cast(pl.Int64) + _DAYS_TO_1970)


@function("FROM_DAYS(number)", "FROM_DAYS(739684)", "2025-03-09")
def _from_days(scope: Scope, number: Integer) -> Value:
    """The date that TO_DAYS gives this number."""
    origin = Value("date", scope.stage(pl.lit(-_DAYS_TO_1970).cast(pl.Date)))
    return _shifted(scope, origin, number, "DAY")


@function("LAST_DAY(date)", "LAST_DAY('2024-02-10')", "2024-02-29")
def _last_day(scope: Scope, day: Date) -> Value:
    """The last day of the month."""
    return Value("date", day.expr.dt.month_end())


@function("DATE_TRUNC(unit, date)", "DATE_TRUNC(MONTH, DATE('2025-03-09'))", "2025-03-01")
def _date_trunc(scope: Scope, unit: Constant, value: Value) -> Value:
    """The start of the YEAR, QUARTER, MONTH, WEEK (Monday), DAY, HOUR, MINUTE or SECOND."""
    moment = to.timestamp(scope, value)
    start = replace(moment, expr=scope.stage(moment.expr.dt.truncate(_TRUNCATIONS[_unit(unit, _TRUNCATIONS)])))
    return to.date(scope, start) if value.kind == "date" else start


def _shifted(scope: Scope, value: Value, amount: Value, unit: str) -> Value:
    moment = to.timestamp(scope, value)
    if unit == "SECOND":
        amount, unit = multiply(scope, amount, to.number_literal(SECOND)), "MICROSECOND"
    count = to.integer(scope, amount).expr
    if unit in _MONTHS:
        months = count.clip(-12 * _MAX_YEARS, 12 * _MAX_YEARS) * _MONTHS[unit]
        clock = scope.stage(moment.expr).dt.offset_by(months.cast(pl.String) + "mo")
    else:
        most = _MAX_YEARS * 366 * DAY // _MICROSECONDS[unit]
        clock = moment.expr + (count.clip(-most, most) * _MICROSECONDS[unit]).cast(SPAN)
    shifted = Value("timestamp", in_range(scope, clock, moment.expr, count), offset=moment.offset)
    if _MICROSECONDS.get(unit, DAY) < DAY:
        return shifted
    if value.kind == "date":
        return to.date(scope, shifted)
    if value.kind == "text":
        timeless = ~value.expr.str.contains(":") & (moment.expr == moment.expr.dt.truncate("1d"))
        return replace(shifted, date_only=scope.stage(timeless))
    return replace(shifted, date_only=value.date_only)


def _in_last_unit(scope: Scope, amount: Value, units: tuple[str, ...]) -> Value:
    """Read an amount such as '1:30' of HOUR_MINUTE as a number of minutes."""
    text = to.text(scope, amount).expr
    sizes = [(_MONTHS | _MICROSECONDS)[unit] for unit in units]
    parts = scope.stage(text.str.extract_all("[0-9]+"))
    numbers = [parts.list.get(at - len(units), null_on_oob=True).fill_null("0") for at in range(len(units))]
    total = sum(
        number.cast(pl.Int32, strict=False).cast(pl.Int64) * (size // sizes[-1])
        for number, size in zip(numbers, sizes, strict=True)
    )
    signed = pl.when(text.str.strip_chars().str.starts_with("-")).then(-1).otherwise(1) * total
    fitting = pl.when(parts.list.len().is_between(1, len(units))).then(signed)
    return Value("integer", scope.checked(fitting, f"Not an interval of {', '.join(units)}", text))


def _interval(scope: Scope, amount: Value, unit: Value | None) -> tuple[Value, str]:
    name = _unit(unit, (*_UNITS, *_COMPOUND_UNITS)) if unit else "DAY"
    if name in _COMPOUND_UNITS:
        return _in_last_unit(scope, amount, _COMPOUND_UNITS[name]), _COMPOUND_UNITS[name][-1]
    return to.number(scope, amount) if name == "SECOND" else to.integer(scope, amount), name


@operator("INTERVAL")
def _lone_interval(scope: Scope, amount: Value, unit: Value) -> Value:
    raise CompileError("An INTERVAL can only be added to a date or taken from one.")


@function(
    "DATE_ADD(date, INTERVAL count unit)", "DATE_ADD(DATE('2024-01-31'), INTERVAL 1 MONTH)", "2024-02-29", "ADDDATE"
)
def _date_add(scope: Scope, value: Value, amount: Value, unit: Constant | None = None) -> Value:
    """Adds a number of YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND or MICROSECOND."""
    return _shifted(scope, value, *_interval(scope, amount, unit))


@function(
    "DATE_SUB(date, INTERVAL count unit)", "DATE_SUB(DATE('2025-03-01'), INTERVAL 1 DAY)", "2025-02-28", "SUBDATE"
)
def _date_sub(scope: Scope, value: Value, amount: Value, unit: Constant | None = None) -> Value:
    """Takes an interval away."""
    count, name = _interval(scope, amount, unit)
    return _shifted(scope, value, negate(scope, count), name)


@function("TIMESTAMPADD(unit, count, date)", "TIMESTAMPADD(HOUR, 2, '2025-03-09')", "2025-03-09 02:00:00", "DATEADD")
def _timestampadd(scope: Scope, unit: Constant, amount: Value, value: Value) -> Value:
    """The same as DATE_ADD."""
    return _date_add(scope, value, amount, unit)


@function("DATEDIFF(end, start)", "DATEDIFF('2024-03-01', '2024-02-28')", "2")
def _datediff(scope: Scope, end: Date, start: Date) -> Value:
    """The days from the start to the end, whatever their times."""
    return Value("integer", end.expr.cast(pl.Int64) - start.expr.cast(pl.Int64))


@function("TIMESTAMPDIFF(unit, start, end)", "TIMESTAMPDIFF(MONTH, '2025-01-15', '2025-03-14')", "1")
def _timestampdiff(scope: Scope, unit: Constant, start: Timestamp, end: Timestamp) -> Value:
    """The whole units from the start to the end."""
    name = _unit(unit, _UNITS)
    first, last = map(scope.stage, comparable_times(start, end))
    if name in _MONTHS:
        # With months of 32 days, a month is complete when the start's day and time are reached again.
        def position(clock: pl.Expr) -> pl.Expr:
            months = clock.dt.year().cast(pl.Int64) * 12 + clock.dt.month()
            return months * 32 * DAY + (clock - clock.dt.truncate("1mo")).cast(pl.Int64)

        span, size = scope.stage(position(last) - position(first)), _MONTHS[name] * 32 * DAY
    else:
        span, size = scope.stage((last - first).cast(pl.Int64)), _MICROSECONDS[name]
    return Value("integer", span.sign() * (span.abs() // size))


def from_epoch(scope: Scope, micros: Value, shown: pl.Expr) -> Value:
    count = to.integer(scope, micros).expr
    clock = count.clip(-_MAX_YEARS * 366 * DAY, _MAX_YEARS * 366 * DAY).cast(CLOCK)
    return in_zone(scope, in_range(scope, clock, shown, count))


@function("UNIX_TIMESTAMP(timestamp)", "UNIX_TIMESTAMP('2024-06-10 06:13:20')", "1718000000")
def _unix_timestamp(scope: Scope, moment: Timestamp) -> Value:
    """The seconds since 1970 began in UTC."""
    micros = Value("integer", scope.stage(to.instant(scope, moment).cast(pl.Int64)))
    return divide(scope, to.number(scope, micros), to.number(scope, to.number_literal(SECOND)))


def _offset(scope: Scope, zone: Value, moment: pl.Expr, is_utc: bool) -> pl.Expr:
    if isinstance(zone.constant, str):
        found = REGIONS.get(zone.constant.upper()) or find_zone(zone.constant, scope.zone)
        if found is not None:
            return to.zone_offset(scope, found, moment, is_utc)
        if zone.constant.strip().upper() not in ABBREVIATIONS:
            raise CompileError(f"{_NO_ZONE}: {zone.constant[:60]!r}.{closest(zone.constant, region_names().values())}")
    offset = scope.program.call(offsets_by_row, [zone.expr, moment], is_utc, scope.zone)
    return scope.checked(to.unless_ambiguous(scope, offset, zone.expr, moment), _NO_ZONE, zone.expr, moment)


@function(
    "CONVERT_TZ(timestamp, from, to)",
    "CONVERT_TZ('2025-07-01 09:00:00', 'PDT', 'Europe/Berlin')",
    "2025-07-01 18:00:00",
)
def _convert_tz(scope: Scope, moment: Timestamp, source: Text, target: Text) -> Value:
    """The same instant on another zone's clock. A timestamp that knows its own offset keeps to that."""
    offset = _offset(scope, source, to.without_offset(scope, moment), is_utc=False)
    offset = offset if moment.offset is None else pl.coalesce(moment.offset, offset)
    utc = scope.stage(moment.expr - offset)
    offset = _offset(scope, target, utc, is_utc=True)
    return Value("timestamp", in_range(scope, utc + offset, utc, offset), offset=offset)
