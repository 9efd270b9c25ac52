"""Maps whole files to count their filtered rows and keep their errors, before any of them is written."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from bundlekit.errors import WriteError
from bundlekit.files.batches import Batch
from bundlekit.files.faults import dayless, described
from bundlekit.files.file import File
from bundlekit.files.file_set import FileSet
from bundlekit.merging.overlaps import check_strategy
from bundlekit.output.display import counted
from bundlekit.settings.fields import DT_DATASOURCE, DT_DATASTREAM, RESERVED_NAMES
from bundlekit.store import Inspection
from bundlekit.store.blobs import Area
from bundlekit.values.frames import DAY, FILE, ROW


def inspect(feed: FileSet, files: Sequence[File], area: Area) -> dict[File, Inspection]:
    found = {file.id: Inspection(stamp=file.converter.stamp) for file in files}
    batches = feed.batches(file for file in files if not file.as_fetched)
    for parts in feed.context.workers.map(partial(_inspect, area), batches, f"Checking {feed.name}"):
        for file_id, part in parts:
            whole = found[file_id]
            whole.filtered += part.filtered
            whole.errors += part.errors
            whole.error_keys += part.error_keys
            whole.first_error = whole.first_error or part.first_error
            whole.first_dayless_row = whole.first_dayless_row or part.first_dayless_row
    return {file: found[file.id] for file in files}


def _inspect(area: Area, batch: Batch) -> list[tuple[int, Inspection]]:
    mapped, stamp = batch.mapped(), batch.conversion.stamp
    parts = [
        (file, Inspection(stamp=stamp, filtered=rows)) for file, rows in mapped.filtered.group_by(FILE).len().rows()
    ]
    if batch.conversion.dated and mapped.rows[DAY].has_nulls():
        firsts = mapped.rows.filter(pl.col(DAY).is_null()).group_by(FILE).agg(pl.col(ROW).min())
        parts += [(file, Inspection(stamp=stamp, first_dayless_row=row)) for file, row in firsts.rows()]
    for (file,), errors in mapped.errors.sort(ROW, maintain_order=True).partition_by(FILE, as_dict=True).items():
        key, first = batch.blobs.new_key(area), described(errors.row(0, named=True))
        batch.blobs.put(key, errors.select(FILE, ROW, "field", "value", "message"), lasting=True)
        parts.append(
            (file, Inspection(stamp=stamp, errors=errors[ROW].n_unique(), first_error=first, error_keys=(key,)))
        )
    return parts


def check_file(feed: FileSet, file: File) -> None:
    """Refuse a file for what shows without its rows."""
    feed.check(file)
    write = feed.settings.write
    check_strategy(feed.name, file, write)
    if not file.used and write.strategy.startswith("overwrite") and not write.allow_empty:
        if file.stored.status != "Complete":
            passing = " that its filters let pass" if file.stored.rows else ""
            raise WriteError(
                f"{feed.name}: {file.label} has no rows{passing}, so {write.strategy} would only remove data. "
                "Delete the file, or set `write.allow_empty: true` if that is meant.",
                datastream=feed.name,
                file=file.label,
            )
    elif not file.converter.mapped:
        allowed = (DT_DATASTREAM, DT_DATASOURCE) if file.stored.fetched else ()
        for column in file.converter.columns:
            if column.name.casefold() in RESERVED_NAMES and column.name not in allowed:
                raise WriteError(
                    f"{feed.name}: {file.label} has a column {column.name!r}, a name that is reserved in tables. "
                    "Give the datastream a mapping, which can store that column as another field.",
                    column=column.name,
                    datastream=feed.name,
                    file=file.label,
                )


def check_rows(feed: FileSet, file: File, inspection: Inspection) -> None:
    """Refuse a file for what its rows showed."""
    conversion, strategy = file.converter, feed.settings.write.strategy
    if inspection.first_dayless_row:
        raise dayless(
            feed.name, file.label, inspection.first_dayless_row, conversion.date_key, mapped=conversion.mapped
        )
    if inspection.errors and strategy.startswith("overwrite") and feed.settings.errors != "skip":
        raise WriteError(
            f"{failed_rows(feed.name, file, inspection)} Under {strategy} they would replace stored rows with nothing, "
            "so the file is refused. Mend it or the mapping, or set `errors: skip`.",
            datastream=feed.name,
            file=file.label,
        )


def failed_rows(datastream: str, file: File, inspection: Inspection) -> str:
    return (
        f"{datastream}: {counted(inspection.errors, 'row')} of {file.label} can't be mapped ({inspection.first_error})."
    )
