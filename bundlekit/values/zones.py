"""Conversions between instants and the days and wall times of a zone, for whole columns, by zoneinfo's rules.

Polars carries its own copy of the rules, which lags behind zoneinfo's. So no code may ask it for the day, the text or
the Python value of a timestamp in any zone but UTC. Labelling a column with `convert_time_zone` is harmless.

A wall time that a clock change skips or repeats has the offset from before the change.
"""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, Final, TypeVar, cast
from zoneinfo import ZoneInfo

import polars as pl

from bundlekit.values.frames import CLOCK, SPAN, TIMESTAMP
from bundlekit.values.zone_names import Zone, find_offset, find_zone, offset_text

_Frame = TypeVar("_Frame", pl.DataFrame, pl.LazyFrame)

SECOND: Final = 1_000_000
DAY: Final = 86_400 * SECOND

_EPOCH: Final = datetime(1970, 1, 1)
_FIRST, _LAST = ((day - _EPOCH) // timedelta(seconds=1) for day in (datetime(1, 1, 3), datetime(9999, 12, 29)))
_BLOCK_DAYS: Final = 400


def wall_time(instant: pl.Expr, zone: str) -> pl.Expr:
    """Return what a zone's clock shows at an instant, as a datetime without a zone."""
    utc = instant.dt.epoch("us").cast(CLOCK)
    return utc if zone == "UTC" else utc + _offset(utc, zone, is_utc=True)


def day_in(instant: pl.Expr, zone: str) -> pl.Expr:
    """Return the day on which an instant lies in a zone."""
    return wall_time(instant, zone).dt.date()


def instant_of(wall: pl.Expr, zone: str) -> pl.Expr:
    """Return the instant at which a zone's clock shows a time. A date stands for its midnight."""
    clock = wall.cast(CLOCK)
    return (clock if zone == "UTC" else clock - _offset(clock, zone, is_utc=False)).cast(TIMESTAMP)


def iso_text(instant: pl.Expr, zone: str) -> pl.Expr:
    """Write an instant as a zone's wall time and offset: 2026-12-01T00:30:00-07:00."""
    return instant.map_batches(partial(iso_texts, zone=zone), pl.String, is_elementwise=True)


def iso_texts(instants: pl.Series, zone: str, separator: str = "T") -> pl.Series:
    """Do as `iso_text` for a series of any time unit. The zone may also be an offset, as in Arrow's types."""
    utc = instants.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    fixed = find_offset(zone, "UTC") if zone.startswith(("+", "-")) else None
    # ISO 8601 has no seconds in an offset, which some zones had until 1972.
    minutes = offsets(utc.cast(CLOCK), zone if fixed is None else fixed, is_utc=True).dt.total_minutes()
    wall = utc + (minutes * 60 * SECOND).cast(SPAN).dt.cast_time_unit(cast(pl.Datetime, utc.dtype).time_unit)
    texts = wall.dt.to_string(f"%Y-%m-%d{separator}%H:%M:%S%.f")
    suffixes = {each: offset_text(each) for each in minutes.drop_nulls().unique()}
    return texts + minutes.replace_strict(suffixes, default=None, return_dtype=pl.String) if suffixes else texts


def with_wall_times(rows: _Frame) -> _Frame:
    """Replace each column of timestamps by the wall times in the zone that it is labelled with, for display."""
    return rows.with_columns(
        wall_time(pl.nth(at), dtype.time_zone)
        for at, dtype in enumerate(rows.collect_schema().dtypes())
        if isinstance(dtype, pl.Datetime) and dtype.time_zone
    )


def python_values(column: pl.Series) -> list[Any]:
    """Do as `to_list`, which gives another instant where Polars' rules for the column's zone are out of date."""
    zoned = isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone
    return list(column.to_arrow().to_pylist()) if zoned else column.to_list()


def records_of(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """Do as `to_dicts`, with the values of `python_values`."""
    return [dict(zip(rows.columns, row, strict=True)) for row in zip(*map(python_values, rows), strict=True)]


def offsets(moments: pl.Series, zone: Zone, is_utc: bool) -> pl.Series:
    """Return how far a zone is ahead of UTC at each moment. The moments are in UTC, or else on the zone's clock."""
    if isinstance(zone, timedelta) or moments.null_count() == len(moments):
        fixed = zone if isinstance(zone, timedelta) else None
        return pl.repeat(fixed, len(moments), dtype=SPAN, eager=True).alias(moments.name)
    micros, size = moments.to_physical(), _BLOCK_DAYS * DAY
    first, last = pl.Series([micros.min(), micros.max()]) // size
    blocks = range(first, last + 1) if last - first < 10 else (micros // size).drop_nulls().unique().sort()
    starts, ahead = zip(*(step for block in blocks for step in _steps(zone, block, is_utc)), strict=True)
    index = (pl.Series(starts) * SECOND).search_sorted(micros.fill_null(first * size), side="right") - 1
    return pl.Series(moments.name, ahead, SPAN).gather(index)


def offsets_by_row(names: pl.Series, moments: pl.Series, is_utc: bool, home: str) -> pl.Series:
    """Do as `offsets` where each row names its own zone. `home` is the datastream's zone."""
    zones = {name: find_zone(name, home) for name in names.drop_nulls().unique()}
    if not zones:
        return pl.repeat(None, len(names), dtype=SPAN, eager=True)
    fixed = {name: zone for name, zone in zones.items() if isinstance(zone, timedelta)}
    found = names.replace_strict(list(fixed), pl.Series(list(fixed.values()), dtype=SPAN), default=None).cast(SPAN)
    for name, zone in zones.items():
        if isinstance(zone, str):
            index = (names == name).arg_true()
            found = found.scatter(index, offsets(moments.gather(index), zone, is_utc))
    return found


def _offset(moment: pl.Expr, zone: str, is_utc: bool) -> pl.Expr:
    return moment.map_batches(partial(offsets, zone=zone, is_utc=is_utc), SPAN, is_elementwise=True)


@lru_cache(maxsize=16_384)
def _steps(region: str, block: int, is_utc: bool) -> list[tuple[int, timedelta | None]]:
    """Return the first second of a block of days and each at which the offset changes, with the offset from then on.

    zoneinfo doesn't list its changes, so they are searched for. No zone has changed twice within a day.
    """
    zone = ZoneInfo(region)

    def offset_at(second: int) -> timedelta | None:
        moment = _EPOCH + timedelta(seconds=min(max(second, _FIRST), _LAST))
        return moment.replace(tzinfo=UTC).astimezone(zone).utcoffset() if is_utc else zone.utcoffset(moment)

    start = block * _BLOCK_DAYS * 86_400
    daily = [(second, offset_at(second)) for second in range(start, start + (_BLOCK_DAYS + 1) * 86_400, 86_400)]

    def change(earlier: int, later: int, offset: timedelta | None) -> int:
        return earlier + bisect_left(range(earlier, later), True, key=lambda second: offset_at(second) == offset)

    changes = [(change(at, until, after), after) for (at, before), (until, after) in pairwise(daily) if before != after]
    return [daily[0], *changes]
