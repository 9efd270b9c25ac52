"""The strategies that clear: all earlier files, or a range of days. The second asks before it clears too much."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from bundlekit.errors import Remedy
from bundlekit.files.file import File
from bundlekit.merging.accounts import Likeness, are_named_alike, have_other_currencies
from bundlekit.merging.downloads import account_replies, settle_downloads
from bundlekit.merging.figures import compare
from bundlekit.merging.ids import same_id
from bundlekit.merging.overlaps import settle_appended
from bundlekit.merging.pairs import Pair, Scope
from bundlekit.merging.pending import settle_pending
from bundlekit.merging.precedence import ACCOUNTS, ORDER, Version
from bundlekit.merging.questions import THIS_FILE, TWO_ACCOUNTS, Asking, Option, leave_open
from bundlekit.merging.renamed_accounts import settle_renamed_accounts
from bundlekit.merging.requests import account_key, is_part_of_history, is_requested, whole_days
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import DayIndex, keeps_to_its_range, overwritten_span, span_of
from bundlekit.merging.transactions import has_transactions
from bundlekit.merging.undoing import UNDOES, undoes
from bundlekit.output.display import counted
from bundlekit.store import Account
from bundlekit.values.days import span, spans

_DAYS = "days"


def _clearing(resolution: Resolution) -> list[File]:
    return [file for file in resolution.chosen if file.passing_days or resolution.files.settings.write.allow_empty]


def settle_overwritten(resolution: Resolution) -> None:
    """Keep the last file. A connector brings its history in many replies, so those count as one file."""
    for last in _clearing(resolution)[-1:]:
        standing = _standing_with(last, resolution.chosen)
        for file in resolution.chosen:
            if file.rank < last.rank and file not in standing:
                resolution.kept[file].clear()
        if len(standing) > 1 and all(map(is_part_of_history, standing)):
            settle_appended(resolution)


def _standing_with(last: File, files: Sequence[File]) -> set[File]:
    if last.stored.origin != "request" or last.stored.legacy:
        return {last}
    same_call = {file for file in files if file.stored.call == last.stored.call}
    if not all(map(is_part_of_history, same_call)):
        return same_call
    # Of the files that release 0.1.0 had used, only the last one counted.
    since = max((file.rank for file in files if file.stored.legacy), default=0)
    return {file for file in files if file.rank >= since and is_part_of_history(file)}


def settle_overwritten_ranges(resolution: Resolution) -> None:
    index, clearing = DayIndex(resolution.chosen), set(_clearing(resolution))
    for newer in resolution.chosen:
        held = [day for day in newer.passing_days if day]
        if newer in clearing and (held or newer.stored.start or newer.stored.end):
            reach = overwritten_span(newer)
            olders = index.meeting(min([reach.first, *held]), max([reach.last, *held]))
            _overwrite(resolution, newer, olders)
            for older in olders:
                index.remove(older, older.holds - resolution.kept[older])
        if newer.holds:
            index.add(newer, min(newer.holds), max(newer.holds))
    settle_pending(resolution)
    settle_renamed_accounts(resolution)
    settle_downloads(resolution, account_replies(resolution.chosen) & clearing, only_earlier=True)


def answers_about(file: File) -> dict[str, str | None]:
    """Return by topic the kinds of the answers that say what a file may clear."""
    own = (answer for answer in file.answers if answer.file_ids[-1] == file.id)
    return {answer.topic: answer.kind for answer in own if answer.topic in (ACCOUNTS, _DAYS)}


def _overwrite(resolution: Resolution, newer: File, olders: Collection[File]) -> None:
    own, said = {day for day in newer.passing_days if day}, answers_about(newer)
    if is_requested(newer) or (newer.stored.legacy and not resolution.is_review and not said):
        first, last = whole_days(newer, newer.range_of(newer.passing_days))
        for older in (one for one in olders if account_key(newer) in (None, account_key(one))):
            resolution.drop(older, [day for day in older.holds if first <= day <= last or day in own])
        return
    pairs = [_pair(resolution, older, newer) for older in olders]
    pairs = [pair for pair in pairs if pair.has_rows(pair.older) or not own.isdisjoint(pair.older.holds)]
    emptied = frozenset(
        day for pair in pairs for day in pair.days(pair.older) - own if day and own_accounts(pair) != ()
    )
    if len(emptied) > len(own) and not (newer.stored.start or newer.stored.end or _DAYS in said):
        widest = max(pairs, key=lambda pair: len(pair.days(pair.older) - own))
        leave_open(widest, emptied | own, partial(_asking_days, emptied), _try_days)
        return
    for pair in pairs:
        scope = own_accounts(pair)
        if scope is not None and said.get(ACCOUNTS) == "both":
            resolution.accounts.separate(pair.older, newer, Likeness())
        elif scope is not None and ACCOUNTS in said:
            scope = None
        elif scope is not None and not _is_known_case(pair):
            days = frozenset(day for day in pair.days(pair.older) if day)
            leave_open(pair, days, _asking_accounts, partial(_try_accounts, scope))
            continue
        if scope != () and not _is_the_later_export(pair):
            continue
        if scope != ():
            pair.cut(pair.older, scope, own if said.get(_DAYS) == "merge" else None)
        if scope is None:
            resolution.accounts.unite(pair.older, newer)
            # Rows outside a given range replace their own days as well.
            resolution.drop(pair.older, [day for day in own if not pair.span.first <= day <= pair.span.last])


def _is_the_later_export(pair: Pair) -> bool:
    """Tell whether the file collected later may overwrite the other. If it seems older, that takes an answer."""
    older, newer = (Version.of(file, is_review=True) for file in (pair.older, pair.newer))
    shared = pair.span.shared_with(span_of(pair.older))
    ends_no_later = newer.last_day <= older.last_day
    if not (
        shared and ends_no_later and (newer.was_made_before(older) or undoes(pair.resolution, pair.older, pair.newer))
    ):
        return True
    pair = replace(pair, span=shared)
    if not (answer := pair.answer(ORDER)):
        leave_open(pair, frozenset(filter(None, pair.days(pair.older))), _asking_order, _try_order)
    elif answer.kind == "older":
        pair.cut(pair.newer, (pair.scopes or {}).get(pair.newer))
    return bool(answer and answer.kind == "newer")


def _asking_order(pair: Pair) -> Asking:
    old, new, reach = pair.older.label, pair.newer.label, span(pair.span.first, pair.span.last)
    options = [
        Option("older", f"{new} is an older export, and only adds the days that {old} lacks"),
        Option("newer", f"{new} replaces {reach}"),
    ]
    sign = "was saved earlier" if pair.newer.stored.modified < pair.older.stored.modified else UNDOES
    cause = f"{new} would overwrite {reach} of {old}, but {sign}."
    return Asking(cause, frozenset(filter(None, pair.days(pair.older))), options, topic=ORDER)


def _try_order(pair: Pair, option: Option) -> None:
    loser = pair.newer if option.kind == "older" else pair.older
    pair.cut(loser, (pair.scopes or {}).get(loser))


def _pair(resolution: Resolution, older: File, newer: File) -> Pair:
    as_stated = keeps_to_its_range(older) and keeps_to_its_range(newer)
    return Pair(resolution, older, newer, overwritten_span(newer, as_stated=as_stated))


def own_accounts(pair: Pair) -> Scope:
    """Return the older file's accounts that the newer has too, or None if the older has no others in the span."""
    older, newer, days = pair.older, pair.newer, pair.days(pair.older)
    if older.account and newer.account and pair.scopes is None:
        return ()
    if any(account.id or account.name for file in (older, newer) for account in file.accounts):
        own = tuple(one for one in older.accounts if any(_is_same(one, other) for other in newer.accounts))
        others = (held for account, held in older.accounts.items() if account not in own)
        return own if newer.stored.rows and any(not days.isdisjoint(held) for held in others) else None
    accounts = pair.resolution.accounts
    if accounts.apart(older, newer) or _are_in_other_currencies(pair):
        return ()
    # Where no field names the account, a file for the same days with all other campaigns may be another's.
    is_doubtful = accounts.are_several or (older.range == newer.range and len(newer.holds) > 1) or _came_together(pair)
    if not (is_doubtful and pair.has_rows(newer)):
        return None
    # With the same campaigns, it takes other figures and another name in one call.
    found = compare(pair)
    is_other = _came_together(pair) and not (found.agrees or are_named_alike(older, newer))
    return () if is_other or not found.shared else None


def _are_in_other_currencies(pair: Pair) -> bool:
    """An ad account has one currency. A few payments may happen to have others than the last few."""
    return have_other_currencies(pair.older, pair.newer) and not has_transactions(pair.newer)


def _came_together(pair: Pair) -> bool:
    return pair.older.stored.call == pair.newer.stored.call and pair.older.range == pair.newer.range


def _is_same(one: Account, other: Account) -> bool:
    if one.id and other.id:
        return same_id(one.id, other.id)
    return one.name == other.name or not (one.name and other.name)


def _is_known_case(pair: Pair) -> bool:
    """After one answer that files are per account, other ids are proof enough. Labels always are."""
    resolution, labels = pair.resolution, (pair.older.account, pair.newer.account)
    is_per_account = any(answer.topic == ACCOUNTS and answer.kind == "both" for answer in resolution.files.answers)
    is_proven = _are_in_other_currencies(pair) or pair.scopes is None or pair.scopes[pair.older] is not None
    return (
        all(labels) or (is_per_account and is_proven) or resolution.accounts.apart(pair.older, pair.newer) is not None
    )


def _asking_days(emptied: frozenset[date], pair: Pair) -> Asking:
    new, reach = pair.newer.label, span(pair.span.first, pair.span.last)
    cause = (
        f"{new} has rows on {counted(len(pair.newer.holds), 'day')}, but reaches from {reach}, so it would clear "
        f"{counted(len(emptied), 'more day')}: {spans(emptied)}."
    )
    options = [
        Option("merge", f"{new} replaces only the days that it has rows for", THIS_FILE),
        Option("newer", f"{new} replaces all of {reach}", THIS_FILE),
    ]
    return Asking(cause, emptied, options, [Remedy("Or leave out a stray row with a filter", "filters")], _DAYS)


def _try_days(pair: Pair, option: Option) -> None:
    pair.cut(pair.older, None, pair.newer.passing_days if option.kind == "merge" else None)


def _asking_accounts(pair: Pair) -> Asking:
    old, new, reach = pair.older.label, pair.newer.label, span(pair.span.first, pair.span.last)
    cause = f"{new} would clear {reach}, where {old} has rows that seem to be of another account."
    options = [
        Option("both", f"{new} replaces only its own accounts, and the others stay", TWO_ACCOUNTS),
        Option("newer", f"{new} replaces all accounts", THIS_FILE),
    ]
    return Asking(cause, frozenset(day for day in pair.days(pair.older) if day), options, topic=ACCOUNTS)


def _try_accounts(scope: Scope, pair: Pair, option: Option) -> None:
    if option.kind == "newer" or scope:
        pair.cut(pair.older, None if option.kind == "newer" else scope)
