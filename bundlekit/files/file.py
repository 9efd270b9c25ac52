"""One stored file as the settings see it, and how users name it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Final, TypeVar
from zoneinfo import ZoneInfo

from bundlekit.errors import BundlekitError, Remedy, UsageError, closest
from bundlekit.files.batches import Slice
from bundlekit.files.conversions import Conversion
from bundlekit.output.display import listed
from bundlekit.reading import range_in_name
from bundlekit.reading.doubts import TOTAL
from bundlekit.store import Account, Day, DayCount, Fetch, SavedAnswer, StoredFile, Typed
from bundlekit.values.days import MAX_RANGE_DAYS, Range, days_of

FileRef = int | str
"""A file's id, or its name where that is unique."""

Named = TypeVar("Named", bound=StoredFile | Fetch)
_NO_ACCOUNT: Final = Account()


@dataclass(frozen=True, eq=False)
class TypedRows:
    """A file's stored rows under one conversion."""

    conversion: Conversion
    stored: Typed

    @cached_property
    def days(self) -> dict[Day, DayCount]:
        return {count.day: count for count in self.stored.days}

    def unfiltered(self) -> "TypedRows":
        """Return the rows as if no filter had dropped any."""
        typed = self.stored
        if not typed.dropped:
            return self
        days = [count._replace(typed=count.typed + count.dropped, dropped=0) for count in typed.days]
        rows, name = [*typed.rows, *typed.dropped], f"{typed.fingerprint}+"
        whole = replace(typed, fingerprint=name, rows=rows, days=days, dropped=[], passing_instants=typed.instants)
        return TypedRows(self.conversion, whole)

    def slices(
        self, file: int, days: Collection[Day], superseded: tuple[str, ...] = (), *, with_dropped: bool = False
    ) -> list[Slice]:
        extents = [*self.stored.rows, *self.stored.dropped] if with_dropped else self.stored.rows
        if len(days) == len(self.days):
            return [Slice(file, extent, None, superseded) for extent in extents]
        if not (wanted := frozenset(days)):
            return []
        return [
            Slice(file, extent, wanted, superseded)
            for extent in extents
            if not extent.days or any(day and extent.days[0] <= day <= extent.days[1] for day in wanted)
        ]


@dataclass(eq=False)
class File:
    stored: StoredFile
    created_date: date
    live: bool
    conversion: Conversion | None = None
    problem: BundlekitError | None = None
    """Why the file's days can't be told. In a prepared set, a live file has either this or typed rows."""
    current: TypedRows | None = None
    """Its typed rows under the current settings."""
    text: TypedRows | None = None
    """Its columns as they are, in a set that was prepared for that."""
    answers: list[SavedAnswer] = field(default_factory=list)
    """The saved answers that are about this file."""
    rank: int = 0
    account: str | None = None
    """The account that it was collected with, unless an answer has corrected that."""

    @property
    def id(self) -> int:
        return self.stored.id

    @property
    def label(self) -> str:
        return self.stored.label

    @property
    def totals(self) -> tuple[int, ...]:
        """The doubtful rows that answers have called totals."""
        doubts = self.stored.reading.doubts if self.stored.reading else ()
        settled = (one for one in self.answers if one.kind == TOTAL and one.topic in doubts)
        return tuple(sorted(row for one in settled for row in one.details["rows"]))

    @property
    def typed(self) -> TypedRows:
        """The typed rows of a file that is known to have them."""
        assert self.current is not None
        return self.current

    @property
    def output(self) -> TypedRows:
        """The rows that a bundle or table takes."""
        return self.text or self.typed

    @cached_property
    def dated(self) -> bool:
        return self.current.conversion.date_key is not None if self.current else any(self.days)

    @cached_property
    def days(self) -> dict[Day, DayCount]:
        """The days that have rows, before filters. A deleted file keeps those that it last had."""
        if self.current:
            return self.current.days
        if self.stored.typed and not self.problem:
            return {count.day: count for count in self.stored.typed.days}
        return {None: DayCount(None, 0, read=self.stored.rows)} if self.stored.rows else {}

    @cached_property
    def passing_days(self) -> set[Day]:
        """The days that have rows after filters and skip rules."""
        return {day for day, count in self.days.items() if count.typed or count.failed}

    @cached_property
    def accounts(self) -> dict[Account, Collection[Day]]:
        """The days of each account that its rows name."""
        return dict(self.typed.stored.accounts) or {_NO_ACCOUNT: self.days}

    @cached_property
    def range(self) -> Range:
        return self.range_of(self.days)

    def range_of(self, held: Collection[Day]) -> Range:
        """Return the file's range if only some of its days count."""
        stored = self.stored
        if stored.start and stored.end:
            return stored.start, stored.end
        days = [day for day in held if day]
        if stored.start:
            return stored.start, max([stored.start, *days])
        if stored.end:
            return min([stored.end, *days]), stored.end
        return (min(days), max(days)) if days else self.named_range or (self.created_date, self.created_date)

    @property
    def named_range(self) -> Range | None:
        """The range in the file's title, or else in its name."""
        found = (self.stored.reading and self.stored.reading.titled) or range_in_name(self.stored.name)
        return found if found and (found[1] - found[0]).days <= MAX_RANGE_DAYS else None

    @property
    def has_own_days(self) -> bool:
        """Whether anything but its day of collection says which days it is for."""
        return bool(self.dated or self.stored.start or self.stored.end or self.named_range)

    @property
    def plain_name(self) -> str:
        """Its name without the ending, and without the counter that a browser gives to a second download."""
        return re.sub(r" ?\([0-9]+\)$", "", PurePath(self.stored.name.casefold()).stem)

    @cached_property
    def holds(self) -> frozenset[date]:
        """The days that have rows. A file without a date key holds every day of its range."""
        if self.dated or not self.stored.rows:
            return _days_among(tuple(self.days))
        return frozenset(days_of(*self.range))

    def made_on(self, zone: ZoneInfo) -> date:
        """Return the earliest day on which the file is known to have existed. Its rows of that day may be partial."""
        stored = self.stored
        saved = datetime.fromtimestamp(stored.modified, zone).date() if stored.modified > 0 else self.created_date
        return min(stored.requested_on or self.created_date, self.created_date, saved)

    def held(self, days: Collection[Day]) -> frozenset[date]:
        """Return the calendar days that some of the file's rows stand for."""
        return frozenset(filter(None, days)) if self.dated or not days else self.holds


@lru_cache(maxsize=64)
def _days_among(days: tuple[Day, ...]) -> frozenset[date]:
    """The replies for many accounts have the same days, and share one set."""
    return frozenset(filter(None, days))


def cutting_range(stored: StoredFile | None, titled: Range | None) -> Range | None:
    """Return the range that cuts a file's periods short: the one that the user gave, or else the one in its title."""
    if stored and (stored.start or stored.end) and stored.origin != "request":
        return stored.start or date.min, stored.end or date.max
    # A single day in a title is mostly that of the export.
    return titled if titled and titled[0] < titled[1] else None


def find_file(datastream: str, files: Sequence[Named], reference: FileRef, prefer_deleted: bool = False) -> Named:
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
    raise UsageError(
        f"{datastream} has no file {text!r}.{hint}", Remedy("List the ids and names", call="files"), file=text
    )


def label_for(name: str, id: int, taken: bool) -> str:
    return f"{name} #{id}" if taken else name
