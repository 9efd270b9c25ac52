"""What the names of a file's date columns say about the periods of its rows."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from bundlekit.settings.models import Period

WORDS: Final[dict[Period, str]] = {
    "day": "day|daily|hour|hourly|tag|täglich|jour|día|dia|giorno|dag",
    "week": "week|weekly|wk|woche|kalenderwoche|kw|wöchentlich|semaine|semana|settimana|vecka|uge|uke|tydzień",
    "month": "month|monthly|yearmonth|monat|monatlich|mois|mes|mês|mese|maand|månad|måned|miesiąc",
    "quarter": "quarter|quarterly|quartal|trimestre|kwartaal",
    "year": "year|yearly|annual|jahr|année|año|ano|anno|jaar",
}
"""Regular expressions for the words of each period, the shortest period first."""

# Each word for the start of a period, with those that take its place in the name of the column for the end.
_OPPOSITES: Final = {
    "start": ("end", "stop", "ende", "einde"),
    "starts": ("ends",),
    "starting": ("ending",),
    "begin": ("end", "einde"),
    "beginning": ("ending", "end"),
    "from": ("to", "until", "till"),
    "since": ("until",),
    "von": ("bis",),
    "van": ("tot",),
    "beginn": ("ende",),
    "berichtsstart": ("berichtsende",),
    "berichtsbeginn": ("berichtsende",),
    "startdate": ("enddate",),
    "startdatum": ("enddatum", "einddatum"),
    "begindatum": ("einddatum",),
    "début": ("fin",),
    "inicio": ("fin", "finalización"),
    "início": ("término", "fim"),
    "inizio": ("fine",),
    "desde": ("hasta",),
}
_PLAIN_DATES: Final = ("date", "datum", "fecha", "data", "period", "time period")
_PLAIN_ENDS: Final = ("end date", "date end", "date to", "to date", "period end", "end", "until", "enddatum")


def words_of(name: str) -> list[str]:
    """Split `Start Date (in UTC)`, `date_start` or `TimePeriod` into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=256)
def period_in(name: str) -> Period | None:
    """Return the shortest period that a name has a word for: `Day of week` is a day, and `Year month` a month."""
    words = words_of(name)
    found = next((period for period, known in WORDS.items() if set(words) & set(known.split("|"))), None)
    return "week_ending" if found == "week" and {"ending", "end", "ended"} & set(words) else found


@lru_cache(maxsize=256)
def names_a_start(name: str) -> bool:
    """Tell whether a date column is named as the start of a period, as LinkedIn's and Microsoft's are."""
    return bool({*_OPPOSITES, "period", "zeitraum", "période"} & set(words_of(name)))


def end_column(date_column: str, columns: Sequence[str]) -> str | None:
    """Return the column that may hold the end of each row's period. `Campaign End Date` is none for `Start Date`."""
    words, known = words_of(date_column), {" ".join(words_of(name)): name for name in columns if name != date_column}
    wanted = [
        " ".join([*words[:at], end, *words[at + 1 :]])
        for at, word in enumerate(words)
        for end in _OPPOSITES.get(word, ())
    ]
    # Beside a column for a start, a plain `End date` is the campaign's.
    if " ".join(words) in _PLAIN_DATES and not any(_OPPOSITES.keys() & set(name.split()) for name in known):
        wanted += _PLAIN_ENDS
    return next((known[name] for name in wanted if name in known), None)


def ends_the_report(column: str, date_column: str, columns: Sequence[str]) -> bool:
    """Tell whether a column is the end of a start other than a row's day, as `Reporting ends` is beside `Day`."""
    starts = (name for name in columns if name != date_column and is_pair(name))
    return period_in(date_column) == "day" and any(end_column(name, columns) == column for name in starts)


def is_pair(date_column: str) -> bool:
    """Tell whether `end_column` goes by the date column's own word for a start, which leaves no doubt."""
    return bool(_OPPOSITES.keys() & set(words_of(date_column)))
