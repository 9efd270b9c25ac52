"""The one reader behind `bk.read` and `collect`."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Final

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from bundlekit.errors import Remedy, UsageError, closest
from bundlekit.reading.cells import schema_of
from bundlekit.reading.doubts import encoding_question, total_question
from bundlekit.reading.formats.delimited import read_delimited
from bundlekit.reading.formats.json_records import read_json
from bundlekit.reading.formats.parquet import is_table, read_parquet, write_table
from bundlekit.reading.formats.unreadable import refuse_unreadable
from bundlekit.reading.formats.workbooks import read_workbook
from bundlekit.reading.formats.xml_records import read_xml
from bundlekit.reading.inference.evidence import FileEvidence
from bundlekit.reading.layout.titles import range_in_title
from bundlekit.reading.shape import Notes, Shape
from bundlekit.reading.source import Source, Text, named, unpacked
from bundlekit.reading.table import TextTable
from bundlekit.settings.models import ReadSettings
from bundlekit.values.frames import ROW

if TYPE_CHECKING:
    import pandas as pd

_OFX = re.compile(r"(?i)OFXHEADER\s*:|(?:<[?!][^>]*>\s*)*<OFX[\s>]")
# Banks put headers of their own before the first tag. After a quote, the tags are a cell of a table.
_MT940 = re.compile(r'(?s)(?:[^"]*?(?:[\r\n\x01]|\{4:))?:20:.*?[\r\n]:(?:25|28C?|60[FM]?|61):')
_XML = re.compile(r"<(?:[?!]|[\w:.-]+(?:\s+[\w:.-]+\s*=|\s*/>|\s*>\s*(?:<|$)))")
_JSON = re.compile(r'\{\s*(?:["\'}]|$)|\[\s*(?:[{\["\]]|$|[-0-9.]+\s*(?:,|\]\s*$))')
_JSON_NAME = re.compile(r"\.(?:json|jsonl|ndjson)$", re.IGNORECASE)


@dataclass(frozen=True)
class _Format:
    fits: Callable[[Source, str], object]
    """Whether a file, whose text starts with this, is in the format."""
    read: Callable[[Text, ReadSettings], TextTable]
    binary: bool = False


def _imported_on_use(module: str) -> Callable[[Text, ReadSettings], TextTable]:
    """Return a format's `read` function, without making every start wait for its library."""
    return lambda text, settings: import_module(f"bundlekit.reading.formats.{module}").read(text, settings)


_FORMATS: Final = (
    _Format(
        lambda source, _: source.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")),
        lambda text, settings: read_workbook(text.source, settings),
        binary=True,
    ),
    _Format(
        lambda source, _: source.head.startswith(b"PAR1") and not source.head[4:5].isalnum(),
        lambda text, _: read_parquet(text.source),
        binary=True,
    ),
    _Format(lambda _, start: _OFX.match(start), _imported_on_use("ofx")),
    _Format(lambda _, start: _XML.match(start), read_xml),
    _Format(lambda _, start: _JSON.match(start), read_json),
    _Format(lambda _, start: ":20:" in start and _MT940.match(start), _imported_on_use("mt940")),
    _Format(lambda source, start: _JSON_NAME.search(source.name) and start.startswith(("{", "[", "/", "`")), read_json),
    _Format(lambda *_: True, read_delimited),
)
"""The first format that fits a file reads it."""


def read_file(
    source: Path | bytes, name: str, settings: ReadSettings, take: Callable[[pa.Table], None]
) -> tuple[Shape, Notes]:
    """Stream a file's data rows to `take`, as tables of ROW and the text columns c0 to cN.

    The format comes from the content. `name` is for messages, and for the dates that it may state.
    """
    with named(name):
        text = Text(unpacked(Source.of(source, name)), settings)
        table = _table_in(text, settings)
    evidence = FileEvidence(table.columns, table.typed)
    batches = iter(table.batches)
    while True:
        with named(name):
            batch = next(batches, None)
        if batch is None:
            break
        evidence.see(batch.columns[1:])
        take(pa.Table.from_batches([batch]))
    title = table.notes.get("title", "")
    shape = evidence.shape(name, title, table.notes.get("separator"))
    return shape, Notes(
        **table.notes, encodings=tuple(text.alternatives), title_range=range_in_title(title, shape.order)
    )


def _table_in(text: Text, settings: ReadSettings) -> TextTable:
    source, start = text.source, text.start().lstrip()
    found = next(each for each in _FORMATS if each.fits(source, start))
    if not found.binary:
        refuse_unreadable(source.head, start)
    return found.read(text, settings)


def read(path: Any, *, totals: Collection[int] | None = None, **read_settings: Any) -> "pd.DataFrame":
    """Return the data rows of a file, as text.

    The keywords are those of a datastream's `read` section. The frame's `attrs` list the lines that were left out, and
    say how a grand total compares with the rows. If some rows may or may not be totals, it raises a `Question`:
    `totals` then lists the numbers of those that are, which may be none.
    """
    import pandas as pd

    settings = _settings(read_settings)
    tables: list[pa.Table] = []
    if is_table(path):
        with TemporaryDirectory() as folder:
            write_table(path, stored := Path(folder, "table"))
            shape, notes = read_file(stored, "the table", settings, tables.append)
    elif isinstance(path, str | os.PathLike):
        shape, notes = read_file(Path(path).expanduser(), Path(path).name, settings, tables.append)
    else:
        raise UsageError(f"read() takes the path of a file, or a table, but got {type(path).__name__}.")
    rows = pa.concat_tables(tables or [schema_of(len(shape.columns)).empty_table()])
    _raise_doubts(notes, "the table" if is_table(path) else Path(path).name, totals)
    if totals:
        rows = rows.filter(~pc.field(ROW).isin(list(totals)))
    frame: pd.DataFrame = rows.remove_column(0).rename_columns(shape.columns).to_pandas(types_mapper=pd.ArrowDtype)
    frame.attrs.update(notes.model_dump(mode="json").items())
    return frame


def _raise_doubts(notes: Notes, name: str, totals: Collection[int] | None) -> None:
    if notes.encodings:
        raise encoding_question(notes.encodings, name)
    if notes.doubts and totals is None:
        doubtful = sorted(row for doubt in notes.doubts for row in doubt.rows)
        raise total_question(notes.doubts[0], name).amended(
            "",
            Remedy("Leave totals out", call="read", arguments=(name,), keywords={"totals": doubtful[:50]}),
            Remedy("Or keep all rows", call="read", arguments=(name,), keywords={"totals": []}),
            rows=doubtful,
        )


def _settings(given: dict[str, Any]) -> ReadSettings:
    try:
        return ReadSettings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0])
        if key not in ReadSettings.model_fields:
            raise UsageError(f"{key} is not a read setting.{closest(key, ReadSettings.model_fields)}") from None
        raise UsageError(f"{key}: {fault['msg'].removeprefix('Value error, ')}") from None
