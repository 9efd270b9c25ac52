"""Whole columns of dates and timestamps.

Polars parses a batch with the format of its first value, and what is left with that of the first value left. After a
few formats the rest goes through the grammar, once per distinct value.
"""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from bundlekit.values.dates import Order, WrittenDate, written, zone_in
from bundlekit.values.frames import CLOCK, SPAN, TIMESTAMP
from bundlekit.values.zones import offsets, offsets_by_row

_DIRECTIVES = {"m": "%m", "d": "%d", "H": "%H", "M": "%M", "S": "%S"}
_COMPACT = re.compile("(?:%[YymdHMS])+")
_PACKED_DAY = re.compile("^(?!19|20)([0-9]{4})([0-9]{2})([0-9]{2})$")
_SERIAL = re.compile(r"[2-6][0-9]{4}(?:[.,][0-9]+)?")
_EPOCH = re.compile("1[0-9]{9}(?:[0-9]{3})?")
# The hourly reports of GA4 and Microsoft: 2026040107 and 2026-04-01|7.
_HOUR = re.compile(r"(20[0-9]{6}(?=[0-9]{2})|20[0-9]{2}-[0-9]{2}-[0-9]{2}(?=\|))\|?([0-9]{1,2})")
_SERIAL_ZERO = datetime(1899, 12, 30)
_EPOCH_ZERO = datetime(1970, 1, 1)
_UNIX = "Unix time"
"""Stands in the place of a zone for an instant that is written without a wall time."""
_MOST_FORMATS = 4
_TOKENS = {"YYYY": "%Y", "YY": "%y", "MONTH": "%B", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "DD": "%d"}
_TOKENS |= {"D": "%d"}
_LETTERS = {"Y": "Y", "y": "Y", "m": "M", "B": "M", "b": "M", "d": "D", "e": "D", "F": "YMD", "D": "MDY"}


def strftime_of(date_format: str) -> str:
    """Return the `date_format` setting as a strftime format. Of a named format, only the date matters."""
    if "%" in date_format:
        # Python's %f is the digits after the point, where that of Polars counts nanoseconds.
        return date_format.replace(".%f", "%.f")
    day = re.sub("[ T]*H.*", "", date_format.upper().replace("MONTH", "MMMM"))
    return re.sub("|".join(_TOKENS), lambda token: _TOKENS[token[0]], day)


def order_of(strftime: str) -> str:
    """Return the order of a format's parts, such as DMY."""
    return "".join(_LETTERS.get(letter, "") for letter in re.findall("%-?(.)", strftime))


_Parsed = tuple[pl.Series, pl.Series | None]
"""Days or wall times, and the zones that their texts name, if any does."""


class _Format(NamedTuple):
    strftime: str
    zone_length: int = 0
    """How many characters after those of the format name a zone."""


@dataclass(frozen=True)
class DateSpelling:
    """How one column's dates are read."""

    order: Order | None = None
    strftime: str | None = None
    counted: bool = False
    """The column holds numbers: a spreadsheet's days, or seconds since 1970."""
    computed: bool = False
    """A formula made the text. Its form must fix the order, except that `03/31/2026` follows `order` if that is set."""

    def dates(self, texts: pl.Series) -> pl.Series:
        """Return the days as written, whatever their zones."""
        # Most exports hold their days in long runs.
        if len(texts) > 10_000 and texts.head(100).n_unique() < 5:
            lengths, values = texts.rle().struct.unnest()
            days = self._parse(values, pl.Date())[0]
            return days.gather(np.repeat(np.arange(len(values), dtype=np.uint32), lengths)).alias(texts.name)
        return self._parse(texts, pl.Date())[0].alias(texts.name)

    def timestamps(self, texts: pl.Series, zone: str) -> pl.Series:
        """Return the instants. `zone` is the datastream's."""
        clocks, stated = self.moments(texts, zone).struct.unnest()
        return (clocks - stated.fill_null(offsets(clocks, zone, is_utc=False))).cast(TIMESTAMP).alias(texts.name)

    def moments(self, texts: pl.Series, zone: str) -> pl.Series:
        """Return a struct of `clock`, the wall time as written, and `offset`, which is NULL if none is written.

        `zone` is the datastream's. The clock is NULL where that doesn't tell what an abbreviation means.
        """
        clocks, names = self._parse(texts, CLOCK)
        if names is None:
            return pl.DataFrame({"clock": clocks}).with_columns(offset=pl.lit(None, SPAN)).to_struct()
        if (names == "UTC").all() and names.null_count() == clocks.null_count():
            return pl.DataFrame({"clock": clocks}).with_columns(offset=pl.lit(timedelta(), SPAN)).to_struct()
        stated = offsets_by_row(names, clocks, False, zone)
        if not (unix := (names == _UNIX).arg_true()).is_empty():
            ahead = offsets(clocks.gather(unix), zone, is_utc=True)
            clocks, stated = clocks.scatter(unix, clocks.gather(unix) + ahead), stated.scatter(unix, ahead)
        clocks = clocks.scatter((names.is_not_null() & stated.is_null()).arg_true(), None)
        return pl.DataFrame({"clock": clocks, "offset": stated}).to_struct()

    def _parse(self, texts: pl.Series, dtype: pl.DataType, tried: tuple[_Format, ...] = ()) -> _Parsed:
        """Read the texts that have one format, and then the rest in the same way."""
        form = _Format(self.strftime) if self.strftime and not tried else self._format_of_first(texts)
        if form is None or form in tried or len(tried) == _MOST_FORMATS:
            return self._one_by_one(texts, dtype)
        values, zones = _in_bulk(texts, form, dtype)
        if values.null_count() == texts.null_count():
            return values, zones
        rest = (values.is_null() & texts.is_not_null()).arg_true()
        more_values, more_zones = self._parse(texts.gather(rest), dtype, (*tried, form))
        if more_zones is not None:
            zones = (texts.clear(len(texts)) if zones is None else zones).scatter(rest, more_zones)
        return values.scatter(rest, more_values), zones

    def _one_by_one(self, texts: pl.Series, dtype: pl.DataType) -> _Parsed:
        distinct = texts.drop_nulls().unique()
        read = [self._moment(text, dtype == pl.Date) or (None, None) for text in distinct]
        found = pl.DataFrame(read, schema={"clock": CLOCK, "zone": pl.String}, orient="row").with_columns(text=distinct)
        rows = texts.to_frame("text").join(found, on="text", how="left", maintain_order="left")
        return rows["clock"].cast(dtype), rows["zone"] if found["zone"].count() else None

    def _moment(self, text: str, as_day: bool) -> tuple[datetime | None, str | None] | None:
        """Return one text's wall time and zone."""
        if self.counted and _EPOCH.fullmatch(text):
            utc = _EPOCH_ZERO + timedelta(seconds=int(text[:10]), milliseconds=int(text[10:] or 0))
            # Unix time names a day only at midnight, which is how pandas writes a date to JSON.
            return None if as_day and utc.time() != time() else (utc, _UNIX)
        if self.counted and _SERIAL.fullmatch(text):
            return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400)), None
        value = self._written(f"{hour[1]} {hour[2]}:00" if (hour := _HOUR.fullmatch(text)) else text)
        return (value.moment(self.order), value.zone) if value else None

    def _written(self, text: str) -> WrittenDate | None:
        # Databases write 0001-01-01 or 99991231 for "no date", which a formula may test for.
        value = written(_PACKED_DAY.sub(r"\1-\2-\3", text), 1) if self.computed else written(text)
        if value is None or self._day_follows_year(value):
            return None
        if self.computed and not value.certain:
            parts = value.match.groupdict()
            return value if self.order and parts.get("gap") == "/" and len(parts["c"]) == 4 else None
        return value

    def _day_follows_year(self, value: WrittenDate) -> bool:
        """Tell whether the given format is year-day-month, which the grammar would misread as an ISO date."""
        return f"%Y{value.match.groupdict().get('gap', '')}%d" in (self.strftime or "")

    def _format_of_first(self, texts: pl.Series) -> _Format | None:
        value = next(filter(None, map(self._written, texts.head(20).drop_nulls())), None)
        if value is None or not (value.certain or self.order):
            return None
        parts = value.match.groupdict()
        if parts.get("weekday") or (parts["zone"] and not parts["H"]):
            return None
        directives = _DIRECTIVES | {"y": "%Y" if len(parts.get("y", "")) == 4 else "%y", "month": "%B"}
        if not value.certain and self.order:
            if self.order not in value.days:
                return None
            year = "%Y" if len(parts["c"]) == 4 else "%y"
            directives |= zip("abc", ({"D": "%d", "M": "%m", "Y": year}[part] for part in self.order), strict=True)
        # UTC stays in the format as it is written, which is quicker than cutting it off.
        zone_length = 0 if parts["zone"].strip() in ("Z", "UTC") else len(parts["zone"])
        form = value.match.string[: len(value.match.string) - zone_length]
        spans = {name: value.match.span(name) for name in directives if parts.get(name)}
        if fraction := parts.get("f"):
            directives["f"], spans["f"] = "%.f" if fraction[0] == "." else f"{fraction[0]}%3f", value.match.span("f")
        if parts.get("p"):
            directives["H"], directives["p"], spans["p"] = (
                "%I",
                "%p",
                (value.match.start("p"), value.match.end("p") + 1),
            )
        for name, (start, end) in sorted(spans.items(), key=lambda item: item[1], reverse=True):
            form = form[:start] + directives[name] + form[end:]
        return _Format(form, zone_length)


def _in_bulk(texts: pl.Series, form: _Format, dtype: pl.DataType) -> _Parsed:
    """Return the values of the texts that have a format, and the zones that they name."""
    strftime, length = form
    heads = _with_all_digits(texts.str.head(-length) if length else texts, strftime)
    try:
        if dtype == pl.Date:
            values = _plausible(heads.str.to_date(strftime, strict=False), strftime)
        else:
            values = _plausible(heads.str.to_datetime(strftime, time_unit="us", strict=False), strftime)
    except pl.exceptions.PolarsError:
        return pl.Series(dtype=dtype).clear(len(texts)), None
    if length:
        endings = texts.str.tail(length).set(values.is_null(), None)
        known = {ending: zone_in(ending) for ending in endings.drop_nulls().unique()}
        zones = endings.replace(known) if known else endings
        return values.set(zones.is_null(), None), zones
    if values.dtype == TIMESTAMP:
        return _as_written(values, texts)
    if dtype == CLOCK and strftime.endswith(("Z", "UTC", "%s")):
        return values, _where_read(values, _UNIX if strftime.endswith("%s") else "UTC")
    return values, None


def _as_written(instants: pl.Series, texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Polars gives UTC for a format with %z. Return the wall times and offsets that the texts have."""
    names = texts.str.extract(r"([+-](?:0[0-9]|1[0-4]):?[0-5][0-9])(?: [^:]*)?$").fill_null("UTC")
    utc = instants.dt.replace_time_zone(None)
    return utc + offsets_by_row(names, utc, True, "UTC"), names.set(utc.is_null(), None)


def _where_read(values: pl.Series, name: str) -> pl.Series:
    names = pl.repeat(name, len(values), eager=True)
    return names.set(values.is_null(), None) if values.has_nulls() else names


def _with_all_digits(texts: pl.Series, form: str) -> pl.Series:
    """Set texts that lack a digit to NULL. Polars would read the month 202611 as 1 January, and 12.11.2 as in 2002."""
    if _COMPACT.fullmatch(form):
        short = texts.str.len_bytes() != len(form) + 2 * form.count("Y")
    elif re.search("%y(?: |$)", form):
        short = texts.str.contains("[-/.][0-9](?: |$)| [0-9]$")
    else:
        return texts
    return texts.set(short.fill_null(False), None) if short.any() else texts


def _plausible(values: pl.Series, form: str) -> pl.Series:
    """Set unlikely years to NULL. Polars reads `24` under %Y as the year 24, and takes years past 9999."""
    years = (1900, 2099) if _COMPACT.fullmatch(form) else (1000, 9999)
    bounds = pl.Series([values.to_physical().min(), values.to_physical().max()], dtype=pl.Int64).cast(values.dtype)
    if bounds.dt.year().is_between(*years).all():
        return values
    return values.set(~values.dt.year().is_between(*years).fill_null(True), None)
