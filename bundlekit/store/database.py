"""The catalog's SQLite file: its tables, its format version, and one connection per transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

from pydantic import ValidationError

from bundlekit.errors import CatalogError, Remedy, StoreError
from bundlekit.store.remedies import CHECK_THE_DISK, repair

FORMAT_VERSION: Final = 2

# `facts` is the part of a record that the journal holds. All of `derived` follows from originals and settings.
_SCHEMA: Final = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    kind TEXT, id INTEGER, datastream INTEGER NOT NULL, name TEXT UNIQUE, record TEXT NOT NULL, facts TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX IF NOT EXISTS records_by_datastream ON records (datastream, kind, id);
CREATE TABLE IF NOT EXISTS derived (
    datastream INTEGER, kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (datastream, kind, key)
);
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, last INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS log (datastream INTEGER NOT NULL, at TEXT, action TEXT, message TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def _opened(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    try:
        # Reading a project that has no data yet leaves no file behind.
        is_there = path.exists() and path.stat().st_size > 0
        with closing(sqlite3.connect(path if create or is_there else ":memory:", 600)) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise StoreError(f"The catalog {path} can't be used: {error}.", CHECK_THE_DISK) from error
    except (sqlite3.Error, ValidationError) as error:
        raise CatalogError(f"The catalog {path} is damaged: {error}.", repair("Rebuild it from the journal")) from error


@contextmanager
def transaction(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Each has its own connection, so threads can share a catalog and a folder can move between calls.

    SQLite keeps its default rollback journal, because WAL fails on the NFS homes that JupyterHub often has.
    """
    with _opened(path, create=create) as database:
        if database.execute("PRAGMA user_version").fetchone()[0] == 0:
            database.executescript(_SCHEMA)
        with database:
            yield database


def version_of(path: Path) -> int:
    """Return a catalog's format version: 0 if it is missing, empty or no database."""
    with _opened(path) as database:
        try:
            version: int = database.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            return 0
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format version {version}, which is newer than the version {FORMAT_VERSION} "
            "that this bundlekit knows.",
            Remedy("Upgrade bundlekit to open it"),
        )
    return version


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Lend the path of a new catalog, which takes the old one's place in one step."""
    draft = path.with_suffix(".new")
    for stale in (draft, _rollback_journal(draft)):
        stale.unlink(missing_ok=True)
    yield draft
    # SQLite would apply the old file's rollback journal to the new one.
    _rollback_journal(path).unlink(missing_ok=True)
    draft.replace(path)


def _rollback_journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")
