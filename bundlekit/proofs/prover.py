"""Runs all checks that a file allows on its batches of rows."""

import re
from functools import cached_property
from typing import Final, Protocol

import polars as pl
from iso4217 import Currency

from bundlekit.errors import Question
from bundlekit.mapping import Mapped, Rules
from bundlekit.proofs.columns import ProofColumns
from bundlekit.proofs.figures import ACCOUNT, AMOUNT, BALANCE, CURRENCY, FEES, LEFT_OUT, NET, PLACES, WHOLE
from bundlekit.proofs.findings import Proof
from bundlekit.proofs.nets import NetCheck
from bundlekit.proofs.running import RunningBalanceCheck
from bundlekit.proofs.statements import StatementCheck
from bundlekit.proofs.totals import TotalCheck
from bundlekit.reading import Notes, Shape, Spellings, StatedTotal
from bundlekit.settings.models import ProofSettings
from bundlekit.values.frames import DAY, ROW, cell

_PER_MINOR_UNIT: Final[dict[str, int]] = {
    each.code: 10 ** (PLACES - each.exponent) for each in Currency if each.exponent is not None
}
_WRITTEN_CURRENCY: Final = re.compile(r"""['"]([A-Z]{3})['"]\s*\)\s*$""")


class _Check(Protocol):
    def see(self, rows: pl.DataFrame) -> None: ...

    def result(self) -> Proof: ...


class Prover:
    """Checks one file. It has no checks, and needs no columns, if the file states nothing."""

    def __init__(
        self, notes: Notes, shape: Shape, spellings: Spellings, rules: Rules, settings: ProofSettings, used: list[str]
    ) -> None:
        """`used` are the text columns that the mapping reads."""
        self._spellings, self._rules = spellings, rules
        self._figures: dict[str, pl.Expr] = {}
        self.needs: set[str] = set()
        """The text columns that `see` reads."""
        self.checks: list[_Check] = []
        if AMOUNT in rules.targets:
            self._add_balances(notes, ProofColumns.of(shape, settings), settings, used)
        totals = {at: total for total in notes.totals if (at := shape.find(total.column)) is not None}
        stated = {cell(at): found for at, total in totals.items() if (found := self._stated(at, total, used))}
        if stated:
            self.checks.append(TotalCheck(stated, each=rules.mapped, partial=settings.partial))

    def _add_balances(self, notes: Notes, columns: ProofColumns, settings: ProofSettings, used: list[str]) -> None:
        if notes.statements:
            self.checks.append(StatementCheck(notes.statements))
        elif columns.balance is None and columns.net is None:
            return
        with_fees = any(cell(at) in used for at in (*columns.fees, columns.net) if at is not None)
        fees = [number for at in columns.fees if (number := self._number(at)) is not None]
        if fees:
            self._figures[FEES] = pl.sum_horizontal(fees)
        if (net := self._number(columns.net)) is not None:
            self._figures[NET] = net
        if (balance := self._number(columns.balance)) is not None:
            self.needs.update(accounts := [cell(at) for at in columns.accounts])
            account = pl.concat_str(*accounts, separator=" ", ignore_nulls=True) if accounts else pl.lit("")
            self._figures |= {BALANCE: balance, ACCOUNT: account}
            possible = ["", "turned"]
            if not with_fees:
                possible += [*(["less fees", "plus fees"] if fees else []), *([NET] if net is not None else [])]
            self.checks.append(RunningBalanceCheck(possible, named=bool(settings.balance), accounts=bool(accounts)))
        if net is not None:
            self.checks.append(NetCheck(named=bool(settings.net), with_fees=with_fees))

    def _number(self, at: int | None) -> pl.Expr | None:
        """Return a column as whole numbers, unless its decimal mark is in question."""
        if at is None:
            return None
        try:
            number = self._spellings.number(at, scale=PLACES)
        except Question:
            return None
        self.needs.add(cell(at))
        return number.to_physical()

    def _stated(self, at: int, total: StatedTotal, used: list[str]) -> tuple[StatedTotal, int] | None:
        if cell(at) not in used or (number := self._number(at)) is None:
            return None
        self._figures[cell(at)] = number
        value = pl.DataFrame({cell(at): [total.text]}).select(number).item()
        return None if value is None else (total, value)

    @cached_property
    def _usual_unit(self) -> int:
        """The minor unit of rows that have no currency field: that of the amount's formula, or else the cent."""
        written = _WRITTEN_CURRENCY.search(self._rules.mapping.get(AMOUNT, ""))
        return _PER_MINOR_UNIT.get(written[1] if written else "", 10 ** (PLACES - 2))

    def _per_row(self, rows: pl.DataFrame, name: str) -> pl.DataFrame:
        currency = pl.col(CURRENCY) if CURRENCY in rows else pl.lit(None, pl.String)
        unit = currency.replace_strict(_PER_MINOR_UNIT, default=self._usual_unit, return_dtype=pl.Int64)
        amount = pl.col(AMOUNT).cast(WHOLE) * unit if AMOUNT in rows else pl.lit(0, WHOLE)
        rows = rows.select(ROW, DAY, amount.alias(name), currency.alias(CURRENCY))
        return rows.group_by(ROW).agg(pl.sum(name), pl.first(DAY, CURRENCY))

    def see(self, text: pl.DataFrame, mapped: Mapped) -> None:
        """Take the next text rows, and what they were mapped to."""
        nothing = {FEES: pl.lit(0, WHOLE), NET: pl.lit(None, WHOLE)}
        rows = text.select(ROW, **(nothing | self._figures))
        rows = rows.join(self._per_row(mapped.rows, AMOUNT), on=ROW, how="left", maintain_order="left")
        dropped = getattr(mapped, "dropped", pl.DataFrame())
        left_out = self._per_row(dropped if dropped.height else mapped.rows.clear(), LEFT_OUT)
        rows = rows.join(left_out, on=ROW, how="left", maintain_order="left", suffix=" left out")
        rows = rows.with_columns(pl.coalesce(DAY, f"{DAY} left out"), kept=pl.col(AMOUNT).is_not_null())
        for check in self.checks:
            check.see(rows)

    def result(self) -> Proof:
        return sum((check.result() for check in self.checks), Proof())
