"""A datastream's files, in order, each with its conversion and its days."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Literal

import polars as pl

from bundlekit.context.context import Context
from bundlekit.errors import BundlekitError, MappingError
from bundlekit.files.batches import Batch, in_batches
from bundlekit.files.conversions import (
    FetchedConversion,
    TextConversion,
    changes_fetched_rows,
    text_conversion,
)
from bundlekit.files.copies import Text, in_packs, read_again, reading_stamp
from bundlekit.files.file import File, FileRef, find_file
from bundlekit.files.headers import check_header, check_positions
from bundlekit.reading import Shape, Spellings
from bundlekit.store import Day, DayIndex, StoredFile
from bundlekit.values.frames import DAY, FILE

DayCounts = list[tuple[int, Day, int]]


@lru_cache(maxsize=4096)
def shape_of(stored: str) -> Shape:
    return Shape.model_validate_json(stored)


def first_shape(files: Iterable[StoredFile], live: Collection[int], stamp: str) -> tuple[str, Shape] | None:
    """Return the label and shape of the file that says what __columnN__ is. Once processed, it does so for good."""
    for file in files:
        if file.text and file.text.stamp == stamp and file.rows and (file.id in live or file.processed_at):
            return file.label, shape_of(file.text.shape)
    return None


class FileSet:
    """Opening a feed brings the copies and days of its files up to date with the settings.

    `live` overrides, by id, whether a file counts as not deleted, to plan a deletion or a restoration. The files
    in `reread` are read from their originals even if their copies are current.
    """

    def __init__(
        self, context: Context, name: str, live: Mapping[int, bool] | None = None, reread: Collection[int] = ()
    ) -> None:
        self.context, self.name = context, name
        self.settings = context.stream(name)
        self.rules = context.rules(name)
        self._live = live or {}
        self._load()
        if reread or self._unread() or self._unindexed() or self._uncounted():
            waits = not context.store.is_writing
            with context.store.writing():
                if waits:
                    self._load()
                for file in self.live:
                    if file.id in reread:
                        file.stored.text = file.stored.index = file.stored.used = file.conversion = None
                if unread := self._unread():
                    self._read(unread)
                self._index(self._unindexed(), "index", _count_days)
                self._index(self._uncounted(), "used", _count_used_days)
        self.files.sort(key=_order)
        for rank, file in enumerate(self.files):
            file.rank = rank

    @property
    def live(self) -> list[File]:
        return [file for file in self.files if file.live]

    def find(self, reference: FileRef) -> File:
        stored = find_file(self.name, self._stored, reference)
        return next(file for file in self.files if file.stored is stored)

    def check(self, file: File) -> None:
        """Raise if the settings don't fit a file."""
        if file.problem:
            raise file.problem
        if file.stored.rows:
            file.converter.check(file.label)

    def fault(self, file: File) -> BundlekitError | None:
        """Return what `check` would raise."""
        try:
            self.check(file)
        except BundlekitError as error:
            return error
        return None

    def sound(self) -> list[File]:
        """Return the live files that the settings fit."""
        return [file for file in self.live if not self.fault(file)]

    def batches(self, files: Iterable[File]) -> list[Batch]:
        """Return the batches that hold all rows of some files."""
        return in_batches(self.context.store.blobs, [(file.converter, file.slice()) for file in files])

    def _load(self) -> None:
        store, zone = self.context.store, self.context.zone
        self.state = store.state(self.name)
        self._stored = store.catalog.files(self.name)
        self.files = [
            File(
                stored,
                stored.created.astimezone(zone).date(),
                self._live.get(stored.id, stored.status != "Deleted"),
                stored.origin == "request" and stored.zone != zone.key,
            )
            for stored in self._stored
        ]
        self._convert()

    def _is_text(self, file: File) -> bool:
        return not file.stored.fetched or changes_fetched_rows(self.rules)

    def _unread(self) -> list[File]:
        stamp = reading_stamp(self.settings.read)
        texts = (file for file in self.live if self._is_text(file))
        return [file for file in texts if not file.stored.text or file.stored.text.stamp != stamp]

    def _read(self, files: Sequence[File]) -> None:
        step = partial(read_again, self.context.store.blobs, self.settings.read)
        packs = list(in_packs([file.stored for file in files], [file.stored.size for file in files]))
        texts = [text for pack in self.context.workers.map(step, packs, f"Reading {self.name}") for text in pack]
        notes = {}
        for file, text in zip(files, texts, strict=True):
            if isinstance(text, Text):
                file.stored.text, notes[file.id] = text.copy, text.notes
            else:
                file.problem = text
        self._save([file for file in files if file.id in notes], notes)
        self._convert()

    def _convert(self) -> None:
        """Give each live file that has a current copy its conversion, or its problem."""
        stamp = reading_stamp(self.settings.read)
        shapes: dict[File, Shape] = {}
        for file in self.live:
            if not self._is_text(file) and file.stored.fetched:
                file.conversion = FetchedConversion.of(file.stored.fetched)
            elif file.stored.text and file.stored.text.stamp == stamp:
                shapes[file] = shape_of(file.stored.text.shape)
        distinct = list({id(shape): shape for shape in shapes.values()}.values())
        first = first_shape(self._stored, {file.id for file in self.live}, stamp)
        conversions: dict[int, TextConversion] = {}
        fitting: set[int] = set()
        for file, shape in shapes.items():
            if id(shape) not in conversions:
                conversions[id(shape)] = self._conversion(file, shape, distinct, stamp)
            file.conversion = conversion = conversions[id(shape)]
            file.problem = None
            if first and file.stored.rows and id(shape) not in fitting:
                try:
                    self._check_fit(file, conversion, *first)
                    fitting.add(id(shape))
                except BundlekitError as error:
                    file.problem = error

    def _conversion(self, file: File, shape: Shape, others: Sequence[Shape], stamp: str) -> TextConversion:
        rules, spellings = self.context.rules(self.name, shape), Spellings.settle(shape, others, self.settings.read)
        return text_conversion(rules, file.stored.fetched, shape, spellings, stamp)

    def _check_fit(self, file: File, conversion: TextConversion, first: str, columns: Shape) -> None:
        shape, header = conversion.shape, self.settings.header
        check_header(self.name, file.label, shape, header)
        check_positions(self.name, file.label, shape, conversion.mapper.positions, header, first, columns)
        try:
            if conversion.dated and not file.keeps_fetched_days:
                conversion.check_days(file.label)
        except MappingError as error:
            if not (self.settings.preset and error.field == "date"):
                raise
            advice = "Export by day, or set `mapping: {date: ''}` to take each file for its whole range."
            raise error.amended(advice) from None

    def _unindexed(self) -> list[File]:
        return [
            file
            for file in self.live
            if isinstance(file.conversion, TextConversion) and file.conversion.dated and not file.problem
            if not file.keeps_fetched_days
            if not file.stored.index or file.stored.index.stamp != file.conversion.stamp
        ]

    def _uncounted(self) -> list[File]:
        """Return the files whose strategy clears by days that filters may empty."""
        return [
            file
            for file in (self.live if self.settings.write.strategy not in ("append", "upsert") else ())
            if isinstance(conversion := file.conversion, TextConversion)
            if conversion.rules.filters or conversion.rules.skip or conversion.rules.iterations
            if not (file.stored.used and file.stored.used.stamp == conversion.stamp) and not self.fault(file)
        ]

    def _index(self, files: Sequence[File], name: Literal["index", "used"], step: Callable[[Batch], DayCounts]) -> None:
        days: defaultdict[int, Counter[Day]] = defaultdict(Counter)
        batches = self.batches(files)
        for counts in self.context.workers.map(step, batches, f"Finding the days of {self.name}"):
            for file_id, day, rows in counts:
                days[file_id][day] += rows
        for file in files:
            ordered = sorted(days[file.id].items(), key=lambda counted: counted[0] or date.max)
            setattr(file.stored, name, DayIndex(stamp=file.converter.stamp, days=ordered))
        self._save(files)

    def _save(self, files: Sequence[File], notes: Mapping[int, str] | None = None) -> None:
        if files and self.state:
            self.context.store.catalog.save(self.state, [file.stored for file in files], notes)


def _order(file: File) -> tuple[object, ...]:
    stored = file.stored
    # The id stands in for the name, since one call numbers its files by name.
    return (
        stored.created,
        stored.call,
        max(filter(None, file.days), default=None) or file.range[1],
        stored.modified,
        stored.id,
    )


def _count_used_days(batch: Batch) -> DayCounts:
    mapped = batch.mapped()
    return pl.concat(rows.select(FILE, DAY) for rows in (mapped.rows, mapped.errors)).group_by(FILE, DAY).len().rows()


def _count_days(batch: Batch) -> DayCounts:
    assert isinstance(batch.conversion, TextConversion)
    mapper = batch.conversion.mapper
    return mapper.days(batch.read([pl.col(name) for name in mapper.day_needs()])).select(FILE, DAY, "rows").rows()
