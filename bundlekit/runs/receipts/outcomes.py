"""Measures what a call gave. A run and its replay both do so here, so they can't disagree on how."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

import polars as pl

from bundlekit.bundling import FetchResult
from bundlekit.context.context import Context
from bundlekit.files.preparing import prepared
from bundlekit.listings.files import list_files
from bundlekit.output.totals import currencies_of, totals_of
from bundlekit.runs.receipts.hashing import result_hash
from bundlekit.runs.receipts.models import Outcome, Total
from bundlekit.settings.fields import DATE_TEXT, DT_DATASTREAM, DT_FILE, DT_ROW, FieldType
from bundlekit.tables.viewing import scan_table
from bundlekit.values.frames import DAY


def outcome_of(name: str, rows: pl.LazyFrame, columns: Mapping[str, FieldType], day: pl.Expr, count: int) -> Outcome:
    return Outcome(hash=result_hash(rows, columns), rows=count, totals=_daily(name, rows, columns, day))


def of_fetch(result: FetchResult) -> Outcome:
    outcome = outcome_of(result.bundle, result.scan(with_day=True), result.columns, pl.col(DAY), result.rows)
    names = ("rows", "filtered", "duplicates", "replaced", "errors")
    outcome.counts = {member.name: {name: getattr(member, name) for name in names} for member in result.members}
    outcome.supplied = {id: [*days] for id, days in result.supplied_days().items()}
    return outcome


def of_table(context: Context, name: str) -> Outcome:
    state = context.state(name)
    if not (state and state.table):
        # A table that was emptied has no files to make it from again.
        return Outcome(hash=result_hash(pl.LazyFrame(), {}), rows=0)
    columns = {column: kind for column, kind in state.table.columns.items() if column not in (DT_FILE, DT_ROW)}
    day = pl.col(DATE_TEXT).str.to_date("%Y%m%d", strict=False) if DATE_TEXT in columns else pl.lit(None, pl.Date)
    supplied: defaultdict[int, list[date | None]] = defaultdict(list)
    made = 0
    for key, part in sorted(context.store.catalog.parts(state.id).items()):
        for id, rows, _ in part.counts:
            supplied[id].append(date.fromisoformat(key) if key.isdigit() else None)
            made += rows
    outcome = outcome_of(name, scan_table(context, name, columns=list(columns)), columns, day, made)
    files = list_files(context, name, None, (None, None)).filter(status="Complete")
    counts = {kind: int(files[kind].sum()) for kind in ("filtered", "duplicates", "replaced", "errors")}
    outcome.counts, outcome.supplied = {name: {"rows": made, **counts}}, dict(sorted(supplied.items()))
    return outcome


def of_collection(context: Context, name: str, ids: Collection[int]) -> Outcome:
    """A collection changes no values, so its result is its files and the rows that were read from each."""
    files = [file.stored for file in prepared(context, name).files if file.id in ids]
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
