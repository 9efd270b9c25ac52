"""One call of `collect`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bundlekit.collecting.deduplication import FileDeduplicator
from bundlekit.collecting.intake import Taken, take_in, take_in_if_seen
from bundlekit.collecting.sources import Incoming, Sources, unreadable
from bundlekit.connectors import ALL_DAYS, Delivered, Request, open_connector
from bundlekit.context.context import Context, listed
from bundlekit.errors import BundlekitError, SettingsError, UsageError
from bundlekit.files.copies import PACK_BYTES, in_packs
from bundlekit.files.file import natural
from bundlekit.files.file_set import FileSet
from bundlekit.output.display import Report, counted
from bundlekit.reading import Notes
from bundlekit.store import Origin, StreamState
from bundlekit.workers.local import watching

_MOST_LINES = 10


@dataclass(repr=False)
class Collected(Report):
    """What a collection stored, what it passed over, and what is worth knowing about it."""

    datastream: str
    files: list[str] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)
    rows: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Each file's name, and the reason."""
    notes: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        stored = f"collected {counted(len(self.files), 'file')} with {counted(self.rows, 'row')}"
        skipped = f", skipped {counted(len(self.skipped), 'file')}" if self.skipped else ""
        return f"{self.datastream}: {stored if self.files else 'nothing new'}{skipped}."

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"skipped": [{"file": name, "reason": reason} for name, reason in self.skipped]}

    def _parts(self) -> list[str]:
        lines = [*self.notes, *(f"Skipped {name}: {reason}." for name, reason in self.skipped)]
        more = [f"... and {len(lines) - _MOST_LINES:,} more."] if len(lines) > _MOST_LINES else []
        return [self.headline, *lines[:_MOST_LINES], *more]


def collect_sources(
    context: Context,
    name: str,
    source: object,
    given: tuple[date | None, date | None],
    created: date | None,
    file_name: str | None,
) -> Collected:
    """Store all of the files, or none if one of them is refused."""
    if context.written(name).bundle:
        raise UsageError(f"{name} is a bundle. Collect into its members, then fetch it.", datastream=name)
    with (
        context.store.writing(),
        _Collection(context, name, _moment(context, created)).undone_on_failure() as collection,
    ):
        files = collection.sources.find(source, file_name)
        for _, error in collection.take([replace(file, start=given[0], end=given[1]) for file in files]):
            raise error
        return collection.save(context.store.catalog.register(name))


def collect_with_connector(
    context: Context, name: str, given: tuple[date | None, date | None], created: date | None, today: date | None = None
) -> Collected:
    """Store what the connector delivers. Of files that it only lists, one that is refused doesn't hold up the rest."""
    settings, before = context.stream(name), context.store.state(name)
    if not settings.connector:
        how = "Fetch it instead" if settings.bundle else "Give collect() a path, glob, folder or DataFrame"
        raise UsageError(f"{name} has no connector. {how}.", datastream=name)
    check_connector_type(context, name)
    # Of two downloads at once, the one that began later holds the newer data.
    connector, began = open_connector(settings.connector, context.folder), _moment(context, created)
    # The download runs outside the store's lock, so a slow service holds up nobody else.
    with TemporaryDirectory(prefix="bundlekit-") as scratch:
        request = Request(
            start=given[0],
            end=given[1],
            today=today or context.today(),
            zone=context.settings.timezone,
            file_filter=settings.file_filter,
            state=before.connector_state if before else {},
            scratch=Path(scratch),
        )
        delivery = connector.fetch(request)
        with context.store.writing(), _Collection(context, name, began).undone_on_failure() as collection:
            refused = collection.take_delivered(delivery.files)
            for key, error in refused:
                if key is None:
                    raise error
                delivery.state.get("seen", {}).pop(key, None)
            state = context.store.catalog.register(name)
            state.connector, state.connector_state = settings.connector.type, delivery.state
            collection.result.notes += delivery.notes
            result = collection.save(state)
    if refused:
        first, others = refused[0][1], listed(error.file for _, error in refused[1:])
        also = f" Also refused: {others}." if others else ""
        raise first.amended(f"{also} {result.headline}".strip(), collected=result)
    return result


def check_connector_type(context: Context, name: str) -> None:
    connector, state = context.written(name).connector, context.store.catalog.state(name)
    if connector and state and state.connector not in (None, connector.type):
        raise SettingsError(
            f"{name} has collected with the connector {state.connector}, so its type can't become {connector.type}: "
            "its files would mix two sources. Add a new datastream for that.",
            datastream=name,
        )


def _moment(context: Context, day: date | None) -> datetime:
    return datetime.combine(day, time(), context.zone).astimezone(UTC) if day else datetime.now(UTC)


class _Collection:
    def __init__(self, context: Context, name: str, created: datetime) -> None:
        self._context, self._name, self._settings = context, name, context.stream(name)
        self._deduplicator = FileDeduplicator(context, name, created)
        self.sources = Sources(context.store.blobs, self._settings.file_filter)
        self.result = Collected(name, skipped=self.sources.skipped)

    @contextmanager
    def undone_on_failure(self) -> Iterator["_Collection"]:
        """Afterwards, remove what this call put on the blobs and no file refers to."""
        blobs, catalog = self._context.store.blobs, self._context.store.catalog
        before, next_id = {*blobs.keys("originals"), *blobs.keys("copies")}, catalog.next_file_id()
        try:
            yield self
        except BaseException:
            if catalog.next_file_id() == next_id:
                for key in {*blobs.keys("originals"), *blobs.keys("copies")} - before:
                    blobs.remove(key)
            raise

    def take_delivered(self, delivered: Sequence[Delivered]) -> list[tuple[str | None, BundlekitError]]:
        files: list[Incoming] = []
        refused: list[tuple[str | None, BundlekitError]] = []
        for file in delivered:
            origin: Origin = "snapshot" if file.asked == ALL_DAYS else "request" if file.asked else "listing"
            start, end = file.asked if file.asked and origin == "request" else (None, None)
            incoming = Incoming(file.path, file.name, 0, file.modified or 0, origin, start, end, file.key)
            try:
                files += self.sources.unpacked(replace(incoming, size=file.path.stat().st_size))
            except FileNotFoundError as error:
                refused.append((file.key, unreadable(incoming, error)))
            except BundlekitError as error:
                refused.append((file.key, error))
        return [*refused, *((file.key, error) for file, error in self.take(files))]

    def take(self, files: Sequence[Incoming]) -> Iterator[tuple[Incoming, BundlekitError]]:
        """Take files in, and yield the ones that are refused."""
        ordered = sorted(files, key=lambda file: natural(file.name))
        for file, taken in zip(ordered, self._taken(ordered), strict=True):
            try:
                if not isinstance(taken, Taken):
                    raise taken
                if twin := self._deduplicator.admit(file, taken):
                    self.result.skipped.append((file.name, f"it has the same bytes as file {twin.id}, {twin.name}"))
            except BundlekitError as error:
                error.datastream, error.file = self._name, error.file or file.name
                yield file, error

    def _taken(self, files: Sequence[Incoming]) -> Iterator[Taken | BundlekitError]:
        packs, workers = list(in_packs(files, [file.size for file in files])), self._context.workers
        given = (self._context.store.blobs, self._settings.read, self._deduplicator.hashes)
        step = partial(take_in_if_seen if workers.remote else take_in, *given)
        for pack, taken in zip(packs, list(workers.map(step, packs, f"Collecting {self._name}")), strict=True):
            yield from take_in(*given, pack) if taken is None else taken

    def save(self, state: StreamState) -> Collected:
        result, files = self.result, self._deduplicator.new
        for file, earlier in self._deduplicator.continuations():
            result.notes.append(f"{file.name} continues file {earlier.id} of the same name, and replaces it.")
        result.files, result.ids = [file.label for file in files], [file.id for file in files]
        result.rows = sum(file.rows for file in files)
        result.notes += self._remarks()
        summary = result.headline.removeprefix(f"{self._name}: ")
        log = ("collect", f"{summary} {listed(result.files)}".strip())
        self._context.store.catalog.save(state, files, self._deduplicator.notes, log)
        # Finding the days of a large load now makes its first fetch quick; the next call finds those of a small one.
        if len(files) > 1 or sum(file.size for file in files) > PACK_BYTES:
            # The files are in, so it is too late to cancel.
            with watching(None):
                FileSet(self._context, self._name)
        return result

    def _remarks(self) -> Iterator[str]:
        notes = [
            (file, Notes.model_validate_json(text))
            for file in self._deduplicator.new
            if (text := self._deduplicator.notes.get(file.id))
        ]
        yield from (f"{file.label}: {about.total_check}" for file, about in notes if about.total_matches is False)
        if lines := sum(len(about.left_out) for _, about in notes):
            yield f"Left out {counted(lines, 'line')} such as titles and totals; details() lists them."
