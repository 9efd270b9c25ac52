"""The upsert strategies: each row replaces the earlier rows with its key.

Any number of rows can be compared, since their keys are dealt into buckets on disk that each fit in memory.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Final

import polars as pl

from bundlekit.context.context import Context
from bundlekit.errors import Remedy, WriteError
from bundlekit.files.batches import Batch
from bundlekit.merging.resolution import StoredLoss, store_superseded
from bundlekit.settings.models import WriteSettings
from bundlekit.store import BlobStore, Day
from bundlekit.values.days import Range
from bundlekit.values.frames import DAY, FILE, PART, ROW

BUCKET_ROWS: Final = 300_000

RANK: Final = "rank"
_HASH: Final = "hash"


@dataclass(frozen=True)
class Upsert:
    """One comparison of keys. Rows of one rank arrived together, and replace those of a lower rank."""

    write: WriteSettings
    by_day: bool
    """Whether only rows of the same day can share a key."""
    ranked_by: str
    """FILE or DAY."""
    ranks: Mapping[Any, int]
    ranges: Mapping[int, tuple[Range, frozenset[date]]] | None
    """By rank, the range and the days in which it replaces rows. None: anywhere."""

    @property
    def inner(self) -> list[str]:
        return [f"k{number}" for number in range(len(self.write.keys))]


@dataclass
class Upserted:
    superseded: list[StoredLoss]
    twins: defaultdict[int, list[str]]
    """By file id, the scratch files with its rows that share a key with another row of their rank."""
    duplicates: Counter[tuple[int, str | None]]
    """By file id and day, the text rows that a later row of the same rank replaces."""


def run_upsert(
    context: Context, name: str, upsert: Upsert, batches: Sequence[Batch], sizes: Mapping[Day, int], folder: str
) -> Upserted:
    """`sizes` gives the rows per day."""
    label, buckets = f"Comparing the files of {name}", defaultdict[int, list[str]](list)
    for dealt in context.workers.map(partial(_deal, upsert, _spread(sizes, upsert.by_day)), batches, label):
        for number, key in dealt.items():
            buckets[number].append(key)
    whole = Upserted([], defaultdict(list), Counter())
    step = partial(_settle, context.store.blobs, folder, upsert)
    for part in context.workers.map(step, [keys for _, keys in sorted(buckets.items())], label):
        whole.superseded += part.superseded
        whole.duplicates.update(part.duplicates)
        for file, keys in part.twins.items():
            whole.twins[file] += keys
    return whole


def _spread(sizes: Mapping[Day, int], by_day: bool) -> pl.DataFrame:
    """Give each day its first bucket and its number of buckets.

    Where days are apart, neighbours share a bucket, so that a batch adds to a few buckets and not to all.
    """
    rows, first, filled = [], 0, 0
    for day in sorted(sizes, key=lambda day: day or date.max):
        if by_day and filled and filled + sizes[day] > BUCKET_ROWS:
            first, filled = first + -(-filled // BUCKET_ROWS), 0
        filled += sizes[day]
        rows.append((day, first, max(1, -(-sizes[day] // BUCKET_ROWS))))
    spread = pl.DataFrame(rows, schema={DAY: pl.Date, "first": pl.Int64, "count": pl.Int64}, orient="row")
    return spread if by_day else spread.with_columns(count=max(1, -(-filled // BUCKET_ROWS)))


def _deal(upsert: Upsert, spread: pl.DataFrame, batch: Batch) -> dict[int, str]:
    """The step that stores a batch's keys by bucket."""
    columns = map(batch.columns.find, upsert.write.keys)
    named = {
        inner: pl.col(column.inner) if column else pl.lit(None)
        for inner, column in zip(upsert.inner, columns, strict=True)
    }
    rank = pl.col(upsert.ranked_by).replace_strict(dict(upsert.ranks), default=0, return_dtype=pl.Int32).alias(RANK)
    keyed = batch.scan(with_file=True).select(FILE, ROW, PART, DAY, rank, **named).collect()
    keyed = keyed.with_columns(pl.struct(upsert.inner).hash().alias(_HASH))
    first, count = (
        pl.col(DAY).replace_strict(spread[DAY], spread[name], default=spread[name][0]) for name in ("first", "count")
    )
    # The low bits of the hash stay useful inside a bucket.
    bucketed = keyed.with_columns(bucket=first + (pl.col(_HASH) // (1 << 33)).cast(pl.Int64) % count)
    dealt = {}
    for (number,), bucket in bucketed.partition_by("bucket", include_key=False, as_dict=True).items():
        dealt[number] = batch.blobs.new_key("scratch")
        batch.blobs.put(dealt[number], bucket)
    return dealt


def _settle(blobs: BlobStore, folder: str, upsert: Upsert, keys: Sequence[str]) -> Upserted:
    """The step that finds the superseded rows of one bucket."""
    rows, key = blobs.scan(keys).collect(), upsert.inner
    rows = rows.filter(pl.col(_HASH).is_duplicated()).sort(RANK, maintain_order=True)
    twins = rows.filter((pl.col(_HASH) ^ pl.col(RANK).hash()).is_duplicated())
    twins = (
        twins.clear() if upsert.write.on_duplicate == "keep" else twins.filter(pl.struct(*key, RANK).is_duplicated())
    )
    repeats = twins.filter(~pl.struct(*key, RANK).is_last_distinct())
    if upsert.ranges is None:
        replaced = [rows.filter(pl.col(RANK) < pl.col(RANK).max().over(key))]
    else:
        replaced, earlier = [], rows.clear()
        for (rank,), later in rows.group_by(RANK, maintain_order=True):
            days, held = upsert.ranges[rank]
            inside = earlier.filter(pl.col(DAY).is_between(*days) | pl.col(DAY).is_in(list(held)))
            replaced.append(inside.join(later, on=key, how="semi", nulls_equal=True))
            earlier = rows.head(earlier.height + later.height)
    superseded = pl.concat([repeats, *replaced])
    superseded = superseded.unique([FILE, ROW, PART]) if repeats.height or len(replaced) > 1 else superseded
    counts = repeats.filter(pl.col(PART) == 0).group_by(FILE, pl.col(DAY).cast(pl.String)).len()
    duplicates = Counter({(file, day): count for file, day, count in counts.rows()})
    # Days that are compared apart go out of date apart, so no list may hold rows of two.
    lists = superseded.partition_by(DAY) if upsert.by_day else [superseded]
    losses = [loss for one in lists for loss in store_superseded(blobs, folder, one)]
    found = Upserted(losses, defaultdict(list), duplicates)
    if upsert.write.on_duplicate == "refuse":
        for (file,), own in twins.partition_by(FILE, as_dict=True).items():
            found.twins[file].append(blobs.new_key("scratch"))
            blobs.put(found.twins[file][-1], own)
    return found


def described_key(write: WriteSettings, row: Mapping[str, Any]) -> str:
    """Describe the key of a row from a bucket, and say which of its fields are empty."""
    values = {name: row[f"k{at}"] for at, name in enumerate(write.keys)}
    shown = {
        name: "empty" if one is None else repr(one) if isinstance(one, str) else one for name, one in values.items()
    }
    empty = [name for name, value in values.items() if value is None]
    cause = f" {' and '.join(empty)} {'is' if len(empty) == 1 else 'are'} empty there." if empty else ""
    return f"({', '.join(f'{name} {value}' for name, value in shown.items())}).{cause}"


def shared_key_error(datastream: str, file: str, first: int, second: int, key: str) -> WriteError:
    which = f"rows {first} and {second} of {file} differ but share a key"
    if first == second:
        which = f"row {first} of {file} makes several rows that share a key"
    return WriteError(
        f"{datastream}: {which} {key}",
        Remedy("Add a field that tells them apart", "write.keys"),
        Remedy("Let bundlekit propose some", call="suggest_keys"),
        Remedy("Or keep the last", "write.on_duplicate", "last"),
        datastream=datastream,
        file=file,
        row=second,
        rows=(first, second),
    )
