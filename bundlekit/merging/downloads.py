"""Downloads beside a connector that asks account by account: on the days that it has brought, its rows count.

So each account of a download is matched to one of the connector's: by its id, by its rows, or by an answer.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial

from bundlekit.files.file import File
from bundlekit.merging import download_questions as questions
from bundlekit.merging.download_evidence import OwnerEvidence, evidence_of, scope_of
from bundlekit.merging.download_questions import Owners
from bundlekit.merging.ids import among_ids, is_numeric_id
from bundlekit.merging.pairs import Pair
from bundlekit.merging.questions import leave_open
from bundlekit.merging.requests import has_accounts_own_days
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import Span
from bundlekit.merging.transactions import has_transactions
from bundlekit.store import Account
from bundlekit.values.days import days_of


def account_replies(files: Sequence[File]) -> set[File]:
    """Return the replies for one account's own days. They never overlap, once each has replaced the earlier ones."""
    replies = {file for file in files if has_accounts_own_days(file)}
    return set() if any(map(has_transactions, replies)) else replies


def settle_downloads(resolution: Resolution, replies: Collection[File], *, only_earlier: bool = False) -> None:
    """Take from the other files what the replies hold too. With `only_earlier`, a later file is left alone."""
    asked = defaultdict[str, _Asked](_Asked)
    for reply in sorted(replies, key=lambda file: file.rank):
        own = asked[str(reply.account)]
        own.replies.append(reply)
        for account in reply.accounts if reply.stored.rows else ():
            own.names.update(dict.fromkeys([account.name] if account.name else ()))
            own.currencies.add(account.currency)
    for file in resolution.chosen if replies else ():
        if file not in replies and file.stored.rows:
            _Download(resolution, file, dict(asked), only_earlier).settle()


@dataclass
class _Asked:
    """One of the connector's accounts."""

    replies: list[File] = field(default_factory=list)
    names: dict[str, None] = field(default_factory=dict)
    currencies: set[str | None] = field(default_factory=set)

    def may_be(self, account: Account) -> bool:
        return not (self.currencies and account.currency) or not self.currencies.isdisjoint([None, account.currency])


@dataclass
class _Download:
    resolution: Resolution
    file: File
    asked: Mapping[str, _Asked]
    only_earlier: bool

    @cached_property
    def replies(self) -> Mapping[str, Sequence[File]]:
        """By account, those that cover a day on which the download has rows that count."""
        (first, last), days = self.file.range, self.file.held(self.resolution.kept[self.file])
        meeting = {
            owner: [
                reply
                for reply in own.replies
                if reply.range[0] <= last and first <= reply.range[1] and not days.isdisjoint(days_of(*reply.range))
                if reply.rank > self.file.rank or not self.only_earlier
            ]
            for owner, own in self.asked.items()
        }
        return {owner: replies for owner, replies in meeting.items() if replies}

    def settle(self) -> None:
        owners, days_held = dict(self._owners_by_id()), self.file.accounts
        # An account that has a namesake goes first, since its proof leaves fewer for the others to be.
        for account in sorted(
            (one for one in days_held if one not in owners), key=lambda one: not self._namesakes(one)
        ):
            beside = (own for other, own in owners.items() if not set(days_held[other]).isdisjoint(days_held[account]))
            owners[account] = self._owners_by_rows(account, set().union(*beside))
        # Accounts that lose the same days lose them in one step.
        losing = defaultdict[frozenset[date], list[Account]](list)
        for account, own in owners.items():
            self._note_alias(account, own)
            if days := self._replaced_days(own):
                losing[days].append(account)
        for days, accounts in losing.items():
            pair = self._pair(self.replies[owners[accounts[0]][0]][0])
            pair.cut(self.file, scope_of(self.file, accounts), days if self.file.dated else None)

    def _owners_by_id(self) -> Iterator[tuple[Account, Owners]]:
        label, accounts = self.file.account, self.file.accounts
        by_id = among_ids(tuple(filter(None, (label, *(account.id for account in accounts)))), tuple(self.asked))
        for account in accounts:
            if (owner := by_id.get(account.id or label or "")) or is_numeric_id(account.id):
                yield account, (owner,) if owner else ()

    def _namesakes(self, account: Account) -> list[str]:
        return [owner for owner, own in self.asked.items() if account.name in own.names and own.may_be(account)]

    def _owners_by_rows(self, account: Account, taken: set[str]) -> Owners:
        """`taken` are those that the download's other rows of the same days are of."""
        said, excluded = questions.answered_owners(self.file, account)
        candidates = [one for one in self.replies if self.asked[one].may_be(account) and one not in excluded | taken]
        if said or not candidates:
            return said
        # A name proves nothing, and only says where to look first.
        namesakes, found = self._namesakes(account), list[OwnerEvidence]()
        for is_namesake in (True, False):
            replies = {one: self.replies[one] for one in candidates if (one in namesakes) == is_namesake}
            found += evidence_of(self.resolution, self.file, account, replies) if replies else []
            proven = [one.owner for one in found if one.has_its_ids] or [
                one.owner for one in found if one.has_its_figures
            ]
            if len(proven) == 1:
                return tuple(proven)
        said, excluded = questions.carried_owners(self.resolution, self.file, account, found)
        if not said and (found := [one for one in found if not (one.is_other or one.owner in excluded)]):
            found.sort(key=lambda one: (one.owner not in namesakes, not one.has_its_campaigns, one.distance, one.owner))
            self._ask(account, found)
        return said

    def _note_alias(self, account: Account, owners: Owners) -> None:
        """Let coverage show one account. Where no day is shared, no row depends on it, and a name is enough."""
        aliases, namesakes = self.resolution.accounts.aliases, self._namesakes(account)
        if len(owners) == 1 and (name := account.id or account.name or self.file.account):
            aliases[name] = owners[0]
        elif len(namesakes) == 1 and namesakes[0] not in self.replies and account.name:
            aliases.setdefault(account.name, namesakes[0])

    def _replaced_days(self, owners: Owners) -> frozenset[date]:
        """Return the days that all of the accounts have brought. One that was running yields to a later download."""
        covered = []
        for owner in owners:
            brought = set[date]()
            for reply in self.replies.get(owner, ()):
                is_earlier, today = reply.rank < self.file.rank, reply.stored.requested_on or date.max
                brought.update(day for day in days_of(*reply.range) if day < today or not is_earlier)
            covered.append(brought)
        held = self.file.held(self.resolution.kept[self.file])
        days = held.intersection(*covered) if covered else frozenset()
        replies = [reply for owner in owners for reply in self.replies.get(owner, ())]
        if replies and not self.file.dated and days != held:
            days = frozenset()
            if not any(answer.topic == questions.UNDATED for answer in self.file.answers):
                leave_open(self._pair(replies[-1]), held, questions.about_undated, partial(questions.try_answer, None))
                return days
        for reply in replies:
            self.resolution.drop(reply, held - days)
        return days

    def _pair(self, reply: File) -> Pair:
        return Pair(self.resolution, self.file, reply, Span(*self.file.range))

    def _ask(self, account: Account, found: Sequence[OwnerEvidence]) -> None:
        file, replies = self.file, [reply for one in found for reply in self.replies[one.owner]]
        reply = max(self.replies[found[0].owner], key=lambda one: len(file.holds & self.resolution.kept[one]))
        shared = Span(*file.range).shared_with(Span(*reply.range))
        assert shared
        days = file.holds.intersection(day for one in replies for day in days_of(*one.range))
        names = {owner: name for owner, own in self.asked.items() for name in own.names}
        asking = partial(questions.about_owner, account, days, found, names)
        trying = partial(questions.try_answer, scope_of(file, [account]))
        leave_open(Pair(self.resolution, file, reply, shared), days, asking, trying)
        # The other replies wait for the same answer. Without its rivals, one of them would seem to be the owner.
        conflicts = self.resolution.conflicts
        conflicts += [replace(conflicts[-1], newer=other) for other in replies if other is not reply]
