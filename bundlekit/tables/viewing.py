"""Reads a table, and the errors of its files."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from bundlekit.context.context import Context
from bundlekit.errors import StoreError, UsageError, closest
from bundlekit.files.file import FileRef, find_file
from bundlekit.settings.fields import DATE_TEXT, DT_FILE, DT_ROW
from bundlekit.store import DataFile, Table
from bundlekit.tables.planning import blank_columns
from bundlekit.values.days import compact_day
from bundlekit.values.frames import DTYPES, FILE, ROW

_ERRORS = {"file": pl.String, "row": pl.Int64, "field": pl.String, "value": pl.String, "message": pl.String}


def table_of(context: Context, name: str) -> Table:
    state = context.store.state(name)
    if not (state and state.table):
        raise UsageError(f"{name} has no table yet. Process it first.", datastream=name)
    table = context.store.table(state)
    if table.version < state.table.version:
        raise StoreError(
            f"The table of {name} is missing from {table.location}. Put it back, or let process() rebuild it.",
            datastream=name,
        )
    return table


def scan_table(
    context: Context,
    name: str,
    between: tuple[date | None, date | None] = (None, None),
    columns: Sequence[str] | None = None,
    *,
    lineage: bool = False,
    file: FileRef | None = None,
) -> pl.LazyFrame:
    """Return the table as it is now. Later updates don't change the result, since data files are never rewritten."""
    store, state = context.store, context.store.state(name)
    keys = table_of(context, name).keys if state and state.table else []
    kinds = state.table.columns if state and state.table else blank_columns(context.rules(name))
    rows = (
        store.blobs.scan(keys[:1])
        if keys
        else pl.LazyFrame(schema={name: DTYPES[kind] for name, kind in kinds.items()})
    )
    with store.explained():
        names = rows.collect_schema().names()
    if between != (None, None):
        if keys and DATE_TEXT not in names:
            raise UsageError(f"The table of {name} has no date key, so it can't be cut by date.", datastream=name)
        first, last = compact_day(between[0] or date.min), compact_day(between[1] or date.max)
        keys = [key for key in keys if first <= DataFile.part_of(key) <= last]
    stored = None if file is None else find_file(name, store.catalog.files(name), file)
    if stored:
        keys = [key for key in keys if DataFile.part_of(key) in stored.shares]
    rows = store.blobs.scan(keys) if keys else rows.head(0)
    if stored:
        rows = rows.filter(pl.col(DT_FILE) == stored.label)
    chosen = [column for column in names if column not in (DT_FILE, DT_ROW)] if columns is None else list(columns)
    for column in chosen:
        if column not in names:
            raise UsageError(f"The table of {name} has no column {column!r}.{closest(column, names)}", column=column)
    chosen += [DT_FILE, DT_ROW] if lineage else []
    return rows.select(pl.nth([names.index(column) for column in dict.fromkeys(chosen)]))


def scan_errors(context: Context, name: str, file: FileRef | None = None) -> pl.LazyFrame:
    context.store.state(name)
    files = context.store.catalog.files(name)
    chosen = files if file is None else [find_file(name, files, file)]
    keys = [key for one in chosen if one.inspection for key in one.inspection.error_keys]
    if not keys:
        return pl.LazyFrame(schema=_ERRORS)
    label = pl.col(FILE).replace_strict({one.id: one.label for one in chosen}, return_dtype=pl.String)
    return context.store.blobs.scan(keys).select(
        label.alias("file"), pl.col(ROW).alias("row"), "field", "value", "message"
    )
