"""The step that writes a batch's rows as data files of a table."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from bundlekit.days import compact_day
from bundlekit.feeds.batches import Batch, aligned
from bundlekit.feeds.conversions import Column
from bundlekit.frames import DAY, FILE, PART, ROW
from bundlekit.settings.fields import DATE_TEXT, DT_FILE, DT_ROW, FieldType
from bundlekit.store import DataFile
from bundlekit.writing.planning import distinct_names, part_of


@dataclass(frozen=True)
class Job:
    batch: Batch
    number: int
    folder: str
    columns: Mapping[str, FieldType]
    labels: Mapping[int, str]


@dataclass(frozen=True)
class Written:
    files: list[DataFile]
    counts: list[tuple[int, str, int, int]]
    """For each file and part: its rows, and the text rows that they come from."""


def write_parts(job: Job) -> Written:
    batch = job.batch
    made = batch.mapped().rows
    rows = batch.standing(made)
    # A text row counts as used on the day of its first output row, if any of its rows of that day stands.
    firsts = made.select(FILE, ROW, DAY).filter(made[PART] == 0)
    if rows.height < made.height:
        firsts = firsts.join(rows, on=[FILE, ROW, DAY], how="semi", nulls_equal=True)
    used = {(file, day): count for file, day, count in firsts.group_by(FILE, DAY).len().rows()}
    counts = [
        (file, day, height, used.get((file, day), 0)) for file, day, height in rows.group_by(FILE, DAY).len().rows()
    ]
    days = {day: compact_day(day) for _, day, _, _ in counts if day}
    rows = rows.with_columns(
        pl.col(DAY).replace_strict(days, default=None, return_dtype=pl.String).alias(DATE_TEXT),
        pl.col(FILE).replace_strict(dict(job.labels), return_dtype=pl.String).alias(DT_FILE),
    )
    own = {name.casefold(): column for name, column in distinct_names(batch.conversion).items()}
    own |= {
        name: Column(name, "text", inner, False)
        for name, inner in ((DATE_TEXT, DATE_TEXT), (DT_FILE, DT_FILE), (DT_ROW, ROW))
    }
    sources = {name: own[name.casefold()] for name in job.columns if name.casefold() in own}
    files = []
    for part in rows.partition_by(DAY if batch.conversion.dated else FILE):
        key = DataFile.new_key(job.folder, part_of(part[FILE][0], part[DAY][0]), job.number)
        size = batch.shelf.put(key, aligned(part, sources, job.columns), lasting=True)
        files.append(DataFile(key, size, part.height))
    return Written(files, [(file, part_of(file, day), height, used) for file, day, height, used in counts])
