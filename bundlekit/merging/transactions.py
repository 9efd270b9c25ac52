"""Finds the transactions that two files both hold, and takes one version of them out."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Final

from bundlekit.files.file import File
from bundlekit.merging.pairs import STEP_ROWS, Pair
from bundlekit.merging.spans import Span
from bundlekit.merging.transaction_rows import WINDOW, Match, MatchingJob, chosen_rows, summary_of
from bundlekit.settings.models import DatastreamSettings
from bundlekit.store import Day

_IDENTITY: Final = ("transactionid", "account_id", "currency", "ledger_account", "kind")


def identity_of(settings: DatastreamSettings) -> list[str]:
    """Return the fields in which two versions of one transaction agree."""
    return list(dict.fromkeys((*_IDENTITY, *settings.identity)))


def has_transactions(file: File) -> bool:
    """Dated amounts with a description are transactions even without an id, except as release 0.1.0 saw them."""
    columns = file.typed.conversion.columns
    has_bookings = columns.find("amount") and columns.find("description") and file.dated and not file.stored.legacy
    return columns.mapped and bool(has_bookings or columns.find("transactionid"))


@dataclass
class Matches:
    older: dict[tuple[Match, Day], tuple[int, int]] = field(default_factory=dict)
    """The typed rows and the text rows of the older file, by what they are to the newer and by day."""
    newer: dict[tuple[Match, Day], tuple[int, int]] = field(default_factory=dict)
    restated: int = 0
    """The rows that are the same transaction, and differ in another field such as the status."""
    reopened: int = 0
    """Those that are pending in the newer file, and no longer were in the older."""
    described_apart: int = 0
    """Those that have another description."""
    doubtful: bool = False
    """Whether rows that only one file has may be other versions of each other, or withdrawn."""
    doubtful_beyond_pending: bool = False
    pending: Counter[Match] = field(default_factory=Counter)
    """The older file's pending rows that seem booked in the newer, by what they are to the newer."""
    examples: dict[Match, str] = field(default_factory=dict)

    def count(self, *kinds: Match, in_newer: bool = False) -> int:
        counts = self.newer if in_newer else self.older
        return sum(rows for (kind, _), (rows, _) in counts.items() if kind in kinds)

    def count_beyond_pending(self, *kinds: Match) -> int:
        """Count the older file's rows of some kinds, without those that were pending and seem booked."""
        return self.count(*kinds) - sum(self.pending[kind] for kind in kinds)

    def days(self, *kinds: Match) -> frozenset[date]:
        return frozenset(day for kind, day in (*self.older, *self.newer) if day and kind in kinds)


@dataclass(frozen=True, eq=False)
class TransactionPair:
    pair: Pair
    spans: tuple[Span, Span]
    related_days: Collection[Day]
    """The days on which the older file has an id that the newer has too."""
    with_dropped: bool
    """Whether the older's filtered rows count, as they must if it may be the later export."""
    legacy: bool

    def matches(self) -> Matches:
        comparisons, facts = self._comparisons()
        parts = self.pair.resolution.cached(
            f"{self.pair.slot}:transactions", facts, lambda: self.pair.resolution.run(summary_of, comparisons())
        )
        whole = Matches()
        for sides, restated, reopened, described_apart, doubts, pending, examples in parts:
            for counts, found in zip((whole.older, whole.newer), sides, strict=True):
                for kind, text, rows, text_rows in found:
                    before = counts.get(place := (kind, text and date.fromisoformat(text)), (0, 0))
                    counts[place] = (before[0] + rows, before[1] + text_rows)
            whole.restated, whole.doubtful = whole.restated + restated, whole.doubtful or doubts[0]
            whole.doubtful_beyond_pending |= doubts[1]
            whole.pending.update(pending)
            whole.reopened += reopened
            whole.described_apart += described_apart
            whole.examples = examples | whole.examples
        return whole

    def supersede(self, matches: Matches, older: Collection[Match], newer: Collection[Match] = ()) -> None:
        """Take from each file its rows of some kinds."""
        resolution, (comparisons, facts) = self.pair.resolution, self._comparisons()
        lists, whole = [], []
        for at, (file, counts, kinds) in enumerate(
            [(self.pair.older, matches.older, older), (self.pair.newer, matches.newer, newer)]
        ):
            lost: Counter[Day] = Counter()
            for (kind, day), (rows, text_rows) in counts.items():
                if kind in kinds:
                    lost[day] += rows
                    resolution.duplicates[file.id, day] += text_rows if kind in ("same", "alike") else 0
            days = {day for day in lost if lost[day] == resolution.rows_left(file, day) and not file.days[day].failed}
            whole.append((file, days))
            if partly := {day for day in lost if lost[day]} - days:
                lists.append(
                    (file, kinds, [partial(chosen_rows, one, at, tuple(kinds), partly) for one in comparisons()])
                )
        for file, kinds, choosers in lists:
            resolution.supersede(file, f"{self.pair.slot}:versions:{file.id}", [*facts, sorted(kinds)], choosers)
        for file, days in whole:
            resolution.drop(file, days)

    def _comparisons(self) -> tuple[Callable[[], list[MatchingJob]], list[object]]:
        """Return a function that plans the steps, and plain data that stands for what they compare."""
        pair, resolution = self.pair, self.pair.resolution
        old_days = pair.days(pair.older) | resolution.kept[pair.older].intersection(self.related_days)
        if pair.older.typed.conversion.by_instant and old_days:
            # An export for another zone may have moved the rows of the next days into its span.
            beside = (
                day
                for day in resolution.kept[pair.older]
                if day and min(abs((day - end).days) for end in (self.spans[1].first, self.spans[1].last)) == 1
            )
            old_days.update(beside)
        dated = [day for day in old_days if day] or [date.max - WINDOW]
        first, last = min(dated) - WINDOW, max(dated) + WINDOW
        new_days = {day for day in resolution.kept[pair.newer] if day and first <= day <= last}
        scopes, fields = pair.scopes or {}, identity_of(resolution.files.settings)[1:]
        zone = pair.newer.typed.conversion.rules.zone

        def comparisons() -> list[MatchingJob]:
            old = pair.side(pair.older, old_days, scopes.get(pair.older), with_dropped=self.with_dropped)
            new = pair.side(pair.newer, new_days, scopes.get(pair.newer), with_dropped=True)
            old, new = (
                replace(side, span=None, accounts=None if self.legacy else side.accounts) for side in (old, new)
            )
            count = 1 + sum(piece.extent.rows for side in (old, new) for piece in side.batch.slices) // (4 * STEP_ROWS)
            return [MatchingJob(old, new, self.spans, fields, zone, self.legacy, (at, count)) for at in range(count)]

        own = resolution.facts(pair.older, old_days), resolution.facts(pair.newer, new_days)
        return comparisons, [*own, self.spans, list(scopes.values()), fields, self.with_dropped, self.legacy]
