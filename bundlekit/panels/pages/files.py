"""Each file of a datastream: what became of its rows, and how to take it out or put it back."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final

import polars as pl

from bundlekit.errors import Question
from bundlekit.guidance.overview import raw_rows
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, Element, button, el, tabs, tick
from bundlekit.panels.pages.changes import preview, sizes
from bundlekit.panels.pages.mapping_test_view import TESTED_ROWS, MappingTestView
from bundlekit.panels.pages.saved_answers import SavedAnswers
from bundlekit.panels.parts import callout, empty, figures, minute, section, status_pill
from bundlekit.panels.snippets import method
from bundlekit.panels.state import PanelState, StreamPage
from bundlekit.panels.viewer import Viewer, ViewerColumn
from bundlekit.tables.changes import Changes
from bundlekit.values.days import span
from bundlekit.values.zones import records_of

Row = dict[str, Any]

_COUNTS: Final = ("rows", "used", "filtered", "duplicates", "replaced", "errors", "transactions")
_DONE: Final = {"delete": "Deleted", "restore": "Restored", "reprocess": "Reprocessed"}


class FilesPage(StreamPage):
    title = "Files"

    def __init__(self, state: PanelState, name: str) -> None:
        super().__init__(state, name)
        self._ticked: set[int] = set()
        self._open: int | None = None
        self._view = "Raw data"
        self._deleting: tuple[object, list[int], Changes] | None = None
        self._list, self._rows = Viewer(state, "the files", 10), Viewer(state, "the rows")
        self._answers = SavedAnswers(state, name)

    def draw(self) -> Child:
        files = self.state.files(self.name).reverse()
        if files.is_empty():
            goal = "Bundle" if self.stream.settings.bundle else "Source"
            text = f"Each file of {self.name} will be listed here, with what became of its rows."
            go = self.state.link(f"Go to {goal}", goal, style="primary")
            return empty("file", "No files yet", text, go), self._answers.draw()
        for file in records_of(files.filter(pl.col("id").is_in([self._open]))):
            return self._file(file)
        if self._deleting and self._deleting[0] == self.version():
            return self._confirmation(*self._deleting[1:])
        return self.state.guarded(self._notice), self._listing(files), self._answers.draw()

    def _notice(self) -> Child:
        if asking := self.state.asking(self.name):
            return asking
        text = "These counts are from before the last change to the settings, the answers or the members."
        mend = self.state.link("Go to Write", "Write", self.name, "link")
        return self.is_behind() and callout("info", el("p", text), actions=mend)

    def _listing(self, files: pl.DataFrame) -> Element:
        on_page = set(self._list.page("files", files.lazy)[1].rows["id"])
        all_ticked = bool(on_page) and on_page <= self._ticked
        columns = {
            "id": ViewerColumn(
                tick("Select the files on this page", all_ticked, partial(self._tick, on_page)), self._box
            ),
            "name": ViewerColumn("File", self._name),
            "status": ViewerColumn("Status", _status),
        } | {name: ViewerColumn(name.capitalize()) for name in _COUNTS}
        ticked = files.filter(pl.col("id").is_in(self._ticked))
        ids = {
            status: rows["id"].sort().to_list()
            for (status,), rows in ticked.partition_by("status", as_dict=True).items()
        }
        live, deleted = [*ids.get("Complete", []), *ids.get("Not processed", [])], ids.get("Deleted", [])
        actions = [
            ticked.height > 0 and el("span.muted", f"{ticked.height:,} selected"),
            button("Reprocess", partial(self._apply, "reprocess", live), disabled=not live),
            button("Restore", partial(self._apply, "restore", deleted), disabled=not deleted),
            button("Delete…", partial(self._preview, live), disabled=not live),
        ]
        listing = self._list.draw("files", files.lazy, columns=columns, actions=actions)
        hint = "Every row is accounted for. Deleting a file can be undone, and brings back the rows that it replaced."
        return section("Processing details", hint, listing)

    def _tick(self, ids: set[int], ticked: bool) -> None:
        self._ticked = self._ticked | ids if ticked else self._ticked - ids

    def _box(self, row: Row) -> Child:
        return tick(
            f"Select file {row['id']}, {row['name']}", row["id"] in self._ticked, partial(self._tick, {row["id"]})
        )

    def _name(self, row: Row) -> Child:
        link = button(
            row["name"],
            partial(self._show, row),
            "link",
            aria_label=f"Open file {row['id']}, {row['name']}",
        )
        days = row["start"] and span(row["start"], row["end"])
        about = " · ".join(filter(None, (row["account"] and f"Account {row['account']}", days)))
        remarks = [el(f"small.{key}", row[key], title=row[key]) for key in ("proof", "note") if row.get(key)]
        return el("div.file", link, el("small", about), remarks)

    def _show(self, row: Row) -> None:
        self._open, self._view = row["id"], "Errors" if row["errors"] else "Raw data"

    def _preview(self, ids: list[int]) -> None:
        state = self.state
        try:
            changes = self.stream.delete(ids, dry_run=True)
        except Question as question:
            raise question.amended(prefix="Nothing is deleted yet, since that would leave a question open. ") from None
        self._deleting = self.version(), ids, changes
        shell = state.command("delete", self.name, *ids, dry_run=True)
        state.done("This is a preview: nothing was changed.", method(self.name, "delete", ids, dry_run=True), shell)

    def _confirmation(self, ids: list[int], changes: Changes) -> Element:
        keep = button("Keep", self._keep, "quiet")
        delete = button(
            f"Delete {counted(len(ids), 'file')}", partial(self._apply, "delete", ids), "danger", data_focus=True
        )
        names = ", ".join(changes.files[:3]) + "…" * (len(changes.files) > 3)
        content = preview(self.state, changes, partial(self._preview, ids))
        return section("Deleting would do this", names, content, actions=[keep, delete])

    def _keep(self) -> None:
        self._deleting = self.state.confirmation = None

    def _apply(self, verb: str, ids: list[int]) -> None:
        changes: Changes = getattr(self.stream, verb)(ids)
        self._ticked, self._deleting = set(), None
        undo = button("Undo", partial(self._apply, "restore", ids), "link") if verb == "delete" else None
        text = f"{_DONE[verb]} {counted(len(ids), 'file')}. {sizes(changes)}"
        self.state.done(text, method(self.name, verb, ids), self.state.command(verb, self.name, *ids), undo)

    def _file(self, file: Row) -> Child:
        number, stream = file["id"], self.stream
        waiting = (
            "It has no rows in the table."
            if file["status"] == "Complete"
            else "It isn't processed, so it has none yet."
        )
        views: dict[str, Callable[[], Child]] = {
            "Raw data": lambda: self._rows.draw(("raw", number), partial(raw_rows, stream, number)),
            "Test mapping": partial(self._test_view, number),
            "Transactions": lambda: self._rows.draw(
                ("table", number), lambda: stream.scan(file=number, lineage=True), waiting
            ),
            "Errors": lambda: self._rows.draw(
                ("errors", number),
                lambda: stream.scan_errors(number).drop("file"),
                "No errors are on record for this file.",
            ),
        }
        whose = f", of the account {file['account']}" if file["account"] else ""
        back = button("All files", partial(setattr, self, "_open", None), symbol="previous", data_focus=True)
        return section(
            file["name"],
            f"File {number}, collected {minute(file['collected_at'])}{whose}",
            file.get("proof") and el("p.muted", f"Proof: {file['proof']}"),
            file["note"] and callout("warn", el("p", file["note"])),
            figures((name.capitalize(), file[name], "") for name in _COUNTS),
            tabs("Views", {name: name for name in views}, self._view, self.setter("_view"), "chips"),
            self.state.guarded(views[self._view]),
            actions=[status_pill(file["status"]), back],
        )

    def _test_view(self, number: int) -> Child:
        def run() -> MappingTestView:
            return MappingTestView(self.state, self.stream.test_mapping(number, limit=TESTED_ROWS))

        test_view = self.state.cached(("trial", self.name, number), run)
        return el("p.muted", test_view.summary), test_view.draw()


def _status(row: Row) -> Child:
    processed = f", processed {minute(row['processed_at'])}" if row["processed_at"] else ""
    title = f"Collected {minute(row['collected_at'])}{processed}"
    moment = el("small.moment", minute(row["processed_at"] or row["collected_at"]), title=title)
    return status_pill(row["status"]), moment
