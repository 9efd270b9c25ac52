"""Each row's mapped amounts against its net."""

from collections import Counter

import polars as pl

from bundlekit.proofs.figures import AMOUNT, FEES, NET, spelled
from bundlekit.store import Difference, Proof
from bundlekit.values.frames import FILE, ROW

TOPIC = "the net amounts"


class NetCheck:
    """Rows are checked one by one, so one check serves many files."""

    def __init__(self, *, named: bool, with_fees: bool) -> None:
        """`named`: a setting says that the column is the net. `with_fees`: the mapping reads the fees or the net."""
        self._named, self._with_fees = named, with_fees
        self._rows, self._differing = Counter[int](), Counter[int]()
        self._first: dict[int, tuple[int, int, int]] = {}

    def see(self, rows: pl.DataFrame) -> None:
        amount, net, fees = pl.col(AMOUNT), pl.col(NET).abs(), pl.col(FEES)
        rows = rows.drop_nulls([AMOUNT, NET])
        # A mapping may take the gross amount alone, or the fees alone.
        parts = (amount, amount - fees, amount + fees)
        differing = rows.filter(*(part.abs() != net for part in parts), amount.abs() != fees.abs())
        self._rows.update(dict(rows[FILE].value_counts().rows()))
        for file, count, *first in differing.group_by(FILE).agg(pl.len(), pl.first(ROW, AMOUNT, NET)).rows():
            self._differing[file] += count
            self._first.setdefault(file, (first[0], first[1], first[2]))

    def result(self, file: int) -> Proof:
        if not (count := self._differing[file]):
            return Proof((TOPIC,) if self._rows[file] else ())
        if not (self._with_fees and (self._named or self._rows[file] >= 2 * count)):
            return Proof()
        row, mapped, stated = self._first[file]
        detail = f"the net in row {row} is {spelled(stated)}, but its amounts add up to {spelled(mapped)}"
        detail += f" ({count:,} rows don't fit)" * (count > 1)
        return Proof(differences=(Difference(TOPIC, detail, (str(count), spelled(stated), spelled(mapped)), row),))
