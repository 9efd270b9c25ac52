"""Fit a preset to a file's header, and find the preset that a header belongs to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

from bundlekit.mapping import is_formula, with_choices_made
from bundlekit.presets.files import BUILT_IN, Preset, find_preset, load, preset_files
from bundlekit.reading import Shape
from bundlekit.settings.models import DatastreamSettings, Iteration, ProofSettings, choices
from bundlekit.values.numbers import CURRENCY_CODES

PLAIN_SETTINGS: Final = ("datasource", "timezone", "header", "date_key", "period", "identity", "skip", "write")
"""The keys that go from a preset to a datastream as they are."""

CURRENCY: Final = "{currency}"
_CODE: Final = re.compile(r"(?<=\()[A-Z]{3}(?=\))")
_TEXT_OR_COLUMN: Final = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`((?:[^`]|``)+)`""")


def with_preset(
    stream: DatastreamSettings, folder: Path, shape: Shape | None = None, *, legacy: bool = False
) -> DatastreamSettings:
    """Return `stream` with its preset filled in, for a file of this shape or else with every field.

    The datastream's own keys win, in `mapping`, `read` and `proof` key by key. A field mapped to "" is left out.
    With a shape, each list of columns in a mapping is replaced by the one that the file has.
    """
    if stream.preset is not None:
        stream = _filled(stream, find_preset(stream.preset, folder, legacy=legacy), shape)
    return with_choices_made(stream, shape) if shape else stream


def _filled(stream: DatastreamSettings, preset: Preset, shape: Shape | None) -> DatastreamSettings:
    header = Header(preset, shape)
    filled: dict[str, Any] = {key: getattr(preset, key) for key in PLAIN_SETTINGS if key in preset.model_fields_set}
    filled["filters"] = tuple(filter(None, (header.choose(each, formulas=True) for each in preset.filters)))
    filled["iterations"] = tuple(filter(None, map(header.iteration, preset.iterations)))
    filled = {key: value for key, value in filled.items() if key not in stream.model_fields_set}
    mapping = header.mapping(preset.mapping) | stream.mapping
    filled["mapping"] = {field: source for field, source in mapping.items() if source}
    filled["read"] = preset.read.model_copy(update=stream.read.model_dump(exclude_none=True))
    filled["proof"] = header.proof(preset.proof).model_copy(update=stream.proof.model_dump(exclude_unset=True))
    return stream.model_copy(update=filled)


def recognise(shape: Shape, folder: Path) -> str | None:
    """Return the preset whose `recognise` columns the header has: an own one first, then the one that lists most."""
    ranks = {}
    for name, path in preset_files(folder).items():
        marks = load(path).recognise
        if marks and all(first_column(shape, names) for names in marks):
            ranks[name] = (path.parent != BUILT_IN, len(marks))
    return max(ranks, key=ranks.__getitem__, default=None)


def first_column(shape: Shape, names: Iterable[str]) -> str | None:
    """Return the header's spelling of the first of these names that it has."""
    for name in names:
        spellings = [name.replace(CURRENCY, code) for code in _currencies(shape)] if CURRENCY in name else [name]
        found = [position for position in map(shape.find, spellings) if position is not None]
        # With both `Cost (EUR)` and `Cost (USD)`, either would be only a part of the cost.
        if len(found) == 1:
            return shape.columns[found[0]]
    return None


def currency_in(column: str) -> str | None:
    """Return the ISO 4217 code that a name such as `Amount spent (EUR)` holds."""
    return next((code for code in _CODE.findall(column.upper()) if code in CURRENCY_CODES), None)


def quoted(column: str) -> str:
    """Return a column's name as a formula spells it."""
    return "`" + column.replace("`", "``") + "`"


def _currencies(shape: Shape) -> set[str]:
    return set(filter(None, map(currency_in, shape.columns)))


class Header:
    """Rewrites a preset's columns and formulas in one file's names. No shape means every column, and euros."""

    def __init__(self, preset: Preset, shape: Shape | None) -> None:
        self._shape = shape
        self._other_names = preset.required | preset.optional
        self._optional = {*preset.optional, CURRENCY}
        found = filter(None, map(self._find, self._other_names)) if shape else ()
        self._currency = next(filter(None, map(currency_in, found)), None) if shape else "EUR"

    def mapping(self, fields: Mapping[str, Sequence[str]]) -> dict[str, str]:
        return {field: source for field, sources in fields.items() if (source := self.choose(sources))}

    def iteration(self, iteration: Iteration) -> Iteration | None:
        when = iteration.when and self.choose([iteration.when], formulas=True)
        if iteration.when and not when:
            return None
        mapping = self.mapping({field: choices(source) for field, source in iteration.mapping.items()})
        return iteration.model_copy(update={"when": when, "mapping": mapping})

    def proof(self, proof: ProofSettings) -> ProofSettings:
        found = {key: tuple(filter(None, map(self._find, getattr(proof, key)))) for key in ("balance", "net")}
        return proof.model_copy(update={key: names for key, names in found.items() if getattr(proof, key) != ("",)})

    def choose(self, sources: Sequence[str], *, formulas: bool = False) -> str | None:
        """Return the first choice that fits the file, in the file's names.

        If none fits, one that lacks a required column is returned all the same, so that the mapper names the column.
        A last choice of "" leaves the field out instead.
        """
        unfit = None
        for source in sources:
            if not source:
                return None
            formula = formulas or is_formula(source)
            columns = self._columns_of(source) if formula else {source}
            lacking = {column for column in columns if self._find(column) is None}
            spelled = self._spell_formula(source) if formula else self._find(source) or source
            if lacking - self._optional:
                unfit = unfit or spelled
            elif not lacking or lacking < columns:
                return spelled
        return unfit

    def _find(self, column: str) -> str | None:
        if column == CURRENCY:
            return self._currency
        if self._shape is None:
            return column.replace(CURRENCY, "EUR")
        return first_column(self._shape, (column, *self._other_names.get(column, ())))

    @staticmethod
    def _columns_of(formula: str) -> set[str]:
        columns = {name.replace("``", "`") for name in _TEXT_OR_COLUMN.findall(formula) if name}
        return columns | {CURRENCY} if f"'{CURRENCY}'" in formula else columns

    def _spell_formula(self, formula: str) -> str:
        def spell(match: re.Match[str]) -> str:
            if match[0] == f"'{CURRENCY}'":
                return f"'{self._currency}'" if self._currency else "NULL"
            if match[1] is None:
                return match[0]
            column = match[1].replace("``", "`")
            found = self._find(column)
            return "NULL" if found is None and column in self._optional else quoted(found or column)

        return _TEXT_OR_COLUMN.sub(spell, formula)
