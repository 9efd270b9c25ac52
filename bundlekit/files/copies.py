"""Reads originals into their Parquet copies."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Self, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from bundlekit.errors import BundlekitError, StoreError
from bundlekit.reading import read_file
from bundlekit.settings.models import ReadSettings
from bundlekit.store import BlobStore, Copy, StoredFile
from bundlekit.values.fingerprints import fingerprint
from bundlekit.values.frames import DAY, MATCHED

PACK_BYTES: Final = 16 << 20
PACK_FILES: Final = 250
_GROUP_BYTES: Final = 8 << 20

Item = TypeVar("Item")


def reading_stamp(settings: ReadSettings) -> str:
    """`date_format` doesn't change a file's text. `decimal` does, in a column that mixes stored and typed numbers."""
    return fingerprint(settings.model_dump(exclude={"date_format"}, exclude_none=True))


def in_packs(items: Sequence[Item], sizes: Sequence[int]) -> Iterator[list[Item]]:
    """Group files into the work of one step."""
    pack: list[Item] = []
    filled = 0
    for item, size in zip(items, sizes, strict=True):
        if pack and (filled + size > PACK_BYTES or len(pack) == PACK_FILES):
            yield pack
            pack, filled = [], 0
        pack.append(item)
        filled += size
    if pack:
        yield pack


@dataclass(frozen=True)
class Text:
    """A file that has been read: its copy, and the reader's notes as JSON."""

    copy: Copy
    notes: str


class _Pack:
    """One Parquet file that takes the rows of files of the same width, one after another."""

    def __init__(self, blobs: BlobStore, schema: pa.Schema, stack: ExitStack) -> None:
        self.key = blobs.new_key("copies")
        self.rows = 0
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0
        path = stack.enter_context(blobs.writing(self.key))
        self._writer = stack.enter_context(
            pq.ParquetWriter(path, schema, compression="lz4", use_dictionary=False, write_statistics=False)
        )
        self._thread = stack.enter_context(ThreadPoolExecutor(1))
        self._writing: Future[None] | None = None
        stack.callback(self._wait)
        stack.callback(self._flush)

    def add(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self._waiting_bytes += rows.get_total_buffer_size()
        self.rows += rows.num_rows
        if self._waiting_bytes >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        """Write beside the reader, so that a single large file has two cores."""
        self._wait()
        if self._waiting:
            self._writing = self._thread.submit(self._writer.write_table, pa.concat_tables(self._waiting))
        self._waiting, self._waiting_bytes = [], 0

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


class Copier:
    """Small files share a copy, since opening a Parquet file costs more than mapping a hundred rows."""

    def __init__(self, blobs: BlobStore, settings: ReadSettings) -> None:
        self._blobs, self._settings, self._stamp = blobs, settings, reading_stamp(settings)
        self._packs: dict[pa.Schema, _Pack] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        # Arrow would keep this memory, though Polars does all the work that follows.
        pa.default_memory_pool().release_unused()

    def read(self, source: Path | bytes, name: str) -> Text:
        pack: _Pack | None = None
        offset = 0

        def take(rows: pa.Table) -> None:
            nonlocal pack, offset
            if pack is None:
                if rows.schema not in self._packs:
                    self._packs[rows.schema] = _Pack(self._blobs, rows.schema, self._stack)
                pack = self._packs[rows.schema]
                offset = pack.rows
            pack.add(rows)

        shape, notes = read_file(source, name, self._settings, take)
        key, rows = (pack.key, pack.rows - offset) if pack else ("", 0)
        copy = Copy(
            stamp=self._stamp,
            key=key,
            offset=offset,
            rows=rows,
            shape=shape.model_dump_json(),
            titled=notes.title_range,
        )
        return Text(copy, notes.model_dump_json())


def read_again(blobs: BlobStore, settings: ReadSettings, files: Sequence[StoredFile]) -> list[Text | BundlekitError]:
    """The step that makes new copies of stored files."""
    with Copier(blobs, settings) as copier:
        return [_read_again(blobs, copier, file) for file in files]


def _read_again(blobs: BlobStore, copier: Copier, file: StoredFile) -> Text | BundlekitError:
    key = blobs.original(file.hash)
    if not blobs.exists(key) or blobs.hash(key) != file.hash:
        return StoreError(
            f"The stored original of {file.label} is missing or damaged. Collect that file again, or delete it.",
            file=file.label,
        )
    try:
        if file.fetched:
            with blobs.writing(blobs.new_key("scratch")) as path:
                blobs.scan([key]).drop(DAY, MATCHED, strict=False).sink_parquet(path)
                return copier.read(path, file.label)
        with blobs.reading(key) as path:
            return copier.read(path, file.name)
    except BundlekitError as error:
        return error
