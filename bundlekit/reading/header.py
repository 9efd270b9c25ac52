"""Finding the header among a file's first rows, and what the rows under it look like."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import zip_longest

from bundlekit.errors import ReadError
from bundlekit.reading import limits
from bundlekit.reading.cells import SAMPLE, is_void, kind_of, usual_kind
from bundlekit.reading.labels import label_in
from bundlekit.reading.shape import Kind, column_names

Row = Sequence[str]

HEAD_ROWS = 300
"""How far down a header is looked for."""

_VALUES = ("number", "date", "timestamp")
_FAMILIAR = re.compile(
    r"\b(?:id|name|date|day|week|month|time|campaign|ad|account|country|currency|amount|cost|spend|spent|clicks?"
    r"|impressions|impr|conversions|sessions|users|revenue|price|quantity|gross|net|fee|status|type|description"
    r"|datum|tag|kampagne|kosten|klicks|betrag|bedrag|jour|campagne|montant|coût|fecha|campaña|importe|importo)\b"
)
_ID = re.compile(r"(?i:(?:\b|_)(?:id|reference|number|code|nr|no|year)\b)|[a-z]I[dD]\b")


def filled(row: Row) -> int:
    return sum(1 for text in row if text and not text.isspace())


def is_names(row: Row) -> bool:
    """Return whether a row could name columns: it has several cells, and no number or date."""
    return _is_names(tuple(row))


@lru_cache(maxsize=64)
def _is_names(row: tuple[str, ...]) -> bool:
    return sum(not is_void(text) for text in row) > 1 and not any(kind_of(text) in _VALUES for text in row)


def familiar(row: Row) -> int:
    """Count the cells that hold a word which is common in headers."""
    return sum(1 for text in row if _FAMILIAR.search(text[:100].lower().replace("_", " ")))


@dataclass(frozen=True)
class Heading:
    """A row that may be a header, and the rows that follow it."""

    rows: Sequence[Row]
    index: int

    @property
    def cells(self) -> Row:
        return self.rows[self.index]

    @cached_property
    def size(self) -> int:
        return filled(self.cells)

    @cached_property
    def under(self) -> list[Row]:
        """The next rows, up to a blank one or one that would make a wider header."""
        under: list[Row] = []
        for row in self.rows[self.index + 1 : self.index + 4 * SAMPLE]:
            blank = not "".join(row).strip()
            if (blank and under) or (len(row) > self.size and filled(row) > self.size and is_names(row)):
                break
            if not blank:
                under.append(row)
            if len(under) == SAMPLE:
                break
        return under

    @cached_property
    def kinds(self) -> list[Kind]:
        return [usual_kind(column) for column in zip_longest(*self.under)]

    @property
    def has_values(self) -> bool:
        return any(kind in _VALUES for kind in self.kinds)

    @property
    def heads_table(self) -> bool:
        """Whether this is surely a table, and not a list of a report's properties or a one-line summary."""
        if not self.has_values or any(text.rstrip().endswith(":") for text in self.cells):
            return False
        if is_names(self.under[0]) and familiar(self.under[0]) > familiar(self.cells):
            return False
        if len(self.under) == 1:
            return "number" in self.kinds and self.kinds[0] in _VALUES and familiar(self.cells) > 0
        if self.size == 2 and self.kinds[0] == "text":
            return familiar(self.cells) > 1 and all(kind_of(row[-1]) == "number" for row in self.under)
        return True

    def yields_to(self, later: "Heading") -> bool:
        """Return whether a later row makes the better header."""
        apart = not all(map(filled, self.rows[self.index : later.index]))
        if later.size > self.size:
            return apart or not self.under or (later.has_values and max(map(filled, later.under)) > self.size)
        if familiar(later.cells) > familiar(self.cells):
            return later.has_values and (later.size == self.size or not self.has_values)
        return later.size == self.size and later.has_values and self.cells[0].rstrip().endswith(":")


def find_header(rows: Sequence[Row]) -> Heading | None:
    """Return the first row that heads a table of several columns, or failing that the most likely one."""
    best = None
    for index, row in enumerate(rows[:HEAD_ROWS]):
        if is_names(row) and not row[0].startswith("# "):
            heading = Heading(rows, index)
            if best is None or best.yields_to(heading):
                best = heading
                if best.heads_table:
                    break
    above = rows[: best.index if best else HEAD_ROWS]
    sizes = [0 if is_names(row) or label_in(row) or ":" in "".join(row[:1])[-2:] else filled(row) for row in above]
    if best and sum(size >= max(best.size, 3) for size in sizes) < 2:
        return best
    return _with_values_as_names(rows, sizes)


def _with_values_as_names(rows: Sequence[Row], sizes: list[int]) -> Heading | None:
    """Accept a header such as `Campaign,2025,2026`, but not a first row of data."""
    if max(sizes, default=0) < 2:
        return None
    heading = Heading(rows, sizes.index(max(sizes)))
    own = list(map(kind_of, heading.cells))
    differs = any(mine == "text" and theirs in _VALUES for mine, theirs in zip(own, heading.kinds, strict=False))
    known = _FAMILIAR.fullmatch(heading.cells[0].strip().lower())
    return heading if known or (differs and own.count("text") * 2 > heading.size) else None


def only_column(rows: Sequence[Row]) -> Heading:
    """Return the header of a table with one column."""
    index = next((index for index, row in enumerate(rows) if filled(row)), None)
    if index is None:
        raise ReadError("it is empty. Export it again.")
    if filled(rows[index]) > 1 or any(kind_of(text) in _VALUES for text in rows[index]):
        raise ReadError(
            f"it has no header: row {index + 1} looks like data. Export it with column names, or set read.header_row.",
            row=index + 1,
        )
    return Heading(rows, index)


def given_header(rows: Sequence[Row], header_row: int) -> Heading:
    if header_row > len(rows) or not filled(rows[header_row - 1]):
        raise ReadError(f"read.header_row is {header_row}, but that row is empty. Correct it, or leave it out.")
    return Heading(rows, header_row - 1)


class Layout:
    """A table's columns, as far as its first rows show them."""

    def __init__(self, heading: Heading) -> None:
        limits.check_columns(len(heading.cells) - 1)
        self.header_row = heading.index + 1
        self.above = heading.rows[: heading.index]
        self.header = heading.cells
        rest = heading.rows[heading.index + 1 :]
        lengths = Counter(len(row) for row in rest[: 4 * SAMPLE] if len(row) > 1)
        self.width = self._width(lengths, rest)
        """How many cells most rows have."""
        titles = self._titles()
        regular = [row for row in rest if len(row) == self.width]
        self.kept = [
            at
            for at, title in enumerate(titles)
            if title.strip() or (at < self.width and any(row[at].strip() for row in regular if not label_in(row)))
        ]
        """The positions of the columns that have a name or a value."""
        limits.check_columns(len(self.kept))
        self.columns = column_names([titles[at] for at in self.kept])
        self._describe(heading, rest)

    def _width(self, lengths: Counter[int], rest: Sequence[Row]) -> int:
        own = len(self.header)
        if lengths[own + 1] > lengths[own] and not any(row[own].strip() for row in rest if len(row) == own + 1):
            return own + 1
        return own - 1 if lengths[own - 1] and not lengths[own] else own

    def _titles(self) -> list[str]:
        """In a header of two rows, a name that spans both stands in the upper one."""
        upper = self.above[-1] if self.above and is_names(self.above[-1]) else ()
        return [own if own.strip() or at >= len(upper) else upper[at] for at, own in enumerate(self.header)]

    def _describe(self, heading: Heading, rest: Sequence[Row]) -> None:
        sample = heading.under
        self.kinds = heading.kinds
        if len(self.kept) != len(self.kinds) or len(sample) < SAMPLE or any(map(is_names, sample[:1])):
            rows: list[Row] = [self.project(row) for row in (sample if len(sample) > 1 else rest[: 4 * SAMPLE])]
            rows = [row for row in rows if filled(row) > 1] or rows
            sample = [row for row in rows if not label_in(row) and not is_names(row)] or rows
            self.kinds = [usual_kind(row[at] for row in sample) for at in range(len(self.kept))]
        self._sample = sample
        dated = (at for at, kind in enumerate(self.kinds) if kind in ("date", "timestamp"))
        self.date = next((at for at in dated if self._is_usual(at)), None)
        """The first date column that rows are expected to fill."""

    def _is_usual(self, at: int) -> bool:
        gaps = [row for row in self._sample if at >= len(row) or is_void(row[at])]
        return len(gaps) < len(self._sample) and sum(not label_in(row) for row in gaps) < 2

    @cached_property
    def measures(self) -> list[int]:
        """The number columns that are no ids."""
        return [at for at, kind in enumerate(self.kinds) if kind == "number" and not _ID.search(self.columns[at])]

    @cached_property
    def dimensions(self) -> list[int]:
        """The text and id columns that rows are expected to fill."""
        others = set(self.measures)
        kinds = enumerate(self.kinds)
        return [at for at, kind in kinds if kind in ("text", "number") and at not in others and self._is_usual(at)]

    def expects_number(self, at: int) -> bool:
        """Return whether a column holds a number in all of the first rows, but for one."""
        return self.kinds[at] == "number" and self._is_usual(at)

    def project(self, row: Row) -> list[str]:
        """Return a row's cells in the table's columns."""
        return [row[at] if at < len(row) else "" for at in self.kept]

    def fits(self, cells: Row) -> bool:
        """Return whether a projected row has no words where numbers or dates belong, nor the reverse."""
        pairs = zip(map(kind_of, cells), self.kinds, strict=True)
        return all("empty" in pair or (pair[0] == "text") == (pair[1] == "text") for pair in pairs)
