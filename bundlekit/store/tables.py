"""A datastream's Delta table. Steps write its data files; this module lists and commits them.

Delta Lake is only the commit layer, since its merge casts silently and inserts duplicate keys.
"""

import json
import shutil
import tempfile
import time
import uuid
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Final
from urllib.parse import unquote

import polars as pl

from bundlekit.errors import StoreError
from bundlekit.settings.fields import DATE_TEXT, FieldType
from bundlekit.store.blobs import BlobStore
from bundlekit.store.remedies import CHECK_THE_DISK, repair

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from deltalake.transaction import AddAction

_APPLICATION: Final = "bundlekit"
_CONFIGURATION: Final = {"delta.checkpointInterval": "20"}
"""Opening a table reads every commit since its last checkpoint, and the default allows a hundred."""
_DELTA_TYPES: Final[dict[FieldType, str]] = {
    "text": "string",
    "integer": "long",
    "decimal": "decimal(38,9)",
    "date": "date",
    "timestamp": "timestamp",
    "boolean": "boolean",
    "json": "string",
}


@dataclass(frozen=True)
class DataFile:
    """Rows of one part of a table: a day (YYYYMMDD), or a file that has no date key (file and its id)."""

    key: str
    size: int
    rows: int

    @staticmethod
    def put(blobs: BlobStore, key: str, rows: pl.DataFrame) -> "DataFile":
        return DataFile(key, blobs.put(key, rows, lasting=True), rows.height)

    @staticmethod
    def new_key(folder: str, part: str, number: int) -> str:
        """Name a data file so that sorting by name puts a table's rows in order."""
        return f"{folder}/{part}-{number:06}-{uuid.uuid4().hex[:16]}.parquet"

    @staticmethod
    def successor(key: str) -> str:
        """Name a data file that takes another's place in that order."""
        return f"{key.rpartition('-')[0]}-{uuid.uuid4().hex[:16]}.parquet"

    @staticmethod
    def part_of(key: str) -> str:
        return _name(key).partition("-")[0]


def _name(key: str) -> str:
    return key.rpartition("/")[2]


class Table:
    """One snapshot of a table. Checks and the commit go through the same handle, so a rival commit is noticed."""

    def __init__(self, blobs: BlobStore, stream: int) -> None:
        self.folder = f"tables/{stream}"
        self.location = blobs.location(self.folder)
        self._blobs = blobs

    @cached_property
    def _address(self) -> str:
        """Delta Lake misreads a path with an escape such as %20. It needs only the log, so a link to that will do."""
        if unquote(self.location) == self.location:
            return self.location
        (log := Path(self.location, "_delta_log")).mkdir(parents=True, exist_ok=True)
        stand_in = tempfile.mkdtemp(prefix="bundlekit-")
        weakref.finalize(self, shutil.rmtree, stand_in, ignore_errors=True)
        Path(stand_in, log.name).symlink_to(log, target_is_directory=True)
        return stand_in

    @cached_property
    def _delta(self) -> "DeltaTable | None":
        from deltalake import DeltaTable
        from deltalake.exceptions import TableNotFoundError

        if not self._blobs.is_used(f"{self.folder}/_delta_log"):
            return None
        with self._explained():
            try:
                return DeltaTable(self._address, storage_options=self._blobs.options)
            except TableNotFoundError:
                return None

    @property
    def version(self) -> int:
        return self._delta.version() if self._delta else -1

    @property
    def marker(self) -> int:
        """The number that the last commit by bundlekit carried."""
        with self._explained():
            return (self._delta and self._delta.transaction_version(_APPLICATION)) or 0

    @cached_property
    def keys(self) -> list[str]:
        """The current data files, in the order of their rows."""
        with self._explained():
            uris = self._delta.file_uris() if self._delta else []
        return sorted(f"{self.folder}/{_name(uri.replace(chr(92), '/'))}" for uri in uris)

    def commit(
        self, columns: Mapping[str, FieldType], added: Sequence[DataFile], removed: Sequence[str] | None, marker: int
    ) -> None:
        """Swap data files in one step. With `removed` None, replace all of them and the columns."""
        from deltalake import CommitProperties, Field, Schema, Transaction
        from deltalake.schema import PrimitiveType
        from deltalake.transaction import RemoveAction, create_table_with_add_actions

        kept = set() if removed is None else set(self.keys).difference(removed)
        now = int(time.time() * 1000)
        schema = Schema([Field(name, PrimitiveType(_DELTA_TYPES[kind])) for name, kind in columns.items()])
        additions = [_addition(file, now) for file in added]
        properties = CommitProperties(app_transactions=[Transaction(_APPLICATION, marker)], max_commit_retries=0)
        with self._explained():
            if self._delta is None:
                create_table_with_add_actions(
                    self._address,
                    schema,
                    additions,
                    configuration=_CONFIGURATION,
                    storage_options=self._blobs.options,
                    commit_properties=properties,
                )
            else:
                removals = [RemoveAction(_name(key), True, now) for key in removed or ()]
                mode = "overwrite" if removed is None else "append"
                self._delta.create_write_transaction(
                    [*additions, *removals], mode, schema, commit_properties=properties
                )
        self.keys = sorted([*kept, *(file.key for file in added)])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from deltalake.exceptions import DeltaError

        try:
            yield
        except (DeltaError, OSError) as error:
            raise StoreError(
                f"The table at {self.location} can't be used: {error}.",
                CHECK_THE_DISK,
                repair("Rebuild it if it is damaged"),
            ) from error


def _addition(file: DataFile, now: int) -> "AddAction":
    from deltalake.transaction import AddAction

    part = DataFile.part_of(file.key)
    statistics: dict[str, object] = {"numRecords": file.rows}
    if part.isdigit():
        # Other engines skip a data file by these.
        statistics |= {"minValues": {DATE_TEXT: part}, "maxValues": {DATE_TEXT: part}, "nullCount": {DATE_TEXT: 0}}
    return AddAction(_name(file.key), file.size, {}, now, True, json.dumps(statistics))
