"""Runs all checks that some files allow on their batches of rows."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Final, Protocol

import polars as pl
from iso4217 import Currency

from bundlekit.errors import Question
from bundlekit.mapping import Mapped, Rules
from bundlekit.proofs import totals
from bundlekit.proofs.columns import ProofColumns
from bundlekit.proofs.figures import ACCOUNT, AMOUNT, BALANCE, CURRENCY, FEES, LEFT_OUT, NET, PLACES, WHOLE
from bundlekit.proofs.nets import NetCheck
from bundlekit.proofs.running import RunningBalanceCheck
from bundlekit.proofs.statements import StatementCheck
from bundlekit.reading import Notes, Shape, Spellings, StatedTotal
from bundlekit.settings.models import ProofSettings
from bundlekit.store import Proof
from bundlekit.values.frames import DAY, FILE, ROW, cell

_PER_MINOR_UNIT: Final[dict[str, int]] = {
    each.code: 10 ** (PLACES - each.exponent) for each in Currency if each.exponent is not None
}
_WRITTEN_CURRENCY: Final = re.compile(r"""['"]([A-Z]{3})['"]\s*\)\s*$""")
_CENTS_AS_THEY_ARE: Final = re.compile(r"(?i)\s*=\s*-?\s*CAST\((?:`[^`]*`|[^*/(`])* AS SIGNED\)\s*")
"""With such an amount, the file's nets and balances are in minor units too."""


class _Check(Protocol):
    def see(self, rows: pl.DataFrame) -> None: ...

    def result(self) -> Proof: ...


class Prover:
    """Checks files of one shape and mapping. It needs no columns and does no work if they state nothing."""

    def __init__(
        self,
        notes: Mapping[int, Notes],
        shape: Shape,
        spellings: Spellings,
        rules: Rules,
        settings: ProofSettings,
        used: list[str],
    ) -> None:
        """`notes` are each file's, by its number in FILE. `used` are the text columns that the mapping reads."""
        self._shape, self._spellings, self._rules, self._settings, self._used = shape, spellings, rules, settings, used
        self._figures: dict[str, pl.Expr] = {}
        self.needs: set[str] = set()
        """The text columns that `see` reads."""
        self._readings: list[str] = []
        self._has_accounts = False
        self._nets: NetCheck | None = None
        if AMOUNT in rules.targets:
            self._add_columns(ProofColumns.of(shape, settings), any(own.statements for own in notes.values()))
        self._checks = {file: checks for file, own in notes.items() if (checks := list(self._checks_for(own)))}
        # The reader has added up the rows already, and only a total that differs needs a second look.
        self._matching = {file for file, own in notes.items() if own.total_matches and self._used_totals(own)}

    def _add_columns(self, columns: ProofColumns, has_statements: bool) -> None:
        if columns.balance is None and columns.net is None and not has_statements:
            return
        with_fees = any(cell(at) in self._used for at in (*columns.fees, columns.net) if at is not None)
        fees = [number for at in columns.fees if (number := self._number(at)) is not None]
        if fees:
            self._figures[FEES] = pl.sum_horizontal(fees)
        if (net := self._number(columns.net)) is not None:
            self._figures[NET] = net
            self._nets = NetCheck(named=bool(self._settings.net), with_fees=with_fees)
        if (balance := self._number(columns.balance)) is not None:
            self.needs.update(accounts := [cell(at) for at in columns.accounts])
            account = pl.concat_str(*accounts, separator=" ", ignore_nulls=True) if accounts else pl.lit("")
            self._figures |= {BALANCE: balance, ACCOUNT: account}
            self._readings, self._has_accounts = ["", "turned"], bool(accounts)
            if not with_fees:
                self._readings += [*(["less fees", "plus fees"] if fees else []), *([NET] if net is not None else [])]

    def _checks_for(self, notes: Notes) -> Iterator[_Check]:
        settings = self._settings
        if notes.statements and AMOUNT in self._rules.targets:
            yield StatementCheck(notes.statements)
        if self._readings:
            yield RunningBalanceCheck(self._readings, named=bool(settings.balance), accounts=self._has_accounts)
        differing = {} if notes.total_matches else self._used_totals(notes)
        covering = {at: total for at, total in differing.items() if not settings.is_partial(scoped=total.scoped)}
        if stated := {cell(at): found for at, total in covering.items() if (found := self._stated(at, total))}:
            yield totals.TotalCheck(stated, each=self._rules.mapped)

    def _used_totals(self, notes: Notes) -> dict[int, StatedTotal]:
        found = ((self._shape.find(total.column), total) for total in notes.totals)
        return {at: total for at, total in found if at is not None and cell(at) in self._used}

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

    def _stated(self, at: int, total: StatedTotal) -> tuple[StatedTotal, int] | None:
        if (number := self._number(at)) is None:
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
        if _CENTS_AS_THEY_ARE.fullmatch(self._rules.mapping.get(AMOUNT, "")):
            unit = pl.lit(10**PLACES, pl.Int64)
        amount = pl.col(AMOUNT).cast(WHOLE) * unit if AMOUNT in rows else pl.lit(0, WHOLE)
        rows = rows.select(FILE, ROW, DAY, amount.alias(name), currency.alias(CURRENCY))
        return rows.group_by(FILE, ROW).agg(pl.sum(name), pl.first(DAY, CURRENCY))

    def see(self, text: pl.DataFrame, mapped: Mapped) -> None:
        """Take the next text rows, and what they were mapped to."""
        if not (self._checks or self._nets):
            return
        nothing = {FEES: pl.lit(0, WHOLE), NET: pl.lit(None, WHOLE)}
        rows, place = text.select(FILE, ROW, **(nothing | self._figures)), [FILE, ROW]
        rows = rows.join(self._per_row(mapped.rows, AMOUNT), on=place, how="left", maintain_order="left")
        if self._nets:
            self._nets.see(rows)
        if not self._checks:
            return
        left_out = self._per_row(mapped.dropped if mapped.dropped.height else mapped.rows.clear(), LEFT_OUT)
        rows = rows.join(left_out, on=place, how="left", maintain_order="left", suffix=" left out")
        rows = rows.with_columns(pl.coalesce(DAY, f"{DAY} left out"), kept=pl.col(AMOUNT).is_not_null())
        for (file,), own in rows.partition_by(FILE, as_dict=True).items():
            for check in self._checks.get(file, ()):
                check.see(own)

    def result(self, file: int) -> Proof | None:
        """Return what was found about a file, or None if it states nothing."""
        found = [check.result() for check in self._checks.get(file, ())]
        found += [self._nets.result(file)] if self._nets else []
        found += [Proof((totals.TOPIC,))] if file in self._matching else []
        return proof if found and (proof := sum(found, Proof())) != Proof() else None
