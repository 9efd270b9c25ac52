"""Settles by whole days which files replace which. This needs the catalog only, and no rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from bundlekit.errors import WriteError
from bundlekit.files.file import File
from bundlekit.merging.conflicts import Conflict
from bundlekit.settings.models import WriteSettings
from bundlekit.store import Day
from bundlekit.values.days import Range, span, spans

Kept = dict[File, set[Day]]
"""The days that files still supply, in the files' order. None stands for the rows that have no day."""


@dataclass
class Survivors:
    kept: Kept
    replaced: dict[File, frozenset[date]] = field(default_factory=dict)
    """For a bundle's files, the matched days that later fetches replace."""


def without_continued(files: Sequence[File], everything: Iterable[File]) -> list[File]:
    """Leave out each file that another of them continues, directly or through one that is no longer there."""
    beginnings = {file.id: file.stored.continues for file in everything}
    continued: set[int] = set()
    for file in files:
        earlier = file.stored.continues
        while earlier and earlier not in continued:
            continued.add(earlier)
            earlier = beginnings.get(earlier)
    return [file for file in files if file.id not in continued]


def check_strategy(datastream: str, file: File, write: WriteSettings) -> None:
    """Refuse a file that the write strategy can't place."""
    if file.stored.rows and not file.dated and write.strategy.endswith("by_date_range"):
        raise WriteError(
            f"{datastream}: {write.strategy} needs a date key, and {file.label} has none. Map the field date, "
            "set `date_key`, or choose another strategy.",
            datastream=datastream,
            file=file.label,
        )
    by_days = write.strategy in ("append", "overwrite_by_date_range")
    if by_days and file.stored.origin == "request" and file.dated and not file.rezoned:
        outside = [day for day in file.holds if not file.range[0] <= day <= file.range[1]]
        if outside:
            raise WriteError(
                f"{datastream}: {file.label} was asked for {span(*file.range)}, but the mapping puts rows of it on "
                f"{spans(outside)}, so replacing those days would lose rows. Map the date that the connector filters "
                "on (in SQL, filter UTC columns with :start_utc and :after_end_utc), or upsert by an id.",
                datastream=datastream,
                file=file.label,
            )


def check_zones(bundle: str, files: Iterable[File]) -> None:
    """Fetches that cut timestamps into days in different zones can both hold a row, on different days."""
    zones = {file.stored.zone: file for file in files if file.stored.fetched and file.stored.zone}
    if len(zones) > 1:
        first, second = (f"{file.label} in {zone}" for zone, file in list(zones.items())[:2])
        raise WriteError(
            f"{bundle} was fetched in two time zones ({first}, {second}), so rows near midnight would count twice or "
            "not at all. Fetch all of its days again, or delete the older fetches.",
            datastream=bundle,
        )


def survivors(files: Sequence[File], write: WriteSettings) -> Survivors:
    """Apply what a strategy, or a later request for the same days, replaces outright."""
    result = Survivors({file: set(file.days) for file in files})
    clearing = [file for file in files if file.used or write.allow_empty]
    if write.strategy == "overwrite" and clearing:
        for file in files[: files.index(clearing[-1])]:
            result.kept[file].clear()
    elif write.strategy == "overwrite_by_date_range":
        ranged = {file for file in clearing if any(file.used) or file.stored.start or file.stored.end}
        _clear_ranges(result, {file: file.replaces for file in ranged})
    elif write.strategy == "append":
        snapshots = [at for at, file in enumerate(files) if file.stored.origin == "snapshot"]
        for file in files[: max(snapshots, default=0)]:
            if file.stored.origin in ("request", "snapshot"):
                result.kept[file].clear()
        for by_created_date in (False, True):
            _clear_requests(result, [file for file in files if _asks_created_dates(file) == by_created_date])
    return result


def _asks_created_dates(file: File) -> bool:
    return bool(file.stored.fetched and file.stored.fetched.by_created_date)


class _Covered:
    """The days, of those that matter, which some ranges cover. A long range costs no more than a short one."""

    def __init__(self, days: Iterable[date]) -> None:
        self._all = sorted(set(days))
        self.days: set[date] = set()

    def add(self, covered: Range) -> None:
        self.days.update(self._all[bisect_left(self._all, covered[0]) : bisect_right(self._all, covered[1])])


def _clear_ranges(result: Survivors, ranges: Mapping[File, Range]) -> None:
    covered = _Covered(day for file in result.kept for day in file.holds)
    for file in reversed(result.kept):
        drop_days(result.kept, file, covered.days)
        if file in ranges:
            covered.add(ranges[file])
            covered.days.update(day for day in file.used if day)


def _clear_requests(result: Survivors, files: Sequence[File]) -> None:
    """A later fetch replaces the days that it asked for.

    A bundle asks for extracts by their matched day, which need not be the day of their rows. So it replaces rows by
    that day: fetching 11 to 20 March must not take those days out of a monthly extract that matched on 1 March.
    """
    counts = {file: file.stored.fetched.counts for file in files if file.stored.fetched}
    matched = (day for triples in counts.values() for day, _, _ in triples)
    covered = _Covered([*matched, *(day for file in files for day in file.holds)])
    for file in reversed(files):
        if file in counts:
            left = {day for on, day, _ in counts[file] if on not in covered.days}
            # A bundle's own mapping may give its rows other days, which the counts don't know.
            result.kept[file] = set(left if file.keeps_fetched_days or not left else file.days)
            mixed = left if file.keeps_fetched_days else {day for _, day, _ in counts[file] if left}
            if shared := {on for on, day, _ in counts[file] if on in covered.days and day in mixed}:
                result.replaced[file] = frozenset(shared)
        else:
            drop_days(result.kept, file, covered.days)
        if file.stored.origin in ("request", "bundle"):
            covered.add(file.replaces)


def drop_days(kept: Kept, file: File, days: Collection[date]) -> None:
    """Take days from a file. Its rows without a day go when all of its days have gone."""
    gone = [day for day in file.holds if day in days]
    if file.dated:
        kept[file].difference_update(gone)
    if gone and (kept[file] == {None} if file.dated else len(gone) == len(file.holds)):
        kept[file].clear()


def held(file: File, days: Collection[Day]) -> frozenset[date]:
    """Return the calendar days that some of a file's rows stand for."""
    return frozenset(day for day in days if day) if file.dated or not days else file.holds


def newest_of(holdings: Sequence[tuple[int, bool, frozenset[date]]]) -> tuple[list[tuple[int, Day]], list[Conflict]]:
    """Apply `overlap: newest` to files given as id, whether dated and days held, oldest first.

    Returns the days that files lose (None for the whole of one without a date key), and the partial overlaps.
    """
    lost: list[tuple[int, Day]] = []
    partial: list[Conflict] = []
    holder: dict[date, int] = {}
    for file, dated, days in reversed(holdings):
        taken = sorted(day for day in days if day in holder)
        if dated:
            lost += [(file, day) for day in taken]
        elif taken and len(taken) == len(days):
            lost.append((file, None))
        else:
            partial += [Conflict({file: 0, newer: 0}, None, None) for newer in {holder[day] for day in taken}]
        holder.update((day, file) for day in days.difference(taken))
    return lost, partial
