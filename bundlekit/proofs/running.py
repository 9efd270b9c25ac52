"""Rows against a running balance.

A row's balance less its amount is the balance before it, which another row must show. That holds in any order of rows,
for all but each account's first. Neighbours that share a balance, as where only a day's last row has one, are one step.
"""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, Final

import polars as pl

from bundlekit.proofs.figures import ACCOUNT, AMOUNT, BALANCE, as_decimal, readings, spelled
from bundlekit.proofs.neighbours import Way, way_that_fits
from bundlekit.store import BalancePeriod, Difference, Proof
from bundlekit.values.frames import DAY, ROW

TOPIC: Final = "the running balance"
_WINDOW: Final = 20_000
"""How many steps may wait for their neighbour. It bounds the memory."""
_HELD_ROWS: Final = 100_000
"""A file up to this size is checked as a whole. The first rows of a longer one choose how the rest is read."""


def _unmatched(steps: pl.DataFrame, own: str, others: pl.DataFrame, theirs: str) -> pl.DataFrame:
    """Return the steps whose figure the others don't have, counting equal figures one by one."""

    matched = _numbered(others.select(ACCOUNT, pl.col(theirs).alias(own)), own)
    return _numbered(steps, own).join(matched, on=[ACCOUNT, own, "n"], how="anti", maintain_order="left").drop("n")


def _numbered(steps: pl.DataFrame, figure: str) -> pl.DataFrame:
    """Number the steps that share a figure. Sorting is many times quicker than a window for each."""
    place = pl.int_range(pl.len())
    is_new = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in (ACCOUNT, figure))
    ordered = steps.select(ACCOUNT, figure).with_row_index().sort(ACCOUNT, figure, "index")
    return steps.with_columns(ordered.select("index", n=place - (place * is_new).cum_max()).sort("index")["n"])


@dataclass
class _Chain:
    """The steps of a file under one reading of its amounts, and one order of its rows."""

    reading: str
    oldest_first: bool
    by_account: bool
    held: pl.DataFrame | None = None
    """Each account's last step, which the next batch may continue."""
    starts: pl.DataFrame | None = None
    """The steps whose balance before no step has shown yet."""
    ends: pl.DataFrame | None = None
    links: int = 0
    given_up: int = 0
    accounts: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def loose(self) -> int:
        return self.given_up + (0 if self.starts is None else self.starts.filter("kept").height)

    def see(self, rows: pl.DataFrame) -> None:
        moved = pl.when("kept").then(readings()[self.reading]).fill_null(0)
        account = pl.col(ACCOUNT) if self.by_account else pl.lit("").alias(ACCOUNT)
        rows = rows.select(account, ROW, BALANCE, DAY, "kept", moved.alias(AMOUNT))
        rows = pl.concat([rows] if self.held is None else [self.held, rows]).sort(ACCOUNT, maintain_order=True)
        balance = pl.col(BALANCE).fill_null(strategy="backward" if self.oldest_first else "forward").over(ACCOUNT)
        rows = rows.with_columns(balance)
        new = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in (ACCOUNT, BALANCE))
        steps = rows.group_by(new.cum_sum().alias("step"), maintain_order=True).agg(
            pl.first(ACCOUNT, ROW, BALANCE), pl.min(DAY), pl.col("kept").all(), pl.sum(AMOUNT)
        )
        steps, last = steps.drop("step"), pl.col(ACCOUNT).is_last_distinct()
        self.held = steps.filter(last)
        self._link(steps.filter(~last))

    def finish(self) -> None:
        if self.held is not None:
            self._link(self.held)

    def _link(self, steps: pl.DataFrame) -> None:
        steps = steps.drop_nulls(BALANCE).with_columns(before=pl.col(BALANCE) - pl.col(AMOUNT))
        self._summarise(steps)
        beside = pl.col(BALANCE).shift(1 if self.oldest_first else -1).over(ACCOUNT)
        moving = steps.with_columns(beside=beside).filter(pl.col(AMOUNT) != 0)
        starts, ends = (
            pl.concat([new] if old is None else [old, new]) for old, new in ((self.starts, moving), (self.ends, steps))
        )
        starts = starts.sort("kept", descending=True, maintain_order=True)
        self.starts = _unmatched(starts, "before", ends, BALANCE)
        self.ends = _unmatched(ends, BALANCE, starts, "before").tail(_WINDOW)
        self.links += starts.height - self.starts.height
        self.given_up += self.starts.slice(_WINDOW).filter("kept").height
        self.starts = self.starts.head(_WINDOW)

    def _summarise(self, steps: pl.DataFrame) -> None:
        edges = pl.struct(ROW, BALANCE, "before", DAY)
        summary = steps.group_by(ACCOUNT).agg(
            first=edges.first(), last=edges.last(), moved=pl.sum(AMOUNT), start=pl.min(DAY), end=pl.max(DAY)
        )
        for new in summary.iter_rows(named=True) if len(self.accounts) < _WINDOW else ():
            if old := self.accounts.get(new[ACCOUNT]):
                days = [day for day in (old["start"], old["end"], new["start"], new["end"]) if day] or [None]
                new |= {
                    "first": old["first"],
                    "moved": old["moved"] + new["moved"],
                    "start": min(days),
                    "end": max(days),
                }
            self.accounts[new[ACCOUNT]] = new

    def breaks(self) -> list[dict[str, Any]]:
        """Return the steps that don't follow from another, apart from each account's first."""
        found: list[dict[str, Any]] = []
        started: set[str] = set()
        if self.starts is None:
            return found
        for step in self.starts.filter("kept").sort(ROW, descending=not self.oldest_first).iter_rows(named=True):
            account = self.accounts.get(step[ACCOUNT])
            at_edge = not account or step[ROW] in (account["first"][ROW], account["last"][ROW])
            if step[ACCOUNT] not in started and (at_edge or (account and step[DAY] == account["start"])):
                started.add(step[ACCOUNT])
            else:
                found.append(step)
        return found

    @property
    def against_days(self) -> bool:
        days = [(each["first"][DAY], each["last"][DAY]) for each in self.accounts.values()]
        return any(first and last and first != last and (first < last) != self.oldest_first for first, last in days)

    def periods(self) -> tuple[BalancePeriod, ...]:
        found = []
        for name, account in self.accounts.items():
            first, last = (account["first"], account["last"])[:: 1 if self.oldest_first else -1]
            if account["start"] and last[BALANCE] - first["before"] == account["moved"]:
                balances = as_decimal(first["before"]), as_decimal(last[BALANCE])
                found.append(BalancePeriod(name, *balances, account["start"], account["end"]))
        return tuple(found)


class RunningBalanceCheck:
    def __init__(self, possible: list[str], *, named: bool, accounts: bool) -> None:
        """`possible` are the readings that the file's columns allow. `named`: a setting says that it is the balance.

        `accounts`: some columns may name accounts that have a balance each. They may also name the other party.
        """
        self._named = named
        self._ways = [Way(*way) for way in product(possible, (True, False), (True, False)[: 1 + accounts])]
        self._held: list[pl.DataFrame] = []
        self._chains: list[_Chain] = []
        self._turned_links = 0

    def see(self, rows: pl.DataFrame) -> None:
        if self._chains:
            self._narrow()
            self._follow(rows)
            return
        self._held.append(rows)
        if sum(held.height for held in self._held) > _HELD_ROWS:
            rows, self._held = pl.concat(self._held), []
            found = way_that_fits(rows, self._ways)
            self._chains = [_Chain(*way) for way in ([found[0]] if found else self._ways)]
            self._follow(rows)

    def _follow(self, rows: pl.DataFrame) -> None:
        for chain in self._chains:
            chain.see(rows)

    def _narrow(self) -> None:
        """Go on with the reading that has fitted best so far, so that a long file is not checked ten times over."""
        self._turned_links = max(self._turned_links, *(each.links for each in self._chains if each.reading), 0, 0)
        fewest = min(chain.loose for chain in self._chains)
        self._chains = [chain for chain in self._chains if chain.loose <= fewest + 1]

    def result(self) -> Proof:
        if not (self._chains or self._held):
            return Proof()
        if self._held:
            if found := way_that_fits(rows := pl.concat(self._held), self._ways):
                return Proof((TOPIC,), (), found[1])
            self._chains = [_Chain(*way) for way in self._ways]
            self._follow(rows)
        for chain in self._chains:
            chain.finish()
        breaks = [chain.breaks() for chain in self._chains]
        best, broken = min(
            zip(self._chains, breaks, strict=True),
            key=lambda pair: (len(pair[1]) + pair[0].given_up, -pair[0].links, pair[0].against_days),
        )
        if not broken:
            return Proof((TOPIC,), (), best.periods()) if best.links else Proof(periods=best.periods() * self._named)
        # Where amounts have wrong signs, the steps that fit are spread over the readings.
        fitting = best.links + max((each.links for each in self._chains if each.reading != best.reading), default=0)
        if not self._named and 2 * max(fitting, best.links + self._turned_links) < best.links + len(broken):
            return Proof()
        step = broken[0]
        detail = (
            f"in row {step[ROW]} an amount of {spelled(step[AMOUNT])} leads to a balance of {spelled(step[BALANCE])}"
        )
        beside = "no row shows" if step["beside"] is None else f"the balance before is {spelled(step['beside'])}, not"
        detail += f", but {beside} {spelled(step['before'])}" + f" ({len(broken):,} rows don't fit)" * (len(broken) > 1)
        figures = str(len(broken)), spelled(sum(each["before"] for each in broken))
        return Proof(differences=(Difference(TOPIC, detail, figures, step[ROW]),))
