"""A datastream's files, extracts and log as tables for people."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from bundlekit.context.context import Context
from bundlekit.files.extracts import extracts_of
from bundlekit.files.file import File
from bundlekit.files.file_set import FileSet
from bundlekit.merging.resolution import Resolution
from bundlekit.values.frames import TIMESTAMP, SchemaDict

_FILES: SchemaDict = {
    "id": pl.Int64,
    "name": pl.String,
    "collected_at": TIMESTAMP,
    "rows": pl.Int64,
    "status": pl.String,
    "processed_at": TIMESTAMP,
    "transactions": pl.Int64,
    "filtered": pl.Int64,
    "duplicates": pl.Int64,
    "errors": pl.Int64,
    "used": pl.Int64,
    "start": pl.Date,
    "end": pl.Date,
    "note": pl.String,
}
_EXTRACTS: SchemaDict = {
    "name": pl.String,
    "file": pl.String,
    "created_date": pl.Date,
    "scheduled_date": pl.Date,
    "rows": pl.Int64,
    "status": pl.String,
}


def _in_zone(rows: pl.DataFrame, context: Context) -> pl.DataFrame:
    return rows.with_columns(pl.col(pl.Datetime).dt.truncate("1s").dt.convert_time_zone(context.settings.timezone))


def list_files(feed: FileSet, search: str | None, between: tuple[date | None, date | None]) -> pl.DataFrame:
    first, last, text = between[0] or date.min, between[1] or date.max, str(search or "").casefold()
    files = (
        file
        for file in feed.files
        if text in file.label.casefold() and file.range[0] <= last and first <= file.range[1]
    )
    continued = {file.stored.continues: file.id for file in feed.live}
    rows = [tuple(_file_row(file, continued.get(file.id))) for file in files]
    return _in_zone(pl.DataFrame(rows, schema=_FILES, orient="row"), feed.context)


def _file_row(file: File, continued_by: int | None) -> Iterator[object]:
    stored, inspection = file.stored, file.stored.inspection
    filtered, errors = (inspection.filtered, inspection.errors) if inspection else (0, 0)
    yield from (stored.id, stored.name, stored.created, stored.rows, stored.status, stored.processed_at)
    if stored.status == "Complete":
        made, used = (sum(getattr(share, name) for share in stored.shares.values()) for name in ("rows", "used"))
        yield from (made, filtered, stored.rows - used - filtered - errors, errors, used)
    else:
        yield from (0, filtered, 0, errors, 0)
    yield from (None, None) if file.problem else file.range
    yield (
        str(file.problem) if file.problem else stored.refusal or (continued_by and f"Continued by file {continued_by}.")
    )


def list_extracts(context: Context, name: str) -> pl.DataFrame:
    with context.store.writing():
        feed = FileSet(context, name)
        for file in feed.live:
            if file.problem:
                raise file.problem
        standing = Resolution(feed, feed.sound())
    rows = [
        (one.name, one.file.label, one.file.created_date, one.scheduled_date, one.rows, one.status(standing))
        for one in extracts_of(feed)
    ]
    return pl.DataFrame(rows, schema=_EXTRACTS, orient="row")


def list_log(context: Context, name: str) -> pl.DataFrame:
    context.store.state(name)
    schema: SchemaDict = {"at": TIMESTAMP, "action": pl.String, "message": pl.String}
    return _in_zone(pl.DataFrame(context.store.catalog.log(name), schema=schema, orient="row"), context)


def list_datastreams(context: Context) -> pl.DataFrame:
    """This reads the catalog alone, so it is quick and works while settings don't fit the files."""
    rows = []
    for name, written in context.settings.datastreams.items():
        context.store.state(name)
        files = [file for file in context.store.catalog.files(name) if file.status != "Deleted"]
        rows.append(
            (
                name,
                "bundle" if written.bundle else written.connector.type if written.connector else "upload",
                written.workspace,
                len(files),
                sum(file.status == "Not processed" for file in files),
                sum(file.refusal is not None for file in files),
                sum(share.rows for file in files for share in file.shares.values()),
                sum(file.inspection.errors for file in files if file.inspection),
                max((file.created for file in files), default=None),
            )
        )
    texts = dict.fromkeys(("name", "source", "workspace"), pl.String())
    counts = dict.fromkeys(("files", "waiting", "refused", "table_rows", "errors"), pl.Int64())
    return _in_zone(pl.DataFrame(rows, schema={**texts, **counts, "collected_at": TIMESTAMP}, orient="row"), context)
