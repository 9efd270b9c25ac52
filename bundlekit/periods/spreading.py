"""Spreads typed rows evenly over the days of their periods, so that the parts add up exactly."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Final

import polars as pl

from bundlekit.periods.bounds import cutting_range, periods_of
from bundlekit.settings.fields import DATE_END
from bundlekit.settings.models import Period
from bundlekit.values.days import Range, days_of
from bundlekit.values.frames import DAY, FILE, PART, ROW
from bundlekit.values.sums import with_point

MOST_DAYS: Final = 3660

_FIRST, _LAST, _STEP, _LENGTH = "__first", "__last", "__step", "__length"


@dataclass(frozen=True)
class Spread:
    """How the rows of one file are spread."""

    periods: Mapping[date, Range]
    """The period of each date in the file. A row's own `date_end` goes before it."""
    limits: Range | None
    """The days that the platform counted."""

    @staticmethod
    def of(period: Period | None, dates: Collection[date], stated: Range | None) -> "Spread":
        """`dates` are all that the file has, and `stated` is the range that was given for it or is in its title."""
        periods = periods_of(period or "day", dates, stated)
        # Without a setting, where a period ends is in its row. It may start before the range and still reach into it.
        reach = periods.values() if period else [(day, date.max) for day in dates]
        return Spread(periods, cutting_range(reach, stated))

    def errors(self, rows: pl.DataFrame, date_key: str) -> pl.DataFrame:
        """Return FILE, ROW, DAY, field, value and message for the rows that have no period to be spread over."""
        length = (pl.col(_LAST) - pl.col(_FIRST)).dt.total_days()
        message = (
            pl.when(length.is_null())
            .then(pl.lit("The file states no range for this day. Give one when you collect it"))
            .when(length < 0)
            .then(pl.lit("The period ends before it starts"))
            .when(length >= MOST_DAYS)
            .then(pl.lit("The period is longer than 10 years"))
        )
        failing = self._bounded(rows).drop_nulls(DAY).with_columns(message.alias("__message")).drop_nulls("__message")
        field = DATE_END if DATE_END in rows else date_key
        return failing.select(
            FILE, ROW, DAY, field=pl.lit(field), value=pl.col(field).cast(pl.String), message="__message"
        ).unique([FILE, ROW], keep="first", maintain_order=True)

    def rows(self, rows: pl.DataFrame, date_key: str, measures: Sequence[str]) -> pl.DataFrame:
        """Return a row for each day of each row without errors. One without a date stays as it is."""
        length = ((pl.col(_LAST) - pl.col(_FIRST)).dt.total_days() + 1).fill_null(1)
        days = self._bounded(rows).with_columns(length.alias(_LENGTH))
        days = days.with_columns(pl.int_ranges(_LENGTH).alias(_STEP)).explode(_STEP)
        day = (pl.col(_FIRST).cast(pl.Int64) + pl.col(_STEP)).cast(pl.Date)
        return days.with_columns(
            *(day.alias(name) for name in {DAY, date_key, DATE_END} if name in rows),
            *(share(days[name], days[_STEP], days[_LENGTH]) for name in measures),
            pl.int_range(pl.len(), dtype=pl.Int32).over(FILE, ROW).alias(PART),
        ).select(rows.columns)

    def split(self, rows: pl.DataFrame, most: int) -> list[pl.DataFrame]:
        """Cut rows into parts that each give about `most` spread rows. Those of one text row stay together."""
        length = ((pl.col(_LAST) - pl.col(_FIRST)).dt.total_days() + 1).fill_null(1)
        numbers = self._bounded(rows).with_columns((length.cum_sum() // most).alias(_STEP))
        parts = rows.with_columns(numbers.select(pl.col(_STEP).first().over(FILE, ROW)))
        return parts.partition_by(_STEP, include_key=False)

    def on_first_days(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Move rows that aren't spread to the first day of their period."""
        return rows.with_columns(self._bounded(rows.select(DAY)).select(pl.coalesce(_FIRST, DAY).alias(DAY)))

    def days(self) -> set[date]:
        """Return all days of the periods that the dates stand for."""
        bounds = self._bounded(pl.DataFrame({DAY: list(self.periods)}, {DAY: pl.Date})).select(_FIRST, _LAST)
        return {day for first, last in bounds.rows() if (last - first).days < MOST_DAYS for day in days_of(first, last)}

    def _bounded(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add the first and last day of each row."""
        schema = dict.fromkeys((DAY, _FIRST, _LAST), pl.Date)
        periods = pl.DataFrame([(day, *period) for day, period in self.periods.items()], schema, orient="row")
        first, last = pl.col(_FIRST), pl.col(_LAST)
        if DATE_END in rows:
            has_end = pl.col(DATE_END).is_not_null()
            first, last = pl.when(has_end).then(DAY).otherwise(first), pl.coalesce(DATE_END, last)
        if self.limits:
            cut = (first <= self.limits[1]) & (last >= self.limits[0])
            first, last = (pl.when(cut).then(end.clip(*self.limits)).otherwise(end) for end in (first, last))
        return rows.join(periods, on=DAY, how="left", maintain_order="left").with_columns(
            first.alias(_FIRST), last.alias(_LAST)
        )


def share(values: pl.Series, step: pl.Series, length: pl.Series) -> pl.Series:
    """Return each value's share for day `step` of `length`. What doesn't divide goes to the first days, a unit each.

    The unit is 1 for an integer, a cent for a decimal of whole cents, and else the decimal's last place.
    """
    scale = values.dtype.scale if isinstance(values.dtype, pl.Decimal) else 0
    digits, cent = pl.col("digits"), 10 ** max(scale - 2, 0)
    unit = pl.when(digits % cent == 0).then(cent).otherwise(1).cast(pl.Int128)
    units = digits.abs() // unit
    own = units // pl.col("length") + (pl.col("step") < units % pl.col("length")).cast(pl.Int128)
    columns = pl.DataFrame({"digits": values.to_physical(), "step": step, "length": length}).cast(pl.Int128)
    shares = columns.select((own * unit * digits.sign()).alias(values.name)).to_series()
    return with_point(shares, scale) if values.dtype.is_decimal() else shares.cast(values.dtype)
