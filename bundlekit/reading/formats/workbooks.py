"""Spreadsheets: xlsx, xlsb, xls and ods."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from bundlekit.errors import Answer, Question, ReadError, Remedy, closest
from bundlekit.reading import limits
from bundlekit.reading.formats.grids import heading_of, read_grid
from bundlekit.reading.formats.sheet_xml import Corrections, inspect_workbook
from bundlekit.reading.formats.typed_values import Moment
from bundlekit.reading.layout.header import HEAD_ROWS, familiar, filled
from bundlekit.reading.shape import LeftOut, folded
from bundlekit.reading.source import Source, open_zip, workbook_format
from bundlekit.reading.table import TextTable
from bundlekit.settings.models import ReadSettings
from bundlekit.values.json_text import Number


def _number(value: float) -> str:
    """A spreadsheet shows 15 digits. What follows them in a fraction is noise from binary arithmetic."""
    if value.is_integer() and abs(value) < 1e21:
        return Number(int(value) if abs(value) < 2**53 else f"{Decimal(repr(value)):f}".removesuffix(".0"))
    text = f"{value:.15g}"
    return Number(f"{Decimal(text):f}" if "e-" in text and abs(value) > 1e-30 else text)


def _moment(value: datetime) -> str:
    return Moment(value.date() if value.time() == time() else value)


def _duration(value: timedelta) -> str:
    minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
    return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


_TEXT_OF: dict[type, Callable[[Any], str]] = {
    str: str,
    int: Number,
    float: _number,
    bool: lambda value: "true" if value else "false",
    date: Moment,
    datetime: _moment,
    time: str,
    timedelta: _duration,
    CellError: lambda error: error.value,
}


def read_workbook(source: Source, settings: ReadSettings) -> TextTable:
    source.check_document_size()
    kind, corrections = "xls", Corrections()
    with source.whole() as stream, _calamine():
        if source.head.startswith(b"PK"):
            with open_zip(stream) as archive:
                kind = workbook_format(archive) or kind
                corrections = inspect_workbook(archive)
        stream.seek(0)
        with CalamineWorkbook.from_filelike(stream) as workbook:
            sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if settings.sheet is not None:
                names = [_named(settings.sheet, [sheet.name for sheet in sheets])]
            else:
                names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            grids = {name: _grid(workbook, name, corrections) for name in names}
    name = _with_the_table({name: rows for name, rows in grids.items() if any(map(filled, rows))}, settings)
    others = tuple(LeftOut(row=0, text=sheet.name, reason="another sheet") for sheet in sheets if sheet.name != name)
    return read_grid(grids[name], settings, {"format": kind, "sheet": name, "left_out": others})


@contextmanager
def _calamine() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise ReadError("it is protected by a password. Save it without one.") from None
    except BaseException as error:
        # A panic in calamine's Rust code arrives as an exception that can't be imported, and is no Exception.
        if isinstance(error, CalamineError | ValueError | OverflowError) or type(error).__name__ == "PanicException":
            raise ReadError(f"it is a damaged workbook, or none at all ({error}). Download it again.") from None
        raise


def _named(wanted: str, names: list[str]) -> str:
    for name in names:
        if folded(name) == folded(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ReadError(
        f"it has no sheet {wanted!r}.{closest(wanted, names)}",
        Remedy("Choose one of its sheets", "read.sheet", choices=tuple(map(repr, names))),
    )


def _grid(workbook: CalamineWorkbook, name: str, corrections: Corrections) -> list[list[str]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    limits.check_columns(sheet.width)
    if sheet.start is None:
        return []
    top, left = sheet.start
    cells = sheet.to_python(preserve_errors=True)
    rows = [[_TEXT_OF[type(value)](value) for value in row] for row in cells]
    for (row, column), text in corrections.get(name, {}).items():
        if 0 <= row - top < len(rows) and 0 <= column - left < sheet.width:
            rows[row - top][column - left] = text
    return [[""] * sheet.width] * top + rows


def _with_the_table(grids: dict[str, list[list[str]]], settings: ReadSettings) -> str:
    """Choose the one sheet that holds a table, passing over those with notes."""
    if not grids:
        raise ReadError("it is empty. Export it again.")
    ranks = {name: _rank(rows[:HEAD_ROWS], settings) for name, rows in grids.items()} if len(grids) > 1 else {}
    best = [name for name in grids if ranks.get(name) == max(ranks.values(), default=None)]
    if len(best) > 1:
        raise Question(
            "several of its sheets hold a table.",
            Remedy("Choose one", "read.sheet", choices=tuple(map(repr, best))),
            answers=tuple(Answer(f"The sheet {name}", "read.sheet", name) for name in best),
        )
    return best[0]


def _rank(rows: list[list[str]], settings: ReadSettings) -> int:
    try:
        heading = heading_of(rows, settings)
    except ReadError:
        return 0
    if heading.size < 2:
        return 0
    numbers = "number" in heading.kinds and (heading.size > 2 or familiar(heading.cells) > 0)
    return 2 if heading.heads_table or numbers or (heading.size > 2 and familiar(heading.cells) > 1) else 1
