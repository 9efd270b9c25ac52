"""Picking out the few rows that may not be data, without looking at each row in Python."""

from collections.abc import Collection, Iterable

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from bundlekit.frames import ROW, cell
from bundlekit.reading.cells import is_void, raw_bytes
from bundlekit.reading.dates import written
from bundlekit.reading.header import Layout
from bundlekit.reading.labels import FORMS, label_in
from bundlekit.reading.numbers import is_blank

_TOP, _BOTTOM = 3, 30
_LIKE_A_DATE = r"^\s*(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{8})(?:[ T,]+[0-9].*)?$"


def is_plain(batch: pa.RecordBatch, layout: Layout) -> bool:
    """Return whether every row has a date, and the first and last are ordinary rows. This is all a clean file pays."""
    if layout.date is None or not _all_dates(batch.column(layout.date + 1)):
        return False
    columns = [batch.column(at + 1) for at in layout.dimensions]
    for index in (0, len(batch) - 1):
        cells = [column[index].as_py() or "" for column in columns]
        label = label_in(cells)
        if (label and label.strength in ("certain", "scoped")) or sum(map(is_void, cells)) * 2 >= max(len(cells), 1):
            return False
    return True


def _all_dates(column: pa.Array) -> bool:
    if column.null_count:
        return False
    first, raw = column[0].as_py(), raw_bytes(column)
    if len(raw) == len(first) * len(column) and raw == first.encode() * len(column):
        return written(first) is not None
    values = pc.unique(column) if len(first) < 14 else column
    if len(values) > 200:
        values = values.filter(pc.invert(pc.match_substring_regex(values, _LIKE_A_DATE)))
    values = pc.unique(values)
    return len(values) < 2000 and all(map(written, values.to_pylist()))


def _any(conditions: Iterable[pl.Expr]) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(condition.fill_null(False) for condition in conditions))


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Return which rows hold nothing but spaces."""
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame.get_columns()[1:]:
        blank &= (column.str.strip_chars() == "").fill_null(True)
        if not blank.any():
            break
    return blank


def suspect_rows(frame: pl.DataFrame, layout: Layout, flawed: Collection[int]) -> pl.Series:
    """Return which rows may be a total, a header or a note."""
    cells = [pl.col(cell(at)) for at in range(len(layout.columns))]
    typed = [at for at, kind in enumerate(layout.kinds) if kind in ("number", "date", "timestamp")]
    ids = set(layout.dimensions)
    labelled = [cells[at] for at, kind in enumerate(layout.kinds) if kind != "number" or at < 3 or at in ids]
    undated = pl.lit(False) if layout.date is None else ~cells[layout.date].str.contains(_LIKE_A_DATE).fill_null(False)
    gaps = pl.sum_horizontal(pl.lit(0), *(is_blank(cells[at]) for at in layout.dimensions))
    hollow = gaps * 2 >= max(len(layout.dimensions), 1)
    index = pl.int_range(pl.len())
    edge = (index < _TOP) | (index >= pl.len() - _BOTTOM)
    no_values = ~_any(cells[at].str.contains("^[^A-Za-z]*[0-9]") for at in typed[:8])
    worded = _any(cells[at].str.contains(r"^[^0-9]*\p{L}") for at in typed[:2])
    partial = _any(text.str.contains(FORMS["partial"]) for text in labelled)
    firm = "|".join(f"(?:{FORMS[strength]})" for strength in ("certain", "bare", "scoped"))
    suspect = _any(
        [
            pl.col(ROW).is_in(list(flawed)),
            _any(text.str.contains(firm) for text in labelled),
            partial & (undated | (layout.date is None)),
            no_values & worded,
            cells[0].str.strip_chars(' \ufeff"').str.to_lowercase() == layout.columns[0].lower(),
            edge & (undated | hollow | worded | _any(text.is_null() for text in cells[1:2])),
            (gaps == len(layout.dimensions)) & (pl.lit(False) if layout.date is None else is_blank(cells[layout.date])),
        ]
    )
    return frame.select(suspect).to_series()
