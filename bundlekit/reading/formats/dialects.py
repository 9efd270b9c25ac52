"""How a CSV file separates and quotes its cells, and working that out from its first rows."""

import csv
import io
import re
from dataclasses import dataclass
from functools import cache
from itertools import islice

from bundlekit.errors import ReadError
from bundlekit.reading import limits
from bundlekit.reading.cells import SAMPLE
from bundlekit.reading.layout.header import (
    HEAD_ROWS,
    Heading,
    Row,
    familiar,
    filled,
    find_header,
    given_header,
    only_column,
)
from bundlekit.settings.models import ReadSettings

NO_SEPARATOR = "\x1f"
_SEPARATORS = "\t;,|"
_SEP_LINE = re.compile(rb'"?sep=([\t -!#-~])"?[;,\t]*(?:\r\n?|\n)', re.IGNORECASE)
_WRAPPED = re.compile(r'="(.*)"', re.DOTALL)
_GLANCE_BYTES = 8192
_LOOK_BYTES = 2**18

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaced: bool = False
    """A space follows each separator."""

    def rows(self, text: str, count: int) -> list[Row]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=self.separator, skipinitialspace=self.spaced)
        try:
            rows: list[Row] = list(islice(reader, count))
        except csv.Error:
            raise limits.cell_too_large(reader.line_num) from None
        if '""' in text:
            rows = list(map(self._opened, rows))
        if '="' in text:
            return [[match[1] if (match := _WRAPPED.fullmatch(cell)) else cell for cell in row] for row in rows]
        return rows

    def _opened(self, row: Row) -> Row:
        """A spreadsheet that expects another separator takes each line for one cell, and saves it in quotes."""
        separator = re.escape(self.separator)
        if len(row) != 1 or not re.search(rf'^"[^"]*"{separator}|{separator}"[^"]*"(?:{separator}|$)', row[0]):
            return row
        return row if "\n" in row[0] or "\r" in row[0] else next(csv.reader(row, delimiter=self.separator))

    def end_of_rows(self, data: bytes, count: int) -> int:
        """Return the offset after the first rows."""
        position = 0
        for number in range(1, count + 1):
            match = _row_pattern(self).match(data, position)
            if match is None:
                raise unclosed(number)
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
def _cell_pattern(dialect: Dialect) -> bytes:
    """Text may follow the closing quote of a cell only if the cell is on one line. Else the quote was never closed."""
    rest = rb"[^\r\n%s]*+" % re.escape(dialect.separator.encode())
    lead = b" *+" if dialect.spaced else b""
    return rb'%s(?:"(?:[^"\r\n]++|"")*+"%s|"(?:[^"]++|"")*+" *+|(?!")%s)' % (lead, rest, rest)


@cache
def _row_pattern(dialect: Dialect) -> re.Pattern[bytes]:
    cell, separator = _cell_pattern(dialect), re.escape(dialect.separator.encode())
    return re.compile(rb'(?:[^"\r\n]*+(?![^\r\n])|%s(?:%s%s)*+)(?:\r\n?|\n|\Z)' % (cell, separator, cell))


def unclosed(row: int) -> ReadError:
    return ReadError(f"a quote in row {row} is never closed. Download it again, or correct that row.", row=row)


def dialect_and_header(head: bytes, settings: ReadSettings) -> tuple[Dialect, Heading]:
    """Choose the separator under which the start of a file looks most like a table."""
    declared = _SEP_LINE.match(head)
    given = settings.separator or (declared[1].decode() if declared else None)
    if not settings.header_row and not declared and (plain := _at_a_glance(head, given)):
        return plain
    # Weighing a header takes time for each cell, so a line far past the limit is refused on sight.
    first = head[: 4 * _LOOK_BYTES].splitlines()[:1]
    limits.check_columns(max((line.count(each.encode()) for line in first for each in _SEPARATORS), default=0) // 5)
    text = head[: len(head) if settings.header_row else _LOOK_BYTES].decode(errors="replace")
    if text.count("\n") + text.count("\r") < 2 * SAMPLE:
        text = head.decode(errors="replace")

    def rows(dialect: Dialect) -> list[Row]:
        found = dialect.rows(text, (settings.header_row or HEAD_ROWS) + 5 * SAMPLE)
        return [[f"sep={dialect.separator}"], *found[1:]] if declared else found

    def heading(dialect: Dialect) -> Heading | None:
        return given_header(rows(dialect), settings.header_row) if settings.header_row else find_header(rows(dialect))

    dialects = [Dialect(each) for each in given or _SEPARATORS if each in text]
    tables = [(dialect, found) for dialect in dialects if (found := heading(dialect)) and _is_credible(found)]
    if tables:
        dialect, best = max(tables, key=lambda pair: _fitness(pair[1]))
        spaced = Dialect(dialect.separator, spaced=True)
        return (spaced, heading(spaced) or best) if _is_spaced(best.cells) else (dialect, best)
    single = Dialect(given or NO_SEPARATOR)
    if settings.header_row:
        return single, given_header(rows(single), settings.header_row)
    # Rows that any separator splits are a table without a header, and not one column.
    return single, [only_column(rows(dialect), skip=bool(declared)) for dialect in (*dialects, single)][-1]


def _at_a_glance(head: bytes, given: str | None) -> tuple[Dialect, Heading] | None:
    """Settle a file whose first row is plainly its header."""
    text = head[:_GLANCE_BYTES].decode(errors="replace")
    first = text.partition("\n")[0]
    present = [each for each in given or _SEPARATORS if each in first]
    if len(present) != 1:
        return None
    dialect = Dialect(present[0])
    rows = dialect.rows(text, SAMPLE + 2)
    if len(rows) < SAMPLE + 2 or _is_spaced(rows[0]):
        return None
    heading = find_header(rows[:-1])
    regular = heading and heading.index == 0 and all(len(row) == heading.size for row in heading.rows)
    return (dialect, heading) if heading and regular and heading.heads_table else None


def _is_spaced(header: Row) -> bool:
    return not header[0].startswith(" ") and all(name.startswith(" ") for name in header[1:])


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
