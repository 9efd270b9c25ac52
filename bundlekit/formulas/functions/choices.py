"""Functions that choose among values. A branch that a row doesn't take can't fail that row."""

import operator as ops
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Final

import polars as pl

from bundlekit.formulas import conversions as to
from bundlekit.formulas.functions.comparisons import Compare, compare, compared_as
from bundlekit.formulas.table import Integer, Lazy, Text, function, operator
from bundlekit.formulas.values import NULL, Conversion, Kind, Scope, Value
from bundlekit.values.frames import SPAN

_BRANCHES_PER_STEP: Final = 16

Branches = Sequence[tuple[pl.Expr, Value]]
"""Pairs of a row mask and the value for those rows. The masks don't overlap."""


def _common_kind(values: Iterable[Value]) -> Kind:
    kinds = {value.kind for value in values} - {"null"}
    if len(kinds) <= 1:
        return kinds.pop() if kinds else "null"
    if kinds <= {"boolean", "integer", "decimal"}:
        return "decimal" if "decimal" in kinds else "integer"
    return "timestamp" if kinds == {"date", "timestamp"} else "text"


def _merged(scope: Scope, branches: Branches) -> Value:
    """Combine branches of the same kind into one value."""

    def chosen(exprs: Iterable[pl.Expr]) -> pl.Expr:
        chain = pl.lit(None)
        for number, ((rows, _), expr) in enumerate(zip(branches, exprs, strict=True), start=1):
            chain = pl.when(rows).then(expr).otherwise(chain)
            if number % _BRANCHES_PER_STEP == 0:
                chain = scope.stage(chain)
        return scope.stage(chain)

    values = [value for _, value in branches]
    places = [value.places for value in values if value.places is not None]
    offsets = [pl.lit(None, SPAN) if value.offset is None else value.offset for value in values]
    return Value(
        values[0].kind,
        chosen(value.expr for value in values),
        places=max(places) if len(places) == len(values) else None,
        unscaled=any(value.unscaled for value in values),
        offset=chosen(offsets) if any(value.offset is not None for value in values) else None,
    )


def _choice(scope: Scope, branches: Branches, convert: Conversion) -> Value:
    converted = []
    for rows, value in branches:
        with scope.only(rows):
            converted.append((rows, convert(scope, value)))
    return _merged(scope, converted)


def _first_present(scope: Scope, values: Sequence[Lazy], convert: Conversion | None = None) -> Branches:
    branches, open_rows = [], pl.lit(True)
    for lazy in values:
        with scope.only(open_rows):
            value = convert(scope, lazy()) if convert else lazy()
        branches.append((scope.stage(open_rows & value.expr.is_not_null()), value))
        open_rows = scope.stage(open_rows & value.expr.is_null())
    return branches


def choose(scope: Scope, branches: Branches) -> Value:
    kind = _common_kind(value for _, value in branches)
    chosen = _choice(scope, branches, to.BY_KIND[kind])
    return replace(chosen, convert_branches=partial(_choice, scope, branches)) if kind == "text" else chosen


def _case(scope: Scope, test: Callable[[Value], pl.Expr], parts: Sequence[Lazy]) -> Value:
    branches, open_rows = [], pl.lit(True)
    for when, then in zip(parts[:-1:2], parts[1::2], strict=True):
        with scope.only(open_rows):
            holds = scope.stage(test(when()).fill_null(False))
        rows, open_rows = scope.stage(open_rows & holds), scope.stage(open_rows & ~holds)
        with scope.only(rows):
            branches.append((rows, then()))
    with scope.only(open_rows):
        branches.append((open_rows, parts[-1]()))
    return choose(scope, branches)


@operator("CASE")
def _searched_case(scope: Scope, *parts: Lazy) -> Value:
    return _case(scope, lambda when: to.boolean(scope, when).expr, parts)


@operator("CASE OF")
def _simple_case(scope: Scope, subject: Value, *parts: Lazy) -> Value:
    return _case(scope, partial(compare, scope, ops.eq, subject), parts)


@function("IF(condition, then, else)", "IF(-5 < 0, 'refund', 'sale')", "refund", also="IFF")
def _if(scope: Scope, condition: Lazy, then: Lazy, otherwise: Lazy) -> Value:
    """One value where the condition is true, the other where it is false or NULL."""
    return _case(scope, lambda when: to.boolean(scope, when).expr, (condition, then, otherwise))


@function("COALESCE(value, ...)", "COALESCE(NULL, NULL, 'unknown')", "unknown")
def _coalesce(scope: Scope, first: Lazy, *others: Lazy) -> Value:
    """The first value that is not NULL."""
    branches = _first_present(scope, (first, *others))
    chosen = choose(scope, branches)
    values: list[Lazy] = [partial(replace, value) for _, value in branches]

    def through(convert: Conversion) -> Value:
        # A placeholder such as -- is text, but NULL as a number, so each conversion chooses again.
        return _merged(scope, _first_present(scope, values, convert))

    return replace(chosen, convert_branches=through) if chosen.kind == "text" else chosen


@function("IFNULL(value, fallback)", "IFNULL(NULL, 0)", "0", also="NVL")
def _ifnull(scope: Scope, value: Lazy, fallback: Lazy) -> Value:
    """The value, or the fallback where it is NULL."""
    return _coalesce(scope, value, fallback)


@function("NVL2(value, then, else)", "NVL2(NULL, 'refund', 'sale')", "sale")
def _nvl2(scope: Scope, value: Lazy, then: Lazy, otherwise: Lazy) -> Value:
    """One value where the first is not NULL, the other where it is."""
    return _case(scope, lambda tested: tested.expr.is_not_null(), (value, then, otherwise))


@function("ELT(number, value, ...)", "ELT(2, 'open', 'paid')", "paid")
def _elt(scope: Scope, number: Integer, first: Text, *others: Text) -> Value:
    """The value at that place in the list, or NULL."""
    return choose(scope, [(scope.stage(number.expr == at), text) for at, text in enumerate((first, *others), 1)])


@function("FIELD(value, option, ...)", "FIELD('paid', 'open', 'paid')", "2")
def _field(scope: Scope, value: Value, first: Value, *others: Value) -> Value:
    """The place of the value among the options, or 0."""
    places = [pl.when(compare(scope, ops.eq, value, each)).then(at) for at, each in enumerate((first, *others), 1)]
    return Value("integer", pl.coalesce(*places, 0).cast(pl.Int64))


@function("ONE_OF(text, option, ...)", "ONE_OF(' paid', 'Paid', 'Failed')", "Paid")
def _one_of(scope: Scope, text: Text, first: Text, *others: Text) -> Value:
    """The option that the text equals, in any letter case. NULL is '', and any other text is an error."""
    given = scope.stage(text.expr.fill_null(""))
    key = scope.stage(given.str.strip_chars().str.to_lowercase())
    found = pl.coalesce(pl.when(key == each.expr.str.to_lowercase()).then(each.expr) for each in (first, *others))
    message = "The mapping doesn't know this word. Add it to ONE_OF, or have the mapping proposed again for this file."
    return Value("text", scope.checked(found, message, given))


@function("NULLIF(value, unwanted)", "NULLIF('N/A', 'N/A')", "NULL")
def _nullif(scope: Scope, value: Value, unwanted: Value) -> Value:
    """NULL where the two are equal, else the value."""
    equal = scope.stage(compare(scope, ops.eq, value, unwanted).fill_null(False))
    return choose(scope, [(scope.stage(~equal), value), (equal, NULL)])


def _extreme(scope: Scope, beats: Compare, values: Sequence[Value]) -> Value:
    convert = to.BY_KIND[compared_as(values, ordered=True)]
    best, *others = (convert(scope, value) for value in values)
    for other in others:
        wins = scope.stage(compare(scope, beats, other, best))
        best = _merged(scope, [(wins, other), (scope.stage(~wins), best)])
    return best


@function("GREATEST(value, value, ...)", "GREATEST(3, 12, 7)", "12")
def _greatest(scope: Scope, first: Value, second: Value, *others: Value) -> Value:
    """The largest value, or NULL if any is NULL."""
    return _extreme(scope, ops.gt, (first, second, *others))


@function("LEAST(value, value, ...)", "LEAST(3, 12, 7)", "3")
def _least(scope: Scope, first: Value, second: Value, *others: Value) -> Value:
    """The smallest value, or NULL if any is NULL."""
    return _extreme(scope, ops.lt, (first, second, *others))
