"""The store's files, each under a key: originals by hash, Parquet copies, row errors, tables and scratch."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Final, Literal

import polars as pl

Area = Literal["copies", "errors", "scratch"]

AREAS: Final = ("originals", "copies", "errors", "scratch", "tables")
_CHUNK: Final = 4 << 20


def write_atomically(path: Path, data: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the process ends."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _hash_of(file: BufferedIOBase) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class BlobStore:
    """Holds no open handle, so the steps of a job can carry it to other threads and processes."""

    root: Path

    def prepare(self) -> None:
        """Make the folders, and drop the scratch files of earlier calls."""
        self.remove_all("scratch")
        for area in AREAS:
            (self.root / area).mkdir(parents=True, exist_ok=True)

    @staticmethod
    def new_key(area: Area) -> str:
        return f"{area}/{uuid.uuid4().hex}.parquet"

    @staticmethod
    def original(hash: str) -> str:
        return f"originals/{hash}"

    def location(self, key: str) -> str:
        return str(self.root / key)

    @property
    def options(self) -> dict[str, str] | None:
        """What Polars and Delta Lake need to reach a location."""
        return None

    def exists(self, key: str) -> bool:
        return (self.root / key).exists()

    def is_used(self, folder: str) -> bool:
        return any((self.root / folder).glob("*"))

    def size(self, key: str) -> int:
        return (self.root / key).stat().st_size

    def keys(self, folder: str) -> list[str]:
        _, _, names = next(os.walk(self.root / folder), ("", [], []))
        return sorted(f"{folder}/{name}" for name in names)

    def remove(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)

    def remove_all(self, folder: str) -> None:
        shutil.rmtree(self.root / folder, ignore_errors=True)

    def open(self, key: str) -> BufferedIOBase:
        return (self.root / key).open("rb")

    def read(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def write(self, key: str, data: bytes) -> None:
        """Store a small file, wholly or not at all."""
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.root / key, data)

    def hash(self, key: str) -> str:
        with self.open(key) as file:
            return _hash_of(file)

    def beginnings(self, key: str, sizes: Iterable[int]) -> dict[int, str]:
        """Return the hashes of a file's first bytes, for several sizes in one pass."""
        digest, hashes = hashlib.sha256(), {}
        with self.open(key) as file:
            for size in sorted(set(sizes)):
                while chunk := file.read(min(_CHUNK, size - file.tell())):
                    digest.update(chunk)
                hashes[size] = digest.hexdigest()
        return hashes

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """Lend a stored file as a local path."""
        yield self.root / key

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        """Lend a local path whose content is stored under the key afterwards."""
        yield self.root / key

    def draft(self) -> Path:
        """Return a local path for a file or folder that lasts until the call ends."""
        return self.root / "scratch" / uuid.uuid4().hex

    def keep_bytes(self, data: bytes) -> str:
        """Store an original and return its hash."""
        hash = hashlib.sha256(data).hexdigest()
        # Collecting a file again mends its original if that was damaged.
        if not self.exists(self.original(hash)) or self.hash(self.original(hash)) != hash:
            draft = self.draft()
            draft.write_bytes(data)
            self._adopt(draft, hash)
        return hash

    def keep_draft(self, draft: Path) -> str:
        """Move a draft among the originals and return its hash."""
        with draft.open("rb") as file, ThreadPoolExecutor(1) as disk:
            flushed = disk.submit(_flush, draft)
            hash = _hash_of(file)
            flushed.result()
        self._adopt(draft, hash)
        return hash

    def _adopt(self, draft: Path, hash: str) -> None:
        _flush(draft)
        draft.replace(self.root / self.original(hash))

    def put(self, key: str, rows: pl.DataFrame, *, lasting: bool = False, group_rows: int | None = None) -> int:
        """Write rows as Parquet and return the size. Lasting rows are packed tighter and survive a power cut.

        With `group_rows`, a scan with a filter can skip groups of that many rows.
        """
        with self.writing(key) as path:
            rows.write_parquet(
                path,
                compression="snappy" if lasting else "lz4",
                statistics=lasting or bool(group_rows),
                row_group_size=group_rows,
                mkdir=True,
            )
            if lasting:
                _flush(path)
            return path.stat().st_size

    def scan(self, keys: Sequence[str]) -> pl.LazyFrame:
        # A project's path may hold * or [1] or a=b, which mean nothing here.
        locations = [self.location(key) for key in keys]
        return pl.scan_parquet(
            locations, glob=False, hive_partitioning=False, storage_options=self.options, credential_provider=None
        )


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
