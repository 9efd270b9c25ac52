"""The quick way to prove a running balance: in most files each balance follows from the one beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
import polars as pl

from bundlekit.proofs.figures import ACCOUNT, BALANCE, as_decimal, readings
from bundlekit.store import BalancePeriod
from bundlekit.values.frames import DAY

_MOST_ACCOUNTS: Final = 50


class Way(NamedTuple):
    """One way to understand a file's balances."""

    reading: str
    oldest_first: bool
    by_account: bool


def way_that_fits(rows: pl.DataFrame, ways: Sequence[Way]) -> tuple[Way, tuple[BalancePeriod, ...]] | None:
    """Return a way under which all balances follow their neighbours, with its periods. None proves nothing."""
    if rows.is_empty():
        return None
    days = rows[DAY].drop_nulls()
    oldest_first = days.is_empty() or days[0] <= days[-1]
    for way in sorted(ways, key=lambda way: way.oldest_first != oldest_first):
        accounts = list(_accounts(rows, way))
        if accounts and all(account.fits for account in accounts) and any(account.links for account in accounts):
            return way, tuple(filter(None, (account.period for account in accounts)))
    return None


@dataclass(frozen=True)
class _Account:
    fits: bool
    links: int = 0
    period: BalancePeriod | None = None


def _accounts(rows: pl.DataFrame, way: Way) -> Iterator[_Account]:
    count = rows[ACCOUNT].n_unique() if way.by_account else 1
    if count > _MOST_ACCOUNTS:
        return
    for own in rows.partition_by(ACCOUNT) if count > 1 else [rows]:
        yield _account(own if way.oldest_first else own.reverse(), way)


def _account(rows: pl.DataFrame, way: Way) -> _Account:
    """A step ends at the last of the rows that share a balance. One with a filtered row may have moved by anything."""
    moved = pl.when("kept").then(readings()[way.reading]).fill_null(0)
    figures = rows.select(pl.col(BALANCE).cast(pl.Int64, strict=False), moved=moved.cast(pl.Int64, strict=False))
    if figures.null_count().row(0) != (rows[BALANCE].null_count(), 0):
        return _Account(fits=False)
    shown = np.flatnonzero(figures[BALANCE].is_not_null().to_numpy())
    if not len(shown):
        return _Account(fits=True)
    balances = figures[BALANCE].drop_nulls().to_numpy()
    is_last = np.append(np.diff(balances) != 0, True)
    ends, balances = shown[is_last], balances[is_last]
    sums = np.diff(figures["moved"].to_numpy().cumsum()[ends], prepend=0)
    unknown = np.diff((~rows["kept"].to_numpy()).cumsum()[ends], prepend=0)[1:] > 0
    follows = np.diff(balances) == sums[1:]
    days, period = rows[DAY].head(int(ends[-1]) + 1).drop_nulls().sort(), None
    if follows.all() and len(days):
        opening, closing = as_decimal(int(balances[0]) - int(sums[0])), as_decimal(int(balances[-1]))
        period = BalancePeriod(rows[ACCOUNT][0] if way.by_account else "", opening, closing, days[0], days[-1])
    return _Account(bool((follows | unknown).all()), int(follows.sum()), period)
