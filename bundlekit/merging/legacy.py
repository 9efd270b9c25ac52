"""Files that release 0.1.0 had used keep the outcome of its overlap rules, until an answer says otherwise."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from bundlekit.files.file import File
from bundlekit.merging.pairs import Pair
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import Span
from bundlekit.store import Account


def _rule_of(resolution: Resolution, file: File, legacy: set[int]) -> str | None:
    """Return the `overlap` setting that a file keeps the outcome of, if any."""
    is_answered = any(len(one.file_ids) == 2 and legacy.issuperset(one.file_ids) for one in file.answers)
    return None if resolution.is_review or is_answered else file.stored.legacy


def are_legacy(pair: Pair) -> bool:
    return not pair.resolution.is_review and bool(pair.older.stored.legacy and pair.newer.stored.legacy)


def settle_by_days(resolution: Resolution, files: Sequence[File]) -> set[File]:
    """Apply `keep` and `newest` as they were, and return the files that this settles.

    Under `newest`, a file replaced each day that it held, per account.
    """
    legacy = {file.id for file in resolution.files.files if file.stored.legacy}
    rules = {file: _rule_of(resolution, file, legacy) for file in files if file.stored.legacy}
    settled = {file for file, rule in rules.items() if rule in ("keep", "newest")}
    taken: defaultdict[str | None, set[date]] = defaultdict(set)
    for file in reversed([file for file, rule in rules.items() if rule == "newest"]):
        held = {account: file.held(days) for account, days in file.accounts.items()}
        lost = {account: days & taken[_key(account)] for account, days in held.items()}
        if not file.dated and any(days and days != file.holds for days in lost.values()):
            settled.remove(file)
        elif any(lost.values()):
            _cut(resolution, file, lost)
        for account, days in held.items():
            taken[_key(account)].update(days)
    return settled


def _key(account: Account) -> str | None:
    return account.id or account.name


def _cut(resolution: Resolution, file: File, lost: dict[Account, frozenset[date]]) -> None:
    by_accounts: defaultdict[tuple[Account, ...], list[date | None]] = defaultdict(list)
    for day in sorted(frozenset().union(*lost.values())):
        by_accounts[tuple(account for account, days in lost.items() if day in days)].append(day if file.dated else None)
    for accounts, days in by_accounts.items():
        Pair(resolution, file, file, Span(date.min, date.max)).cut(file, accounts, days)
