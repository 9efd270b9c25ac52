"""Nested records, from JSON, XML or Parquet, as rows with dotted columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from bundlekit.reading import limits
from bundlekit.reading.cells import batch_of
from bundlekit.reading.formats.spool import Spool
from bundlekit.reading.formats.typed_values import StoredValues
from bundlekit.reading.shape import column_names
from bundlekit.reading.table import TextTable
from bundlekit.values.json_text import Number, TooDeep, digits_of, json_text
from bundlekit.values.numbers import Mark

Record = Mapping[str, Any]
"""Values by name: text, a Number, an int or Decimal, a boolean, None, or a list or dict of these."""

_BATCH_CELLS = 300_000
_MOST_ROWS = 10_000


class _Array(str):
    """An array as JSON text, whose commas are no decimal marks."""

    __slots__ = ()


def nested_text(value: Any, depth: int = 0) -> str:
    """Return an array or object as the JSON text of one cell."""
    try:
        return json_text(value, depth)
    except TooDeep:
        raise limits.too_deep() from None


def flattened(record: Record, prefix: str = "", depth: int = 1) -> dict[str, str | None]:
    """Return a record's values by their dotted paths."""
    row: dict[str, str | None] = {}
    _flatten(record, prefix, depth, row)
    return row


def _flatten(record: Record, prefix: str, depth: int, row: dict[str, str | None]) -> None:
    if depth > limits.DEPTH:
        raise limits.too_deep()
    for key, value in record.items():
        if value is None or isinstance(value, str):
            text = value
        elif type(value) is int:
            text = Number(value)
        elif type(value) is Decimal:
            text = Number(digits_of(value))
        elif isinstance(value, dict):
            if value:
                _flatten(value, f"{prefix}{key}.", depth + 1, row)
                continue
            text = None
        elif isinstance(value, list):
            text = _Array(nested_text(value, depth))
        else:
            text = "true" if value else "false"
        # The key "a.b" and the b within a have one path, and neither may be lost.
        path = prefix + key
        while path in row:
            path += " "
        row[path] = text


def read_records(
    rows: Callable[[], Iterable[dict[str, str | None]]], notes: dict[str, Any], decimal: Mark | None
) -> TextTable:
    """Return flattened records as a table. The last may still add a column, so they wait in a temporary file."""
    stored: dict[str, StoredValues] = {}
    valued: set[str] = set()
    spool, remaining = Spool(), iter(rows())
    while part := list(islice(remaining, min(_BATCH_CELLS // len(stored), _MOST_ROWS) if stored else 2000)):
        paths = dict.fromkeys(chain.from_iterable(part))
        limits.check_columns(len(stored.keys() | paths))
        columns = {path: [row.get(path) for row in part] for path in paths}
        for path, cells in columns.items():
            filled = [text for text in cells if text is not None]
            stored.setdefault(path, StoredValues(decimal)).see(filled)
            valued.update([path] if filled else [])
        spool.add(len(part), columns)
    # An object that is null in one record is no column beside the dotted ones that it has in another.
    parents = {path[:at] for path in stored for at, character in enumerate(path) if character == "."}
    stored = {path: values for path, values in stored.items() if path in valued or path not in parents}
    typed = {at: values.marks for at, values in enumerate(stored.values()) if values.any}
    with_comma = {path for path, values in stored.items() if values.marks == (",",)}

    def batches() -> Iterator[pa.RecordBatch]:
        first, size = 1, _BATCH_CELLS // max(len(stored), 1)
        for height, columns in spool.parts(with_comma) if stored else ():
            for start in range(0, height, size):
                count = min(size, height - start)
                cells = (columns[path][start : start + count] if path in columns else [None] * count for path in stored)
                yield batch_of(range(first, first + count), cells)
                first += count

    return TextTable(column_names(list(stored)), batches(), notes, typed)
