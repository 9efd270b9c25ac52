"""What must be taken from a workbook's own XML: its size before calamine allocates it, and what calamine drops."""

import re
import zipfile
from collections.abc import Iterator
from html import unescape
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from bundlekit.errors import ReadError
from bundlekit.reading import limits
from bundlekit.reading.formats.xml_records import parse_xml
from bundlekit.reading.source import CHUNK_BYTES, open_member
from bundlekit.values.json_text import Number

Corrections = dict[str, dict[tuple[int, int], str]]
"""By sheet, the text of some cells, by their row and column from 0."""

_CELL = rb"""<(?:\w+:)?c\s(?:[^>]{0,200}?\s)??r=["']([A-Za-z]+)([0-9]{1,30})["']"""
_FILLED = re.compile(_CELL + rb"[^>]{0,200}(?<!/)>")
_LONG_NUMBER = re.compile(_CELL + rb'(?: s="[0-9]+"| t="n")*><v>(-?[0-9]{16,40})</v>')
_UNCALCULATED = re.compile(_CELL + rb'(?: s="[0-9]+")?><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)\b(?!-)([^<>]*)>")
_ODS_REPEAT = re.compile(rb"""-repeated=["']([0-9]{1,30})""")
_SPARSE_FROM = 5_000_000


def inspect_workbook(archive: zipfile.ZipFile) -> Corrections:
    """Check the limits, and return the cells that calamine would round or leave empty."""
    limits.check_size(sum(member.file_size for member in archive.infolist()), limits.DOCUMENT_BYTES)
    names = _sheet_names(archive)
    corrections = Corrections()
    for member in archive.infolist():
        # Every part is read, because only that shows whether it is as small as the archive says.
        parts = _whole_rows(archive, member)
        cells = _inspect_ods(parts) if member.filename == "content.xml" else _inspect_part(parts)
        if name := names.get(PurePosixPath(member.filename).name):
            corrections.setdefault(name, {}).update(cells)
    return corrections


def _sheet_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return each sheet's name by the name of its part."""

    def elements(part: str) -> Iterator[Element]:
        if part in archive.namelist():
            with open_member(archive, archive.getinfo(part)) as stream:
                yield from parse_xml(stream.read()).iter()

    parts = {link.get("Id"): link.get("Target", "") for link in elements("xl/_rels/workbook.xml.rels")}
    return {
        PurePosixPath(parts[link]).name: sheet.get("name", "")
        for sheet in elements("xl/workbook.xml")
        for key, link in sheet.items()
        if sheet.tag.endswith("sheet") and key.endswith("}id") and link in parts
    }


def _whole_rows(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    rest = b""
    with open_member(archive, member) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            data = rest + chunk
            end = data.rfind(b"row>") + 1 or len(data)
            yield data[:end]
            rest = data[end:]
    yield rest


def _inspect_part(chunks: Iterator[bytes]) -> dict[tuple[int, int], str]:
    cells: dict[tuple[int, int], str] = {}
    height = width = count = 0
    for data in chunks:
        if places := _FILLED.findall(data):
            letters, numbers = map(set, zip(*places, strict=True))
            height, width = max(height, *map(int, numbers)), max(width, *(_column(each) + 1 for each in letters))
            count += len(places)
        if re.search(rb"<v>-?[0-9]{16}", data):
            cells |= {
                (int(row) - 1, _column(at)): Number(digits.decode()) for at, row, digits in _LONG_NUMBER.findall(data)
            }
        if b"<f>" in data:
            # A formula that was never calculated must fail as a number, and not pass as an empty cell.
            formulas = _UNCALCULATED.findall(data)
            cells |= {(int(row) - 1, _column(at)): f"={unescape(text.decode())}" for at, row, text in formulas}
    _check_area(height, width, count)
    return cells


def _inspect_ods(chunks: Iterator[bytes]) -> dict[tuple[int, int], str]:
    """In an ods file, one tag can stand for any number of equal rows or cells."""
    row = column = height = width = count = 0
    for data in chunks:
        for kind, attributes in _ODS_TAG.findall(data):
            times = int(given[1]) if (given := _ODS_REPEAT.search(attributes)) else 1
            if kind == b"table":
                row = height = width = 0
            elif kind == b"table-row":
                row, column = row + times, 0
            else:
                column += times
                if b"value" in attributes:
                    height, width, count = row, max(width, column), count + 1
                    _check_area(height, width, count)
    return {}


def _check_area(height: int, width: int, count: int) -> None:
    limits.check_columns(width)
    if height * width > min(limits.SHEET_CELLS, max(_SPARSE_FROM, 100 * count)):
        raise ReadError(
            f"a sheet spans {height:,} rows and {width:,} columns, which is too much to load."
            " Delete the cells far from the table, or save it as CSV."
        )


def _column(letters: bytes) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = number * 26 + letter - ord("A") + 1
    return number - 1
