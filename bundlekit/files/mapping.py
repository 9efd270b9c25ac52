"""The step that maps the text rows of some files, and stores their typed rows. Nothing else maps a stored file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from itertools import groupby
from typing import Final

import numpy as np
import polars as pl
import pyarrow as pa

from bundlekit.files import batches
from bundlekit.files.conversions import Conversion
from bundlekit.files.micros import files_in_micros
from bundlekit.files.proving import FileProofs
from bundlekit.files.spreading import dates_in, end_dates, spread_batch
from bundlekit.files.text import TextRows
from bundlekit.mapping import Mapped
from bundlekit.periods.noticing import FileDates, notice, other_spacing
from bundlekit.periods.spreading import Spread
from bundlekit.settings.fields import DATE_END
from bundlekit.store import Account, BlobStore, Day, DayCount, Extent, Typed
from bundlekit.values.days import Range
from bundlekit.values.frames import DAY, FILE, PART, ROW, cell
from bundlekit.workers.local import in_background

ACCOUNT_FIELDS: Final = ("account_id", "account_name", "currency")
_MOST_ACCOUNTS: Final = 500
"""A file with more has something else in those fields, such as customers."""

Instants = tuple[datetime, datetime]


@dataclass
class _Summary:
    """What is known of one file so far."""

    typed: Typed
    counts: defaultdict[Day, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    accounts: defaultdict[Account, set[Day]] = field(default_factory=lambda: defaultdict(set))
    ends: set[Range] = field(default_factory=set)

    def finished(self) -> Typed:
        self.typed.days = [DayCount(day, **{"typed": 0, **self.counts[day]}) for day in _in_order(self.counts)]
        if len(self.accounts) <= _MOST_ACCOUNTS:
            accounts = sorted(self.accounts.items(), key=lambda item: str(item[0]))
            self.typed.accounts = [(account, _in_order(days)) for account, days in accounts]
        return self.typed


def map_texts(blobs: BlobStore, folder: str, texts: Sequence[tuple[Conversion, TextRows]]) -> list[Typed]:
    """Map each text by its conversion. Neighbours with the same conversion share batches and Parquet files."""
    summaries = [_Summary(Typed(conversion.fingerprint)) for conversion, _ in texts]
    for _, alike in groupby(enumerate(texts), lambda numbered: numbered[1][0].fingerprint):
        conversions, files = zip(*((conversion, (at, text)) for at, (conversion, text) in alike), strict=True)
        proofs = FileProofs(conversions[0], [(at, text.notes) for at, text in files])
        with in_background() as start:
            for mapped in (_spread if conversions[0].spreads else _mapped)(conversions[0], files, summaries, proofs):
                _count(conversions[0], mapped, summaries)
                start(partial(_store, blobs, folder, conversions[0], mapped, summaries))
        for at, _ in files:
            proofs.note(at, summaries[at].typed)
    return [summary.finished() for summary in summaries]


def _mapped(
    conversion: Conversion, files: Sequence[tuple[int, TextRows]], summaries: Sequence[_Summary], proofs: FileProofs
) -> Iterator[Mapped]:
    if not any(text.rows for _, text in files):
        return
    end = conversion.shape.find(conversion.end_column) if conversion.end_column else None
    for rows in _batches(files, list(dict.fromkeys([*proofs.needs, *([] if end is None else [cell(end)])]))):
        yield (mapped := proofs.checked(rows))
        for file, start, last in () if end is None else end_dates(conversion, end, rows, mapped.rows):
            summaries[file].ends.add((start, last))
    for summary in (summaries[at] for at, _ in files if summaries[at].ends):
        dates, ends = sorted(filter(None, summary.counts)), sorted(summary.ends)
        found = notice(FileDates(str(conversion.period_column), dates, conversion.end_column, ends))
        summary.typed.ends = ends if found and found.end_column else []


def _spread(
    conversion: Conversion, files: Sequence[tuple[int, TextRows]], summaries: Sequence[_Summary], proofs: FileProofs
) -> Iterator[Mapped]:
    """Where a period ends can depend on all of a file's dates, so these are read first."""
    period = conversion.rules.period
    for at, text in (file for file in files if file[1].rows):
        dates = dates_in(conversion, _batches([(at, text)], conversion.mapper.day_needs()))
        spread = Spread.of(period, dates, conversion.stated)
        for rows in _batches([(at, text)], proofs.needs):
            yield from spread_batch(conversion, spread, proofs.checked(rows))
        if period and conversion.form == "fields" and DATE_END not in conversion.rules.fields:
            summaries[at].typed.other_period = other_spacing(period, dates)
            # A period whose rows all fail or are filtered is still the file's.
            summaries[at].counts.update({day: Counter() for day in spread.days() - summaries[at].counts.keys()})


def copy_texts(blobs: BlobStore, folder: str, texts: Sequence[TextRows]) -> list[tuple[Extent, ...]]:
    """Store text rows as they are."""
    copies: list[list[Extent]] = [[] for _ in texts]
    for width, alike in groupby(enumerate(texts), lambda numbered: len(numbered[1].shape.columns)):
        for rows in _batches(list(alike), [cell(at) for at in range(width)]):
            for at, extent in _put(blobs, folder, rows):
                copies[at].append(extent)
    return list(map(tuple, copies))


def _batches(texts: Sequence[tuple[int, TextRows]], columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Join small files and split large ones. FILE holds each text's number."""
    held: list[tuple[int, pa.Table]] = []
    rows = size = 0
    for number, text in texts:
        for table in text.tables([ROW, *columns]):
            row_bytes = table.get_total_buffer_size() // max(1, table.num_rows) + 1
            most = max(1, min(batches.BATCH_ROWS, batches.BATCH_BYTES // row_bytes))
            for start in range(0, table.num_rows, most):
                piece = table.slice(start, most)
                if (
                    rows + piece.num_rows > batches.BATCH_ROWS
                    or size + piece.num_rows * row_bytes > batches.BATCH_BYTES
                ):
                    yield from [_joined(held)] if held else []
                    held, rows, size = [], 0, 0
                held.append((number, piece))
                rows, size = rows + piece.num_rows, size + piece.num_rows * row_bytes
    yield from [_joined(held)] if held else []


def _joined(tables: Sequence[tuple[int, pa.Table]]) -> pl.DataFrame:
    numbers = np.repeat(np.array([number for number, _ in tables], np.int32), [table.num_rows for _, table in tables])
    runs = groupby((table for _, table in tables), lambda table: table.schema)
    rows = pl.concat((pl.DataFrame(pa.concat_tables(run)) for _, run in runs), rechunk=False)
    return rows.with_columns(pl.Series(FILE, numbers))


def _count(conversion: Conversion, mapped: Mapped, summaries: Sequence[_Summary]) -> None:
    errors = mapped.errors.unique([FILE, ROW]) if mapped.errors.height else mapped.errors
    kinds = {"typed": mapped.rows, "filtered": mapped.filtered, "failed": errors, "dropped": mapped.dropped}
    for kind, rows in kinds.items():
        if rows.height:
            several = kind == "typed" and rows[PART].max() != 0
            read = pl.col(ROW).n_unique() if several else pl.len()
            for file, day, count, text_rows in rows.group_by(FILE, DAY).agg(pl.len(), read.alias("read")).rows():
                summaries[file].counts[day].update({kind: count, "read": 0 if kind == "dropped" else text_rows})
    if conversion.form != "fields":
        return
    for file in files_in_micros(conversion, mapped.rows):
        summaries[file].typed.in_micros = True
    for rows in (rows for rows in (mapped.rows, mapped.dropped) if rows.height):
        if conversion.rules.mapped and any(name in rows for name in ACCOUNT_FIELDS):
            named = (pl.col(name) if name in rows else pl.lit(None, pl.String).alias(name) for name in ACCOUNT_FIELDS)
            for file, day, *account in rows.select(FILE, DAY, *named).unique().iter_rows():
                if len(summaries[file].accounts) <= _MOST_ACCOUNTS:
                    summaries[file].accounts[Account(*account)].add(day)
        if conversion.by_instant:
            moment = pl.col(str(conversion.date_key))
            spans = rows.group_by(FILE).agg(first=moment.min(), last=moment.max()).drop_nulls()
            for file, first, last in spans.rows():
                typed = summaries[file].typed
                typed.instants = _widened(typed.instants, first, last)
                if rows is mapped.rows:
                    typed.passing_instants = _widened(typed.passing_instants, first, last)


def _store(
    blobs: BlobStore, folder: str, conversion: Conversion, mapped: Mapped, summaries: Sequence[_Summary]
) -> None:
    if conversion.form == "days":
        return
    for file, extent in _put(blobs, folder, mapped.rows):
        summaries[file].typed.rows.append(extent)
    for file, extent in _put(blobs, folder, mapped.dropped):
        summaries[file].typed.dropped.append(extent)
    for file, extent in _put(blobs, folder, mapped.errors):
        summaries[file].typed.errors.append(extent)


def _put(blobs: BlobStore, folder: str, rows: pl.DataFrame) -> Iterator[tuple[int, Extent]]:
    """Store rows that are in the order of their files, and yield where each file's are."""
    if rows.is_empty():
        return
    blobs.put(key := blobs.new_key(folder), rows.drop(FILE))
    offset, runs = 0, rows[FILE].rle().struct.unnest().rows()
    for count, file in runs:
        # Only a large file has several extents, of which a range of days needs few.
        days = rows[DAY] if DAY in rows and len(runs) == 1 and not rows[DAY].has_nulls() else None
        span = None if days is None else days.to_frame().select(first=pl.min(DAY), last=pl.max(DAY)).row(0)
        yield file, Extent(key, offset, count, rows.height, span)
        offset += count


def _widened(instants: Instants | None, first: datetime, last: datetime) -> Instants:
    return (min(instants[0], first), max(instants[1], last)) if instants else (first, last)


def _in_order(days: Iterable[Day]) -> list[Day]:
    return sorted(days, key=lambda day: day or date.max)
