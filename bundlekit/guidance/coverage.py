"""A bundle's coverage as calendars: one for each member, and one for each of its accounts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Final

import polars as pl

from bundlekit.merging.coverage import Coverage, DayState, summary_of
from bundlekit.values.days import Range, days_of, spans

_MOST_CELLS: Final = 92


@dataclass(frozen=True)
class Calendar:
    states: Mapping[date, DayState]

    def days(self, state: DayState) -> list[date]:
        return [day for day, own in self.states.items() if own == state]

    @property
    def is_complete(self) -> bool:
        return not (self.days("missing") or self.days("partial"))

    def state_of(self, days: Collection[date]) -> DayState:
        """A run of days is partial if only some of it is there."""
        found = {self.states.get(day, "missing") for day in days}
        if len(found) == 1:
            return found.pop()
        return "partial" if found & {"missing", "partial"} else "held"

    def in_words(self, name: str) -> str:
        verbs: dict[DayState, str] = {"missing": "lacks", "partial": "has a part of", "empty": "has no rows on"}
        gaps = [f"{verb} {spans(days)}" for state, verb in verbs.items() if (days := self.days(state))]
        return f"{name} {'; '.join(gaps) or 'has every day'}"


def calendars(coverage: pl.DataFrame, member: str, asked: Range) -> tuple[Calendar, dict[str, Calendar]]:
    """Return a member's calendar, and those of its accounts if it has several. Those with gaps come first."""
    accounts: Coverage = {}
    for account, day, state in coverage.filter(datastream=member).select("account", "day", "state").iter_rows():
        accounts.setdefault(account, {})[day] = state
    whole = Calendar(summary_of(accounts) or dict.fromkeys(days_of(*asked), "missing"))
    own = [(account, Calendar(states)) for account, states in accounts.items() if len(accounts) > 1]
    return whole, dict(sorted(own, key=lambda pair: (not pair[1].days("missing"), pair[0])))


def held_range(listings: Iterable[pl.DataFrame]) -> Range | None:
    """Return the first and last day of the files that count, from listings of `files()`."""
    counting = pl.col("status").is_in(["Complete", "Not processed"]) & (pl.col("rows") > 0)
    days = [day for files in listings for end in ("start", "end") for day in files.filter(counting)[end].drop_nulls()]
    return (min(days), max(days)) if days else None


def cells_of(asked: Range) -> list[Sequence[date]]:
    """Cut a range into the cells of a calendar: single days, or runs of days if there would be too many."""
    days = days_of(*asked)
    step = -(-len(days) // _MOST_CELLS)
    return [days[at : at + step] for at in range(0, len(days), step)]
