"""CSV and its relatives, parsed a few megabytes at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv as arrow_csv

from bundlekit.reading import limits
from bundlekit.reading.cells import check_cells, check_utf8, in_one, raw_bytes, row_numbers, schema_of
from bundlekit.reading.formats.dialects import NO_SEPARATOR, Dialect, dialect_and_header, unclosed
from bundlekit.reading.layout.body import Body
from bundlekit.reading.layout.columns import Layout
from bundlekit.reading.layout.header import Row
from bundlekit.reading.layout.ragged import Block
from bundlekit.reading.source import Text
from bundlekit.reading.table import TextTable
from bundlekit.settings.models import ReadSettings

_STRIDE = 251
_BLOCK_CELLS = 5_000_000
_LINE_END = re.compile(rb"\r\n?|\n")


def read_delimited(text: Text, settings: ReadSettings) -> TextTable:
    chunks = _with_long_head(text.chunks())
    head = next(chunks)
    dialect, heading = dialect_and_header(head, settings)
    layout = Layout(heading)
    start = dialect.end_of_rows(head, layout.header_row)
    notes: dict[str, Any] = {"format": "csv", "separator": dialect.separator.strip(NO_SEPARATOR) or None}
    unread = [chain([head], chunks)]

    def blocks() -> Iterator[Block]:
        with text.decoding():
            head[:start].decode()
            parts = unread.pop() if unread else _with_long_head(text.chunks())
            yield from _Parser(text, dialect, layout.width, layout.header_row + 1).blocks(parts, start)
        notes["encoding"] = text.encoding or "utf-8"

    return Body(layout, blocks, settings).table(notes)


def _with_long_head(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Make the first chunk long enough to hold the header and some rows."""
    head = next(chunks, b"")
    while len(list(islice(_LINE_END.finditer(head), 3))) < 3 and len(head) <= limits.ROW_BYTES:
        more = b"".join(islice(chunks, 4))
        if not more:
            break
        head += more
    return chain([head], chunks)


@dataclass
class _Parser:
    text: Text
    dialect: Dialect
    width: int
    row: int
    """The number of the next row."""

    def blocks(self, chunks: Iterator[bytes], start: int) -> Iterator[Block]:
        chunks = self._bounded(chunks, start)
        data = next(chunks)
        for following in chain(chunks, [None]):
            # A \r at the very end may be half of a line end.
            end = len(data) if following is None else data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            block, end = self._whole_rows(data, start, max(end, start), last=following is None)
            if block:
                self.row += len(block.batch) + len(block.ragged)
                if following is None and not data.endswith((b"\n", b"\r")):
                    block.unfinished = self.row - 1
                yield block
            data, start = data[end:] + (following or b""), 0
            if len(data) > limits.ROW_BYTES:
                is_open = b"\n" in data and self.dialect.is_open(data)
                raise unclosed(self.row) if is_open else limits.cell_too_large(self.row)

    def _bounded(self, chunks: Iterator[bytes], start: int) -> Iterator[bytes]:
        """Split chunks of blank or very short lines, each of which takes the memory of a whole row."""
        for chunk in chunks:
            lines = sum(map(chunk[start::_STRIDE].count, b"\r\n")) * _STRIDE
            size = len(chunk) // (1 + lines * (self.width + 8) // _BLOCK_CELLS) + 1
            yield chunk[: start + size]
            yield from (chunk[at : at + size] for at in range(start + size, len(chunk), size))
            start = 0

    def _whole_rows(self, data: bytes, start: int, end: int, *, last: bool) -> tuple[Block | None, int]:
        """Parse up to a quoted cell that goes on in the next chunk, and say where that ended."""
        block = self._parse(data, start, end)
        if block is None or data.find(b'"', start, end) < 0:
            return block, end
        # pyarrow lets an unclosed quote swallow the lines after it. That shows as a line end within a cell.
        raws = list(map(raw_bytes, block.batch.columns[1:]))
        unfinished = last and not data.endswith((b"\n", b"\r"))
        if block.ragged or unfinished or any(b"\n" in raw or b"\r" in raw for raw in raws):
            length, count = self.dialect.sound_rows(data[start:end])
            if start + length < end:
                if last or not self.dialect.is_open(data[start + length : end]):
                    raise unclosed(self.row + count)
                return self._whole_rows(data, start, start + length, last=False)
        for at, raw in enumerate(raws, 1):
            if b"=" in raw and b'="' in raw:
                block.batch = block.batch.set_column(at, block.batch.field(at), _unwrapped(block.batch.column(at)))
        return block, end

    def _parse(self, data: bytes, start: int, end: int) -> Block | None:
        if start == end:
            return None
        ragged: dict[int, Row] = {}

        def keep(invalid: arrow_csv.InvalidRow) -> str:
            ragged[self.row + invalid.number - 1] = self.dialect.rows(invalid.text, 1)[0]
            return "skip"

        lines = pa.py_buffer(data)[start:end]
        if self.dialect.spaced:
            lines = pa.py_buffer(self.dialect.without_spaces(data[start:end]))
        if self.text.encoding == "utf-8":
            check_utf8(lines)
        schema = schema_of(self.width)
        table = arrow_csv.read_csv(
            pa.BufferReader(lines),
            arrow_csv.ReadOptions(column_names=schema.names[1:], use_threads=False, block_size=len(lines) + 1),
            arrow_csv.ParseOptions(
                delimiter=self.dialect.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=keep,
            ),
            _conversion(self.width),
        )
        numbers = row_numbers(self.row, table.num_rows, ragged)
        batch = pa.RecordBatch.from_arrays([numbers, *map(in_one, table.columns)], schema=schema)
        if len(lines) > limits.CELL_BYTES:
            check_cells(batch)
        return Block(batch, ragged)


@lru_cache(maxsize=32)
def _conversion(width: int) -> arrow_csv.ConvertOptions:
    types = schema_of(width).remove(0)
    return arrow_csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False)


def _unwrapped(column: pa.Array) -> pa.Array:
    """Turn `="007"`, which keeps a spreadsheet from dropping the zeros, into 007."""
    text = pl.col("text").str.replace(r'(?s)^="(.*)"$', "$1")
    frame = pl.DataFrame({"text": pl.Series(column)}).select(pl.when(text != "").then(text))
    return frame.to_series().to_arrow().cast(pa.string())
