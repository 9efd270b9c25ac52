"""Comparing a row with the sums of other rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import isqrt

from bundlekit.reading.layout.labels import names_balance

_NOT_ADDITIVE = re.compile(
    r"%|/|\b(?:avg|average|mean|rate|ratio|per|pro|share|ctr|cvr|e?cp[acilmv]|roas|roi|budget|bid|frequency"
    r"|position|score|balance|saldo|durchschn|moy)\b"
)
_SELDOM_ADDITIVE = re.compile(r"\b(?:reach|users|unique|price)\b")


def additive(names: Mapping[int, str]) -> list[int]:
    """Return the columns that add up, going by their names. Counts of users and prices do only if no other does."""
    words = {at: name.lower().replace("_", " ") for at, name in names.items()}
    possible = [at for at in words if not _NOT_ADDITIVE.search(words[at]) and not names_balance(words[at])]
    return [at for at in possible if not _SELDOM_ADDITIVE.search(words[at])] or possible


@dataclass(frozen=True)
class Sums:
    """A number of rows, and what they add up to in each additive column."""

    rows: int
    values: tuple[Decimal, ...]

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.rows + other.rows, tuple(a + b for a, b in zip(self.values, other.values, strict=True)))

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(self.rows - other.rows, tuple(a - b for a, b in zip(self.values, other.values, strict=True)))


@dataclass(frozen=True)
class TotalComparison:
    """In which additive columns a row agrees with some sums. Columns where both are zero say nothing."""

    stated: Sequence[Decimal | None]
    sums: Sums
    agreeing: list[int]
    differing: list[int]

    @staticmethod
    def of(stated: Sequence[Decimal | None], sums: Sums, *, rounding: bool = False) -> "TotalComparison":
        """With `rounding`, a figure also agrees if it is the sum in whole units."""
        agreeing: list[int] = []
        differing: list[int] = []
        for at, (value, summed) in enumerate(zip(stated, sums.values, strict=True)):
            if value is not None and (value or summed):
                # Platforms add up before they round, so cents drift, by about the root of the number of rows.
                rounded = value != value.to_integral_value() or summed != summed.to_integral_value()
                slack = min(Decimal("0.01") * isqrt(sums.rows), abs(value) / 1000) if rounded else 0
                whole = abs(value) >= 100 and value == value.to_integral_value() == summed.to_integral_value()
                (agreeing if abs(value - summed) <= slack or (whole and rounding) else differing).append(at)
        return TotalComparison(stated, sums, agreeing, differing)

    @property
    def adds_up(self) -> bool:
        # A column that differs may be an average that its name doesn't show, but not if there is only one row.
        excused = len(self.agreeing) if self.sums.rows > 1 else 0
        return self.sums.rows > 0 and bool(self.agreeing) and len(self.differing) <= excused

    @property
    def is_equal(self) -> bool:
        return bool(self.agreeing) and not self.differing

    @property
    def is_close(self) -> bool:
        """Whether it is within a twentieth in all columns, as when a report hides its smallest rows."""
        pairs = [(self.stated[at] or Decimal(0), self.sums.values[at]) for at in self.differing]
        return bool(pairs) and all(20 * abs(value - summed) <= abs(value) for value, summed in pairs)

    def sentence(self, row: int, names: Sequence[str]) -> str:
        if not self.differing:
            listed = ", ".join(names[at] for at in self.agreeing[:5])
            return f"The total in row {row} matches the data rows" + (f" in {listed}." if listed else ".")
        details = "; ".join(
            f"{names[at]} is {figure(self.stated[at])} there, but the rows add up to {figure(self.sums.values[at])}"
            for at in self.differing[:3]
        )
        return f"The total in row {row} differs from the data rows: {details}."


def figure(value: Decimal | None) -> str:
    """Spell a sum for a message: 30, 45.50 or 0.125."""
    whole, _, fraction = f"{value:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(2, '0')}" if fraction.strip("0") else whole
