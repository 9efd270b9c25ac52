"""CSV and its relatives: finding the separator, and parsing the file a few megabytes at a time."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv as arrow_csv

from bundlekit.errors import ReadError
from bundlekit.reading import limits
from bundlekit.reading.body import Body
from bundlekit.reading.cells import SAMPLE, check_cells, check_utf8, in_one, raw_bytes, row_numbers, schema_of
from bundlekit.reading.header import (
    HEAD_ROWS,
    Heading,
    Row,
    familiar,
    filled,
    find_header,
    given_header,
    only_column,
)
from bundlekit.reading.layout import Layout
from bundlekit.reading.ragged import Block
from bundlekit.reading.source import Text
from bundlekit.reading.table import Table
from bundlekit.settings.models import ReadSettings

_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"
_SEP_LINE = re.compile(rb'"?sep=([^"\r\n])"?[;,\t]*(?:\r\n?|\n)', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n?|\n")
_WRAPPED = re.compile(r'="(.*)"', re.DOTALL)
_GLANCE_BYTES = 8192

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))


def read_delimited(text: Text, settings: ReadSettings) -> Table:
    chunks = text.chunks()
    head = _head(chunks)
    declared = _SEP_LINE.match(head)
    separator = settings.separator or (declared[1].decode("latin-1") if declared and declared[1].isascii() else None)
    dialect, heading = _dialect_and_header(head, separator, settings.header_row, skip_first=bool(declared))
    layout = Layout(heading)
    start = dialect.end_of_rows(head, layout.header_row)
    first_pass = [chain([head], chunks)]

    def blocks() -> Iterator[Block]:
        with text.decoding():
            head[:start].decode()
            source = first_pass.pop() if first_pass else _with_head(text.chunks())
            yield from _blocks(source, start, dialect, layout)
        notes["encoding"] = text.encoding or "utf-8"

    notes: dict[str, Any] = {"format": "csv", "separator": dialect.separator.strip(_NO_SEPARATOR) or None}
    return Body(layout, blocks, header_given=settings.header_row is not None).table(notes)


def _head(chunks: Iterator[bytes]) -> bytes:
    """Return enough of the file to hold the header and some rows."""
    head = next(chunks, b"")
    while len(list(islice(_LINE_END.finditer(head), 3))) < 3 and len(head) <= limits.ROW_BYTES:
        more = b"".join(islice(chunks, 4))
        if not more:
            break
        head += more
    return head


def _with_head(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return chain([_head(chunks)], chunks)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    spaced: bool = False
    """A space follows each separator."""

    def rows(self, text: str, count: int) -> list[Row]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=self.separator, skipinitialspace=self.spaced)
        try:
            rows: list[Row] = list(islice(reader, count))
        except csv.Error:
            raise limits.cell_too_large(reader.line_num) from None
        if '="' in text:
            return [[match[1] if (match := _WRAPPED.fullmatch(cell)) else cell for cell in row] for row in rows]
        return rows

    def end_of_rows(self, data: bytes, count: int) -> int:
        """Return the offset after the first rows."""
        position = 0
        for number in range(1, count + 1):
            match = _row_pattern(self).match(data, position)
            if match is None:
                raise _unclosed(number)
            position = match.end()
        return position

    def sound_rows(self, data: bytes) -> tuple[int, int]:
        """Return the length and number of the rows at the start whose quotes are in order."""
        pattern, position, count = _row_pattern(self), 0, 0
        while position < len(data) and (match := pattern.match(data, position)):
            position, count = match.end(), count + 1
        return position, count

    def is_open(self, rest: bytes) -> bool:
        """Return whether a row runs into a quoted cell that doesn't end."""
        cell, separator = _cell_pattern(self), re.escape(self.separator.encode())
        return re.match(rb'(?:%s%s)*+ *"(?:[^"]++|"")*+\Z' % (cell, separator), rest) is not None

    def without_spaces(self, data: bytes) -> bytes:
        separator = re.escape(self.separator.encode())
        return re.sub(rb'((?<![^ \r\n%s])"(?:[^"]++|"")*+")|(%s) +' % (separator, separator), rb"\1\2", data)


@cache
def _cell_pattern(dialect: _Dialect) -> bytes:
    """Text may follow the closing quote of a cell only if the cell is on one line. Else the quote was never closed."""
    rest = rb"[^\r\n%s]*+" % re.escape(dialect.separator.encode())
    lead = b" *+" if dialect.spaced else b""
    return rb'%s(?:"(?:[^"\r\n]++|"")*+"%s|"(?:[^"]++|"")*+" *+|(?!")%s)' % (lead, rest, rest)


@cache
def _row_pattern(dialect: _Dialect) -> re.Pattern[bytes]:
    cell, separator = _cell_pattern(dialect), re.escape(dialect.separator.encode())
    return re.compile(rb'(?:[^"\r\n]*+(?![^\r\n])|%s(?:%s%s)*+)(?:\r\n?|\n|\Z)' % (cell, separator, cell))


def _unclosed(row: int) -> ReadError:
    return ReadError(f"a quote in row {row} is never closed. Download it again, or correct that row.", row=row)


def _dialect_and_header(
    head: bytes, separator: str | None, header_row: int | None, *, skip_first: bool
) -> tuple[_Dialect, Heading]:
    def headed(text: str, dialect: _Dialect, count: int) -> tuple[_Dialect, Heading | None]:
        rows = dialect.rows(text, count + (header_row or 0))
        if len(rows) > 1 and len(text) < len(head) and len(rows) < count + (header_row or 0) and len(text) > 2**18:
            rows.pop()
        if skip_first:
            rows[0] = [f"sep={dialect.separator}"]
        heading = given_header(rows, header_row) if header_row else find_header(rows)
        cells = heading.cells if heading else ()
        if not dialect.spaced and len(cells) > 1 and all(cell[:1] == " " for cell in cells[1:]) and cells[0][:1] != " ":
            return headed(text, _Dialect(dialect.separator, spaced=True), count)
        return dialect, heading

    glance = head[:_GLANCE_BYTES].decode(errors="replace")
    present = [separator] if separator else [each for each in _SEPARATORS if each in glance.partition("\n")[0]]
    if len(present) == 1 and not header_row and glance.count("\n") > 2 * SAMPLE:
        dialect, heading = headed(glance, _Dialect(present[0]), SAMPLE + 1)
        regular = heading and all(len(row) == heading.size for row in heading.rows)
        if heading and regular and heading.index == 0 and heading.heads_table:
            return dialect, heading
    text = head[: len(head) if header_row else 2**19].decode(errors="replace")
    if text.count("\n") + text.count("\r") < 2 * SAMPLE:
        text = head.decode(errors="replace")
    present = [separator] if separator else [each for each in _SEPARATORS if each in text]
    tried = (headed(text, _Dialect(each), HEAD_ROWS + SAMPLE) for each in present)
    found = [(dialect, heading) for dialect, heading in tried if heading and _is_credible(heading)]
    if found:
        return max(found, key=lambda pair: _fitness(pair[1]))
    for each in () if header_row else present:
        only_column(_Dialect(each).rows(text, HEAD_ROWS)[skip_first:])
    dialect = _Dialect(separator or _NO_SEPARATOR)
    rows = dialect.rows(text, HEAD_ROWS + (header_row or 0))
    if skip_first:
        rows[0] = []
    return dialect, given_header(rows, header_row) if header_row else only_column(rows)


def _is_credible(heading: Heading) -> bool:
    """Rule out `Doe, John` under the single header `Name`."""
    above = heading.rows[heading.index - 1] if heading.index else ()
    lone = len(above) == 1 and filled(above) and len(above[0].split()) < 3
    return heading.size > 1 and not (
        lone and not heading.has_values and not familiar(heading.cells) and familiar(above)
    )


def _fitness(heading: Heading) -> tuple[bool, bool, int, int]:
    """Rank a separator by the table that it gives. Among equals, the rarer character wins."""
    fits = [len(row) > 1 and abs(len(row) - len(heading.cells)) <= 1 for row in heading.under] or [True]
    unsplit = sum(text.count(";") + text.count("\t") for text in heading.cells)
    return heading.has_values and not unsplit, fits[0] and 2 * sum(fits) >= len(fits), -unsplit, -heading.index


def _blocks(chunks: Iterator[bytes], start: int, dialect: _Dialect, layout: Layout) -> Iterator[Block]:
    row = layout.header_row + 1
    data = next(chunks)[start:]
    for following in chain(chunks, [None]):
        # A \r at the very end may be half of a line end.
        end = len(data) if following is None else data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        block, end = _parse_whole_rows(data[:end], row, dialect, layout.width, last=following is None)
        if block:
            row += len(block.batch) + len(block.ragged)
            if following is None and not data.endswith((b"\n", b"\r")):
                block.unfinished = row - 1
            yield block
        data = data[end:] + (following or b"")
        if len(data) > limits.ROW_BYTES:
            raise _unclosed(row) if dialect.is_open(data) and b"\n" in data else limits.cell_too_large(row)


def _parse_whole_rows(data: bytes, row: int, dialect: _Dialect, width: int, *, last: bool) -> tuple[Block | None, int]:
    """Parse up to a quoted cell that goes on in the next chunk, and say how many bytes that took."""
    if not data:
        return None, 0
    block = _parse(data, row, dialect, width)
    if b'"' not in data:
        return block, len(data)
    # pyarrow lets an unclosed quote swallow the lines after it. That shows as a line end within a cell.
    unfinished = last and not data.endswith((b"\n", b"\r"))
    if block.ragged or unfinished or any(map(_has_line_end, block.batch.columns[1:])):
        end, count = dialect.sound_rows(data)
        if end < len(data):
            if last or not dialect.is_open(data[end:]):
                raise _unclosed(row + count)
            return (_parse(data[:end], row, dialect, width) if end else None), end
    return block, len(data)


def _has_line_end(column: pa.Array) -> bool:
    raw = raw_bytes(column)
    return b"\n" in raw or b"\r" in raw


@lru_cache(maxsize=32)
def _conversion(width: int) -> arrow_csv.ConvertOptions:
    types = schema_of(width).remove(0)
    return arrow_csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False)


def _parse(data: bytes, row: int, dialect: _Dialect, width: int) -> Block:
    ragged: dict[int, Row] = {}

    def keep(invalid: arrow_csv.InvalidRow) -> str:
        ragged[row + invalid.number - 1] = dialect.rows(invalid.text, 1)[0]
        return "skip"

    if dialect.spaced:
        data = dialect.without_spaces(data)
    if not data.isascii():
        check_utf8(data)
    schema = schema_of(width)
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=schema.names[1:], use_threads=False, block_size=len(data) + 1),
        arrow_csv.ParseOptions(
            delimiter=dialect.separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=keep
        ),
        _conversion(width),
    )
    columns = list(map(in_one, table.columns))
    if b'"' in data and b"=" in data:
        columns = [_unwrapped(column) if b'="' in raw_bytes(column) else column for column in columns]
    batch = pa.RecordBatch.from_arrays([row_numbers(row, table.num_rows, ragged), *columns], schema=schema)
    if len(data) > limits.CELL_BYTES:
        check_cells(batch)
    return Block(batch, ragged)


def _unwrapped(column: pa.Array) -> pa.Array:
    """Turn `="007"`, which keeps a spreadsheet from dropping the zeros, into 007."""
    text = pl.col("text").str.replace(r'(?s)^="(.*)"$', "$1")
    frame = pl.DataFrame({"text": pl.Series(column)}).select(pl.when(text != "").then(text))
    return frame.to_series().to_arrow().cast(pa.string())
