"""Parquet files, and the pandas, Polars and Arrow tables that are stored as such."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bundlekit.errors import ReadError
from bundlekit.reading import limits
from bundlekit.reading.cells import check_cells, in_one, row_numbers, schema_of
from bundlekit.reading.formats.records import nested_text
from bundlekit.reading.shape import column_names
from bundlekit.reading.source import Source
from bundlekit.reading.table import TextTable
from bundlekit.values.json_text import Number
from bundlekit.values.numbers import Mark
from bundlekit.values.zones import iso_texts

_BATCH_CELLS = 600_000


def is_table(value: object) -> bool:
    """Return whether a value is a pandas, Polars or Arrow table."""
    pandas = sys.modules.get("pandas")
    kinds = (pl.DataFrame, pl.LazyFrame, pa.Table, pa.RecordBatch, pa.RecordBatchReader)
    return isinstance(value, kinds) or (pandas is not None and isinstance(value, pandas.DataFrame))


def write_table(table: Any, path: Path) -> None:
    """Write a pandas, Polars or Arrow table as Parquet."""
    try:
        if isinstance(table, pl.DataFrame | pl.LazyFrame):
            table.lazy().sink_parquet(path)
            return
        if not isinstance(table, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
            table = _from_pandas(table)
        reader = table if isinstance(table, pa.RecordBatchReader) else pa.table(table).to_reader()
        names = column_names(reader.schema.names)
        schema = pa.schema(field.with_name(name) for field, name in zip(reader.schema, names, strict=True))
        with pq.ParquetWriter(path, schema) as writer:
            for batch in reader:
                writer.write_batch(pa.RecordBatch.from_arrays(batch.columns, schema=schema))
    except (pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise ReadError(f"Can't store the table: {error}. Give its columns plain types, such as text.") from None


def _from_pandas(frame: Any) -> pa.Table:
    """Keep an index that has a name or holds dates, since that is data."""
    if any(name is not None for name in frame.index.names) or frame.index.dtype.kind == "M":
        frame = frame.reset_index(allow_duplicates=True)
    names = [".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in frame.columns]
    return pa.Table.from_arrays([_from_series(frame.iloc[:, at]) for at in range(len(names))], names)


def _from_series(series: Any) -> pa.Array:
    try:
        column = pa.array(series, from_pandas=True)
        if not isinstance(column.type, pa.BaseExtensionType):
            return column
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    # Mixed values, periods and the like go as the text that pandas shows.
    return pa.array([None if missing else str(value) for value, missing in zip(series, series.isna(), strict=True)])


def read_parquet(source: Source) -> TextTable:
    with source.whole() as stream, _parquet_errors():
        schema = pq.ParquetFile(stream).schema_arrow
        shown = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
        leaves = _flat(pa.Table.from_batches([], schema).select(shown)).schema
    limits.check_columns(len(leaves))

    def batches() -> Iterator[pa.RecordBatch]:
        first = 1
        with source.whole() as stream, _parquet_errors():
            file = pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
            for batch in file.iter_batches(_BATCH_CELLS // len(leaves), use_threads=False) if leaves else ():
                columns = [
                    _as_text(in_one(column)) for column in _flat(pa.Table.from_batches([batch]).select(shown)).columns
                ]
                texts = pa.RecordBatch.from_arrays(
                    [row_numbers(first, len(batch)), *columns], schema=schema_of(len(leaves))
                )
                check_cells(texts)
                first += len(batch)
                if len(texts):
                    yield texts

    typed = {at: marks for at, field in enumerate(leaves) if (marks := _stored_marks(field.type)) is not None}
    return TextTable(column_names(leaves.names), batches(), {"format": "parquet"}, typed)


@contextmanager
def _parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, ValueError, OverflowError) as error:
        raise ReadError(f"it is a cut-off or damaged Parquet file ({error}). Download it again.") from None


def _flat(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _stored_marks(kind: pa.DataType) -> tuple[Mark, ...] | None:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind.num_fields:
        return (".",)
    return () if pa.types.is_temporal(kind) else None


def _as_text(column: pa.Array) -> pa.Array:
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.storage
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if kind.num_fields:
        texts = pl.Series(
            [None if item is None else nested_text(_plain(item)) for item in column.to_pylist()], dtype=pl.String
        )
    elif pa.types.is_floating(kind):
        # pandas holds whole numbers as floats as soon as one is missing; an id must not end in ".0".
        texts = pl.Series(column).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif pa.types.is_timestamp(kind):
        texts = pl.Series(column)
        texts = iso_texts(texts, kind.tz, " ") if kind.tz else texts.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    elif pa.types.is_decimal(kind) and kind.precision <= 38:
        texts = pl.Series(column).cast(pl.String)
    elif pa.types.is_fixed_size_binary(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        texts = pl.Series([None if item is None else _plain(item) for item in column.to_pylist()], dtype=pl.String)
    else:
        texts = pl.Series(pc.cast(column, pa.large_string()))
    return texts.replace("", None).to_arrow().cast(pa.string())


def _plain(value: Any) -> Any:
    """Return a nested Arrow value as JSON would hold it."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int | float | Decimal):
        exact = Decimal(str(value))
        return Number(f"{exact:f}") if exact.is_finite() else None
    if isinstance(value, bytes):
        return value.decode() if value.isascii() else value.hex()
    return value.isoformat() if isinstance(value, date) else str(value)
