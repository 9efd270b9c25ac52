"""Reading and writing dates by a format: MySQL's with its %-specifiers, and Snowflake's with its elements."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Final

import polars as pl

from bundlekit.formulas import conversions as to
from bundlekit.formulas.functions.choices import choose
from bundlekit.formulas.functions.date_parts import week_of
from bundlekit.formulas.functions.dates import from_epoch
from bundlekit.formulas.functions.numbers import divide, multiply
from bundlekit.formulas.table import FormatChoice, Number, Timestamp, constant_or_choice, function
from bundlekit.formulas.values import CompileError, Conversion, Kind, Scope, Value
from bundlekit.values.date_columns import DateSpelling
from bundlekit.values.date_patterns import OFFSET, WEEKS, Pattern
from bundlekit.values.frames import CLOCK, SPAN
from bundlekit.values.zones import SECOND


@dataclass(frozen=True)
class _Element:
    """How one element of a format is read."""

    part: str
    """The part of a date that it reads. Empty for text that is skipped."""
    regex: str
    width: int = 0
    """For a number, how many digits it has if another follows at once."""
    usual: str | None = None


def _number(part: str, width: int, usual: str | None = None) -> _Element:
    return _Element(part, f"[0-9]{{1,{width}}}", width, usual)


_YEAR: Final = _Element("year", "[0-9]{4}|[0-9]{2}", 4, "%Y")
_SHORT_YEAR: Final = _Element("year", "[0-9]{2}", 2)
_MONTH, _DAY = _number("month", 2, "%m"), _number("day", 2, "%d")
_HOUR, _HOUR12 = _number("hour", 2, "%H"), _number("hour12", 2)
_MINUTE, _SECOND = _number("minute", 2, "%M"), _number("second", 2, "%S")
_MONTH_NAME: Final = _Element(
    "month_name",
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?",
)
_WEEKDAY: Final = _Element("weekday", "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?")
_MERIDIEM: Final = _Element("meridiem", "[ap]m")
_FRACTION: Final = _Element("fraction", "[0-9]{1,9}")
_OFFSET: Final = _Element("offset", OFFSET)

_SPECIFIERS: Final = {
    "%Y": _YEAR,
    "%y": _SHORT_YEAR,
    **dict.fromkeys(("%m", "%c"), _MONTH),
    **dict.fromkeys(("%M", "%b"), _MONTH_NAME),
    **dict.fromkeys(("%d", "%e"), _DAY),
    "%D": _Element("day", "[0-9]{1,2}(?:st|nd|rd|th)"),
    "%j": _number("day_of_year", 3),
    **dict.fromkeys(("%W", "%a"), _WEEKDAY),
    "%w": _Element("weekday", "[0-6]", 1),
    **dict.fromkeys(("%U", "%V"), _number("sunday_week", 2)),
    **dict.fromkeys(("%u", "%v"), _number("monday_week", 2)),
    **dict.fromkeys(("%X", "%x"), _Element("year", "[0-9]{4}", 4)),
    **dict.fromkeys(("%H", "%k"), _HOUR),
    **dict.fromkeys(("%h", "%I", "%l"), _HOUR12),
    "%i": _MINUTE,
    **dict.fromkeys(("%s", "%S"), _SECOND),
    "%f": _FRACTION,
    "%p": _MERIDIEM,
    "%z": _OFFSET,
    "%.": _Element("", "[[:punct:]]*"),
    "%@": _Element("", "[[:alpha:]]*"),
    "%#": _Element("", "[0-9]*"),
}
_SHORTHANDS: Final = {"%T": ("%H", ":", "%i", ":", "%s"), "%r": ("%h", ":", "%i", ":", "%s", " ", "%p"), "%%": ("%",)}
# Longer names come first, since the first that fits is taken.
_ELEMENTS: Final = {
    "YYYY": _YEAR,
    "YY": _SHORT_YEAR,
    **dict.fromkeys(("MMMM", "MONTH", "MON"), _MONTH_NAME),
    "MM": _MONTH,
    "DD": _DAY,
    "DY": _WEEKDAY,
    "HH12": _HOUR12,
    **dict.fromkeys(("HH24", "HH"), _HOUR),
    "MI": _MINUTE,
    "SS": _SECOND,
    **dict.fromkeys((*(f"FF{digits}" for digits in range(10)), "FF"), _FRACTION),
    **dict.fromkeys(("AM", "PM"), _MERIDIEM),
    **dict.fromkeys(("TZH:TZM", "TZHTZM", "TZH"), _OFFSET),
}
_DATE_PARTS: Final = {"year", "month", "month_name", "day", "day_of_year", *WEEKS}
_TIME_PARTS: Final = {"hour", "hour12", "minute", "second", "fraction", "offset"}

Format = Sequence[_Element | str]


def _specifiers(layout: str, known: Mapping[str, object]) -> list[str]:
    """Split a MySQL format into specifiers and single characters."""
    pieces = [piece for found in re.findall("%.|.", layout, re.DOTALL) for piece in _SHORTHANDS.get(found, (found,))]
    if unknown := [piece for piece in pieces if len(piece) > 1 and piece not in known]:
        raise CompileError(f"The format can't hold {unknown[0]}. It takes {' '.join([*known, '%T', '%r'])}.")
    return pieces


def _snowflake_format(layout: str) -> Format:
    if "%" in layout:
        raise CompileError("This format is written as in 'DD/MM/YYYY HH24:MI:SS'. STR_TO_DATE takes one with %.")
    pieces: list[_Element | str] = []
    for found in re.findall(f'"[^"]*"|{"|".join(_ELEMENTS)}|.', layout, re.DOTALL | re.IGNORECASE | re.ASCII):
        pieces += [_ELEMENTS[found.upper()]] if found.upper() in _ELEMENTS else found.strip('"')
    if _MERIDIEM in pieces:
        return [_HOUR12 if piece == _HOUR else piece for piece in pieces]
    return pieces


def _parts(layout: Format, example: str) -> set[str]:
    """Return the parts that a format reads, or refuse a format that can't name one moment."""
    parts = [piece.part for piece in layout if isinstance(piece, _Element) and piece.part]
    plain = [part.removesuffix("_name").removesuffix("12") for part in parts]
    if twice := [part for part in plain if plain.count(part) > 1]:
        raise CompileError(f"The format has the {twice[0]} twice. A date and time is written as {example}.")
    dated = _DATE_PARTS.intersection(parts)
    if ("year" not in dated if dated else "hour" not in plain) or ("day" in dated and "month" not in plain):
        raise CompileError(f"The format lacks a part of the date. A date and time is written as {example}.")
    if dated.intersection(WEEKS) and "weekday" not in parts:
        raise CompileError("A week needs a weekday, as in STR_TO_DATE(CONCAT(Week, ' Monday'), '%x-%v %W').")
    if "meridiem" in parts and "hour12" not in parts:
        raise CompileError("AM and PM go with the hour from 1 to 12, which is %h.")
    return set(parts)


def _regex(piece: _Element | str, following: _Element | str) -> str:
    if isinstance(piece, str):
        return "" if piece.isspace() else r"\s*" + pl.escape_regex(piece)
    if not piece.part:
        return piece.regex
    packed = piece.width and isinstance(following, _Element) and following.width
    return rf"\s*(?P<{piece.part}>{f'[0-9]{{{piece.width}}}' if packed else piece.regex})"


def _pattern(layout: Format, may_end_early: bool) -> Pattern:
    if len(layout) > 100:
        raise CompileError("A format has at most 100 parts.")
    regexes = [_regex(piece, following) for piece, following in zip(layout, [*layout[1:], ""], strict=True)]
    needed = [at for at, piece in enumerate(layout) if isinstance(piece, _Element) and piece.part in _DATE_PARTS]
    end = max(needed) + 1 if may_end_early and needed else len(layout)
    tail = "".join(f"(?:{regex}" for regex in regexes[end:]) + ")?" * len(regexes[end:])
    usual = [piece.usual if isinstance(piece, _Element) else None if piece == "%" else piece for piece in layout]
    fast = (
        None not in usual and {"%Y", "%m", "%d"} <= set(usual) and ("%H" in usual) == ("%M" in usual) >= ("%S" in usual)
    )
    return Pattern(("".join(regexes[:end]) + tail,), "".join(map(str, usual)) if fast else None)


def _read(scope: Scope, value: Value, layout: Format, written: object, may_end_early: bool) -> Value:
    pattern = _pattern(layout, may_end_early)
    moment = to.by_pattern(scope, to.text(scope, value), pattern, f"Not a date in the format {written}")
    return replace(moment, offset=scope.stage(pl.lit(timedelta(0), SPAN))) if layout[-1] == "Z" else moment


def _for_each_format(choice: Value, kind: Kind, use: Conversion) -> Value:
    """Use each format of an IF or CASE on the rows that take it."""

    def checked(scope: Scope, branch: Value) -> Value:
        return to.null(kind) if branch.kind == "null" else use(scope, constant_or_choice(scope, branch))

    assert choice.convert_branches
    return choice.convert_branches(checked)


@function("STR_TO_DATE(text, format)", "STR_TO_DATE('09/03/2025 14:05', '%d/%m/%Y %H:%i')", "2025-03-09 14:05:00")
def _str_to_date(scope: Scope, value: Value, written: FormatChoice) -> Value:
    """Reads a date or time by MySQL's specifiers."""
    if written.convert_branches:
        return _for_each_format(
            written, "timestamp", lambda scope, each: to.timestamp(scope, _str_to_date(scope, value, each))
        )
    layout = [_SPECIFIERS.get(piece, piece) for piece in _specifiers(str(written.constant), _SPECIFIERS)]
    parts = _parts(layout, "'%Y-%m-%d %H:%i:%s'")
    moment = _read(scope, value, layout, written.constant, may_end_early=True)
    if not parts & _DATE_PARTS:
        return to.time(scope, moment)
    return moment if parts & _TIME_PARTS else to.date(scope, moment)


def _from_digits(scope: Scope, text: Value) -> Value:
    """Read an epoch as Snowflake does: as seconds if that is less than 1,000 years, else in a finer unit."""
    count = to.number(scope, text)
    size, limit = count.expr.abs(), 31_536_000_000
    per_second = pl.when(size < limit).then(1).when(size < limit * 10**3).then(10**3).when(size < limit * 10**6)
    units = Value("integer", scope.stage(per_second.then(10**6).otherwise(10**9).cast(pl.Int64)))
    return _from_seconds(scope, divide(scope, count, to.number(scope, units)), text.expr)


def _from_seconds(scope: Scope, seconds: Value, shown: pl.Expr) -> Value:
    return from_epoch(scope, multiply(scope, replace(seconds, quotient=None), to.number_literal(SECOND)), shown)


def _any_timestamp(scope: Scope, value: Value) -> Value:
    if value.convert_branches:
        return value.convert_branches(_any_timestamp)
    if value.kind in ("integer", "decimal"):
        return _from_seconds(scope, value, value.expr)
    if value.kind not in ("text", "json") or (value.spelling and value.spelling.holds in ("date", "timestamp")):
        return to.timestamp(scope, value)
    text = to.text(scope, value)
    digits = scope.stage(text.expr.str.contains(r"^\s*-?[0-9]+(\.[0-9]+)?\s*$").fill_null(False))
    epoch = _from_digits(scope, Value("text", scope.stage(pl.when(digits).then(text.expr))))
    rest = replace(text, expr=scope.stage(pl.when(~digits).then(text.expr)), constant=None)
    written = (
        to.timestamp(scope, rest)
        if rest.spelling
        else to.by_grammar(scope, rest, DateSpelling("MDY", computed=True), to.NOT_A_TIMESTAMP)
    )
    return choose(scope, [(digits, epoch), (scope.stage(~digits), written)])


@function(
    "TO_TIMESTAMP(value[, format])",
    "TO_TIMESTAMP('09/03/2025 14:05', 'DD/MM/YYYY HH24:MI')",
    "2025-03-09 14:05:00",
    also="TO_TIMESTAMP_NTZ TO_TIMESTAMP_TZ",
)
def _to_timestamp(scope: Scope, value: Value, written: FormatChoice | None = None) -> Value:
    """Reads a timestamp by Snowflake's format. Without one: a usual spelling, or seconds or milliseconds since 1970."""
    if written is None or str(written.constant).upper() == "AUTO":
        return _any_timestamp(scope, value)
    if written.convert_branches:
        return _for_each_format(written, "timestamp", lambda scope, each: _to_timestamp(scope, value, each))
    if isinstance(written.constant, int) and 0 <= written.constant <= 9:
        unit = to.number(scope, to.number_literal(10**written.constant))
        return _from_seconds(scope, divide(scope, to.number(scope, value), unit), value.expr)
    layout = _snowflake_format(str(written.constant))
    if not _parts(layout, "'YYYY-MM-DD HH24:MI:SS'") & _DATE_PARTS:
        raise CompileError("The format has no date.")
    return _read(scope, value, layout, written.constant, may_end_early=False)


@function("TRY_TO_TIMESTAMP(value[, format])", "TRY_TO_TIMESTAMP('soon')", "NULL")
def _try_to_timestamp(scope: Scope, value: Value, written: FormatChoice | None = None) -> Value:
    """Like TO_TIMESTAMP, but a value that doesn't fit is NULL and no error."""
    with scope.only(pl.lit(False)):
        return _to_timestamp(scope, value, written)


@function("TO_DATE(value[, format])", "TO_DATE('09.03.2025', 'DD.MM.YYYY')", "2025-03-09")
def _to_date(scope: Scope, value: Value, written: FormatChoice | None = None) -> Value:
    """The date of what TO_TIMESTAMP reads."""
    return to.date(scope, _to_timestamp(scope, value, written))


def _ordinal(clock: pl.Expr) -> pl.Expr:
    suffixes = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
    return clock.dt.to_string("%-d") + clock.dt.day().replace_strict(suffixes, default="th")


def _week(mode: int, part: int) -> Callable[[pl.Expr], pl.Expr]:
    return lambda clock: week_of(clock, mode)[part].cast(pl.String).str.zfill(2)


_WRITERS: Final[dict[str, str | Callable[[pl.Expr], pl.Expr]]] = {
    **{same: same for same in ("%Y", "%y", "%m", "%b", "%d", "%j", "%a", "%w", "%H", "%I", "%S", "%p", "%U")},
    "%c": "%-m",
    "%M": "%B",
    "%e": "%-d",
    "%W": "%A",
    "%k": "%-H",
    "%h": "%I",
    "%l": "%-I",
    "%i": "%M",
    "%s": "%S",
    "%f": "%6f",
    "%v": "%V",
    "%x": "%G",
    "%D": _ordinal,
    "%u": _week(1, 1),
    "%V": _week(2, 1),
    "%X": _week(2, 0),
}


@function("DATE_FORMAT(date, format)", "DATE_FORMAT('2025-03-09', '%e %M %Y')", "9 March 2025")
def _date_format(scope: Scope, moment: Timestamp, written: FormatChoice) -> Value:
    """Writes a date or timestamp by MySQL's specifiers."""
    if written.convert_branches:
        return _for_each_format(written, "text", lambda scope, each: _date_format(scope, moment, each))
    texts, pending = [], ""
    for piece in _specifiers(str(written.constant), _WRITERS):
        writer = _WRITERS.get(piece, piece.replace("%", "%%"))
        if isinstance(writer, str):
            pending += writer
        else:
            texts += [*([moment.expr.dt.to_string(pending)] if pending else []), writer(moment.expr)]
            pending = ""
    # The added | keeps Polars from taking a format such as "iso" for the name of one of its own.
    return Value("text", pl.concat_str(*texts, moment.expr.dt.to_string(pending + "|").str.strip_suffix("|")))


@function("TIME_FORMAT(time, format)", "TIME_FORMAT('14:05:59', '%l:%i %p')", "2:05 PM")
def _time_format(scope: Scope, time: Value, written: FormatChoice) -> Value:
    """Writes a time of day by MySQL's specifiers."""
    clock = (to.time(scope, time).expr.cast(pl.Int64) // 1000).cast(CLOCK)
    return _date_format(scope, Value("timestamp", scope.stage(clock)), written)


@function("FROM_UNIXTIME(seconds[, format])", "FROM_UNIXTIME(1718000000)", "2024-06-10 06:13:20")
def _from_unixtime(scope: Scope, seconds: Number, written: FormatChoice | None = None) -> Value:
    """The instant so many seconds after 1970 began in UTC, on the datastream's clock."""
    message = "Not a number of seconds since 1970. Divide milliseconds by 1000"
    fitting = scope.checked(
        pl.when(seconds.expr.is_between(0, 32_536_771_199)).then(seconds.expr), message, seconds.expr
    )
    moment = _from_seconds(scope, Value("decimal", fitting), fitting)
    return _date_format(scope, moment, written) if written else moment
