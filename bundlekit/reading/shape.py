"""What is known of a file once it has been read."""

import unicodedata
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bundlekit.values.dates import Order
from bundlekit.values.numbers import Mark

Kind = Literal["empty", "number", "date", "timestamp", "text"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Evidence(Frozen):
    """The spellings that a column's own values allow: none if they don't matter, several if they are in doubt."""

    kind: Kind = "empty"
    marks: tuple[Mark, ...] = ()
    orders: tuple[Order, ...] = ()
    short_years: bool = False
    typed: bool = False
    """The file's format stores these values as numbers or dates, so their spelling is the reader's own."""
    monthly: Order | None = None
    """Of the orders in doubt, the one that gives a date a month, where another gives days of one month."""


class Shape(Frozen):
    """What mapping needs to know of a file. The daily files of one feed mostly have equal shapes."""

    columns: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    mark: Mark | None = None
    """The decimal mark that the file's columns or title agree on."""
    order: Order | None = None
    """The order of day and month that the file's columns or title agree on."""
    nested: tuple[tuple[str, Evidence], ...] = ()
    """What stands inside cells that hold JSON, by dotted, lower-case paths that start with the column's name."""
    separator: str | None = None
    date_gap: str | None = None
    """What stands between day and month. Like the separator, it hints at the file's locale."""
    legacy: bool = False
    """Release 0.1.0 had used the file, so it takes its spellings from any other such file, as it did then."""

    def find(self, name: str) -> int | None:
        """Return a column's position. Letter case, surrounding spaces and Unicode form don't matter."""
        return _positions(self.columns).get(folded(name))

    def kind(self, position: int) -> Kind:
        """Return what most of a column's first values are."""
        return self.evidence_at(position).kind

    @property
    def paths(self) -> dict[str, int]:
        """Number the columns, and after them what is nested. Nested values take the place of their column."""
        names = (*map(str.casefold, self.columns), *(path for path, _ in self.nested))
        return {name: position for position, name in enumerate(names)}

    def evidence_at(self, position: int) -> Evidence:
        beyond = position - len(self.columns)
        return self.evidence[position] if beyond < 0 else self.nested[beyond][1]


class LeftOut(Frozen):
    """A line that is not a data row."""

    row: int
    text: str
    reason: str


class StatedTotal(Frozen):
    """What a file says that one of its columns adds up to, over all its data rows."""

    column: str
    text: str
    """The figure as the file spells it, which also tells how it was rounded."""
    row: int | None = None
    scoped: bool = False
    """Whether its label says what it is the total of, as `Total: Account` does."""


class Statement(Frozen):
    """One account's balances before and after some of a file's rows. They are signed, and in major units."""

    account: str | None = None
    currency: str | None = None
    opening: Decimal | None = None
    opening_date: date | None = None
    closing: Decimal | None = None
    closing_date: date | None = None
    rows: tuple[int, int] | None = None
    """The numbers of its first and last row, or None for all rows. A statement without entries has (1, 0)."""


class Doubt(Frozen):
    """Rows that may be totals. They are among the data rows until an answer says what they are."""

    rows: tuple[int, ...]
    text: str
    """The first of them."""
    column: str | None = None
    with_rows: Decimal | None = None
    without_rows: Decimal | None = None
    """What `column` adds up to either way."""
    noun: Literal["total", "balance"] = "total"
    """What the rows are if they are no data."""


class Notes(Frozen):
    """What is particular to one file: how it was read, and what it states about itself."""

    format: str
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    records: str | None = None
    header_row: int | None = None
    title: str = ""
    left_out: tuple[LeftOut, ...] = ()
    total_check: str | None = None
    total_matches: bool | None = None
    title_range: tuple[date, date] | None = None
    totals: tuple[StatedTotal, ...] = ()
    statements: tuple[Statement, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    encodings: tuple[tuple[str, str], ...] = ()
    """If the encoding is in doubt: each one that fits, likeliest first, with some words as it reads them."""


def tidy(name: str) -> str:
    """Return a name with single spaces between its words and no invisible marks around it."""
    return " ".join(unicodedata.normalize("NFC", name).split()).strip("\ufeff\u200b\u200e\u200f ")


def folded(name: str) -> str:
    """Return the form in which names are compared."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


@lru_cache(maxsize=256)
def _positions(columns: tuple[str, ...]) -> dict[str, int]:
    return {folded(name): position for position, name in enumerate(columns)}


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    """Make header cells into names: a blank one becomes `Column 3`, a second `Cost` becomes `Cost (2)`."""
    return _column_names(tuple(header))


@lru_cache(maxsize=256)
def _column_names(header: tuple[str, ...]) -> tuple[str, ...]:
    given = {folded(name) for name in header}
    counts: dict[str, int] = {}
    names = []
    for position, text in enumerate(header, 1):
        name = base = tidy(text) or f"Column {position}"
        key = folded(base)
        if key in counts or (key in given and not tidy(text)):
            while folded(name) in given:
                counts[key] = counts.get(key, 1) + 1
                name = f"{base} ({counts[key]})"
        counts.setdefault(key, 1)
        given.add(folded(name))
        names.append(name)
    return tuple(names)
