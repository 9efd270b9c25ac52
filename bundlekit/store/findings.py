"""What checking a file against its own totals and balances found. It is stored with the file's typed rows."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal


@dataclass(frozen=True)
class Difference:
    topic: str
    """What the rows differ from, such as `the closing balance`."""
    detail: str
    """A clause with both figures."""
    figures: tuple[str, ...]
    """The figures that tell it from another difference."""
    row: int | None = None


@dataclass(frozen=True)
class BalancePeriod:
    """The days between two known balances of an account."""

    account: str
    opening: Decimal | None
    closing: Decimal | None
    start: date
    end: date
    dated: bool = False
    """Whether the file gives the day of its opening balance. If not, the days are those of its rows."""


@dataclass(frozen=True)
class Proof:
    agreements: tuple[str, ...] = ()
    """What the rows agree with."""
    differences: tuple[Difference, ...] = ()
    periods: tuple[BalancePeriod, ...] = ()

    def __add__(self, other: "Proof") -> "Proof":
        return Proof(
            self.agreements + other.agreements, self.differences + other.differences, self.periods or other.periods
        )

    def __str__(self) -> str:
        """Such as `agrees with the closing balance`. It is empty if the file states nothing."""
        topics = {"agrees with": self.agreements, "differs from": [each.topic for each in self.differences]}
        return "; ".join(f"{verb} {' and '.join(names)}" for verb, names in topics.items() if names)
