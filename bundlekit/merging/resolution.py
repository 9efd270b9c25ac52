"""Which rows of a datastream's files stand, under its write strategy and the overlap rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any, Final

from bundlekit.errors import BundlekitError, Question, WriteError, closest
from bundlekit.files.batches import Batch, in_batches
from bundlekit.files.conversions import Column
from bundlekit.files.file import File
from bundlekit.files.file_set import FileSet
from bundlekit.merging.buckets import Outcome, Tally, run_contest
from bundlekit.merging.conflicts import Conflict, clashes
from bundlekit.merging.overlaps import Kept, check_zones, drop_days, held, newest_of, survivors, without_continued
from bundlekit.merging.row_rules import (
    ACCOUNT,
    Contest,
    Entrant,
    NewestPerAccount,
    SameTransaction,
    SharedDimensions,
    Upsert,
)
from bundlekit.settings.fields import DT_DATASTREAM
from bundlekit.store import Day
from bundlekit.values.fingerprints import fingerprint

TRANSACTION: Final = ("transactionid", "timestamp", "amount", "ledger_account")


def dimensions(columns: Sequence[Column], *, mapped: bool) -> list[str]:
    """Return the columns that say what a row is about."""
    if not mapped:
        return [column.name for column in columns if not column.numeric]
    names = [column.name for column in columns if column.name.endswith("_id")]
    texts = [
        column.name for column in columns if column.type == "text" and column.name not in ("status", "description")
    ]
    member = [name for name in texts if name == DT_DATASTREAM]
    return [*names, *member] if names else texts


class Resolution:
    """Settles some of a feed's files against each other. Use it inside `Store.writing()`.

    With `days`, only those days are settled and kept, unless rows of different days can replace each other. With
    `among`, only the given days of the given files can clash. With `raw`, filters don't count.
    """

    def __init__(
        self,
        feed: FileSet,
        files: Sequence[File],
        days: Collection[date] | None = None,
        among: Mapping[File, set[Day]] | None = None,
        *,
        raw: bool = False,
    ) -> None:
        self._feed, self._among, self._write = feed, among, feed.settings.write
        self._raw, self._outcome = raw, Outcome()
        self.files = {file.id: file for file in files}
        left = survivors(without_continued(files, feed.files), self._write)
        self.kept: Kept = {file: kept for file, kept in left.kept.items() if kept}
        self.suppliers = list(self.kept)
        """The files that aren't replaced outright, on any day."""
        check_zones(feed.name, self.suppliers)
        self._replaced = left.replaced
        self._by_day = self._days_are_apart()
        self.days = days if self._by_day else None
        """The days that were settled. None: all of them."""
        if self.days is not None:
            self._narrow(self.days)
        if self._write.strategy.startswith("upsert"):
            self._upsert()
        elif self._write.strategy == "append" and feed.settings.overlap != "keep":
            self._append()

    @property
    def refusals(self) -> dict[int, BundlekitError]:
        """By id, the files whose own rows contradict the strategy's keys."""
        return self._outcome.refusals

    def clashes(self, last: Collection[File] = ()) -> Iterator[tuple[File, Question]]:
        """Yield each file that clashes with an earlier one. The files in `last` take their turn after the others."""
        files = [file for file in self.kept if self._among is None or file in self._among]
        return clashes(self._feed.name, self._outcome.rivalries, sorted(files, key=lambda file: file in last))

    def stamp(self, file: File, day: Day) -> str:
        """Fingerprint the rows that a file supplies on a day."""
        tally = self._outcome.tallies.get((file.id, day)) or Tally()
        replaced = sorted(self._replaced.get(file, ()))
        return file.converter.stamp + (
            fingerprint(tally.lost, tally.digest, replaced) if tally.lost or replaced else ""
        )

    def supplies(self, file: File, day: Day) -> bool:
        """Tell whether a file's day is still of use: not replaced as a whole, nor row by row."""
        tally = self._outcome.tallies.get((file.id, day))
        return day in self.kept.get(file, ()) and not (tally and tally.lost == tally.rows and not tally.absent)

    def batches(self, wanted: Mapping[File, Collection[Day]]) -> list[Batch]:
        """Return batches over some days of some files, whose `standing` drops the rows that lost."""
        slices = [
            (file.converter, file.slice(days, self._replaced.get(file, frozenset())))
            for file, days in wanted.items()
            if days
        ]
        partly = any(
            (tally := self._outcome.tallies.get((file.id, day))) and tally.lost
            for file, days in wanted.items()
            for day in days
        )
        return in_batches(self._feed.context.store.blobs, slices, self._outcome.losers if partly else ())

    def _shared_columns(self, files: Collection[File]) -> list[Column]:
        conversions = list({file.converter: None for file in files})
        columns = conversions[0].columns if conversions else ()
        return [column for column in columns if all(other.column(column.name) for other in conversions[1:])]

    def _has_transactions(self) -> bool:
        # A bundle mixes transactions with rows that have none, and its members have settled theirs.
        return (
            not self._feed.settings.bundle
            and bool(self.kept)
            and all(
                conversion.mapped and conversion.column("transactionid")
                for conversion in {file.converter for file in self.kept}
            )
        )

    def _days_are_apart(self) -> bool:
        """Tell whether a day's rows can be settled without looking at other days."""
        conversions = {file.converter for file in self.kept}
        if self._write.strategy == "overwrite" or not all(conversion.dated for conversion in conversions):
            return False
        if self._write.strategy.startswith("upsert"):
            keys: Sequence[str] = self._write.keys
        elif self._write.strategy == "append" and self._feed.settings.overlap is None and self._has_transactions():
            keys = TRANSACTION
        else:
            return True
        return all(
            (key := conversion.column(conversion.date_key or "")) and key in map(conversion.column, keys)
            for conversion in conversions
        )

    def _narrow(self, days: Collection[date]) -> None:
        narrowed = {file: {day for day in kept if day is None or day in days} for file, kept in self.kept.items()}
        self.kept = {file: kept for file, kept in narrowed.items() if kept and (kept != {None} or not file.holds)}

    def _overlapping(self, candidates: Kept) -> Kept:
        """Return the days that a file shares with another, or the whole file if it must be seen whole."""
        holders = Counter(day for file, days in candidates.items() for day in held(file, days))
        shared = {file: {day for day in held(file, days) if holders[day] > 1} for file, days in candidates.items()}
        return {file: set(days) if file.dated else {None} for file, days in shared.items() if days}

    def _contest(
        self, kind: type[Contest], entered: Kept, keys: Sequence[str], measures: Sequence[str] = (), **rest: Any
    ) -> None:
        for file in entered:
            self._feed.check(file)
        entrants = {
            file.id: Entrant(file.label, file.dated, held(file, days), file.reach) for file, days in entered.items()
        }
        contest = kind(self._feed.name, entrants, tuple(keys), self._by_day, **rest)
        batches = self.batches(entered)
        if self._raw or kind.before_filters:
            batches = [replace(batch, conversion=batch.conversion.unfiltered) for batch in batches]
        sizes: Counter[Day] = Counter()
        for file, days in entered.items():
            sizes.update({day: file.days[day] for day in days})
        self._outcome = run_contest(self._feed.context, contest, batches, sizes, measures)

    def _upsert(self) -> None:
        keyless = {file.id: error for file in self.kept if (error := self._lacks_key(file))}
        entered = {file: days for file, days in self.kept.items() if file.id not in keyless}
        self._contest(
            Upsert,
            entered,
            self._write.keys,
            within_range=self._write.strategy == "upsert_by_date_range",
            last_wins=self._write.on_duplicate == "last",
            batches=self.batches(entered),
        )
        self._outcome.refusals.update(keyless)

    def _lacks_key(self, file: File) -> WriteError | None:
        for key in self._write.keys:
            if not file.converter.column(key):
                hint = closest(key, [column.name for column in file.converter.columns])
                message = f"{self._feed.name}: {file.label} has no {key!r}, which `write.keys` names.{hint}"
                return WriteError(message, datastream=self._feed.name, file=file.label, field=key)
        return None

    def _append(self) -> None:
        if self._feed.settings.overlap == "newest":
            self._newest()
        elif self._has_transactions():
            entered = self._overlapping(self.kept) if self._by_day else self.kept
            if len(entered) > 1:
                shared = {column.name for column in self._shared_columns(entered)}
                self._contest(SameTransaction, entered, [name for name in TRANSACTION if name in shared])
        else:
            self._look_for_clashes()

    def _newest(self) -> None:
        entered = self._overlapping(self.kept)
        shared = {column.name for column in self._shared_columns(entered) if next(iter(entered)).converter.mapped}
        keys = [DT_DATASTREAM] * (DT_DATASTREAM in shared) + [ACCOUNT] * bool({"account_id", "account_name"} & shared)
        if keys:
            self._contest(NewestPerAccount, entered, keys)
            return
        holdings = [(file.id, file.dated, held(file, days)) for file, days in entered.items()]
        lost, self._outcome.rivalries = newest_of(holdings)
        for file_id, day in lost:
            file = self.files[file_id]
            drop_days(self.kept, file, file.holds if day is None else {day})

    def _look_for_clashes(self) -> None:
        among = self._among
        candidates = {
            file: days if among is None else days & among.get(file, set()) for file, days in self.kept.items()
        }
        entered = self._overlapping({file: days for file, days in candidates.items() if days})
        if not entered:
            return
        first, columns = next(iter(entered)).converter, self._shared_columns(entered)
        if self._feed.settings.bundle:
            # Its members have said which rows count, so two fetches with one member's day are two versions of it.
            self._contest(
                SharedDimensions, entered, [DT_DATASTREAM] * bool(first.mapped and first.column(DT_DATASTREAM))
            )
            return
        conversions = {file.converter for file in entered}
        measures = {
            column.name: None
            for column in columns
            if any((twin := conversion.column(column.name)) and twin.numeric for conversion in conversions)
        }
        others = [column for column in columns if column.name not in measures and column.name != first.date_key]
        self._contest(SharedDimensions, entered, dimensions(others, mapped=first.mapped), list(measures))
        self._outcome.rivalries += self._equal_totals()

    def _equal_totals(self) -> list[Conflict]:
        """Files with other dimensions but the same totals may be one export whose campaigns were renamed."""
        alike: defaultdict[tuple[Day, tuple[Decimal, ...]], dict[int, int]] = defaultdict(dict)
        for (file_id, day), tally in self._outcome.tallies.items():
            if tally.rows:
                alike[day if self._by_day else None, tuple(tally.totals)][file_id] = tally.first_row
        evidence = "start rows that have the same totals"
        return [Conflict(rows, day, evidence) for (day, _), rows in alike.items() if len(rows) > 1]
