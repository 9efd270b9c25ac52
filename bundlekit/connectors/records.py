"""Records from a service or database as a JSON Lines file, with every digit of their numbers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bundlekit.values.json_text import JsonWriter

Record = dict[str, Any]

_json = JsonWriter(ascii_only=True).write


def flattened(record: Mapping[str, Any], prefix: str = "") -> Record:
    """Give nested values dotted names, such as `fee_amount.value`."""
    flat: Record = {}
    for key, value in record.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def write_records(records: Iterable[Record], path: Path) -> None:
    """Write a record to a line. Arrays and objects become JSON text, so that each is one cell."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        for record in records:
            cells = {key: _json(value) if isinstance(value, dict | list) else value for key, value in record.items()}
            file.write(_json(cells) + "\n")
        if not file.tell():
            file.write("[]\n")
