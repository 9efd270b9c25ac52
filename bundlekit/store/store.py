"""The data folder as a whole: one writer at a time, and commits that span the catalog and a table."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from bundlekit.errors import StoreError
from bundlekit.store import format_1
from bundlekit.store.blobs import BlobStore
from bundlekit.store.catalog import Catalog
from bundlekit.store.database import version_of
from bundlekit.store.journal import Journal
from bundlekit.store.rebuilding import complete_journal, rebuild_catalog, verify
from bundlekit.store.records import Pending, StoredFile, StreamState, TableState
from bundlekit.store.storage import blobs_at, check_empty, check_owner, claim
from bundlekit.store.tables import DataFile, Table
from bundlekit.workers.local import reporter


class _Turns(threading.local):
    """The stores that this thread is writing to, whichever `Project` it uses for them."""

    def __init__(self) -> None:
        self.folders: set[Path] = set()


_turns = _Turns()


class Store:
    """The catalog lies in the project's data folder. So does the blobs, unless `storage` names a path or S3 URL."""

    def __init__(self, project: Path, storage: str | None = None) -> None:
        self.folder = project / "data"
        self.catalog_path = self.folder / "catalog.sqlite"
        self.blobs = blobs_at(project, storage) if storage else BlobStore(self.folder)
        self._elsewhere = storage is not None
        self._journal = Journal(self.blobs)

    @cached_property
    def catalog(self) -> Catalog:
        """The catalog, once it is known to be complete and of the current format."""
        with self.explained():
            self._verify()
            if version_of(self.catalog_path) == 1:
                with self._turn():
                    if version_of(self.catalog_path) == 1:
                        format_1.upgrade(self.catalog_path)
        return Catalog(self.catalog_path, self._journal)

    def rebuild_catalog(self) -> None:
        """Replace a catalog that is missing, damaged or old with what the journal says."""
        with self.explained(), self._turn():
            if self._elsewhere:
                check_owner(self.blobs, self.folder.parent)
            rebuild_catalog(self.catalog_path, self._journal)

    def _verify(self) -> None:
        if self._elsewhere and not check_owner(self.blobs, self.folder.parent) and not self.catalog_path.exists():
            check_empty(self.blobs)
        verify(self.catalog_path, self._journal)

    @property
    def is_writing(self) -> bool:
        """Whether this thread has the turn."""
        return self.folder in _turns.folders

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for other threads and processes, and finish what a killed one left. Calls may nest."""
        if self.is_writing:
            yield
            return
        with self.explained(), self._turn():
            self._verify()
            if self._elsewhere:
                claim(self.blobs, self.catalog)
            self.blobs.prepare()
            complete_journal(self.catalog, self._journal)
            try:
                for name in self.catalog.names():
                    self._recover(self.catalog.register(name))
                yield
            finally:
                self.blobs.remove_all("scratch")

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Wait for others who are changing the project file. Long work on the data doesn't hold this up."""
        with self.explained():
            self.folder.mkdir(exist_ok=True)
            with FileLock(self.folder / "settings.lock"):
                yield

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a full disk or a damaged stored file into a message."""
        try:
            yield
        except (OSError, pl.exceptions.ComputeError) as error:
            raise StoreError(
                f"The data in {self.blobs.location('')} can't be read or written: {error}. "
                "Check the disk's space and rights; `bundlekit check --repair` rebuilds what is missing or damaged."
            ) from error

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self.is_writing:
            yield
            return
        self.folder.mkdir(exist_ok=True)
        lock, report = FileLock(self.folder / "lock"), reporter("Waiting for another call to finish")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.5, poll_interval=0.02)
            except Timeout:
                report(0, 1)
        _turns.folders.add(self.folder)
        try:
            yield
        finally:
            _turns.folders.discard(self.folder)
            lock.release()

    def state(self, name: str) -> StreamState | None:
        """Return a datastream's state once no commit is under way, or None if it has never held a file."""
        state = self.catalog.state(name)
        if state and state.pending:
            with self.writing():
                state = self.catalog.register(name)
                self._recover(state)
        return state

    def table(self, state: StreamState) -> Table:
        return Table(self.blobs, state.id)

    def drop_if_unreadable(self, state: StreamState) -> None:
        table = self.table(state)
        try:
            _ = table.keys
        except StoreError:
            self.blobs.remove_all(table.folder)

    def commit(
        self,
        state: StreamState,
        table: Table,
        after: TableState,
        added: Sequence[DataFile],
        removed: Sequence[str] | None,
        files: list[StoredFile],
        log: tuple[str, str],
    ) -> None:
        """Change a table and its files' records as one.

        The catalog first notes what it will say. The table's commit carries a marker, from which `_recover` can
        tell after a kill at any moment whether that note has come true.
        """
        state.pending = Pending(table=after, files=files, action=log[0], message=log[1])
        self.catalog.save(state)
        table.commit(after.columns, added, removed, after.marker)
        self._conclude(state, committed=True)

    def _recover(self, state: StreamState) -> None:
        if state.pending:
            self._conclude(state, committed=self.table(state).marker == state.pending.table.marker)

    def _conclude(self, state: StreamState, *, committed: bool) -> None:
        pending, state.pending = state.pending, None
        if pending and committed:
            state.table = pending.table
            self.catalog.save(state, pending.files, log=(pending.action, pending.message))
        else:
            self.catalog.save(state)
