"""Settling how each column spells its numbers and dates, and reading them that way."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import polars as pl

from bundlekit.errors import Answer, Question, Remedy, SettingsError
from bundlekit.reading.shape import Evidence, Shape
from bundlekit.settings.models import ReadSettings
from bundlekit.values.date_columns import DateSpelling, order_of, strftime_of
from bundlekit.values.dates import ORDERS, Order
from bundlekit.values.frames import TIMESTAMP, cell
from bundlekit.values.numbers import MARKS, Mark, to_decimals, to_integers

_T = TypeVar("_T")

_MARK_ANSWERS = {
    ".": Answer("A decimal point: 1,234.56", "read.decimal", "."),
    ",": Answer("A decimal comma: 1.234,56", "read.decimal", ","),
}
_ORDER_ANSWERS = {
    "DMY": Answer("Day first: 03/04 is 3 April", "read.date_format", "DD/MM/YYYY"),
    "MDY": Answer("Month first: 03/04 is 4 March", "read.date_format", "MM/DD/YYYY"),
    "YMD": Answer("Year first: 26/03/04 is 4 March 2026", "read.date_format", "YYYY/MM/DD"),
}


@dataclass(frozen=True)
class _Column:
    """A column's possible spellings. More than one is an open question."""

    name: str
    marks: tuple[Mark, ...]
    orders: tuple[Order, ...]
    strftime: str | None
    counted: bool


@dataclass(frozen=True)
class Spellings:
    """How a file's columns are parsed. Each method gives NULL where the text is no such value."""

    columns: tuple[_Column, ...]
    """In the order of the shape's `paths`."""
    elsewhere: tuple[str, ...] = ()
    """The paths that only the datastream's other files have."""

    @staticmethod
    def settle(shape: Shape, others: Collection[Shape], settings: ReadSettings) -> "Spellings":
        """Settle each column by the settings, else its values, else its file, else the other files of its locale."""
        elsewhere = _paths_elsewhere(shape, others)
        others = [other for other in others if _may_borrow(shape, other)]
        strftime = strftime_of(settings.date_format) if settings.date_format else None
        return Spellings(
            tuple(
                _Column(
                    name,
                    _marks(name, evidence, shape, others, settings.decimal),
                    _orders(name, evidence, shape, others, order_of(strftime or "")),
                    None if evidence.typed and evidence.kind in ("date", "timestamp") else strftime,
                    evidence.kind == "number",
                )
                for name, evidence in (*zip(shape.columns, shape.evidence, strict=True), *shape.nested)
            ),
            elsewhere,
        )

    def stored_form(self) -> list[object]:
        """Return what a fingerprint covers."""
        return [[one.marks, one.orders, one.strftime, one.counted] for one in self.columns]

    def number(self, position: int, text: pl.Expr | None = None, scale: int = 9) -> pl.Expr:
        """Return a column as Decimal(38, scale)."""
        parse = partial(to_decimals, mark=self._mark(position), scale=scale)
        return _text(position, text).map_batches(parse, pl.Decimal(38, scale), is_elementwise=True)

    def integer(self, position: int, text: pl.Expr | None = None) -> pl.Expr:
        """Return a column as Int64: 12.0 is 12, and 12.5 is NULL."""
        parse = partial(to_integers, mark=self._mark(position))
        return _text(position, text).map_batches(parse, pl.Int64, is_elementwise=True)

    def date(self, position: int, text: pl.Expr | None = None) -> pl.Expr:
        """Return a column as Date: the day as written, whatever its offset."""
        return _text(position, text).map_batches(self.dates(position).dates, pl.Date, is_elementwise=True)

    def timestamp(self, position: int, zone: str, text: pl.Expr | None = None) -> pl.Expr:
        """Return a column as UTC timestamps. `zone` is that of the values without an offset."""
        parse = partial(self.dates(position).timestamps, zone=zone)
        return _text(position, text).map_batches(parse, TIMESTAMP, is_elementwise=True)

    def _mark(self, position: int) -> Mark | None:
        column = self.columns[position]
        if len(column.marks) > 1:
            raise Question(
                f"The numbers in column {column.name!r} can be read in two ways: 1.234 or 1,234 may be a little over"
                " one, or over a thousand.",
                Remedy("Say which is the decimal mark", "read.decimal", choices=("'.'", "','")),
                column=column.name,
                answers=tuple(_MARK_ANSWERS.values()),
            )
        return column.marks[0] if column.marks else None

    def dates(self, position: int) -> DateSpelling:
        column = self.columns[position]
        if column.strftime is not None and "%" not in column.strftime:
            raise SettingsError(
                f"{column.strftime!r} is no date format.",
                Remedy("Give one such as DD/MM/YYYY or %d/%m/%Y", "read.date_format"),
                column=column.name,
            )
        if len(column.orders) > 1:
            answers = tuple(_ORDER_ANSWERS[order] for order in column.orders)
            raise Question(
                f"The dates in column {column.name!r} don't show which part is the day: 03/04 may be 3 April or"
                " 4 March.",
                Remedy("Say which", "read.date_format", choices=tuple(answer.value for answer in answers)),
                column=column.name,
                answers=answers,
            )
        return DateSpelling(column.orders[0] if column.orders else None, column.strftime, column.counted)


def _paths_elsewhere(shape: Shape, others: Collection[Shape]) -> tuple[str, ...]:
    if not shape.nested and "." not in "".join(shape.columns):
        return ()
    paths = {path for other in others if other.nested or other.columns != shape.columns for path in other.paths}
    return tuple(sorted(path for path in paths.difference(shape.paths) if "." in path))


def _may_borrow(shape: Shape, other: Shape) -> bool:
    """Tell whether nothing says that two files are of other locales."""
    if shape.legacy:
        return other.legacy
    signs = (shape.mark, other.mark), (shape.order, other.order), (shape.date_gap, other.date_gap)
    differ = any(own and theirs and own != theirs for own, theirs in signs)
    return not differ and {shape.separator, other.separator} != {",", ";"}


def _text(position: int, text: pl.Expr | None) -> pl.Expr:
    return pl.col(cell(position)) if text is None else text.cast(pl.String)


def _marks(
    name: str, evidence: Evidence, shape: Shape, others: Collection[Shape], given: Mark | None
) -> tuple[Mark, ...]:
    if evidence.typed and evidence.marks:
        return evidence.marks
    if given:
        return (given,)
    if not evidence.marks:
        return _settled(_narrowed(MARKS, [shape.mark], (other.mark for other in others)))
    if len(evidence.marks) == 1:
        return evidence.marks
    namesakes = (other.marks[0] for other in _namesakes(name, others) if len(other.marks) == 1)
    return _narrowed(evidence.marks, [shape.mark], namesakes, (other.mark for other in others))


def _orders(name: str, evidence: Evidence, shape: Shape, others: Collection[Shape], given: str) -> tuple[Order, ...]:
    for order in ORDERS:
        # A format that starts with the year says nothing of a column whose dates end with it.
        if given == order and (order != "YMD" or order in evidence.orders or evidence.short_years):
            return (order,)
    if not evidence.orders:
        return _settled(_narrowed(ORDERS, [shape.order], (other.order for other in others)))
    if len(evidence.orders) == 1:
        return evidence.orders
    namesakes = (other.orders[0] for other in _namesakes(name, others) if len(other.orders) == 1)
    orders = _narrowed(evidence.orders, [shape.order], namesakes, (other.order for other in others))
    if not evidence.monthly or shape.legacy or shape.order:
        return orders
    # 04/04 to 10/04 is a week rather than the 4th of seven months, unless such files are known to be by month.
    shown = [other for other in others if other.order in evidence.orders]
    if any(one.monthly == other.order == evidence.monthly for other in shown for one in other.evidence):
        return orders
    return _narrowed(evidence.orders, (other.order for other in shown if other.order != evidence.monthly))


def _settled(options: tuple[_T, ...]) -> tuple[_T, ...]:
    return options if len(options) == 1 else ()


def _namesakes(name: str, others: Collection[Shape]) -> Iterable[Evidence]:
    for other in others:
        if (position := other.find(name)) is not None and not other.evidence[position].typed:
            yield other.evidence[position]
        yield from (evidence for path, evidence in other.nested if path == name and not evidence.typed)


def _narrowed(possible: tuple[_T, ...], *sources: Iterable[_T | None]) -> tuple[_T, ...]:
    """Let the first source that has an opinion decide. One that disagrees with itself leaves the question open."""
    for source in sources:
        votes = set(source)
        if chosen := tuple(option for option in possible if option in votes):
            return chosen if len(chosen) == 1 else possible
    return possible
