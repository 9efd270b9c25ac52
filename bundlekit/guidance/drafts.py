"""A datastream's mapping, filters and iterations while they are being edited."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Final

from bundlekit.datastream import Datastream
from bundlekit.errors import BundlekitError, MappingError, closest
from bundlekit.formulas import FUNCTIONS, Function
from bundlekit.guidance.wording import for_a_panel
from bundlekit.mapping import Rules, check_formula, check_rules, is_formula
from bundlekit.presets import with_preset
from bundlekit.presets.fitting import quoted
from bundlekit.proposals import Suggestion
from bundlekit.reading import Shape
from bundlekit.settings.fields import FieldType
from bundlekit.settings.models import DatastreamSettings, Iteration, first_choices

Place = tuple[str | int, ...]
"""The path of a setting under its datastream, such as ("mapping", "cost") or ("filters", 0)."""

_EDITED: Final = {"preset", "mapping", "filters", "iterations"}
_QUOTED: Final = re.compile(r"""'[^']*'?|"[^"]*"?|`[^`]*`?""")
_WORD: Final = re.compile(
    r"""'[^']*'|"[^"]*"|`(?P<name>(?:[^`]|``)+)`|__column(?P<number>\d{1,5})__|\w+\(|(?P<bare>\w+)"""
)
_BRACKET: Final = re.compile(r"(?<!\w)(\w*)\s*\(|\)")


class Draft:
    """Unsaved edits. They start as the mapping in force for a file's header, with the preset filled in."""

    def __init__(self, stream: Datastream, shape: Shape) -> None:
        self.name, self.shape, self._project = stream.name, shape, stream.project
        self._written = self._project.settings.datastreams[self.name]
        preset, folder = stream.settings.preset, self._project.folder
        self._saved = with_preset(self._written.model_copy(update={"preset": preset}), folder, shape)
        self._from_preset = with_preset(DatastreamSettings(preset=preset), folder, shape).mapping
        self.mapping = first_choices(self._saved.mapping)
        self.filters = list(self._saved.filters)
        self._beside: dict[str, Any] = {}
        self.iterations = [iteration.model_dump() for iteration in self._saved.iterations]

    def is_stale(self) -> bool:
        """Tell whether the project file has other values for what this draft would save."""
        now = self._project.settings.datastreams[self.name]
        return now.model_dump(include=_EDITED, exclude_unset=True) != self._written.model_dump(
            include=_EDITED, exclude_unset=True
        )

    def changes(self) -> dict[str, Any]:
        """Return the keywords for `configure` or `test_mapping`. Under a preset, only what differs from it is saved."""
        saved, changes = self._saved, dict(self._beside)
        nothing: list[Any] | None = [] if saved.preset else None
        if self.mapping != saved.mapping:
            preset, own = self._from_preset, self._written.mapping
            kept = {field: text for field, text in self.mapping.items() if text != preset.get(field) or field in own}
            gone = [*preset, *(field for field, text in own.items() if not text)] if saved.preset else []
            # A list of columns stays whole unless its field was edited.
            lists = {field: own[field] for field in kept if field in own and kept[field] == saved.mapping.get(field)}
            changes["mapping"] = {**kept, **lists} | {field: "" for field in gone if field not in self.mapping} or None
        if self._filters() != saved.filters:
            changes["filters"] = list(self._filters()) or nothing
        if self._iterations() != saved.iterations:
            changes["iterations"] = [one.model_dump(exclude_defaults=True) for one in self._iterations()] or nothing
        # A connector's own preset applies only while the datastream has no mapping, so it must now be named.
        return changes | {"preset": saved.preset} if changes and saved.preset != self._written.preset else changes

    def column_fields(self) -> dict[int, str]:
        """Return for each column, by position, the first field that it fills as it stands."""
        found: dict[int, str] = {}
        for field, source in self.mapping.items():
            if not is_formula(source) and (position := self.shape.find(source)) is not None:
                found.setdefault(position, field)
        return found

    def named_columns(self) -> set[int]:
        """Return the positions of the columns that formulas and conditions name."""
        named = (word for _, source, _, _ in self._sources({}) if is_formula(source) for word in _WORD.finditer(source))
        found = (
            int(word["number"]) - 1
            if word["number"]
            else self.shape.find((word["name"] or word["bare"] or "").replace("``", "`"))
            for word in named
        )
        return {position for position in found if position is not None}

    def assign(self, position: int, field: str | None) -> None:
        """Let a column fill a field, in place of the one that it filled."""
        self.mapping.pop(self.column_fields().get(position, ""), None)
        if field:
            column = self.shape.columns[position]
            self.mapping[field] = f"={quoted(column)}" if is_formula(column) else column

    def open_proposals(self, suggestion: Suggestion) -> dict[str, str]:
        """Return what is proposed for fields that are empty, from columns that are unused. A preset goes as a whole."""
        used = self.column_fields()
        proposals = {} if suggestion.preset else suggestion.mapping
        return {
            field: source
            for field, source in proposals.items()
            if field not in self.mapping and self.shape.find(source) not in used
        }

    def accept(self, suggestion: Suggestion, fields: Mapping[str, str]) -> None:
        """Take some proposed fields. The amount brings its filters and other settings, or the note that it is open."""
        if "amount" not in self.mapping:
            self._beside = dict(suggestion.other_settings)
            self.filters += [each for each in self._beside.pop("filters", ()) if each not in self.filters]
        self.mapping.update(fields)

    def in_minor_units(self, field: str, *, already: bool) -> None:
        """Turn the bare column of an amount into a formula. Without a mapped currency, it names euros."""
        column = as_formula(self.mapping[field])
        currency = as_formula(self.mapping.get("currency", "='EUR'"))
        self.mapping[field] = f"=CAST({column} AS SIGNED)" if already else f"=TO_MINOR_UNITS({column}, {currency})"

    def faults(self) -> dict[Place, str]:
        """Return what is wrong, in itself or for the file's header."""
        parts = {"mapping": self.mapping, "filters": tuple(self.filters), "iterations": self._iterations()}
        rules = Rules.of(self.name, self._saved.model_copy(update=parts), self._project.settings)
        faults = dict(check_rules(rules))
        for place, source, kind, each in self._sources(rules.fields):
            if fault := self._fault(source, kind, each):
                faults[place] = fault
        blank = {("filters", at) for at, text in enumerate(self.filters) if not text.strip()}
        return {place: fault for place, fault in faults.items() if place not in blank}

    def check(self) -> None:
        """Raise the first fault, if there is one."""
        for place, fault in self.faults().items():
            where = " ".join(str(step + 1) if isinstance(step, int) else step for step in place)
            raise MappingError(f"Nothing was saved. In {where}: {fault}", datastream=self.name)

    def _filters(self) -> tuple[str, ...]:
        return tuple(text for text in self.filters if text.strip())

    def _iterations(self) -> tuple[Iteration, ...]:
        return tuple(Iteration(**{key: value for key, value in one.items() if value}) for one in self.iterations)

    def _sources(self, kinds: Mapping[str, FieldType]) -> Iterator[tuple[Place, str, FieldType | None, str | None]]:
        iterations = self._iterations()
        array = next((one.for_each for one in iterations if one.for_each), None)
        yield from ((("mapping", field), source, kinds.get(field), array) for field, source in self.mapping.items())
        yield from ((("filters", at), _condition(text), "boolean", None) for at, text in enumerate(self.filters))
        for at, one in enumerate(iterations):
            if one.when:
                yield ("iterations", at, "when"), _condition(one.when), "boolean", one.for_each
            for field, source in first_choices(one.mapping).items():
                yield ("iterations", at, "mapping", field), source, kinds.get(field), one.for_each

    def _fault(self, source: str, kind: FieldType | None, for_each: str | None) -> str | None:
        if source.strip() == "=":
            return "Write a formula, or remove this one."
        if not is_formula(source):
            if self.shape.find(source) is not None or (for_each and source.startswith("item")):
                return None
            return f"This file has no column {source!r}.{closest(source, self.shape.columns)}"
        try:
            check_formula(source, self.shape, kind, for_each)
        except BundlekitError as error:
            return for_a_panel(error)
        return None


def _condition(text: str) -> str:
    return text if is_formula(text) else f"={text}"


def as_formula(source: str) -> str:
    """Return a column or formula as the text of a formula, without its equals sign."""
    return source.lstrip().removeprefix("=") if is_formula(source) else quoted(source)


def functions_for(typed: str) -> list[Function]:
    """Return the functions that the last word may become, or else the one whose bracket is open or closed last."""
    code = _QUOTED.sub("''", typed).upper()
    word = re.search(r"(?<!\w)\w{2,}$", code)
    if word and (fitting := [one for name, one in sorted(FUNCTIONS.items()) if name.startswith(word[0])]):
        return fitting[:4]
    opened, closed = [], ""
    for bracket in _BRACKET.finditer(code):
        if bracket[0] != ")":
            opened.append(bracket[1])
        else:
            with suppress(IndexError):
                closed = opened.pop()
    return [FUNCTIONS[name] for name in (*reversed(opened), closed) if name in FUNCTIONS][:1]
