"""Sums for summaries, charts and previews."""

from collections.abc import Mapping, Sequence

import polars as pl

from bundlekit.settings.fields import DT_ROW, FieldType, is_measure
from bundlekit.values.sums import exact_sums


def measures_of(columns: Mapping[str, FieldType]) -> list[str]:
    return [name for name, kind in columns.items() if is_measure(name, kind) and name != DT_ROW]


def totals_of(rows: pl.LazyFrame, columns: Mapping[str, FieldType], by: Sequence[str] = ()) -> pl.DataFrame:
    """Count rows and sum each measure, always per currency. A measure without any value stays empty."""
    measures = measures_of(columns)
    groups = [*by, *(currencies_of(columns) if measures else ())]
    count = pl.len().cast(pl.Int64).alias("rows" if "rows" not in (*measures, *groups) else "row count")
    sums = exact_sums(rows, measures, groups, count)
    return sums.sort(groups, nulls_last=True) if groups else sums


def currencies_of(columns: Mapping[str, FieldType]) -> list[str]:
    return [name for name, kind in columns.items() if kind == "text" and "currency" in name.casefold()]
