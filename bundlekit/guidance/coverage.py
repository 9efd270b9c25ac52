"""What a fetch would find, told from the catalog alone and so quick enough to follow typing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Final

from bundlekit.bundling.matching import matched_days
from bundlekit.bundling.rows import extracts_to_match
from bundlekit.context.context import Context
from bundlekit.settings.models import BundleSettings
from bundlekit.values.days import Range, days_of

_MOST_CELLS: Final = 92


@dataclass(frozen=True)
class Coverage:
    matched: list[str]
    """The names of the extracts that match. A fetch leaves out those of them that newer files supersede."""
    extracts: int
    days: frozenset[date]


class Holdings:
    """The extracts of one datastream, as a bundle sees them."""

    def __init__(self, context: Context, name: str) -> None:
        extracts = [one for one in extracts_to_match(context, name) if one.live]
        self.problem = next((one.file.problem for one in extracts if one.file and one.file.problem), None)
        self._extracts = [one for one in extracts if not (one.file and one.file.problem)]
        self.days = frozenset(day for one in self._extracts for day in one.holds)

    def coverage(self, bundle: BundleSettings, asked: Range) -> Coverage:
        pairs = zip(self._extracts, matched_days(bundle, self._extracts, days_of(*asked)), strict=True)
        matches = [(extract, day) for extract, day in pairs if day]
        if bundle.match == "created_date":
            days = {day for _, day in matches}
        else:
            days = {day for extract, _ in matches for day in extract.holds}
        inside = frozenset(day for day in days if asked[0] <= day <= asked[1])
        return Coverage([extract.name for extract, _ in matches], len(self._extracts), inside)


def held_range(holdings: Collection[Holdings]) -> Range | None:
    """Return the first and last day that any of the datastreams holds."""
    days = [day for one in holdings for day in one.days]
    return (min(days), max(days)) if days else None


def calendar(asked: Range) -> list[Sequence[date]]:
    """Cut a range into the cells of a calendar: single days, or runs of days if there would be too many."""
    days = days_of(*asked)
    step = -(-len(days) // _MOST_CELLS)
    return [days[at : at + step] for at in range(0, len(days), step)]
