"""Verifies the originals, the copies, the catalog and the tables, and rebuilds what follows from the originals."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import xor
from typing import Any, Literal

import polars as pl

from bundlekit.context.context import Context, listed
from bundlekit.errors import BundlekitError, Cancelled, CatalogError, StoreError
from bundlekit.files.copies import in_packs, reading_stamp
from bundlekit.files.file_set import FileSet
from bundlekit.output.display import Report, counted
from bundlekit.reading import read_file
from bundlekit.settings.models import ReadSettings
from bundlekit.store import BlobStore, Copy, Store, StoredFile
from bundlekit.tables.updating import is_behind, rebuild

Damage = Literal["original", "copy"] | None


@dataclass(repr=False)
class Checkup(Report):
    datastreams: int
    files: int = 0
    problems: list[str] = field(default_factory=list)
    repaired: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **vars(self)}

    def _parts(self) -> list[str]:
        verdict = "all is well" if self.ok else counted(len(self.problems), "problem")
        headline = f"Checked the settings, {counted(self.datastreams, 'datastream')} and {counted(self.files, 'file')}"
        return [
            f"{headline}: {verdict}.",
            *self.problems,
            *(f"Repaired: {text}" for text in self.repaired),
            *self.notes,
        ]


def check(context: Context, *, repair: bool) -> Checkup:
    result = Checkup(len(context.settings.datastreams))
    if fault := _catalog_fault(context.store):
        if not repair:
            result.problems.append(fault)
            return result
        context.store.rebuild_catalog()
        result.repaired.append("the catalog was rebuilt from the journal beside the originals.")
    catalog = context.store.catalog
    with context.store.writing():
        _check_unknown_originals(context, result, repair)
        for name in catalog.names():
            if name not in context.settings.datastreams:
                result.notes.append(
                    f"The store holds data of {name!r}, which the project file lacks. If it was renamed, "
                    f"project.rename({name!r}, NEW) moves the data; project.remove({name!r}, with_data=True) frees it."
                )
                continue
            try:
                _check_datastream(context, name, result, repair)
            except Cancelled:
                raise
            except BundlekitError as error:
                result.problems.append(str(error))
    return result


def _catalog_fault(store: Store) -> str | None:
    try:
        damage = store.catalog.damage()
    except CatalogError as error:
        return str(error)
    return f"The catalog is damaged: {damage[0]}. `bundlekit check --repair` rebuilds it." if damage else None


def _check_unknown_originals(context: Context, result: Checkup, repair: bool) -> None:
    """No journal tells of the files of a catalog that was lost under release 0.1.0."""
    blobs, catalog, folder = context.store.blobs, context.store.catalog, context.folder / "data" / "recovered"
    known = {blobs.original(file.hash) for name in catalog.names() for file in catalog.files(name)}
    if not (unknown := [key for key in blobs.keys("originals") if key not in known]):
        return
    problem = f"The store holds {counted(len(unknown), 'original')} of which nothing is known."
    if not repair:
        result.problems.append(f"{problem} `bundlekit check --repair` moves them to {folder}.")
        return
    folder.mkdir(exist_ok=True)
    for key in unknown:
        with blobs.reading(key) as path:
            shutil.copyfile(path, folder / key.rpartition("/")[2])
        blobs.remove(key)
    result.repaired.append(f"{problem} They are now in {folder}, to be collected again.")


def _check_datastream(context: Context, name: str, result: Checkup, repair: bool) -> None:
    def found(problem: str) -> None:
        if repair:
            result.repaired.append(problem)
        else:
            result.problems.append(f"{problem} `bundlekit check --repair` mends this.")

    files = [file for file in context.store.catalog.files(name) if not file.purged]
    result.files += len(files)
    step = partial(_damage, context.store.blobs, context.stream(name).read)
    packs = list(in_packs(files, [file.size for file in files]))
    damages = [damage for pack in context.workers.map(step, packs, f"Verifying {name}") for damage in pack]
    lost, stale = (
        [file for file, damage in zip(files, damages, strict=True) if damage == kind] for kind in ("original", "copy")
    )
    if lost:
        labels = listed(file.label for file in lost)
        result.problems.append(f"{name}: the original of {labels} is missing or damaged. Collect that file again.")
    if stale:
        found(f"{name}: the copy of {listed(file.label for file in stale)} differs from its original.")
        if not repair:
            return
        cleared = [file.model_copy(update={"text": None, "index": None}) for file in stale]
        context.store.catalog.save(context.store.catalog.register(name), cleared)
    feed = FileSet(context, name)
    result.problems += list({str(fault): None for file in feed.live if (fault := feed.fault(file))})[:5]
    if all(file.stored.status != "Complete" or not feed.fault(file) for file in feed.live):
        for problem in _table_problems(feed, result):
            if repair:
                rebuild(context, name, dry_run=False)
            found(f"{name}: {problem}.")
            return


def _table_problems(feed: FileSet, result: Checkup) -> Iterator[str]:
    context, name, state = feed.context, feed.name, feed.state
    if not (state and state.table):
        if any(file.stored.status == "Complete" for file in feed.live):
            yield "the catalog doesn't know its table"
        return
    table, blobs = context.store.table(state), context.store.blobs
    errors = [key for file in feed.live if file.stored.inspection for key in file.stored.inspection.error_keys]
    try:
        with context.store.explained():
            if (table.version, table.marker) != (state.table.version, state.table.marker):
                yield "its table is gone, or another program has changed it"
            for keys in filter(None, (table.keys, errors)):
                blobs.scan(keys).select(pl.all().hash().max()).collect(engine="streaming")
    except StoreError:
        yield "its table or its list of errors can't be read"
    if is_behind(feed):
        result.notes.append(f"{name}: the settings have changed, and the next process() brings its table up to date.")
    elif (changes := rebuild(context, name, dry_run=True)).added or changes.changed or changes.removed:
        yield f"its table differs from its files in {counted(changes.added + changes.changed + changes.removed, 'row')}"
    elif changes.rows_before != changes.rows_after:
        yield "the catalog miscounts the rows of its table"


def _damage(blobs: BlobStore, settings: ReadSettings, files: Sequence[StoredFile]) -> list[Damage]:
    """The step that hashes originals, and reads them again to compare them with their copies."""
    found: list[Damage] = []
    for file in files:
        key = blobs.original(file.hash)
        if not blobs.exists(key) or blobs.hash(key) != file.hash:
            found.append("original")
        elif file.text and not file.fetched and file.text.stamp == reading_stamp(settings):
            found.append(
                None if _digest_of_copy(blobs, file.text) == _digest_of_original(blobs, settings, file) else "copy"
            )
        else:
            found.append(None)
    return found


def _digest_of_copy(blobs: BlobStore, copy: Copy) -> int | None:
    if not copy.rows:
        return 0
    try:
        return _digest(blobs.scan([copy.key]).slice(copy.offset, copy.rows))
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _digest_of_original(blobs: BlobStore, settings: ReadSettings, file: StoredFile) -> int:
    digests: list[int] = []
    with blobs.reading(blobs.original(file.hash)) as path:
        read_file(path, file.name, settings, lambda rows: digests.append(_digest(pl.DataFrame(rows).lazy())))
    return reduce(xor, digests, 0)


def _digest(rows: pl.LazyFrame) -> int:
    # Rows have their number among their cells, so no two cancel out.
    return int(rows.select(pl.struct(pl.all()).hash().bitwise_xor()).collect(engine="streaming").item() or 0)
