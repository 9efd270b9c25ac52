"""Works out what a table must hold, and which of its parts differ from that."""

from collections.abc import Callable, Collection, Sequence
from datetime import date
from functools import cached_property, partial

from bundlekit.errors import BundlekitError, WriteError
from bundlekit.files.conversions import Column, Conversion
from bundlekit.files.file import File
from bundlekit.files.file_set import FileSet
from bundlekit.mapping import Rules
from bundlekit.merging.overlaps import without_continued
from bundlekit.merging.resolution import Resolution
from bundlekit.settings.fields import DATE_TEXT, DT_FILE, DT_ROW, FieldType
from bundlekit.store import Day, Inspection, Share, Table
from bundlekit.store.blobs import Area
from bundlekit.tables.inspecting import check_file, check_rows, inspect
from bundlekit.values.days import compact_day
from bundlekit.values.fingerprints import fingerprint


def part_of(file: int, day: Day) -> str:
    """Name the part of a table that is rewritten as one: a day, or a file that has no date key."""
    return compact_day(day) if day else f"file{file:09}"


def distinct_names(conversion: Conversion) -> dict[str, Column]:
    """Delta Lake loses values under names that differ in letter case only, as an unmapped bundle's can."""
    names: dict[str, tuple[str, Column]] = {}
    for column in conversion.columns:
        name, number = column.name, 1
        while name.casefold() in names:
            name = f"{column.name} ({(number := number + 1)})"
        names[name.casefold()] = (name, column)
    return dict(names.values())


class Plan:
    """The table that the Complete files give once `joining` have been added, where they aren't refused.

    A file that is Complete can't be refused: if the settings no longer fit it, the plan fails as a whole.
    """

    def __init__(
        self, feed: FileSet, table: Table, joining: Collection[File], again: Collection[File], area: Area
    ) -> None:
        self.feed, self.table, self._joining, self._again, self._area = feed, table, set(joining), set(again), area
        self._before = feed.state.table if feed.state else None
        self.stamp = fingerprint(feed.settings.write.model_dump(), feed.settings.overlap)
        self.refused: dict[File, BundlekitError] = {}
        self.inspections: dict[File, Inspection] = {}
        self._candidates = [file for file in feed.live if file in self._joining or file.stored.status == "Complete"]
        self.standing = self._settle()
        self.columns = self._columns()
        self.rewrites_all = (
            not self._in_step or self._before is None or [*self._before.columns.items()] != [*self.columns.items()]
        )
        if self.rewrites_all and self.standing.days is not None:
            self.standing = Resolution(feed, self.files)

    @property
    def files(self) -> list[File]:
        """The files that will be Complete."""
        return [file for file in self._candidates if file not in self.refused]

    @cached_property
    def shares(self) -> dict[File, dict[str, Share]]:
        """Each file's shares afterwards, without counts yet where they are new."""
        days = self.standing.days
        settled = None if days is None else {compact_day(day) for day in days}
        shares = {
            file: {}
            if settled is None
            else {part: share for part, share in file.stored.shares.items() if part not in settled}
            for file in self.feed.files
        }
        for file, days_kept in self.standing.kept.items():
            for day in days_kept:
                if (day or not file.dated) and self.standing.supplies(file, day):
                    part, stamp = part_of(file.id, day), self.standing.stamp(file, day)
                    old = file.stored.shares.get(part)
                    shares[file][part] = old if old and old.stamp == stamp else Share(stamp=stamp)
        return shares

    @cached_property
    def parts(self) -> set[str]:
        """The parts to write anew."""
        parts: set[str] = set()
        for file, new in self.shares.items():
            old = file.stored.shares
            if self.rewrites_all or file in self._again:
                parts.update(old, new)
            elif new != old:
                parts.update(part for part in old.keys() | new.keys() if old.get(part) is not new.get(part))
        return parts

    def wanted(self) -> dict[File, set[Day]]:
        """Return the days of the files that supply those parts."""
        return {
            file: {day for day in days if (part := part_of(file.id, day)) in self.parts and part in self.shares[file]}
            for file, days in self.standing.kept.items()
        }

    @cached_property
    def _in_step(self) -> bool:
        """Whether the table is as bundlekit last left it."""
        before = self._before
        return before is None or (self.table.version, self.table.marker) == (before.version, before.marker)

    def _settle(self) -> Resolution:
        """Refusing a file can bring back the ones that it would have replaced, so repeat until none is refused."""
        while True:
            refusals = len(self.refused)
            self._vet(without_continued(self.files, self.feed.files))
            if len(self.refused) > refusals:
                continue
            standing = Resolution(self.feed, self.files, self._touched_days())
            for file_id, error in standing.refusals.items():
                self._refuse(standing.files[file_id], error)
            for file, question in standing.clashes(last=self._joining):
                self._refuse(file, question)
            if len(self.refused) == refusals:
                return standing

    def _vet(self, files: Sequence[File]) -> None:
        wanted = {*files, *self.refused}
        self.inspections = {file: found for file, found in self.inspections.items() if file in wanted}
        new = [file for file in files if file not in self.inspections]
        fitting = [file for file in new if self._passes(file, partial(check_file, self.feed, file))]
        for file in fitting:
            if (stored := file.stored.inspection) and stored.stamp == file.converter.stamp and file not in self._again:
                self.inspections[file] = stored
        self.inspections |= inspect(self.feed, [file for file in fitting if file not in self.inspections], self._area)
        for file in fitting:
            self._passes(file, partial(check_rows, self.feed, file, self.inspections[file]))

    def _passes(self, file: File, check: Callable[[], None]) -> bool:
        try:
            check()
        except BundlekitError as error:
            self._refuse(file, error)
        return file not in self.refused

    def _refuse(self, file: File, error: BundlekitError) -> None:
        if file not in self._joining:
            raise error.amended("The table stays as it was.") from None
        self.refused[file] = error

    def _touched_days(self) -> set[date] | None:
        """Return the days whose rows can have changed, or None for all."""
        if not self._before or self._before.stamp != self.stamp or self.feed.settings.bundle:
            return None
        touched = []
        for file in self.feed.files:
            if file.stored.status != "Complete":
                touched += [file] if file in self._joining and file not in self.refused else []
            elif not file.live:
                index, inspection = file.stored.index, file.stored.inspection
                if not (index and inspection and index.stamp == inspection.stamp):
                    return None
                touched.append(file)
            elif self.inspections.get(file) is not file.stored.inspection:
                return None
        if any((file.stored.rows and not file.dated) or file.stored.origin == "snapshot" for file in touched):
            return None
        known = {day for file in self.feed.files for day in file.holds}
        ranges = {file.range for file in touched}
        within = {day for day in known if any(start <= day <= end for start, end in ranges)}
        return within.union(*(file.holds for file in touched))

    def _columns(self) -> dict[str, FieldType]:
        conversions = {file.converter: None for file in self.standing.suppliers}
        if not conversions and self._before:
            return self._before.columns
        found: dict[str, tuple[str, FieldType]] = {}
        for name, column in (pair for conversion in conversions for pair in distinct_names(conversion).items()):
            if found.setdefault(name.casefold(), (name, column.type))[1] != column.type:
                raise WriteError(
                    f"{self.feed.name}: its files give {name} two types, so they were fetched with other "
                    "settings. Fetch all days again, or delete the fetches that don't belong.",
                    datastream=self.feed.name,
                    field=name,
                )
        if not conversions:
            return blank_columns(self.feed.rules)
        dated = any(conversion.dated for conversion in conversions)
        return _with_added(dict(found.values()), dated=dated)


def blank_columns(rules: Rules) -> dict[str, FieldType]:
    """Return the columns of a table that has never had a row."""
    return _with_added(dict(rules.fields), dated=rules.has_date_key)


def _with_added(fields: dict[str, FieldType], *, dated: bool) -> dict[str, FieldType]:
    lineage: dict[str, FieldType] = {DT_FILE: "text", DT_ROW: "integer"}
    return {**fields, DATE_TEXT: "text", **lineage} if dated else fields | lineage
