"""Finding subtotals that have no label: rows with the same empty cells, each the sum of the rows beside it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Final

import numpy as np
import numpy.typing as npt
import polars as pl

from bundlekit.reading.layout.columns import Layout
from bundlekit.values.frames import ROW, cell
from bundlekit.values.numbers import is_blank

_MOST_LABELS: Final = 60
_MOST_AMOUNTS: Final = 4
_MOST_PATTERNS: Final = 8
_LONG_RUN: Final = 1000
_PROBED: Final = 12
_CENT: Final = 0.01

Parser = Callable[[pl.DataFrame, int], pl.Series]
"""Returns the numbers in a frame's column."""
Numbers = npt.NDArray[np.int64]
Mask = npt.NDArray[np.bool_]


class SubtotalFinder:
    """Searches a file's rows one batch at a time. A pattern is the set of a row's empty label cells, as bits."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._found: set[int] = set()

    def rows_in(self, frame: pl.DataFrame, amounts: Parser, *, first: bool) -> list[int]:
        """Return the numbers of the rows that may be subtotals."""
        layout = self._layout
        labels = layout.labels[:_MOST_LABELS]
        gaps = [
            (is_blank(pl.col(cell(at))) if spelled else pl.col(cell(at)).is_null()).cast(pl.Int64) * (1 << bit)
            for bit, at in enumerate(labels)
            if (spelled := at in layout.with_placeholders or _ends_blank(frame[cell(at)]))
            or 0 < frame[cell(at)].null_count() < frame.height
        ]
        if not gaps or not layout.additive:
            return []
        batch = _Batch(layout, frame, frame.select(pl.sum_horizontal(gaps)).to_series().to_numpy(), amounts)
        rows: list[int] = []
        for pattern in batch.patterns():
            if pattern not in self._found and not batch.may_have(pattern):
                continue
            matching = batch.subtotals(pattern, self._found, first=first)
            if matching:
                self._found.add(pattern)
                rows += matching
        return rows


def _ends_blank(column: pl.Series) -> bool:
    tail = column.tail(3).drop_nulls()
    return any(len(text) < 5 and not text.strip(" -–—") for text in tail)


class _Batch:
    def __init__(self, layout: Layout, frame: pl.DataFrame, gaps: Numbers, amounts: Parser) -> None:
        self._layout, self._frame, self._gaps, self._amounts = layout, frame, gaps, amounts

    def patterns(self) -> list[int]:
        """Return the patterns with the most gaps, inner levels first. At most half of all rows are subtotals."""
        patterns, counts = np.unique(self._gaps[self._gaps > 0], return_counts=True)
        rare: list[int] = patterns[2 * counts <= max(self._frame.height, 2)].tolist()
        return sorted(rare, key=lambda pattern: (pattern.bit_count(), pattern))[-_MOST_PATTERNS:]

    @cached_property
    def _values(self) -> npt.NDArray[np.float64]:
        """One line for each column that adds up."""
        columns = (self._amounts(self._frame, at) for at in self._layout.additive[:_MOST_AMOUNTS])
        return np.array([column.cast(pl.Float64).fill_null(0).to_numpy() for column in columns])

    def may_have(self, pattern: int) -> bool:
        """Try a frequent pattern on its first rows, so that a file with many empty cells isn't added up in vain."""
        marked = np.flatnonzero(self._gaps == pattern)
        if len(marked) <= 2 * _PROBED:
            return True
        size = int(marked[_PROBED])
        probe = _Batch(self._layout, self._frame.head(size), self._gaps[:size], self._amounts)
        return bool(probe.subtotals(pattern, set(), first=True))

    def subtotals(self, pattern: int, found: set[int], *, first: bool) -> list[int]:
        marked = self._gaps == pattern
        if not self._is_nameless(pattern, marked):
            return []
        summed = ((self._gaps & pattern) != pattern) & ~np.isin(self._gaps, list(found))
        own = np.flatnonzero(marked & self._values.any(axis=0))
        best = own[:0]
        for groups in self._groupings(marked) if len(own) else ():
            sizes, sums = self._sums(groups, summed, groups[own])
            matches = _add_up(self._values[:, own], sums, sizes)
            several = (sizes[matches] > 1).any() or (matches.all() and len(own) > 1 and self._is_bare(pattern))
            chosen = matches & (pattern in found or (several and 2 * matches.sum() >= len(own)))
            # The rows that a batch's first subtotal sums may lie in the batches before.
            exceeds = sizes[0] >= _LONG_RUN and sums[0, 0] > 0 and (self._values[:, own[0]] >= sums[:, 0]).all()
            chosen[0] |= not first and (pattern in found or exceeds)
            best = max(best, own[chosen], key=len)
        return self._frame[ROW].gather(best).to_list()

    def _is_bare(self, pattern: int) -> bool:
        names = [bit for bit, at in enumerate(self._layout.labels[:_MOST_LABELS]) if self._layout.kinds[at] == "text"]
        return 2 * sum(pattern >> bit & 1 for bit in names) >= len(names)

    def _is_nameless(self, pattern: int, marked: Mask) -> bool:
        """A subtotal lacks most names, or has only those of its group, which a row beside it has too."""
        if self._is_bare(pattern):
            return True
        names = [cell(at) for bit, at in enumerate(self._layout.labels[:_MOST_LABELS]) if not pattern >> bit & 1]
        frame, rows = self._frame[names], np.flatnonzero(marked)[:_PROBED].tolist()
        alike = (
            frame.row(at) in [frame.row(near) for near in (at - 1, at + 1) if 0 <= near < len(marked)] for at in rows
        )
        return 2 * sum(alike) > len(rows)

    def _groupings(self, marked: Mask) -> Iterator[Numbers]:
        """A subtotal may close its rows, open them, or stand anywhere and cover its day."""
        count = marked.cumsum()
        yield count - marked
        yield count
        days = (at for at in self._layout.labels if self._layout.kinds[at] == "date")
        if (at := next(days, None)) is not None:
            yield self._frame[cell(at)].rank("dense").fill_null(0).cast(pl.Int64).to_numpy()

    def _sums(self, groups: Numbers, summed: Mask, wanted: Numbers) -> tuple[Numbers, npt.NDArray[np.float64]]:
        """Return the size of each wanted group, and its sum in each column."""
        members, count = groups[summed], int(groups.max()) + 1
        sums = [np.bincount(members, column[summed], count)[wanted] for column in self._values]
        return np.bincount(members, minlength=count)[wanted], np.array(sums)


def _add_up(stated: npt.NDArray[np.float64], sums: npt.NDArray[np.float64], sizes: Numbers) -> Mask:
    """Return which rows equal their groups, apart from rounding. Half of the columns may be averages."""
    equal = abs(stated - sums) <= np.minimum(np.sqrt(sizes) * _CENT, abs(stated) / 1000) + 1e-6
    agreeing, differing = (equal & (stated != 0)).sum(axis=0), (~equal).sum(axis=0)
    matches: Mask = (agreeing > 0) & (differing <= agreeing * (sizes > 1))
    return matches
