"""The SQLite catalog of datastreams, files and what was done to them."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Final

from pydantic import ValidationError

from bundlekit.errors import StoreError
from bundlekit.store.records import StoredFile, StreamState

FORMAT_VERSION: Final = 1

_SCHEMA: Final = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS datastreams (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE NOT NULL, state TEXT);
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, datastream INTEGER NOT NULL, record TEXT NOT NULL, notes TEXT
);
CREATE INDEX IF NOT EXISTS files_by_datastream ON files (datastream);
CREATE TABLE IF NOT EXISTS log (datastream INTEGER NOT NULL, at TEXT, action TEXT, message TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@lru_cache(maxsize=20_000)
def _parsed(record: str) -> StoredFile:
    """A call lists a datastream's files several times, and few of them change in between."""
    return StoredFile.model_validate_json(record)


class Catalog:
    """Each call has its own connection, so threads can share a catalog and a folder can move between calls.

    The journal is SQLite's default rollback journal, because WAL fails on the NFS homes that JupyterHub often has.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def _connection(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            # Reading a project that has no data yet leaves no file behind.
            with closing(sqlite3.connect(self.path if create or self.path.exists() else ":memory:", 600)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise StoreError(
                        f"{self.path} has format version {version}, which is newer than the version {FORMAT_VERSION} "
                        "that this bundlekit knows. Upgrade bundlekit to open it."
                    )
                if version == 0:
                    database.executescript(_SCHEMA)
                with database:
                    yield database
        except (sqlite3.Error, ValidationError) as error:
            raise StoreError(
                f"The catalog {self.path} can't be used: {error}. Check the disk's space and rights; "
                "if the file is damaged, put back a copy of it."
            ) from error

    def damage(self) -> list[str]:
        with self._connection() as database:
            return [text for (text,) in database.execute("PRAGMA integrity_check(5)") if text != "ok"]

    def names(self) -> list[str]:
        with self._connection() as database:
            return [name for (name,) in database.execute("SELECT name FROM datastreams ORDER BY id")]

    def state(self, name: str) -> StreamState | None:
        with self._connection() as database:
            found = database.execute("SELECT state FROM datastreams WHERE name = ?", [name]).fetchone()
            return StreamState.model_validate_json(found[0]) if found else None

    def register(self, name: str, number: int | None = None) -> StreamState:
        """Return a datastream's state, giving it a stable number if it has none: the given one, or the next."""
        if state := self.state(name):
            return state
        with self._connection(create=True) as database:
            query = "INSERT INTO datastreams (id, name) VALUES (?, ?) RETURNING id"
            state = StreamState(id=database.execute(query, [number, name]).fetchone()[0])
            database.execute("UPDATE datastreams SET state = ? WHERE id = ?", [state.model_dump_json(), state.id])
        return state

    def rename(self, old: str, new: str) -> None:
        with self._connection() as database:
            database.execute("UPDATE datastreams SET name = ? WHERE name = ?", [new, old])

    def forget(self, stream: int) -> None:
        with self._connection() as database:
            database.execute("DELETE FROM files WHERE datastream = ?", [stream])
            database.execute("DELETE FROM log WHERE datastream = ?", [stream])
            database.execute("DELETE FROM datastreams WHERE id = ?", [stream])

    def files(self, name: str) -> list[StoredFile]:
        query = "SELECT record FROM files JOIN datastreams d ON d.id = datastream WHERE d.name = ? ORDER BY files.id"
        with self._connection() as database:
            return [_parsed(record).model_copy() for (record,) in database.execute(query, [name])]

    def notes(self, file: int) -> str | None:
        with self._connection() as database:
            notes: str | None = database.execute("SELECT notes FROM files WHERE id = ?", [file]).fetchone()[0]
            return notes

    def next_file_id(self) -> int:
        with self._connection() as database:
            last = database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'files'").fetchone()
            return int(last[0]) + 1 if last else 1

    def log(self, name: str) -> list[tuple[datetime, str, str]]:
        query = (
            "SELECT at, action, message FROM log JOIN datastreams ON id = datastream WHERE name = ? ORDER BY log.rowid"
        )
        with self._connection() as database:
            return [(datetime.fromisoformat(at), verb, text) for at, verb, text in database.execute(query, [name])]

    def save(
        self,
        state: StreamState,
        files: Iterable[StoredFile] = (),
        notes: Mapping[int, str] | None = None,
        log: tuple[str, str] | None = None,
    ) -> None:
        """Store a datastream's state, some of its files and a line of its log, all or nothing."""
        with self._connection(create=True) as database:
            database.execute("UPDATE datastreams SET state = ? WHERE id = ?", [state.model_dump_json(), state.id])
            database.executemany(
                "INSERT INTO files (id, datastream, record) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET record = excluded.record",
                [(file.id, state.id, file.model_dump_json(exclude_defaults=True)) for file in files],
            )
            database.executemany(
                "UPDATE files SET notes = ? WHERE id = ?", [(text, file) for file, text in (notes or {}).items()]
            )
            if log:
                database.execute("INSERT INTO log VALUES (?, ?, ?, ?)", [state.id, datetime.now(UTC).isoformat(), *log])
