"""Write rows to a CSV, Parquet or xlsx file, with text kept as text."""

import csv
import io
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import IO, Final

import polars as pl

from bundlekit.errors import ExportError
from bundlekit.locations.paths import as_path
from bundlekit.output.display import without_trailing_zeros
from bundlekit.output.workbook import money_sheet, write_workbook
from bundlekit.output.writing import by_position, write_file
from bundlekit.values.zones import iso_text

_GROUP_CELLS: Final = 4_000_000
"""A group of Parquet rows holds each distinct text once, so a large one is smaller on disk and quicker to write."""
_FORMULA: Final = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
# A signed number as exports spell it, or the dashes that stand for none: nothing in these can call a function.
_NUMBER: Final = r"^ *(?:-+|[+-] ?\p{Sc}?[.,]?[0-9][0-9.,'’\p{Zs}]*(?:[eE][+-]?[0-9]+|[%\p{Sc}]| [A-Z]{3})?) *$"


def export(
    rows: pl.LazyFrame,
    path: str | PathLike[str],
    *,
    exact: bool = False,
    zone: str = "UTC",
    currency: str | None = None,
) -> Path:
    """Write rows in the format that the path's extension names. If that fails, a file at the path stays as it was.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe, unless `exact` is set.
    CSV and xlsx show timestamps in `zone`. xlsx shows amounts as money: in `currency` if the rows have none.
    """
    target = as_path(path)
    writers: dict[str, Callable[[], Path]] = {
        ".csv": lambda: write_file(target, lambda out: _write_csv(rows, out, exact, zone)),
        ".parquet": lambda: write_file(target, lambda out: _write_parquet(rows, out)),
        ".xlsx": lambda: write_workbook([money_sheet("Sheet1", rows, currency)], target, zone=zone),
    }
    write = writers.get(target.suffix.lower())
    if write is None:
        raise ExportError(f"Can't export to {target}: end the name in .csv, .parquet or .xlsx.", file=target.name)
    return write()


def _write_parquet(rows: pl.LazyFrame, out: IO[bytes]) -> None:
    group_rows = _GROUP_CELLS // max(8, len(rows.collect_schema()))
    rows.sink_parquet(out, compression="snappy", row_group_size=group_rows)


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
    by_position(rows, spelled).sink_csv(out, include_header=False)
