"""How files go into a datastream's table, what that would change, and the table itself."""

from functools import partial
from pathlib import Path
from typing import Any, Final

from bundlekit.errors import BundlekitError, Cancelled, Question
from bundlekit.guidance.overview import key_choices
from bundlekit.merging.strategies import STRATEGIES
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, Element, button, check, choice, el, icon_button, labelled, text_box, tick
from bundlekit.panels.pages.changes import preview, sizes
from bundlekit.panels.pages.exports import export_buttons
from bundlekit.panels.pages.source import date_format_field
from bundlekit.panels.parts import callout, fold, section
from bundlekit.panels.snippets import Snippet, method
from bundlekit.panels.state import Confirmation, PanelState, StreamPage
from bundlekit.panels.viewer import Viewer
from bundlekit.settings.models import DatastreamSettings
from bundlekit.tables.changes import Changes

_STRATEGIES: Final = {
    "append": ("Add the rows", "Each file adds its rows. If two files hold the same day, you are asked."),
    "overwrite": ("Replace everything", "Each file is the whole table."),
    "overwrite_by_date_range": ("Replace its days", "A file replaces all rows from its first day to its last."),
    "upsert": ("Update by key", "A row replaces the stored rows with its key, or else is added."),
    "upsert_by_date_range": ("Update within its days", "The same, but rows on other days are left alone."),
}
_OVERLAPS: Final = {"": "Ask me", "newest": "The newer file replaces those days, unless in doubt", "keep": "Count both"}


class WritePage(StreamPage):
    title = "Write"

    def __init__(self, state: PanelState, name: str) -> None:
        super().__init__(state, name)
        self._wanted: str | None = None
        """A strategy that can't be saved until it has keys."""
        self._preview: tuple[object, Changes] | None = None
        self._verdict: tuple[tuple[str, ...], list[str]] | None = None
        self._viewer = Viewer(state, "the table")
        self._processed: Confirmation | None = None

    def draw(self) -> Child:
        settings, listing = self.stream.settings, self.state.listing()
        entry = next(entry for entry in listing if entry["name"] == self.name)
        fields = self.state.cached(("keys", self.name), lambda: key_choices(self.stream))
        strategy = self._wanted or settings.write.strategy
        try:
            behind, stop = self.is_behind(), None
        except Cancelled:
            raise
        except BundlekitError as error:
            behind, stop = True, error
        waiting = f"{counted(entry['waiting'], 'file')} to process"
        waiting = waiting if entry["waiting"] else "the table is out of date" if behind else "no files are waiting"
        heading = el(
            "div.grow",
            el("strong", f"{self.name}: {waiting}"),
            el("span.muted", f" · {counted(entry['table_rows'], 'row')} in the table"),
        )
        idle = not entry["files"] or bool(self._wanted)
        actions = (
            button("Preview changes", self._dry_run, disabled=idle),
            button("Process", self._process, "primary", disabled=idle),
        )
        return [
            el("div.toolbar", heading, actions),
            self._changes() or self.state.guarded(partial(self.state.asking, self.name)),
            self._strategies(strategy),
            STRATEGIES[strategy].keyed and self._keys(settings, fields),
            el("div", self._rules(settings, strategy), self._skips(settings, fields)),
            self._out_of_date(stop)
            if behind
            else entry["table_rows"] > 0 and self.state.guarded(partial(self._table, settings, entry["waiting"])),
        ]

    def _save_write(self, **changes: Any) -> None:
        """The whole of `write` is saved, since a part would hide the rest of a preset's."""
        write = self.stream.settings.write
        given = write.model_dump(mode="json", exclude_defaults=True) | {"strategy": self._wanted or write.strategy}
        self.state.save(self.name, {"write": {key: value for key, value in (given | changes).items() if value}})
        self._wanted = None

    def _strategies(self, chosen: str) -> Element:
        dated = self.state.cached(("dated", self.name), lambda: self.stream.has_date_key)

        def option(key: str, title: str, text: str) -> Element:
            barred = key.endswith("by_date_range") and not dated
            radio = tick(title, key == chosen, lambda _: self._choose(key), kind="radio", disabled=barred)
            about = "It needs a date key: map date or timestamp first." if barred else text
            return el(
                "label.item.option", radio, el("strong", title), el("span.muted.grow", about), el("code.muted", key)
            )

        options = (option(key, *texts) for key, texts in _STRATEGIES.items())
        return section(
            "Strategy", "What each file does to the table, in turn.", el("div.list", options, role="radiogroup")
        )

    def _choose(self, strategy: str) -> None:
        self._wanted = strategy
        if not STRATEGIES[strategy].keyed or self.stream.settings.write.keys:
            try:
                self._save_write()
            finally:
                self._wanted = None

    def _keys(self, settings: DatastreamSettings, fields: list[str]) -> Element:
        keys = settings.write.keys

        def toggle(field: str, ticked: bool) -> None:
            self._save_write(keys=[*keys, field] if ticked else [key for key in keys if key != field])

        boxes = (
            check(field, field in keys, partial(toggle, field), disabled=keys == (field,))
            for field in dict.fromkeys([*fields, *keys])
        )
        faults = self._verdict[1] if self._verdict and self._verdict[0] == keys else None
        verdict = [callout("bad", el("p", fault)) for fault in (faults or [])[:3]]
        return section(
            "Key fields",
            "Together they identify a row."
            if keys
            else "Choose the fields that identify a row, to save this strategy.",
            el("div.keys", boxes),
            callout("good", el("p", "These keys are unique in every file.")) if faults == [] else verdict,
            actions=[
                button("Suggest keys", self._suggest, "" if keys else "primary"),
                button("Check uniqueness", self._check, disabled=not keys),
            ],
        )

    def _suggest(self) -> None:
        self._save_write(keys=self.stream.suggest_keys())

    def _check(self) -> None:
        keys = self.stream.settings.write.keys
        self._verdict = keys, self.stream.check_keys(keys)
        self.state.done(f"Checked the keys {', '.join(keys)}.", method(self.name, "check_keys", list(keys)))

    def _rules(self, settings: DatastreamSettings, strategy: str) -> Element:
        write = settings.write
        date_key = text_box("Date key", settings.date_key, self.saver("date_key"), placeholder="date, else timestamp")
        overlap = choice("When files overlap", settings.overlap, _OVERLAPS, self.saver("overlap"))
        switches = [
            check(
                "Accept rows with errors",
                settings.errors == "skip",
                lambda on: self.saver("errors")("skip" if on else ""),
                "They are listed and left out, and stop nothing.",
            ),
            STRATEGIES[strategy].keyed
            and check(
                "The last of equal keys wins",
                write.on_duplicate == "last",
                lambda on: self._save_write(on_duplicate=on and "last"),
                "Otherwise such a file is refused.",
            ),
            STRATEGIES[strategy].clears
            and check(
                "Accept empty files",
                write.allow_empty,
                lambda on: self._save_write(allow_empty=on),
                "A file without rows then clears rows.",
            ),
        ]
        fields = el(
            "div.grid",
            labelled(date_key),
            date_format_field(self),
            STRATEGIES[strategy].asks_on_overlap and labelled(overlap),
            switches,
        )
        return fold("Dates, overlaps and errors", "Date key, date format, and what may stop a file", fields)

    def _skips(self, settings: DatastreamSettings, fields: list[str]) -> Element:
        rules = {field: rule if rule == "empty" else list(rule) for field, rule in settings.skip.items()}

        def save(field: str, text: str | None) -> None:
            values = [line.strip() for line in (text or "").splitlines() if line.strip()]
            changed = {
                key: rule
                for key, rule in (rules | {field: values or "empty"}).items()
                if key != field or text is not None
            }
            self.state.save(self.name, {"skip": changed or ({} if settings.preset else None)})

        def row(field: str, rule: str | list[str]) -> Element:
            text, example = "" if rule == "empty" else "\n".join(rule), "is empty. Or list values, one on each line"
            box = text_box(
                f"Values of {field} to skip",
                text,
                partial(save, field),
                tag="textarea.grow",
                rows=1,
                placeholder=example,
            )
            remove = icon_button("close", f"Stop skipping by {field}", partial(save, field, None))
            return el("div.formula", el("span.target", field), box, remove)

        free = {"": "Skip rows by…"} | {field: field for field in fields if field not in rules}
        add = el("div", choice("Skip rows by", "", free, lambda field: save(field, "")))
        summary = (
            f"By {', '.join(rules)}" if rules else "Leave out rows in which a field is empty or has a certain value"
        )
        return fold("Skip rules", summary, [row(*rule) for rule in rules.items()], add)

    def _dry_run(self) -> None:
        self._preview = None
        changes = self.stream.process(dry_run=True)
        self._preview = self.version(), changes
        shell = self.state.command("process", self.name, dry_run=True)
        self.state.done("This is a preview: nothing was changed.", method(self.name, "process", dry_run=True), shell)

    def _changes(self) -> Child:
        """A preview holds only while the settings and the data stay as they were."""
        if not self._preview or self._preview[0] != self.version():
            return None
        changes = self._preview[1]
        hint = f"Processing {counted(len(changes.files), 'file')} would do this." if changes.files else None
        return el(
            "div", section("Preview", hint, preview(self.state, changes, self._dry_run)), data_reveal=str(id(changes))
        )

    def _process(self) -> None:
        changes = self.stream.process()
        undo = (
            self.state.link("To undo a file, delete it in Files", "Files", self.name, "link") if changes.files else None
        )
        text = f"Processed {counted(len(changes.files), 'file')}. {sizes(changes)}"
        self.state.done(text, method(self.name, "process"), self.state.command("process", self.name), undo)
        self._processed = self.state.confirmation

    def _out_of_date(self, stop: BundlekitError | None) -> Element:
        """Showing the rows would write the table, before its changes could be previewed."""
        if stop and not isinstance(stop, Question):
            return section("Table", None, self.state.problem(stop))
        text = "It is out of date, so its rows aren't shown."
        step = "Answer the question first." if stop else "Preview the changes, or process them."
        return section("Table", None, callout("info", el("p", f"{text} {step}")))

    def _table(self, settings: DatastreamSettings, waiting: int) -> Element:
        options: dict[str, Any] = {"table": True} if settings.bundle else {}

        def write(path: Path) -> None:
            self.stream.export(path, **options)

        def snippet(path: str) -> Snippet:
            return Snippet(
                method(self.name, "export", path, **options), self.state.command("export", self.name, path, **options)
            )

        lacking = f"It lacks {counted(waiting, 'file')} that must still be processed." if waiting else None
        rows = self._viewer.draw("table", self.stream.scan)
        content = section("Table", lacking, rows, actions=export_buttons(self.state, self.name, write, snippet))
        just_processed = self._processed is not None and self._processed is self.state.confirmation
        return el("div", content, data_reveal=str(id(self._processed)) if just_processed else None)
