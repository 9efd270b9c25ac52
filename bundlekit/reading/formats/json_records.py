"""JSON documents and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bundlekit.errors import Answer, Question, ReadError, Remedy, closest
from bundlekit.reading import limits
from bundlekit.reading.formats.grids import read_grid
from bundlekit.reading.formats.records import flattened, json_text, read_records
from bundlekit.reading.formats.typed_values import Number
from bundlekit.reading.source import Text
from bundlekit.reading.table import Table
from bundlekit.settings.models import ReadSettings

_DECODER = json.JSONDecoder(
    parse_float=Number, parse_int=Number, parse_constant=lambda name: None if name == "NaN" else name, strict=False
)
_USUAL_PLACES = ("data", "results", "records", "rows", "items", "list", "elements", "value", "values")
_HALF_CHARACTER = re.compile(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")
_LINES_NAME = re.compile(r"\.(?:jsonl|ndjson)$", re.IGNORECASE)
_TWO_RECORDS = re.compile(rb"\s*\{.*\}[ \t]*(?:\r\n?|\n)\s*\{")
_NO_RECORDS = ("errors", "warnings", "messages", "links", "_links", "columns", "fields", "totals", "included")


def read_json(text: Text, settings: ReadSettings) -> Table:
    start = next(text.chunks(), b"")
    if _TWO_RECORDS.match(start) or (_LINES_NAME.search(text.source.name) and re.fullmatch(rb"\s*\{.*\}\s*", start)):
        notes = {"format": "jsonl", "records": settings.records}
        return read_records(lambda: _rows_of_lines(text, settings.records), notes, settings.decimal)
    document = _decoded(text.read())
    _check_depth(document)
    if settings.records is None:
        document = _transposed(document) or document
    path = _records_path(document) if settings.records is None else settings.records
    records = _at(document, path)
    notes = {"format": "json", "records": path or None}
    if records and all(isinstance(record, list) for record in records):
        return read_grid(_grid(records, document), settings, notes)
    rows = [_row(record) for record in records]
    return read_records(lambda: rows, notes, settings.decimal)


def _decoded(text: str, first_line: int = 1) -> Any:
    if "\\ud" in text or "\\uD" in text:
        # Half of an emoji, left where a text was shortened, is no character that UTF-8 can hold.
        text = _HALF_CHARACTER.sub(lambda match: "\ufffd" if match[1] else match[0], text)
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise limits.too_deep() from None
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise ReadError(
            f"it is cut off, or no valid JSON: {error.msg.lower()} in line {line}, character {error.colno}."
            " Download it again, or correct that line.",
            line=line,
        ) from None


def _check_depth(document: Any) -> None:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(limits.DEPTH):
        values = (value for node in level for value in (node.values() if isinstance(node, dict) else node))
        level = [value for value in values if type(value) in (dict, list)]
    if level:
        raise limits.too_deep()


def _row(record: Any) -> dict[str, str | None]:
    return flattened(record if isinstance(record, dict) else {"value": record})


def _rows_of_lines(text: Text, path: str | None) -> Iterator[dict[str, str | None]]:
    for number, line in enumerate(_lines(text), 1):
        if line.strip():
            with text.decoding():
                record = _decoded(line.decode(), number)
            yield from map(_row, _at(record, path) if path else [record])


def _lines(text: Text) -> Iterator[bytes]:
    rest = b""
    for chunk in text.chunks():
        lines = (rest + chunk).splitlines(keepends=True)
        rest = lines.pop() if lines else b""
        if len(rest) > limits.ROW_BYTES:
            raise ReadError(f"it has a line of more than {limits.ROW_BYTES >> 20} MB. Export smaller records.")
        yield from (line.rstrip() for line in lines)
    yield rest.rstrip()


def _transposed(document: Any) -> list[dict[str, Any]] | None:
    """Return the records of a document that lists its values by column, in arrays or under row numbers."""
    if not isinstance(document, dict) or not all(isinstance(each, dict | list) for each in document.values()):
        return None
    columns = [
        each if isinstance(each, dict) else {str(at): value for at, value in enumerate(each)}
        for each in document.values()
    ]
    if len(columns) < 2 or any(column.keys() != columns[0].keys() for column in columns):
        return None
    cells = (pair for column in columns for pair in column.items())
    if not all(row.isdecimal() and not isinstance(value, dict | list) for row, value in cells):
        return None
    return [{name: column[row] for name, column in zip(document, columns, strict=True)} for row in columns[0]]


def _arrays(node: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield the arrays of records that no other array holds."""
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{key}.")
        elif isinstance(value, list) and all(isinstance(item, dict | list) for item in value):
            yield prefix + key, value


def _records_path(document: Any) -> str:
    if not isinstance(document, dict):
        return ""
    arrays = dict(_arrays(document))
    usual = [path for path in arrays if path.rpartition(".")[2].lower() in _USUAL_PLACES]
    if not any(arrays.values()) and not usual and (failure := document.get("error") or document.get("errors")):
        raise ReadError(f"it holds an error message in place of data: {json_text(failure)[:200]}. Export it again.")
    inner = next(iter(document.items())) if len(document) == 1 else None
    if inner and isinstance(inner[1], dict) and "id" in inner[1] and not usual:
        return str(inner[0])
    if not arrays or ("id" in document and set(usual) <= {"items"}):
        return ""
    choices = [path for path in arrays if arrays[path] or path in usual] or list(arrays)[:1]
    if len(choices) > 1:
        choices = [path for path in choices if path.rpartition(".")[2].lower() not in _NO_RECORDS] or choices
    if len(choices) > 1 and "data" not in choices:
        raise Question(
            "it holds several lists of records.",
            Remedy("Choose one", "read.records", choices=tuple(choices[:20])),
            answers=tuple(Answer(f"{path} ({len(arrays[path])})", "read.records", path) for path in choices[:20]),
        )
    return "data" if "data" in choices else choices[0]


def _at(document: Any, path: str) -> list[Any]:
    """Return the records at a dotted path. Arrays on the way are gone through."""
    nodes = document if isinstance(document, list) else [document]
    keys = [key for key in re.split(r"[./]", re.sub(r"^\$|\[\*?\]", "", path)) if key]
    for key in [path] if isinstance(document, dict) and path in document else keys:
        holders = [node for node in nodes if isinstance(node, dict)]
        if nodes and not any(key in node for node in holders):
            hint = closest(key, (name for node in holders[:100] for name in node))
            raise ReadError(
                f"it has no {key!r} where the path to its records ({path}) points.{hint}",
                Remedy("Correct the path", "read.records"),
            )
        found = (node[key] for node in holders if node.get(key) is not None)
        nodes = [item for value in found for item in (value if isinstance(value, list) else [value])]
    return nodes


def _grid(records: list[list[Any]], document: Any) -> list[list[str]]:
    """Return arrays of cells as rows. Their header is the first of them, or stands beside them as `columns`."""
    names = document.get("columns") if isinstance(document, dict) else None
    rows = [names, *records] if isinstance(names, list) and all(isinstance(name, str) for name in names) else records
    width = max(map(len, rows))
    limits.check_columns(width)
    if width * len(rows) > limits.SHEET_CELLS:
        raise ReadError(f"its arrays span more than {limits.SHEET_CELLS:,} cells. Export it as CSV.")
    return [[_cell(value) for value in row] + [""] * (width - len(row)) for row in rows]


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json_text(value)
