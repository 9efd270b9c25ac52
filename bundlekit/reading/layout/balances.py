"""The opening and closing balances that a file states above, among or below its rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Final

import polars as pl

from bundlekit.reading.cells import kind_of
from bundlekit.reading.layout.columns import Layout
from bundlekit.reading.layout.header import Row
from bundlekit.reading.layout.labels import CLOSING_WORDS, OPENING_WORDS, names_balance
from bundlekit.reading.layout.titles import dates_in
from bundlekit.reading.shape import Statement
from bundlekit.values.numbers import CURRENCY_CODES, Mark, marks_of, to_decimals

_LABEL: Final = re.compile(rf"(?i)[\s#*]*(?:(?P<opening>{OPENING_WORDS})|{CLOSING_WORDS})\b(?P<rest>.*)")
_ONLY_A_DATE: Final = re.compile(r"(?i)(?:as (?:of|at)|on|at|am|vom|per|au|al|op|em|[\W\d_])*")
_FIGURE: Final = re.compile(r"(?i)\s*(.*?)\s*(?:(?P<owed>DR?|S|Soll)|CR?|H|Haben)?")
_OWED: Final = re.compile(r"(?i)\s*(?:S|D|DR|DBIT|debit|débit|debet|soll|af|money out|paid out)\s*")


@dataclass(frozen=True)
class StatedBalance:
    row: int
    opening: bool
    amount: Decimal
    day: date | None
    currency: str | None


def balance_label(row: Row) -> bool | None:
    """Return True for a row named `Opening balance` or the like, False for a closing balance, else None."""
    matches = (match for text in row if (match := _LABEL.match(text)) and _ONLY_A_DATE.fullmatch(match["rest"][:40]))
    return next((bool(match["opening"]) for match in matches), None)


def statements_in(layout: Layout, left_out: Iterable[tuple[int, Row]]) -> list[Statement]:
    """Pair up the balances in the title and in the lines that were left out of the table."""
    lines = zip(layout.above, [*layout.above[1:], ()], strict=False)
    found = [each for number, (row, below) in enumerate(lines, 1) for each in _balances(layout, number, row, below)]
    found += [each for number, row in left_out for each in _balances(layout, number, row, ())]
    # A statement may state a balance both in its title and among its rows.
    in_table = {each.opening for each in found if each.row > layout.header_row}
    found = [each for each in found if each.row > layout.header_row or each.opening not in in_table]
    openings, closings = ([each for each in found if each.opening is side] for side in (True, False))
    if len(openings) <= 1 and len(closings) <= 1:
        return [_statement(next(iter(openings), None), next(iter(closings), None), None)] if found else []
    pairs = list(zip(found[::2], found[1::2], strict=False))
    if len(found) % 2 or found[0].row < layout.header_row or any(a.opening == b.opening for a, b in pairs):
        return []
    return [_statement(*((a, b) if a.opening else (b, a)), (a.row + 1, b.row - 1)) for a, b in pairs]


def _statement(opening: StatedBalance | None, closing: StatedBalance | None, rows: tuple[int, int] | None) -> Statement:
    return Statement(
        currency=next((each.currency for each in (closing, opening) if each and each.currency), None),
        opening=opening.amount if opening else None,
        opening_date=opening.day if opening else None,
        closing=closing.amount if closing else None,
        closing_date=closing.day if closing else None,
        rows=rows,
    )


def _balances(layout: Layout, number: int, row: Row, below: Row) -> Iterator[StatedBalance]:
    """A balance's figure follows its label, or stands under it. In the table it may stand in any column."""
    labels = [(at, match) for at, text in enumerate(row) if (match := _LABEL.match(text[:200]))]
    for (at, match), end in zip(labels, [*(at for at, _ in labels[1:]), len(row)], strict=False):
        in_table = number > layout.header_row and len(labels) == 1 and len(row) >= len(layout.columns)
        cells = layout.project(row) if in_table else row[at + 1 : end]
        own = match["rest"].rpartition(":")[2]
        options = [(layout.columns[at], cells[at]) for at in _figure_columns(layout)] if in_table else []
        options += [("", text) for text in (own, *cells, *below[at : at + 1])]
        for column, text in options:
            if (amount := _number(text, layout)) is not None:
                owed = not names_balance(column) and any(map(_OWED.fullmatch, (column, *cells)))
                codes = (code for code in re.findall(r"\b[A-Z]{3}\b", " ".join(cells) + own) if code in CURRENCY_CODES)
                day = _day([match["rest"], *cells])
                yield StatedBalance(
                    number, bool(match["opening"]), -abs(amount) if owed else amount, day, next(codes, None)
                )
                break


def _figure_columns(layout: Layout) -> list[int]:
    return sorted(layout.measures, key=lambda at: not names_balance(layout.columns[at]))


def _day(texts: Sequence[str]) -> date | None:
    days = {day for text in texts for value in dates_in(text) for day in value.days.values()}
    return days.pop() if len(days) == 1 else None


def _number(text: str, layout: Layout) -> Decimal | None:
    match = _FIGURE.fullmatch(text[:80])
    figure = text if kind_of(text) == "number" or match is None else match[1]
    if kind_of(figure) != "number":
        return None
    marks = marks_of(figure) or ()
    mark: Mark | None = marks[0] if len(marks) == 1 else layout.mark
    value: Decimal | None = to_decimals(pl.Series([figure]), mark, 9)[0]
    return -abs(value) if value and figure != text and match and match["owed"] else value
