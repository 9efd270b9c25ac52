"""CAST and its other forms."""

from collections.abc import Callable
from dataclasses import replace
from typing import Final

import polars as pl

from bundlekit.errors import closest
from bundlekit.formulas import conversions as to
from bundlekit.formulas.table import Constant, function
from bundlekit.formulas.values import SCALE, CompileError, Scope, Value

_AS_DIGITS: Final = {"date": "%Y%m%d", "time": "%H%M%S", "timestamp": "%Y%m%d%H%M%S"}


def _signed(scope: Scope, value: Value) -> Value:
    if value.kind in _AS_DIGITS:
        return Value("integer", scope.stage(value.expr.dt.to_string(_AS_DIGITS[value.kind]).cast(pl.Int64)))
    return to.integer(scope, value)


def _unsigned(scope: Scope, value: Value) -> Value:
    whole = _signed(scope, value).expr
    return Value("integer", scope.checked(pl.when(whole >= 0).then(whole), "Negative, so not UNSIGNED", whole))


def _decimal(scope: Scope, value: Value, digits: int = 10, places: int = 0) -> Value:
    if not places <= digits <= 65 or digits == 0:
        raise CompileError("DECIMAL takes up to 65 digits, and no more places than digits.")
    rounded = to.rounded(scope, to.number(scope, value), min(places, SCALE))
    if digits - places < 38 - SCALE:
        rounded = replace(rounded, expr=to.within_digits(scope, rounded, digits - places))
    return rounded


def _characters(scope: Scope, value: Value, length: int | None = None) -> Value:
    text = to.text(scope, value)
    if length is not None:
        fitting = pl.when(text.expr.str.len_chars() <= length).then(text.expr)
        return Value("text", scope.checked(fitting, f"Longer than {length} characters. LEFT cuts text", text.expr))
    return text


def _datetime(scope: Scope, value: Value, places: int = 0) -> Value:
    if places > 6:
        raise CompileError("A second has at most 6 places.")
    moment = to.timestamp(scope, value)
    return Value("timestamp", moment.expr.dt.truncate(f"{10 ** (6 - places)}us"), offset=moment.offset)


# Each type, and how many sizes it takes in brackets.
_TYPES: Final[dict[str, tuple[Callable[..., Value], int]]] = {
    **dict.fromkeys(("SIGNED", "INT", "INTEGER", "BIGINT"), (_signed, 0)),
    "UNSIGNED": (_unsigned, 0),
    **dict.fromkeys(("DECIMAL", "DEC", "NUMERIC", "NUMBER"), (_decimal, 2)),
    **dict.fromkeys(("DOUBLE", "FLOAT", "REAL"), (to.number, 0)),
    **dict.fromkeys(("CHAR", "NCHAR", "VARCHAR", "TEXT", "STRING"), (_characters, 1)),
    "DATETIME": (_datetime, 1),
    "TIMESTAMP": (to.timestamp, 0),
    "DATE": (to.date, 0),
    "TIME": (to.time, 0),
    "BOOLEAN": (to.boolean, 0),
    "JSON": (to.json, 0),
}


@function("CAST(value AS type)", "CAST('12.5' AS DECIMAL(10, 2))", "12.50")
def _cast(scope: Scope, value: Value, target: Constant, *sizes: Constant) -> Value:
    """Converts to SIGNED, INT, UNSIGNED, DECIMAL(digits, places), DOUBLE, CHAR, DATE, DATETIME, TIME or JSON."""
    name = str(target.constant)
    if name not in _TYPES:
        raise CompileError(f"There is no type {name[:60]}.{closest(name, _TYPES)}")
    convert, most = _TYPES[name]
    numbers = [size.constant for size in sizes if isinstance(size.constant, int) and size.constant >= 0]
    if len(sizes) > most or len(numbers) < len(sizes):
        raise CompileError(
            f"{name} takes {('no size', 'one whole number', 'one or two whole numbers')[most]} in brackets."
        )
    return convert(scope, value, *numbers)


@function("CONVERT(value, type)", "CONVERT('007', SIGNED)", "7")
def _convert(scope: Scope, value: Value, target: Constant, *sizes: Constant) -> Value:
    """The same as CAST."""
    return _cast(scope, value, target, *sizes)


@function("TRY_CAST(value AS type)", "TRY_CAST('free' AS SIGNED)", "NULL")
def _try_cast(scope: Scope, value: Value, target: Constant, *sizes: Constant) -> Value:
    """Like CAST, but a value that doesn't fit is NULL and no error."""
    with scope.only(pl.lit(False)):
        return replace(_cast(scope, value, target, *sizes), convert_branches=None)
