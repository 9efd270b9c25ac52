"""Asks about a bank line that was pending in one download, and seems booked in the next under another day or id.

A line is pending if its status or text says so, or if the next statement opens with the balance before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, Final

import polars as pl

from bundlekit.files.file import File
from bundlekit.files.proving import balance_links
from bundlekit.merging.many_files import Job, found_by_file
from bundlekit.merging.pairs import Pair, Side
from bundlekit.merging.questions import LATER_PENDING, Asking, Option, leave_open
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import DayIndex, Span
from bundlekit.merging.transaction_rows import PENDING_MARK, is_pending, real_id, with_id_and_time
from bundlekit.merging.transactions import has_transactions
from bundlekit.output.display import counted
from bundlekit.output.money import places_of
from bundlekit.proofs import Link
from bundlekit.store import Day, SavedAnswer
from bundlekit.values.days import spans
from bundlekit.values.frames import DAY, FILE, PART, ROW

_TOPIC: Final = "pending"
_LONGEST: Final = timedelta(14)
"""How long a line may stay pending."""
_MAY_CHANGE: Final = pl.col("id").is_null() | (pl.col("amount") < 0)
"""A bank may give a card payment a new id when it books it. A provider keeps the ids of what it takes in."""


@dataclass(frozen=True)
class _Search:
    """The step that finds the pending lines which a later download has again."""

    standing: Side
    older: Side
    newer: Side
    last_day: date
    """The older file's. A line that was booked before it would not have been pending."""
    excess: int | None
    """By how much the older file closes above the newer's opening balance, in minor units."""

    def __call__(self) -> pl.DataFrame:
        standing, older, newer = (_lines(side).collect() for side in (self.standing, self.older, self.newer))
        pending = standing.filter(_MAY_CHANGE, pl.col("is_pending") | pl.col(ROW).is_in(self._last_rows(older)))
        pending = pending.join(newer, on="id", how="anti")
        later = newer.filter(pl.col(DAY) >= self.last_day)
        later = later.join(older.filter(~pl.col("is_pending")), [DAY, "amount", "text"], "anti", nulls_equal=True)
        found = []
        # The text of a booking often differs, and a tip or a rate of exchange changes its amount.
        for alike in ("amount", "word"):
            nth = pl.int_range(pl.len()).over(alike).alias("nth")
            pending, later = (rows.sort(DAY, ROW).with_columns(nth) for rows in (pending, later))
            pairs = pending.join(later, on=[alike, "nth"], suffix="_new")
            pairs = pairs.filter(pl.col(f"{DAY}_new") - pl.col(DAY) <= _LONGEST)
            found.append(pairs.select(FILE, ROW, PART, DAY))
            pending = pending.join(pairs, on=[ROW, PART], how="anti")
            later = later.filter(~pl.col(ROW).is_in(pairs[f"{ROW}_new"].implode()))
        return pl.concat(found)

    def _last_rows(self, lines: pl.DataFrame) -> list[int]:
        """Return the last rows, or else one row, that make up the excess. A file may list them either way round."""
        for is_reversed in (True, False) if self.excess else ():
            latest = lines.sort(ROW, descending=is_reversed)
            if (count := latest["amount"].cum_sum().index_of(self.excess)) is not None:
                return latest[ROW].head(count + 1).to_list()
        return lines.filter(pl.col("amount") == self.excess).sort(DAY)[ROW].tail(1).to_list() if self.excess else []


def settle_pending(resolution: Resolution) -> None:
    """Call it when the overlaps are settled, since those take care of the pending lines inside them."""
    files = [file for file in resolution.chosen if _is_statement(file)]
    worded = {file: () for file in files if any(map(file.typed.conversion.columns.find, ("status", "description")))}
    marked = {file for file, found in found_by_file(resolution, worded, _TOPIC, _with_pending_lines).items() if found}
    excesses = {(one.earlier_file, one.later_file): _excess(one) for one in balance_links(files) if one.is_gap}
    if not (olders := marked.union(older for older, _ in excesses)):
        return
    index, asked = DayIndex(files), {conflict.newer for conflict in resolution.conflicts}
    for file in files:
        index.add(file, min(file.holds), max(file.holds))
    for older in sorted(olders - asked, key=lambda file: file.rank):
        last = max(older.holds)
        following = index.meeting(last, min(last, date.max - _LONGEST) + _LONGEST)
        for newer in sorted(following, key=lambda file: min(file.holds)):
            pair, excess = Pair(resolution, older, newer, Span(last, last - timedelta(1))), excesses.get((older, newer))
            is_next = max(newer.holds) > last and (excess or older in marked) and not newer.stored.legacy
            may_follow = is_next and newer not in asked and not resolution.accounts.apart(older, newer)
            if may_follow and _last_days(pair) and pair.scopes is not None and not _settle(pair, excess):
                break


def _is_statement(file: File) -> bool:
    is_download = bool(file.holds) and not file.stored.is_reply
    return is_download and has_transactions(file) and file.typed.conversion.columns.find("amount") is not None


def _excess(gap: Link[File]) -> int:
    difference = Decimal(gap.earlier.closing or 0) - (gap.later.opening or 0)
    return int(difference.scaleb(places_of(next(iter(gap.earlier_file.accounts)).currency)))


def _last_days(pair: Pair) -> set[Day]:
    """Return the days that the older file still supplies, and on which it may have pending lines."""
    return {day for day in pair.resolution.kept[pair.older] if day and pair.span.first - day <= _LONGEST}


def _settle(pair: Pair, excess: int | None) -> bool:
    """Tell whether nothing is left to ask. An answer says how a bank dates its lines, so it holds for later files."""
    resolution, account = pair.resolution, (pair.older.account or "").casefold()
    said = (one for one in resolution.files.answers if one.topic == _TOPIC and one.details["account"] == account)
    if answer := pair.answer(_TOPIC) or next(said, None):
        _apply(excess, pair, answer)
        return True
    search, facts = _search(pair, excess)
    (days,) = resolution.cached(f"{pair.slot}:{_TOPIC}", facts, partial(resolution.run, _days_of, [search]))
    if found := list(map(date.fromisoformat, days)):
        asking, trying = partial(_asking, account, found), partial(_apply, excess)
        leave_open(pair, frozenset(found) | (pair.newer.holds - pair.older.holds), asking, trying)
    return not found


def _search(pair: Pair, excess: int | None) -> tuple[_Search, list[object]]:
    """Return the step, and plain data that stands for what it compares."""
    resolution, scopes, older, newer, days = (
        pair.resolution,
        pair.scopes or {},
        pair.older,
        pair.newer,
        _last_days(pair),
    )
    standing = Side(resolution.batch(older, days), scopes.get(older))
    old, new = (Side(resolution.all_rows(file), scopes.get(file)) for file in (older, newer))
    facts = [*resolution.facts(older, days), newer.typed.stored.fingerprint, list(scopes.values()), excess]
    return _Search(standing, old, new, pair.span.first, excess), facts


def _apply(excess: int | None, pair: Pair, answer: Option | SavedAnswer) -> None:
    if answer.kind == "newer":
        search, facts = _search(pair, excess)
        pair.resolution.supersede(pair.older, f"{pair.slot}:{_TOPIC}:rows", facts, [search])


def _days_of(search: _Search) -> list[str]:
    return search()[DAY].cast(pl.String).to_list()


def _lines(side: Side) -> pl.LazyFrame:
    """Return each row's id, amount and text, the first word of that text, and whether it says that it is pending."""
    text = pl.col("description") if side.columns.find("description") else pl.lit(None, pl.String)
    word = text.str.replace_all(PENDING_MARK, "").str.to_lowercase().str.extract(r"\p{L}{3,}", 0)
    signs = {"id": real_id(), "text": text, "word": word, "is_pending": is_pending(side.columns).fill_null(False)}
    return with_id_and_time(side.scan(), side.columns).select(FILE, ROW, PART, DAY, "amount", **signs)


def _with_pending_lines(job: Job) -> dict[int, list[Any]]:
    found = (_lines(Side(batch)).filter("is_pending", _MAY_CHANGE).select(FILE).unique() for batch in job[0])
    return {id: [True] for files in found for id in files.collect()[FILE]}


def _asking(account: str, days: Sequence[date], pair: Pair) -> Asking:
    old, new, details = pair.older.label, pair.newer.label, {"account": account}
    options = [
        Option("newer", f"They were booked on a later day, and count only in {new}", LATER_PENDING, details),
        Option("both", "They keep their day when they are booked, and those are further lines", LATER_PENDING, details),
    ]
    cause = (
        f"{old} has {counted(len(days), 'line')} of {spans(set(days))} that had not been booked yet, and {new} has "
        "the same amount or text on a later day."
    )
    return Asking(cause, frozenset(days), options, topic=_TOPIC)
