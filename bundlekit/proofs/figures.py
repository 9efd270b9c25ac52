"""The frame that all checks read: one line for each text row, with exact figures as whole numbers."""

from decimal import Decimal
from typing import Final

import polars as pl

from bundlekit.reading.layout.totals import figure

PLACES: Final = 6
WHOLE: Final = pl.Int128()

AMOUNT: Final = "amount"
"""What the mapping made of the row. NULL if it left the row out."""
LEFT_OUT: Final = "left out"
"""What a filtered row would have given, where that is known."""
FEES: Final = "fees"
NET: Final = "net"
BALANCE: Final = "balance"
ACCOUNT: Final = "account"
CURRENCY: Final = "currency"


def readings() -> dict[str, pl.Expr]:
    """Return the ways in which an amount may lead to a balance. Only the first is the amount as it was mapped."""
    amount, fees = pl.col(AMOUNT), pl.col(FEES)
    return {"": amount, "turned": amount * -1, "less fees": amount - fees, "plus fees": amount + fees, NET: pl.col(NET)}


def as_whole(value: Decimal) -> int:
    return int(value.scaleb(PLACES).to_integral_value())


def as_decimal(whole: int) -> Decimal:
    return Decimal(f"{whole}e-{PLACES}")


def spelled(whole: int) -> str:
    return figure(as_decimal(whole))
