"""The grammar of dates and times, for one value at a time."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from functools import cache, lru_cache
from typing import Final, Literal

Order = Literal["DMY", "MDY", "YMD"]
ORDERS: Final[tuple[Order, ...]] = ("DMY", "MDY", "YMD")

_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "sv", "da", "nb", "fi", "pl", "cs", "ro", "hu", "tr")
# Abbreviations with several meanings, such as CST, IST and BST, are left out.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2}
_ZONE_HOURS |= {"EEST": 3, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9}

_WORD = r"[^\W\d_]+"
_WEEKDAY = rf"(?:(?P<weekday>{_WORD}(?:-feira)?)\.?,? +)?"
_GAP = r"(?:\.?,? +(?:de |of )?|[-/.]|)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|er|º)?"
_MONTH = rf"(?P<month>{_WORD})"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|_|,? +(?:at |um |- )?)(?P<H>\d\d?)[:.](?P<M>\d\d?)(?:[:.](?P<S>\d\d?)(?P<f>[.,;:]\d{1,9})?)?"
    r"(?:\s?(?P<p>[AaPp])(?:\. ?)?[Mm]\.?| Uhr)?)?"
)
_ZONE = r"(?: ?(?P<zone>Z|[A-Z]{3,4}))?(?: ?(?P<z>[-+]\d\d?(?::?\d\d)?))?"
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
_GRAMMAR = (
    *(re.compile(rf"{_WEEKDAY}{form}\.?{_TIME}{_ZONE}") for form in DATE_FORMS),
    re.compile(_COMPACT + _ZONE),
)
_DIRECTION_MARKS = dict.fromkeys((0x200E, 0x200F))
_MAY_BE_DATE = re.compile(r"\d\d.*\d|\d.+\d\d")


@dataclass(frozen=True)
class Written:
    """A date as it is written: the day that it means under each order that fits, and its time if it has one."""

    days: dict[Order, date]
    clock: time | None
    match: re.Match[str]

    @property
    def certain(self) -> bool:
        """Whether the order of its parts shows in the way that it is written."""
        return "a" not in self.match.re.groupindex

    def day(self, order: Order | None) -> date | None:
        """Return the day under a column's order; without one, only if there can be no doubt."""
        if order and not self.certain:
            return self.days.get(order)
        days = {day for fits, day in self.days.items() if self.certain or fits != "YMD"}
        return days.pop() if len(days) == 1 else None

    def moment(self, order: Order | None) -> datetime | None:
        day = self.day(order)
        return datetime.combine(day, self.clock or time()) if day else None


def written(text: str) -> Written | None:
    """Parse a date with or without a time, or return None."""
    return _written(text) if 5 < len(text) < 80 and _MAY_BE_DATE.search(text) else None


@lru_cache(maxsize=8192)
def _written(text: str) -> Written | None:
    text = " ".join(unicodedata.normalize("NFC", text).translate(_DIRECTION_MARKS).split()).removeprefix("'")
    for form in _GRAMMAR:
        if match := form.fullmatch(text):
            parts = match.groupdict()
            if parts.get("weekday") and not _is_weekday(parts["weekday"]):
                continue
            try:
                clock = _clock(parts)
            except (ValueError, KeyError):
                continue
            if days := _days(parts):
                return Written(days, clock, match)
    return None


def _days(parts: dict[str, str]) -> dict[Order, date]:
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
        full_year = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < 69 else 1900)
        try:
            if full_year >= 1000:
                days[order] = date(full_year, int(month), int(day))
        except ValueError:
            continue
    return days


def _clock(parts: dict[str, str]) -> time | None:
    zone = None
    if offset := parts["z"]:
        digits = offset[1:].replace(":", "")
        hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
        # Without a time, only XML's "2026-04-01+02:00" is an offset; "01-02-03-04" is no date.
        if int(minutes) > 59 or not (parts["H"] or ":" in offset):
            raise ValueError(offset)
        zone = timezone(timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if offset[0] == "-" else 1))
    elif parts["zone"]:
        zone = timezone(timedelta(hours=_ZONE_HOURS[parts["zone"]]))
    if not parts["H"]:
        return time(tzinfo=zone) if zone else None
    hour = int(parts["H"])
    if half := parts.get("p"):
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if half in "Pp" else 0)
    microseconds = int((parts.get("f") or ".")[1:7].ljust(6, "0"))
    return time(hour, int(parts["M"]), int(parts["S"] or 0), microseconds, zone)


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
