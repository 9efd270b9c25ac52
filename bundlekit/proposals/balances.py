"""What a file's balances show about its amounts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np

from bundlekit.proofs.columns import account_columns
from bundlekit.proposals.columns import PLACES, Figures, FileSample, Mask, SampleColumn
from bundlekit.proposals.formula import Amount, Term, Terms, total_of
from bundlekit.proposals.roles import Roles

_MOST_MISFITS: Final = 0.1
"""A statement may lack some rows. Checking it reports those."""


@dataclass(frozen=True)
class Movements:
    """How far a balance moved over groups of rows."""

    groups: Figures
    """Each row's group, or -1."""
    moved: Figures
    """By group."""

    def fit(self, amount: Amount) -> bool:
        sums = np.zeros(len(self.moved) + 1, np.int64)
        np.add.at(sums, self.groups, amount.figures)
        return bool(self.moved.any() and (sums[:-1] == self.moved).all())


@dataclass(frozen=True)
class BalanceEvidence:
    """An amount's columns as a running balance proves them, and what each row did to that balance."""

    balance: SampleColumn
    one_account: bool
    terms: Terms
    fees: Terms
    added: Mask
    subtracted: Mask
    unmoved: Mask

    @property
    def seen(self) -> Mask:
        return self.added | self.subtracted | self.unmoved


def _sequences(sample: FileSample, oldest_first: bool, by_account: bool) -> list[Figures]:
    """Return each account's rows, from old to new."""
    keys = np.zeros(len(sample.rows), np.int64)
    for at in account_columns(sample.shape) if by_account else ():
        for number, rows in enumerate(words := sample.columns[at].words.values()):
            keys[rows] = keys[rows] * len(words) + number
    return [np.flatnonzero(keys == key)[:: 1 if oldest_first else -1] for key in np.unique(keys)]


def _opening(sample: FileSample) -> int | None:
    statements = sample.notes.statements
    opening = statements[0].opening if len(statements) == 1 and sample.whole else None
    return None if opening is None else int(opening.scaleb(PLACES))


def stated_movements(roles: Roles) -> Iterator[Movements]:
    """Yield the movements between opening and closing balances, and those of each way to read a running balance."""
    sample = roles.sample
    groups, moved = np.full(len(sample.rows), -1), list[int]()
    for statement in sample.notes.statements if sample.whole else ():
        if statement.opening is not None and statement.closing is not None:
            first, last = statement.rows or (0, np.inf)
            groups[(sample.rows >= first) & (sample.rows <= last)] = len(moved)
            moved.append(int((statement.closing - statement.opening).scaleb(PLACES)))
    if moved:
        yield Movements(groups, np.array(moved))
    for balance in roles.balances[:1]:
        for oldest_first in sample.orders:
            groups, steps = np.full(len(sample.rows), -1), [np.zeros(0, np.int64)]
            for rows in _sequences(sample, oldest_first, True):
                shown = np.flatnonzero(balance.has_figure[rows])
                ends = shown[np.diff(balance.figures[rows][shown], append=2**62) != 0]
                step = np.searchsorted(ends, np.arange(len(rows)))
                inside = (step > 0) & (step < len(ends))
                groups[rows[inside]] = step[inside] - 1 + sum(map(len, steps))
                steps.append(np.diff(balance.figures[rows][ends]))
            yield Movements(groups, np.concatenate(steps))


def evidence_in(roles: Roles) -> Iterator[BalanceEvidence]:
    """Yield each reading under which a column is the running balance of the rows, the likeliest first."""
    sample, amounts = roles.sample, roles.possible_amounts()
    accounts = any(len(sample.columns[at].words) > 1 for at in account_columns(sample.shape))
    for balance in roles.balances[:2] or roles.unknown:
        for by_account in (False, True)[: 1 + accounts]:
            for oldest_first in sample.orders:
                sequences = _sequences(sample, oldest_first, by_account)
                for terms in (each for each in amounts if all(term.column is not balance for term in each)):
                    unnamed = (balance not in roles.balances) + (not roles.is_named(terms))
                    for fees in _fee_options(roles, terms, balance):
                        found = _tried(balance, sequences, _opening(sample), terms, fees)
                        if found and (found.added | found.subtracted).sum() > unnamed:
                            yield found


def _fee_options(roles: Roles, terms: Terms, balance: SampleColumn) -> list[Terms]:
    own = {balance, *(term.column for term in terms)}
    named = tuple(map(Term.deducting, roles.fees))
    singly = [(Term.deducting(column),) for column in (*roles.fees, *roles.unknown) if column not in own]
    return list(dict.fromkeys([() if roles.includes_fees(terms) else named, (), *singly]))


def _tried(
    balance: SampleColumn, sequences: list[Figures], opening: int | None, terms: Terms, fees: Terms
) -> BalanceEvidence | None:
    values, charged = total_of(terms), total_of(fees) + np.zeros(len(balance.figures), np.int64)
    moved, known = np.zeros(len(values), np.int64), ~balance.has_figure
    for rows in sequences:
        shown = rows[balance.has_figure[rows]]
        if not len(shown):
            continue
        first = shown[0]
        # A first balance that equals its row's amount shows that the account started at nothing.
        from_zero = balance.figures[first] - charged[first] == values[first]
        start = opening if opening is not None and len(sequences) == 1 else 0 if from_zero else None
        moved[shown] = np.diff(balance.figures[shown], prepend=start or 0)
        known[shown[start is None :]] = True
    added, subtracted = (known & (moved == sign * values + charged) for sign in (1, -1))
    unmoved = known & (moved == 0)
    misfits = known & ~(added | subtracted | unmoved)
    if misfits.sum() > _MOST_MISFITS * (known & ~unmoved).sum():
        return None
    alone = added.astype(int) + subtracted + unmoved == 1
    return BalanceEvidence(
        balance, len(sequences) == 1, terms, fees, added & alone, subtracted & alone, unmoved & alone
    )
