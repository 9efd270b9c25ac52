"""Finds the files of transactions that have an id in common, so that few pairs are compared."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from bundlekit.files.file import File
from bundlekit.merging.ids import plain_id, shortened
from bundlekit.merging.many_files import Job, found_by_file
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import DayIndex
from bundlekit.merging.transaction_rows import WINDOW, real_id, with_id_and_time
from bundlekit.values.frames import DAY, FILE


def related_days(resolution: Resolution, files: Sequence[File]) -> dict[File, dict[File, set[date]]]:
    """Return for each file the earlier ones, each with its days that have an id or an order which the file has too.

    A row without an id is related to every file that has its day.
    """
    index, earlier = DayIndex(files), {}
    for file in (file for file in files if file.holds):
        first, last = min(file.holds), max(file.holds)
        if near := index.meeting(max(first, date.min + WINDOW) - WINDOW, min(last, date.max - WINDOW) + WINDOW):
            earlier[file] = near
        index.add(file, first, last)
    by_id, found = {file.id: file for file in files}, found_by_file(resolution, earlier, "ids", _shared)
    return {file: {by_id[id]: set(map(date.fromisoformat, days)) for id, days in found[file]} for file in earlier}


def _shared(job: Job) -> dict[int, list[tuple[int, list[str]]]]:
    batches, pairs = job
    frames = []
    for batch in batches:
        orders = ["order_id"] if batch.columns.find("order_id") else []
        scanned = with_id_and_time(batch.scan(with_file=True), batch.columns)
        rows = scanned.select(FILE, DAY, "transactionid", *orders).collect().drop_nulls(DAY)
        day, id = pl.col(DAY).hash(), pl.col("id")
        rows = rows.with_columns(id=real_id()).with_columns(id=plain_id(id)).with_columns(id=shortened(id))
        days = rows.select(FILE, DAY).unique()
        frames += [
            rows.select(FILE, DAY, key=pl.when(id.is_null()).then(day).otherwise(id.hash()), own=True),
            (_with_neighbours(days) if batch.columns.find("timestamp") else days).with_columns(key=day, own=False),
            *(rows.drop_nulls(name).select(FILE, DAY, key=pl.col(name).hash(), own=True) for name in orders),
        ]
    found: defaultdict[int, list[tuple[int, list[str]]]] = defaultdict(list)
    if frames:
        keys = pl.concat(frames).filter(pl.col("key").is_duplicated()).unique().lazy()
        wanted = pl.LazyFrame(pairs, {FILE: pl.Int32, "newer": pl.Int32}, orient="row")
        shared = wanted.join(keys.filter("own"), on=FILE).join(keys.select("key", newer=FILE), ["newer", "key"], "semi")
        held = shared.select("newer", FILE, DAY).unique().collect(engine="streaming")
        for newer, older, days in held.group_by("newer", FILE).agg(pl.col(DAY).cast(pl.String)).rows():
            found[newer].append((older, days))
    return found


def _with_neighbours(days: pl.DataFrame) -> pl.DataFrame:
    """Add the days within each file's range on which an export for another zone may have its rows."""
    day = pl.col(DAY)
    moved = [(day + timedelta(step)).clip(day.min().over(FILE), day.max().over(FILE)) for step in (0, -1, 1)]
    return pl.concat(days.with_columns(one) for one in moved).unique()
