"""Frees the space of data that nothing refers to any more."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bundlekit.context.context import Context, listed
from bundlekit.errors import UsageError
from bundlekit.output.display import Report, counted
from bundlekit.store import BlobStore, DataFile, Store, StreamState

_MERGED_BYTES = 32 << 20


@dataclass(repr=False)
class Compacted(Report):
    freed_bytes: int = 0
    merged: int = 0
    """The number of small data files that were merged."""
    purged: list[str] = field(default_factory=list)
    """The deleted files that can no longer be restored."""
    kept: list[str] = field(default_factory=list)
    """The deleted files that stay, each with the run that needs it."""

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def _parts(self) -> Iterator[str]:
        yield f"Merged {counted(self.merged, 'data file')} and freed {max(0, self.freed_bytes) / 1e6:,.1f} MB."
        if self.purged:
            yield f"These deleted files are gone for good: {listed(self.purged)}."
        if self.kept:
            yield f"These deleted files stay, since a run's receipt needs them: {listed(self.kept)}."


def compact(context: Context, needed: Mapping[str, str], *, deleted_files: bool) -> Compacted:
    """`needed` gives the hashes of the originals that must stay, each with the name of a run that needs it."""
    result, store = Compacted(), context.store
    with store.writing():
        for state, name in ((store.catalog.register(name), name) for name in store.catalog.names()):
            _merge(context, state, name, result)
            if deleted_files:
                _purge(store, state, name, needed, result)
        result.freed_bytes += _sweep(store, needed)
    return result


def forget(context: Context, name: str, needed: Mapping[str, str]) -> None:
    """Remove all that the store holds of a datastream."""
    store = context.store
    with store.writing():
        if state := store.catalog.state(name):
            hashes = {file.hash for file in store.catalog.files(name)}
            store.catalog.forget(state.id)
            store.blobs.remove_all(store.table(state).folder)
            _sweep(store, needed, hashes)


def check_unneeded(context: Context, name: str, needed: Mapping[str, str]) -> None:
    if runs := {needed[file.hash]: None for file in context.store.catalog.files(name) if file.hash in needed}:
        raise UsageError(
            f"The receipts of these runs need files of {name}: {listed(runs)}. Remove those folders from runs/ first, "
            "or remove the datastream without its data.",
            datastream=name,
        )


def _merge(context: Context, state: StreamState, name: str, result: Compacted) -> None:
    store, table = context.store, context.store.table(state)
    if not state.table or table.version != state.table.version:
        return
    groups: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    filled: Counter[str] = Counter()
    for key in table.keys:
        part = DataFile.part_of(key)
        groups[part, filled[part] // _MERGED_BYTES].append(key)
        filled[part] += store.blobs.size(key)
    several = [keys for keys in groups.values() if len(keys) > 1]
    if several:
        added = list(context.workers.map(partial(_merged, store.blobs), several, f"Compacting {name}"))
        removed = [key for keys in several for key in keys]
        after = state.table.model_copy(update={"marker": table.marker + 1, "version": table.version + 1})
        store.commit(
            state, table, after, added, removed, [], ("compact", f"merged {counted(len(removed), 'data file')}.")
        )
        result.merged += len(removed)
        result.freed_bytes -= sum(file.size for file in added)


def _merged(blobs: BlobStore, keys: Sequence[str]) -> DataFile:
    """The step that joins neighbouring data files of one part."""
    return DataFile.put(blobs, DataFile.successor(keys[0]), blobs.scan(keys).collect())


def _purge(store: Store, state: StreamState, name: str, needed: Mapping[str, str], result: Compacted) -> None:
    files = store.catalog.files(name)
    deleted = [file for file in files if file.status == "Deleted" and not file.purged]
    result.kept += [f"{file.label} ({needed[file.hash]})" for file in deleted if file.hash in needed]
    going = {file.id: file for file in deleted if file.hash not in needed}
    result.purged += [file.label for file in going.values()]
    # Files that share a copy with a purged one are read again when they are next used.
    copies = {file.text.key for file in going.values() if file.text and file.text.key}
    changed = [file for file in files if file.id in going or (file.text and file.text.key in copies)]
    for file in changed:
        file.purged = file.purged or file.id in going
        file.text = file.text and replace(file.text, stamp="", key="")
    if going:
        log = ("compact", f"freed {listed(file.label for file in going.values())}.")
        store.catalog.save(state, changed, dict.fromkeys(going, ""), log)


def _sweep(store: Store, needed: Mapping[str, str], forgotten: Collection[str] = ()) -> int:
    """Remove what no file and no table refers to, and return its size. An original must be known as deleted."""
    blobs, names = store.blobs, store.catalog.names()
    files = [file for name in names for file in store.catalog.files(name) if not file.purged]
    tables = [store.table(store.catalog.register(name)) for name in names]
    used = {blobs.original(hash) for hash in (*needed, *(file.hash for file in files))}
    used.update(file.text.key for file in files if file.text)
    used.update(key for file in files if file.inspection for key in file.inspection.error_keys)
    used.update(key for table in tables for key in table.keys)
    purged = (file.hash for name in names for file in store.catalog.files(name) if file.purged)
    used.update({*blobs.keys("originals")} - {*map(blobs.original, (*purged, *forgotten))})
    freed = 0
    for folder in ("originals", "copies", "errors", *(table.folder for table in tables)):
        for key in set(blobs.keys(folder)) - used:
            freed += blobs.size(key)
            blobs.remove(key)
    return freed
