"""A datastream's files, extracts and log, and a project's datastreams."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

import polars as pl

from bundlekit.bundling.fetches import counting_fetches, fetched_days, fetches_of
from bundlekit.context.context import Context
from bundlekit.errors import Message
from bundlekit.files.checks import check_days, fault_of
from bundlekit.files.extracts import UniqueNames, extracts_of
from bundlekit.files.file import File
from bundlekit.files.preparing import prepared
from bundlekit.files.proving import balance_links
from bundlekit.files.questions import proof_in_words
from bundlekit.listings.closed import booked_lines, standing_rows
from bundlekit.merging.strategies import resolve
from bundlekit.output.display import listed
from bundlekit.store import Fetch, Part, StoredFile
from bundlekit.values.days import compact_day
from bundlekit.values.frames import TIMESTAMP, SchemaDict

Line = dict[str, Any]

_COUNTS = ("transactions", "filtered", "duplicates", "replaced", "errors", "used", "held_back")
_FILES: SchemaDict = {
    "id": pl.Int64,
    "name": pl.String,
    "collected_at": TIMESTAMP,
    "rows": pl.Int64,
    "status": pl.String,
    "processed_at": TIMESTAMP,
    **dict.fromkeys(_COUNTS, pl.Int64),
    "start": pl.Date,
    "end": pl.Date,
    "account": pl.String,
    "proof": pl.String,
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


def in_zone(rows: pl.DataFrame, context: Context) -> pl.DataFrame:
    return rows.with_columns(pl.col(pl.Datetime).dt.truncate("1s").dt.convert_time_zone(context.settings.timezone))


def _parts(context: Context, name: str) -> dict[str, Part]:
    return context.store.catalog.parts(state.id) if (state := context.state(name)) else {}


def list_files(
    context: Context, name: str, search: str | None, between: tuple[date | None, date | None]
) -> pl.DataFrame:
    first, last, text = between[0] or date.min, between[1] or date.max, str(search or "").casefold()
    found = (_fetch_lines if context.written(name).bundle else _file_lines)(context, name)
    lines = [line for label, days, line in found if text in label.casefold() and days[0] <= last and first <= days[1]]
    return in_zone(pl.DataFrame(lines, schema=_FILES), context)


def refusals(context: Context, name: str) -> dict[int, Message]:
    files = [] if context.written(name).bundle else prepared(context, name).files
    return {file.id: refusal for file in files if (refusal := _refusal(file))}


def _refusal(file: File) -> Message | None:
    if file.problem:
        return file.problem.message
    return Message(file.stored.refusal, *file.stored.remedies) if file.live and file.stored.refusal else None


def _line(entry: StoredFile | Fetch) -> Line:
    facts = {"id": entry.id, "name": entry.name, "collected_at": entry.created, "processed_at": entry.processed_at}
    return {**facts, **dict.fromkeys(_COUNTS, 0), "rows": entry.rows, "status": entry.status}


def _file_lines(context: Context, name: str) -> Iterator[tuple[str, tuple[date, date], Line]]:
    files, made, used = prepared(context, name), Counter[int](), Counter[int]()
    for id, rows, text_rows in (count for part in _parts(context, name).values() for count in part.counts):
        made[id] += rows
        used[id] += text_rows
    standing = standing_rows(files)
    continued = {file.stored.continues: f"Continued by file {file.id}." for file in files.live}
    gaps = {link.later_file: link.gap_in_words for link in balance_links(files.live) if link.is_gap}
    for file in files.files:
        stored, line = file.stored, _line(file.stored)
        if stored.status == "Complete" or (stored.refusal and file.live):
            line["filtered"] = sum(count.filtered for count in file.days.values())
            line["errors"] = stored.count_errors(file.days.values())
        if stored.status == "Complete":
            rest = max(0, stored.rows - used[file.id] - line["filtered"] - line["errors"])
            duplicates = min(rest, stored.duplicates)
            held = max(0, min(rest - duplicates, standing[file.id] - used[file.id]))
            line |= {"duplicates": duplicates, "replaced": rest - duplicates - held, "held_back": held}
        # The closed rows of a deleted file still count.
        line |= {"transactions": made[file.id], "used": used[file.id]}
        line |= {} if file.problem else {"start": file.range[0], "end": file.range[1]}
        note = refusal.in_words() if (refusal := _refusal(file)) else continued.get(file.id)
        yield (
            file.label,
            file.range,
            line | {"account": file.account, "proof": proof_in_words(file), "note": note or gaps.get(file)},
        )
    for day, line in booked_lines(files, made):
        yield line["name"], (day, day), dict.fromkeys(_COUNTS, 0) | line


def _files_taken(fetch: Fetch) -> str | None:
    series = {
        name: listed(first if first == last else f"{first} to {last}" for first, last in runs)
        for name, runs in fetch.taken.items()
    }
    return "Took the files " + "; ".join(f"{ids} of {name}" for name, ids in series.items()) + "." if series else None


def _fetch_lines(context: Context, name: str) -> Iterator[tuple[str, tuple[date, date], Line]]:
    """A fetch is credited with the table's rows on the days for which it is the last."""
    parts, used = _parts(context, name), Counter[int]()
    complete = [fetch for fetch in counting_fetches(context, name) if fetch.status == "Complete"]
    for day, fetch in fetched_days(context, name, complete).items():
        used[fetch.id] += sum(rows for _, rows, _ in parts.get(compact_day(day), Part("", ())).counts)
    for fetch in fetches_of(context, name):
        line = _line(fetch) | {"start": fetch.start, "end": fetch.end, "note": _files_taken(fetch)}
        if fetch.status == "Complete":
            own = min(used[fetch.id], fetch.rows)
            line |= {"transactions": used[fetch.id], "used": own, "replaced": fetch.rows - own}
        elif fetch.one_off and fetch.status != "Deleted":
            line |= {
                "status": "One-off",
                "note": f"Fetched with other {', '.join(fetch.one_off)}, so it changes no table.",
            }
        yield fetch.label, (fetch.start, fetch.end), line


def list_extracts(context: Context, name: str) -> pl.DataFrame:
    lines = (_fetched_extracts if context.written(name).bundle else _file_extracts)(context, name)
    return pl.DataFrame(list(lines), schema=_EXTRACTS, orient="row")


def _status(entry: StoredFile | Fetch, is_superseded: bool) -> str:
    if entry.status == "Deleted":
        return "deleted"
    return "superseded" if is_superseded else "imported" if entry.status == "Complete" else "collected"


def _file_extracts(context: Context, name: str) -> Iterator[tuple[object, ...]]:
    with context.store.writing():
        files = prepared(context, name)
        for file in files.live:
            check_days(files, file)
        resolution = resolve(files, [file for file in files.live if not fault_of(files, file)])
    for one in extracts_of(files):
        assert one.file
        status = _status(one.file.stored, (resolution.before_closing or resolution).is_superseded(one))
        yield one.name, one.origin, one.created_date, one.scheduled_date, one.rows, status


def _fetched_extracts(context: Context, name: str) -> Iterator[tuple[object, ...]]:
    state, fetches = context.state(name), fetches_of(context, name)
    names = UniqueNames(name, state.id if state else None)
    last = fetched_days(context, name, counting_fetches(context, name))
    named = {
        (fetch.id, day): names.next(day)
        for fetch in sorted(fetches, key=lambda fetch: fetch.status == "Deleted")
        for day, _ in fetch.extracts
    }
    counting = {fetch.id for fetch in last.values()}
    for fetch in fetches:
        for day, rows in fetch.extracts:
            counts = fetch.id in counting and (fetch.concatenated or last[day].id == fetch.id)
            status = _status(fetch, not (counts or fetch.one_off))
            yield named[fetch.id, day], fetch.label, fetch.created.astimezone(context.zone).date(), day, rows, status


def list_log(context: Context, name: str) -> pl.DataFrame:
    context.state(name)
    schema: SchemaDict = {"at": TIMESTAMP, "action": pl.String, "message": pl.String}
    return in_zone(pl.DataFrame(context.store.catalog.log(name), schema=schema, orient="row"), context)


def list_datastreams(context: Context) -> pl.DataFrame:
    """This reads the catalog alone, so it is quick and works while settings don't fit the files."""
    rows, catalog = [], context.store.catalog
    for name, written in context.settings.datastreams.items():
        state = context.store.state(name)
        files = [file for file in catalog.files(name) if file.status != "Deleted"]
        entries: list[StoredFile | Fetch] = [*files, *(one for one in catalog.fetches(name) if one.status != "Deleted")]
        parts = catalog.parts(state.id).values() if state else ()
        rows.append(
            (
                name,
                "bundle" if written.bundle else written.connector.type if written.connector else "upload",
                written.workspace,
                len(entries),
                sum(one.is_waiting for one in entries),
                sum(file.refusal is not None for file in files),
                sum(rows for part in parts for _, rows, _ in part.counts),
                sum(file.count_errors(file.typed.days) for file in files if file.reported and file.typed),
                max((one.created for one in entries), default=None),
            )
        )
    texts = dict.fromkeys(("name", "source", "workspace"), pl.String())
    counts = dict.fromkeys(("files", "waiting", "refused", "table_rows", "errors"), pl.Int64())
    return in_zone(pl.DataFrame(rows, schema={**texts, **counts, "collected_at": TIMESTAMP}, orient="row"), context)
