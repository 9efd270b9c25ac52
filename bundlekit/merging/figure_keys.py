"""What a row of figures is about, and its leading figure.

Its key is its day and its subject: its ids, and the text fields for which there is no id.
"""

from collections.abc import Sequence
from functools import partial
from typing import Final

import polars as pl

from bundlekit.files.conversions import Column, Columns
from bundlekit.merging.ids import comparable_ids, is_id_name
from bundlekit.merging.pairs import Side
from bundlekit.values.frames import DAY, DECIMAL, FILE, PART, ROW
from bundlekit.values.numbers import to_decimals

_NO_KEYS: Final = ("status", "description")
SUBJECT, TIME, FIGURE, VALUES, BY_IDS = "subject", "time", "figure", "values", "by_ids"


def dimensions(columns: Columns) -> list[Column]:
    """Return the columns that say what a row is about."""
    if not columns.mapped:
        return [column for column in columns.all if not column.numeric or is_id_name(column.name)]
    texts = [column for column in columns.all if column.type == "text" or column.name.endswith("_id")]
    return [column for column in texts if column.name not in _NO_KEYS] or texts


def leading_measure(columns: Columns) -> Column | None:
    keys = dimensions(columns)
    measures = [column for column in columns.all if column.numeric and column not in keys]
    return next((column for name in ("cost", "amount") if (column := columns.find(name)) in measures), None) or next(
        iter(measures), None
    )


def as_number(column: Column) -> pl.Expr:
    values = pl.col(column.inner)
    if column.type == "text":
        return values.map_batches(
            partial(to_decimals, mark=column.mark, scale=DECIMAL.scale), DECIMAL, is_elementwise=True
        )
    return values.cast(DECIMAL, strict=False)


def significant_digits(figure: pl.Expr) -> pl.Expr:
    """Count 4 for 12.34 and for 12,340, and 1 for 500."""
    return figure.cast(pl.String).str.replace(".", "", literal=True).str.strip_chars("-0").str.len_bytes()


def is_uneven(cents: pl.Expr) -> pl.Expr:
    """Tell 3.45 and 1,234 from round figures such as 120 and 9.50, which are often equal by chance."""
    return significant_digits(cents) >= pl.when(cents % 100 == 0).then(4).otherwise(3)


def in_cents(figure: pl.Expr) -> pl.Expr:
    return (figure.cast(pl.Float64) * 100).round().cast(pl.Int64, strict=False)


def keyed_rows(sides: tuple[Side, Side], by_day: bool) -> list[pl.DataFrame]:
    return with_keys([side.scan().collect() for side in sides], sides, by_day)


def with_keys(frames: Sequence[pl.DataFrame], sides: tuple[Side, Side], by_day: bool) -> list[pl.DataFrame]:
    """Return both sides' places with subject, whether it has an id, time, leading figure and a digest of figures."""
    columns = [side.columns for side in sides]
    shared = {one.name: (one, other) for one in columns[0].all if (other := columns[1].find(one.name))}

    def is_filled(name: str) -> bool:
        return all(rows.is_empty() or rows[one.inner].count() for rows, one in zip(frames, shared[name], strict=True))

    own = [{column.name for column in dimensions(some)} for some in columns]
    names = [name for name, (_, other) in shared.items() if name in own[0] and other.name in own[1] and is_filled(name)]
    names = [
        name for name in names if name not in (sides[0].date_key, *(f"{one[:-3]}_name" for one in id_fields(names)))
    ]
    measures = [name for name, (one, other) in shared.items() if (one.numeric or other.numeric) and name not in names]
    leading = next(
        (column.name for column in map(leading_measure, columns) if column and column.name in measures), None
    )
    keys: list[list[pl.Series]] = [[], []]
    for name in names:
        values = [rows[one.inner].cast(pl.String) for rows, one in zip(frames, shared[name], strict=True)]
        is_id = is_id_name(name)
        for at, plain in enumerate(comparable_ids(*values) if is_id else (one.str.strip_chars() for one in values)):
            keys[at].append(plain.fill_null(""))
    by_time = by_day and sides[0].time and sides[1].time
    return [
        rows.select(
            FILE,
            ROW,
            PART,
            DAY,
            (pl.concat_str(list(map(pl.lit, keys[at])), separator=", ") if names else pl.lit("")).alias(SUBJECT),
            pl.lit(bool(id_fields(names))).alias(BY_IDS),
            (pl.col(str(sides[at].time)) if by_time else pl.col(DAY) if by_day else pl.lit(0)).alias(TIME),
            (as_number(shared[leading][at]) if leading else pl.lit(0)).cast(pl.Float64).fill_null(0).alias(FIGURE),
            _digest([as_number(shared[name][at]) for name in measures]).alias(VALUES),
        )
        for at, rows in enumerate(frames)
    ]


def id_fields(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.endswith("_id")]


def _digest(values: Sequence[pl.Expr]) -> pl.Expr:
    named = [value.fill_null(0).alias(str(at)) for at, value in enumerate(values)]
    return pl.struct(named).hash() // (1 << 24) if named else pl.lit(0, pl.UInt64)
