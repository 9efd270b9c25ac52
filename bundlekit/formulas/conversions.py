"""Type conversions. A bad value is a row error. Types that never convert are a formula error."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import cache
from typing import Final

import polars as pl

from bundlekit.formulas import documents
from bundlekit.formulas.values import KINDS, NUMBER, SCALE, CompileError, Conversion, Kind, Scope, Value
from bundlekit.output.display import without_trailing_zeros
from bundlekit.values.date_columns import DateSpelling
from bundlekit.values.date_patterns import TIME_OF_DAY, Pattern, read_moments
from bundlekit.values.frames import CLOCK, SPAN
from bundlekit.values.json_text import json_text
from bundlekit.values.zone_names import AMBIGUOUS_ZONE, Zone, ambiguous_in
from bundlekit.values.zones import offsets

NOT_A_NUMBER: Final = "Not a number"
NOT_WHOLE: Final = "Not a whole number"
NOT_A_DATE: Final = "Not a date"
NOT_A_TIMESTAMP: Final = "Not a date and time"
TOO_LARGE: Final = "The number is too large"

_COMPUTED: Final = DateSpelling(computed=True)
_NOT_ISO: Final = "Not a date such as 2025-03-31 or 2025-03-31 14:30:00"
_TRUTHS: Final = dict.fromkeys(("true", "yes", "y", "t"), True) | dict.fromkeys(("false", "no", "n", "f"), False)
_NOUNS: Final[dict[Kind, str]] = {
    "boolean": "A condition",
    "integer": "A number",
    "decimal": "A number",
    "date": "A date",
    "time": "A time of day",
    "timestamp": "A timestamp",
}


def text_literal(constant: str) -> Value:
    return Value("text", pl.lit(constant, pl.String), constant)


def number_literal(constant: int | Decimal) -> Value:
    if isinstance(constant, int) and abs(constant) < 2**63:
        return Value("integer", pl.lit(constant, pl.Int64), constant)
    constant = Decimal(constant)
    places = max(0, -int(constant.as_tuple().exponent))
    if places > SCALE or (constant and constant.adjusted() >= 38 - SCALE):
        raise CompileError(f"A number has at most {38 - SCALE} digits before the point and {SCALE} after it.")
    return Value("decimal", pl.lit(constant, NUMBER), constant, places=places)


def null(kind: Kind) -> Value:
    return Value(kind, pl.lit(None, KINDS[kind]), places=0)


def read(scope: Scope, value: Value, parsed: pl.Expr, message: str) -> pl.Expr:
    """Store a parsed text as a column. A text that is not blank and parses to NULL is a row error."""
    return scope.checked(parsed, message, value.expr, ignored=scope.blank)


def _wrong_kind(value: Value, wanted: str) -> CompileError:
    return CompileError(f"{_NOUNS[value.kind]} can't be used as {wanted}.")


def _converted_indirectly(scope: Scope, value: Value, conversion: Conversion) -> Value | None:
    """Convert the branches of an IF or CASE, or the content of a JSON value. Return None for any other value."""
    if value.convert_branches:
        return value.convert_branches(conversion)
    if value.kind == "json":
        return conversion(scope, unquoted(scope, value))
    return None


def unquoted(scope: Scope, value: Value) -> Value:
    """Return JSON as text, in which a string loses its quotes and null is NULL."""
    if value.members is not None or value.elements is not None:
        return Value("text", value.expr)
    quoted = scope.stage(pl.when(value.expr.str.starts_with('"')).then(value.expr))
    bare = pl.when(value.expr != "null").then(value.expr)
    return Value("text", scope.stage(pl.coalesce(quoted.str.json_path_match("$"), bare)))


def text(scope: Scope, value: Value) -> Value:
    expr = value.expr
    match value.kind:
        case "text":
            return value
        case "null":
            return null("text")
        case "json":
            return unquoted(scope, value)
        case "boolean":
            expr = expr.cast(pl.Int8).cast(pl.String)
        case "decimal" if value.places is None:
            expr = without_trailing_zeros(expr.cast(pl.String))
        case "decimal":
            expr = expr.cast(pl.Decimal(38, value.places or 0)).cast(pl.String)
        case "time" | "timestamp":
            layout = "%H:%M:%S%.6f" if value.kind == "time" else "%Y-%m-%d %H:%M:%S%.6f"
            expr = expr.dt.to_string(layout).str.strip_suffix(".000000")
            if value.date_only is not None:
                expr = pl.when(value.date_only).then(value.expr.dt.date().cast(pl.String)).otherwise(expr)
        case _:
            expr = expr.cast(pl.String)
    return Value("text", scope.stage(expr))


def number(scope: Scope, value: Value) -> Value:
    """Return a decimal."""
    match value.kind:
        case "decimal":
            return value
        case "null":
            return null("decimal")
        case "integer" if isinstance(value.constant, int):
            return number_literal(Decimal(value.constant))
        case "integer" | "boolean":
            return Value("decimal", scope.stage(value.expr.cast(pl.Int64).cast(NUMBER)), places=0)
        case "text" | "json":
            if converted := _converted_indirectly(scope, value, number):
                return converted
            if value.spelling:
                parsed = value.spelling.number(value.expr, SCALE)
            else:
                parsed = value.expr.str.strip_chars().cast(NUMBER, strict=False)
            return Value("decimal", read(scope, value, parsed, NOT_A_NUMBER), unscaled=value.unscaled)
    raise _wrong_kind(value, "a number")


def integer(scope: Scope, value: Value) -> Value:
    """Return an integer as CAST does: a number is rounded, and text must be whole as it stands."""
    if value.kind == "integer":
        return value
    if value.kind not in ("text", "json"):
        exact = number(scope, value).expr
        # On a decimal's digits as an integer, this is faster than Polars' round and cast.
        digits, one = exact.to_physical(), 10**SCALE
        nearest = ((digits.abs() + one // 2) // one * digits.sign()).cast(pl.Int64, strict=False)
        return Value("integer", scope.checked(nearest, TOO_LARGE, exact))
    if converted := _converted_indirectly(scope, value, integer):
        return converted
    if value.spelling:
        return whole(scope, value)
    return Value("integer", read(scope, value, value.expr.str.strip_chars().cast(pl.Int64, strict=False), NOT_WHOLE))


def whole(scope: Scope, value: Value) -> Value:
    """Return an integer without rounding: a fraction fails its row."""
    if value.kind == "integer":
        return value
    if value.spelling:
        return Value("integer", read(scope, value, value.spelling.integer(value.expr), NOT_WHOLE))
    value = number(scope, value)
    if value.places != 0:
        scope.refuse(value.expr.truncate(0) != value.expr, f"{NOT_WHOLE}. ROUND(...) makes it one", value.expr)
    return Value("integer", scope.checked(value.expr.cast(pl.Int64, strict=False), TOO_LARGE, value.expr))


def within_digits(scope: Scope, value: Value, digits: int = 37 - SCALE) -> pl.Expr:
    """Return a decimal that has at most so many digits before the point. By default, there is room to round it up."""
    bound = pl.lit(Decimal(10**digits), NUMBER)
    return scope.checked(pl.when(value.expr.abs() < bound).then(value.expr), TOO_LARGE, value.expr)


def rounded(scope: Scope, value: Value, places: int) -> Value:
    """Round a decimal half away from zero."""
    if value.places is not None and value.places <= places:
        return Value("decimal", value.expr, places=places)
    return Value(
        "decimal", scope.stage(within_digits(scope, value).round(places, "half_away_from_zero")), places=places
    )


def boolean(scope: Scope, value: Value) -> Value:
    """Return a condition. A number is true unless it is 0, and text may also say true, false, yes or no."""
    if value.kind == "boolean":
        return value
    if value.kind in ("date", "time", "timestamp"):
        raise _wrong_kind(value, "a condition")
    if value.kind not in ("text", "json"):
        return Value("boolean", scope.stage(number(scope, value).expr != 0))
    if converted := _converted_indirectly(scope, value, boolean):
        return converted
    word = value.expr.str.strip_chars().str.to_lowercase()
    said = scope.stage(word.replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean))
    figure = value.spelling.number(value.expr, SCALE) if value.spelling else word.cast(NUMBER, strict=False)
    return Value("boolean", read(scope, value, pl.coalesce(said, figure != 0), "Neither true nor false"))


def by_pattern(scope: Scope, value: Value, pattern: Pattern, message: str) -> Value:
    """Read text as a timestamp in a format that the formula gives."""
    found = scope.program.call(read_moments, [value.expr], pattern).struct
    offset = scope.stage(found.field("offset")) if pattern.has_offset else None
    return Value("timestamp", read(scope, value, found.field("clock"), message), offset=offset)


def date(scope: Scope, value: Value) -> Value:
    if value.kind == "date":
        return value
    if converted := _converted_indirectly(scope, value, date):
        return converted
    if value.spelling:
        return Value("date", read(scope, value, value.spelling.date(value.expr), NOT_A_DATE))
    if value.kind == "text":
        return Value("date", read(scope, value, scope.program.call(_COMPUTED.dates, [value.expr]), _NOT_ISO))
    return Value("date", scope.stage(timestamp(scope, value).expr.dt.date()))


def timestamp(scope: Scope, value: Value) -> Value:
    match value.kind:
        case "timestamp":
            return value
        case "null":
            return null("timestamp")
        case "date":
            return Value("timestamp", scope.stage(value.expr.cast(CLOCK)))
        case "integer" | "text" | "json":
            if converted := _converted_indirectly(scope, value, timestamp):
                return converted
            if value.spelling:
                return by_grammar(scope, value, value.spelling.dates(), NOT_A_TIMESTAMP)
            return by_grammar(scope, text(scope, value), _COMPUTED, _NOT_ISO)
    raise _wrong_kind(value, "a date")


def by_grammar(scope: Scope, value: Value, spelling: DateSpelling, message: str) -> Value:
    """Read text as a timestamp: its wall time as written, and its offset if it names one."""
    found = scope.program.call(_moments, [value.expr], spelling, scope.zone).struct
    clock = unless_ambiguous(scope, found.field("clock"), value.expr)
    return Value("timestamp", read(scope, value, clock, message), offset=scope.stage(found.field("offset")))


def _moments(texts: pl.Series, spelling: DateSpelling, zone: str) -> pl.Series:
    return spelling.moments(texts, zone)


def unless_ambiguous(scope: Scope, result: pl.Expr, source: pl.Expr, *inputs: pl.Expr) -> pl.Expr:
    """Stage `result`, and fail the rows where it is NULL because a text ends with a zone such as IST."""
    return scope.checked(result, AMBIGUOUS_ZONE, source, *inputs, ignored=_has_no_ambiguous_zone(scope.zone))


@cache
def _has_no_ambiguous_zone(home: str) -> Callable[[pl.Expr], pl.Expr]:
    return lambda texts: ~texts.str.contains(rf"(?i)(?:^|[^a-z])(?:{'|'.join(ambiguous_in(home))})\s*$")


def zone_offset(scope: Scope, zone: Zone, moment: pl.Expr, is_utc: bool) -> pl.Expr:
    """Return how far a zone is ahead of UTC at a moment in UTC, or else on the zone's clock."""
    if zone == "UTC" or isinstance(zone, timedelta):
        return scope.stage(pl.lit(timedelta() if zone == "UTC" else zone, SPAN))
    return scope.program.call(offsets, [moment], zone, is_utc)


def time(scope: Scope, value: Value) -> Value:
    """Return a time of day. Text may hold one alone, or after a date."""
    if value.kind == "time":
        return value
    if converted := _converted_indirectly(scope, value, time):
        return converted
    if value.kind != "text":
        return Value("time", scope.stage(timestamp(scope, value).expr.dt.time()))
    alone = scope.program.call(read_moments, [value.expr], TIME_OF_DAY).struct.field("clock")
    rest = scope.stage(pl.when(alone.is_null()).then(value.expr))
    dated = scope.program.call(_moments, [rest], _COMPUTED, scope.zone).struct.field("clock")
    return Value("time", read(scope, value, pl.coalesce(alone, dated).dt.time(), "Not a time such as 14:30:00"))


def instant(scope: Scope, value: Value) -> pl.Expr:
    """Return a timestamp as a wall time in UTC."""
    if scope.zone == "UTC":
        return value.expr if value.offset is None else scope.stage(pl.coalesce(value.expr - value.offset, value.expr))
    offset = zone_offset(scope, scope.zone, without_offset(scope, value), is_utc=False)
    return scope.stage(value.expr - (offset if value.offset is None else pl.coalesce(value.offset, offset)))


def without_offset(scope: Scope, value: Value) -> pl.Expr:
    """Return a timestamp's wall time in the rows that have no offset, and NULL in the others."""
    return scope.stage(value.expr if value.offset is None else pl.when(value.offset.is_null()).then(value.expr))


def json(scope: Scope, value: Value) -> Value:
    """Return JSON. Text must hold a document, and is not taken for a string."""
    if value.kind != "text":
        return encoded(scope, value)
    if value.is_json:
        return Value("json", value.expr)
    parsed = scope.program.call(documents.each_document, [value.expr], json_text)
    return Value("json", read(scope, value, parsed, documents.NOT_JSON))


def encoded(scope: Scope, value: Value) -> Value:
    """Return a value as JSON. Text becomes a JSON string."""
    if value.kind == "json":
        return value
    if value.kind == "boolean":
        return Value("json", scope.stage(value.expr.cast(pl.String)))
    written = text(scope, value)
    if value.kind in ("null", "integer", "decimal"):
        return replace(written, kind="json")
    source = scope.stage(written.expr)
    string = pl.struct(v=source).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    return Value("json", scope.stage(pl.when(source.is_not_null()).then(string)))


BY_KIND: Final[dict[Kind, Conversion]] = {
    "null": lambda scope, value: value,
    "boolean": boolean,
    "integer": whole,
    "decimal": number,
    "text": text,
    "date": date,
    "time": time,
    "timestamp": timestamp,
    "json": encoded,
}
