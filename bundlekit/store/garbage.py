"""Frees the derived files that nothing refers to any more. Originals are never among them.

Readers take no lock, so a file stays for a while after its last reference has gone, and for as long as a result in this
process may still read it.
"""

import time
import weakref
from collections.abc import Collection, Iterable
from itertools import count
from typing import Final

from pydantic import TypeAdapter

from bundlekit.store.blobs import BlobStore, rows_folder
from bundlekit.store.catalog import Catalog
from bundlekit.store.records import StreamState
from bundlekit.store.tables import Table

GRACE_WRITES: Final = 6
GRACE_SECONDS: Final = 3600

_WAITING: Final = TypeAdapter(dict[str, tuple[int, float]])
"""For each unused file: the writes that it has outlasted, and since when."""

_leases: dict[int, Collection[str]] = {}
_numbers = count()


def lease(holder: object, keys: Collection[str]) -> None:
    """Keep some stored files for as long as an object lives."""
    _leases[number := next(_numbers)] = keys
    weakref.finalize(holder, _leases.pop, number)


def free_unused(
    blobs: BlobStore, catalog: Catalog, state: StreamState, table_keys: Iterable[str], *, at_once: bool = False
) -> int:
    """Free what a datastream has not used for some writes or an hour, or all of it at once. Return the bytes."""
    used = {*table_keys, *catalog.cache(state.id).keys}.union(*(file.keys for file in catalog.files(state.name)))
    unused = {*blobs.keys(rows_folder(state.id)), *blobs.keys(Table(blobs, state.id).folder)} - used
    before, now = _WAITING.validate_json(catalog.derived(state.id, "garbage").get("", "{}")), time.time()
    waiting = {key: (before[key][0] + 1, before[key][1]) if key in before else (0, now) for key in unused}
    due = {key for key, (writes, since) in waiting.items() if writes >= GRACE_WRITES or now - since > GRACE_SECONDS}
    freed = 0
    for key in (unused if at_once else due).difference(*list(_leases.values())):
        freed += blobs.size(key)
        blobs.remove(key)
        del waiting[key]
    if waiting != before:
        catalog.save(state.id, derived={("garbage", ""): _WAITING.dump_json(waiting).decode()})
    return freed
