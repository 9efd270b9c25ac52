"""The days on which a bundle places the rows of its members."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date

from bundlekit.merging.selection import Piece
from bundlekit.store import Day


def day_in_bundle(piece: Piece, day: Day) -> date:
    """A file without a date key stands on the first day of its range."""
    return day or piece.file.range[0]


def rows_by_day(pieces: Iterable[Piece]) -> Counter[date]:
    """Count the rows before a bundle's steps. Those that lack their day never pass."""
    rows = Counter[date]()
    for piece in pieces:
        rows.update({day_in_bundle(piece, day): piece.rows(day) for day in piece.days if day or not piece.file.dated})
    return rows


def on_days(pieces: Iterable[Piece], days: Collection[date]) -> list[Piece]:
    """Narrow a bundle's pieces to some of its days. The rows that lack their day go with any."""
    narrowed = []
    for piece in pieces:
        wanted = frozenset(
            day for day in piece.days if (day or not piece.file.dated) and day_in_bundle(piece, day) in days
        )
        if wanted or not piece.file.holds:
            narrowed.append(replace(piece, days=wanted | piece.days & {None} if piece.file.dated else wanted))
    return narrowed
