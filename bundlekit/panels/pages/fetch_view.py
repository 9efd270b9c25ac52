"""The result of a fetch: its totals, chart and rows, ready to export."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Final

import polars as pl

from bundlekit.bundling import FetchResult
from bundlekit.errors import UsageError
from bundlekit.guidance.coverage import calendars
from bundlekit.guidance.overview import grand_totals, measures
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, choice, el, tabs
from bundlekit.panels.pages.exports import export_buttons
from bundlekit.panels.parts import callout, column_title, figures, frame_table, section
from bundlekit.panels.snippets import Snippet, call, method
from bundlekit.panels.state import PanelState
from bundlekit.panels.viewer import Viewer
from bundlekit.values.days import span

_MOST_GAPS: Final = 3


class FetchView:
    def __init__(self, state: PanelState, result: FetchResult, is_current: Callable[[], bool]) -> None:
        self._state, self._result, self._is_current = state, result, is_current
        self._measures = [*measures(result), "rows"]
        self._measure, self._view = self._measures[0], "Chart"
        self._viewer = Viewer(state, "the bundle")

    def draw(self) -> Child:
        state, result = self._state, self._result
        views = {"Chart": self._chart, "Rows": self._rows, "Totals": self._totals}
        sums = state.cached((self, "sums"), partial(grand_totals, result))
        picker = tabs("Views", {name: name for name in views}, self._view, partial(setattr, self, "_view"), "chips")
        options = {name: column_title(name) for name in self._measures}
        measure = self._view == "Chart" and choice(
            "Measure", self._measure, options, partial(setattr, self, "_measure")
        )
        stem = f"{result.bundle} {result.start:%Y%m%d} {result.end:%Y%m%d}"
        content = section(
            f"{counted(result.rows, 'row')} bundled",
            span(result.start, result.end),
            bool(warnings := [*self._gaps(), *result.notes]) and callout("warn", (el("p", text) for text in warnings)),
            bool(left_out := self._left_out()) and el("p.muted", " ".join(left_out)),
            bool(sums)
            and figures(
                (column_title(name).replace("_", " ").capitalize(), value, unit) for name, value, unit in sums[:10]
            ),
            el("div.row", picker, el("div.grow"), measure),
            state.guarded(views[self._view]),
            actions=export_buttons(state, stem, self._export, self._snippet),
        )
        return el("div", content, role="group", aria_label="Result", data_reveal=str(result.id))

    def _gaps(self) -> Iterator[str]:
        result = self._result
        coverage = self._state.cached((self, "coverage"), lambda: pl.DataFrame(result.coverage_by_account()))
        for member in result.members:
            whole, accounts = calendars(coverage, member.name, (result.start, result.end))
            named = {f"{member.name}, {account},": one for account, one in accounts.items()} or {member.name: whole}
            gaps = [f"{one.in_words(name)}." for name, one in named.items() if not one.is_complete]
            yield from gaps[:_MOST_GAPS]
            if len(gaps) > _MOST_GAPS:
                yield f"{counted(len(gaps) - _MOST_GAPS, 'more account')} of {member.name} may lack rows too."

    def _left_out(self) -> list[str]:
        members = [member for member in self._result.members if member.replaced]
        return [f"Other files replace {counted(member.replaced, 'row')} of {member.name}." for member in members]

    def _export(self, path: Path) -> None:
        """A click may come before the panel has noticed a change from outside."""
        if not self._is_current():
            raise UsageError("Nothing was exported, since the files or settings have changed. Fetch again.")
        self._result.export(path)

    def _snippet(self, path: str) -> Snippet:
        name, start, end = self._result.bundle, str(self._result.start), str(self._result.end)
        python = call(f"{method(name, 'fetch', start, end)}.export", path)
        return Snippet(python, self._state.command("export", name, path, start=start, end=end))

    def _chart(self) -> Child:
        picture = self._state.cached((self, self._measure), lambda: self._result.chart(self._measure).png())
        source = f"data:image/png;base64,{b64encode(picture).decode()}"
        return el("img.chart", src=source, alt=f"{self._measure} by day and datastream")

    def _rows(self) -> Child:
        return self._viewer.draw("rows", self._result.scan)

    def _totals(self) -> Child:
        totals = self._state.cached((self, "totals"), self._result.totals)
        return frame_table(pl.DataFrame(totals)), frame_table(pl.DataFrame(self._result.summary()))
