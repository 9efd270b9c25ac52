"""Finding the header among a file's first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import zip_longest

from bundlekit.errors import ReadError, Remedy
from bundlekit.reading.cells import SAMPLE, VALUES, is_void, kind_of, usual_kind
from bundlekit.reading.layout.labels import label_in
from bundlekit.reading.shape import Kind

Row = Sequence[str]

HEAD_ROWS = 300
"""How far down a header is looked for."""

_FAMILIAR = re.compile(
    r"\b(?:id|name|date|day|week|month|time|campaign|ad|account|country|currency|amount|cost|spend|spent|clicks?"
    r"|impressions|impr|conversions|sessions|users|revenue|price|quantity|gross|net|fee|status|type|description"
    r"|datum|tag|kampagne|kosten|klicks|betrag|bedrag|jour|campagne|montant|coût|fecha|campaña|importe|importo)\b"
)
_PROPERTY = re.compile(r"\w: \S")
_YEAR = re.compile("20[0-9]{2}")


def filled(row: Row) -> int:
    return sum(1 for text in row if text and not text.isspace())


def is_names(row: Row) -> bool:
    """Return whether a row could name columns: it has several cells, and no number or date."""
    return _is_names(tuple(row))


@lru_cache(maxsize=64)
def _is_names(row: tuple[str, ...]) -> bool:
    return sum(not is_void(text) for text in row) > 1 and not any(kind_of(text) in VALUES for text in row)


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
        return any(kind in VALUES for kind in self.kinds)

    @property
    def heads_table(self) -> bool:
        """Whether this is surely a table, and not a list of a report's properties or a one-line summary."""
        if not self.has_values or any(text.rstrip().endswith(":") for text in self.cells) or self._is_title:
            return False
        if any(map(_PROPERTY.search, self.cells)) and max(map(filled, self.under)) <= 2 < self.size:
            return False
        if is_names(self.under[0]) and (familiar(self.under[0]) > familiar(self.cells) or self._goes_on):
            return False
        if self.size == 2 and self.kinds[0] == "text":
            amounts = all(kind_of(row[1]) == "number" and ":" not in row[0][-2:] for row in self.under if len(row) > 1)
            return amounts and (familiar(self.cells[1:]) > 0 or len(self.under) > 1 + familiar(self.cells))
        return len(self.under) > 1 or ("number" in self.kinds and not {"date", "timestamp"}.isdisjoint(self.kinds))

    @property
    def _is_title(self) -> bool:
        """Whether a wider header follows after a few lines, which are too unlike each other to be a table's rows."""
        start = self.index + 1
        later = enumerate(self.rows[start : start + 2 * SAMPLE], start)
        wider = next((at for at, row in later if filled(row) > self.size and is_names(row)), None)
        if wider is None or not Heading(self.rows, wider).has_values:
            return False
        kinds = [tuple(kind_of(text) for text in row if text.strip()) for row in self.rows[start:wider] if filled(row)]
        full = [each for each in kinds if len(each) > 1]
        alike = len(set(full)) == 1 and "number" in full[0]
        is_table = alike and (full[0][0] != "text" or familiar(self.cells[1:]) > 0 or len(full) > 2)
        return self.size == 2 and not is_table

    @property
    def _goes_on(self) -> bool:
        """Whether the next row names columns that this one leaves blank, as under a group's name."""
        below = self.rows[self.index + 1]
        return bool(familiar([own for own, upper in zip(below, self.cells, strict=False) if not upper.strip()]))

    def yields_to(self, later: "Heading") -> bool:
        """Return whether a later row makes the better header."""
        apart = not all(map(filled, self.rows[self.index : later.index]))
        if later.index == self.index + 1 and later.has_values and self._goes_on:
            return True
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
    sizes = list(map(_size_with_values, above))
    if best and sum(size >= max(best.size, 3) for size in sizes) < 2:
        return best
    return _with_values_as_names(rows, sizes)


def _size_with_values(row: Row) -> int:
    """Count the cells of a row that holds numbers or dates, and is no total or property. A blank corner counts."""
    if filled(row) < 2 or is_names(row) or label_in(row[:-1]) or ":" in row[0][-2:]:
        return 0
    return filled(row[1:]) + 1


def _with_values_as_names(rows: Sequence[Row], sizes: list[int]) -> Heading | None:
    """Accept a header such as `Campaign,2025,2026`, but not a first row of data."""
    if max(sizes, default=0) < 2:
        return None
    heading = Heading(rows, sizes.index(max(sizes)))
    own = list(map(kind_of, heading.cells))
    pairs = list(zip(own, heading.kinds, strict=False))
    over_values = [heading.cells[at] for at, (mine, theirs) in enumerate(pairs) if mine == "text" and theirs in VALUES]
    known = any(_FAMILIAR.fullmatch(text.strip().lower()) for text in (heading.cells[0], *over_values))
    years = [int(text) for text in heading.cells if _YEAR.fullmatch(text)]
    by_year = len(years) > 1 and years == list(range(years[0], years[0] + own.count("number")))
    by_period = by_year or pairs.count(("date", "number")) > 1
    return heading if known or by_period or (over_values and own.count("text") * 2 > heading.size) else None


def only_column(rows: Sequence[Row], *, skip: bool = False) -> Heading:
    """Return the header of a table with one column. `skip`: the first row can't be it."""
    index = next((index for index, row in enumerate(rows) if index >= skip and filled(row)), None)
    if index is None:
        raise ReadError("it is empty. Export it again.")
    if filled(rows[index]) > 1 or any(kind_of(text) in VALUES for text in rows[index]):
        raise ReadError(
            f"it has no header: row {index + 1} looks like data.",
            Remedy("Export it with column names, or say which row is the header", "read.header_row"),
            row=index + 1,
        )
    if len(line := " ".join(rows[index]).split()) > 2 and not any(map(filled, rows[index + 1 :])):
        raise ReadError(f"it holds only the text {' '.join(line)[:200]!r}, and no table. Export it again.")
    top = ["".join(row) for row in rows[index : index + 2]]
    if any(all(each in line for line in top) and familiar(top[0].split(each)) > 1 for each in "\t;,|"):
        raise ReadError(
            f"each of its lines is one cell, such as {top[0][:60]!r}. A spreadsheet program that expects another"
            " separator saves it like that. Use the file as it was downloaded."
        )
    return Heading(rows, index)


def given_header(rows: Sequence[Row], header_row: int) -> Heading:
    if header_row > len(rows) or not filled(rows[header_row - 1]):
        raise ReadError(
            f"its header is said to be in row {header_row}, but that row is empty.",
            Remedy("Correct the number, or leave it out", "read.header_row"),
        )
    return Heading(rows, header_row - 1)
