"""Which column or formula fills which field."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Final, get_args

from bundlekit.files.preview import FileDetails
from bundlekit.guidance.drafts import Draft
from bundlekit.guidance.overview import field_matrix, sample_values
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, Element, button, choice, el, icon, labelled, text_box
from bundlekit.panels.pages.formulas import FormulaEditors
from bundlekit.panels.pages.mapping_test_view import TESTED_ROWS, MappingTestView
from bundlekit.panels.pages.next_step import NextStep
from bundlekit.panels.parts import callout, conflict, empty, fold, pill, section, table
from bundlekit.panels.snippets import call, method
from bundlekit.panels.state import PanelState, StreamPage
from bundlekit.proposals import Suggestion
from bundlekit.settings.fields import FieldType

_MOST_COLUMNS: Final = 100
_MOST_FILES: Final = 200


class MappingPage(StreamPage):
    title = "Mapping"

    def __init__(self, state: PanelState, name: str) -> None:
        super().__init__(state, name)
        self._file: int | None = None
        self._draft: Draft | None = None
        self._test_view: MappingTestView | None = None
        self._editors = FormulaEditors()
        self._search, self._new_field, self._new_type = "", "", "text"

    def draw(self) -> Child:
        settings = self.project.settings
        if bundle := settings.datastreams[self.name].bundle:
            hint = "A bundle takes its fields from its members. Where one has a gap, its rows are empty in that field."
            return section("Fields by datastream", hint, self._matrix(bundle.datastreams))
        labels = self.file_labels()
        if not labels:
            text = f"A mapping starts from a file's columns, and {self.name} has no file yet."
            return empty(
                "columns", "Add a file first", text, self.state.link("Go to Source", "Source", style="primary")
            )
        self._file = self._file if self._file in labels else None
        file = self.details(self._file)
        draft, editors = self._current(file), self._editors
        editors.draft, editors.faults = draft, draft.faults()
        editors.fields = {field: field for field in settings.field_types}
        stale = draft.is_stale()
        homes = {name: one.bundle for name, one in settings.datastreams.items() if one.bundle}
        return [
            self._toolbar(draft, labels, file, stale),
            stale and conflict(self._discard),
            self._test_view is not None and self._result(self._test_view),
            self._columns(draft, file),
            editors.formulas(),
            editors.filters(),
            editors.iterations(),
            el(
                "div",
                self._field_form(),
                editors.reference(),
                [
                    fold(f"Fields in {name}", "What each member fills, and the gaps", self._matrix(bundle.datastreams))
                    for name, bundle in homes.items()
                    if self.name in bundle.datastreams
                ],
            ),
        ]

    def _current(self, file: FileDetails) -> Draft:
        """Return the draft to edit. One with unsaved changes is kept; any other follows the project file."""
        draft = self._draft
        if draft is None or (not draft.changes() and (draft.is_stale() or draft.shape != file.shape)):
            draft = self._draft = Draft(self.stream, file.shape)
        draft.shape = file.shape
        return draft

    def _toolbar(self, draft: Draft, labels: dict[int, str], file: FileDetails, stale: bool) -> Element:
        options = {str(number): label for number, label in islice(reversed(labels.items()), _MOST_FILES)}
        files = choice("File", file.stored and file.stored.id, options, self._choose_file)
        changed, faults = bool(draft.changes()), len(self._editors.faults)
        badge = pill(counted(faults, "fault"), "bad") if faults else changed and pill("Not saved", "warn")
        return el(
            "div.toolbar",
            el("label.row.shrink", el("span.muted", "File"), files),
            el("div.grow"),
            badge,
            changed and button("Discard", self._discard, "quiet"),
            button("Test mapping", partial(self._test, draft)),
            button("Save mapping", partial(self._save, draft), "primary" if changed else "", disabled=stale),
        )

    def _choose_file(self, number: str) -> None:
        self._file, self._test_view = int(number), None

    def _discard(self) -> None:
        self._draft = self._test_view = None

    def _test(self, draft: Draft) -> None:
        file, self._test_view = self.details(self._file), None
        reference = file.stored.id if file.stored else None
        options = {**({"limit": TESTED_ROWS} if file.rows > TESTED_ROWS else {}), **draft.changes()}
        self._test_view = MappingTestView(self.state, self.stream.test_mapping(reference, **options))
        self.state.done(self._test_view.summary, method(self.name, "test_mapping", reference, **options))

    def _save(self, draft: Draft) -> None:
        if changes := draft.changes():
            draft.check()
            self.state.save(self.name, changes)
            self.state.offer_next(NextStep(self.state).link())
        self._draft = None

    def _result(self, test_view: MappingTestView) -> Element:
        close = button("Close", partial(setattr, self, "_test_view", None), "quiet")
        return el(
            "div",
            section("Test", "Nothing was stored.", test_view.draw(), actions=close),
            data_reveal=str(id(test_view)),
        )

    def _columns(self, draft: Draft, file: FileDetails) -> Element:
        key = self.name, self._file
        suggestion = self.state.cached(("suggestion", key), partial(self.stream.suggest_mapping, self._file))
        samples = self.state.cached(("samples", key), partial(sample_values, file))
        proposed, fields = draft.open_proposals(suggestion), draft.column_fields()
        named = draft.named_columns()
        chips = {
            at: button(
                field,
                partial(draft.assign, at, field),
                "small.suggested",
                symbol="plus",
                title=suggestion.reasons[field],
            )
            for field, source in proposed.items()
            if (at := file.shape.find(source)) is not None
        }
        wanted = [(at, name) for at, name in enumerate(file.columns) if self._search.casefold() in name.casefold()]
        rows: list[list[Child]] = [
            [
                el("span.muted", str(at + 1)),
                el("strong", name),
                el("span.samples", (el("span", value, title=value) for value in samples[at])),
                [
                    el("div.row", self._field_cell(draft, at, fields.get(at), at in named), chips.get(at)),
                    at in fields and self._editors.fault(("mapping", fields[at])),
                ],
            ]
            for at, name in wanted[:_MOST_COLUMNS]
        ]
        many = len(file.columns) > 25
        search = many and text_box(
            "Search the columns", self._search, self.setter("_search"), live=True, placeholder="Search"
        )
        preset = self.stream.settings.preset
        return section(
            "Columns",
            f"The preset {preset} fills these in. What you change wins."
            if preset
            else "Choose the field that each fills.",
            self._offer(draft, suggestion, proposed),
            not draft.mapping.keys() & {"amount", "cost"} and self._open_points(suggestion),
            table(["#", "Column", "Sample values", "Field"], rows, [0], "columns"),
            len(wanted) > _MOST_COLUMNS
            and el("p.muted", f"{len(wanted) - _MOST_COLUMNS:,} more. Search to find them."),
            actions=search,
        )

    def _field_cell(self, draft: Draft, at: int, field: str | None, named: bool) -> Element:
        options = {"": "In a formula" if named else "Not used", **self._editors.fields}
        return choice(
            f"Field of {draft.shape.columns[at]}", field, options, partial(draft.assign, at), data_unset=not field
        )

    def _offer(self, draft: Draft, suggestion: Suggestion, proposed: dict[str, str]) -> Child:
        if suggestion.preset and not draft.mapping:
            use = button("Use the preset", partial(self._use_preset, suggestion.preset), "primary")
            return callout("info", el("p", f"The preset {suggestion.preset} fits this file."), actions=use)
        if not proposed:
            return None
        label = "Accept all" if draft.changes() else "Accept all and save"
        accept = button(label, partial(self._accept, draft, suggestion, proposed), "" if draft.mapping else "primary")
        computed = [field for field, source in proposed.items() if draft.shape.find(source) is None]
        reasons = [el("p.muted", f"{field}: {suggestion.reasons[field]}") for field in computed]
        heading = el("strong", f"{counted(len(proposed), 'suggestion')}: "), ", ".join(proposed)
        return callout("info", el("p", heading), reasons, actions=accept)

    def _open_points(self, suggestion: Suggestion) -> Child:
        questions = [self.state.problem(each.amended(datastream=self.name)) for each in suggestion.questions]
        return [suggestion.caveat and el("p.muted", suggestion.caveat), questions]

    def _accept(self, draft: Draft, suggestion: Suggestion, proposed: dict[str, str]) -> None:
        untouched = not draft.changes()
        draft.accept(suggestion, proposed)
        if untouched:
            self._save(draft)

    def _use_preset(self, preset: str) -> None:
        self.state.save(self.name, {"preset": preset})
        self._discard()

    def _field_form(self) -> Element:
        name = text_box("Name of the field", self._new_field, self.setter("_new_field"), enter=self._add_field)
        kinds = choice("Type", self._new_type, {kind: kind for kind in get_args(FieldType)}, self.setter("_new_type"))
        form = el("div.row.form", labelled(name), labelled(kinds), button("Add the field", self._add_field))
        own = ", ".join(self.project.settings.fields)
        return fold("New field", f"Your own so far: {own}" if own else "For a column that no built-in field fits", form)

    def _add_field(self) -> None:
        name = self._new_field.strip()
        change = {f"fields.{name}": self._new_type}
        self.state.edit(lambda: self.project.configure(**change))
        self.state.done(f"The project now has the field {name}.", call("project.configure", **change))
        self._new_field = ""

    def _matrix(self, members: Sequence[str]) -> Element:
        def cell(source: str | None) -> Element:
            return (
                el("span.filled", icon("check"), el("span.long", source, title=source))
                if source
                else pill("Gap", "warn")
            )

        matrix = self.state.cached(("matrix", *members), lambda: field_matrix(self.project, members))
        head = [self.state.link(name, "Mapping", name, "link", aria_label=f"Map {name}") for name in members]
        rows = ([el("strong", field), *map(cell, sources.values())] for field, sources in matrix.items())
        return (
            table(["Field", *head], rows, style="matrix") if matrix else el("p.blank", "No member has a mapping yet.")
        )
