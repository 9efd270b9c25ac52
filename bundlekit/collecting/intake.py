"""The step that takes files in: it stores their originals, reads them and maps them, in one pass."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bundlekit.collecting.sources import Incoming, unreadable
from bundlekit.errors import BundlekitError
from bundlekit.files.preparing import Prepared, Preparer
from bundlekit.files.text import Text, TextReader
from bundlekit.reading import limits, read_file
from bundlekit.settings.models import ReadSettings
from bundlekit.store import BlobStore
from bundlekit.store.originals import IN_MEMORY_BYTES, Content


@dataclass(frozen=True)
class Taken:
    hash: str
    size: int
    prepared: Prepared | None
    """None if the datastream holds these bytes, so they weren't read again."""


def take_in(preparer: Preparer, held: Collection[str], files: Sequence[Incoming]) -> list[Taken | BundlekitError]:
    store, settings = preparer.context.store, preparer.context.stream(preparer.name).read
    contents = [_early_refusal(file, settings) or _content(store.blobs, file) for file in files]
    found = {at: content for at, content in enumerate(contents) if not isinstance(content, BundlekitError)}
    hashes = dict(zip(found, store.originals.keep(list(found.values())), strict=True))
    with preparer.reader() as reader:
        texts = {at: _read(reader, found[at], files[at].name) for at, hash in hashes.items() if hash not in held}
        read = {at: text for at, text in texts.items() if isinstance(text, Text)}
        prepared = dict(zip(read, preparer.first_pass(list(read.values()), [False] * len(read)), strict=True))
    results: list[Taken | BundlekitError] = []
    for at, content in enumerate(contents):
        if isinstance(content, BundlekitError):
            results.append(content)
            continue
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        results.append(
            text if isinstance(text := texts.get(at), BundlekitError) else Taken(hashes[at], size, prepared.get(at))
        )
        if not isinstance(content, bytes):
            content.unlink()
    return results


def take_in_if_seen(
    preparer: Preparer, held: Collection[str], files: Sequence[Incoming]
) -> list[Taken | BundlekitError] | None:
    """The step for a worker on another machine. None: the files are not on a path that it shares with the driver."""
    seen = all(os.path.isfile(file.path) and file.path.stat().st_size == file.size for file in files)  # noqa: PTH113
    return take_in(preparer, held, files) if seen else None


class _Readable(Exception):
    pass


def _early_refusal(file: Incoming, settings: ReadSettings) -> BundlekitError | None:
    """Try the first rows of a huge file, since copying it takes long."""

    def stop(_rows: object) -> None:
        raise _Readable

    try:
        with suppress(_Readable):
            if file.size > limits.DOCUMENT_BYTES:
                read_file(file.path, file.name, settings, stop)
    except BundlekitError as error:
        return error
    return None


def _content(blobs: BlobStore, file: Incoming) -> Content | BundlekitError:
    """Take a file's bytes once, so that what is read is what was hashed, even if the file is still growing."""
    try:
        source = file.path.open("rb")
    except OSError as error:
        return unreadable(file, error)
    with source:
        if file.size <= IN_MEMORY_BYTES:
            return source.read()
        with (draft := blobs.draft()).open("wb") as out:
            shutil.copyfileobj(source, out, 4 << 20)
        return draft


def _read(reader: TextReader, content: Content, name: str) -> Text | BundlekitError:
    try:
        return reader.read(content, name)
    except BundlekitError as error:
        return error
