"""One stored file as the settings see it, and how users name it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from pathlib import PurePath

from bundlekit.context.context import listed
from bundlekit.errors import BundlekitError, UsageError, closest
from bundlekit.files.batches import Slice
from bundlekit.files.conversions import (
    Conversion,
    TextConversion,
)
from bundlekit.reading import range_in_name
from bundlekit.store import BlobStore, Day, StoredFile
from bundlekit.values.days import MAX_RANGE_DAYS, Range, days_of
from bundlekit.values.frames import DAY

FileRef = int | str
"""A file's id, or its name where that is unique."""


@dataclass(eq=False)
class File:
    stored: StoredFile
    created_date: date
    live: bool
    rezoned: bool
    """Whether a connector asked for its days in another zone than the project has now."""
    conversion: Conversion | None = None
    problem: BundlekitError | None = None
    """Why the file's days can't be told. Without a problem, a live file has a conversion."""
    rank: int = 0

    @property
    def id(self) -> int:
        return self.stored.id

    @property
    def label(self) -> str:
        return self.stored.label

    @property
    def converter(self) -> Conversion:
        """The conversion of a file that is known to have one."""
        assert self.conversion is not None
        return self.conversion

    @property
    def as_fetched(self) -> bool:
        """Whether this is a bundle's file whose rows are used as they are."""
        return self.stored.fetched is not None and not isinstance(self.conversion, TextConversion)

    @property
    def keeps_fetched_days(self) -> bool:
        """Whether this is a bundle's file whose rows have the days that its members gave them."""
        return self.as_fetched or (self.conversion is not None and self.conversion.date_key == DAY)

    @cached_property
    def dated(self) -> bool:
        return self.conversion.dated if self.conversion else bool(self.stored.index or self.stored.fetched)

    @cached_property
    def days(self) -> dict[Day, int]:
        """Rows per day, before filters."""
        if self.keeps_fetched_days and self.stored.fetched:
            counts: Counter[Day] = Counter()
            for _, day, rows in self.stored.fetched.counts:
                counts[day] += rows
            return dict(counts)
        if self.dated and self.stored.index and not self.problem:
            return dict(self.stored.index.days)
        return {None: self.stored.rows} if self.stored.rows else {}

    @cached_property
    def used(self) -> Collection[Day]:
        """The days that have rows after filters and skip rules. Only the strategies that clear by them keep count."""
        counted = self.stored.used
        current = counted and self.conversion and counted.stamp == self.conversion.stamp
        return dict(counted.days) if counted and current else self.days

    @cached_property
    def range(self) -> Range:
        return self._range(self.days)

    @cached_property
    def reach(self) -> Range:
        """The range in which the file replaces rows. A skipped row of 1970 doesn't widen it."""
        return self.range if self.used is self.days else self._range(self.used)

    @property
    def replaces(self) -> Range:
        """The days that the file covers completely. In another zone, its first and last are only in part."""
        margin = timedelta(self.rezoned)
        return self.reach[0] + margin, self.reach[1] - margin

    def _range(self, held: Collection[Day]) -> Range:
        stored, days = self.stored, [day for day in held if day]
        found = (min(days), max(days)) if days else (stored.text and stored.text.titled) or range_in_name(stored.name)
        if stored.start and stored.end:
            return stored.start, stored.end
        if stored.start:
            return stored.start, max([stored.start, *days])
        if stored.end:
            return min([stored.end, *days]), stored.end
        if found and (days or (found[1] - found[0]).days <= MAX_RANGE_DAYS):
            return found
        return self.created_date, self.created_date

    @cached_property
    def holds(self) -> frozenset[date]:
        """The days that have rows. A file without a date key holds every day of its range."""
        if self.dated or not self.stored.rows:
            return frozenset(day for day in self.days if day)
        return frozenset(days_of(*self.range))

    def slice(self, days: Collection[Day] | None = None, replaced: frozenset[date] = frozenset()) -> Slice:
        stored = self.stored
        wanted = None if days is None or len(days) == len(self.days) else frozenset(days)
        width = len(
            self.converter.shape.columns if isinstance(self.converter, TextConversion) else self.converter.columns
        )
        row_bytes = max(16 * width, stored.size // max(1, stored.rows), 1)
        if self.as_fetched or not stored.text:
            return Slice(self.id, BlobStore.original(stored.hash), 0, stored.rows, row_bytes, wanted, replaced)
        fetched = (BlobStore.original(stored.hash), stored.fetched.date_key) if stored.fetched else None
        return Slice(self.id, stored.text.key, stored.text.offset, stored.rows, row_bytes, wanted, replaced, fetched)


def find_file(
    datastream: str, files: Sequence[StoredFile], reference: FileRef, prefer_deleted: bool = False
) -> StoredFile:
    """Find a file by id or name. Of namesakes, a lone one that is not deleted is meant (or is, for a restoration)."""
    text = str(reference)
    named = [file for file in files if text in (file.name, file.label)] if isinstance(reference, str) else []
    named = named or [file for file in files if str(file.id) == text]
    meant = [file for file in named if (file.status == "Deleted") == prefer_deleted] or named
    if len(meant) == 1:
        return meant[0]
    if meant:
        ids = listed(file.id for file in meant)
        raise UsageError(f"{datastream} has {len(meant)} files named {text!r}. Give the id of one: {ids}.", file=text)
    hint = closest(text, [file.label for file in files])
    raise UsageError(f"{datastream} has no file {text!r}.{hint} files() lists the ids and names.", file=text)


def natural(name: str) -> tuple[list[tuple[str, int]], str]:
    """Order names as people do: report.csv, report (2).csv, report (10).csv."""
    stem = PurePath(name.casefold()).stem
    return [(text, int(digits[:30] or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]*)", stem)], name


def label_for(name: str, id: int, taken: bool) -> str:
    return f"{name} #{id}" if taken else name
