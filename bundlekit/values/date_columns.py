"""Whole columns of dates and timestamps.

Polars parses a batch with the format of its first value. What that leaves goes through the grammar, once per distinct
value.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from bundlekit.values.dates import Order, Written, written
from bundlekit.values.frames import TIMESTAMP

_DIRECTIVES = {"m": "%m", "d": "%d", "H": "%H", "M": "%M", "S": "%S", "z": "%#z"}
_COMPACT = re.compile("(?:%[YymdHMS])+")
_SERIAL = re.compile(r"[2-6][0-9]{4}(?:[.,][0-9]+)?")
_EPOCH = re.compile("1[0-9]{9}(?:[0-9]{3})?")
# The hourly reports of GA4 and Microsoft: 2026040107 and 2026-04-01|7.
_HOUR = re.compile(r"(20[0-9]{6}(?=[0-9]{2})|20[0-9]{2}-[0-9]{2}-[0-9]{2}(?=\|))\|?([0-9]{1,2})")
_SERIAL_ZERO = datetime(1899, 12, 30)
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


@dataclass(frozen=True)
class DateSpelling:
    """How one column's dates are read."""

    order: Order | None = None
    strftime: str | None = None
    counted: bool = False
    """The column holds numbers: a spreadsheet's days, or seconds since 1970."""

    def dates(self, texts: pl.Series) -> pl.Series:
        def day(text: str) -> date | None:
            # Unix time names a day only at midnight, which is how pandas writes a date to JSON.
            unix = self._unix(text)
            moment = unix if unix and unix.time() == time() else self._moment(text)
            return moment.date() if moment else None

        def parse(some: pl.Series) -> pl.Series:
            return self._parse(some, pl.Date(), lambda rest, form: rest.str.to_date(form, strict=False), day)

        # Most exports hold their days in long runs.
        if len(texts) > 10_000 and texts.head(100).n_unique() < 5:
            lengths, values = texts.rle().struct.unnest()
            return parse(values).gather(np.repeat(np.arange(len(values), dtype=np.uint32), lengths)).alias(texts.name)
        return parse(texts)

    def timestamps(self, texts: pl.Series, zone: str) -> pl.Series:
        def in_bulk(rest: pl.Series, form: str) -> pl.Series:
            moments = rest.str.to_datetime(form, time_unit="us", strict=False)
            if moments.dtype != TIMESTAMP:
                local = "UTC" if form.endswith(("Z", "UTC", "%s")) else zone
                moments = moments.dt.replace_time_zone(local, ambiguous="earliest", non_existent="null")
            return moments.dt.convert_time_zone("UTC")

        def instant(text: str) -> datetime | None:
            if moment := self._unix(text) or self._moment(text):
                # In a clock change's gap or fold, this takes the offset from before the change.
                with suppress(OverflowError):
                    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).astimezone(UTC)
            return None

        return self._parse(texts, TIMESTAMP, in_bulk, instant)

    def _parse(
        self,
        texts: pl.Series,
        dtype: pl.DataType,
        in_bulk: Callable[[pl.Series, str], pl.Series],
        one: Callable[[str], date | None],
    ) -> pl.Series:
        values = None
        for form in dict.fromkeys(filter(None, (self.strftime, self._format_of_first(texts)))):
            with suppress(pl.exceptions.PolarsError):
                parsed = _plausible(in_bulk(_with_all_digits(texts, form), form), form)
                values = parsed if values is None else values.fill_null(parsed)
                if values.null_count() == texts.null_count():
                    return values
        if values is None:
            values = pl.repeat(None, len(texts), dtype=dtype, eager=True).alias(texts.name)
        rest = texts.filter(values.is_null()).drop_nulls().unique()
        if rest.is_empty():
            return values
        found = pl.Series([one(text) for text in rest], dtype=dtype)
        return values.fill_null(texts.replace_strict(rest, found, default=None, return_dtype=dtype))

    def _unix(self, text: str) -> datetime | None:
        if not (self.counted and _EPOCH.fullmatch(text)):
            return None
        return datetime.fromtimestamp(int(text[:10]), UTC) + timedelta(milliseconds=int(text[10:] or 0))

    def _moment(self, text: str) -> datetime | None:
        if self.counted and _SERIAL.fullmatch(text):
            return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        value = written(f"{hour[1]} {hour[2]}:00" if (hour := _HOUR.fullmatch(text)) else text)
        return value.moment(self.order) if value and not self._day_follows_year(value) else None

    def _day_follows_year(self, value: Written) -> bool:
        """The grammar would take such values for ISO dates."""
        return f"%Y{value.match.groupdict().get('gap', '')}%d" in (self.strftime or "")

    def _format_of_first(self, texts: pl.Series) -> str | None:
        value = next(filter(None, map(written, texts.head(20).drop_nulls())), None)
        if value is None or self._day_follows_year(value) or not (value.certain or self.order):
            return None
        parts = value.match.groupdict()
        if parts.get("weekday") or parts["zone"] not in (None, "Z", "UTC") or (parts["z"] and not parts["H"]):
            return None
        directives = _DIRECTIVES | {"y": "%Y" if len(parts.get("y", "")) == 4 else "%y", "month": "%B"}
        if not value.certain and self.order:
            if self.order not in value.days:
                return None
            year = "%Y" if len(parts["c"]) == 4 else "%y"
            directives |= zip("abc", ({"D": "%d", "M": "%m", "Y": year}[part] for part in self.order), strict=True)
        form = value.match.string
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
        return form


def _with_all_digits(texts: pl.Series, form: str) -> pl.Series:
    """Polars makes do with one digit for two: it reads the month 202611 as 1 January, and 12.11.2 as a day in 2002."""
    if _COMPACT.fullmatch(form):
        short = texts.str.len_bytes() != len(form) + 2 * form.count("Y")
    elif re.search("%y(?: |$)", form):
        short = texts.str.contains("[-/.][0-9](?: |$)| [0-9]$")
    else:
        return texts
    return texts.set(short.fill_null(False), None) if short.any() else texts


def _plausible(values: pl.Series, form: str) -> pl.Series:
    """Polars reads `24` under %Y as the year 24, and takes years that Python can't hold."""
    years = (1900, 2099) if _COMPACT.fullmatch(form) else (1000, 9999)
    bounds = pl.Series([values.to_physical().min(), values.to_physical().max()], dtype=pl.Int64).cast(values.dtype)
    if bounds.dt.year().is_between(*years).all():
        return values
    return values.set(~values.dt.year().is_between(*years).fill_null(True), None)
