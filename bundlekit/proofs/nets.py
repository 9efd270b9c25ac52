"""Each row's mapped amounts against its net."""

import polars as pl

from bundlekit.proofs.figures import AMOUNT, FEES, NET, spelled
from bundlekit.proofs.findings import Difference, Proof
from bundlekit.values.frames import ROW

TOPIC = "the net amounts"


class NetCheck:
    def __init__(self, *, named: bool, with_fees: bool) -> None:
        """`named`: a setting says that the column is the net. `with_fees`: the mapping reads the fees or the net."""
        self._named, self._with_fees = named, with_fees
        self._agreeing = self._differing = 0
        self._first: Difference | None = None

    def see(self, rows: pl.DataFrame) -> None:
        amount, net, fees = pl.col(AMOUNT), pl.col(NET).abs(), pl.col(FEES)
        rows = rows.drop_nulls([AMOUNT, NET])
        # A mapping may take the gross amount alone, or the fees alone.
        parts = (amount, amount - fees, amount + fees)
        differing = rows.filter(*(part.abs() != net for part in parts), amount.abs() != fees.abs())
        self._agreeing += rows.height - differing.height
        self._differing += differing.height
        if differing.height and not self._first:
            row, mapped, stated = differing.select(ROW, AMOUNT, NET).row(0)
            detail = f"the net in row {row} is {spelled(stated)}, but its amounts add up to {spelled(mapped)}"
            self._first = Difference(TOPIC, detail, row)

    def result(self) -> Proof:
        if self._first is None:
            return Proof((TOPIC,) if self._agreeing else ())
        is_net = self._named or self._agreeing >= self._differing
        return Proof(differences=(self._first,) if is_net and self._with_fees else ())
