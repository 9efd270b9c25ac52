"""The columns that a reconciliation adds to the rows of its two sides."""

from typing import Final, Literal, get_args

import numpy as np
import numpy.typing as npt
import polars as pl

SideName = Literal["left", "right"]
SIDES: Final[tuple[SideName, ...]] = get_args(SideName)

STATUSES: Final = ("matched", "different", "ambiguous", "unmatched", "open", "explained")
EXCEPTIONS: Final = STATUSES[1:]
UNRESOLVED: Final = ("different", "ambiguous", "unmatched")
"""The exceptions that need a look."""
STATUS_TYPE: Final = pl.Enum(STATUSES)

ITEM: Final = "__item"
"""UInt32: a row's position. The left side comes first."""
RIGHT: Final = "__right"
"""Boolean: whether the row is on the right side."""
CURRENCY_CODE: Final = "__currency"
"""UInt32: a number that stands for the currency, or for none."""
ORIGIN: Final = "__origin"
"""UInt32: a number that stands for the row's datastream and account."""
MATCHING_DAY: Final = "__matching_day"
"""Date: the row's day, or for a booked difference the day in the closed month that it is about."""
KEY: Final = "__key"
"""String: the value of the current rule's field or formula."""
GROUP: Final = "__group"
"""UInt32: the ITEM of the first row of the row's group. NULL for a lone row."""
RULE: Final = "__rule"
"""String: what made the group: a rule's number, `hand` or `booked`."""
BY_AMOUNT: Final = "__by_amount"
"""Boolean: whether the row is in a pair that no key links, and only amount and day."""
STATUS: Final = "__status"
DIFFERENCE: Final = "__difference"
CATEGORY: Final = "__category"
NOTE: Final = "__note"

Positions = npt.NDArray[np.int64]
"""Positions of rows in a frame."""
Mask = npt.NDArray[np.bool_]
