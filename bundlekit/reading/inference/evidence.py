"""Gathering what a file's values show of their kinds and spellings, while its rows stream past.

A column's first values usually settle it. Only a column that they leave in doubt is searched further.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from bundlekit.reading.cells import SAMPLE, distinct, is_void, kind_of, raw_bytes, usual_kind
from bundlekit.reading.inference.nested import NestedValues
from bundlekit.reading.layout.titles import dates_in, range_in_name, range_in_title
from bundlekit.reading.shape import Evidence, Kind, Shape
from bundlekit.reading.table import Typed
from bundlekit.values.dates import ORDERS, Order, WrittenDate, written
from bundlekit.values.numbers import MARKS, Mark, marks_of

_T = TypeVar("_T")

_TELLING_NUMBER = (
    r"[.,][0-9]{1,2}(?:[^0-9]|$)|[.,][0-9]{4}|[.,][0-9]+[.,][0-9]|[0-9]{4}[.,][0-9]|(?:^|[^0-9])0?[.,][0-9]"
)
_TELLING_NUMBER += "|[0-9][ \u00a0\u2009\u202f'’][0-9]{3}[.,]"
_FORMAT_IN_NAME: dict[Order, re.Pattern[str]] = {
    "DMY": re.compile(r"\b(?:dd|tt|jj)[-/.]mm[-/.]", re.IGNORECASE),
    "MDY": re.compile(r"\bmm[-/.]dd[-/.]", re.IGNORECASE),
}
_COUNT = re.compile(r"impr\.?|impressions|impressionen|(?:link )?clicks|klicks|sessions|(?:\w+ )?users|reach", re.I)


class _ColumnEvidence:
    """What one column has shown so far."""

    def __init__(self) -> None:
        self.kind: Kind = "empty"
        self.mark_votes: Counter[Mark] = Counter()
        self.mark_in_doubt = False
        self.mark_if_whole: Mark | None = None
        """The decimal mark under which a value in doubt, such as 1,234, is a whole number."""
        self.dates: dict[str, WrittenDate] = {}
        """Dates whose order doesn't show in how they are written, without their times."""

    def see(self, column: pa.Array) -> None:
        if self.kind == "empty":
            sample = [text for text in column.slice(0, SAMPLE).to_pylist() if not is_void(text)]
            if len(sample) < 3 and len(column) > SAMPLE:
                sample = [text for text in distinct(column, 2 * SAMPLE) if not is_void(text)]
            self.see_first(sample)
            if len(column) <= SAMPLE:
                return
        if self.kind == "number" and len(_leaders(self.mark_votes)) != 1:
            self._search_numbers(column)
        elif self.kind in ("date", "timestamp") and self.dates and len(self.orders()) != 1:
            if self.kind == "timestamp":
                column = pc.replace_substring_regex(column, r"(?:T|,? +)[0-9]+:.*", "")
            self._see_dates(distinct(column, 50_000))

    def see_first(self, sample: Sequence[str]) -> None:
        self.kind = usual_kind(sample)
        if self.kind != "number":
            self._see_dates(text for text in sample if kind_of(text) in ("date", "timestamp"))
        if self.kind in ("number", "text"):
            self._see_numbers(sample)

    def _see_numbers(self, texts: Iterable[str]) -> None:
        for text in texts:
            marks = marks_of(text) or ()
            if len(marks) == 1:
                self.mark_votes[marks[0]] += 1
            elif marks:
                self.mark_in_doubt = True
                if not text.rstrip().endswith("000"):
                    self.mark_if_whole = "." if "," in text else ","

    def _search_numbers(self, column: pa.Array) -> None:
        raw = raw_bytes(column)
        if b"." in raw or b"," in raw:
            for pattern in (_TELLING_NUMBER, "[.,][0-9]{3}"):
                self._see_numbers(distinct(column.filter(pc.match_substring_regex(column, pattern)), 200))
                if self.mark_votes or self.mark_in_doubt:
                    return

    def _see_dates(self, texts: Iterable[str]) -> None:
        for value in filter(None, map(written, texts)):
            if not value.certain:
                self.dates["/".join(value.match.group("a", "b", "c"))] = value

    @property
    def short_years(self) -> bool:
        return any("YMD" in value.days for value in self.dates.values())

    def marks(self) -> tuple[Mark, ...]:
        return tuple(_leaders(self.mark_votes)) or (MARKS if self.mark_in_doubt else ())

    def orders(self) -> tuple[Order, ...]:
        """Return the orders that fit most of the dates, or none if all of those give the same days."""
        values = self.dates.values()
        fits = Counter(order for value in values for order in value.days)
        if "YMD" in fits and not self._may_start_with_year():
            del fits["YMD"]
        orders = tuple(order for order in ORDERS if order in _leaders(fits))
        if len(orders) > 1 and all(len({value.days.get(order) for order in orders}) == 1 for value in values):
            return ()
        return orders

    def monthly(self, orders: tuple[Order, ...]) -> Order | None:
        """Return the order under which the dates are one day of several months, if another has them in one month."""
        days = {order: {value.days[order] for value in self.dates.values() if order in value.days} for order in orders}
        if not any(len(own) > 1 and len({day.replace(day=1) for day in own}) == 1 for own in days.values()):
            return None
        return next((order for order, own in days.items() if len({(day.year, day.day) for day in own}) == 1), None)

    def _may_start_with_year(self) -> bool:
        """A two-digit year stands last, unless the values hint otherwise: a year changes less often than a day."""
        matches = [value.match for value in self.dates.values()]
        first, last = (len({match[part] for match in matches}) for part in "ac")
        return first < last or (first == last and matches[0].groupdict().get("gap") == "-")

    def order_within(self, span: tuple[date, date] | None, orders: tuple[Order, ...]) -> tuple[Order, ...]:
        """Narrow the orders to the one under which the dates lie in a stated range, or start or end on a stated day."""
        if span is None:
            return orders
        fitting = []
        for order in orders:
            days = [value.days[order] for value in self.dates.values() if order in value.days]
            ends = (min(days), max(days))
            if span[0] in ends if span[0] == span[1] else span[0] <= ends[0] and ends[1] <= span[1]:
                fitting.append(order)
        return tuple(fitting) if len(fitting) == 1 else orders


def _leaders(votes: Counter[_T]) -> list[_T]:
    most = max(votes.values(), default=0)
    return sorted((option for option, count in votes.items() if count == most), key=str)


def _agreed(options: Iterable[tuple[_T, ...]]) -> _T | None:
    settled = {choice[0] for choice in options if len(choice) == 1}
    return settled.pop() if len(settled) == 1 else None


def likely_marks(columns: Sequence[pa.Array], known: Iterable[tuple[Mark, ...] | None]) -> list[Mark | None]:
    """Return the marks by which to add up columns before they are settled. A mark in doubt counts as grouping."""
    evidence = [_ColumnEvidence() for _ in columns]
    for seen, column in zip(evidence, columns, strict=True):
        seen.see(column)
    shared = _agreed(seen.marks() for seen in evidence)
    return [
        _agreed([marks or ()]) or _agreed([seen.marks()]) or shared or ("." if b"," in raw_bytes(column) else ",")
        for seen, column, marks in zip(evidence, columns, known, strict=True)
    ]


class FileEvidence:
    """The evidence of all columns of a file."""

    def __init__(self, columns: tuple[str, ...], typed: Typed) -> None:
        self._columns = columns
        self._typed = typed
        self._seen = [_ColumnEvidence() for _ in columns]
        self._nested = [NestedValues(name) for name in columns]

    def see(self, columns: Sequence[pa.Array]) -> None:
        for seen, nested, column in zip(self._seen, self._nested, columns, strict=True):
            seen.see(column)
            if seen.kind == "text":
                nested.see(column)

    def shape(self, name: str, title: str, separator: str | None = None) -> Shape:
        """Conclude, with the hints that the file's name and title give."""
        evidence = [self._evidence(position) for position in range(len(self._columns))]
        spelled = [column for column in evidence if not column.typed and column.kind != "text"]
        mark = _agreed(column.marks for column in spelled)
        order = _agreed(column.orders for column in spelled)
        if order is None and any(len(column.orders) > 1 for column in spelled):
            stated = (value for line in title.splitlines() for value in dates_in(line))
            order = _agreed(tuple(value.days) for value in stated if not value.certain)
            for span in () if order else (range_in_title(title, None), range_in_name(name)):
                pairs = zip(self._seen, evidence, strict=True)
                order = order or _agreed(seen.order_within(span, own.orders) for seen, own in pairs if own.orders)
        if mark is None and title:
            amounts = re.findall(r"(?<![\w.,])[0-9][0-9.,]*[0-9] ?(?:€|EUR|USD|GBP|CHF)", title)
            mark = _agreed(marks_of(amount) or () for amount in amounts)
        if mark is None and all(len(column.marks) != 1 for column in spelled):
            counts = (seen for name, seen in zip(self._columns, self._seen, strict=True) if _COUNT.fullmatch(name))
            mark = _agreed((seen.mark_if_whole,) for seen in counts if seen.mark_if_whole)
        nested = tuple(
            (path, _nested_evidence(values, path, self._typed.get(position, ())))
            for position, values in enumerate(self._nested)
            for path in sorted(values.texts)
        )
        firsts = (next(iter(seen.dates.values())) for seen in self._seen if seen.dates and seen.kind != "text")
        gap = _agreed((value.match.groupdict().get("gap"),) for value in firsts)
        return Shape(
            columns=self._columns,
            evidence=tuple(evidence),
            mark=mark,
            order=order,
            nested=nested,
            separator=separator,
            date_gap=gap,
        )

    def _evidence(self, position: int) -> Evidence:
        seen = self._seen[position]
        orders = seen.orders() if seen.dates else ()
        if len(orders) > 1:
            name = self._columns[position]
            orders = tuple(order for order, form in _FORMAT_IN_NAME.items() if form.search(name)) or orders
        known = self._typed.get(position)
        typed = bool(known) or (position in self._typed and not seen.dates and not seen.marks())
        monthly = seen.monthly(orders) if len(orders) > 1 else None
        return _evidence(seen.kind, known or seen.marks(), orders, seen.short_years, typed, monthly)


def _nested_evidence(values: NestedValues, path: str, known: tuple[Mark, ...]) -> Evidence:
    if path in values.with_numbers:
        return _evidence("number", (".",), (), False, True)
    seen = _ColumnEvidence()
    seen.see_first(sorted(text for text in values.texts[path] if not is_void(text)))
    return _evidence(seen.kind, known or seen.marks(), seen.orders(), seen.short_years, bool(known))


@lru_cache(maxsize=512)
def _evidence(
    kind: Kind,
    marks: tuple[Mark, ...],
    orders: tuple[Order, ...],
    short: bool,
    typed: bool,
    monthly: Order | None = None,
) -> Evidence:
    return Evidence(kind=kind, marks=marks, orders=orders, short_years=short, typed=typed, monthly=monthly)
