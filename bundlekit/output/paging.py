"""Pages of a lazy frame, sorted and filtered, without ever holding all of its rows."""

import re
from dataclasses import dataclass, replace
from typing import Final

import polars as pl

from bundlekit.values.zones import wall_time

MOST_COLUMNS: Final = 200
"""Of a wider frame, only the first columns are shown and searched."""

_INDEX: Final = "index"
_READ_AHEAD: Final = 1000
_NUMBER_OR_DATE: Final = re.compile(r"[-+.,: 0-9]+")


@dataclass(frozen=True)
class Query:
    """Columns are given by position, from 0. Without a `column`, `text` is looked for in all of them."""

    text: str = ""
    column: int | None = None
    sort: int | None = None
    descending: bool = False
    number: int = 0

    def sorted_by(self, column: int) -> "Query":
        """Step a column through ascending, descending and unsorted."""
        if self.sort != column:
            return replace(self, sort=column, descending=False, number=0)
        return replace(self, sort=None if self.descending else column, descending=not self.descending, number=0)


@dataclass(frozen=True)
class Page:
    rows: pl.DataFrame
    number: int
    last: int
    offset: int
    total: int
    """The rows that pass the filter."""


class Pager:
    """Computes a sort or filter once, as a list of row positions, so that each further page reads few rows."""

    def __init__(self, rows: pl.LazyFrame, size: int) -> None:
        schema = rows.collect_schema()
        self.width, self.names, self.size = len(schema), schema.names()[:MOST_COLUMNS], size
        self._types = schema.dtypes()[:MOST_COLUMNS]
        # Polars would take a header such as * or ^a$ for a selector.
        self._rows = rows.select(pl.nth(at).alias(str(at)) for at in range(len(self.names)))
        self.height: int = rows.select(pl.len()).collect(engine="streaming").item()
        self._order: tuple[Query, int, pl.Series] | None = None

    def page(self, query: Query) -> Page:
        """Return the page that is asked for, or the nearest that exists."""
        searched = bool(query.text.strip())
        total = len(self._positions(query, self.height)) if searched else self.height
        last = max(total - 1, 0) // self.size
        number = min(max(query.number, 0), last)
        offset = number * self.size
        if searched or query.sort is not None:
            rows = self._at(self._positions(query, offset + self.size).slice(offset, self.size))
        else:
            rows = self._rows.slice(offset, self.size).collect()
        rows.columns = self.names
        return Page(rows, number, last, offset, total)

    def _positions(self, query: Query, needed: int) -> pl.Series:
        """Return at least the first `needed` positions. Finding the top of a sort is far quicker than all of it."""
        query = replace(query, number=0)
        if self._order is None or self._order[0] != query or self._order[1] < needed:
            rows, reach = self._rows.with_row_index(_INDEX), 2 * needed + _READ_AHEAD
            if text := query.text.strip():
                columns = range(len(self.names)) if query.column is None else [query.column]
                rows = rows.filter(pl.any_horizontal(self._contains(at, text) for at in columns))
            if query.sort is not None:
                rows = rows.select(_INDEX, str(query.sort))
                rows = rows.sort(str(query.sort), _INDEX, descending=[query.descending, False], nulls_last=True)
            rows = rows.head(reach) if reach < self.height else rows
            self._order = query, reach, rows.select(_INDEX).collect(engine="streaming").to_series()
        return self._order[2]

    def _contains(self, position: int, text: str) -> pl.Expr:
        column, kind = pl.col(str(position)), self._types[position]
        if not (kind.is_numeric() or kind.is_temporal()):
            return column.cast(pl.String).str.contains(f"(?i){pl.escape_regex(text)}")
        if not _NUMBER_OR_DATE.fullmatch(text):
            return pl.lit(False)
        if isinstance(kind, pl.Datetime) and kind.time_zone:
            column = wall_time(column, kind.time_zone)
        return column.cast(pl.String).str.contains(text.replace(",", "") or text, literal=True)

    def _at(self, positions: pl.Series) -> pl.DataFrame:
        if positions.is_empty():
            return self._rows.head(0).collect()
        first, last = min(positions), max(positions)
        between = self._rows.slice(first, last - first + 1).with_row_index(_INDEX, first)
        found = between.filter(pl.col(_INDEX).is_in(positions.implode())).collect(engine="streaming")
        return positions.to_frame().join(found, on=_INDEX, maintain_order="left").drop(_INDEX)
