"""Measures what a call gave. A run and its replay both do so here, so they can't disagree on how."""

from collections.abc import Collection, Mapping
from datetime import date

import polars as pl

from bundlekit.bundling import FetchResult
from bundlekit.context.context import Context
from bundlekit.files.file_set import FileSet
from bundlekit.output.totals import currencies_of, totals_of
from bundlekit.runs.receipts.hashing import result_hash
from bundlekit.runs.receipts.models import Outcome, Total
from bundlekit.settings.fields import DATE_TEXT, DT_DATASTREAM, DT_FILE, DT_ROW, FieldType
from bundlekit.tables.viewing import scan_table
from bundlekit.values.frames import DAY


def of_fetch(context: Context, result: FetchResult) -> Outcome:
    blobs, layout = context.store.blobs, result.file.fetched
    assert layout
    rows = blobs.scan([blobs.original(result.file.hash)])
    names = ("rows", "filtered", "duplicates", "errors")
    return Outcome(
        hash=result_hash(rows, layout.columns),
        rows=result.rows,
        counts={member.name: {name: getattr(member, name) for name in names} for member in result.members},
        totals=_daily(result.bundle, rows, layout.columns, pl.col(layout.date_key or DAY)),
    )


def of_table(context: Context, name: str) -> Outcome:
    state = context.store.state(name)
    if not (state and state.table):
        # A table that was emptied has no files to make it from again.
        return Outcome(hash=result_hash(pl.LazyFrame(), {}), rows=0)
    columns = {column: kind for column, kind in state.table.columns.items() if column not in (DT_FILE, DT_ROW)}
    rows = scan_table(context, name, columns=list(columns))
    day = pl.col(DATE_TEXT).str.to_date("%Y%m%d", strict=False) if DATE_TEXT in columns else pl.lit(None, pl.Date)
    files = [file for file in context.store.catalog.files(name) if file.shares]
    made, used = (sum(getattr(one, key) for file in files for one in file.shares.values()) for key in ("rows", "used"))
    filtered, errors = (sum(getattr(file.inspection, key, 0) for file in files) for key in ("filtered", "errors"))
    duplicates = sum(file.rows for file in files) - used - filtered - errors
    return Outcome(
        hash=result_hash(rows, columns),
        rows=made,
        counts={name: {"rows": made, "filtered": filtered, "duplicates": duplicates, "errors": errors}},
        totals=_daily(name, rows, columns, day),
        supplied={
            file.id: [date.fromisoformat(part) if part.isdigit() else None for part in sorted(file.shares)]
            for file in files
        },
    )


def of_collection(context: Context, name: str, ids: Collection[int]) -> Outcome:
    """A collection changes no values, so its result is its files and the rows that were read from each."""
    files = [file.stored for file in FileSet(context, name).files if file.id in ids]
    listing = pl.LazyFrame({"hash": [file.hash for file in files], "rows": [file.rows for file in files]})
    rows = sum(file.rows for file in files)
    hash = result_hash(listing, {"hash": "text", "rows": "integer"})
    return Outcome(hash=hash, rows=rows, counts={name: {"rows": rows}})


def _daily(name: str, rows: pl.LazyFrame, columns: Mapping[str, FieldType], day: pl.Expr) -> list[Total]:
    source = pl.col(DT_DATASTREAM) if DT_DATASTREAM in columns else pl.lit(name)
    marked = rows.with_columns(day.alias(DAY), source.fill_null(name).alias(DT_DATASTREAM))
    totals = []
    for row in totals_of(marked, columns, by=[DAY, DT_DATASTREAM]).iter_rows(named=True):
        currency = " ".join(filter(None, [row.pop(column, None) for column in currencies_of(columns)]))
        place = {"day": row.pop(DAY), "datastream": row.pop(DT_DATASTREAM), "currency": currency}
        totals.append(Total(**place, values={measure: value for measure, value in row.items() if value is not None}))
    return totals
