"""What Test mapping made of a file, as the Mapping and Files panels show it."""

from functools import partial
from typing import Final

from bundlekit.files.mapping_test import MappingTest
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, el, tabs
from bundlekit.panels.parts import frame_table
from bundlekit.panels.state import PanelState
from bundlekit.panels.viewer import Viewer

TESTED_ROWS: Final = 100_000
"""A test holds its rows in memory, so of a larger file it takes only the first."""

_PARTS: Final = {"rows": "Output rows", "filtered": "Filtered", "errors": "Errors"}


class MappingTestView:
    def __init__(self, state: PanelState, test: MappingTest) -> None:
        self._test, self._viewer = test, Viewer(state, "the test", 8)
        self._part = "errors" if test.frames["errors"].height else "rows"

    @property
    def summary(self) -> str:
        read = counted(self._test.rows_read, "row")
        failed = self._test.frames["errors"]["row"].n_unique()
        first = "the first " if self._test.rows_read == TESTED_ROWS else ""
        return f"Tested {first}{read} of {self._test.file}: {f'{failed:,} with' if failed else 'no'} errors."

    def draw(self) -> Child:
        frames = self._test.frames
        options = {key: (title, el("span.count", f"{frames[key].height:,}")) for key, title in _PARTS.items()}
        picker = tabs("Results of the test", options, self._part, partial(setattr, self, "_part"), "chips")
        rows = frames[self._part].drop("file", strict=False) if self._part == "errors" else frames[self._part]
        totals = self._part == "rows" and rows.height > 0 and frame_table(frames["totals"], "data.totals")
        return picker, self._viewer.draw(self._part, rows.lazy, "None."), totals
