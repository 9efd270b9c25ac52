"""The step that takes files in: it stores their originals, reads them and maps them, in one pass."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from bundlekit import reading
from bundlekit.collecting.sources import Incoming, unreadable
from bundlekit.errors import BundlekitError, StoreError
from bundlekit.files.preparing import Prepared, Preparer
from bundlekit.files.text import TextRows
from bundlekit.reading import limits
from bundlekit.settings.models import ReadSettings
from bundlekit.store import BlobStore
from bundlekit.store.originals import IN_MEMORY_BYTES, Content


@dataclass(frozen=True)
class Intake:
    hash: str
    size: int
    prepared: Prepared | None = None
    """None if the datastream holds these bytes, so they weren't read again."""


def take_in(preparer: Preparer, held: Collection[str], files: Sequence[Incoming]) -> list[Intake | BundlekitError]:
    store, settings = preparer.context.store, preparer.context.stream(preparer.name).read
    results: list[Intake | BundlekitError] = []
    texts: dict[int, TextRows] = {}
    with preparer.reader() as reader, store.originals.keeping() as keep:
        # One file's bytes at a time stay in the processor's cache, and the next file's take the same memory.
        for at, file in enumerate(files):
            try:
                _check_start(file, settings)
                with _content(store.blobs, file) as (content, size):
                    if (hash := keep(content)) not in held:
                        texts[at] = reader.read(content, file.name)
                del content
                results.append(Intake(hash, size))
            except StoreError:
                raise
            except BundlekitError as error:
                results.append(error)
        prepared = dict(zip(texts, preparer.first_pass(list(texts.values()), [False] * len(texts)), strict=True))
    return [
        replace(one, prepared=prepared.get(at)) if isinstance(one, Intake) else one for at, one in enumerate(results)
    ]


def take_in_if_seen(
    preparer: Preparer, held: Collection[str], files: Sequence[Incoming]
) -> list[Intake | BundlekitError] | None:
    """The step for a worker on another machine. None: the files are not on a path that it shares with the driver."""
    seen = all(os.path.isfile(file.path) and file.path.stat().st_size == file.size for file in files)  # noqa: PTH113
    return take_in(preparer, held, files) if seen else None


class _Readable(Exception):
    pass


def _check_start(file: Incoming, settings: ReadSettings) -> None:
    """Try the first rows of a huge file, since copying it takes long."""

    def stop(_rows: object) -> None:
        raise _Readable

    if file.size > limits.DOCUMENT_BYTES:
        with suppress(_Readable):
            reading.read_file(file.path, file.name, settings, stop)


@contextmanager
def _content(blobs: BlobStore, file: Incoming) -> Iterator[tuple[Content, int]]:
    """Lend a file's bytes and their number. They are taken once, since the file may still be growing."""
    try:
        source = file.path.open("rb")
    except OSError as error:
        raise unreadable(file, error) from None
    with source:
        if file.size <= IN_MEMORY_BYTES:
            yield (content := source.read()), len(content)
            return
        with (draft := blobs.draft()).open("wb") as out:
            shutil.copyfileobj(source, out, 4 << 20)
    try:
        yield draft, draft.stat().st_size
    finally:
        draft.unlink()
