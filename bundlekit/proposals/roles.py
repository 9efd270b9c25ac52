"""Sorts a file's columns by what they could do to its amount."""

import re
from functools import cached_property
from itertools import permutations
from typing import Final, Literal

from bundlekit.proofs.columns import names_fee, names_net
from bundlekit.proposals.columns import PLACES, FileSample, SampleColumn
from bundlekit.proposals.formula import Term, Terms, total_of
from bundlekit.proposals.vocabulary import without
from bundlekit.proposals.words import direction_of, may_be_a_direction, status_of
from bundlekit.reading.layout.labels import names_balance

Role = Literal["status", "direction", "type", "unknown"]

_MOST_NUMBERS: Final = 8
_MOST_TYPES: Final = 12
_LIKE_AN_ID: Final = re.compile(r"(?=.*[0-9][A-Za-z])(?=.*[A-Za-z][0-9])[0-9A-Za-z]{8,}")
_FLAGS: Final = {"-1", "0", "1", "2", ""}


class Roles:
    def __init__(self, sample: FileSample, taken: set[SampleColumn]) -> None:
        """`taken` are the columns that fill other fields."""
        self.sample, self._taken = sample, taken
        self.numbers = [column for column in sample.of_kind("number") if column not in taken]
        self.balances = [column for column in self.numbers if names_balance(column.name)]
        unmapped = (column for column in sample.of_kind("number", "empty") if column not in taken)
        self.fees = [column for column in unmapped if names_fee(column.name) or column.is_about("refunded")]
        self.fees = [each for each in self.fees if each.kind == "number" or not each.is_about("no part of the amount")]
        self.net = next((column for column in self.numbers if names_net(column.name)), None)
        self.foreign = [
            column for column in self.numbers if column.is_about("foreign") and not column.is_about("currency")
        ]

    @cached_property
    def amounts(self) -> list[Terms]:
        """What the amount may be made of, going by names. The likeliest comes first."""
        if pairs := self._pairs:
            return [(Term(credit), way) for credit, debit in pairs for way in _ways_to_deduct(debit)]
        others = {*self.fees, *self.foreign, *self.balances, self.net}
        like = [
            column
            for column in self.numbers
            if column.is_about("amount") and column not in others and not column.is_about("no part of the amount")
        ]
        columns = list(dict.fromkeys([*self.sample.named("amount", ("number",)), *like]))
        if self.net and self._is_net_of_fees(self.net, columns):
            return [(Term(self.net),)]
        if self.net and not (columns and self.sample.named("vatamount")):
            columns.append(self.net)
        distinct = {abs(column.figures).tobytes(): column for column in reversed(columns)}
        columns = [column for column in columns if column in distinct.values()]
        return [*_taking_turns(columns or self._unnamed(set())), *((Term(column),) for column in columns)]

    def is_named(self, terms: Terms) -> bool:
        """Return whether the columns' names say that they make the amount, and which way."""
        return terms in self.amounts and (len(terms) == 1 or bool(self._pairs))

    @cached_property
    def _pairs(self) -> list[tuple[SampleColumn, SampleColumn]]:
        """Return the columns of money in and money out: by whole names, or else names that differ in just that."""
        kinds = ("number", "empty")
        credit, debit = (self.sample.first(side, kinds) for side in ("credit", "debit"))
        amounts = [each for each in self.sample.of_kind(*kinds) if each.is_about("amount") and each not in self.foreign]
        alike = (
            (one, other)
            for one, other in permutations(amounts[: 2 * _MOST_NUMBERS], 2)
            if one.is_about("credit") and without(one.name, "credit") == without(other.name, "debit")
        )
        pairs = [
            pair
            for pair in ([(credit, debit)] if credit and debit else alike)
            if "number" in (pair[0].kind, pair[1].kind)
        ]
        distinct = {(one.figures.tobytes(), other.figures.tobytes()): (one, other) for one, other in reversed(pairs)}
        return [pair for pair in pairs if pair in distinct.values()]

    def _is_net_of_fees(self, net: SampleColumn, columns: list[SampleColumn]) -> bool:
        if not self.fees:
            return False
        fees = abs(total_of(tuple(map(Term.deducting, self.fees))))
        apart = (abs(abs(column.figures) - abs(net.figures)) for column in columns)
        return not columns or any((gap == fees).mean() > 0.5 for gap in apart)

    def includes_fees(self, terms: Terms) -> bool:
        return terms[0].column is self.net

    @cached_property
    def unknown(self) -> list[SampleColumn]:
        """The number columns whose names say nothing."""
        return self._unnamed({term.column for terms in self.amounts for term in terms})

    def _unnamed(self, amounts: set[SampleColumn]) -> list[SampleColumn]:
        known = {*self.fees, *self.foreign, *self.balances, self.net, *self.word_columns, *amounts}
        known |= {*self.sample.named("amount"), *self.sample.named("vatamount")}
        unnamed = (each for each in self.numbers if each not in known and not each.is_about("no part of the amount"))
        return [each for each in unnamed if each.figures.any() and not each.is_about("amount")][:_MOST_NUMBERS]

    def possible_amounts(self) -> list[Terms]:
        """Return all that a balance might prove to be the amount: any number column, or two that take turns."""
        numbers = [column for column in self.numbers if column not in self.balances and column not in self.fees]
        turns = _taking_turns(self.unknown)
        return list(dict.fromkeys([*self.amounts, *turns, *((Term(each),) for each in numbers[: 2 * _MOST_NUMBERS])]))

    def possible_fees(self, terms: Terms) -> list[SampleColumn]:
        """Return the unknown columns that look like a fee: small beside the amount, and with cents or gaps."""
        amounts = abs(total_of(terms))
        return [
            column
            for column in self.unknown
            if (abs(column.figures) * 2 <= amounts).mean() >= 0.8
            and ((column.figures % 10**PLACES).any() or not column.figures.all() or "." in "".join(column.values))
        ]

    def rivals(self, terms: Terms) -> list[SampleColumn]:
        """Return the columns that may hold the same amount in another currency."""
        others = [each[0].column for each in self.amounts if len(each) == 1 and each[0].column is not self.net]
        # In a language whose word for currency is known, so is the word for an amount.
        other_language = not any(column.is_about("currency") for column in self.sample.columns)
        unknown = (column for column in self.unknown if other_language and column not in self.possible_fees(terms))
        own = {term.column for term in terms}
        return [column for column in (*self.foreign, *others, *unknown) if column not in own and column.figures.any()]

    @cached_property
    def word_columns(self) -> dict[SampleColumn, Role]:
        """The columns of few values that could give a sign or a status, in the order in which they are looked at."""
        roles = {column: role for column in self.sample.columns if (role := self._role(column))}
        order = ("status", "direction", "type", "unknown")
        return dict(sorted(roles.items(), key=lambda item: order.index(item[1])))

    def _role(self, column: SampleColumn) -> Role | None:
        if column in self._taken or column.kind not in ("text", "number", "empty") or column.codes:
            return None
        words = [word for word in column.words if word]
        if not words or (column.kind == "number" and not _FLAGS.issuperset(words)):
            return None
        if column.is_named("direction"):
            return "direction"
        if column.is_about("status") and (column.plain != "state" or max(map(len, words)) > 2):
            return None if column.is_about("no sign or status") and not any(map(status_of, words)) else "status"
        if column.kind == "number":
            named = column.is_about("no part of the amount") or column.is_named("amount") or column in self.fees
            paired = column.is_named("credit") or column.is_named("debit") or column in self.balances
            return "unknown" if len(words) == 2 and not named and not paired else None
        if column.is_about("no sign or status") or column.is_about("currency") or len(words) > _MOST_TYPES:
            return None
        if any(sum(map(str.isdigit, word)) > 3 for word in words) or all(map(_LIKE_AN_ID.fullmatch, words)):
            return None
        if any(status_of(word) == "none" for word in words) and not column.is_about("type"):
            return "status"
        directions = [direction_of(word, words, named=False) for word in words]
        if (all(directions) or all(map(may_be_a_direction, words))) and not column.is_about("means of payment"):
            return "direction"
        return "type" if column.is_about("type") else "unknown"


def _taking_turns(columns: list[SampleColumn]) -> list[Terms]:
    """Return the pairs that may be money in and money out, since no row has a figure in both."""
    return [
        (Term(credit), Term.deducting(debit))
        for credit, debit in permutations([each for each in columns if each.figures.any()][:_MOST_NUMBERS], 2)
        if not ((credit.figures != 0) & (debit.figures != 0)).any()
    ]


def _ways_to_deduct(debit: SampleColumn) -> tuple[Term, ...]:
    """With as many positive as negative debits, nothing shows which are the reversals."""
    return (Term.deducting(debit),) if debit.usual_sign or not debit.figures.any() else (Term(debit, -1), Term(debit))
