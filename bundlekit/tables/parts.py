"""Writes the parts of a plan as data files.

An export that is sorted by campaign has every day in every batch, which would make a tiny data file of each pair. Such
batches go to scratch first, and a second step gathers their days.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Final

import polars as pl

from bundlekit.bundling.steps import OWN_DAY
from bundlekit.context.context import Context
from bundlekit.files.batches import Batch, aligned
from bundlekit.files.conversions import Column
from bundlekit.merging.selection import small_batches_of
from bundlekit.settings.fields import DATE_TEXT, DT_FILE, DT_ROW, FieldType
from bundlekit.store import BlobStore, DataFile, Part
from bundlekit.tables.planning import Plan, distinct_names, part_of
from bundlekit.values.days import compact_day
from bundlekit.values.frames import DAY, FILE, PART, ROW

MOST_DAYS_AT_ONCE: Final = 16
GATHERED_ROWS: Final = 300_000
_GROUP_ROWS: Final = 4096

Counts = Counter[tuple[int, str]]
"""A number for each file's id and part."""

_ADDED: Final = {
    name: Column(name, "text", inner, False)
    for name, inner in ((DATE_TEXT, DATE_TEXT), (DT_FILE, DT_FILE), (DT_ROW, ROW))
}


@dataclass(frozen=True)
class _Job:
    batch: Batch
    number: int
    labels: Mapping[int, str]


@dataclass
class Written:
    files: list[DataFile] = field(default_factory=list)
    rows: Counts = field(default_factory=Counter)
    used: Counts = field(default_factory=Counter)
    """The text rows that those rows come from."""
    scattered: str | None = None
    """The scratch file that holds the rows, if they have yet to be gathered."""

    def parts(self, plan: Plan) -> dict[str, Part]:
        """Describe the plan's changed parts. A bundle's filter may have left one without rows."""
        counts: dict[str, list[tuple[int, int, int]]] = {part: [] for part in plan.changed if plan.has(part)}
        for (file, part), rows in self.rows.items():
            counts.setdefault(part, []).append((file, rows, self.used[file, part]))
        return {part: Part(plan.fingerprint(part), tuple(own)) for part, own in counts.items()}


@dataclass(frozen=True)
class _Gathering:
    keys: Sequence[str]
    first: str
    last: str
    number: int


def write_parts(context: Context, name: str, plan: Plan, folder: str) -> Written:
    pieces, label = plan.wanted(), f"Writing {name}"
    labels = {piece.file.id: piece.file.label for piece in pieces}
    jobs = [
        _Job(batch, number, {piece.file: labels[piece.file] for piece in batch.slices})
        for number, batch in enumerate(small_batches_of(pieces))
    ]
    results = list(context.workers.map(partial(_write, folder, plan.columns, len(jobs) > 1), jobs, label))
    whole = Written()
    for result in results:
        whole.files += result.files
        whole.rows.update(result.rows)
        whole.used.update(result.used)
    # Only neighbours are gathered, so that a day's rows keep their order.
    runs = groupby(enumerate(results), lambda numbered: numbered[1].scattered is not None)
    gatherings = [one for scattered, run in runs if scattered for one in _gatherings(dict(run))]
    for files in context.workers.map(partial(_gather, context.store.blobs, folder), gatherings, label):
        whole.files += files
    return whole


def _write(folder: str, columns: Mapping[str, FieldType], may_scatter: bool, job: _Job) -> Written:
    """The step that writes one batch."""
    batch, rows = job.batch, job.batch.read()
    rows = rows.with_columns(pl.col(OWN_DAY).alias(DAY)) if OWN_DAY in rows else rows
    # A text row counts as used on the day of its first output row, if any of its rows of that day stands.
    firsts = rows.filter(pl.col(PART) == 0)
    if not batch.steps and any(piece.superseded for piece in batch.slices):
        made = replace(batch, slices=tuple(replace(piece, superseded=()) for piece in batch.slices)).scan(
            with_file=True
        )
        places = made.filter(pl.col(PART) == 0).select(FILE, ROW, DAY).collect()
        firsts = places.join(rows, on=[FILE, ROW, DAY], how="semi", nulls_equal=True)
    written = Written(rows=_counts(rows), used=_counts(firsts))
    days = {day: compact_day(day) for day in rows[DAY].unique() if day}
    rows = rows.with_columns(
        pl.col(DAY).replace_strict(days, default=None, return_dtype=pl.String).alias(DATE_TEXT),
        pl.col(FILE).replace_strict(dict(job.labels), return_dtype=pl.String).alias(DT_FILE),
    )
    own = {name.casefold(): column for name, column in distinct_names(batch.columns).items()} | _ADDED
    values = aligned({name: own[name.casefold()] for name in columns if name.casefold() in own}, columns)
    if may_scatter and len(days) > MOST_DAYS_AT_ONCE:
        written.scattered = batch.blobs.new_key("scratch")
        by_day = rows.sort(DAY, maintain_order=True).select(values)
        batch.blobs.put(written.scattered, by_day, group_rows=_GROUP_ROWS)
    else:
        for part in rows.partition_by(DAY if days else FILE):
            key = DataFile.new_key(folder, part_of(part[FILE][0], part[DAY][0]), job.number)
            written.files.append(DataFile.put(batch.blobs, key, part.select(values)))
    return written


def _counts(rows: pl.DataFrame) -> Counts:
    return Counter({(file, part_of(file, day)): count for file, day, count in rows.group_by(FILE, DAY).len().rows()})


def _gatherings(batches: Mapping[int, Written]) -> Iterator[_Gathering]:
    """Cut scattered batches, by number, into ranges of days that each fit in memory."""
    pieces = sorted((part, number, rows) for number, one in batches.items() for (_, part), rows in one.rows.items())
    ranges: list[list[tuple[str, int, int]]] = []
    filled = 0
    for _, same_day in groupby(pieces, lambda piece: piece[0]):
        day = list(same_day)
        size = sum(rows for _, _, rows in day)
        if not ranges or filled + size > GATHERED_ROWS:
            ranges.append([])
            filled = 0
        ranges[-1] += day
        filled += size
    for held in ranges:
        numbers = sorted({number for _, number, _ in held})
        # A range is too large only if it is one day, which then comes from a few batches at a time.
        at_once = max(1, len(numbers) * GATHERED_ROWS // sum(rows for _, _, rows in held))
        for start in range(0, len(numbers), at_once):
            keys = [str(batches[number].scattered) for number in numbers[start : start + at_once]]
            yield _Gathering(keys, held[0][0], held[-1][0], numbers[start])


def _gather(blobs: BlobStore, folder: str, job: _Gathering) -> list[DataFile]:
    """The step that writes a range of days out of scattered batches."""
    rows = blobs.scan(job.keys).filter(pl.col(DATE_TEXT).is_between(pl.lit(job.first), pl.lit(job.last))).collect()
    parts = rows.partition_by(DATE_TEXT, as_dict=True).items()
    return [DataFile.put(blobs, DataFile.new_key(folder, day, job.number), part) for (day,), part in parts]
