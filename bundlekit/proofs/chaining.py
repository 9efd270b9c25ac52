"""Statements in a row: each opens with the balance that the one before it closed with."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Generic, Protocol, TypeVar

from bundlekit.reading.layout.totals import figure
from bundlekit.store import BalancePeriod


class Labelled(Protocol):
    @property
    def label(self) -> str: ...


File = TypeVar("File", bound=Labelled)


@dataclass(frozen=True)
class Link(Generic[File]):
    """Two statements of an account, one after the other."""

    earlier_file: File
    earlier: BalancePeriod
    later_file: File
    later: BalancePeriod
    is_gap: bool
    """Whether transactions are missing between them."""

    @property
    def days(self) -> tuple[date, date]:
        """The days between the two. Where there are none, the last of the one and the first of the other."""
        first, last = self.earlier.end + timedelta(1), self.later.start - timedelta(1)
        return (first, last) if first <= last else (self.earlier.end, self.later.start)

    @property
    def gap_in_words(self) -> str:
        return (
            f"{self.earlier_file.label} closes at {figure(self.earlier.closing)} on {self.earlier.end}, but"
            f" {self.later_file.label} opens at {figure(self.later.opening)} on {self.later.start}:"
            " transactions are missing between them."
        )


def links_between(periods: Iterable[tuple[File, object, BalancePeriod]]) -> list[Link[File]]:
    """Each period comes after its file and what else tells its account. Periods that overlap have no link."""
    accounts: defaultdict[object, list[tuple[File, BalancePeriod]]] = defaultdict(list)
    for file, owner, period in periods:
        accounts[owner, period.account].append((file, period))
    links = []
    for own in accounts.values():
        own.sort(key=lambda pair: (pair[1].start, pair[1].end))
        closed = {(period.closing, period.end) for _, period in own}
        latest, closings = own[0], {own[0][1].closing}
        for file, period in own[1:]:
            before = latest[1]
            follows = period.opening in closings or (period.opening, period.start) in closed
            if None not in (period.opening, before.closing) and before.end <= period.start:
                # Two downloads that share their one day of overlap may both hold rows of that day.
                shared = before.end == period.start and not period.dated
                if period.opening == before.closing or not (follows or shared):
                    links.append(Link(*latest, file, period, is_gap=period.opening != before.closing))
            # Accounts that the files don't name take turns, so a balance stays open until a statement follows it.
            closings.discard(period.opening)
            closings.add(period.closing)
            latest = max(latest, (file, period), key=lambda pair: pair[1].end)
    return links
