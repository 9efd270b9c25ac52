"""Finds the pairs that differ from nearly all others: their texts disagree, or the right row is days earlier."""

from collections.abc import Callable, Iterator
from typing import Final

import polars as pl

from bundlekit.reconciling.columns import MATCHING_DAY, Mask
from bundlekit.reconciling.doubts.pairs import Pairs
from bundlekit.settings.models import ProjectSettings

_WORD: Final = r"\w(?:[\w@.-]*\w)?"
_SIDES: Final = pl.col("left", "right")


def unusual(pairs: Pairs, earlier: Callable[[], Pairs], project: ProjectSettings) -> Iterator[tuple[str, Mask]]:
    """Yield what speaks against some pairs, with those pairs. `earlier` gives the pairs that other rules have made."""
    if (is_early := _is_early(pairs)).any() and len(earlier()) >= 20 * max(1, _is_early(earlier()).sum()):
        yield "the right one is days before the left, unlike in other matches", is_early
    texts = (name for name, kind in project.field_types.items() if kind == "text" and name in pairs.rows)
    for field in (name for name in texts if name not in ("transactionid", "currency")):
        if pairs.values(field).filter(pl.col("left") != pl.col("right")).is_empty():
            continue
        differs = _differs(pl.concat(some.values(field) for some in (pairs, earlier().latest())))
        differing, agreeing = int(differs.sum()), int((~differs).sum())
        # A field of the project's own was mapped on both sides to mean the same. Built-in ones must show that.
        if differing <= (agreeing + 2 if field in project.fields else agreeing / 3):
            yield f"their {field} differs", differs[: len(pairs)].fill_null(False).to_numpy()


def _is_early(pairs: Pairs) -> Mask:
    """One day may be due to time zones."""
    days = pairs.values(MATCHING_DAY).cast(pl.Int32)
    return (days["left"] - days["right"] > 1).to_numpy()


def _differs(values: pl.DataFrame) -> pl.Series:
    """Tell whether two texts have no word in common, apart from those that most have. NULL if one is empty."""
    words = values.select(_SIDES.str.to_lowercase().str.extract_all(_WORD))
    shared = words.select(word=pl.col("left").list.set_intersection("right")).to_series()
    counts = shared.explode().drop_nulls().value_counts()
    frequent = counts.filter(pl.col("count") > max(2, shared.count() / 2))["word"].to_list()
    is_telling = shared.list.eval(~pl.element().is_in(frequent)).list.any()
    return ~is_telling & (words["left"] != words["right"]) & (values["left"] != values["right"])
