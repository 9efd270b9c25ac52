"""Pairs of a left and a right row."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import polars as pl

from bundlekit.reconciling.columns import MATCHING_DAY, Mask, Positions

_MOST_COMPARED: Final = 2000


@dataclass(frozen=True, eq=False)
class Pairs:
    rows: pl.DataFrame
    """All rows, the left side first."""
    first_right: int
    left: Positions
    right: Positions

    @staticmethod
    def of(rows: pl.DataFrame, first_right: int, members: Positions, groups: Positions) -> "Pairs":
        """Take the groups that have just one row of each side."""
        is_second = (members != groups) & (np.bincount(groups)[groups] == 2)
        left, right = (end(members[is_second], groups[is_second]) for end in (np.minimum, np.maximum))
        return Pairs(rows, first_right, left, right).where((left < first_right) & (right >= first_right))

    def __len__(self) -> int:
        return len(self.left)

    @property
    def members(self) -> Positions:
        return np.concatenate([self.left, self.right])

    def where(self, kept: Mask) -> "Pairs":
        return replace(self, left=self.left[kept], right=self.right[kept])

    def latest(self) -> "Pairs":
        """Cut many pairs down by their day, so that the order of rows doesn't matter."""
        day = pl.col("left")
        is_late = self.values(MATCHING_DAY).select(day >= day.top_k(_MOST_COMPARED).min())
        return self.where(is_late.to_series().to_numpy())

    def values(self, column: str) -> pl.DataFrame:
        """Return a column's values as `left` and `right`."""
        return pl.DataFrame(
            {"left": self.rows[column].gather(self.left), "right": self.rows[column].gather(self.right)}
        )
