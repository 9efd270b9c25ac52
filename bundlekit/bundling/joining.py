"""The step that turns a batch of a member's rows into rows of the bundle."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import polars as pl

from bundlekit.errors import MappingError
from bundlekit.files.batches import Batch, aligned
from bundlekit.files.conversions import Column, Conversion, TextConversion
from bundlekit.files.faults import dayless, described
from bundlekit.output.display import without_trailing_zeros
from bundlekit.settings.fields import DT_DATASOURCE, DT_DATASTREAM, FieldType
from bundlekit.store import Day
from bundlekit.values.frames import DAY, FILE, MATCHED, PART, ROW, cell


@dataclass(frozen=True)
class Layout:
    """The columns of a bundle's file."""

    columns: Mapping[str, FieldType]
    mapped: bool
    date_key: str | None
    """The column that is each row's day and matched day, if there is one. Otherwise those are inner columns."""


@dataclass(frozen=True)
class Job:
    layout: Layout
    batch: Batch
    datastream: str
    datasource: str
    skip_errors: bool
    labels: Mapping[int, str]
    places: list[tuple[int, Day, date, date]]
    """For each file and day: the day that its rows get in the bundle, and their matched day."""


@dataclass(frozen=True)
class Joined:
    rows: pl.DataFrame
    counts: list[tuple[date, date, int]]
    filtered: int = 0
    duplicates: int = 0
    errors: int = 0


def raw_columns(conversion: Conversion) -> tuple[Column, ...]:
    """Return a file's columns under their original names."""
    if isinstance(conversion, TextConversion):
        return tuple(Column(name, "text", cell(at), False) for at, name in enumerate(conversion.shape.columns))
    return conversion.columns


def join(job: Job) -> Joined:
    layout, conversion = job.layout, job.batch.conversion
    rows, filtered, errors = (
        _mapped(job) if layout.mapped or not isinstance(conversion, TextConversion) else _raw(job, conversion)
    )
    if conversion.dated and rows[DAY].has_nulls():
        file, row = rows.filter(pl.col(DAY).is_null()).select(FILE, ROW).row(0)
        raise dayless(job.datastream, job.labels[file], row, conversion.date_key, mapped=conversion.mapped)
    standing = job.batch.standing(rows)
    joined = _named(job, standing)
    if layout.date_key:
        counts = [(day, day, count) for day, count in standing[DAY].value_counts().rows()]
    else:
        days = _placed(job, standing)
        joined, counts = joined.hstack(days), days.group_by(MATCHED, DAY).len().rows()
    return Joined(joined, counts, filtered, rows.height - standing.height, errors)


def _placed(job: Job, rows: pl.DataFrame) -> pl.DataFrame:
    """Return each row's matched day, and its day in the bundle."""
    schema = {FILE: pl.Int32, DAY: pl.Date, "own": pl.Date, MATCHED: pl.Date}
    places = pl.DataFrame(job.places, schema=schema, orient="row")
    days = rows.select(FILE, DAY).join(places, on=[FILE, DAY], how="left", nulls_equal=True, maintain_order="left")
    return days.select(MATCHED, pl.col("own").alias(DAY))


def _mapped(job: Job) -> tuple[pl.DataFrame, int, int]:
    mapped = job.batch.mapped()
    if mapped.errors.height and not job.skip_errors:
        error = mapped.errors.row(0, named=True)
        file = job.labels[error[FILE]]
        raise MappingError(
            f"{job.datastream}: {file}, {described(error)}. Mend the file or the mapping (test_mapping() lists all "
            f"such rows), or give {job.datastream} `errors: skip` to leave them out.",
            datastream=job.datastream,
            file=file,
            row=error[ROW],
            field=error["field"],
        )
    return mapped.rows, mapped.filtered.height, mapped.errors.n_unique([FILE, ROW]) if mapped.errors.height else 0


def _raw(job: Job, conversion: TextConversion) -> tuple[pl.DataFrame, int, int]:
    """Take text rows as they are. Of the mapping only the date key counts, since extracts are cut by it."""
    rows = job.batch.read([pl.all()]).with_columns(pl.lit(0, pl.Int32).alias(PART))
    if conversion.date_key in (None, DAY):
        return job.batch.wanted(rows.with_columns(pl.lit(None, pl.Date).alias(DAY))), 0, 0
    # The mapper counts days per file, so each row passes as a file of its own.
    alone = rows.select(pl.int_range(pl.len(), dtype=pl.Int32).alias(FILE), *conversion.mapper.day_needs())
    days = conversion.mapper.days(alone).group_by(FILE).agg(pl.col(DAY).min()).sort(FILE)
    rows = job.batch.wanted(rows.with_columns(days[DAY]))
    skipped = [conversion.column(name) for name, rule in conversion.rules.skip.items() if rule == "empty"]
    if job.skip_errors or conversion.column(conversion.date_key) in skipped:
        return rows.drop_nulls(DAY), rows[DAY].null_count(), 0
    return rows, 0, 0


def _named(job: Job, rows: pl.DataFrame) -> pl.DataFrame:
    layout, conversion = job.layout, job.batch.conversion
    if layout.mapped:
        sources = {column.name: column for column in conversion.columns}
        # An inner bundle's rows already say where they come from.
        marks = {} if DT_DATASTREAM in sources else {DT_DATASTREAM: job.datastream, DT_DATASOURCE: job.datasource}
        sources |= {name: Column(name, "text", name, False) for name in marks}
        rows = rows.with_columns(pl.lit(value).alias(name) for name, value in marks.items())
    else:
        sources = {column.name: column for column in raw_columns(conversion)}
        rows = rows.with_columns(without_trailing_zeros(pl.col(pl.Decimal).cast(pl.String)))
    return aligned(rows, sources, layout.columns)
