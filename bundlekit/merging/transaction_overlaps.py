"""The overlap rules for transactions. Equal ones count once, and those that differ in amount or time are a question."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Final

from bundlekit.errors import Remedy
from bundlekit.merging import legacy
from bundlekit.merging.accounts import Likeness, are_named_apart
from bundlekit.merging.balances import are_consecutive
from bundlekit.merging.pairs import Pair
from bundlekit.merging.questions import LATER_PENDING, Asking, Details, Option, Overlap, leave_open
from bundlekit.merging.spans import Span
from bundlekit.merging.transaction_rows import Match
from bundlekit.merging.transactions import Matches, TransactionPair
from bundlekit.output.display import counted
from bundlekit.store import Day
from bundlekit.values.days import spans

MOVED: Final = "moved"
"""The topic of ids that come back outside the span which the files share. They may well be further transactions."""

FURTHER: Final = "further"
"""The detail of an answer `both` which is about some transactions only: the files are still of one account."""
OUTSIDE: Final = "outside"
"""The detail of an answer `older` which adds nothing inside the span that the files share."""
NAMES_VARY: Final = "names_vary"
"""The detail of an answer `newer` which shows that the files of one account have unlike names."""
BOOKED_LATER: Final = "booked_later"
"""The detail of an answer `newer` which shows that pending transactions get another day when they are booked."""

_FEW: Final = 3

# For each kind of answer, the rows that the older and the newer file lose.
_LOST: Final[dict[str, tuple[tuple[Match, ...], tuple[Match, ...]]]] = {
    "proof": (("same", "alike"), ()),
    "newer": (("same", "alike", "changed", "dropped", "unmatched", "absent"), ()),
    "merge": (("same", "alike", "changed"), ()),
    "older": ((), ("same", "alike", "changed", "dropped")),
    "outside": ((), ("same", "alike", "changed", "dropped", "unmatched", "absent")),
    "both": ((), ()),
}
_LONE: Final[tuple[Match, ...]] = ("unmatched", "absent")
_LOST_IF_MOVED: Final[dict[str, tuple[tuple[Match, ...], tuple[Match, ...]]]] = {
    "newer": (("moved",), ()),
    "merge": (("moved",), ()),
    "older": ((), ("moved",)),
    "both": ((), ()),
}


def _variant(kind: str, details: Details) -> str:
    """Return an answer's key in `_LOST`."""
    return "proof" if details.get(FURTHER) else OUTSIDE if details.get(OUTSIDE) else kind


@dataclass(frozen=True, eq=False)
class TransactionOverlap(Overlap):
    spans: tuple[Span, Span]
    related_days: Collection[Day]

    @cached_property
    def _rows(self) -> TransactionPair:
        is_legacy = legacy.are_legacy(self.pair) and not (self.pair.answer() or self.pair.answer(MOVED))
        has_status = self.pair.older.typed.conversion.columns.find("status") is not None
        with_dropped = self._seems_older or (has_status and self.spans[1].last <= self.spans[0].last)
        return TransactionPair(self.pair, self.spans, self.related_days, with_dropped, is_legacy)

    @cached_property
    def matches(self) -> Matches:
        pair = self.pair
        has_rows = pair.days(pair.older) or not pair.resolution.kept[pair.older].isdisjoint(self.related_days)
        return self._rows.matches() if has_rows else Matches()

    @property
    def distance(self) -> float:
        return -self.matches.count("same", "alike")

    @property
    def needs_account(self) -> bool:
        """Two shops may both count their orders, so a few ids that come back mean little."""
        return self.pair.resolution.accounts.are_several and self.pair.scopes is not None and not self._is_mostly_equal

    @property
    def likeness(self) -> Likeness:
        return Likeness(True, self._is_mostly_equal)

    def settle(self, kind: str, details: Details, *, is_answer: bool = True) -> None:
        pair, found, accounts = self.pair, self.matches, self.pair.resolution.accounts
        kind = _variant(kind, details)
        if kind == "both":
            if is_answer:
                accounts.separate(pair.older, pair.newer, self.likeness)
            return
        if kind != "proof" or self._is_mostly_equal:
            accounts.unite(pair.older, pair.newer)
        if found.count("moved") and not self._kind_of_moved:
            leave_open(pair, found.days("moved"), partial(self._asking, MOVED), partial(self._try, kind))
        else:
            self._replace(kind, self._kind_of_moved or "both")

    def settle_by_proof(self) -> bool:
        pair, overlap = self.pair, self.pair.resolution.files.settings.overlap
        if self._rows.legacy:
            self._rows.supersede(self.matches, ["same"])
            return True
        if pair.scopes is None or not (found := self.matches).older:
            return True
        if not found.count("same", "changed", "dropped", "moved") and are_consecutive(pair.older, pair.newer):
            return True
        if overlap == "keep":
            return not found.count("same", "alike")
        if pair.resolution.accounts.apart(pair.older, pair.newer) or self._may_be_chance or self._may_be_namesakes:
            return False
        lacks = overlap == "newest" and found.count("absent") and found.count("same")
        if found.count("changed", "dropped") or found.doubtful or lacks or (found.restated and self._may_be_older):
            return False
        self.settle("proof", {})
        return True

    def carried_answer(self) -> str | None:
        found, is_newest = self.matches, self.pair.resolution.files.settings.overlap == "newest"
        # Where only a few rows are shared, a filter may have taken a pending one.
        may_vanish = found.count("same", "alike") > _FEW
        lacks = found.count("absent") or found.doubtful
        lacks = lacks and (not may_vanish or found.count_beyond_pending("absent") or found.doubtful_beyond_pending)
        doubts = lacks or not self._agrees or self._reopens or any(self.order_signs())
        return "newer" if is_newest and not (doubts or self._may_be_chance or self._may_be_namesakes) else None

    def is_as_separate_as(self, known: Likeness) -> bool:
        return known.agrees or not self._is_mostly_equal

    def leave_open(self) -> None:
        days = self.matches.days("same", "alike", "changed", "dropped", "unmatched", "absent", "moved")
        leave_open(self.pair, days, partial(self._asking, ""), partial(self._try, None))

    @property
    def _kind_of_moved(self) -> str | None:
        """What an answer says of the ids that come back. One about pending transactions holds for later ones too."""
        if answer := self.pair.answer(MOVED):
            return answer.kind
        return "newer" if self._was_said(BOOKED_LATER) and self._were_pending and not self._may_be_older else None

    @property
    def _were_pending(self) -> bool:
        return not self.matches.count_beyond_pending("moved")

    @property
    def _may_be_older(self) -> bool:
        return self._seems_older or self._reopens

    @property
    def _reopens(self) -> bool:
        return bool(self.matches.reopened) and not self.pair.newer.stored.is_reply

    @property
    def _seems_older(self) -> bool:
        """A copy of an old export has a new modification time. A connector's reply is never old."""
        return self.was_saved_earlier or (any(self.order_signs()) and not self.pair.newer.stored.is_reply)

    @property
    def _agrees(self) -> bool:
        equal = self.matches.count("same", "alike")
        return bool(equal) and equal >= self.matches.count_beyond_pending("changed", "unmatched")

    @property
    def _may_be_chance(self) -> bool:
        """Whether the few equal rows may be like the monthly fee of two accounts, which only the files' names tell."""
        older, newer, found = self.pair.older, self.pair.newer, self.matches
        if found.count("same") or not 0 < found.count("alike") <= _FEW or not are_named_apart(older, newer):
            return False
        is_named = all(file.account or all(one.id or one.name for one in file.accounts) for file in (older, newer))
        return not (is_named or self._was_said(NAMES_VARY))

    @property
    def _may_be_namesakes(self) -> bool:
        """Whether the few equal ids may be those of two shops that count alike and have the same prices."""
        found = self.matches
        return self.pair.resolution.accounts.are_several and 0 < found.count("same") <= min(found.described_apart, _FEW)

    @property
    def _is_mostly_equal(self) -> bool:
        """Unlike `_agrees`, this doesn't hold for a filtered export, nor for a few rows that are equal by chance."""
        return self.matches.count("same", "alike") > self.matches.count("changed", "moved", "unmatched", "absent")

    def _replace(self, kind: str, moved: str) -> None:
        older, newer = (lost + more for lost, more in zip(_LOST[kind], _LOST_IF_MOVED[moved], strict=True))
        self._rows.supersede(self.matches, older, newer)

    def _try(self, settled: str | None, pair: Pair, option: Option) -> None:
        kinds = (settled, option.kind) if settled else (_variant(option.kind, option.details), "both")
        replace(self, pair=pair)._replace(*kinds)

    def _asking(self, topic: str, pair: Pair) -> Asking:
        found, old, new = self.matches, pair.older.label, pair.newer.label
        days = (
            found.days("moved")
            if topic
            else found.days("changed", "dropped") or found.days("same", "alike", "unmatched")
        )
        kinds: tuple[Match, ...] = ("moved",) if topic else ("changed", "dropped")
        example = next((f", such as {found.examples[kind]}" for kind in kinds if kind in found.examples), "")
        remedies = [
            Remedy("If an id can stand for several transactions, name the fields that tell them apart", "identity")
        ]
        if differing := found.count(*kinds):
            cause = (
                f"{new} has another version of {counted(differing, 'transaction')} of {old}{example}, on {spans(days)}."
            )
        elif lacking := found.count("unmatched", "absent"):
            cause, remedies = f"{new} covers {spans(days)}, and lacks {counted(lacking, 'transaction')} of {old}.", []
        else:
            cause, remedies = f"{old} and {new} have the same transactions on {spans(days)}.", []
        reopening = [f"{new} has {counted(found.reopened, 'settled transaction')} as pending"] * self._reopens
        signs = "; ".join([*self.order_signs(), *reopening, *["they have other names"] * self._may_be_chance])
        return Asking(cause + (f" Mind that {signs}." if signs else ""), days, self._options(topic), remedies, topic)

    def _options(self, topic: str) -> list[Option]:
        found, old, new = self.matches, self.pair.older.label, self.pair.newer.label
        further = Option("both", "Those are further transactions, such as a second refund", details={FURTHER: True})
        names = {NAMES_VARY: True} if self._may_be_chance else {}
        if topic:
            newer, both = Option("newer", f"{new} has the newer version of those transactions"), [further]
            if self._were_pending:
                newer = replace(newer, reach=LATER_PENDING, details={BOOKED_LATER: True})
        else:
            newer, both = (
                self.reexport(f"{new} is a re-export, and replaces the span that they share", names),
                [self.separate()],
            )
            if found.count("same", "alike") and found.count("changed", "dropped", "unmatched"):
                both.insert(not (self._agrees and found.count("same")), further)
        older = [Option("older", f"{new} is an older export, and only adds what {old} lacks")]
        lone = {kind: found.count(kind, in_newer=True) for kind in _LONE}
        if not topic and any(lone.values()):
            label = f"{new} is an older export, and adds nothing in the span that they share"
            # A few rows without ids that only the older export has are likelier pending ones than filtered ones.
            is_likelier = 0 < 3 * lone["unmatched"] < found.count("same", "alike")
            older.insert(not is_likelier, Option("older", label, details={OUTSIDE: True}))
        options = {
            "newer": [newer],
            "merge": [Option("merge", f"{new} corrects its own transactions, and the further ones of {old} stay")],
            "older": older,
            "both": both,
        }
        is_old = self.was_saved_earlier or (self._may_be_older and found.restated and not found.count("absent"))
        likeliest = "older" if is_old else "merge" if found.count("absent") and not topic else "newer"
        if not topic and (names or (not self._agrees and found.count("changed", "unmatched") > 2)):
            likeliest = "both"
        return [*options.pop(likeliest), *(one for rest in options.values() for one in rest)]
