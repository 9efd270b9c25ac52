"""The catalog of datastreams, files and what was done to them."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from bundlekit.store.database import transaction
from bundlekit.store.journal import Entry, Fact, History, Journal, Kind, LogLine
from bundlekit.store.records import Record, StoredFile, StreamState


@lru_cache(maxsize=20_000)
def _parsed(record: str) -> StoredFile:
    """A call lists a datastream's files several times, and few of them change in between."""
    return StoredFile.model_validate_json(record)


class Catalog:
    """Each change of a fact also goes to the journal, right after SQLite has committed it."""

    def __init__(self, path: Path, journal: Journal | None = None) -> None:
        self.path, self._journal = path, journal

    def damage(self) -> list[str]:
        return [text for text in self._column("PRAGMA integrity_check(5)") if text != "ok"]

    def names(self) -> list[str]:
        return self._column("SELECT name FROM records WHERE kind = 'datastream' ORDER BY id")

    def state(self, name: str) -> StreamState | None:
        found = self._column("SELECT record FROM records WHERE name = ?", name)
        return StreamState.model_validate_json(found[0]) if found else None

    def register(self, name: str, number: int | None = None) -> StreamState:
        """Return a datastream's state, giving it a stable number if it has none: the given one, or the next."""
        if state := self.state(name):
            return state
        self.save(state := StreamState(id=number or self._last("datastream") + 1, name=name))
        return state

    def rename(self, old: str, new: str) -> None:
        if state := self.state(old):
            self.save(state.model_copy(update={"name": new}))

    def forget(self, stream: int) -> None:
        with self._changing() as (database, entry):
            for table in ("records", "derived", "log"):
                database.execute(f"DELETE FROM {table} WHERE datastream = ?", [stream])
            entry.facts.append(Fact(kind="datastream", id=stream, datastream=stream, values=None))

    def files(self, name: str) -> list[StoredFile]:
        query = f"SELECT record FROM records WHERE datastream = {_ID} AND kind = 'file' ORDER BY id"
        return [_parsed(record).model_copy() for record in self._column(query, name)]

    def notes(self, file: int) -> str | None:
        return next(iter(self._column("SELECT value FROM derived WHERE kind = 'notes' AND key = ?", str(file))), None)

    def next_file_id(self) -> int:
        return self._last("file") + 1

    @property
    def last_entry(self) -> int:
        """The number of the journal's entry for the last change."""
        return self._last("entry")

    def log(self, name: str) -> list[tuple[datetime, str, str]]:
        with transaction(self.path) as database:
            lines = database.execute(f"SELECT at, action, message FROM log WHERE datastream = {_ID}", [name])
            return [(datetime.fromisoformat(at), action, message) for at, action, message in lines]

    def save(
        self,
        state: StreamState,
        files: Iterable[StoredFile] = (),
        notes: Mapping[int, str] | None = None,
        log: tuple[str, str] | None = None,
    ) -> None:
        """Store a datastream's state, some of its files and a line of its log, all or nothing."""
        before = self.state(state.name)
        with self._changing() as (database, entry):
            for record in (state, *files):
                entry.facts += _put(database, state.id, record)
            database.executemany(
                "REPLACE INTO derived VALUES (?, 'notes', ?, ?)",
                [(state.id, str(file), text) for file, text in (notes or {}).items()],
            )
            entry.log += [(state.id, datetime.now(UTC).isoformat(), *log)] if log else []
        if self._journal and state.connector_state != (before.connector_state if before else {}):
            self._journal.write_connector_state(state.id, json.dumps(state.connector_state))

    def fill(self, records: Iterable[tuple[int, Record]], log: Iterable[LogLine], last: Mapping[str, int]) -> None:
        """Fill an empty catalog with records, each after its datastream's id. `last` gives the counters."""
        with transaction(self.path, create=True) as database:
            for stream, record in records:
                _put(database, stream, record)
            database.executemany("INSERT INTO log VALUES (?, ?, ?, ?)", log)
            for name, number in last.items():
                _count(database, name, number)

    def history(self) -> History:
        """Return all facts, as the journal should have them."""
        with transaction(self.path) as database:
            facts = [
                Fact(kind=kind, id=id, datastream=stream, values=json.loads(values))
                for kind, id, stream, values in database.execute("SELECT kind, id, datastream, facts FROM records")
            ]
            history = History()
            history.add(Entry(facts=facts, log=database.execute("SELECT * FROM log").fetchall()))
            return history

    @contextmanager
    def _changing(self) -> Iterator[tuple[sqlite3.Connection, Entry]]:
        entry, number = Entry(), self.last_entry + 1
        with transaction(self.path, create=True) as database:
            yield database, entry
            database.executemany("INSERT INTO log VALUES (?, ?, ?, ?)", entry.log)
            if not (entry.facts or entry.log):
                return
            _count(database, "entry", number)
        if self._journal:
            self._journal.write(number, entry)

    def _last(self, counter: str) -> int:
        return int(next(iter(self._column("SELECT last FROM counters WHERE name = ?", counter)), 0))

    def _column(self, query: str, *values: object) -> list[str]:
        with transaction(self.path) as database:
            return [value for (value,) in database.execute(query, values)]


_ID = "(SELECT id FROM records WHERE name = ?)"


def _put(database: sqlite3.Connection, stream: int, record: Record) -> list[Fact]:
    """Store a record, and return its facts if they are new."""
    kind: Kind = record.KIND
    facts, name = record.facts(), record.name if isinstance(record, StreamState) else None
    known = database.execute("SELECT facts FROM records WHERE kind = ? AND id = ?", [kind, record.id]).fetchone()
    row = [kind, record.id, stream, name, record.model_dump_json(exclude_defaults=True), facts]
    database.execute("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", row)
    if not known:
        _count(database, kind, record.id)
    return [] if known == (facts,) else [Fact(kind=kind, id=record.id, datastream=stream, values=json.loads(facts))]


def _count(database: sqlite3.Connection, counter: str, number: int) -> None:
    """Counters never go back, so that no id is given twice."""
    query = "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET last = max(last, excluded.last)"
    database.execute(query, [counter, number])
