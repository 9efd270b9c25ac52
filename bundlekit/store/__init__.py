"""The project's data folder. Only this package knows SQL and the layout."""

from bundlekit.store.blobs import BlobStore, write_atomically
from bundlekit.store.records import (
    Copy,
    Day,
    DayIndex,
    Fetched,
    Inspection,
    Origin,
    Share,
    Status,
    StoredFile,
    StreamState,
    TableState,
)
from bundlekit.store.store import Store
from bundlekit.store.tables import DataFile, Table

__all__ = [
    "BlobStore",
    "Copy",
    "DataFile",
    "Day",
    "DayIndex",
    "Fetched",
    "Inspection",
    "Origin",
    "Share",
    "Status",
    "Store",
    "StoredFile",
    "StreamState",
    "Table",
    "TableState",
    "write_atomically",
]
