"""Parquet files, and the DataFrames and Arrow tables that are stored as such."""

import sys
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def is_table(value: object) -> bool:
    """Return whether a value is a pandas, Polars or Arrow table."""
    pandas = sys.modules.get("pandas")
    kinds = (pl.DataFrame, pl.LazyFrame, pa.Table, pa.RecordBatch, pa.RecordBatchReader)
    return isinstance(value, kinds) or (pandas is not None and isinstance(value, pandas.DataFrame))


def write_table(table: Any, path: Path) -> None:
    """Write a pandas, Polars or Arrow table as Parquet."""
    pq.write_table(pa.table(table.collect() if isinstance(table, pl.LazyFrame) else table), path)
