"""Asks about a bank line that was pending in one download, and seems booked in the next under another day or id.

A line is pending if its status or text says so, or if the next statement opens with the balance before it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Final

import polars as pl

from bundlekit.files.file import File
from bundlekit.files.proving import balance_links
from bundlekit.merging.many_files import found_by_file
from bundlekit.merging.pairs import Pair, Side
from bundlekit.merging.pending_rows import LONGEST, Balances, PendingSearch, with_pending_lines, with_the_same_lines
from bundlekit.merging.questions import LATER_PENDING, Asking, Option, leave_open
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import DayIndex, Span
from bundlekit.merging.transaction_rows import is_of_a_bank
from bundlekit.merging.transactions import has_transactions
from bundlekit.output.display import counted
from bundlekit.output.money import places_of
from bundlekit.store import Day, SavedAnswer
from bundlekit.values.days import spans
from bundlekit.values.frames import DAY

_TOPIC: Final = "pending"


def settle_pending(resolution: Resolution) -> None:
    """Call it when the overlaps are settled, since those take care of the pending lines inside them."""
    files = [file for file in resolution.chosen if _is_statement(file)]
    worded = {file: () for file in files if any(map(file.typed.conversion.columns.find, ("status", "description")))}
    marked = {file for file, found in found_by_file(resolution, worded, _TOPIC, with_pending_lines).items() if found}
    links = _balances(files)
    olders = marked.union(file for file, own in links.items() if any(one.excess for one in own.values()))
    following, earlier = _following(files, olders), defaultdict[File, list[File]](list)
    for older, newers in following.items():
        for newer in newers if older in marked else ():
            earlier[newer].append(older)
    alike = found_by_file(resolution, earlier, f"{_TOPIC}:alike", with_the_same_lines)
    asked = {conflict.newer for conflict in resolution.conflicts}
    answers = [(file, one.kind) for file in files for one in file.answers if one.topic == _TOPIC]
    for older in (file for file in following if file not in asked):
        last, balances = max(older.holds), links.get(older, {})
        said = {
            kind
            for file, kind in answers
            if file.account == older.account and _may_be_one_account(resolution, file, older)
        }
        for newer in (file for file in following[older] if file in balances or older.id in alike.get(file, ())):
            pair = Pair(resolution, older, newer, Span(last, last - timedelta(1)))
            # Balances that go on speak for all later files.
            own = balances.get(newer) or next((one for one in balances.values() if not one.excess), None)
            is_next = newer not in asked and _may_be_one_account(resolution, older, newer)
            if is_next and _last_days(pair) and not _settle(pair, own, said):
                break


def _following(files: Sequence[File], olders: Collection[File]) -> dict[File, list[File]]:
    """Return for each of some files those that go on after it, the nearest first."""
    index, found = DayIndex(files if olders else ()), {}
    for file in files if olders else ():
        index.add(file, min(file.holds), max(file.holds))
    for older in (file for file in files if file in olders):
        near = index.meeting(last := max(older.holds), min(last, date.max - LONGEST) + LONGEST)
        later = (file for file in near if max(file.holds) > last and not file.stored.legacy)
        found[older] = sorted(later, key=lambda file: min(file.holds))
    return found


def _is_statement(file: File) -> bool:
    columns = file.typed.conversion.columns
    is_download = bool(columns.find("amount") and file.holds) and not file.stored.is_reply
    return is_download and has_transactions(file) and is_of_a_bank(columns)


def _may_be_one_account(resolution: Resolution, one: File, other: File) -> bool:
    return not resolution.accounts.apart(one, other) and resolution.accounts.in_common(one, other) is not None


def _balances(files: Sequence[File]) -> dict[File, dict[File, Balances]]:
    """Return for each statement the ones that come next."""
    found: defaultdict[File, dict[File, Balances]] = defaultdict(dict)
    for link in balance_links(files):
        places, closing = places_of(next(iter(link.earlier_file.accounts)).currency), link.earlier.closing
        if closing is not None and link.earlier_file is not link.later_file:
            moved, excess = (int((closing - (one.opening or 0)).scaleb(places)) for one in (link.earlier, link.later))
            found[link.earlier_file][link.later_file] = Balances(moved, excess)
    return found


def _last_days(pair: Pair) -> set[Day]:
    """Return the days that the older file still supplies, and on which it may have pending lines."""
    return {day for day in pair.resolution.kept[pair.older] if day and pair.span.first - day <= LONGEST}


def _settle(pair: Pair, balances: Balances | None, said: Collection[str | None]) -> bool:
    """Tell whether nothing is left to ask. `said` has the kinds of the answers about this account's earlier files.

    Only balances can speak against an answer that lines keep their day.
    """
    resolution = pair.resolution
    if answer := pair.answer(_TOPIC):
        _apply(balances, pair, answer)
        return True
    if "both" in said and not (balances and balances.excess):
        return True
    search, facts = _search(pair, balances, by_balances_only="both" in said)
    if "newer" in said:
        resolution.supersede(pair.older, f"{pair.slot}:{_TOPIC}:rows", facts, [search])
        return True
    (days,) = resolution.cached(f"{pair.slot}:{_TOPIC}", facts, partial(resolution.run, _days_of, [search]))
    if found := list(map(date.fromisoformat, days)):
        concerned = frozenset(found) | (pair.newer.holds - pair.older.holds)
        leave_open(pair, concerned, partial(_asking, found), partial(_apply, balances))
    return not found


def _search(pair: Pair, balances: Balances | None, *, by_balances_only: bool) -> tuple[PendingSearch, list[object]]:
    """Return the step, and plain data that stands for what it compares."""
    resolution, scopes, older, newer = pair.resolution, pair.scopes or {}, pair.older, pair.newer
    standing = Side(resolution.batch(older, days := _last_days(pair)), scopes.get(older))
    old, new = (Side(resolution.all_rows(file), scopes.get(file)) for file in (older, newer))
    facts = [*resolution.facts(older, days), newer.typed.stored.fingerprint, list(scopes.values())]
    return PendingSearch(standing, old, new, pair.span.first, balances, by_balances_only), [
        *facts,
        balances,
        by_balances_only,
    ]


def _apply(balances: Balances | None, pair: Pair, answer: Option | SavedAnswer) -> None:
    if answer.kind == "newer":
        search, facts = _search(pair, balances, by_balances_only=False)
        pair.resolution.supersede(pair.older, f"{pair.slot}:{_TOPIC}:rows", facts, [search])


def _days_of(search: PendingSearch) -> list[str]:
    return search()[DAY].cast(pl.String).to_list()


def _asking(days: Sequence[date], pair: Pair) -> Asking:
    old, new = pair.older.label, pair.newer.label
    options = [
        Option("newer", f"They were booked on a later day, and count only in {new}", LATER_PENDING),
        Option("both", "They keep their day when they are booked, and those are further lines", LATER_PENDING),
    ]
    cause = (
        f"{old} has {counted(len(days), 'line')} of {spans(set(days))} that had not been booked yet, and {new} has "
        "the same amount or text on a later day."
    )
    return Asking(cause, frozenset(days), options, topic=_TOPIC)
