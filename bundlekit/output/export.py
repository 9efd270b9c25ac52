"""Write rows to a CSV, Parquet or xlsx file, with text kept as text."""

import csv
import io
import shutil
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Final

import polars as pl

from bundlekit.errors import ExportError
from bundlekit.locations.paths import as_path
from bundlekit.output.display import without_trailing_zeros
from bundlekit.values.numbers import plain_digits
from bundlekit.values.zones import iso_text, wall_time

SHEET_ROWS: Final = 1_048_575
SHEET_COLUMNS: Final = 16_384
CELL_LENGTH: Final = 32_767
SHEET_DIGITS: Final = 15
# Spreadsheets disagree on the days before this one, since Excel counts a 29 February 1900.
FIRST_SHEET_DAY: Final = date(1900, 3, 1)

_FORMULA: Final = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
# A signed number as exports spell it, or the dashes that stand for none: nothing in these can call a function.
_NUMBER: Final = r"^ *(?:-+|[+-] ?\p{Sc}?[.,]?[0-9][0-9.,'’\p{Zs}]*(?:[eE][+-]?[0-9]+|[%\p{Sc}]| [A-Z]{3})?) *$"
_INSTEAD: Final = "Export to .csv or .parquet instead."


def export(rows: pl.LazyFrame, path: str | PathLike[str], *, exact: bool = False, zone: str = "UTC") -> Path:
    """Write rows in the format that the path's extension names. If that fails, a file at the path stays as it was.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe, unless `exact` is set.
    CSV and xlsx show timestamps in `zone`.
    """
    target = as_path(path)
    writers: dict[str, Callable[[IO[bytes]], None]] = {
        ".csv": lambda out: _write_csv(rows, out, exact, zone),
        ".parquet": lambda out: rows.sink_parquet(out, compression="snappy"),
        ".xlsx": lambda out: _write_xlsx(rows, out, zone, target.name),
    }
    write = writers.get(target.suffix.lower())
    if write is None:
        raise ExportError(f"Can't export to {target}: end the name in .csv, .parquet or .xlsx.", file=target.name)
    return _write(target, write)


def copy_parquet(stored: Path, path: str | PathLike[str]) -> Path:
    """Export rows that are a Parquet file already."""
    with stored.open("rb") as source:
        return _write(as_path(path), lambda out: shutil.copyfileobj(source, out, 1 << 20))


def _write(target: Path, write: Callable[[IO[bytes]], None]) -> Path:
    try:
        _replace(target.resolve(), write)
    except OSError as error:
        raise ExportError(
            f"Can't write {target}: {error.strerror or error}. "
            "Check that its folder exists and can be written to, and that no program has the file open.",
            file=target.name,
        ) from error
    return target


def _replace(target: Path, write: Callable[[IO[bytes]], None]) -> None:
    with TemporaryDirectory(prefix=".export-", dir=target.parent) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as out:
            write(out)
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)


def _by_position(rows: pl.LazyFrame, convert: Callable[[pl.Expr, pl.DataType], pl.Expr]) -> pl.LazyFrame:
    """Convert each column without using its name, which Polars might take for a selector."""
    dtypes = rows.collect_schema().dtypes()
    return rows.select(convert(pl.nth(at), dtype).alias(str(at)) for at, dtype in enumerate(dtypes))


def _with_formulas_escaped(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)


def _write_csv(rows: pl.LazyFrame, out: IO[bytes], exact: bool, zone: str) -> None:
    def spelled(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if isinstance(dtype, pl.Decimal) and dtype.scale:
            return without_trailing_zeros(column.cast(pl.String))
        if isinstance(dtype, pl.Datetime):
            return iso_text(column, zone)
        return _with_formulas_escaped(column) if dtype == pl.String and not exact else column

    names = pl.DataFrame({"name": rows.collect_schema().names()}, schema={"name": pl.String})
    header = io.StringIO()
    csv.writer(header).writerow(names.select(spelled(pl.col("name"), pl.String())).to_series())
    out.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    out.flush()
    _by_position(rows, spelled).sink_csv(out, include_header=False)


def _check_fits_sheet(rows: pl.LazyFrame, file: str) -> None:
    def refuse(reason: str, column: str | None = None) -> ExportError:
        return ExportError(f"Can't export to {file}: {reason}. {_INSTEAD}", file=file, column=column)

    def longest(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return _sheet_length(column).max() if dtype == pl.String else pl.lit(0)

    names = rows.collect_schema().names()
    if len(names) > SHEET_COLUMNS:
        raise refuse(f"a sheet holds {SHEET_COLUMNS:,} columns, and there are {len(names):,}")
    count = rows.select(pl.len()).collect(engine="streaming").item()
    if count > SHEET_ROWS:
        raise refuse(f"a sheet holds {SHEET_ROWS:,} rows under its header, and there are {count:,}")
    for name, lengths in zip(names, _by_position(rows, longest).collect(engine="streaming"), strict=True):
        length = max(lengths.item() or 0, len(name))
        if length > CELL_LENGTH:
            reason = f"a cell holds {CELL_LENGTH:,} characters, and one in column {name[:80]!r} has {length:,}"
            raise refuse(reason, column=name)


def _sheet_length(text: pl.Expr) -> pl.Expr:
    """Count as Excel does, in UTF-16, where an emoji is two characters."""
    return text.str.len_chars() + text.str.count_matches(r"[\x{10000}-\x{10FFFF}]")


def _write_xlsx(rows: pl.LazyFrame, out: IO[bytes], zone: str, file: str) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    def local(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return wall_time(column, zone) if isinstance(dtype, pl.Datetime) else column

    _check_fits_sheet(rows, file)
    with TemporaryDirectory() as scratch:
        try:
            with Workbook(out, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}) as book:
                sheet = _Sheet(book, rows.collect_schema())
                for batch in _by_position(rows, local).collect_batches():
                    for values in batch.iter_rows():
                        sheet.append(values)
        except FileCreateError as error:
            raise error.args[0] from None


class _Sheet:
    """A worksheet, filled from the top down. A number or date that no cell can hold is written as text."""

    def __init__(self, book: Any, schema: pl.Schema) -> None:
        self._sheet = book.add_worksheet()
        self._row = 0
        self._writers: list[Callable[[int, Any], None]] = []
        for at, (name, dtype) in enumerate(schema.items()):
            write, style, width = self._kind(dtype)
            self._writers.append(write)
            self._sheet.set_column(at, at, min(max(width, len(name) + 3), 60), book.add_format({"num_format": style}))
        self._sheet.set_row(0, None, book.add_format({"bold": True, "num_format": "@"}))
        self._sheet.freeze_panes(1, 0)
        for at, name in enumerate(schema):
            self._text(at, name)

    def append(self, values: tuple[Any, ...]) -> None:
        self._row += 1
        for at, value in enumerate(values):
            if value is not None:
                self._writers[at](at, value)

    def _kind(self, dtype: pl.DataType) -> tuple[Callable[[int, Any], None], str, int]:
        """Return a column's writer, number format and width."""
        kinds: dict[type[pl.DataType], tuple[Callable[[int, Any], None], str, int]] = {
            pl.Decimal: (self._number, "0.00#######", 14),
            pl.Date: (self._date, "yyyy-mm-dd", 12),
            pl.Datetime: (self._date, "yyyy-mm-dd hh:mm:ss", 20),
            pl.Boolean: (self._boolean, "General", 8),
        }
        return (self._number, "0", 12) if dtype.is_integer() else kinds.get(type(dtype), (self._text, "@", 24))

    def _text(self, at: int, value: object) -> None:
        text = str(value)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy this text into the sheet as XML. In pieces, it is escaped.
            self._sheet.write_rich_string(self._row, at, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, at, text)

    def _number(self, at: int, value: int | Decimal) -> None:
        """Far places are rounded off, since SUM would leave a text cell out. Longer whole parts are mostly ids."""
        if abs(int(value)) >= 10**SHEET_DIGITS:
            self._text(at, plain_digits(value))
        else:
            self._sheet.write_number(self._row, at, float(value))

    def _date(self, at: int, value: date) -> None:
        if value.toordinal() < FIRST_SHEET_DAY.toordinal():
            self._text(at, value)
        else:
            self._sheet.write_datetime(self._row, at, value)

    def _boolean(self, at: int, value: bool) -> None:
        self._sheet.write_boolean(self._row, at, value)
