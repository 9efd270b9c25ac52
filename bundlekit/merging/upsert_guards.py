"""Asks before `upsert_by_date_range` lets one account's rows replace another's."""

from datetime import date
from functools import partial

from bundlekit.merging.overwrites import ACCOUNTS, answers_about, own_accounts
from bundlekit.merging.pairs import Pair
from bundlekit.merging.questions import THIS_FILE, Asking, Option, leave_open
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import DayIndex, Span
from bundlekit.values.days import spans


def guard_upserted_accounts(before: Resolution, after: Resolution) -> None:
    """Ask where keys that lack the account have let one account's rows replace another's."""
    keys, index = after.files.settings.write.keys, DayIndex(after.chosen)
    for newer in (file for file in after.chosen if file.holds):
        first, last = min(newer.holds), max(newer.holds)
        field = next(
            (name for name in ("account_id", "account_name") if newer.typed.conversion.columns.find(name)), None
        )
        is_settled = ACCOUNTS in answers_about(newer) or (newer.stored.legacy and not after.is_review)
        if field and field not in keys and not is_settled:
            for older in index.meeting(first, last):
                pair = Pair(before, older, newer, Span(first, last))
                days = frozenset(day for day in pair.days(older) if day and (older.id, day) in after.losses)
                if days and own_accounts(pair) == ():
                    leave_open(pair, days, partial(_asking_keys, field, days), partial(_try_keys, after))
        index.add(newer, first, last)


def _asking_keys(field: str, days: frozenset[date], pair: Pair) -> Asking:
    keys, new = [*pair.resolution.files.settings.write.keys, field], pair.newer.label
    cause = (
        f"{new} would replace rows of another account in {pair.older.label} on {spans(days)}, as the keys lack {field}."
    )
    options = [
        Option(
            "both",
            f"They are separate data: add {field} to the keys",
            "It holds for all files.",
            {},
            "write.keys",
            keys,
        ),
        Option("newer", f"{new} replaces those rows", THIS_FILE),
    ]
    return Asking(cause, days, options, topic=ACCOUNTS)


def _try_keys(after: Resolution, pair: Pair, option: Option) -> None:
    if option.kind == "newer":
        pair.resolution.kept[pair.older], pair.resolution.losses = set(after.kept[pair.older]), after.losses
