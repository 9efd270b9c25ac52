"""Cuts files into batches: the unit that one step loads, maps and holds in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby, pairwise
from typing import Final

import numpy as np
import polars as pl

from bundlekit.files.conversions import Column, Conversion, FetchedConversion, fetched_days
from bundlekit.mapping import Mapped
from bundlekit.settings.fields import FieldType
from bundlekit.store import BlobStore, Day
from bundlekit.values.frames import DAY, DTYPES, FILE, MATCHED, PART, ROW

BATCH_ROWS: Final = 160_000
BATCH_BYTES: Final = 32 << 20


@dataclass(frozen=True)
class Slice:
    """Rows of one file, and which of them are wanted."""

    file: int
    key: str
    offset: int
    rows: int
    row_bytes: int
    days: frozenset[Day] | None = None
    """None: all days."""
    replaced: frozenset[date] = frozenset()
    """In a bundle's file, the matched days that a later fetch has replaced."""
    fetched: tuple[str, str | None] | None = None
    """If these rows are the text of a bundle's file: that file's key, and the column that has its days."""


@dataclass(frozen=True)
class Batch:
    blobs: BlobStore
    conversion: Conversion
    slices: tuple[Slice, ...]
    losers: tuple[str, ...] = ()
    """Keys of stored lists of the rows that other rows have replaced."""

    def read(self, columns: Sequence[pl.Expr]) -> pl.DataFrame:
        """Load stored columns, with FILE."""
        files = np.repeat(
            np.array([piece.file for piece in self.slices], np.int32), [piece.rows for piece in self.slices]
        )
        extra = [pl.Series(FILE, files)]
        if isinstance(self.conversion, FetchedConversion):
            numbers = [np.arange(piece.offset + 1, piece.offset + piece.rows + 1) for piece in self.slices]
            extra.append(pl.Series(ROW, np.concatenate(numbers), pl.Int64))
        if not columns:
            return pl.DataFrame(extra)
        runs = [self._run(key, list(pieces), columns) for key, pieces in groupby(self.slices, lambda piece: piece.key)]
        return pl.concat(pl.collect_all(runs)).hstack(extra)

    def _run(self, key: str, pieces: list[Slice], columns: Sequence[pl.Expr]) -> pl.LazyFrame:
        start = min(piece.offset for piece in pieces)
        end = max(piece.offset + piece.rows for piece in pieces)
        rows = self.blobs.scan([key]).slice(start, end - start).select(columns)
        if all(first.offset + first.rows == second.offset for first, second in pairwise(pieces)):
            return rows
        wanted = np.concatenate([np.arange(piece.rows) + (piece.offset - start) for piece in pieces])
        return rows.select(pl.all().gather(pl.Series(wanted)))

    def mapped(self) -> Mapped:
        """Convert the wanted rows, whether or not other rows replace them."""
        mapped = self.conversion.apply(self.read(self.conversion.inputs()))
        rows, filtered, errors = (self.wanted(part) for part in (mapped.rows, mapped.filtered, mapped.errors))
        return Mapped(rows, filtered, errors)

    def wanted(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Drop the rows of days that aren't wanted, and those that a later fetch has replaced."""
        if rows.is_empty():
            return rows
        if self.slices[0].fetched:
            rows = self._with_fetched_days(rows)
        for piece in self.slices:
            if piece.replaced:
                rows = rows.remove((pl.col(FILE) == piece.file) & pl.col(MATCHED).is_in(list(piece.replaced)))
        return self._on_days(rows)

    def _with_fetched_days(self, rows: pl.DataFrame) -> pl.DataFrame:
        places = pl.concat(
            self.blobs.scan([key]).select(
                pl.lit(file, pl.Int32).alias(FILE), pl.int_range(1, pl.len() + 1).alias(ROW), *fetched_days(column)
            )
            for file, (key, column) in {piece.file: piece.fetched for piece in self.slices if piece.fetched}.items()
        )
        places = places.filter(pl.col(ROW).is_between(pl.lit(rows[ROW].min()), pl.lit(rows[ROW].max())))
        rows, places = (rows.drop(DAY), places) if self.conversion.date_key == DAY else (rows, places.drop(DAY))
        return rows.join(places.collect(), on=[FILE, ROW], how="left", maintain_order="left")

    def standing(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Drop the converted rows that others replace."""
        if not self.losers or rows.is_empty():
            return rows
        nearby = pl.col(FILE).is_in([piece.file for piece in self.slices])
        nearby &= pl.col(ROW).is_between(pl.lit(rows[ROW].min()), pl.lit(rows[ROW].max()))
        losers = self.blobs.scan(self.losers).filter(nearby).collect()
        return rows.join(losers, on=[FILE, ROW, PART], how="anti", maintain_order="left") if losers.height else rows

    def _on_days(self, rows: pl.DataFrame) -> pl.DataFrame:
        partial = [piece for piece in self.slices if piece.days is not None]
        if not partial or rows.is_empty():
            return rows
        pairs = [(piece.file, day) for piece in partial for day in piece.days or ()]
        wanted = pl.DataFrame(pairs, schema={FILE: pl.Int32, DAY: pl.Date}, orient="row")
        unwanted = rows.select(FILE, DAY).unique().filter(pl.col(FILE).is_in([piece.file for piece in partial]))
        unwanted = unwanted.join(wanted, on=[FILE, DAY], how="anti", nulls_equal=True)
        return rows.join(unwanted, on=[FILE, DAY], how="anti", nulls_equal=True, maintain_order="left")


def in_batches(blobs: BlobStore, files: Iterable[tuple[Conversion, Slice]], losers: Sequence[str] = ()) -> list[Batch]:
    """Join small files and split large ones, keeping their order."""
    return [
        Batch(blobs, conversion, slices, tuple(losers))
        for conversion, alike in groupby(files, lambda file: file[0])
        for slices in _filled(piece for _, whole in alike for piece in _pieces(whole))
    ]


def _pieces(whole: Slice) -> Iterator[Slice]:
    most = max(1, min(BATCH_ROWS, BATCH_BYTES // whole.row_bytes))
    for start in range(0, whole.rows, most):
        yield replace(whole, offset=whole.offset + start, rows=min(most, whole.rows - start))


def _filled(pieces: Iterable[Slice]) -> Iterator[tuple[Slice, ...]]:
    batch: list[Slice] = []
    rows = size = 0
    for piece in pieces:
        if batch and (rows + piece.rows > BATCH_ROWS or size + piece.rows * piece.row_bytes > BATCH_BYTES):
            yield tuple(batch)
            batch, rows, size = [], 0, 0
        batch.append(piece)
        rows += piece.rows
        size += piece.rows * piece.row_bytes
    if batch:
        yield tuple(batch)


def aligned(rows: pl.DataFrame, sources: Mapping[str, Column], types: Mapping[str, FieldType]) -> pl.DataFrame:
    """Put a file's columns under the names and types of a wider result, empty where it lacks one."""
    return pl.DataFrame(
        [
            rows[sources[name].inner].cast(DTYPES[kind]).alias(name)
            if name in sources
            else pl.Series(name, dtype=DTYPES[kind]).clear(rows.height)
            for name, kind in types.items()
        ]
    )
