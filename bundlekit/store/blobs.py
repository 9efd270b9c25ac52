"""The store's files, each under a key such as `tables/1/...`, in a local folder."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Final

import polars as pl

AREAS: Final = ("originals", "rows", "scratch", "tables")


def rows_folder(datastream: int) -> str:
    """Name the folder of all that is derived from a datastream's originals, other than its table."""
    return f"rows/{datastream}"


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


@dataclass(frozen=True)
class BlobStore:
    """Holds no open handle, so the steps of a job can carry it to other threads and processes."""

    root: Path

    def prepare(self) -> None:
        for area in AREAS:
            (self.root / area).mkdir(parents=True, exist_ok=True)

    @staticmethod
    def new_key(folder: str) -> str:
        return f"{folder}/{uuid.uuid4().hex}.parquet"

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

    def write(self, key: str, data: bytes, *, durable: bool = True) -> None:
        """Store a small file. A durable one is stored wholly or not at all, and survives a power cut."""
        with self.writing(key) as path:
            write_atomically(path, data) if durable else path.write_bytes(data)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """Lend a stored file as a local path."""
        yield self.root / key

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        """Lend a local path whose content is stored under the key afterwards."""
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        yield self.root / key

    def draft(self) -> Path:
        """Return a local path for a file or folder that lasts until the call ends."""
        return self.root / "scratch" / uuid.uuid4().hex

    def adopt(self, draft: Path, key: str) -> None:
        """Move a draft to its key in one step, once it would survive a power cut."""
        _flush(draft)
        draft.replace(self.root / key)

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
