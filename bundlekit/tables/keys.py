"""Proposes and checks the keys of the upsert strategies."""

from collections.abc import Sequence
from itertools import combinations, islice
from typing import Final

import polars as pl

from bundlekit.context.context import Context, listed
from bundlekit.errors import UsageError, WriteError
from bundlekit.files.batches import aligned
from bundlekit.files.conversions import Column
from bundlekit.files.file_set import FileSet
from bundlekit.merging.overlaps import without_continued
from bundlekit.merging.resolution import Resolution
from bundlekit.settings.fields import DT_DATASOURCE, DT_DATASTREAM
from bundlekit.settings.models import WriteSettings
from bundlekit.values.frames import DAY, FILE, ROW

MOST_ROWS: Final = 1_000_000
_SAMPLE_ROWS: Final = 5000
_MOST_SETS: Final = 3000
_OWNERS: Final = ("account_id", "account_name", DT_DATASTREAM)


def check_keys(context: Context, name: str, keys: Sequence[str]) -> list[str]:
    """Return why an upsert by these keys would refuse files. Nothing: the keys are unique in every file."""
    if not keys:
        raise UsageError("Name at least one field to check.", datastream=name)
    context = context.with_stream(name, write=WriteSettings(strategy="upsert", keys=tuple(keys)))
    with context.store.writing():
        feed = FileSet(context, name)
        for file in feed.live:
            feed.check(file)
        return [str(error) for error in Resolution(feed, feed.live).refusals.values()]


def suggest_keys(context: Context, name: str) -> list[str]:
    """Find a smallest set of fields that is unique within each file, and that no two days or accounts share.

    Daily files each have unique campaigns, but upserting by campaign alone would leave one day of each.
    """
    feed = FileSet(context, name)
    rows, columns = _candidates(feed)
    sample = rows.head(_SAMPLE_ROWS)
    owners = [DAY, *(column.inner for column in columns if column.name in _OWNERS)]
    # One day of data can't show that its ids come back the next day, as those of campaigns and ads do.
    lasting = not any(column.name == "transactionid" for column in columns) and rows[DAY].n_unique() == 1
    dates = [column for column in columns if column.name == feed.live[-1].converter.date_key] if lasting else []
    others = [column for column in columns if column not in dates]
    sets = ([*dates, *chosen] for size in range(len(others) + 1) for chosen in combinations(others, size))
    if _identify(rows, columns, owners):
        for chosen in islice(sets, _MOST_SETS):
            if _identify(sample, chosen, owners) and _identify(rows, chosen, owners):
                return [column.name for column in chosen]
        for column in reversed(others):
            if _identify(rows, fewer := [kept for kept in columns if kept is not column], owners):
                columns = fewer
        return [column.name for column in columns]
    raise WriteError(
        f"{name}: rows of one file agree in all that could be a key ({listed(column.name for column in columns)}). "
        "Map a further column that tells them apart, or use a strategy without keys.",
        datastream=name,
    )


def _identify(rows: pl.DataFrame, keys: Sequence[Column], owners: Sequence[str]) -> bool:
    names = [column.inner for column in keys]
    if not names or rows.n_unique([FILE, *names]) < rows.height:
        return False
    return rows.n_unique(names) == rows.n_unique(list({*names, *owners}))


def _candidates(feed: FileSet) -> tuple[pl.DataFrame, list[Column]]:
    """Return the newest rows, in the columns that can be keys: ids and dates first, and nothing that is restated."""
    files = [file for file in without_continued(feed.live, feed.files) if file.stored.rows]
    if not files:
        raise WriteError(f"{feed.name} has no rows to find keys in. Collect a file first.", datastream=feed.name)
    for file in files:
        feed.check(file)
    newest = files[-1].converter
    columns = [
        column
        for column in newest.columns
        if (not column.numeric or (not newest.mapped and column.name.casefold().endswith("id")))
        and column.type != "json"
        if column.name not in ("status", DT_DATASOURCE)
    ]
    columns.sort(
        key=lambda one: (one.name != newest.date_key, not one.name.casefold().endswith("id"), one.name == "description")
    )
    frames: list[pl.DataFrame] = []
    for batch in reversed(feed.batches(files)):
        # A raw row that stands twice collapses in an upsert, so it is no reason for a longer key.
        raw = batch.read([pl.all()])
        repeats = raw.filter(~pl.struct(pl.exclude(ROW)).is_first_distinct()).select(FILE, ROW)
        rows = batch.mapped().rows.join(repeats, on=[FILE, ROW], how="anti")
        sources = {column.inner: own for column in columns if (own := batch.conversion.column(column.name))}
        frames.append(rows.select(FILE, DAY).hstack(aligned(rows, sources, {one.inner: one.type for one in columns})))
        if sum(frame.height for frame in frames) >= MOST_ROWS:
            break
    return pl.concat(frames), columns
