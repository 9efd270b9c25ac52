"""Finds the groups whose key stands for two things, as when two shops each have an order 1001."""

from typing import Final

import numpy as np
import polars as pl

from bundlekit.reconciling.columns import GROUP, ITEM, ORIGIN, RIGHT, Mask, Positions

NUMBERED: Final = frozenset({"transactionid", "order_id", "reference"})
"""The fields that a shop may number as another does."""


def have_shared_keys(rows: pl.DataFrame, members: Positions, groups: Positions, *, is_numbered: bool) -> Mask:
    """Tell for each member whether a side of its group has rows of one sign from several datastreams or accounts.

    An order that is paid through two providers has that too. So the rows must also have the same id and not add up
    to one item of the other side, or else have a key that `is_numbered` and meet several items.
    """
    origins, places = rows[ORIGIN].to_numpy()[members], 2 * groups + rows[RIGHT].to_numpy()[members]
    last = np.zeros(2 * rows.height, origins.dtype)
    last[places] = origins
    is_mixed = np.isin(groups, groups[last[places] != origins])
    mixed = rows.select(ITEM, RIGHT, ORIGIN, "transactionid", "amount")[members[is_mixed]]
    amount, id = pl.col("amount"), pl.coalesce("transactionid", pl.col(ITEM).cast(pl.String))
    mixed = mixed.with_columns(pl.Series(GROUP, groups[is_mixed]), id=id, sign=amount.sign())
    sides = (
        mixed.with_columns(adds_up=pl.when(RIGHT).then(-amount).otherwise(amount).sum().over(GROUP) == 0)
        .group_by(GROUP, "sign", RIGHT, "adds_up")
        .agg(origins=pl.n_unique(ORIGIN), ids=pl.n_unique("id"), items=pl.struct(ORIGIN, "id").n_unique())
    )
    meets_several = pl.sum("items").over(GROUP, "sign") - pl.col("items") > 1
    has_same_id = pl.col("ids") < pl.col("items")
    is_shared = (has_same_id & (meets_several | ~pl.col("adds_up"))) | (meets_several & is_numbered)
    return np.isin(groups, sides.filter(pl.col("origins") > 1, is_shared)[GROUP].to_numpy())
