"""The grammar of dates and times, for one value at a time."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache, lru_cache
from string import ascii_uppercase
from typing import Final, Literal

from bundlekit.values.zone_names import ABBREVIATIONS, find_offset

Order = Literal["DMY", "MDY", "YMD"]
ORDERS: Final[tuple[Order, ...]] = ("DMY", "MDY", "YMD")

_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "sv", "da", "nb", "fi", "pl", "cs", "ro", "hu", "tr")

CENTURY_TURN: Final = 70
"""Two-digit years from this one on are in the 1900s, as in MySQL and Polars."""

_WORD = r"[^\W\d_]+"
_WEEKDAY = rf"(?:(?P<weekday>{_WORD}(?:-feira)?)\.?,? +)?"
_GAP = r"(?:\.?,? +(?:de |of )?|[-/.]|)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|er|º)?"
_MONTH = rf"(?P<month>{_WORD})"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:[Tt]|_|,? +(?:at |um |- )?)(?P<H>\d\d?)[:.](?P<M>\d\d?)(?:[:.](?P<S>\d\d?)(?P<f>[.,;:]\d+)?)?"
    r"(?:\s?(?P<p>[AaPp])(?:\. ?)?[Mm]\.?| Uhr)?)?"
)
_ZONE = r"(?P<zone>(?: ?(?:[Zz]|[A-Z]{3,4}))?(?: ?[-+]\d\d?(?::?\d\d)?)?)"
DATE_FORMS: Final = (
    r"(?P<y>\d{4})(?P<gap>[-/. ]|\. )(?P<m>\d\d?)(?P=gap)(?P<d>\d\d?)",
    r"(?P<a>\d\d?)(?P<gap>[-/. ]|\. )(?P<b>\d\d?)(?P=gap)(?P<c>\d{4}|\d\d)",
    r"(?P<y>(?:19|20)\d\d)(?P<m>0\d|1[012])(?P<d>\d\d)",
    r"(?P<a>\d\d)(?P<b>\d\d)(?P<c>(?:19|20)\d\d)",
    rf"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
    rf"{_MONTH}{_GAP}{_DAY}(?:, *| +|[-/.]){_YEAR}",
    rf"(?P<y>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",
    r"(?P<y>\d{4})年(?P<m>\d\d?)月(?P<d>\d\d?)日",
)
_COMPACT = r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)[T ]?(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)"
_WHOLE_HOUR = r"(?P<y>\d{4})(?P<gap>[-/.])(?P<m>\d\d?)(?P=gap)(?P<d>\d\d?)[T ](?P<H>\d\d?)"
_GRAMMAR = (
    *(re.compile(rf"{_WEEKDAY}{form}\.?{_TIME}{_ZONE}") for form in DATE_FORMS),
    *(re.compile(form + _ZONE) for form in (_COMPACT, _WHOLE_HOUR)),
)
_DIRECTION_MARKS = dict.fromkeys((0x200E, 0x200F))
_MAY_BE_DATE = re.compile(r"\d\d.*\d|\d.+\d\d")


@dataclass(frozen=True)
class WrittenDate:
    """A date as it is written: the day that it means under each order that fits, and its time if it has one."""

    days: dict[Order, date]
    clock: time | None
    match: re.Match[str]

    @property
    def certain(self) -> bool:
        """Whether its form fixes the order of day, month and year, as 2026-03-04 and 4 March 2026 do."""
        return "a" not in self.match.re.groupindex

    @property
    def zone(self) -> str | None:
        """The offset or abbreviation that it ends with."""
        return zone_in(self.match["zone"])

    def day(self, order: Order | None) -> date | None:
        """Return the day in a column's order. Without an order, return it only if one reading fits."""
        if order and not self.certain:
            return self.days.get(order)
        days = {day for fits, day in self.days.items() if self.certain or fits != "YMD"}
        return days.pop() if len(days) == 1 else None

    def moment(self, order: Order | None) -> datetime | None:
        """Return the wall time, without the zone."""
        day = self.day(order)
        return datetime.combine(day, self.clock or time()) if day else None


def zone_in(ending: str) -> str | None:
    """Return the offset or abbreviation that the text after a time is, or None."""
    if not re.fullmatch(_ZONE, ending):
        return None
    name = ending.strip().upper()
    if name in ABBREVIATIONS:
        return name
    offset = name.lstrip(ascii_uppercase).strip()
    return None if find_offset(offset, "UTC") is None else offset


def written(text: str, first_year: int = 1000) -> WrittenDate | None:
    """Parse a date with or without a time, or return None."""
    return _written(text, first_year) if 5 < len(text) < 80 and _MAY_BE_DATE.search(text) else None


@lru_cache(maxsize=8192)
def _written(text: str, first_year: int) -> WrittenDate | None:
    text = " ".join(unicodedata.normalize("NFC", text).translate(_DIRECTION_MARKS).split()).removeprefix("'")
    for form in _GRAMMAR:
        if match := form.fullmatch(text):
            parts = match.groupdict()
            if parts.get("weekday") and not _is_weekday(parts["weekday"]):
                continue
            try:
                clock = _clock(parts)
            except ValueError:
                continue
            if days := _days(parts, first_year):
                return WrittenDate(days, clock, match)
    return None


def _days(parts: dict[str, str], first_year: int) -> dict[Order, date]:
    readings: dict[Order, tuple[str, str | int, str]]
    if "a" in parts:
        a, b, c = parts["a"], parts["b"], parts["c"]
        readings = {"DMY": (c, b, a), "MDY": (c, a, b)}
        if len(a) == len(c) == 2:
            readings["YMD"] = (a, b, c)
    else:
        readings = {"YMD": (parts["y"], parts.get("m") or month_number(parts["month"]), parts["d"])}
    days = {}
    for order, (year, month, day) in readings.items():
        full_year = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < CENTURY_TURN else 1900)
        try:
            if full_year >= first_year:
                days[order] = date(full_year, int(month), int(day))
        except ValueError:
            continue
    return days


def _clock(parts: dict[str, str]) -> time | None:
    if ending := parts["zone"]:
        zone = zone_in(ending)
        # Without a time, only XML's "2026-04-01+02:00" is an offset; "01-02-03-04" is no date.
        if not zone or not (parts["H"] or zone.isalpha() or ":" in zone):
            raise ValueError(ending)
    if not parts["H"]:
        return time() if ending else None
    hour = int(parts["H"])
    if half := parts.get("p"):
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if half in "Pp" else 0)
    microseconds = int((parts.get("f") or ".")[1:7].ljust(6, "0"))
    return time(hour, int(parts.get("M") or 0), int(parts.get("S") or 0), microseconds)


def _plain(word: str) -> str:
    return unicodedata.normalize("NFKD", word.casefold()).encode("ascii", "ignore").decode().rstrip(".")


def month_number(word: str) -> int:
    """Return the month that a word names, or 0."""
    return _names(("en",))[0].get(_plain(word)) or _names(_LANGUAGES)[0].get(_plain(word), 0)


def _is_weekday(word: str) -> bool:
    return _plain(word) in _names(("en",))[1] or _plain(word) in _names(_LANGUAGES)[1]


@cache
def _names(languages: tuple[str, ...]) -> tuple[dict[str, int], set[str]]:
    """Return the month and weekday names of some languages, without those that mean different months in two."""
    from babel import Locale

    meanings: dict[str, set[int]] = {"sept": {9}, "mrz": {3}, "maerz": {3}, "janner": {1}}
    weekdays = {"tues", "thur", "thurs"}
    for locale in map(Locale, languages):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                weekdays.update(map(_plain, locale.days[context][width].values()))
                for number, name in locale.months[context][width].items():
                    meanings.setdefault(_plain(name), set()).add(number)
    return {name: min(numbers) for name, numbers in meanings.items() if len(numbers) == 1}, weekdays
