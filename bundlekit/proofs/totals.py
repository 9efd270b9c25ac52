"""Rows against the totals that a file states for its columns."""

from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from math import isqrt

import polars as pl

from bundlekit.proofs.figures import AMOUNT, as_whole, spelled
from bundlekit.reading import StatedTotal
from bundlekit.store import Difference, Proof

TOPIC = "the stated total"
_UNIT, _CENT = as_whole(Decimal(1)), as_whole(Decimal("0.01"))


class TotalCheck:
    """A total may cover all rows or only those that the filters keep, and may have the signs that the mapping adds."""

    def __init__(self, totals: Mapping[str, tuple[StatedTotal, int]], *, each: bool) -> None:
        """`totals` has the figures by the frame's column. With `each`, all must agree; else one is enough."""
        self._totals, self._each = totals, each
        self._all: Counter[str] = Counter()
        self._kept: Counter[str] = Counter()
        self._rows = 0

    def see(self, rows: pl.DataFrame) -> None:
        self._rows += rows.height
        self._all.update(rows.select(*self._totals).sum().row(0, named=True))
        self._kept.update(rows.filter("kept").select(*self._totals, AMOUNT).sum().row(0, named=True))

    def result(self) -> Proof:
        telling = [name for name, (_, stated) in self._totals.items() if stated or self._all[name]]
        differing = [name for name in telling if not self._agrees(name)]
        if not differing or (not self._each and len(differing) < len(telling)):
            return Proof((TOPIC,) if telling else ())
        total, stated = self._totals[differing[0]]
        place = f"row {total.row}" if total.row else "it"
        detail = f"{place} states {spelled(stated)} for {total.column}, but the rows add up to"
        figures = spelled(stated), spelled(self._all[differing[0]])
        return Proof(differences=(Difference(TOPIC, f"{detail} {figures[1]}", figures, total.row),))

    def _agrees(self, name: str) -> bool:
        total, stated = self._totals[name]
        sums = (self._all[name], self._kept[name], *filter(None, [self._kept[AMOUNT]]))
        return any(abs(abs(stated) - abs(summed)) <= self._slack(total.text, stated, summed) for summed in sums)

    def _slack(self, text: str, stated: int, summed: int) -> int:
        """Allow for a total in whole units, and for platforms that add up before they round each row to cents."""
        if not stated % _UNIT and not summed % _UNIT:
            return 0
        in_units = not stated % _UNIT and ".00" not in text and not text.rstrip(" €$£)-").endswith(",00")
        return max(min(_CENT * isqrt(self._rows), abs(stated) // 1000), _UNIT // 2 * in_units)
