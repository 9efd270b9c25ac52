"""Extracts: the pieces of files that a bundle matches."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from bundlekit.files.file import File
from bundlekit.files.file_set import FileSet
from bundlekit.merging.resolution import Resolution
from bundlekit.store import Day, Fetched
from bundlekit.values.days import compact_day

ExtractStatus = Literal["collected", "imported", "superseded", "deleted"]


@dataclass(frozen=True)
class Extract:
    name: str
    file: File
    days: frozenset[Day]
    scheduled_date: date
    rows: int

    def status(self, standing: Resolution) -> ExtractStatus:
        """The standing must have settled this extract's days."""
        if not self.file.live:
            return "deleted"
        days = self.days - {None} or self.days
        if days and self.file.id in standing.files and not any(standing.supplies(self.file, day) for day in days):
            return "superseded"
        return "imported" if self.file.stored.status == "Complete" else "collected"


def extract_name(datastream: str, day: date, fork: int | None = None) -> str:
    # A date in the datastream's own name would make the default pattern match all of its extracts on that day.
    # With a line break, it would match none.
    stem = re.sub(r"-(?=[0-9]{8})|\s(?<! )", "_", f"fork-{fork}-{datastream}" if fork else datastream)
    return f"{stem}-{compact_day(day)}.csv"


def extracts_of(feed: FileSet, *, as_member: bool = False) -> list[Extract]:
    """List a feed's extracts in the order of its files. An outer bundle sees a bundle's files day by day."""
    named: dict[File, list[Extract]] = {}
    seen: Counter[str] = Counter()
    # A name doesn't change when later files arrive, and a deleted file gives up its plain one.
    for file in sorted(feed.files, key=lambda file: (not file.live, file.id)):
        named[file] = []
        for extract in _pieces(feed, file, as_member):
            if feed.settings.unique_by_day or file.stored.fetched:
                seen[extract.name] += 1
            if seen[extract.name] > 1:
                extract = replace(extract, name=f"{extract.name.removesuffix('.csv')}_{seen[extract.name]}.csv")
            named[file].append(extract)
    return [extract for file in feed.files for extract in named[file]]


def _pieces(feed: FileSet, file: File, as_member: bool) -> Iterator[Extract]:
    stored, start = file.stored, file.range[0]
    fork = feed.state.id if feed.state and stored.fetched else None
    if stored.fetched and not as_member:
        yield from _as_fetched(feed.name, fork, file, stored.fetched)
    elif not (feed.settings.unique_by_day or stored.fetched):
        yield Extract(stored.name, file, frozenset(file.days), start, stored.rows)
    elif file.dated and file.holds:
        for day, rows in file.days.items():
            if day:
                yield Extract(extract_name(feed.name, day, fork), file, frozenset([day]), day, rows)
    elif stored.rows:
        yield Extract(extract_name(feed.name, start, fork), file, frozenset(file.days), start, stored.rows)


def _as_fetched(bundle: str, fork: int | None, file: File, fetched: Fetched) -> Iterator[Extract]:
    groups: dict[date, Counter[Day]] = {file.range[0]: Counter()} if fetched.concatenated else {}
    for matched, day, rows in sorted(fetched.counts):
        groups.setdefault(file.range[0] if fetched.concatenated else matched, Counter())[day] += rows
    for day, counts in groups.items():
        days = frozenset(counts if file.dated else file.days)
        yield Extract(extract_name(bundle, day, fork), file, days, day, counts.total())
