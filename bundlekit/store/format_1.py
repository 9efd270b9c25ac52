"""Upgrades a store that release 0.1.0 wrote. Until one rename puts the new catalog in place, the old store is whole."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, Final

import polars as pl

from bundlekit.errors import CatalogError, Remedy
from bundlekit.settings.models import ProjectSettings
from bundlekit.settings.relations import leaves
from bundlekit.store.blobs import BlobStore, rows_folder
from bundlekit.store.catalog import Catalog, parts_entry
from bundlekit.store.database import replacing, transaction
from bundlekit.store.originals import FOLDER, Originals, key_of
from bundlekit.store.records import (
    Extent,
    Fetch,
    LegacyRule,
    Part,
    Record,
    Removal,
    StoredFile,
    StoredRows,
    StreamState,
    TableState,
)
from bundlekit.store.remedies import repair
from bundlekit.store.tables import Table
from bundlekit.workers.local import reporter

Old = dict[str, Any]
"""A record of format 1."""

_DERIVED_FILE: Final = re.compile(r"\w+/[0-9a-f]{32}\.parquet")


def upgrade(path: Path, blobs: BlobStore, settings: ProjectSettings, *, even_if_old: bool = False) -> None:
    """Typed rows are made from the originals when they are first needed, and the tables stay as they are."""
    with transaction(path) as old:
        streams = {id: (name, json.loads(state)) for id, name, state in old.execute("SELECT * FROM datastreams")}
        log, last = old.execute("SELECT * FROM log").fetchall(), dict(old.execute("SELECT * FROM sqlite_sequence"))
        files: defaultdict[int, dict[int, Old]] = defaultdict(dict)
        for id, stream, record in old.execute("SELECT id, datastream, record FROM files ORDER BY id"):
            files[stream][id] = json.loads(record)
    for id, (name, state) in streams.items():
        marker = Table(blobs, id).marker
        if (pending := state.pop("pending", None)) and pending["table"]["marker"] == marker:
            state["table"] = pending["table"]
            files[id].update({file["id"]: file for file in pending["files"]})
        if marker > (state.get("table") or {}).get("marker", 0) and not even_if_old:
            raise CatalogError(
                f"The catalog {path} is older than the table of {name}. Nothing was changed.",
                Remedy("Put back a newer copy of it"),
                repair("Or go on with this one, and get back the originals that it doesn't know"),
            )
    _compress(blobs, {file["hash"] for own in files.values() for file in own.values()})
    fetched = _last_fetches({name: list(files[id].values()) for id, (name, _) in streams.items()}, settings)
    with replacing(path) as draft:
        catalog = Catalog(draft)
        catalog.fill([], log, {"datastream": last.get("datastreams", 0), "file": last.get("files", 0), "entry": 1})
        for id, (name, state) in streams.items():
            own, written = list(files[id].values()), settings.datastreams.get(name)
            records: list[Record] = [_state(id, name, state, removed=written is None), *map(record_of, own)]
            for file in (record for record in records if isinstance(record, StoredFile)):
                file.reported = _row_errors(blobs, id, files[id][file.id])
                # A deleted file has no outcome to keep: files that came after it were never held against it.
                if file.status == "Complete" or (file.is_waiting and file.id < fetched.get(name, 0)):
                    file.legacy = legacy_rule(file, written.overlap if written else None)
            catalog.save(id, records, parts_entry(_parts(own)))


def remove_replaced(blobs: BlobStore) -> None:
    """Remove the plain originals that have a whole compressed twin, and the text copies.

    Call it once the new catalog is in place.
    """
    keys = set(blobs.keys(FOLDER))
    for key in sorted(keys):
        if key_of(hash := key.rpartition("/")[2]) in keys and Originals(blobs).is_whole(hash):
            blobs.remove(key)
    for folder in ("copies", "errors"):
        # A storage of format 2 may lie in a folder that has others' files under these names.
        if all(map(_DERIVED_FILE.fullmatch, derived := blobs.keys(folder))) and derived:
            blobs.remove_all(folder)


def legacy_rule(file: StoredFile, overlap: LegacyRule | None) -> LegacyRule:
    return overlap or ("default" if file.status == "Complete" else "fetched")


def record_of(old: Mapping[str, Any]) -> StoredFile | Fetch:
    """Return a file's record in today's form. A bundle's files were its fetches."""
    if not (fetched := old.get("fetched")):
        rows = (old.get("text") or {}).get("rows", 0)
        return StoredFile.model_validate({**old, "rows": rows})
    extracts: Counter[date] = Counter()
    for matched, _, rows in fetched["counts"]:
        extracts[old["start"] if fetched["concatenated"] else matched] += rows
    facts = {"extracts": sorted(extracts.items()), "concatenated": fetched["concatenated"]}
    return Fetch.model_validate({**old, **facts, "stored_rows": StoredRows(hash=old["hash"], **fetched)})


def _compress(blobs: BlobStore, hashes: set[str]) -> None:
    blobs.prepare()
    report = reporter("Upgrading the store")
    for done, hash in enumerate(sorted(hashes)):
        report(done, len(hashes))
        if blobs.exists(plain := f"{FOLDER}/{hash}") and not Originals(blobs).is_whole(hash):
            with blobs.reading(plain) as path:
                Originals(blobs).write(hash, path)
    report(len(hashes), len(hashes))


def _row_errors(blobs: BlobStore, stream: int, file: Old) -> list[Extent]:
    """Take over the row errors that have been reported, so that they stay listed and aren't raised as new."""
    extents = []
    for old_key in (file.get("inspection") or {}).get("error_keys", ()):
        # A list that is lost is made again when the file is next processed.
        with suppress(FileNotFoundError, pl.exceptions.ComputeError):
            rows = pl.read_parquet(content := blobs.read(old_key)).height
            blobs.write(key := f"{rows_folder(stream)}/{old_key.rpartition('/')[2]}", content)
            extents.append(Extent(key, 0, rows, rows))
    return extents


def _last_fetches(files: Mapping[str, Sequence[Old]], settings: ProjectSettings) -> dict[str, int]:
    """Return for each datastream the id of the last fetch that took from it."""
    last: dict[str, int] = {}
    for name, own in files.items():
        for fetch in (file["id"] for file in own if file.get("fetched")):
            last.update({member: max(fetch, last.get(member, 0)) for member in leaves(settings, name)})
    return last


def _state(id: int, name: str, old: Old, *, removed: bool) -> StreamState:
    return StreamState(
        id=id,
        name=name,
        removed=Removal(workspace_known=False) if removed else None,
        connector=old.get("connector"),
        connector_state=old.get("connector_state", {}),
        table=TableState(**old["table"], inputs="") if old.get("table") else None,
    )


def _parts(files: Sequence[Old]) -> dict[str, Part]:
    counts: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for file in files:
        for part, share in file.get("shares", {}).items():
            counts[part].append((file["id"], share.get("rows", 0), share.get("used", 0)))
    return {part: Part("", tuple(shares)) for part, shares in counts.items()}
