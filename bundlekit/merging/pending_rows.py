"""The step that finds the pending lines of a bank statement which a later download has again."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Final, NamedTuple

import polars as pl

from bundlekit.merging.many_files import Job
from bundlekit.merging.pairs import Side
from bundlekit.merging.transaction_rows import PENDING_MARK, is_pending, real_id, with_id_and_time
from bundlekit.values.frames import DAY, FILE, PART, ROW

LONGEST: Final = timedelta(31)
"""How long a line may stay pending."""
_MAY_CHANGE: Final = pl.col("id").is_null() | ((pl.col("amount") < 0) & (pl.col(PART) == 0))
"""A bank may give a card payment a new id when it books it. A further part of a row, such as its fee, is none."""
_PLACE: Final = (FILE, ROW, PART, DAY)


class Balances(NamedTuple):
    """What two statements in a row say, in minor units."""

    moved: int
    """The older's closing balance less its opening balance."""
    excess: int
    """The older's closing balance less the newer's opening balance."""


@dataclass(frozen=True)
class PendingSearch:
    standing: Side
    older: Side
    newer: Side
    last_day: date
    """The older file's. A line that was booked before it would not have been pending."""
    balances: Balances | None
    by_balances_only: bool

    def __call__(self) -> pl.DataFrame:
        """Return the places of the older file's lines."""
        standing, older, newer = (_lines(side).collect() for side in (self.standing, self.older, self.newer))
        pending = standing.filter(_MAY_CHANGE, self._was_pending(older)).join(newer, on="id", how="anti")
        booked = older.filter(~pl.col("is_pending").fill_null(False))
        later = newer.filter(pl.col(DAY) >= self.last_day)
        later = later.join(booked, on=[DAY, "amount", "text"], how="anti", nulls_equal=True)
        nth = pl.int_range(pl.len()).over("amount").alias("nth")
        pending, later = (rows.sort(DAY, ROW).with_columns(nth) for rows in (pending, later))
        equal = pending.join(later, on=["amount", "nth"], suffix="_new")
        equal = equal.filter(pl.col(f"{DAY}_new") - pl.col(DAY) <= LONGEST)
        pending = pending.join(equal, on=[ROW, PART], how="anti")
        later = later.filter(~pl.col(ROW).is_in(equal[f"{ROW}_new"].implode()))
        alike = pending.filter(pl.col(ROW).is_in(list(_of_the_same_payees(pending, later))))
        return pl.concat([equal.select(_PLACE), alike.select(_PLACE)])

    def _was_pending(self, older: pl.DataFrame) -> pl.Expr:
        if (balances := self.balances) and not balances.excess and balances.moved == older["amount"].sum():
            # The next statement has all of these lines in its opening balance.
            return pl.lit(False)
        if balances and balances.excess and (rows := _last_rows(older, balances.excess)):
            return pl.col(ROW).is_in(rows) & pl.col("is_pending").fill_null(True)
        return pl.col("is_pending") & (not self.by_balances_only)


def _last_rows(lines: pl.DataFrame, excess: int) -> list[int]:
    """Return the last rows, or else one row, that add up to an amount. A file may list them either way round."""
    for is_reversed in (True, False):
        latest = lines.sort(ROW, descending=is_reversed)
        if (count := latest["amount"].cum_sum().index_of(excess)) is not None:
            return latest[ROW].head(count + 1).to_list()
    return lines.filter(pl.col("amount") == excess).sort(DAY)[ROW].tail(1).to_list()


def _of_the_same_payees(pending: pl.DataFrame, later: pl.DataFrame) -> Iterator[int]:
    """Yield the rows that come back with another amount, as after a tip. One text must have all words of the other."""
    words = pl.col("text").str.replace_all(PENDING_MARK, "").str.to_lowercase().str.extract_all(r"\p{L}{2,}")
    key = pl.struct(words.list.first(), pl.col("amount").sign()).hash()
    old, new = (
        rows.select(ROW, DAY, words=words, key=key).filter(pl.col("words").list.len() > 0) for rows in (pending, later)
    )
    candidates: defaultdict[int, list[tuple[date, set[str]]]] = defaultdict(list)
    for _, day, own, of in new.join(old, on="key", how="semi", maintain_order="left").iter_rows():
        candidates[of].append((day, set(own)))
    for row, day, own, of in old.iter_rows():
        fitting = (one for one in candidates[of] if one[0] - day <= LONGEST and (one[1] <= {*own} or {*own} <= one[1]))
        if found := next(fitting, None):
            candidates[of].remove(found)
            yield row


def _lines(side: Side) -> pl.LazyFrame:
    text = pl.col("description") if side.columns.find("description") else pl.lit(None, pl.String)
    rows = with_id_and_time(side.scan(), side.columns)
    return rows.select(*_PLACE, "amount", id=real_id(), text=text, is_pending=is_pending(side.columns))


def with_pending_lines(job: Job) -> dict[int, list[Any]]:
    """The step that finds the files which mark a line as pending."""
    found = (_lines(Side(batch)).filter("is_pending", _MAY_CHANGE).select(FILE).unique() for batch in job[0])
    return {id: [True] for files in found for id in files.collect()[FILE]}
