"""The dates that a file's name or title states."""

import re
from collections.abc import Iterator
from datetime import date

from bundlekit.values.dates import DATE_FORMS, Order, WrittenDate, written

_FORMS = tuple(re.compile(rf"(?:(?<![^\W_])|(?<!\d)(?=\d)){form}(?!\d)") for form in DATE_FORMS)
_SHORT_RANGE = re.compile(r"\b([^\W\d_]+)\.? (\d\d?) ?[-–] ?(?:([^\W\d_]+)\.? )?(\d\d?),? (\d{4})")
_DAYS_FIRST = re.compile(r"\b(?<![-/.])(\d\d?)\.?(?: ([^\W\d_]+)\.?)? ?[-–] ?(\d\d?)\.? ([^\W\d_]+)\.?,? (\d{4})")
_NOT_THE_RANGE = re.compile(
    r"generat|creat|export(?:ed| date)|download|print|last completed|as of|run (?:on|at|date)|erstellt|stand\b|généré",
    re.IGNORECASE,
)
_BOUND = re.compile(r"\b(?:start|end|from|to|until|von|bis|van|tot|du|au|desde|hasta)\b", re.IGNORECASE)


def dates_in(text: str) -> list[WrittenDate]:
    """Return the dates that stand in a line of text, from left to right."""
    found: list[WrittenDate] = []
    end = 0
    for start, stop, value in sorted(_candidates(text[:500]), key=lambda item: (item[0], -item[1])):
        if start >= end:
            found.append(value)
            end = stop
    return found


def _candidates(text: str) -> Iterator[tuple[int, int, WrittenDate]]:
    for form in _FORMS:
        position = 0
        while match := form.search(text, position):
            parts = match.groupdict()
            # In running text, a two-digit year is more often a version, a time or the day of the next date.
            value = written(match[0]) if len(parts.get("y") or parts.get("c") or "....") == 4 else None
            if value:
                yield match.start(), match.end(), value
            position = match.end() if value else match.start() + 1


def _span(values: list[WrittenDate], order: Order | None = None) -> tuple[date, date] | None:
    shown = {next(iter(value.days)) for value in values if not value.certain and len(value.days) == 1}
    days = [value.day(shown.copy().pop() if len(shown) == 1 else order) for value in values]
    known = [day for day in days if day]
    return (min(known), max(known)) if days and len(known) == len(days) else None


def range_in_name(name: str) -> tuple[date, date] | None:
    """Return the first and last of the dates in a file's name, unless one of them is ambiguous."""
    name = re.sub(r"(?<!\d)(\d{4}|\d\d)_(\d\d)_(\d{4}|\d\d)(?!\d)", r"\1-\2-\3", name)
    name = re.sub(r"(?<!\d)(20\d{6})\d{6}(?!\d)", r"\1", name)
    return _span(dates_in(name.replace("_", " ")))


def range_in_title(title: str, order: Order | None) -> tuple[date, date] | None:
    """Return the days that the lines above the header say the report covers. The day of export is not among them."""
    lines = [_NOT_THE_RANGE.split(line[:500])[0] for line in title.splitlines()]
    lines = [_SHORT_RANGE.sub(_in_full, _DAYS_FIRST.sub(_months_first, line)) for line in lines]
    dated = [(line, values) for line in lines if (values := dates_in(line))]
    pairs = [values for _, values in dated if len(values) == 2]
    if pairs:
        return _span(pairs[0], order)
    values = [value for _, values in dated for value in values]
    if len(values) > 2:
        values = [value for line, values in dated if _BOUND.search(line) for value in values]
    return _span(values, order) if len(values) <= 2 else None


def _months_first(match: re.Match[str]) -> str:
    day, month, last_day, last_month, year = match.groups()
    return f"{month or last_month} {day} - {last_month} {last_day}, {year}"


def _in_full(match: re.Match[str]) -> str:
    """Spell out "May 1 - 10, 2013" and "Dec 20 - Jan 5, 2014"."""
    month, day, last_month, last_day, year = match.groups()
    last = f"{last_month or month} {last_day}, {year}"
    start, end = written(f"{month} {day}, {year}"), written(last)
    if not start or not end:
        return match[0]
    return f"{month} {day}, {int(year) - (start.days['YMD'] > end.days['YMD'])} - {last}"
