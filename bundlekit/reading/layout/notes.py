"""Rows under the header that are neither data nor totals: notes, units, repeated headers and other tables."""

import re
from collections.abc import Sequence

from bundlekit.reading.cells import VALUES, is_void, kind_of
from bundlekit.reading.layout.candidates import Candidate
from bundlekit.reading.layout.header import Heading, familiar, filled, is_names
from bundlekit.reading.layout.labels import CLOSING, PLAIN_BALANCE, STATISTIC, balance_in, label_in
from bundlekit.reading.layout.titles import dates_in
from bundlekit.reading.shape import folded

NOTE = "note"

_NOTICE = re.compile(
    r"©|\(c\) |copyright|all rights reserved|^\s*(?:#(?:\s|#|$)|//|\*+\s?\w|```|[-=_]{3})|end of (?:report|file)"
    r"|^\s*(?:(?:generated|exported|downloaded|printed|created) (?:on|at|by)\b|page \d|source:|note:)"
    r"|^\W*\d+ (?:rows|records)\b",
    re.IGNORECASE,
)
_PROPERTY = re.compile(r":\s*$|\w: \S")
_COUNT = re.compile(r"\b(?:rows|records|lines|count|page|anzahl)\b", re.IGNORECASE)
_UNIT = re.compile(r"\s*(?:[A-Z]{3}|[$€£¥%#]|[(\[].*[)\]]|in \w+|count|number)\s*")


def why_left_out(candidate: Candidate, *, apart: bool, last: bool) -> str | None:
    """Return why a row is left out, if it is such a row. `apart`: the line above it is no data either."""
    if _repeats_header(candidate):
        return "repeated header"
    texts = candidate.texts
    if len(candidate.cells) == 1:
        return None
    if candidate.dated or kind_of(texts[0]) in VALUES:
        time_of_export = len(texts) == 1 and kind_of(texts[0]) == "timestamp" and apart and last and candidate.odd
        return NOTE if time_of_export else None
    if all(set(text) <= set("-=_ +|:") and len(text) > 2 and not text.startswith(" ") for text in texts):
        return "rule"
    if _is_units(candidate):
        return "units"
    if _is_average(candidate, apart):
        return "average"
    if len(texts) == 1:
        return NOTE if _is_remark(candidate, apart) and not _is_unsplit_row(candidate) else None
    if candidate.misplaced and re.match(PLAIN_BALANCE, texts[0]):
        return "balance"
    return NOTE if not candidate.label and _is_property(candidate, apart and last) else None


def dated_balances(candidates: Sequence[Candidate]) -> list[int]:
    """Return a statement's opening and closing balance. An opening balance alone is a booking, and many are data."""
    found = {
        candidate.row: text for candidate in candidates if candidate.dated and (text := balance_in(candidate.cells))
    }
    return list(found) if len(found) <= 2 and any(re.search(CLOSING, text) for text in found.values()) else []


def starts_table(candidate: Candidate, notes: Sequence[Candidate], *, apart: bool) -> bool:
    """Return whether a row is the header of another table. `notes` stand between the last data row and this one."""
    layout = candidate.layout
    if not is_names(candidate.raw) or not candidate.following:
        return False
    if _repeats_header(candidate):
        # GA4 repeats its table for each period or segment that is compared, and only the comments tell them apart.
        title = {text for row in layout.above for text in row}
        new = [text for note in notes for text in note.texts if text not in title]
        return layout.date is None and any(text.startswith("# ") or dates_in(text) for text in new)
    if len(candidate.texts) == 2 and any(
        "".join(row[:1]).endswith(":") for row in (candidate.raw, *candidate.following)
    ):
        return False
    if (not candidate.flaw and layout.fits(candidate.cells)) or candidate.row == layout.header_row + 1:
        return False
    heading = Heading([candidate.raw, *candidate.following], 0)
    if heading.size == 2 and not heading.heads_table and familiar(candidate.raw) < 2 and "number" not in heading.kinds:
        return False
    known = sum(folded(text) in layout.folded_header for text in candidate.texts)
    return heading.has_values and (apart or max(known, familiar(candidate.raw)) * 2 > heading.size)


def _repeats_header(candidate: Candidate) -> bool:
    same = [folded(text).strip('"') for text in candidate.cells] == candidate.layout.folded_header
    return same and filled(candidate.raw) == filled(candidate.cells)


def _is_average(candidate: Candidate, apart: bool) -> bool:
    beside_total = apart or any(map(label_in, candidate.following[:1]))
    return bool(re.match(STATISTIC, candidate.texts[0]) and (candidate.misplaced or candidate.gaps or beside_total))


def _is_units(candidate: Candidate) -> bool:
    if candidate.row != candidate.layout.header_row + 1 or any(kind_of(text) in VALUES for text in candidate.cells):
        return False
    words = [candidate.cells[at] for at in candidate.layout.measures if not is_void(candidate.cells[at])]
    return any(map(_UNIT.fullmatch, words)) or (bool(words) and candidate.gaps > 0 and bool(candidate.following))


def _is_remark(candidate: Candidate, apart: bool) -> bool:
    """Tell a line of text from a data row in which only one cell is filled."""
    text = candidate.texts[0].strip()[:300]
    words = len(text.split())
    if _NOTICE.search(text):
        return candidate.odd or apart or (bool(candidate.layout.measures) and not candidate.following)
    if candidate.flaw and candidate.flaw.cut_off:
        return apart and words > 1
    wordy = words > 3 or _PROPERTY.search(text) is not None
    return (candidate.misplaced and words > 1) or candidate.odd + apart + wordy > 1


def _is_unsplit_row(candidate: Candidate) -> bool:
    """Return whether a line of text is a data row with another separator, or with quotes around all of it."""
    layout = candidate.layout
    rows = (candidate.texts[0].split(separator) for separator in "\t;,|")
    split = (layout.project(row) for row in rows if len(row) >= len(layout.columns))
    return any(layout.fits(row) and any(kind_of(text) in VALUES for text in row) for row in split)


def _is_property(candidate: Candidate, in_footer: bool) -> bool:
    """Return whether a row is such as `Rows:,25` or `Exported,2026-04-05`."""
    layout, key = candidate.layout, candidate.texts[0].strip()[:300]
    if not candidate.odd or not (in_footer or _NOTICE.search(key) or _PROPERTY.search(key)):
        return False
    short = len(candidate.texts) <= max(2, len(layout.columns) // 2)
    no_amounts = all(kind_of(candidate.cells[at]) != "number" for at in layout.measures)
    return key.endswith(":") or (short and (no_amounts or _COUNT.search(key) is not None))
