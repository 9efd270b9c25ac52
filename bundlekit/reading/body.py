"""The rows under a header: which of them are data, and why the others are left out.

A clean file streams straight through. The first row that may not be data starts one survey of the whole file, since
only the sums of all rows tell a total without a label from data.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from typing import Any

import polars as pl
import pyarrow as pa

from bundlekit.errors import ReadError
from bundlekit.frames import ROW, cell
from bundlekit.reading.cells import batch_of, schema_of, to_batch
from bundlekit.reading.evidence import likely_marks
from bundlekit.reading.header import Layout, Row, filled
from bundlekit.reading.numbers import Mark, to_decimals
from bundlekit.reading.shape import LeftOut
from bundlekit.reading.suspects import blank_rows, is_plain, suspect_rows
from bundlekit.reading.table import Table, Typed
from bundlekit.reading.totals import Sums, is_additive
from bundlekit.reading.verdicts import Flaw, Judge, Suspect, Verdicts

_LISTED = 1000
_MOST_FLAWS = 20_000
_LARGEST = 10**18


@dataclass
class Block:
    """Consecutive rows: those of the layout's width as a batch, and the others by their row numbers."""

    batch: pa.RecordBatch
    ragged: Mapping[int, Row] = field(default_factory=dict)
    unfinished: int | None = None
    """The file's last row, if no line end follows it."""


def framed(
    layout: Layout,
    blocks: Callable[[], Iterator[Block]],
    notes: dict[str, Any],
    *,
    header_given: bool,
    typed: Typed | None = None,
) -> Table:
    """Return the data rows among the blocks, which can be asked for twice."""
    body = _Body(layout, blocks, header_given, typed or {})
    return Table(layout.columns, body.batches(notes), notes, typed or {})


class _Body:
    def __init__(
        self,
        layout: Layout,
        blocks: Callable[[], Iterator[Block]],
        header_given: bool,
        typed: Typed,
    ) -> None:
        self._layout, self._blocks, self._header_given, self._typed = layout, blocks, header_given, typed
        self._left_out: list[LeftOut] = []
        self._unlisted: dict[str, list[int]] = {}

    def batches(self, notes: dict[str, Any]) -> Iterator[pa.RecordBatch]:
        layout = self._layout
        for number, row in enumerate(layout.above, 1):
            self._leave_out(number, row, "above the header" if filled(row) else "blank")
        verdicts = None
        for batch, flaws in map(self._in_columns, self._blocks()):
            if not len(batch):
                continue
            if verdicts is None and not flaws and is_plain(batch, layout):
                yield batch
                continue
            frame = self._without_blanks(batch, flaws, listing=True)
            if verdicts is None and suspect_rows(frame, layout, flaws).any():
                verdicts = self._survey()
            if verdicts:
                frame = self._data_of(frame, flaws, verdicts)
            if frame.height:
                yield batch if frame.height == len(batch) else to_batch(frame)
        notes |= {"header_row": layout.header_row, "left_out": (*notes.get("left_out", ()), *self._listing())}
        notes["title"] = "\n".join(_line(row) for row in layout.above if filled(row))[:4000]
        if verdicts and verdicts.grand_total:
            number, comparison = verdicts.grand_total
            notes["total_check"] = comparison.sentence(number, [layout.columns[at] for at in self._additive()])
            notes["total_matches"] = not comparison.differing

    def _in_columns(self, block: Block) -> tuple[pa.RecordBatch, dict[int, Flaw]]:
        """Put all rows into the table's columns, and note those that don't fit them."""
        layout, batch, ragged = self._layout, block.batch, dict(block.ragged)
        if len(layout.kept) != layout.width or layout.kept[-1] != layout.width - 1:
            for at in set(range(layout.width)) - set(layout.kept):
                if batch.column(at + 1).null_count < len(batch):
                    stray = batch.column(at + 1).is_valid()
                    ragged |= {row[0]: _texts(row[1:]) for row in pl.DataFrame(batch.filter(stray)).iter_rows()}
                    batch = batch.filter(batch.column(at + 1).is_null())
            empty = pa.nulls(len(batch), pa.string())
            columns = [batch.column(at + 1) if at < layout.width else empty for at in layout.kept]
            batch = pa.RecordBatch.from_arrays([batch.column(0), *columns], schema=schema_of(len(columns)))
        flaws = {number: flaw for number in ragged if (flaw := self._flaw(number, ragged, block.unfinished))}
        if ragged:
            others = batch_of(list(ragged), zip(*map(layout.project, ragged.values()), strict=True))
            batch = to_batch(pl.concat([pl.DataFrame(batch), pl.DataFrame(others)]).sort(ROW))
        last = block.unfinished
        if last and layout.width < len(layout.header) and last == layout.header_row + 1 and layout.header[-1].strip():
            # With no other row to go by, a short one is cut off.
            cells = _texts(pl.DataFrame(batch).row(-1)[1:])
            flaws[last] = self._cut_off(last, cells)
        return batch, flaws

    def _cut_off(self, number: int, row: Row) -> Flaw:
        return Flaw(row, f"it is cut off in row {number}, which lacks its last cells. Download it again.", cut_off=True)

    def _flaw(self, number: int, ragged: Mapping[int, Row], unfinished: int | None) -> Flaw | None:
        layout, row = self._layout, ragged[number]
        cells = layout.project(row)
        if not filled(row):
            return None
        if len(row) <= layout.kept[-1] and len(row) < layout.width and number == unfinished:
            return self._cut_off(number, row)
        counted = f"row {number} has {len(row)} cells, but the header has {len(layout.columns)} columns."
        if filled(row) > filled(cells) or (len(row) > max(layout.width, len(layout.header)) and not layout.fits(cells)):
            return Flaw(row, f"{counted} Put quotes around cells that hold the separator, or set read.header_row.")
        lacking = [at for at, position in enumerate(layout.kept) if position >= len(row)]
        if not lacking:
            return None
        # Some programs leave out the empty cells at the end of a row. A missing amount is more likely damage.
        broken = len(row) + len(ragged.get(number + 1, ())) - 1 == layout.width
        valued = any(at == layout.date or layout.expects_number(at) for at in lacking)
        if filled(row) < 2 or broken or valued or not layout.fits(cells):
            return Flaw(row, f"{counted} Download it again, or complete that row.")
        return None

    def _without_blanks(self, batch: pa.RecordBatch, flaws: Mapping[int, Flaw], *, listing: bool) -> pl.DataFrame:
        frame = pl.DataFrame(batch)
        blank = blank_rows(frame)
        if not blank.any():
            return frame
        blank &= ~frame[ROW].is_in(list(flaws))
        if listing:
            self._leave_out_all(frame.filter(blank), "blank")
        return frame.filter(~blank)

    def _additive(self) -> list[int]:
        return [at for at in self._layout.measures if is_additive(self._layout.columns[at])]

    def _survey(self) -> Verdicts:
        layout, additive = self._layout, self._additive()
        suspects: list[Suspect] = []
        plain = Sums(0, tuple(Decimal(0) for _ in additive))
        marks: list[Mark | None] = []
        flawed = 0
        last = layout.header_row
        for batch, flaws in map(self._in_columns, self._blocks()):
            frame = self._without_blanks(batch, flaws, listing=False)
            if frame.is_empty():
                continue
            marks = marks or likely_marks([batch.column(at + 1) for at in additive], map(self._typed.get, additive))
            amounts = [_amounts(frame[cell(at)], mark) for at, mark in zip(additive, marks, strict=True)]
            mask = suspect_rows(frame, layout, flaws)
            suspects += _suspects(frame, mask, flaws, amounts, plain, last)
            plain += Sums(frame.height - int(mask.sum()), tuple(Decimal(a.filter(~mask).sum()) for a in amounts))
            last, flawed = frame[ROW][-1], flawed + len(flaws)
            if flawed > _MOST_FLAWS and not self._header_given:
                break
        verdicts = Judge(layout, suspects, plain, header_given=self._header_given).verdicts()
        if flawed > _MOST_FLAWS and not self._header_given:
            raise ReadError(f"more than {_MOST_FLAWS:,} of its rows don't fit the header. Set read.header_row.")
        return verdicts

    def _data_of(self, frame: pl.DataFrame, flaws: Mapping[int, Flaw], verdicts: Verdicts) -> pl.DataFrame:
        if verdicts.end is not None:
            self._leave_out_all(frame.filter(pl.col(ROW) >= verdicts.end), "another table")
            frame = frame.filter(pl.col(ROW) < verdicts.end)
        leaving = frame[ROW].is_in(verdicts.rows.implode())
        for number, *cells in frame.filter(leaving).iter_rows():
            self._leave_out(number, flaws[number].cells if number in flaws else _texts(cells), verdicts.reasons[number])
        return frame.filter(~leaving)

    def _leave_out_all(self, frame: pl.DataFrame, reason: str) -> None:
        for number, *cells in frame.head(_LISTED + 1).iter_rows():
            self._leave_out(number, _texts(cells), reason)
        if frame.height > _LISTED + 1:
            self._unlisted[reason][1] += frame.height - _LISTED - 1

    def _leave_out(self, number: int, row: Row, reason: str) -> None:
        first_and_count = self._unlisted.setdefault(reason, [number, -_LISTED])
        first_and_count[1] += 1
        if first_and_count[1] <= 0:
            self._left_out.append(LeftOut(row=number, text=_line(row)[:300], reason=reason))
        elif first_and_count[1] == 1:
            first_and_count[0] = number

    def _listing(self) -> tuple[LeftOut, ...]:
        more = (
            LeftOut(row=first, text=f"{count:,} more lines from here on", reason=reason)
            for reason, (first, count) in self._unlisted.items()
            if count > 0
        )
        return tuple(sorted(chain(self._left_out, more), key=lambda line: line.row))


def _texts(cells: Any) -> list[str]:
    return [text or "" for text in cells]


def _line(row: Row) -> str:
    return ", ".join(text.strip() for text in row if text.strip())


def _amounts(texts: pl.Series, mark: Mark | None) -> pl.Series:
    """Return a column's numbers, without percentages and without what could overflow a sum."""
    values = to_decimals(texts, mark, 9)
    return values.set(((values.abs() >= _LARGEST) | texts.str.contains("%", literal=True)).fill_null(False), None)


def _suspects(
    frame: pl.DataFrame, mask: pl.Series, flaws: Mapping[int, Flaw], amounts: list[pl.Series], plain: Sums, last: int
) -> Iterator[Suspect]:
    indexes = mask.arg_true().to_list()
    near = sorted({at for index in indexes for at in range(max(index - 1, 0), min(index + 4, frame.height))})
    rows = {at: (row[0], _texts(row[1:])) for at, row in zip(near, frame[near].iter_rows(), strict=True)}
    stated = [column.gather(indexes).to_list() for column in amounts]
    running = [column.set(mask, None).fill_null(0).cum_sum().gather(indexes).to_list() for column in amounts]
    for count, index in enumerate(indexes):
        number, cells = rows[index]
        previous_number, previous = rows.get(index - 1, (last, []))
        following = [rows[at] for at in range(index + 1, index + 4) if at in rows]
        yield Suspect(
            number,
            cells,
            flaws.get(number),
            previous,
            [flaws[row].cells if row in flaws else texts for row, texts in following],
            previous_number != number - 1,
            [column[count] for column in stated],
            plain + Sums(index - count, tuple(column[count] for column in running)),
        )
