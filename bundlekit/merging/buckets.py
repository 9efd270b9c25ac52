"""Runs a contest over any number of rows: key columns are dealt into buckets that each fit in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any, Final

import polars as pl

from bundlekit.context.context import Context
from bundlekit.errors import BundlekitError
from bundlekit.files.batches import Batch
from bundlekit.files.conversions import Column, Conversion
from bundlekit.merging.conflicts import Conflict
from bundlekit.merging.row_rules import ACCOUNT, HASH, Contest
from bundlekit.store import BlobStore, Day
from bundlekit.values.frames import DAY, DECIMAL, FILE, PART, ROW

BUCKET_ROWS: Final = 300_000

Place = tuple[int, Day]
"""A file's id and one of its days."""


@dataclass
class Tally:
    """One day of one file in a contest."""

    rows: int = 0
    first_row: int = 0
    totals: list[Decimal] = field(default_factory=list)
    absent: int = 0
    """Rows that could not take part, and so can't lose."""
    lost: int = 0
    digest: int = 0
    """Tells one set of lost rows from another."""


@dataclass
class Outcome:
    tallies: defaultdict[Place, Tally] = field(default_factory=lambda: defaultdict(Tally))
    losers: list[str] = field(default_factory=list)
    rivalries: list[Conflict] = field(default_factory=list)
    refusals: dict[int, BundlekitError] = field(default_factory=dict)


def run_contest(
    context: Context, contest: Contest, batches: Sequence[Batch], sizes: Mapping[Day, int], measures: Sequence[str]
) -> Outcome:
    """`sizes` gives the rows per day."""
    label = f"Comparing the files of {contest.datastream}"
    outcome = Outcome()
    buckets: defaultdict[int, list[str]] = defaultdict(list)
    deal = partial(_deal, contest.keys, contest.by_day, tuple(measures), _spread(sizes, contest.by_day))
    for dealt, sums, absent in context.workers.map(deal, batches, label):
        for number, key in dealt.items():
            buckets[number].append(key)
        for file, day, rows in absent:
            outcome.tallies[file, day].absent += rows
        for file, day, rows, first_row, *totals in sums:
            tally = outcome.tallies[file, day]
            tally.totals = (
                [sum(pair, Decimal()) for pair in zip(totals, tally.totals, strict=True)] if tally.rows else totals
            )
            tally.first_row = tally.first_row or first_row
            tally.rows += rows
    judge = partial(_judge, context.store.blobs, contest)
    for part in context.workers.map(judge, [keys for _, keys in sorted(buckets.items())], label):
        outcome.losers += part.losers
        outcome.rivalries += part.rivalries
        outcome.refusals = part.refusals | outcome.refusals
        for place, lost in part.tallies.items():
            outcome.tallies[place].lost += lost.lost
            outcome.tallies[place].digest ^= lost.digest
    return outcome


def _spread(sizes: Mapping[Day, int], by_day: bool) -> pl.DataFrame:
    """Give each day its first bucket and its number of buckets.

    Where days are apart, neighbours share a bucket, so that a batch adds to a few buckets and not to all.
    """
    rows, first, filled = [], 0, 0
    for day in sorted(sizes, key=lambda day: day or date.max):
        if by_day and filled and filled + sizes[day] > BUCKET_ROWS:
            first, filled = first + -(-filled // BUCKET_ROWS), 0
        filled += sizes[day]
        rows.append((day, first, -(-sizes[day] // BUCKET_ROWS)))
    spread = pl.DataFrame(rows, schema={DAY: pl.Date, "first": pl.Int64, "count": pl.Int64}, orient="row")
    return spread if by_day else spread.with_columns(count=-(-filled // BUCKET_ROWS))


def _deal(
    keys: Sequence[str], by_day: bool, measures: Sequence[str], spread: pl.DataFrame, batch: Batch
) -> tuple[dict[int, str], list[tuple[Any, ...]], list[tuple[Any, ...]]]:
    """The step that stores a batch's key columns by bucket, and sums its days."""
    mapped, column = batch.mapped(), batch.conversion.column
    rows, absent = mapped.rows, mapped.errors.group_by(FILE, DAY).len().rows() if mapped.errors.height else []
    if batch.conversion.dated:
        rows = rows.drop_nulls(DAY)
    sums = rows.group_by(FILE, DAY).agg(
        pl.len(), pl.col(ROW).min(), *(_amount(column(name)).sum().alias(f"m{at}") for at, name in enumerate(measures))
    )
    named = {f"k{at}": _key(batch.conversion, name) for at, name in enumerate(keys)}
    identity = [*named, DAY] if by_day else list(named)
    hashed = pl.struct(identity).hash() if identity else pl.lit(0, pl.UInt64)
    keyed = rows.select(FILE, ROW, PART, DAY, **named).with_columns(hashed.alias(HASH))
    dealt = {}
    # The low bits of the hash stay useful inside a bucket.
    first, count = (pl.col(DAY).replace_strict(spread[DAY], spread[name]) for name in ("first", "count"))
    bucketed = keyed.with_columns(bucket=first + (pl.col(HASH) // (1 << 33)).cast(pl.Int64) % count)
    for (number,), bucket in bucketed.partition_by("bucket", include_key=False, as_dict=True).items():
        dealt[number] = batch.blobs.new_key("scratch")
        batch.blobs.put(dealt[number], bucket)
    return dealt, sums.rows(), absent


def _key(conversion: Conversion, name: str) -> pl.Expr:
    names = ("account_id", "account_name") if name == ACCOUNT else (name,)
    return pl.coalesce(pl.col(column.inner) for column in map(conversion.column, names) if column)


def _amount(column: Column | None) -> pl.Expr:
    """Totals are only compared with each other, so a column that has no field needs no exact spelling."""
    assert column is not None
    values = pl.col(column.inner)
    if column.type == "text":
        values = values.str.replace_all(",", ".").str.replace_all(r"[^0-9.-]|\.([0-9]{3}\.)", "$1")
    return values.cast(DECIMAL, strict=False)


def _judge(blobs: BlobStore, contest: Contest, keys: Sequence[str]) -> Outcome:
    """The step that judges one bucket and stores its losers."""
    verdict = contest.judge(blobs.scan(keys).collect())
    outcome = Outcome(defaultdict(Tally), rivalries=verdict.rivalries, refusals=verdict.refusals)
    if verdict.losers is not None and verdict.losers.height:
        outcome.losers.append(blobs.new_key("scratch"))
        blobs.put(outcome.losers[0], verdict.losers.select(FILE, ROW, PART))
        losses = verdict.losers.group_by(FILE, DAY).agg(pl.len(), pl.struct(ROW, PART).hash().bitwise_xor())
        outcome.tallies.update(
            {(file, day): Tally(lost=lost, digest=digest) for file, day, lost, digest in losses.rows()}
        )
    return outcome
