"""A datastream's files in order, each with its conversion and the typed rows that are stored for it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bundlekit.connectors.edits import selecting_keys
from bundlekit.context.context import Context
from bundlekit.errors import BundlekitError, MappingError, Remedy
from bundlekit.files.answered import as_answered, own_period
from bundlekit.files.conversions import Conversion, reading_fingerprint
from bundlekit.files.file import File, FileRef, TypedRows, cutting_range, find_file
from bundlekit.files.headers import check_header, check_positions
from bundlekit.files.labels import give_labels
from bundlekit.files.spellings import SPELLING, as_spelled
from bundlekit.reading import Shape
from bundlekit.settings.models import DatastreamSettings
from bundlekit.store import SavedAnswer, StreamState


@lru_cache(maxsize=4096)
def shape_of(stored: str) -> Shape:
    return Shape.model_validate_json(stored)


@dataclass(frozen=True, eq=False)
class FileSet:
    """What the catalog says now. Loading takes no lock and reads no rows; `prepared` brings a set up to date."""

    context: Context
    name: str
    settings: DatastreamSettings
    state: StreamState | None
    files: list[File]
    answers: list[SavedAnswer]
    shapes: dict[File, Shape]
    """The shapes of the files that were read under the current read settings."""
    as_text: bool = False

    @staticmethod
    def load(
        context: Context,
        name: str,
        live: Mapping[int, bool] | None = None,
        *,
        as_text: bool = False,
        unreadable: Mapping[int, BundlekitError] | None = None,
    ) -> "FileSet":
        """`live` overrides by id whether a file counts as not deleted, to plan a deletion or a restoration.

        With `as_text`, files also get their columns as they are, and filters drop nothing.
        """
        catalog, zone, settings = context.store.catalog, context.zone, context.stream(name)
        state, live, answers = context.state(name), live or {}, catalog.answers(name, among=context.only)
        files = [
            File(stored, stored.created.astimezone(zone).date(), live.get(stored.id, stored.status != "Deleted"))
            for stored in catalog.files(name)
            if context.only is None or stored.id in context.only
        ]
        about: defaultdict[int, list[SavedAnswer]] = defaultdict(list)
        for answer in answers:
            for id in answer.file_ids:
                about[id].append(answer)
        texts, current = catalog.derived(state.id, "shape") if state else {}, reading_fingerprint(settings.read)
        shapes = {}
        for file in files:
            file.answers, file.problem = about.get(file.id, []), (unreadable or {}).get(file.id)
            if (reading := file.stored.reading) and reading.fingerprint == current:
                shapes[file] = as_spelled(shape_of(texts[reading.shape]), file.answers, legacy=bool(file.stored.legacy))
        give_labels(files, answers)
        loaded = FileSet(context, name, settings, state, files, answers, shapes, as_text)
        loaded._convert()
        files.sort(key=_order)
        for rank, file in enumerate(files):
            file.rank = rank
        return loaded

    @cached_property
    def live(self) -> list[File]:
        return [file for file in self.files if file.live]

    @cached_property
    def live_shapes(self) -> list[Shape]:
        return list({id(shape): shape for file, shape in self.shapes.items() if file.live}.values())

    @cached_property
    def _spelled(self) -> list[File]:
        return [file for file in self.shapes if any(one.kind == SPELLING for one in file.answers)]

    def lenders(self, id: int | None) -> list[Shape]:
        """Return the shapes that settle a file's spellings. An answer about a later file changes nothing for it."""
        later = {file for file in self._spelled if id is not None and file.id > id}
        if not later:
            return self.live_shapes
        return list({shape for file, shape in self.shapes.items() if file.live and file not in later})

    @cached_property
    def first_shape(self) -> tuple[str, Shape] | None:
        """The label and shape of the first file, which fixes __columnN__. A processed file counts even if deleted."""
        files = (file for file in self.shapes if file.stored.rows and (file.live or file.stored.processed_at))
        return next(((file.label, self.shapes[file]) for file in files), None)

    @cached_property
    def edited_selection(self) -> list[str]:
        """The connector's settings that now choose other rows than its stored replies hold."""
        if not (self.settings.connector and self.state and any(file.stored.is_reply for file in self.live)):
            return []
        return selecting_keys(self.settings.connector, self.state.connector_state)

    def find(self, reference: FileRef) -> File:
        stored = find_file(self.name, [file.stored for file in self.files], reference)
        return next(file for file in self.files if file.stored is stored)

    def check_fit(self, label: str, conversion: Conversion) -> None:
        """Raise unless a file has the expected columns, and its days can be told."""
        shape, header = conversion.shape, self.settings.header
        check_header(self.name, label, shape, header)
        first = self.first_shape or (label, shape)
        check_positions(self.name, label, shape, conversion.mapper.positions, header, *first)
        try:
            conversion.check_days(label)
        except MappingError as error:
            if not (self.settings.preset and error.field == "date"):
                raise
            whole = Remedy("Or take each file for its whole range", "mapping", "{date: ''}")
            raise error.amended("", Remedy("Export by day"), whole) from None

    def _convert(self) -> None:
        """Give each live file that has been read its conversion and typed rows, or its problem."""
        conversions: dict[tuple[int, bool, int], Conversion] = {}
        fitting: set[Conversion] = set()
        for file, shape in self.shapes.items():
            stored = file.stored
            if not file.live or file.problem:
                continue
            kind = id(shape), stored.legacy is not None, sum(one.id > file.id for one in self._spelled)
            if kind not in conversions:
                plain = Conversion.of(self.context, self.name, shape, self.lenders(file.id), legacy=kind[1])
                conversions[kind] = as_answered(plain, self.answers).usable
            conversion = conversions[kind]
            if file.answers or conversion.spreads:
                stated = cutting_range(stored, stored.reading.titled if stored.reading else None)
                conversion = conversion.for_file(own_period(file.answers), stated).without_totals(file.totals)
            file.conversion = conversion
            if stored.rows and conversion not in fitting:
                try:
                    self.check_fit(file.label, conversion)
                    fitting.add(conversion)
                except BundlekitError as error:
                    file.problem = error
                    continue
            if stored.typed and stored.typed.fingerprint == conversion.fingerprint:
                file.current = TypedRows(conversion, stored.typed)
            if self.as_text and file.current:
                texts = (one for one in (stored.typed, stored.as_text) if one)
                text = next((one for one in texts if one.fingerprint == conversion.as_text.fingerprint), None)
                file.current, file.text = (
                    file.current.unfiltered(),
                    TypedRows(conversion.as_text, text) if text else None,
                )


def _order(file: File) -> tuple[object, ...]:
    stored = file.stored
    # The id stands in for the name, since one call numbers its files by name.
    last_day = max(filter(None, file.days), default=None) or file.range[1]
    return stored.created, stored.call, last_day, stored.modified, stored.id
