"""The step that stores originals and makes their copies."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bundlekit.collecting.sources import Incoming, unreadable
from bundlekit.errors import BundlekitError
from bundlekit.files.copies import PACK_BYTES, Copier, Text
from bundlekit.reading import limits, read_file
from bundlekit.settings.models import ReadSettings
from bundlekit.store import BlobStore


@dataclass(frozen=True)
class Taken:
    hash: str
    size: int
    text: Text | None
    """None if the datastream holds these bytes, so they weren't read again."""


def take_in(
    blobs: BlobStore, settings: ReadSettings, held: Collection[str], files: Sequence[Incoming]
) -> list[Taken | BundlekitError]:
    with Copier(blobs, settings) as copier:
        return [_early_refusal(file, settings) or _take(blobs, copier, held, file) for file in files]


def take_in_if_seen(
    blobs: BlobStore, settings: ReadSettings, held: Collection[str], files: Sequence[Incoming]
) -> list[Taken | BundlekitError] | None:
    """The step for a worker on another machine. None: the files are not on a path that it shares with the driver."""
    seen = all(os.path.isfile(file.path) and file.path.stat().st_size == file.size for file in files)  # noqa: PTH113
    return take_in(blobs, settings, held, files) if seen else None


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


def _take(blobs: BlobStore, copier: Copier, held: Collection[str], file: Incoming) -> Taken | BundlekitError:
    """What is read is what was hashed, even if the user's file is still growing."""
    try:
        source = file.path.open("rb")
    except OSError as error:
        return unreadable(file, error)
    with source:
        if file.size <= PACK_BYTES:
            content = source.read()
            hash, size = blobs.keep_bytes(content), len(content)
        else:
            with (draft := blobs.draft()).open("wb") as out:
                shutil.copyfileobj(source, out, 4 << 20)
                size = out.tell()
            hash = blobs.keep_draft(draft)
    if hash in held:
        return Taken(hash, size, None)
    try:
        if file.size <= PACK_BYTES:
            return Taken(hash, size, copier.read(content, file.name))
        with blobs.reading(blobs.original(hash)) as path:
            return Taken(hash, size, copier.read(path, file.name))
    except BundlekitError as error:
        return error
