"""Finds the exports of transactions that look old although they were saved last, as a copy is."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from datetime import date
from typing import Final

import polars as pl

from bundlekit.files.file import File
from bundlekit.merging.pairs import Side, holds_for
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.transaction_rows import is_pending, real_id
from bundlekit.merging.transactions import has_transactions
from bundlekit.values.frames import DAY, ROW

UNDOES: Final = "lacks refunds or outcomes that it has"
_BY_ID: Final = ("transactionid", "ledger_account", "kind")


def undone_files(resolution: Resolution, files: Sequence[File]) -> dict[File, frozenset[int]]:
    """Return the files that would undo rows of earlier ones which end no sooner, each with the ids of those.

    A refund or a denial is added to a transaction as time goes on, and hardly ever taken from it.
    """
    found: dict[File, frozenset[int]] = {}
    by_end: list[tuple[date, int, File]] = []
    for file in (file for file in files if file.holds and has_transactions(file) and not file.stored.is_reply):
        end = max(file.holds)
        longer = (one for _, _, one in by_end[bisect_left(by_end, (end,)) :] if not one.holds.isdisjoint(file.holds))
        related = (one for one in longer if resolution.accounts.in_common(one, file))
        if undone := frozenset(one.id for one in related if undoes(resolution, one, file)):
            found[file] = undone
        insort(by_end, (end, file.rank, file))
    return found


def undoes(resolution: Resolution, older: File, newer: File) -> bool:
    has_ids = all(file.typed.conversion.columns.find("transactionid") for file in (older, newer))
    can_tell = has_transactions(older) and has_transactions(newer) and (has_ids or resolution.files.settings.write.keys)
    return bool(can_tell) and holds_for(resolution, older, newer, "undoes", _takes_back)


def _takes_back(keys: Sequence[str], sides: Sequence[Side]) -> bool:
    """The step that tells whether the newer file lacks a part of a text row, some of a refund, or a final status."""

    def rows_of(side: Side) -> pl.DataFrame:
        # A strategy without keys goes by the ids.
        rows = side.scan() if keys else side.scan().filter(real_id().is_not_null())
        key = pl.struct(
            pl.col(one.inner).alias(str(at)) for at, one in enumerate(map(side.columns.find, keys or _BY_ID)) if one
        )
        is_refund = pl.col("kind") == "refund" if side.columns.find("kind") else pl.lit(False)
        passes = ~pl.col(ROW).is_in(side.dropped_rows().implode())
        refunded = pl.when(is_refund).then(pl.col("amount").abs()).otherwise(0)
        pending = is_pending(side.columns)
        return rows.select(ROW, DAY, key=key.hash(), passes=passes, refunded=refunded, pending=pending).collect()

    old, new = map(rows_of, sides)
    if _last_start(old) < _last_start(new):
        return False
    if old.filter(~pl.col("pending")).join(new.filter("pending"), on="key", how="semi").height:
        return True
    shared = old.filter(pl.col("key").is_in(new["key"].implode()).any().over(ROW))
    standing = new.filter("passes")["key"].implode()
    revived = shared.group_by("key").agg(pl.any("passes")).filter(~pl.col("passes"), pl.col("key").is_in(standing))
    versions = shared.filter("passes").join(new, on="key", how="left", suffix="_new")
    shrunk = versions.filter(pl.col("refunded_new").is_null() | (pl.col("refunded_new") < pl.col("refunded")))
    if _last_start(old) == _last_start(new):
        # A dispute may be won, and a pending payment be made.
        return bool(shrunk["refunded"].sum())
    return bool(revived.height or shrunk.height)


def _last_start(rows: pl.DataFrame) -> date:
    """Return the day of the last text row. A dispute of an earlier one may be dated later."""
    last: date | None = rows.group_by(ROW).agg(pl.min(DAY)).select(pl.max(DAY)).item()
    return last or date.min
