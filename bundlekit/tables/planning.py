"""Works out which parts of a table differ from the rows that count."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bundlekit.bundling.days import day_in_bundle
from bundlekit.bundling.steps import OwnRules
from bundlekit.files.conversions import Column, Columns
from bundlekit.mapping import Rules
from bundlekit.merging.selection import Piece
from bundlekit.settings.fields import DATE_TEXT, DT_FILE, DT_ROW, FieldType
from bundlekit.store import Day, Part, Table, TableState
from bundlekit.values.days import compact_day
from bundlekit.values.fingerprints import fingerprint


def part_of(file: int, day: Day) -> str:
    """Name the part of a table that is rewritten as one: a day, or a file that has no date key."""
    return compact_day(day) if day else f"file{file:09}"


def distinct_names(columns: Columns) -> dict[str, Column]:
    """Delta Lake loses values under names that differ in letter case only, as an unmapped bundle's can."""
    names: dict[str, tuple[str, Column]] = {}
    for column in columns.all:
        name, number = column.name, 1
        while name.casefold() in names:
            name = f"{column.name} ({(number := number + 1)})"
        names[name.casefold()] = (name, column)
    return dict(names.values())


def table_columns(sources: Collection[Columns], *, dated: bool) -> dict[str, FieldType]:
    found: dict[str, tuple[str, FieldType]] = {}
    for name, column in (pair for columns in sources for pair in distinct_names(columns).items()):
        found.setdefault(name.casefold(), (name, column.type))
    lineage: dict[str, FieldType] = {DT_FILE: "text", DT_ROW: "integer"}
    return {**dict(found.values()), DATE_TEXT: "text", **lineage} if dated else dict(found.values()) | lineage


def blank_columns(rules: Rules) -> dict[str, FieldType]:
    """Return the columns of a table that has never had a row."""
    return table_columns([Columns.of_fields(dict(rules.fields))], dated=rules.has_date_key)


@dataclass(frozen=True, eq=False)
class Plan:
    """A table as it is, and the rows that it must hold."""

    table: Table
    before: TableState | None
    parts_before: dict[str, Part]
    pieces: Sequence[Piece]
    columns: dict[str, FieldType]
    again: Collection[int] = ()
    """The ids of the files whose parts are written anew in any case."""

    @cached_property
    def rewrites_all(self) -> bool:
        """Whether the table is new, has other columns, or isn't as bundlekit last left it."""
        before = self.before
        if before is None or (self.table.version, self.table.marker) != (before.version, before.marker):
            return True
        return [*before.columns.items()] != [*self.columns.items()]

    def has(self, part: str) -> bool:
        return part in self._fingerprints

    def fingerprint(self, part: str) -> str:
        return self._whole or self._fingerprints[part]

    @cached_property
    def changed(self) -> set[str]:
        """The parts to remove or to write anew."""
        old, new = self.parts_before, self._fingerprints
        if self.rewrites_all:
            return {*old, *new}
        if self._whole:
            return {*old, *new} if self.again or {part.fingerprint for part in old.values()} != {self._whole} else set()
        forced = {name for name, part in old.items() if any(id in self.again for id, _, _ in part.counts)}
        return forced | {
            name for name in old.keys() | new.keys() if name not in old or old[name].fingerprint != new.get(name)
        }

    def wanted(self) -> list[Piece]:
        """Return the rows of the changed parts."""
        days: defaultdict[Piece, set[Day]] = defaultdict(set)
        for part in self.changed.intersection(self._supplies):
            for piece, day in self._supplies[part]:
                days[piece].add(day)
        return [replace(piece, days=frozenset(days[piece])) for piece in self.pieces if piece in days]

    @cached_property
    def _supplies(self) -> dict[str, list[tuple[Piece, Day]]]:
        supplies: defaultdict[str, list[tuple[Piece, Day]]] = defaultdict(list)
        for piece in self.pieces:
            for day in (day for day in piece.days if piece.rows(day)):
                supplies[part_of(piece.file.id, day_in_bundle(piece, day) if piece.steps else day)].append((piece, day))
        return supplies

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        texts = {part: " ".join(piece.fingerprint(day) for piece, day in own) for part, own in self._supplies.items()}
        return {part: text if len(text) < 32 else fingerprint(text) for part, text in texts.items()}

    @cached_property
    def _whole(self) -> str | None:
        """One fingerprint for all parts, if a bundle's own date key can move any row to any day."""
        moves = any(
            isinstance(step, OwnRules) and step.has_own_days for piece in self.pieces for step in piece.steps[-2:]
        )
        return fingerprint(sorted(self._fingerprints.items())) if moves else None
