"""Takes some of a store's files out of it: as records for a receipt, as a view, or into another store."""

import shutil
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import Annotated, Any, Final

from pydantic import BaseModel, Field, SerializerFunctionWrapHandler, model_serializer

from bundlekit.store.blobs import BlobStore
from bundlekit.store.catalog import Catalog
from bundlekit.store.records import StoredFile, StreamState
from bundlekit.store.store import Store

_DERIVED: Final = {"text", "index", "used", "inspection", "shares", "refusal", "processed_at", "purged"}


class FileRecord(StoredFile):
    """A file's record without what follows from its original, so that it holds in any store."""

    # Receipts travel, and the hash becomes a file's name.
    hash: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

    @model_serializer(mode="wrap")
    def _briefly(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value is not None and name not in _DERIVED}


class Snapshot(BaseModel):
    """Some files of one datastream. Its number and their ids stay, since names and order depend on them."""

    number: int
    files: list[FileRecord]


def snapshot(store: Store, datastream: str, ids: Collection[int]) -> Snapshot | None:
    """Return None for a datastream that has never held a file."""
    state = store.catalog.state(datastream)
    files = (file.model_dump(exclude=_DERIVED) for file in store.catalog.files(datastream) if file.id in ids)
    return Snapshot(number=state.id, files=[FileRecord(**file) for file in files]) if state else None


def restore(snapshots: Mapping[str, Snapshot], source: Store, target: Store) -> dict[str, str]:
    """Fill an empty store with the records, and with their originals from the source, which is only read.

    Returns "missing" or "damaged" by hash, for each original that is.
    """
    target.blobs.prepare()
    catalog = target.catalog
    hashes = {file.hash for taken in snapshots.values() for file in taken.files}
    faults = {hash: fault for hash in hashes if (fault := _copy(hash, source.blobs, target.blobs))}
    for name, taken in snapshots.items():
        catalog.save(catalog.register(name, taken.number), taken.files)
    return faults


def original_path(project: Path, hash: str) -> str:
    """Return where a project's own folder holds an original, relative to that folder."""
    return Path(Store(project).blobs.location(BlobStore.original(hash))).relative_to(project).as_posix()


def narrowed(store: Store, ids: Collection[int]) -> Store:
    """Return a view of a store as if it held only some files. What is worked out about them is not saved."""
    view = copy(store)
    view.catalog = _Narrowed(store.catalog_path, ids)
    return view


def _copy(hash: str, source: BlobStore, target: BlobStore) -> str | None:
    if not source.exists(source.original(hash)):
        return "missing"
    draft = target.draft()
    with source.reading(source.original(hash)) as path:
        shutil.copyfile(path, draft)
    return None if target.keep_draft(draft) == hash else "damaged"


class _Narrowed(Catalog):
    def __init__(self, path: Path, ids: Collection[int]) -> None:
        super().__init__(path)
        self._ids = frozenset(ids)

    def files(self, name: str) -> list[StoredFile]:
        return [file for file in super().files(name) if file.id in self._ids]

    def save(
        self,
        state: StreamState,
        files: Iterable[StoredFile] = (),
        notes: Mapping[int, str] | None = None,
        log: tuple[str, str] | None = None,
    ) -> None:
        pass
