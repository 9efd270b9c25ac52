"""Decides what each incoming file is to a datastream: new, a repeat, or the continuation of an earlier one."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime

from bundlekit.collecting.intake import Taken
from bundlekit.collecting.sources import Incoming
from bundlekit.context.context import Context
from bundlekit.files.file import label_for
from bundlekit.files.file_set import shape_of
from bundlekit.files.headers import check_header
from bundlekit.mapping import Mapper
from bundlekit.reading import Spellings, range_in_name
from bundlekit.store import Copy, StoredFile


class FileDeduplicator:
    """The files of a datastream, growing by those of one call."""

    def __init__(self, context: Context, name: str, created: datetime) -> None:
        self._context, self._name, self._created = context, name, created
        self._settings = context.stream(name)
        self._call = context.store.catalog.next_file_id()
        self._requests: list[StoredFile] = []
        self._by_hash: defaultdict[str, list[StoredFile]] = defaultdict(list)
        self._by_name: dict[str, list[StoredFile]] = {}
        self.new: list[StoredFile] = []
        self.notes: dict[int, str] = {}
        for file in context.store.catalog.files(name):
            self._remember(file)

    @property
    def hashes(self) -> frozenset[str]:
        return frozenset(self._by_hash)

    def admit(self, file: Incoming, taken: Taken) -> StoredFile | None:
        """Record a file, or else return the one that it repeats."""
        twins = self._by_hash.get(taken.hash, [])
        copy = taken.text.copy if taken.text else twins[0].text
        if repeated := self._repeated(file, taken.hash, copy):
            return repeated
        if copy and (shape := shape_of(copy.shape)).columns:
            check_header(self._name, file.name, shape, self._settings.header)
        id = self._call + len(self.new)
        stored = StoredFile(
            id=id,
            name=file.name,
            label=label_for(file.name, id, file.name in self._by_name),
            hash=taken.hash,
            size=taken.size,
            origin=file.origin,
            created=self._created,
            call=self._call,
            modified=file.modified,
            start=file.start,
            end=file.end,
            zone=self._context.settings.timezone if file.origin == "request" else None,
            text=copy,
        )
        if notes := taken.text.notes if taken.text else self._context.store.catalog.notes(twins[0].id):
            self.notes[id] = notes
        self.new.append(stored)
        self._remember(stored)
        return None

    def continuations(self) -> Iterable[tuple[StoredFile, StoredFile]]:
        """Link each new file to the longest namesake whose bytes it starts with, and yield the pairs."""
        blobs = self._context.store.blobs
        for file in self.new:
            namesakes = self._by_name[file.name] if file.origin in ("upload", "listing") else []
            shorter = [other for other in namesakes if other.size < file.size and other.start == file.start]
            if shorter:
                hashes = blobs.beginnings(blobs.original(file.hash), (other.size for other in shorter))
                if begun := [other for other in shorter if hashes[other.size] == other.hash]:
                    earlier = max(begun, key=lambda other: (other.size, other.id))
                    file.continues = earlier.id
                    yield file, earlier

    def _remember(self, file: StoredFile) -> None:
        namesakes = self._by_name.setdefault(file.name, [])
        if file.status != "Deleted":
            namesakes.append(file)
            self._by_hash[file.hash].append(file)
            if file.origin in ("request", "snapshot"):
                self._requests.append(file)

    def _repeated(self, file: Incoming, hash: str, copy: Copy | None) -> StoredFile | None:
        twins = self._by_hash.get(hash)
        if not twins or not self._settings.deduplicate_files:
            return None
        if file.origin in ("request", "snapshot"):
            # A restatement that is taken back gives the earlier bytes again, and they must replace the later ones.
            last = next((other for other in reversed(self._requests) if _ranges_meet(file, other)), None)
            return last if last and (last.hash, last.start, last.end) == (hash, file.start, file.end) else None
        day = _given_day(file, copy)
        if day is None or copy is None or self._has_date_key(copy):
            return twins[0]
        zone = self._context.zone
        same_day = (twin for twin in twins if day == (_given_day(twin, copy) or twin.created.astimezone(zone).date()))
        return next(same_day, None)

    def _has_date_key(self, copy: Copy) -> bool:
        shape = shape_of(copy.shape)
        spellings = Spellings.settle(shape, (), self._settings.read)
        return Mapper(self._context.rules(self._name, shape), shape, spellings, "").date_key is not None


def _ranges_meet(file: Incoming, other: StoredFile) -> bool:
    return max(file.start or date.min, other.start or date.min) <= min(file.end or date.max, other.end or date.max)


def _given_day(file: Incoming | StoredFile, copy: Copy | None) -> date | None:
    named = (copy and copy.titled) or range_in_name(file.name)
    return file.start or file.end or (named[0] if named else None)
