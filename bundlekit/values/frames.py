"""The columns and types of the Polars frames that pass between reader, mapper and writer.

Text rows name their columns by position (`c0`, `c1`, ...), so that no header can clash with an inner column or be
taken for a Polars selector. The header itself is in the file's `Shape`.
"""

from collections.abc import Callable, Mapping
from typing import Final

import polars as pl

from bundlekit.settings.fields import FieldType

SchemaDict = Mapping[str, pl.DataType | type[pl.DataType]]

FILE: Final = "__file"
"""Int32: the id of the file that a row comes from."""

ROW: Final = "__row"
"""Int64: the row's number as a spreadsheet would show it; in JSON, XML and Parquet, the record's number from 1."""

PART: Final = "__part"
"""Int32: which of its text row's output rows this is, counted from 0 without gaps."""

DAY: Final = "__day"
"""Date: the value of the date key."""

DECIMAL: Final = pl.Decimal(38, 9)
TIMESTAMP: Final = pl.Datetime("us", "UTC")
CLOCK: Final = pl.Datetime("us")
"""A wall time: what a clock shows, in no particular zone."""
SPAN: Final = pl.Duration("us")

DTYPES: Final[dict[FieldType, pl.DataType]] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "decimal": DECIMAL,
    "date": pl.Date(),
    "timestamp": TIMESTAMP,
    "boolean": pl.Boolean(),
    "json": pl.String(),
}


def cell(position: int) -> str:
    """Return the inner name of a file's column, counted from 0."""
    return f"c{position}"


def per_distinct(values: pl.Series, work: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Do slow work once for each distinct value."""
    distinct = values.drop_nulls().unique().alias("value")
    results = pl.DataFrame([distinct, work(distinct).alias("result")])
    return values.to_frame("value").join(results, on="value", how="left", maintain_order="left")["result"]
