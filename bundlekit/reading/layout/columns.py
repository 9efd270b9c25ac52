"""A table's columns, and what is expected in each, as far as its first rows show."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from bundlekit.reading import limits
from bundlekit.reading.cells import SAMPLE, VALUES, is_void, kind_of, usual_kind
from bundlekit.reading.layout.header import Heading, Row, filled, is_names
from bundlekit.reading.layout.labels import label_in
from bundlekit.reading.layout.totals import additive
from bundlekit.reading.shape import column_names, folded
from bundlekit.values.numbers import Mark, marks_of

_ID = re.compile(r"(?i:(?:\b|_)(?:id|reference|number|code|nr|no|year)\b)|[a-z]I[dD]\b")


def _like_a_total(row: Row) -> bool:
    label = label_in(row)
    if label is None or any(kind_of(text) in ("date", "timestamp") for text in row):
        return False
    return label.strength != "partial" or any(map(is_void, row))


class Layout:
    """Which cells of a row are the table's columns, and what kind of value each holds."""

    def __init__(self, heading: Heading) -> None:
        limits.check_columns(len(heading.cells) - 1)
        self.header_row = heading.index + 1
        self.above = heading.rows[: heading.index]
        self.header = heading.cells
        rest = heading.rows[heading.index + 1 :]
        lengths = Counter(len(row) for row in rest[: 4 * SAMPLE] if len(row) > 1 or kind_of("".join(row)) in VALUES)
        self.width = self._width(lengths, rest)
        """How many cells most rows have."""
        titles = self._titles()
        regular = [row for row in rest if len(row) == self.width]
        self.kept = [
            at
            for at, title in enumerate(titles)
            if title.strip() or (at < self.width and any(row[at].strip() for row in regular if not _like_a_total(row)))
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
        if self.kept != list(range(len(self.kinds))) or len(sample) < SAMPLE or any(map(is_names, sample[:1])):
            rows: list[Row] = [self.project(row) for row in (sample if len(sample) > 1 else rest[: 4 * SAMPLE])]
            rows = [row for row in rows if filled(row) > 1] or rows
            sample = [row for row in rows if not _like_a_total(row) and not is_names(row)] or rows
            self.kinds = [usual_kind(row[at] for row in sample) for at in range(len(self.kept))]
        self._sample = sample
        dated = (at for at, kind in enumerate(self.kinds) if kind in ("date", "timestamp"))
        self.date = next((at for at in dated if self._is_usual(at)), None)
        """The first date column that rows are expected to fill."""

    def _is_usual(self, at: int) -> bool:
        gaps = [row for row in self._sample if at >= len(row) or is_void(row[at])]
        return len(gaps) < len(self._sample) and sum(not _like_a_total(row) for row in gaps) < 2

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

    @cached_property
    def additive(self) -> list[int]:
        """The measures whose total should be the sum of the rows."""
        return additive({at: self.columns[at] for at in self.measures})

    @cached_property
    def labels(self) -> list[int]:
        """The columns that say what a row is about: names, ids and dates, also those that are often empty."""
        measures = set(self.measures)
        return [at for at, kind in enumerate(self.kinds) if kind != "empty" and at not in measures]

    @cached_property
    def with_placeholders(self) -> set[int]:
        """The columns that hold a placeholder such as `--` in one of the first rows."""
        return {at for row in self._sample for at, text in enumerate(row) if text and is_void(text)}

    @cached_property
    def mark(self) -> Mark | None:
        """The decimal mark that the first rows agree on."""
        shown = {marks_of(row[at]) for row in self._sample for at in self.measures if at < len(row)}
        settled = [marks[0] for marks in shown if marks and len(marks) == 1]
        return settled[0] if len(settled) == 1 else None

    @cached_property
    def folded_header(self) -> list[str]:
        return [folded(name) for name in self.project(self.header)]

    @cached_property
    def ends_filled(self) -> bool:
        """Whether the last column is always filled, so that a row whose cells have slipped right would show it."""
        last = len(self.kept) - 1
        return all(last < len(row) and row[last].strip() for row in self._sample)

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
