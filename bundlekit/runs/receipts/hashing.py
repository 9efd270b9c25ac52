"""The hash of a result. docs/runs.md defines it, so that it can be computed without Polars or bundlekit."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Final

import numpy as np
import polars as pl

from bundlekit.settings.fields import FieldType
from bundlekit.values.frames import DTYPES

_BATCH_CELLS: Final = 2_000_000


def result_hash(rows: pl.LazyFrame, columns: Mapping[str, FieldType]) -> str:
    """Hash the first columns of the rows, whatever the order of rows and columns. Equal rows each count.

    A column without any value is left out, since a file that gave no row to the result can add one.
    """
    rows = rows.select(pl.nth(at).cast(DTYPES[kind]).alias(str(at)) for at, kind in enumerate(columns.values()))
    height, *filled = rows.select(pl.len(), pl.all().count()).collect(engine="streaming").row(0)
    used = sorted((name, kind, str(at)) for at, (name, kind) in enumerate(columns.items()) if filled[at])
    cells = [_spelled(pl.col(inner), kind).fill_null("") for _, kind, inner in used]
    sums = np.zeros(4, "<u8")
    # Streaming would read far ahead of the hashing, so each slice is a query of its own.
    step = max(1, _BATCH_CELLS // max(8, len(columns)))
    for offset in range(0, height if cells else 0, step):
        lines = rows.slice(offset, step).select(pl.concat_str(cells, separator=",").cast(pl.Binary)).collect()
        digests = b"".join([sha256(line).digest() for line in lines.to_series().to_list()])
        sums += np.frombuffer(digests, "<u8").reshape(-1, 4).sum(axis=0)
    header = json.dumps([height, *([name, kind] for name, kind, _ in used)])
    return sha256(header.encode() + sums.tobytes()).hexdigest()


def _spelled(column: pl.Expr, kind: FieldType) -> pl.Expr:
    """Whole numbers have one spelling in every library, so all but text becomes one."""
    if DTYPES[kind] == pl.String:
        return column.str.len_bytes().cast(pl.String) + ":" + column
    return (column.cast(pl.Int8) if kind == "boolean" else column.to_physical()).cast(pl.String)
