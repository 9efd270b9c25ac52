"""Deciding what each suspect row is: data, a total, a repeated header, a note, or the start of another table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

import polars as pl

from bundlekit.errors import ReadError
from bundlekit.reading.cells import is_void, kind_of
from bundlekit.reading.header import Heading, Layout, Row, familiar, filled, is_names
from bundlekit.reading.labels import Label, label_in
from bundlekit.reading.shape import folded
from bundlekit.reading.totals import Comparison, Sums

TOTAL = "total"
NOTE = "note"
_MAYBE = "a total if it adds up"
_NOTE = re.compile(
    r"©|\(c\) |copyright|all rights reserved|^\s*(?:#(?:\s|#|$)|//|\*+\s?\w|```|[-=_]{3})|:\s*$|\w: \S"
    r"|end of (?:report|file)|^\s*(?:generated|exported|downloaded|printed|created) (?:on|at|by)\b"
    r"|^\s*page \d|^\W*\d+ (?:rows|records)\b",
    re.IGNORECASE,
)
_BALANCE = re.compile(
    r"\s*(?:(?:opening|closing|starting|ending|beginning) balance|(?:anfangs|end|begin|eind)saldo|kontostand)", re.I
)
_SIGNS_OF_A_TOTAL = 4


@dataclass(frozen=True)
class Flaw:
    """Why a row can't be data."""

    cells: Row
    message: str
    cut_off: bool = False


@dataclass
class Suspect:
    row: int
    cells: Row
    flaw: Flaw | None
    previous: Row
    following: Sequence[Row]
    after_blank: bool
    stated: Sequence[Decimal | None]
    """Its values in the additive columns."""
    before: Sums
    """The rows above it that are beyond suspicion."""

    @property
    def raw(self) -> Row:
        return self.flaw.cells if self.flaw else self.cells

    @property
    def sums(self) -> Sums:
        return Sums(1, tuple(value or Decimal(0) for value in self.stated))


@dataclass
class Verdicts:
    reasons: dict[int, str] = field(default_factory=dict)
    """Why each row that is not data is left out."""
    end: int | None = None
    """The row at which another table starts."""
    grand_total: tuple[int, Comparison] | None = None

    @cached_property
    def rows(self) -> pl.Series:
        return pl.Series(list(self.reasons), dtype=pl.Int64)


class Judge:
    """Goes through a file's suspects in order. `plain` sums the rows that are beyond suspicion."""

    def __init__(self, layout: Layout, suspects: list[Suspect], plain: Sums, *, header_given: bool) -> None:
        self._layout, self._suspects, self._plain, self._header_given = layout, suspects, plain, header_given
        self._names = [folded(name) for name in layout.project(layout.header)]
        self._verdicts = Verdicts()

    def verdicts(self) -> Verdicts:
        reasons = self._verdicts.reasons
        for index, suspect in enumerate(self._suspects):
            apart = suspect.after_blank or (suspect.row - 1 in reasons and reasons[suspect.row - 1] != _MAYBE)
            if self._starts_table(suspect, apart):
                self._end_at(index)
                break
            if reason := self._framing(suspect, apart) or self._total(suspect):
                reasons[suspect.row] = reason
        self._add_up()
        for suspect in self._suspects:
            if suspect.flaw and suspect.row not in reasons:
                raise ReadError(suspect.flaw.message, row=suspect.row)
        return self._verdicts

    def _is_header(self, suspect: Suspect) -> bool:
        same = [folded(text).strip('"') for text in suspect.cells] == self._names
        return same and filled(suspect.raw) == filled(suspect.cells)

    def _starts_table(self, suspect: Suspect, apart: bool) -> bool:
        if not is_names(suspect.raw) or self._is_header(suspect) or not suspect.following:
            return False
        if not suspect.flaw and self._layout.fits(suspect.cells):
            return False
        known = sum(folded(text) in self._names for text in suspect.raw if text)
        if suspect.before.rows == 0 and suspect is self._suspects[0] and not apart:
            return False
        heading = Heading([suspect.raw, *suspect.following], 0)
        if (
            heading.size == 2
            and not heading.heads_table
            and familiar(suspect.raw) < 2
            and "number" not in heading.kinds
        ):
            return False
        return heading.has_values and (apart or max(known, familiar(suspect.raw)) * 2 > heading.size)

    def _end_at(self, index: int) -> None:
        start = self._suspects[index]
        if not self._header_given:
            raise ReadError(
                f"a second table with other columns starts in row {start.row}. Set read.header_row to"
                f" {self._layout.header_row} or {start.row} to read one of them, or save each as a file of its own.",
                row=start.row,
            )
        self._verdicts.end, self._plain, self._suspects = start.row, start.before, self._suspects[:index]
        # What stood right above the other table is its title.
        for suspect in reversed(self._suspects):
            if filled(suspect.raw) > 1 or suspect.before.rows < self._plain.rows or self._is_dated(suspect):
                break
            self._verdicts.reasons[suspect.row] = NOTE

    def _is_dated(self, suspect: Suspect) -> bool:
        at = self._layout.date
        return at is not None and kind_of(suspect.cells[at]) in ("date", "timestamp")

    def _is_last(self, suspect: Suspect) -> bool:
        return suspect.before.rows == self._plain.rows

    def _gaps(self, suspect: Suspect) -> int:
        """Count the empty cells that say what a row is about."""
        expected = (
            self._layout.dimensions if self._layout.date is None else [self._layout.date, *self._layout.dimensions]
        )
        return sum(is_void(suspect.cells[at]) for at in expected)

    def _framing(self, suspect: Suspect, apart: bool) -> str | None:
        layout = self._layout
        if self._is_header(suspect):
            return "repeated header"
        texts = [text for text in suspect.raw if text.strip()]
        if len(layout.columns) == 1 or self._is_dated(suspect) or kind_of(texts[0]) not in ("text", "empty"):
            return None
        if all(set(text) <= set("-=_ +|") for text in texts):
            return "rule"
        if suspect is self._suspects[0] and suspect.before.rows == 0 and self._is_units(suspect):
            return "units or second header line"
        if len(texts) > 1 and label_in(suspect.raw):
            return None
        misplaced = not is_void(suspect.cells[0]) and layout.kinds[0] not in ("text", "empty")
        if misplaced and _BALANCE.match(texts[0]):
            return "balance"
        odd = bool(misplaced or suspect.flaw or (layout.date is not None and is_void(suspect.cells[layout.date])))
        no_values = all(kind_of(suspect.cells[at]) != "number" for at in layout.measures)
        if len(texts) > 1:
            short = len(texts) * 2 <= len(layout.columns) or len(texts) == 2
            stands_out = (apart and self._is_last(suspect)) or _NOTE.search(texts[0][:300])
            keyed = texts[0].rstrip().endswith(":")
            return (
                NOTE
                if odd and stands_out and (keyed or (no_values and short) or (apart and misplaced and short))
                else None
            )
        if _NOTE.search(texts[0][:300]) and (odd or apart or not suspect.following):
            return NOTE if odd or apart or layout.measures else None
        if suspect.flaw and suspect.flaw.cut_off:
            return NOTE if apart and " " in texts[0].strip() else None
        wordy = len(texts[0].split()) > 3
        return (
            NOTE if (misplaced and " " in texts[0].strip()) or (apart and (odd or wordy)) or (odd and wordy) else None
        )

    def _is_units(self, suspect: Suspect) -> bool:
        if any(kind_of(text) in ("number", "date", "timestamp") for text in suspect.cells):
            return False
        has_words = any(not is_void(suspect.cells[at]) for at in self._layout.measures)
        return has_words and (self._gaps(suspect) > 0 or self._layout.date is not None) and bool(suspect.following)

    def _total(self, suspect: Suspect) -> str | None:
        if (suspect.flaw and suspect.flaw.cut_off) or len(self._layout.columns) == 1:
            return None
        if label := label_in(suspect.cells):
            return self._labelled(suspect, label)
        if suspect.flaw:
            # GA4 writes "Grand total" in a cell beyond the last column.
            beyond = label_in(suspect.raw)
            return TOTAL if beyond and beyond.strength != "partial" and not self._is_dated(suspect) else None
        return _MAYBE if self._gaps(suspect) and any(suspect.stated) else None

    def _labelled(self, suspect: Suspect, label: Label) -> str | None:
        layout, gaps, text = self._layout, self._gaps(suspect), suspect.cells[label.position]
        if self._is_dated(suspect):
            return TOTAL if label.strength == "certain" or (label.strength == "scoped" and gaps) else None
        if label.strength == "certain" or layout.kinds[label.position] not in ("text", "empty"):
            return TOTAL
        if not layout.measures:
            return None
        if label.strength == "partial":
            group = suspect.previous[label.position].strip() if suspect.previous else ""
            closes_group = group and group != text.strip() and group in text and not label_in([group])
            return TOTAL if closes_group and gaps else _MAYBE
        leads = all(map(is_void, suspect.cells[: label.position]))
        alone = all(is_void(suspect.cells[at]) for at in layout.dimensions if at != label.position)
        if (leads and gaps) or (alone and self._is_last(suspect) and not self._data_follows(suspect)):
            return TOTAL
        return _MAYBE

    def _data_follows(self, suspect: Suspect) -> bool:
        rows = (self._layout.project(row) if len(row) != len(suspect.cells) else row for row in suspect.following[:1])
        return any(filled(row) > 1 and not label_in(row) and self._layout.fits(row) for row in rows)

    def _add_up(self) -> None:
        """Settle the rows that are totals only if they equal the sum of all rows, or of those since the last total."""
        reasons = self._verdicts.reasons
        sure = sum((suspect.sums for suspect in self._suspects if suspect.row not in reasons), self._plain)
        with_maybes = sum((suspect.sums for suspect in self._suspects if reasons.get(suspect.row) == _MAYBE), sure)
        cleared = at_last_total = self._plain - self._plain
        for suspect in self._suspects:
            above = suspect.before + cleared
            if reasons.get(suspect.row) == _MAYBE:
                whole = (sure, with_maybes - suspect.sums, above) if above.rows == 0 or self._is_last(suspect) else ()
                if any(self._convinces(suspect, sums, above) for sums in (*whole, above - at_last_total)):
                    reasons[suspect.row], with_maybes = TOTAL, with_maybes - suspect.sums
                else:
                    del reasons[suspect.row]
            if suspect.row not in reasons:
                cleared += suspect.sums
            elif reasons[suspect.row] == TOTAL:
                at_last_total = above
        self._check_grand_total(self._plain + cleared)

    def _convinces(self, suspect: Suspect, sums: Sums, above: Sums) -> bool:
        """A data row may equal its neighbours by chance, so a total needs several signs."""
        comparison = Comparison.of(suspect.stated, sums)
        label, dated = label_in(suspect.cells), self._is_dated(suspect)
        unnamed = sum(is_void(suspect.cells[at]) for at in self._layout.dimensions)
        if not comparison.adds_up or (dated and unnamed * 2 < len(self._layout.dimensions)):
            return False
        signs = min(len(comparison.agreeing), 2) + min(self._gaps(suspect), 2) + (sums.rows > 1) + (not dated)
        if label:
            signs += 0 if label.strength == "partial" else 2
        elif dated and above.rows == 0:
            signs += 1
        elif dated:
            signs -= not self._is_last(suspect)
        return signs >= _SIGNS_OF_A_TOTAL

    def _check_grand_total(self, data: Sums) -> None:
        totals = [suspect for suspect in self._suspects if self._verdicts.reasons.get(suspect.row) == TOTAL]
        compared = [(suspect, Comparison.of(suspect.stated, data)) for suspect in totals if any(suspect.stated)]
        if not compared:
            return
        suspect, best = max(reversed(compared), key=lambda pair: (-len(pair[1].differing), sum(pair[0].sums.values)))
        together = Comparison.of(sum((total.sums for total in totals), data - data).values, data)
        # Subtotals that cover all rows between them are no grand total that differs.
        if not (best.differing and len(totals) > 1 and not together.differing):
            self._verdicts.grand_total = suspect.row, best
