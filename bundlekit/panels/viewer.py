"""A table of any size, a page at a time, with sort and filter."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from bundlekit.output.paging import Page, Pager, Query
from bundlekit.panels.elements import Child, Element, button, choice, el, icon, icon_button, text_box
from bundlekit.panels.parts import cell_text, column_title, table
from bundlekit.panels.state import PanelState
from bundlekit.values.zones import records_of


@dataclass(frozen=True)
class ViewerColumn:
    """How to show a column, if not plainly. `draw` gets the whole row."""

    title: Child
    draw: Callable[[dict[str, Any]], Child] | None = None


class Viewer:
    def __init__(self, state: PanelState, label: str, size: int = 12, *, searchable: bool = True) -> None:
        self._state, self._label, self._size, self._searchable = state, label, size, searchable
        self._query = Query()
        self._shown: tuple[Hashable, list[str]] | None = None

    def page(self, source: Hashable, rows: Callable[[], pl.LazyFrame]) -> tuple[Pager, Page]:
        """`source` tells the rows apart from others that this viewer has shown."""
        zone = self._state.project.settings.timezone

        def opened() -> Pager:
            return Pager(rows().with_columns(pl.col(pl.Datetime(time_zone="*")).dt.convert_time_zone(zone)), self._size)

        pager = self._state.cached((self, source), opened)
        if self._shown != (source, pager.names):
            self._shown, self._query = (source, pager.names), Query()
        return pager, self._state.cached((self, source, self._query), lambda: pager.page(self._query))

    def draw(
        self,
        source: Hashable,
        rows: Callable[[], pl.LazyFrame],
        nothing: str = "There are no rows.",
        columns: Mapping[str, ViewerColumn] | None = None,
        actions: Child = None,
    ) -> Element:
        pager, page = self.page(source, rows)
        if not pager.height:
            return el("p.blank", nothing)
        shown = columns or {name: ViewerColumn(column_title(name)) for name in pager.names}
        head = [self._heading(pager.names.index(name), column.title) for name, column in shown.items()]
        cells = (
            [column.draw(row) if column.draw else _plain(row[name]) for name, column in shown.items()]
            for row in records_of(page.rows)
        )
        kinds = page.rows.schema
        numbers = [at for at, (name, one) in enumerate(shown.items()) if kinds[name].is_numeric() and not one.draw]
        return el(
            "div.viewer",
            el("div.row", self._searchable and (self._filter(pager, shown), el("div.grow")), actions),
            table(head, cells, numbers, "" if columns else "data"),
            not page.total and el("p.blank", "No row holds that text."),
            self._footer(pager, page),
            role="group",
            aria_label=self._label,
        )

    def _change(self, **changes: Any) -> None:
        self._query = replace(self._query, **changes)

    def _filter(self, pager: Pager, shown: Mapping[str, ViewerColumn]) -> Child:
        query = self._query
        titled = {name: one.title for name, one in shown.items() if isinstance(one.title, str)}
        places = {"": "All columns"} | {str(pager.names.index(name)): title for name, title in titled.items()}
        box = text_box(
            f"Search {self._label}",
            query.text,
            lambda text: self._change(text=text, number=0),
            live=True,
            placeholder="Search",
        )
        where = choice(
            f"Column to search in {self._label}",
            query.column,
            places,
            lambda at: self._change(column=int(at) if at else None, number=0),
        )
        return el("div.search", icon("search"), box), where

    def _heading(self, position: int, title: Child) -> Child:
        if not isinstance(title, str):
            return title
        query = self._query
        arrow = ("down" if query.descending else "up") if query.sort == position else None
        sort = partial(setattr, self, "_query", query.sorted_by(position))
        return button(title, sort, "sort", symbol=arrow, aria_label=f"Sort by {title}")

    def _footer(self, pager: Pager, page: Page) -> Element:
        def turn(symbol: str, label: str, number: int) -> Element:
            stays = number == page.number or not 0 <= number <= page.last
            return icon_button(symbol, label, partial(self._change, number=number), disabled=stays)

        count = f"{page.offset + 1:,}–{page.offset + page.rows.height:,} of {page.total:,}" if page.total else ""
        narrowed = f", filtered from {pager.height:,}" if 0 < page.total < pager.height else ""
        cut = f". The first {len(pager.names)} of {pager.width:,} columns" if pager.width > len(pager.names) else ""
        turns = [
            turn("first", "First page", 0),
            turn("previous", "Previous page", page.number - 1),
            turn("next", "Next page", page.number + 1),
            turn("last", "Last page", page.last),
        ]
        return el("div.row.pages", el("span.muted.grow", count, narrowed, cut), page.last > 0 and turns)


def _plain(value: object) -> Child:
    text = cell_text(value)
    return el("span.long", text, title=text) if len(text) > 40 else text
