"""Looks at one file, collected or not, without storing anything: its framing, its raw rows and its mapped rows."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Final

import polars as pl
import pyarrow as pa

from bundlekit.context.context import Context, listed
from bundlekit.errors import UsageError
from bundlekit.files.batches import BATCH_ROWS
from bundlekit.files.conversions import TextConversion, text_conversion
from bundlekit.files.copies import reading_stamp
from bundlekit.files.file import FileRef, find_file
from bundlekit.files.file_set import first_shape, shape_of
from bundlekit.files.headers import check_header, check_positions
from bundlekit.output.display import Report, counted, to_pandas
from bundlekit.output.totals import totals_of
from bundlekit.presets import recognise
from bundlekit.reading import Notes, Shape, Spellings, read_file
from bundlekit.settings.fields import DT_ROW
from bundlekit.store import StoredFile
from bundlekit.values.frames import FILE, ROW, cell

if TYPE_CHECKING:
    import pandas as pd

FileOrPath = FileRef | os.PathLike[str] | None
_SHOWN_ROWS: Final = 5


@dataclass(frozen=True, repr=False)
class FileDetails(Report):
    """What the reader made of a file."""

    name: str
    rows: int
    shape: Shape
    notes: Notes
    preset: str | None
    """The preset that the header fits."""
    text: pl.LazyFrame
    """The rows, under inner names."""
    stored: StoredFile | None

    @property
    def columns(self) -> list[str]:
        return list(self.shape.columns)

    def left_out(self) -> "pd.DataFrame":
        """Return the lines that are no data, each with its reason."""
        return to_pandas(self._left_out())

    def scan(self) -> pl.LazyFrame:
        """Return the raw rows lazily, as text, after their row numbers."""
        number = DT_ROW if self.shape.find(DT_ROW) is None else ROW
        return self.text.rename({ROW: number} | {cell(at): name for at, name in enumerate(self.columns)})

    def _left_out(self) -> pl.DataFrame:
        schema = {"row": pl.Int64, "reason": pl.String, "text": pl.String}
        return pl.DataFrame([(line.row, line.reason, line.text) for line in self.notes.left_out], schema, orient="row")

    def _parts(self) -> Iterator[str | pl.DataFrame]:
        notes = self.notes
        facts = {
            "separator": notes.separator,
            "encoding": notes.encoding,
            "sheet": notes.sheet,
            "records": notes.records,
        }
        how = "".join(f", {name} {value!r}" for name, value in facts.items() if value)
        size = f"{counted(self.rows, 'row')} and {counted(len(self.columns), 'column')}"
        yield f"{self.name}: {size} ({notes.format}{how})."
        if self.preset:
            yield f"Its header fits the preset {self.preset}."
        if notes.left_out:
            yield self._left_out().head(20).with_columns(pl.col("text").str.head(70))
        if notes.total_check:
            yield notes.total_check


def details(context: Context, name: str, source: FileOrPath, limit: int | None) -> FileDetails:
    """Open a collected file by id or name, else the file at a path. None: the file that was collected last."""
    if not (limit is None or (isinstance(limit, int) and limit >= 0)):
        raise UsageError(f"limit is {limit!r}. Give a number of rows, or leave it out.")
    files, settings = context.store.catalog.files(name), context.stream(name).read
    stored = _collected(name, files, source)
    if stored and stored.text and stored.text.stamp == reading_stamp(settings) and not stored.purged:
        copy, shape = stored.text, shape_of(stored.text.shape)
        notes = Notes.model_validate_json(context.store.catalog.notes(stored.id) or "")
        text = context.store.blobs.scan([copy.key]).slice(copy.offset, copy.rows) if copy.rows else _no_rows(shape)
        text = text if limit is None else text.head(limit)
        return FileDetails(stored.label, copy.rows, shape, notes, recognise(shape, context.folder), text, stored)
    tables: list[pa.Table] = []
    count = 0

    def take(rows: pa.Table) -> None:
        nonlocal count
        if limit is None or count < limit:
            tables.append(rows if limit is None else rows.slice(0, limit - count))
        count += rows.num_rows

    if stored:
        with context.store.explained(), context.store.blobs.reading(context.store.blobs.original(stored.hash)) as path:
            shape, notes = read_file(path, stored.name, settings, take)
    else:
        path = Path(str(source)).expanduser()
        shape, notes = read_file(path, path.name, settings, take)
    rows = pl.DataFrame(pa.concat_tables(tables)) if tables else _no_rows(shape).collect()
    label = stored.label if stored else path.name
    return FileDetails(label, count, shape, notes, recognise(shape, context.folder), rows.lazy(), stored)


def _collected(name: str, files: list[StoredFile], source: FileOrPath) -> StoredFile | None:
    if source is None:
        live = [file for file in files if file.status != "Deleted"]
        if not live:
            raise UsageError(f"{name} has no files yet. Collect one, or give the path of one.", datastream=name)
        return max(live, key=lambda file: (file.rows > 0, file.id))
    known = not isinstance(source, os.PathLike) and any(source in (file.id, file.name, file.label) for file in files)
    if not known and os.path.isfile(Path(str(source)).expanduser()):  # noqa: PTH113 - it never raises
        return None
    stored = find_file(name, files, source if isinstance(source, int) else str(source))
    if stored.purged:
        raise UsageError(f"The data of {stored.label} has been freed. Collect it again.", file=stored.label)
    return stored


def _no_rows(shape: Shape) -> pl.LazyFrame:
    return pl.LazyFrame(schema={ROW: pl.Int64(), **{cell(at): pl.String() for at in range(len(shape.columns))}})


def conversion_for(context: Context, name: str, file: FileDetails) -> TextConversion:
    """Return a file's conversion as a member of the datastream, or raise why it can't be one."""
    settings, rules = context.stream(name), context.rules(name, file.shape)
    stamp, files = reading_stamp(settings.read), context.store.catalog.files(name)
    live = {one.id: one for one in files if one.status != "Deleted"}
    siblings = {shape_of(one.text.shape) for one in live.values() if one.text and one.text.stamp == stamp}
    spellings = Spellings.settle(file.shape, {file.shape, *siblings}, settings.read)
    conversion = text_conversion(rules, file.stored.fetched if file.stored else None, file.shape, spellings, stamp)
    first = first_shape(files, live, stamp) or (file.name, file.shape)
    check_header(name, file.name, file.shape, settings.header)
    check_positions(name, file.name, file.shape, conversion.mapper.positions, settings.header, *first)
    conversion.check(file.name)
    return conversion


@dataclass(frozen=True, repr=False)
class MappingTest(Report):
    """What a mapping makes of one file. Each row that was read is among the output, the filtered rows or the errors."""

    file: str
    rows_read: int
    frames: dict[str, pl.DataFrame]
    """The three results, and the totals, as Polars frames."""

    @property
    def rows(self) -> "pd.DataFrame":
        """The output rows. `frames["rows"]` has their row numbers too."""
        return to_pandas(self.frames["rows"].drop(DT_ROW))

    @property
    def filtered(self) -> "pd.DataFrame":
        """The dropped rows as they stand in the file, each after its number and the filter that dropped it."""
        return to_pandas(self.frames["filtered"])

    @property
    def errors(self) -> "pd.DataFrame":
        return to_pandas(self.frames["errors"])

    def _parts(self) -> Iterator[str | pl.DataFrame]:
        rows, filtered, errors = (self.frames[name] for name in ("rows", "filtered", "errors"))
        yield (
            f"{self.file}: {counted(self.rows_read, 'row')} read, {filtered.height:,} filtered, "
            f"{errors['row'].n_unique():,} with errors; {counted(rows.height, 'output row')}."
        )
        yield rows.drop(DT_ROW).head(_SHOWN_ROWS)
        if empty := [column.name for column in rows if rows.height and not column.count()]:
            yield f"Empty in every row: {listed(empty)}."
        if filtered.height:
            yield filtered.group_by("reason", maintain_order=True).len("rows").rename({"reason": "filtered by"})
        if errors.height:
            yield errors.drop("file").head(_SHOWN_ROWS)


def test_mapping(context: Context, name: str, source: FileOrPath, limit: int | None) -> MappingTest:
    file = details(context, name, source, limit)
    conversion = conversion_for(context, name, file)
    text = file.text.collect().with_columns(pl.lit(0, pl.Int32).alias(FILE))
    parts = [conversion.apply(batch) for batch in list(text.iter_slices(BATCH_ROWS)) or [text]]
    rows = pl.concat(part.rows for part in parts).select(*(column.inner for column in conversion.columns), ROW)
    rows.columns = [*(_beside(column.name, [DT_ROW]) for column in conversion.columns), DT_ROW]
    filtered = pl.concat(part.filtered for part in parts).select(ROW, "reason").join(text.drop(FILE), on=ROW).sort(ROW)
    filtered.columns = ["row", "reason", *(_beside(column, ["row", "reason"]) for column in file.columns)]
    errors = pl.concat(part.errors for part in parts).sort(ROW, maintain_order=True)
    errors = errors.select(pl.lit(file.name).alias("file"), pl.col(ROW).alias("row"), "field", "value", "message")
    totals = totals_of(rows.lazy(), {column.name: column.type for column in conversion.columns})
    return MappingTest(file.name, text.height, {"rows": rows, "filtered": filtered, "errors": errors, "totals": totals})


def _beside(name: str, taken: list[str]) -> str:
    return f"{name} (in the file)" if name in taken else name
