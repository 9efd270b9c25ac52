"""Under the upsert strategies, which of two files keeps a key that both have, and when that takes an answer."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Final, Literal, NamedTuple

from bundlekit.files.file import File
from bundlekit.files.mapping import ACCOUNT_FIELDS
from bundlekit.merging.questions import COPYING_SECONDS

ORDER: Final = "order"
"""The topic of a file that was collected after a newer export."""
LABEL: Final = "label"
"""The topic of two files of which only one was collected with an account."""
ACCOUNTS: Final = "accounts"
"""The topic of rows that share a key, and name other accounts or currencies."""
EDITED: Final = "edited"
"""The topic of an order that comes back with another time and another amount."""
_TOPICS: Final = (ORDER, LABEL, ACCOUNTS, EDITED)


class Ruling(NamedTuple):
    kind: Literal["newer", "older", "both"]
    """Whose rows stay, as in an answer."""
    open_topic: str | None = None
    """What has to be asked before that is certain."""


@dataclass(frozen=True)
class Version:
    """What is known of a file apart from its rows."""

    id: int
    label: str
    saved: float
    call: int
    last_day: date
    is_legacy: bool
    iterations: frozenset[object]
    """Those that its header allows: a preset leaves out the ones whose columns a file lacks."""
    answers: tuple[tuple[str, str, str], ...]
    """The topic, the label that it is about, and the kind of each answer on how it meets earlier files."""
    is_asked: bool
    """A file that release 0.1.0 had used is not, until it is reviewed."""
    undoes: frozenset[int] = frozenset()
    """The ids of the files that end no earlier, and of which it would undo refunds or denials."""

    @staticmethod
    def of(file: File, *, is_review: bool, undoes: frozenset[int] = frozenset()) -> "Version":
        stored = file.stored
        own = (one for one in file.answers if one.file_ids[-1] == file.id and one.topic in _TOPICS)
        answers = tuple((one.topic, one.details.get(LABEL, ""), str(one.kind)) for one in own)
        iterations = file.typed.conversion.rules.iterations
        return Version(
            file.id,
            (file.account or "").casefold(),
            stored.modified,
            stored.call,
            max(file.holds, default=date.min),
            bool(stored.legacy),
            frozenset((one.ledger_account, one.mapping.get("kind")) for one in iterations),
            answers,
            is_review or not stored.legacy or bool(answers),
            undoes,
        )

    def said(self, topic: str, label: str = "") -> str | None:
        return next((kind for *about, kind in reversed(self.answers) if about == [topic, label]), None)

    def was_made_before(self, other: "Version") -> bool:
        """Files that are copied together are saved in any order, so within a minute the last day must agree.

        A file that follows one of a later call was put there by `created`, which says outright which is newer.
        """
        if self.call < other.call:
            return False
        if not 0 < self.saved < other.saved:
            return other.id in self.undoes
        return self.saved < other.saved - COPYING_SECONDS or (
            self.call != other.call and self.last_day < other.last_day
        )

    def replaces_whole_rows_of(self, other: "Version") -> bool:
        """Tell whether it would have made all that the other made of a text row, if that still held."""
        return not self.is_legacy and self.iterations >= other.iterations


def ruling(older: Version, newer: Version) -> Ruling:
    """`newer` is the one that was collected later."""
    if older.label and newer.label and older.label != newer.label:
        return Ruling("both")
    if not newer.is_asked:
        return Ruling("newer")
    if older.label != newer.label and (said := newer.said(LABEL, older.label)) != "newer":
        return Ruling("both", None if said else LABEL)
    if newer.was_made_before(older) and (said := newer.said(ORDER)) != "newer":
        return Ruling("older", None if said else ORDER)
    return Ruling("newer")


@dataclass(frozen=True)
class Precedence:
    """What a comparison of keys needs to know of the files, by their ranks."""

    versions: Mapping[int, Version]
    late: frozenset[int]
    """The files that may have been made before an earlier one."""
    fields: tuple[str, ...]
    """The account fields to compare. None are, unless one that the keys lack has several values."""
    in_parts: frozenset[int]
    """The files whose iterations make several rows of a text row, which stand or go together."""
    only_by_first_part: bool
    """Whether the further parts are items of a list, which may turn up in another text row."""

    @staticmethod
    def of(files: Sequence[File], versions: Mapping[File, Version], keys: Collection[str]) -> "Precedence":
        ranked = {file.rank: versions[file] for file in files}
        iterations = [own for file in files if (own := file.typed.conversion.rules.iterations)]
        has_lists = any(one.for_each for own in iterations for one in own)
        # A text row that is only a list may be a page or a statement, which is no version of another.
        is_headless = has_lists and any(own[0].for_each or own[0].when for own in iterations)
        in_parts = frozenset(file.rank for file in files if not is_headless and _is_in_parts(file))
        return Precedence(ranked, frozenset(_late(ranked)), _account_fields(files, keys), in_parts, has_lists)

    @property
    def labels(self) -> set[str]:
        return {version.label for version in self.versions.values()}


def _late(versions: Mapping[int, Version]) -> Iterable[int]:
    saved, last_day = 0.0, date.min
    for rank, version in versions.items():
        is_earlier = version.saved < saved - COPYING_SECONDS or version.last_day < last_day
        if version.undoes or (0 < version.saved < saved and is_earlier):
            yield rank
        saved, last_day = max(saved, version.saved), max(last_day, version.last_day)


def _is_in_parts(file: File) -> bool:
    conversion = file.typed.conversion
    return len(conversion.rules.iterations) > 1 and not conversion.spreads


def _account_fields(files: Sequence[File], keys: Collection[str]) -> tuple[str, ...]:
    columns = {file.typed.conversion.columns for file in files}
    mapped = tuple(name for name in ACCOUNT_FIELDS if any(own.mapped and own.find(name) for own in columns))
    accounts = {account for file in files for account in file.accounts}
    # A file with very many accounts doesn't list them.
    are_unlisted = any(not file.typed.stored.accounts for file in files)
    for at, name in enumerate(ACCOUNT_FIELDS):
        if name in mapped and name not in keys and (are_unlisted or len({one[at] for one in accounts} - {None}) > 1):
            return mapped
    return ()
