"""Nested records, from JSON, XML or Parquet, as rows with dotted columns."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import pyarrow as pa

from bundlekit.reading import limits
from bundlekit.reading.cells import batch_of
from bundlekit.reading.formats.typed_values import Number, StoredValues
from bundlekit.reading.shape import column_names
from bundlekit.reading.table import Table
from bundlekit.values.numbers import Mark

Record = Mapping[str, Any]
"""Values by name: text, a Number, a boolean, None, or a list or dict of these."""

_BATCH_CELLS = 300_000
_quoted = json.JSONEncoder(ensure_ascii=False).encode


class _Array(str):
    """An array as JSON text, whose commas are no decimal marks."""

    __slots__ = ()


def json_text(value: Any, depth: int = 0) -> str:
    """Return a value as JSON in which numbers keep their digits."""
    if depth > limits.DEPTH:
        raise limits.too_deep()
    if isinstance(value, Number):
        return value
    if isinstance(value, list):
        return f"[{','.join(json_text(item, depth + 1) for item in value)}]"
    if isinstance(value, dict):
        pairs = (f"{_quoted(key)}:{json_text(item, depth + 1)}" for key, item in value.items())
        return f"{{{','.join(pairs)}}}"
    return _quoted(value)


def flattened(record: Record, prefix: str = "", depth: int = 1) -> dict[str, str | None]:
    """Return a record's values by their dotted paths."""
    if depth > limits.DEPTH:
        raise limits.too_deep()
    row: dict[str, str | None] = {}
    for key, value in record.items():
        if value is None or isinstance(value, str):
            cells = {prefix + key: value}
        elif isinstance(value, dict):
            cells = flattened(value, f"{prefix}{key}.", depth + 1) or {prefix + key: None}
        elif isinstance(value, list):
            cells = {prefix + key: _Array(json_text(value, depth))}
        else:
            cells = {prefix + key: "true" if value else "false"}
        for path, text_or_none in cells.items():
            # The key "a.b" and the b within a have one path, and neither may be lost.
            while path in row:
                path += " "
            row[path] = text_or_none
    return row


def read_records(
    rows: Callable[[], Iterable[dict[str, str | None]]], notes: dict[str, Any], decimal: Mark | None
) -> Table:
    """Return flattened records as a table. They are asked for twice, since any of them may add a column."""
    stored: dict[str, StoredValues] = {}
    valued: set[str] = set()
    for part in _parts(rows(), 2000):
        paths = dict.fromkeys(path for row in part for path in row)
        limits.check_columns(len(stored.keys() | paths))
        for path in paths:
            cells = [row[path] for row in part if row.get(path) is not None]
            stored.setdefault(path, StoredValues(decimal)).see(cells)
            valued.update([path] if cells else [])
    # An object that is null in one record is no column beside the dotted ones that it has in another.
    parents = {path[:at] for path in stored for at, character in enumerate(path) if character == "."}
    stored = {path: values for path, values in stored.items() if path in valued or path not in parents}
    typed = {at: values.marks for at, values in enumerate(stored.values()) if values.any}

    def batches() -> Iterator[pa.RecordBatch]:
        first = 1
        for part in _parts(rows() if stored else (), _BATCH_CELLS // max(len(stored), 1)):
            columns = (values.respelled([row.get(path) for row in part]) for path, values in stored.items())
            yield batch_of(range(first, first + len(part)), columns)
            first += len(part)

    return Table(column_names(list(stored)), batches(), notes, typed)


def _parts(rows: Iterable[dict[str, str | None]], size: int) -> Iterator[list[dict[str, str | None]]]:
    remaining = iter(rows)
    while part := list(islice(remaining, size)):
        yield part
