"""The steps that find the pending lines of a bank statement which a later download has again."""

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
_MOST_WORDS: Final = 12
_MAY_CHANGE: Final = pl.col("id").is_null() | pl.col("is_purchase")
"""A bank may give a card payment a new id when it books it."""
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
        equal = _in_turn(pending, later, "amount")
        pending = pending.join(equal, on=[ROW, PART], how="anti")
        later = later.filter(~pl.col(ROW).is_in(equal[f"{ROW}_new"].implode()))
        # A tip or a rate of exchange changes the amount.
        alike = _in_turn(_payee_keys(pending, is_older=True), _payee_keys(later, is_older=False), "key")
        alike = alike.unique(ROW, keep="first", maintain_order=True).unique(f"{ROW}_new", keep="first")
        return pl.concat([equal.select(_PLACE), pending.join(alike, on=ROW, how="semi").select(_PLACE)])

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


def _in_turn(pending: pl.DataFrame, later: pl.DataFrame, key: str) -> pl.DataFrame:
    """Pair the first pending row of a key with the first later one, the second with the second, and so on."""
    old, new = (rows.sort(DAY, ROW).with_columns(nth=pl.int_range(pl.len()).over(key)) for rows in (pending, later))
    pairs = old.join(new, on=[key, "nth"], suffix="_new").sort(DAY, ROW, f"{DAY}_new", f"{ROW}_new")
    return pairs.filter(pl.col(f"{DAY}_new") - pl.col(DAY) <= LONGEST)


def _payee_keys(lines: pl.DataFrame, *, is_older: bool) -> pl.DataFrame:
    """Return keys that an older and a newer line share if they have one sign, and one's words start the other's."""
    words = pl.col("text").str.replace_all(PENDING_MARK, "").str.to_lowercase().str.extract_all(r"\p{L}{2,}")
    rows = lines.select(FILE, ROW, DAY, sign=pl.col("amount").sign(), words=words.list.head(_MOST_WORDS))
    starts = rows.with_columns(count=pl.int_ranges(1, pl.col("words").list.len() + 1)).explode("count").drop_nulls()
    start = pl.col("words").list.head(pl.col("count")).list.join(" ")
    whole = starts.filter(pl.col("count") == pl.col("words").list.len())
    return pl.concat(
        some.select(FILE, ROW, DAY, key=pl.struct(start, "sign", side=pl.lit(side)).hash())
        for some, side in ((starts, is_older), (whole, not is_older))
    )


def _lines(side: Side) -> pl.LazyFrame:
    text = pl.col("description") if side.columns.find("description") else pl.lit(None, pl.String)
    rows = with_id_and_time(side.scan(), side.columns)
    is_payment = pl.col("kind").fill_null("payment") == "payment" if side.columns.find("kind") else pl.lit(True)
    signs = {"is_pending": is_pending(side.columns), "is_purchase": is_payment & (pl.col("amount") < 0)}
    return rows.select(*_PLACE, "amount", id=real_id(), text=text, **signs)


def with_pending_lines(job: Job) -> dict[int, list[Any]]:
    """The step that finds the files which mark a line as pending."""
    found = (_lines(Side(batch)).filter("is_pending", _MAY_CHANGE).select(FILE).unique() for batch in job[0])
    return {id: [True] for files in found for id in files.collect()[FILE]}


def with_the_same_lines(job: Job) -> dict[int, list[Any]]:
    """The step that finds the earlier files of whose pending lines a file has an amount or a payee."""
    batches, pairs = job
    lines = pl.concat([_lines(Side(batch)).collect() for batch in batches])
    wanted = pl.DataFrame(pairs, {FILE: pl.Int32, "newer": pl.Int32}, orient="row")

    def keys_of(some: pl.DataFrame, *, is_older: bool) -> pl.DataFrame:
        amounts = some.select(FILE, key=pl.col("amount").hash())
        return pl.concat([amounts, _payee_keys(some, is_older=is_older).select(FILE, "key")]).unique()

    old, new = keys_of(lines.filter("is_pending", _MAY_CHANGE), is_older=True), keys_of(lines, is_older=False)
    found = wanted.join(old, on=FILE).join(new.rename({FILE: "newer"}), on=["newer", "key"], how="semi")
    return dict(found.group_by("newer").agg(pl.col(FILE).unique()).rows())
