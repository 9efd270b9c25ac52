"""Finding subtotals that have no label: rows with the same empty cells, each the sum of the rows beside it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Final

import polars as pl

from bundlekit.reading.layout.columns import Layout
from bundlekit.values.frames import ROW, cell
from bundlekit.values.numbers import is_blank

_MOST_LABELS: Final = 60
_MOST_AMOUNTS: Final = 4
_MOST_PATTERNS: Final = 8
_LONG_RUN: Final = 1000
_CENT: Final = 0.01


class SubtotalFinder:
    """Searches a file's rows one batch at a time. A pattern is the set of a row's empty label cells, as bits."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._found: set[int] = set()

    def rows_in(self, frame: pl.DataFrame, amounts: Callable[[int], pl.Series], *, first: bool) -> list[int]:
        """Return the numbers of the rows that may be subtotals. `amounts` parses the column at a position."""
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
        batch = _Batch(layout, frame, frame.select(pl.sum_horizontal(gaps)).to_series(), amounts)
        rows: list[int] = []
        for pattern in batch.patterns():
            matching = batch.subtotals(pattern, self._found, first=first)
            if matching:
                self._found.add(pattern)
                rows += matching
        return rows


def _ends_blank(column: pl.Series) -> bool:
    tail = column.tail(3).drop_nulls()
    return any(len(text) < 5 and not text.strip(" -–—") for text in tail)


class _Batch:
    def __init__(self, layout: Layout, frame: pl.DataFrame, gaps: pl.Series, amounts: Callable[[int], pl.Series]):
        self._layout, self._frame, self._gaps, self._amounts = layout, frame, gaps, amounts

    def patterns(self) -> list[int]:
        """Return the patterns with the most gaps, inner levels first. At most half of all rows are subtotals."""
        counts = self._gaps.filter(self._gaps > 0).value_counts().iter_rows()
        rare = [pattern for pattern, count in counts if 2 * count <= max(self._frame.height, 2)]
        return sorted(rare, key=lambda pattern: (pattern.bit_count(), pattern))[-_MOST_PATTERNS:]

    @cached_property
    def _values(self) -> pl.DataFrame:
        positions = self._layout.additive[:_MOST_AMOUNTS]
        return pl.DataFrame([self._amounts(at).cast(pl.Float64).fill_null(0).alias(cell(at)) for at in positions])

    def subtotals(self, pattern: int, found: set[int], *, first: bool) -> list[int]:
        marked = self._gaps == pattern
        if not self._is_nameless(pattern, marked):
            return []
        summed = ((self._gaps & pattern) != pattern) & ~self._gaps.is_in(list(found))
        best: list[int] = []
        for group in self._groupings(marked):
            rows = self._compared(marked, summed, group)
            matching = rows.filter("matches")
            several = (matching["size"] > 1).any() or (matching.height == rows.height > 1 and self._is_bare(pattern))
            # The rows that the batch's first subtotal sums may lie in the batches before.
            cut = rows.head(0 if first else 1).filter(
                (pattern in found) | (pl.col("size") >= _LONG_RUN) & pl.col("more")
            )
            evident = pattern in found or (several and 2 * matching.height >= rows.height)
            chosen = sorted({*cut[ROW], *(matching[ROW] if evident else ())})
            best = max(best, chosen, key=len)
        return best

    def _is_bare(self, pattern: int) -> bool:
        names = [bit for bit, at in enumerate(self._layout.labels[:_MOST_LABELS]) if self._layout.kinds[at] == "text"]
        return 2 * sum(pattern >> bit & 1 for bit in names) >= len(names)

    def _is_nameless(self, pattern: int, marked: pl.Series) -> bool:
        """A subtotal lacks most names, or has only those of its group, which a row beside it has too."""
        if self._is_bare(pattern):
            return True
        index = marked.arg_true().head(50).cast(pl.Int64)
        names = [cell(at) for bit, at in enumerate(self._layout.labels[:_MOST_LABELS]) if not pattern >> bit & 1]
        own, above, below = (
            self._frame.select(names)[(index + step).clip(0, self._frame.height - 1)].rows() for step in (0, -1, 1)
        )
        return 2 * sum(row in beside for row, *beside in zip(own, above, below, strict=True)) > len(own)

    def _groupings(self, marked: pl.Series) -> Iterator[pl.Series]:
        """A subtotal may close its rows, open them, or stand anywhere and cover its day."""
        count = marked.cum_sum()
        yield count - marked.cast(count.dtype)
        yield count
        days = (at for at in self._layout.labels if self._layout.kinds[at] == "date")
        if (at := next(days, None)) is not None:
            yield self._frame[cell(at)]

    def _compared(self, marked: pl.Series, summed: pl.Series, group: pl.Series) -> pl.DataFrame:
        """Compare each marked row that has a figure with its group. Half of the columns may be averages."""
        rows = self._values.with_columns(self._frame[ROW], group=group)
        names = self._values.columns
        sums = rows.filter(summed).group_by("group").agg(pl.col(names).sum().name.suffix(" sum"), size=pl.len())
        own = rows.filter(marked & pl.any_horizontal(pl.col(names) != 0))
        pairs = [(pl.col(name), pl.col(f"{name} sum")) for name in names]
        slack = pl.col("size").sqrt() * _CENT
        equal = [(value - total).abs() <= pl.min_horizontal(slack, value.abs() / 1000) + 1e-6 for value, total in pairs]
        agreeing = pl.sum_horizontal(same & (value != 0) for same, (value, _) in zip(equal, pairs, strict=True))
        differing = pl.sum_horizontal(~same for same in equal)
        excused = pl.when(pl.col("size") > 1).then(agreeing).otherwise(0)
        return own.join(sums, on="group", how="left", maintain_order="left").select(
            ROW,
            "size",
            matches=((agreeing > 0) & (differing <= excused)).fill_null(False),
            more=pl.all_horizontal(value >= total for value, total in pairs) & (pairs[0][1] > 0),
        )
