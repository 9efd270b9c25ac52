"""What all kinds of overlap share: the signs against a re-export, and the question with its answers and totals."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any, Final

import polars as pl

from bundlekit.errors import Answer, Question, Remedy
from bundlekit.merging.accounts import Likeness
from bundlekit.merging.figure_keys import as_number, leading_measure
from bundlekit.merging.pairs import Pair, Side
from bundlekit.merging.resolution import Conflict
from bundlekit.output.display import counted, shown
from bundlekit.output.money import major_amount
from bundlekit.values.frames import ROW

COPYING_SECONDS: Final = 60
"""Files that are copied or unpacked together get their modification times in any order."""

Details = Mapping[str, Any]

ONLY_THESE: Final = "It holds for these two files only."
THIS_FILE: Final = "It holds for this file only."
LATER_REEXPORTS: Final = "Later re-exports replace earlier ones too, unless something speaks against it."
LATER_PENDING: Final = "It holds for the pending transactions of later files too."
TWO_ACCOUNTS: Final = "Later files join one of the two by their campaigns or their names, and ask where neither tells."


@dataclass(frozen=True)
class Option:
    """An answer before its total is known."""

    kind: str
    label: str
    reach: str = ONLY_THESE
    details: Details = field(default_factory=dict)
    setting: str | None = None
    value: object = None


Settle = Callable[[Pair, Option], None]
"""Takes out of a pair the rows that an answer would."""


@dataclass(frozen=True, eq=False)
class Overlap(ABC):
    """Two files that may hold the same data. A subclass knows how to compare and replace one kind of rows."""

    pair: Pair

    @abstractmethod
    def settle(self, kind: str, details: Details, *, is_answer: bool = True) -> None:
        """Take out the rows that an answer of some kind replaces, and note what it says of the accounts."""

    @abstractmethod
    def settle_by_proof(self) -> bool:
        """Settle the files if their rows prove how they count, and tell whether they did."""

    @abstractmethod
    def carried_answer(self) -> str | None:
        """Return the kind of an earlier answer, or of the setting, if this is evidently the same case."""

    @abstractmethod
    def is_as_separate_as(self, known: Likeness) -> bool:
        """Tell whether the files look no more alike than those of the answer that made two accounts."""

    @abstractmethod
    def leave_open(self) -> None:
        """Record the conflict."""

    @property
    @abstractmethod
    def distance(self) -> float:
        """How unlike the files are. The most alike are asked about first."""

    @property
    @abstractmethod
    def likeness(self) -> Likeness: ...

    @property
    def is_open(self) -> bool:
        return True

    @property
    def is_of_one_account(self) -> bool:
        return self.pair.resolution.accounts.are_one(self.pair.older, self.pair.newer)

    @property
    def changes_no_row(self) -> bool:
        """Whether the older file would keep all of its rows against a re-export."""
        return False

    def may_be_combined_with(self, replaced: "Overlap") -> bool:
        """Tell whether the newer file may hold the older's account too, beside that of a file which it replaces."""
        return False

    @property
    def needs_account(self) -> bool:
        """Whether to look for proof only after the other overlaps, which may show whose the newer file is."""
        return False

    def order_signs(self) -> Iterator[str]:
        """Yield what says that the file which was collected later is not the newer one."""
        older, newer = self.pair.older, self.pair.newer
        if older.dated and newer.dated and newer.holds and older.holds and max(newer.holds) < max(older.holds):
            yield f"{newer.label} ends earlier"
        if self.was_saved_earlier:
            yield f"{newer.label} was saved earlier"

    @property
    def was_saved_earlier(self) -> bool:
        older, newer = self.pair.older.stored, self.pair.newer.stored
        return 0 < newer.modified < older.modified - COPYING_SECONDS * (older.call == newer.call)

    def _was_said(self, detail: str) -> bool:
        """Tell whether an answer about any two files has some detail."""
        return any(one.details.get(detail) for one in self.pair.resolution.files.answers)

    def separate(self) -> Option:
        """Return the answer `both` that makes two accounts."""
        return Option("both", "They are separate data, such as two accounts", TWO_ACCOUNTS, asdict(self.likeness))

    def reexport(self, label: str, details: Details | None = None) -> Option:
        """Return the answer `newer`, which saves `overlap: newest` unless the setting has a value."""
        if self.pair.resolution.files.settings.overlap:
            return Option("newer", label, details=details or {})
        return Option("newer", label, LATER_REEXPORTS, details or {}, "overlap", "newest")


@dataclass(frozen=True)
class Asking:
    """All that a question says, apart from its totals."""

    cause: str
    days: frozenset[date]
    options: Sequence[Option]
    remedies: Sequence[Remedy] = ()
    topic: str = ""


def leave_open(pair: Pair, days: frozenset[date], asking: Callable[[Pair], Asking], settle: Settle) -> None:
    """Record a conflict, with the two files as they are now, since later files may take rows from them."""
    frozen = replace(pair, resolution=pair.resolution.trial(pair.older, pair.newer))
    pair.resolution.conflicts.append(Conflict(pair.older, pair.newer, days, partial(_question, frozen, asking, settle)))


def _question(pair: Pair, asking: Callable[[Pair], Asking], settle: Settle) -> Question:
    asked, name, files = asking(pair), pair.resolution.files.name, (pair.older, pair.newer)
    answers, ids = [], (pair.older.id, pair.newer.id)
    for option in asked.options:
        trial = replace(pair, resolution=pair.resolution.trial(*files))
        settle(trial, option)
        sides = [replace(trial.side(file, trial.resolution.kept[file], None), span=None) for file in files]
        said = Answer(option.label, option.setting, option.value, option.kind, ids, asked.topic, option.details)
        answers.append(replace(said, total=f"{total_of(sides, pair)} in the two files", reach=option.reach))
    totals = ""
    if pair.span.first <= pair.span.last and pair.has_rows(pair.older):
        old, new = (total_of([pair.side(file, pair.days(file), (pair.scopes or {}).get(file))], pair) for file in files)
        totals = f" Where they overlap, {pair.older.label} has {old} and {pair.newer.label} has {new}."
    return Question(
        f"{asked.cause}{totals}",
        Remedy("Save one of the answers", call="answer"),
        *asked.remedies,
        about=name,
        file=pair.newer.label,
        files=(pair.older.label, pair.newer.label),
        day=min(asked.days, default=None),
        answers=tuple(answers),
    )


def total_of(sides: Sequence[Side], pair: Pair) -> str:
    """Describe the sum of the leading figure, per currency: "cost 12.50 EUR and 3.00 USD"."""
    measure = leading_measure(sides[0].columns)
    sums: dict[str, Decimal] = {}
    rows = 0
    for found in pair.resolution.run(partial(_sums, measure.name if measure else None), sides):
        for currency, count, value in found:
            sums[currency], rows = sums.get(currency, Decimal()) + value, rows + count
    if not (measure and sums):
        return counted(rows, "row") if rows else "no rows"
    if measure.name == "amount" and sides[0].columns.mapped:
        sums = {code: major_amount(value, code) for code, value in sums.items()}
    return f"{measure.name} " + " and ".join(f"{shown(sums[code])} {code}".strip() for code in sorted(sums))


def _sums(measure: str | None, side: Side) -> list[tuple[Any, ...]]:
    column, has_currency = side.columns.find(measure or ""), side.columns.mapped and side.columns.find("currency")
    currency = pl.col("currency").fill_null("") if has_currency else pl.lit("")
    rows = side.scan().select(pl.col(ROW), code=currency, value=as_number(column) if column else pl.lit(0))
    return rows.group_by("code").agg(pl.len(), pl.sum("value")).collect(engine="streaming").rows()
