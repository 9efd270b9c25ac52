"""Upgrades a store that release 0.1.0 wrote. Until the last step, which is one rename, the old store stays whole."""

import json
from pathlib import Path

from bundlekit.store.catalog import Catalog
from bundlekit.store.database import replacing, transaction
from bundlekit.store.records import Record, StoredFile, StreamState


def upgrade(path: Path) -> None:
    with transaction(path) as old:
        streams = old.execute("SELECT id, name, state FROM datastreams").fetchall()
        files = old.execute("SELECT id, datastream, record, notes FROM files").fetchall()
        log, last = old.execute("SELECT * FROM log").fetchall(), dict(old.execute("SELECT * FROM sqlite_sequence"))
    states = {id: StreamState.model_validate(json.loads(state) | {"name": name}) for id, name, state in streams}
    records: list[tuple[int, Record]] = [*states.items()]
    records += [(stream, StoredFile.model_validate_json(record)) for _, stream, record, _ in files]
    with replacing(path) as draft:
        catalog = Catalog(draft)
        catalog.fill(records, log, {"datastream": last.get("datastreams", 0), "file": last.get("files", 0), "entry": 1})
        for state in states.values():
            catalog.save(state, notes={id: notes for id, stream, _, notes in files if stream == state.id and notes})
