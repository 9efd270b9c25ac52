"""Records from a service or database as a JSON Lines file, with every digit of their numbers."""

from collections.abc import Iterable, Mapping
from datetime import date, time
from decimal import Decimal
from json.encoder import encode_basestring_ascii as _text
from math import isfinite
from pathlib import Path
from typing import Any

Record = dict[str, Any]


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


def _json(value: Any) -> str:
    # json.dumps can write a Decimal only as a float or as text, and text such as "1.234" is an ambiguous number.
    match value:
        case str():
            return _text(value)
        case None:
            return "null"
        case int():
            return str(value).lower()
        case Decimal() | float() if isfinite(value):
            return format(Decimal(str(value)), "f")
        case dict():
            return "{" + ",".join([f"{_text(str(key))}:{_json(item)}" for key, item in value.items()]) + "}"
        case list():
            return "[" + ",".join(map(_json, value)) + "]"
        case date() | time():
            return f'"{value.isoformat()}"'
        case bytes() | memoryview():
            return f'"{value.hex()}"'
    return _text(str(value))
