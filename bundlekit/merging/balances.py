"""What balances say about days: between two that agree no row is missing, and between two that don't, some are."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from bundlekit.files.file import File
from bundlekit.files.proving import balance_links
from bundlekit.values.days import Range

_DAY = timedelta(1)


class Stretch(NamedTuple):
    files: tuple[File, ...]
    account: str
    days: Range
    is_whole: bool
    is_certain: bool = False
    """Whether rows are missing even if another file holds some of these days."""


def are_consecutive(one: File, other: File) -> bool:
    """Tell whether one statement opens with the other's closing balance, so that even equal rows are two bookings."""
    links = (link for link in balance_links([one, other]) if link.earlier_file is not link.later_file)
    return any(not link.is_gap and link.earlier.opening != link.earlier.closing != link.later.closing for link in links)


def stretches_of(files: Collection[File]) -> Iterator[Stretch]:
    """Yield the stretches that are whole, and then the gaps."""
    for file in files:
        proof = file.current and file.current.stored.proof
        for period in proof.periods if proof and not proof.differences else ():
            if period.opening is not None and period.closing is not None:
                # An opening balance is mostly that of the evening before, unless it opens a month.
                first = period.start + _DAY * (period.start.day != 1 and period.start < date.max)
                yield Stretch((file,), period.account, (first, min(period.end, file.created_date - _DAY)), True)
    for link in sorted(balance_links(files), key=lambda link: link.is_gap):
        both, days = (link.earlier_file, link.later_file), link.days
        if link.is_gap:
            yield Stretch(both, link.later.account, days, False, is_certain=days[0] == link.earlier.end)
        else:
            yield Stretch(both, link.later.account, (link.earlier.end, link.later.start), True)
