"""Comparisons and logic. As in SQL, a comparison with NULL is NULL."""

import operator as ops
import re
from collections.abc import Callable, Sequence
from typing import Final

import polars as pl

from bundlekit.formulas import conversions as to
from bundlekit.formulas.table import Condition, Lazy, function, operator
from bundlekit.formulas.values import NULL, Kind, Scope, Value

_ISO_DATE: Final = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9:.]+)?")

Compare = Callable[[pl.Expr, pl.Expr], pl.Expr]


def compared_as(values: Sequence[Value], ordered: bool) -> Kind:
    """Return the kind in which values are compared. Text is converted to the kind of the other values."""
    kinds = {value.kind for value in values} - {"null"}
    if len(kinds) == 1 and kinds != {"text"} and kinds != {"json"}:
        return kinds.pop()
    if kinds & {"date", "timestamp"}:
        return "timestamp"
    if "time" in kinds:
        return "time"
    if kinds & {"integer", "decimal"}:
        return "decimal"
    if "boolean" in kinds:
        return "boolean"
    return _ordered_as(values) if ordered else "text"


def _ordered_as(texts: Sequence[Value]) -> Kind:
    """Order columns of numbers or dates by value. As text, 9 comes after 10 and 02/01/2025 before 31/12/2024."""
    held = {value.spelling.holds for value in texts if value.spelling}
    dated = any(_ISO_DATE.fullmatch(str(value.constant)) for value in texts)
    if (held & {"date", "timestamp"} and all(value.spelling for value in texts)) or (held and dated):
        return "timestamp"
    return "decimal" if "number" in held else "text"


def comparable_times(left: Value, right: Value) -> tuple[pl.Expr, pl.Expr]:
    """Return two timestamps at one offset where both have an offset, and else as their wall times."""
    if left.offset is None or right.offset is None:
        return left.expr, right.expr
    return left.expr, pl.coalesce(right.expr - right.offset + left.offset, right.expr)


def compare(scope: Scope, how: Compare, left: Value, right: Value) -> pl.Expr:
    convert = to.BY_KIND[compared_as((left, right), ordered=how not in (ops.eq, pl.Expr.eq_missing, ops.ne))]
    return how(*comparable_times(convert(scope, left), convert(scope, right)))


def _comparison(how: Compare) -> Callable[[Scope, Value, Value], Value]:
    def build(scope: Scope, left: Value, right: Value) -> Value:
        return Value("boolean", compare(scope, how, left, right))

    return build


_COMPARISONS: Final[dict[str, Compare]] = {
    "=": ops.eq,
    "<>": ops.ne,
    "<": ops.lt,
    "<=": ops.le,
    ">": ops.gt,
    ">=": ops.ge,
    "<=>": pl.Expr.eq_missing,
}
for _name, _how in _COMPARISONS.items():
    operator(_name)(_comparison(_how))


@operator("BETWEEN")
def _between(scope: Scope, value: Value, low: Value, high: Value) -> Value:
    convert = to.BY_KIND[compared_as((value, low, high), ordered=True)]
    value, low, high = (convert(scope, each) for each in (value, low, high))
    return Value("boolean", ops.ge(*comparable_times(value, low)) & ops.le(*comparable_times(value, high)))


@operator("IN")
def _in(scope: Scope, value: Value, *options: Value) -> Value:
    if value.kind == "text" and all(isinstance(option.constant, str) for option in options):
        return Value("boolean", value.expr.is_in([option.constant for option in options]))
    matches = [scope.stage(compare(scope, ops.eq, value, option)) for option in options]
    return Value("boolean", pl.any_horizontal(matches))


@operator("IS NULL")
@function("ISNULL(value)", "ISNULL(NULL)", "true")
def _is_null(scope: Scope, value: Value) -> Value:
    """Whether the value is NULL."""
    return Value("boolean", value.expr.is_null())


@operator("IS TRUE")
def _is_true(scope: Scope, value: Condition) -> Value:
    return Value("boolean", value.expr.fill_null(False))


@operator("IS FALSE")
def _is_false(scope: Scope, value: Condition) -> Value:
    return Value("boolean", ~value.expr.fill_null(True))


@operator("NOT")
def _not(scope: Scope, value: Condition) -> Value:
    return Value("boolean", ~value.expr)


@operator("AND")
def _and(scope: Scope, left: Condition, right: Lazy) -> Value:
    with scope.only(left.expr.fill_null(True)):
        return Value("boolean", left.expr & to.boolean(scope, right()).expr)


@operator("OR")
def _or(scope: Scope, left: Condition, right: Lazy) -> Value:
    with scope.only(~left.expr.fill_null(False)):
        return Value("boolean", left.expr | to.boolean(scope, right()).expr)


@operator("XOR")
def _xor(scope: Scope, left: Condition, right: Condition) -> Value:
    return Value("boolean", left.expr != right.expr)


@operator("NULL")
def _null(scope: Scope) -> Value:
    return NULL


@operator("TRUE")
def _true(scope: Scope) -> Value:
    return Value("boolean", pl.lit(True))


@operator("FALSE")
def _false(scope: Scope) -> Value:
    return Value("boolean", pl.lit(False))
