"""The editors of a mapping's formulas, filters and iterations, with their faults and the help on functions."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Final

from bundlekit.formulas import FUNCTIONS, Function
from bundlekit.guidance.drafts import Draft, Place, as_formula, functions_for
from bundlekit.mapping import is_formula
from bundlekit.panels.elements import Child, Element, Handler, button, choice, el, icon_button, labelled, text_box
from bundlekit.panels.parts import fold, section
from bundlekit.settings.fields import MINOR_UNIT_FIELDS

_SHOWN_FUNCTIONS: Final = 8


class FormulaEditors:
    """`draft`, `faults` and `fields` are those of the page that is being drawn."""

    draft: Draft
    faults: Mapping[Place, str]
    fields: Mapping[str, str]

    def __init__(self) -> None:
        self._typing: Place | None = None
        self._search = ""

    def formulas(self) -> Element:
        draft = self.draft
        direct = set(draft.column_fields().values())
        rows = [self._mapping_row(draft.mapping, ("mapping",), field) for field in draft.mapping if field not in direct]
        hint = "A field can be computed. Name a column in `backticks`, or by its number as __column1__."
        whole = self.faults.get(("mapping",))
        add = self._adder("Add a formula for…", draft.mapping, ("mapping",))
        return section("Formulas", hint, whole and el("p.fault", whole), rows, actions=add)

    def filters(self) -> Element:
        filters = self.draft.filters
        rows = [
            el(
                "div.formula",
                self._box(
                    f"Filter {at + 1}", text, ("filters", at), partial(filters.__setitem__, at), "Status = 'Completed'"
                ),
                icon_button("close", f"Remove filter {at + 1}", partial(filters.pop, at)),
            )
            for at, text in enumerate(filters)
        ]
        add = button("Add a filter", self._add_filter, symbol="plus")
        return section("Filters", "A row is used only if it meets all of them.", rows, actions=add)

    def iterations(self) -> Element:
        iterations = self.draft.iterations
        new: dict[str, Any] = {"when": None, "for_each": None, "ledger_account": None, "mapping": {}}
        add = button("Add an iteration", partial(iterations.append, new), symbol="plus")
        hint = "Each makes an output row from a row of the file, such as one for the sale and one for its fee."
        cards = [self._iteration(at, one) for at, one in enumerate(iterations)]
        whole = self.faults.get(("iterations",))
        return section("Iterations", hint, whole and el("p.fault", whole), cards, actions=add)

    def reference(self) -> Element:
        text = self._search.strip().casefold()
        found = [one for _, one in sorted(FUNCTIONS.items()) if text in f"{one.name} {one.help}".casefold()]
        found.sort(key=lambda one: text not in one.name.casefold())
        box = text_box(
            "Search the functions", self._search, partial(setattr, self, "_search"), live=True, placeholder="Search"
        )
        rest = len(found) > _SHOWN_FUNCTIONS and el(
            "p.muted", f"{len(found) - _SHOWN_FUNCTIONS} more. Search to find them."
        )
        listed = [_help(one) for one in found[:_SHOWN_FUNCTIONS]] or el("p.blank", "No function fits that.")
        return fold("Function help", f"{len(FUNCTIONS)} functions, each with an example", box, listed, rest)

    def fault(self, place: Place) -> Child:
        """Show a setting's fault. If an amount is a plain column, offer both ways to make minor units of it."""
        field, message = str(place[-1]), self.faults.get(place)
        source = self.draft.mapping.get(field, "") if place[0] == "mapping" else ""
        if (
            message
            and field in MINOR_UNIT_FIELDS
            and not is_formula(source)
            and self.draft.shape.find(source) is not None
        ):
            mend = partial(self.draft.in_minor_units, field)
            answers = (
                button("Whole units: 12.50", partial(mend, already=False), "small"),
                button("Cents: 1250", partial(mend, already=True), "small"),
            )
            return el("div.row", el("p.fault", "How is this amount written?"), answers)
        return message and el("p.fault", message, role="alert")

    def _add_filter(self) -> None:
        self._typing = ("filters", len(self.draft.filters))
        self.draft.filters.append("")

    def _adder(self, label: str, mapping: dict[str, str], under: Place) -> Element:
        def add(field: str) -> None:
            self._typing = (*under, field)
            mapping[field] = f"={as_formula(self.draft.mapping[field])}" if field in self.draft.mapping else "="

        direct = self.draft.column_fields().values() if mapping is self.draft.mapping else ()
        free = {field: title for field, title in self.fields.items() if field not in mapping or field in direct}
        return choice(label, "", {"": label} | free, add)

    def _mapping_row(self, mapping: dict[str, str], under: Place, field: str) -> Element:
        label = f"Formula for {field}" + (f" in iteration {int(under[1]) + 1}" if under[1:] else "")
        source = mapping[field]
        text = source if source.startswith("item.") else as_formula(source)
        box = self._box(
            label, text, (*under, field), lambda typed: mapping.update({field: f"={typed.removeprefix('=')}"})
        )
        remove = icon_button("close", f"Remove the {label.lower()}", partial(mapping.pop, field))
        return el("div.formula", el("span.target", field, el("span.muted", " =")), box, remove)

    def _box(self, label: str, text: str, place: Place, store: Handler, example: str | None = None) -> Element:
        def change(typed: str) -> None:
            self._typing = place
            store(typed)

        here = self._typing == place
        invalid = str(place in self.faults).lower()
        box = text_box(
            label,
            text,
            change,
            live=True,
            tag="textarea.mono",
            rows=1,
            placeholder=example,
            aria_invalid=invalid,
            data_focus=here,
        )
        return el("div.grow.stack.tight", box, self.fault(place), here and [_help(one) for one in functions_for(text)])

    def _iteration(self, at: int, iteration: dict[str, Any]) -> Element:
        number, under = at + 1, ("iterations", at, "mapping")

        def plain(name: str, key: str, placeholder: str) -> Element:
            store = partial(iteration.__setitem__, key)
            return labelled(text_box(name, iteration[key], store, placeholder=placeholder))

        remove = icon_button("close", f"Remove iteration {number}", partial(self.draft.iterations.pop, at))
        store = partial(iteration.__setitem__, "when")
        when = self._box(
            f"Condition of iteration {number}", iteration["when"] or "", ("iterations", at, "when"), store, "Always"
        )
        settings = (
            plain("Ledger account", "ledger_account", "None"),
            plain("For each element of", "for_each", "No array"),
        )
        return el(
            "div.card.stack.tight",
            el(
                "div.row.form",
                settings,
                el("div.grow"),
                self._adder("Set a field here…", iteration["mapping"], under),
                remove,
            ),
            el("div.formula", el("span.target", "when"), when),
            [self._mapping_row(iteration["mapping"], under, field) for field in iteration["mapping"]],
            self.fault(("iterations", at)),
            role="group",
            aria_label=f"Iteration {number}",
        )


def _help(function: Function) -> Element:
    example = el("p.muted", el("code", function.example), " gives ", el("code", function.result))
    return el("div.help", el("code.signature", function.signature), el("p", function.help), example)
