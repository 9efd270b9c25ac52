"""What `reconcile()` gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal, get_args

import polars as pl

from bundlekit.errors import UsageError
from bundlekit.locations.paths import as_path
from bundlekit.output.display import Report, counted, listed, to_pandas
from bundlekit.output.export import export
from bundlekit.output.money import in_major_units, money_digits
from bundlekit.output.workbook import SHEET_ROWS, Sheet, write_workbook
from bundlekit.reconciling import payouts
from bundlekit.reconciling.columns import BY_AMOUNT, EXCEPTIONS, STATUS, STATUSES, UNRESOLVED
from bundlekit.reconciling.gaps import Gap
from bundlekit.reconciling.items import LISTED, MatchedItems
from bundlekit.reconciling.listings import list_decisions
from bundlekit.reconciling.sides import SideSources
from bundlekit.reconciling.summary import summary_of, sums_of
from bundlekit.reconciling.tables import ageing, rule_counts
from bundlekit.settings.reconciliations import ReconciliationSettings
from bundlekit.store import Decision

if TYPE_CHECKING:
    import pandas as pd

TableName = Literal["summary", "exceptions", "ageing", "payouts", "rules", "decisions", "items"]

MONEY: Final = ("amount", *payouts.MONEY)
"""The columns of a result's tables that hold minor units."""

_SHOWN: Final = 10


@dataclass(frozen=True, repr=False, eq=False)
class Reconciled(Report):
    """Every row of both sides up to a day, with its status. Later changes to the project don't change it."""

    _items: MatchedItems
    decided: list[Decision]
    """The matches and explanations made by hand that it goes by."""
    _remarks: list[str] = field(default_factory=list)

    @property
    def sources(self) -> SideSources:
        return self._items.sources

    @property
    def name(self) -> str:
        return self.sources.plan.name

    @property
    def settings(self) -> ReconciliationSettings:
        return self.sources.plan.settings

    @property
    def start(self) -> date:
        return self.sources.days[0]

    @property
    def end(self) -> date:
        return self.sources.days[1]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of items of each status."""
        return {status: int(self._sums.filter(pl.col(STATUS) == status)["items"].sum()) for status in STATUSES}

    @property
    def match_rate(self) -> float | None:
        """The share of the items that are matched. None if there are no items."""
        return self.counts["matched"] / total if (total := sum(self.counts.values())) else None

    @property
    def exception_count(self) -> int:
        """The number of exceptions that are neither open nor explained."""
        return sum(self.counts[status] for status in UNRESOLVED)

    @cached_property
    def uneven_payouts(self) -> list[str]:
        """The ids of the payouts whose parts don't add up to them, unless a person has explained that."""
        return self._payouts.filter(check=payouts.UNEVEN)["payout_id"].to_list()

    @property
    def ok(self) -> bool:
        """Whether nothing needs a look: each exception is open or explained, and the payouts add up."""
        return not (self.exception_count or self.uneven_payouts)

    @property
    def gaps(self) -> list[Gap]:
        """For each datastream that lacks some, the missing and partial days."""
        return self._items.gaps

    @property
    def lapsed(self) -> list[int]:
        """The ids of the matches and explanations made by hand whose rows have changed since."""
        return self._items.lapsed

    @property
    def notes(self) -> list[str]:
        """What must not go unseen."""
        notes = [*self._remarks, *self._items.notes, *map(str, self.gaps)]
        if pairs := int(self._items.rows[BY_AMOUNT].sum()) // 2:
            notes.append(f"Amount and day alone have matched {counted(pairs, 'pair')}. The note of each item says so.")
        if self.lapsed:
            notes.append(f"The rows have changed under what was decided by hand as number {listed(self.lapsed)}.")
        if self.uneven_payouts:
            notes.append(
                f"These payouts differ from the sum of their parts: {listed(self.uneven_payouts)}. An export names a"
                " row's payout only once that is made, so export the days before them again."
            )
        return notes

    def to_polars(self, *statuses: str) -> pl.DataFrame:
        """Return the items, or those of some statuses, in the order in which they are stored."""
        return self._items.listing(self._items.of_status(*statuses))

    def table(self, name: TableName) -> pl.DataFrame:
        """Return as a Polars frame what the method of this name gives."""
        makers: dict[TableName, Callable[[], pl.DataFrame]] = {
            "items": self._sorted,
            "exceptions": lambda: self._sorted(*EXCEPTIONS),
            "summary": lambda: summary_of(self._sums),
            "ageing": lambda: ageing(self._items),
            "rules": lambda: rule_counts(self._items),
            "payouts": lambda: self._payouts,
            "decisions": lambda: list_decisions(self.decided, self._zone, self.lapsed),
        }
        if name not in makers:
            raise UsageError(f"There is no table {name!r}. The tables are {', '.join(makers)}.")
        return makers[name]()

    def items(self) -> "pd.DataFrame":
        """List every row of both sides by date. `difference` is its group's left minus its right, in minor units."""
        import pandas as pd

        columns = self._items.columns(self._items.rows, by_date=True)
        return pd.concat([to_pandas(column.to_frame()) for column in columns], axis="columns")[list(LISTED)]

    def exceptions(self, *statuses: str) -> "pd.DataFrame":
        """List the items that aren't matched, or those of some statuses, oldest first."""
        return to_pandas(self._sorted(*statuses or EXCEPTIONS))

    def summary(self) -> "pd.DataFrame":
        """Lead from the left total to the right total, per currency and in minor units."""
        return to_pandas(self.table("summary"))

    def ageing(self) -> "pd.DataFrame":
        """Count and sum the unexplained exceptions by currency, status and age. The sum is left minus right."""
        return to_pandas(self.table("ageing"))

    def rules(self) -> "pd.DataFrame":
        """List the rules in order, with how many rows of each side they took."""
        return to_pandas(self.table("rules"))

    def payouts(self) -> "pd.DataFrame":
        """List each payout among the items: what its parts add up to, and whether it has reached the other side."""
        return to_pandas(self.table("payouts"))

    def decisions(self) -> "pd.DataFrame":
        """List the matches and explanations made by hand that it went by."""
        return to_pandas(self.table("decisions"))

    def export(self, path: str | PathLike[str]) -> Path:
        """Write a workbook with a sheet for each table. A .csv or .parquet file gets the items."""
        if as_path(path).suffix.lower() != ".xlsx":
            return export(self._sorted().lazy(), path)
        return write_workbook(list(self.sheets()), path, zone=self._zone)

    def sheets(self) -> Iterator[Sheet]:
        """Yield the sheets of the workbook."""
        sides = (f"The {side} side: {listed(getattr(self.settings, side).datastreams)}." for side in ("left", "right"))
        tables = {name.capitalize(): self.table(name) for name in get_args(TableName)}
        tables["Notes"] = pl.DataFrame({"note": [self.headline, *sides, *self.notes]})
        for name, rows in tables.items():
            money = [column for column in MONEY if column in rows]
            # A sheet ends at about a million rows, so more go on to the next.
            for at in range(0, rows.height or int(name in ("Summary", "Exceptions")), SHEET_ROWS):
                some = in_major_units(rows.slice(at, SHEET_ROWS), money)
                yield Sheet(name, some, currencies=dict.fromkeys(money, "currency"))

    @property
    def headline(self) -> str:
        total, found = sum(self.counts.values()), f"{self.name} up to {self.end}:"
        if not total:
            return f"{found} there are no items."
        # Rounding down keeps one exception among a million from showing as 100%.
        rate = self.counts["matched"] * 1000 // total / 10
        rest = "".join(
            f", {count:,} {status}" for status, count in self.counts.items() if count and status != "matched"
        )
        return f"{found} {self.counts['matched']:,} of {counted(total, 'item')} matched ({rate:g}%){rest}."

    def to_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("name", "start", "end", "ok", "match_rate", "counts", "notes")}
        return facts | {name: self.table(name).to_dicts() for name in ("summary", "exceptions", "payouts")}

    @cached_property
    def _sums(self) -> pl.DataFrame:
        return sums_of(self._items)

    @property
    def _zone(self) -> str:
        return self.sources.plan.project.timezone

    @cached_property
    def _payouts(self) -> pl.DataFrame:
        return payouts.payouts_of(self._items)

    def _sorted(self, *statuses: str) -> pl.DataFrame:
        return self._items.listing(self._items.of_status(*statuses), by_date=True)

    def _parts(self) -> Iterator[str | pl.DataFrame]:
        yield self.headline
        if self._sums.height:
            yield self.table("summary").drop("status")
        if self.exception_count:
            shown = self._sorted(*UNRESOLVED).head(_SHOWN)
            columns = ("side", "datastream", "transactionid", "date", "amount", "currency", "status")
            yield "To look into:" if self.exception_count <= _SHOWN else f"To look into, the oldest {_SHOWN}:"
            yield shown.select(*columns, money_digits(pl.col("difference"), pl.col("currency")).alias("difference"))
        yield from self.notes
