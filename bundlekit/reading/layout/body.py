"""The rows under a header: which of them are data, and why the others are left out.

A clean file is read once. The first row that may not be data starts a second pass over the whole file, since only the
sums of all rows tell a total without a label from data.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any

import polars as pl
import pyarrow as pa

from bundlekit.errors import ReadError, Remedy
from bundlekit.reading.cells import texts_of, to_batch
from bundlekit.reading.inference.evidence import likely_marks
from bundlekit.reading.layout.balances import balance_label, statements_in
from bundlekit.reading.layout.candidates import Candidate, blank_rows, candidate_rows, candidates_in, is_plain
from bundlekit.reading.layout.classify import Classification, classify
from bundlekit.reading.layout.columns import Layout
from bundlekit.reading.layout.header import Row, filled
from bundlekit.reading.layout.ragged import Block, Flaw, in_columns
from bundlekit.reading.layout.review import review
from bundlekit.reading.layout.subtotals import SubtotalFinder
from bundlekit.reading.layout.totals import Sums
from bundlekit.reading.shape import Doubt, LeftOut, StatedTotal
from bundlekit.reading.table import TextTable, Typed
from bundlekit.settings.models import ReadSettings
from bundlekit.values.frames import ROW, cell
from bundlekit.values.numbers import Mark, to_decimals

_LISTED = 1000
_MOST_FLAWS = 20_000
_LARGEST = 10**18


class _Listing:
    """The lines that are left out. Past a thousand for one reason, they are only counted."""

    def __init__(self) -> None:
        self._lines: list[LeftOut] = []
        self._counts: Counter[str] = Counter()
        self._first_unlisted: dict[str, int] = {}

    def add(self, number: int, row: Row, reason: str) -> None:
        self._counts[reason] += 1
        if self._counts[reason] <= _LISTED:
            self._lines.append(LeftOut(row=number, text=_line(row)[:300], reason=reason))
        else:
            self._first_unlisted.setdefault(reason, number)

    def add_all(self, frame: pl.DataFrame, reason: str) -> None:
        room = max(_LISTED + 1 - self._counts[reason], 0)
        for number, *cells in frame.head(room).iter_rows():
            self.add(number, texts_of(cells), reason)
        self._counts[reason] += max(frame.height - room, 0)

    def lines(self) -> list[LeftOut]:
        more = [
            LeftOut(row=number, text=f"{self._counts[reason] - _LISTED:,} more lines from here on", reason=reason)
            for reason, number in self._first_unlisted.items()
        ]
        return sorted(self._lines + more, key=lambda line: line.row)


@dataclass
class _Part:
    """A block's rows in the table's columns."""

    layout: Layout
    batch: pa.RecordBatch
    flaws: Mapping[int, Flaw]

    @cached_property
    def _split(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        frame = pl.DataFrame(self.batch)
        blank = blank_rows(frame)
        if not blank.any():
            return frame, frame.clear()
        blank &= ~frame[ROW].is_in(list(self.flaws))
        return frame.filter(~blank), frame.filter(blank)

    @property
    def rows(self) -> pl.DataFrame:
        return self._split[0]

    @property
    def blank(self) -> pl.DataFrame:
        return self._split[1]

    @cached_property
    def candidate(self) -> pl.Series:
        return candidate_rows(self.rows, self.layout, self.flaws)

    @property
    def has_gaps(self) -> bool:
        """Whether a name or date may be missing in some row."""
        layout = self.layout
        return any(at in layout.with_placeholders or self.batch.column(at + 1).null_count for at in layout.labels)


@dataclass
class Body:
    """The rows under a header, in blocks that can be asked for twice."""

    layout: Layout
    blocks: Callable[[], Iterator[Block]]
    settings: ReadSettings
    typed: Typed = field(default_factory=dict)

    def table(self, notes: dict[str, Any]) -> TextTable:
        return TextTable(self.layout.columns, self._batches(notes), notes, self.typed)

    def _batches(self, notes: dict[str, Any]) -> Iterator[pa.RecordBatch]:
        layout, listing, finder = self.layout, _Listing(), SubtotalFinder(self.layout)
        for number, row in enumerate(layout.above, 1):
            listing.add(number, row, "above the header" if filled(row) else "blank")
        classification = None
        doubts: list[list[Candidate]] = []
        parts = self._parts()
        first = list(islice(parts, 2))
        whole = first if len(first) < 2 else None
        for part in chain(first, parts):
            plain = classification is None and not part.flaws and is_plain(part.batch, layout)
            if plain and not (part.has_gaps and self._subtotals(part, finder, part is first[0])):
                yield part.batch
                continue
            listing.add_all(part.blank, "blank")
            if classification is None and (
                plain or part.candidate.any() or self._subtotals(part, finder, part is first[0])
            ):
                classification, doubts = self._classify(whole or self._parts(), passed=part.rows[ROW][0])
            data = _data_of(part, classification, listing) if classification else part.rows
            if data.height:
                yield part.batch if data.height == len(part.batch) else to_batch(data)
        notes |= {"header_row": layout.header_row, "left_out": (*notes.get("left_out", ()), *listing.lines())}
        notes["title"] = "\n".join(_line(row) for row in layout.above if filled(row))[:4000]
        if classification:
            notes |= _about_totals(classification, doubts, layout)
        if classification or layout.above:
            reasons, candidates = (classification.reasons, classification.candidates) if classification else ({}, [])
            lines = ((each.row, each.raw) for each in candidates if each.row in reasons)
            notes["statements"] = statements_in(layout, lines)

    def _parts(self) -> Iterator[_Part]:
        return (_Part(self.layout, *in_columns(block, self.layout)) for block in self.blocks())

    def _marks(self, part: _Part) -> list[Mark | None]:
        additive = self.layout.additive
        return likely_marks([part.batch.column(at + 1) for at in additive], map(self.typed.get, additive))

    def _subtotals(self, part: _Part, finder: SubtotalFinder, first: bool) -> list[int]:
        if self.settings.legacy or not part.rows.height:
            return []
        marks = cache(lambda: dict(zip(self.layout.additive, self._marks(part), strict=True)))
        return finder.rows_in(part.rows, lambda rows, at: _amounts(rows[cell(at)], marks()[at]), first=first)

    def _classify(self, parts: Iterable[_Part], passed: int) -> tuple[Classification, list[list[Candidate]]]:
        """Classify the whole file's candidates, and group those in doubt. Rows before `passed` went on as data."""
        layout, additive, header_given = self.layout, self.layout.additive, self.settings.header_row is not None
        candidates: list[Candidate] = []
        marks: list[Mark | None] = []
        subtotals: set[int] = set()
        finder = SubtotalFinder(layout)
        last, plain, flawed = layout.header_row, Sums(0, tuple(Decimal(0) for _ in additive)), 0
        for part in (part for part in parts if part.rows.height):
            marks = marks or self._marks(part)
            amounts = [_amounts(part.rows[cell(at)], mark) for at, mark in zip(additive, marks, strict=True)]
            found = self._subtotals(part, finder, last == layout.header_row)
            subtotals.update(found)
            mask = part.candidate | part.rows[ROW].is_in(found)
            candidates += candidates_in(part.rows, mask, layout, part.flaws, amounts, (last, plain))
            plain += Sums(int((~mask).sum()), tuple(Decimal(column.filter(~mask).sum()) for column in amounts))
            last, flawed = part.rows[ROW][-1], flawed + len(part.flaws)
            if flawed > _MOST_FLAWS and not header_given:
                classify(candidates, plain, header_given=False).check_flaws()
                raise ReadError(
                    f"more than {_MOST_FLAWS:,} of its rows don't fit the header.",
                    Remedy("Say which row is the header", "read.header_row"),
                )
        classification = classify(candidates, plain, header_given=header_given)
        doubts = [] if self.settings.legacy else review(classification, subtotals, passed)
        classification.leave_out_flawed() if self.settings.lenient else classification.check_flaws()
        return classification, doubts


def _about_totals(classification: Classification, doubts: list[list[Candidate]], layout: Layout) -> dict[str, Any]:
    """Return the notes on the grand total and on the rows that may be totals."""
    names = [layout.columns[at] for at in layout.additive]
    notes: dict[str, Any] = {"doubts": [_doubt(group, classification.data, names) for group in doubts]}
    if found := classification.grand_total():
        total, comparison = found
        notes["total_check"] = comparison.sentence(total.row, names)
        notes["total_matches"] = not comparison.differing
        scoped = total.label is not None and total.label.strength in ("certain", "scoped")
        notes["totals"] = [
            StatedTotal(column=name, text=total.cells[at].strip(), row=total.row, scoped=scoped)
            for at, name, value in zip(layout.additive, names, total.stated, strict=True)
            if value is not None
        ]
    return notes


def _doubt(group: list[Candidate], data: Sums, names: list[str]) -> Doubt:
    rows, is_balance = tuple(each.row for each in group), balance_label(group[0].cells) is not None
    doubt = Doubt(rows=rows, text=_line(group[0].cells)[:300], noun="balance" if is_balance else "total")
    own = sum((each.sums for each in group), data - data).values
    if not any(own):
        return doubt
    at = max(range(len(own)), key=lambda at: (bool(own[at]), bool(own[at] % 1), at))
    figures = {"column": names[at], "with_rows": data.values[at], "without_rows": data.values[at] - own[at]}
    return doubt.model_copy(update=figures)


def _data_of(part: _Part, classification: Classification, listing: _Listing) -> pl.DataFrame:
    frame, flaws = part.rows, part.flaws
    if classification.end is not None:
        listing.add_all(frame.filter(pl.col(ROW) >= classification.end), "another table")
        frame = frame.filter(pl.col(ROW) < classification.end)
    leaving = frame[ROW].is_in(list(classification.reasons))
    for number, *cells in frame.filter(leaving).iter_rows():
        listing.add(number, flaws[number].cells if number in flaws else texts_of(cells), classification.reasons[number])
    return frame.filter(~leaving)


def _line(row: Row) -> str:
    return ", ".join(text.strip() for text in row if text.strip())


def _amounts(texts: pl.Series, mark: Mark | None) -> pl.Series:
    """Return a column's numbers, without percentages and without what could overflow a sum."""
    values = to_decimals(texts, mark, 9)
    return values.set(((values.abs() >= _LARGEST) | texts.str.contains("%", literal=True)).fill_null(False), None)
