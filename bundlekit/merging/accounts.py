"""Which files are of the same account.

Rows may name their account, and so may `collect`. Otherwise an answer that two files are separate data makes two
accounts of them, which later files join by their campaigns or by their names.
"""

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import islice, product, starmap
from pathlib import PurePath
from typing import TYPE_CHECKING, Final

import polars as pl

from bundlekit.files.batches import Batch
from bundlekit.files.file import File
from bundlekit.merging.ids import plain_id, same_id
from bundlekit.store import Account

if TYPE_CHECKING:
    from bundlekit.merging.resolution import Resolution

_RECENT: Final = 4
"""An account is known by its last few files, since campaigns come and go."""
_SAMPLE: Final = 200
_SUBJECTS: Final = ("campaign_id", "campaign_name", "ad_group_id", "ad_group_name", "ad_id", "ad_name")
_CALENDAR: Final = frozenset(
    word.casefold() for words in (calendar.month_name, calendar.month_abbr, calendar.day_name) for word in words
)
_SEQUENCE: Final = frozenset({"first", "second", "third", "earlier", "later", "older", "newer", "before", "after"})
_CODE: Final = re.compile(r"(?<![A-Za-z])[A-Z]{2}(?![A-Za-z])")
"""Such as a country's."""
_DATES: Final = re.compile(r"(?:19|20)[0-9]{2}[-_.]?[01][0-9](?:[-_.]?[0-3][0-9](?:[-_.T ]?[0-9]{4,6})?)?")


@lru_cache(maxsize=4096)
def name_words(name: str) -> frozenset[str]:
    """Return the words and long numbers of a file's name, without its dates and counters."""
    stem = _DATES.sub(" ", PurePath(name).stem.casefold())
    return frozenset(re.findall(r"[^\W\d_]+|[0-9]{3}-[0-9]{3}-[0-9]{4}|[0-9]{5,}", stem)) - _CALENDAR


def are_named_alike(one: File, other: File) -> bool:
    """Tell whether one file's name has all the words of the other's, as march_fixed.csv and march.csv do."""
    first, second = name_words(one.stored.name), name_words(other.stored.name)
    return first <= second or second <= first


def are_named_apart(one: File, other: File) -> bool:
    """Tell whether each name has a word or number that could be an account's, as giro.csv and savings.csv do."""

    def telling(name: str) -> set[str]:
        codes = {code.casefold() for code in _CODE.findall(name)}
        return {word for word in name_words(name) - _SEQUENCE if len(word) > 3 or word in codes}

    first, second = telling(one.stored.name), telling(other.stored.name)
    return bool(first - second and second - first)


def are_labelled_apart(one: File, other: File) -> bool:
    """Tell whether two files were collected with different accounts."""
    first, second = one.account, other.account
    return bool(first and second and first.casefold() != second.casefold())


def have_other_currencies(one: File, other: File) -> bool:
    first, second = ({account.currency for account in file.accounts} for file in (one, other))
    return None not in first | second and first.isdisjoint(second)


def _share_an_id(one: File, other: File) -> bool:
    """A download of several accounts may have been collected under a name of its own. A reply's account is certain."""
    first, second = ({account.id for account in file.accounts if account.id} for file in (one, other))
    return not (one.stored.is_reply or other.stored.is_reply) and any(starmap(same_id, product(first, second)))


@dataclass(frozen=True)
class Likeness:
    """How alike two files were that an answer called separate."""

    shares_rows: bool = False
    agrees: bool = False


@dataclass(eq=False)
class AccountFiles:
    """Files that are known to be of one account."""

    files: list[File]
    label: str | None = None
    apart: dict["AccountFiles", Likeness] = field(default_factory=dict)


class Accounts:
    def __init__(self, resolution: "Resolution") -> None:
        self._resolution = resolution
        self._groups: dict[File, AccountFiles] = {}
        self._known: dict[AccountFiles, None] = {}
        """The groups that have a label, or that an answer has told from another."""
        self.renamed: dict[str, str] = {}
        """Account names that a re-export has changed."""
        self.aliases: dict[str, str] = {}
        """The id that a connector has for an account which downloads name otherwise, or its later id or currency."""
        labelled: dict[str, AccountFiles] = {}
        for file in resolution.chosen:
            if (label := file.account) and not file.stored.is_reply:
                group = labelled.setdefault(label.casefold(), AccountFiles([], label))
                group.files.append(file)
                self._groups[file], self._known[group] = group, None

    def repeat(self, earlier: "Accounts", same: Mapping[File, File]) -> None:
        """Take over what is known of the same files, as another call has loaded them."""
        groups = dict.fromkeys([*earlier._groups.values(), *earlier._known])
        copies = {group: AccountFiles([same[file] for file in group.files], group.label) for group in groups}
        for group, own in copies.items():
            own.apart = {copies[other]: likeness for other, likeness in group.apart.items()}
        self._groups = {same[file]: copies[group] for file, group in earlier._groups.items()}
        self._known, self.renamed = {copies[group]: None for group in earlier._known}, earlier.renamed
        self.aliases = earlier.aliases

    @property
    def are_several(self) -> bool:
        return len(self._known) > 1

    def in_common(self, older: File, newer: File) -> dict[File, tuple[Account, ...] | None] | None:
        """Return each file's accounts that may be the other's too, or None for all. None as a whole: there are none."""
        if are_labelled_apart(older, newer) and not _share_an_id(older, newer):
            return None
        if older.accounts.keys() == newer.accounts.keys():
            return {older: None, newer: None}
        scopes = {one: self._among(one.accounts, other.accounts) for one, other in ((older, newer), (newer, older))}
        if not all(scopes.values()):
            return None
        return {file: None if len(scope) == len(file.accounts) else scope for file, scope in scopes.items()}

    def unite(self, older: File, newer: File) -> None:
        """Note that two files are of one account."""
        names = [{account.name for account in file.accounts} for file in (older, newer)]
        gone, come = names[0] - names[1], names[1] - names[0]
        if len(gone) == len(come) == 1 and (old := gone.pop()) and (new := come.pop()):
            self.renamed[old] = new
        kept, other = self._group(older), self._groups.get(newer) or AccountFiles([newer])
        if kept is other or (kept.label and other.label):
            return
        kept.files += other.files
        kept.label = kept.label or other.label
        self._groups.update(dict.fromkeys(other.files, kept))
        for third, likeness in other.apart.items():
            del third.apart[other]
            if third is not kept:
                kept.apart[third] = third.apart[kept] = likeness
        if other in self._known:
            del self._known[other]
            self._known[kept] = None

    def alias(self, old: str, new: str) -> None:
        """Note that an account has another id or currency now."""
        if old and new and old != new:
            self.aliases = {was: new if now == old else now for was, now in self.aliases.items()} | {old: new, new: new}

    def separate(self, older: File, newer: File, likeness: Likeness) -> None:
        """Note that two files are of two accounts. The older keeps the account that it seems to be of."""
        first, second = self._group(older), self.account_of(newer)
        if second is first and newer in self._groups:
            return
        second = self._groups.setdefault(newer, second if second and second is not first else AccountFiles([]))
        second.files += [] if newer in second.files else [newer]
        first.apart[second] = second.apart[first] = likeness
        self._known.update({first: None, second: None})

    def separate_continued(self) -> None:
        """Let a file that continues another stay apart from the files that an answer told that one from."""
        resolution = self._resolution
        if not resolution.continued:
            return
        beginnings, latest = {file.id: file.stored.continues for file in resolution.files.files}, dict[int, File]()
        for file in resolution.chosen:
            id: int | None = file.id
            while id:
                latest[id], id = file, beginnings.get(id)
        for answer in resolution.files.answers:
            files = [latest[id] for id in answer.file_ids if id in latest]
            is_separating = answer.details.keys() == asdict(Likeness()).keys() and len(set(files)) == 2
            if is_separating and tuple(file.id for file in files) != answer.file_ids:
                self.separate(files[0], files[1], Likeness(**answer.details))

    def apart(self, older: File, newer: File) -> Likeness | None:
        """Tell whether two files are of accounts that are known to be separate, and how alike those are."""
        if not self.are_several or not (first := self.account_of(older)) or not (second := self.account_of(newer)):
            return None
        # Labels alone make no comparison needed. Here one is only inferred, or the rows name one account.
        labelled = Likeness(shares_rows=True) if first is not second and first.label and second.label else None
        if not labelled and (self._has_further_account(older, first) or self._has_further_account(newer, second)):
            return None
        return first.apart.get(second, labelled)

    def are_one(self, older: File, newer: File) -> bool:
        """Tell whether answers and proofs have shown that two files are of one account."""
        return older in self._groups and self._groups[older] is self._groups.get(newer)

    def account_of(self, file: File) -> AccountFiles | None:
        """Return the known account that a file is of, if its rows or its name tell and don't disagree."""
        if (own := self._groups.get(file)) in self._known:
            return own
        if not self.are_several:
            return None
        votes = {self._by_values(file, self._account_names), self._by_values(file, self.subjects), self._by_name(file)}
        return (votes - {None}).pop() if len(votes - {None}) == 1 else None

    def remember(self, file: File) -> None:
        """Let a file that has been settled join its account, so that the account is known by its latest campaigns."""
        if self.are_several and (group := self.account_of(file)) and self._groups.get(file) is not group:
            self.unite(group.files[-1], file)

    def _has_further_account(self, file: File, group: AccountFiles) -> bool:
        """Tell whether a file names a new account beside those of its group. It may be another group's, renamed."""
        names = self._account_names(file)
        earlier = list(islice((one for one in reversed(group.files) if one.rank < file.rank), _RECENT))
        return len(names) > 1 and bool(earlier) and bool(names.difference(*map(self._account_names, earlier)))

    def _group(self, file: File) -> AccountFiles:
        self.remember(file)
        return self._groups.setdefault(file, AccountFiles([file]))

    def _among(self, own: Collection[Account], others: Collection[Account]) -> tuple[Account, ...]:
        """Return the accounts that may be among the others: by id, else by name and currency where those all fit."""
        by_id = [(one, other) for one in own for other in others if one.id and other.id and same_id(one.id, other.id)]
        rest = [other for other in others if all(other is not partner for _, partner in by_id)]
        possible = [one for one in own if any(self._may_be(one, other) for other in rest)]
        names = {one: self.renamed.get(one.name or "", one.name) for one in (*possible, *rest)}
        if all(other.name and names[other] in {names[one] for one in possible} for other in rest):
            possible = [one for one in possible if names[one] in {names[other] for other in rest}]
        found = list(dict.fromkeys([*(one for one, _ in by_id), *possible]))
        currencies = {other.currency for other in others}
        if currencies <= {one.currency for one in found}:
            found = [one for one in found if one.currency in currencies]
        return tuple(found)

    def _may_be(self, one: Account, other: Account) -> bool:
        """Names prove nothing, since accounts get renamed, unless both stand in one file."""
        if one.id and other.id:
            return False
        return one.name == other.name or self._files_by_name[one.name].isdisjoint(self._files_by_name[other.name])

    @cached_property
    def _files_by_name(self) -> Mapping[str | None, set[File]]:
        files: defaultdict[str | None, set[File]] = defaultdict(set)
        for file in self._resolution.chosen:
            for account in file.accounts:
                files[account.name].update([file] if account.name else ())
        return files

    def _by_values(self, file: File, values: Callable[[File], frozenset[str]]) -> AccountFiles | None:
        """Choose the account to which half of the file's values are unique, unless some are unique to another."""
        own = values(file)
        known = {group: own.intersection(set().union(*map(values, group.files[-_RECENT:]))) for group in self._known}
        chosen = _only_holder(known, len(own) / 2)
        # An account's only file may be a filtered one, so a file that has all of its values may be its whole export.
        lone = (values(group.files[0]) for group in self._known if group is not chosen and len(group.files) == 1)
        return None if any(some and some < own for some in lone) else chosen

    def _by_name(self, file: File) -> AccountFiles | None:
        """Choose the one account whose files are usually named with a word of this one's, which no other's are."""
        own, usual, used = name_words(file.stored.name), {}, {}
        for group in self._known:
            recent = group.files[-_RECENT:]
            counts = Counter(word for one in recent for word in name_words(one.stored.name) & own)
            usual[group], used[group] = {word for word, count in counts.items() if 2 * count > len(recent)}, set(counts)
        chosen = _only_holder(used, 1)
        others = (words for group, words in used.items() if group is not chosen)
        return chosen if chosen and usual[chosen].difference(*others) else None

    @staticmethod
    def _account_names(file: File) -> frozenset[str]:
        return frozenset(filter(None, (account.id or account.name for account in file.accounts)))

    def subjects(self, file: File) -> frozenset[str]:
        """Return a sample of a file's campaigns, or without a mapping of its first text column."""
        typed, resolution = file.typed, self._resolution
        columns, date_key = typed.conversion.columns, typed.conversion.date_key
        texts = (column for column in columns.all if not column.numeric and column.name != date_key)
        column = next(filter(None, map(columns.find, _SUBJECTS) if columns.mapped else texts), None)
        if not (column and typed.stored.rows):
            return frozenset()
        batch, sample = resolution.all_rows(file), partial(_sample, column.inner)
        found = resolution.cached(
            f"{file.id}:subjects", [typed.stored.fingerprint], lambda: resolution.run(sample, [batch])
        )
        return frozenset(found[0])


def _only_holder(values: Mapping[AccountFiles, Collection[str]], least: float) -> AccountFiles | None:
    counts = Counter(value for own in values.values() for value in own)
    alone = {group: sum(counts[value] == 1 for value in own) for group, own in values.items()}
    holders = [group for group, count in alone.items() if count]
    return holders[0] if len(holders) == 1 and alone[holders[0]] >= least else None


def _sample(column: str, batch: Batch) -> Sequence[str]:
    values = batch.scan(with_file=False).select(pl.col(column).drop_nulls().unique())
    return values.select(plain_id(pl.col(column)).sort().head(_SAMPLE)).collect().to_series().to_list()
