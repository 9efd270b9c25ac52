"""The originals: each file's bytes, compressed with Zstandard and named by their SHA-256."""

import hashlib
import os
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import pyarrow as pa
import zstandard

from bundlekit.errors import Remedy, StoreError
from bundlekit.store.blobs import BlobStore

FOLDER: Final = "originals"
IN_MEMORY_BYTES: Final = 16 << 20
_NEW: Final = "scratch/new"
_CHUNK: Final = 8 << 20
_FRAME: Final = 512 << 10
"""Small enough for the allocator to use the same memory for each."""
_COMPRESSION: Final = zstandard.ZstdCompressionParameters.from_level(1, window_log=17, hash_log=10, min_match=6)
"""Rows mostly repeat their neighbours, so a small search table packs them about as well, in half the time."""

Content = bytes | Path


def key_of(hash: str) -> str:
    return f"{FOLDER}/{hash}.zst"


@dataclass(frozen=True)
class Originals:
    blobs: BlobStore

    @contextmanager
    def keeping(self) -> Iterator[Callable[[Content], str]]:
        """Lend a function that takes a content and returns its hash. All are stored when the block ends.

        Storing one again mends its original if that was damaged. New ones are first listed in the scratch folder, so
        that `drop_unclaimed` knows them if the call fails.
        """
        drafts: dict[str, Path] = {}
        new: list[str] = []

        def keep(content: Content) -> str:
            if (hash := _hash_of(_chunks(content))) not in drafts:
                if is_new := not self.blobs.exists(key_of(hash)):
                    new.append(hash)
                if is_new or not self.is_whole(hash):
                    drafts[hash] = self._packed(content)
            return hash

        try:
            yield keep
            if new:
                self.blobs.write(f"{_NEW}/{uuid.uuid4().hex}.txt", " ".join(new).encode(), durable=False)
            while drafts:
                hash, draft = drafts.popitem()
                self.blobs.adopt(draft, key_of(hash))
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def write(self, hash: str, content: Content) -> None:
        self.blobs.adopt(self._packed(content), key_of(hash))

    def unclaimed(self) -> set[str]:
        """Return the hashes that calls have stored, and that the catalog may not know."""
        listings = (key for key in self.blobs.keys(_NEW) if key.endswith(".txt"))
        return {hash for key in listings for hash in self.blobs.read(key).decode().split()}

    def claim(self, hashes: Collection[str]) -> None:
        """Note that the catalog knows some originals now. If those are all new ones, nothing is left to look into."""
        if self.unclaimed().issubset(hashes):
            self.blobs.remove_all(_NEW)

    def drop_unclaimed(self, known: Collection[str]) -> None:
        for hash in self.unclaimed().difference(known):
            self.blobs.remove(key_of(hash))
        self.blobs.remove_all(_NEW)

    def is_whole(self, hash: str) -> bool:
        try:
            return _hash_of(self._unpacked(hash)) == hash
        except OSError:
            return False

    @contextmanager
    def opened(self, hash: str, size: int, label: str, scratch: Path | None = None) -> Iterator[Content]:
        """Lend an original's verified bytes, or for a large one a file with them, which lies in `scratch` if given."""
        damaged = StoreError(
            f"The stored original of {label} is missing or damaged.",
            Remedy("Collect that file again, or delete it"),
            file=label,
        )

        def verified() -> Iterator[bytes]:
            digest = hashlib.sha256()
            try:
                for chunk in self._unpacked(hash):
                    digest.update(chunk)
                    yield chunk
            except OSError:
                raise damaged from None
            if digest.hexdigest() != hash:
                raise damaged

        if size <= IN_MEMORY_BYTES:
            yield b"".join(verified())
            return
        with TemporaryDirectory(prefix="bundlekit-", dir=scratch) as folder:
            with (path := Path(folder, "original")).open("wb") as out:
                out.writelines(verified())
            yield path

    def hand_back(self, key: str, folder: Path) -> None:
        """Move any file of the originals' folder to a local one, as the bytes that were collected."""
        name = key.rpartition("/")[2]
        is_packed = key == key_of(hash := name.removesuffix(".zst")) and self.is_whole(hash)
        with self.blobs.reading(key) as path, (folder / (hash if is_packed else name)).open("wb") as out:
            out.writelines(self._unpacked(hash) if is_packed else _chunks(path))
            out.flush()
            os.fsync(out.fileno())
        self.blobs.remove(key)

    def head(self, hash: str) -> bytes:
        """Return an original's first few megabytes."""
        with self._stream(hash) as stream:
            return bytes(stream.read(IN_MEMORY_BYTES))

    def beginnings(self, hash: str, sizes: Iterable[int]) -> dict[int, str]:
        """Return the hashes of an original's first bytes, for several sizes in one pass."""
        digest, hashes, done = hashlib.sha256(), {}, 0
        with self._stream(hash) as stream:
            for size in sorted(set(sizes)):
                while done < size and (chunk := stream.read(min(_CHUNK, size - done))):
                    digest.update(chunk)
                    done += len(chunk)
                hashes[size] = digest.hexdigest()
        return hashes

    def _packed(self, content: Content) -> Path:
        codec, draft = zstandard.ZstdCompressor(compression_params=_COMPRESSION), self.blobs.draft()
        with draft.open("wb") as out:
            # One frame after another is a Zstandard file like any other.
            for chunk in _chunks(content):
                for start in range(0, len(chunk) or 1, _FRAME):
                    out.write(codec.compress(memoryview(chunk)[start : start + _FRAME]))
        return draft

    @contextmanager
    def _stream(self, hash: str) -> Iterator[pa.NativeFile]:
        with self.blobs.open(key_of(hash)) as file, pa.CompressedInputStream(file, "zstd") as stream:
            yield stream

    def _unpacked(self, hash: str) -> Iterator[bytes]:
        with self._stream(hash) as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk


def _chunks(content: Content) -> Iterator[bytes]:
    if isinstance(content, bytes):
        yield content
        return
    with content.open("rb") as file:
        yield file.read(_CHUNK)
        while chunk := file.read(_CHUNK):
            yield chunk


def _hash_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
