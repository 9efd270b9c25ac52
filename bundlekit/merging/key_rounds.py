"""Applies the files of one bucket of keys one after another, for the keys that the last file doesn't simply take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Final

import polars as pl

from bundlekit.merging.ids import comparable_ids
from bundlekit.merging.precedence import ACCOUNTS, Precedence, ruling
from bundlekit.values.days import Range
from bundlekit.values.frames import DAY, FILE, PART, ROW

RANK: Final = "rank"
WINNER: Final = "winner"
"""The rank of the row that replaces one."""
_INDEX, _FIELD = "index", "field"

Ranges = Mapping[int, tuple[Range, frozenset[date]]]
"""By rank, the range and the days in which it replaces rows."""
Doubt = tuple[int, int, str, str | None, str | None]
"""The ids of two files that share a key, the topic to ask about, the field that differs, and the older row's day."""


@dataclass
class Rounds:
    key: Sequence[str]
    ranges: Ranges | None
    precedence: Precedence | None
    replaced: list[pl.DataFrame] = field(default_factory=list)
    """The rows that lost, with WINNER."""
    doubts: list[Doubt] = field(default_factory=list)

    def apply(self, rows: pl.DataFrame) -> None:
        """`rows` are in the order of their ranks."""
        rows = rows.with_row_index(_INDEX)
        standing, fields = rows.clear(), self.precedence.fields if self.precedence else ()
        for (rank,), later in rows.group_by(RANK, maintain_order=True):
            inside = standing
            if self.ranges is not None:
                days, held = self.ranges[rank]
                inside = standing.filter(pl.col(DAY).is_between(*days) | pl.col(DAY).is_in(list(held)))
            kinds = later.select(*self.key, *fields).unique()
            met = inside.join(kinds, on=self.key, nulls_equal=True, suffix="_new")
            lost = [pl.concat(found)] if (found := list(self._losers(met, later, rank))) else []
            standing = pl.concat([standing, later])
            for some in lost:
                self.replaced.append(some.drop(_INDEX))
                standing = standing.join(some, on=_INDEX, how="anti")

    def _losers(self, met: pl.DataFrame, later: pl.DataFrame, rank: int) -> Iterator[pl.DataFrame]:
        """`met` has the standing rows whose key the later file has, each beside the accounts that it has it for."""
        if not self.precedence:
            yield met.with_columns(pl.lit(rank, pl.Int32).alias(WINNER))
            return
        newer, fields = self.precedence.versions[rank], self.precedence.fields
        is_guarded = newer.is_asked and newer.said(ACCOUNTS) != "newer"
        met = met.with_columns(_differing(met, fields if is_guarded else ()).alias(_FIELD))
        alike = met.filter(pl.col(_FIELD).is_null())
        for (earlier,), own in met.partition_by(RANK, as_dict=True).items():
            older = self.precedence.versions[earlier]
            kind, topic = ruling(older, newer)
            same = own.filter(pl.col(_FIELD).is_null())
            if topic:
                self._doubt(same, newer.id, topic)
            if kind != "both":
                self._doubt(own.join(alike, on=_INDEX, how="anti"), newer.id, ACCOUNTS)
            if kind == "newer":
                yield same.select(later.columns).with_columns(pl.lit(rank, pl.Int32).alias(WINNER))
            elif kind == "older":
                theirs = same.select(*self.key, **{name: f"{name}_new" for name in fields})
                lost = later.join(theirs, on=theirs.columns, how="semi", nulls_equal=True)
                yield lost.with_columns(pl.lit(earlier, pl.Int32).alias(WINNER))

    def _doubt(self, rows: pl.DataFrame, newer: int, topic: str) -> None:
        found = rows.select(FILE, _FIELD, pl.col(DAY).cast(pl.String)).unique().sort(pl.all())
        self.doubts += [(older, newer, topic, name, day) for older, name, day in found.rows()]


def _differing(met: pl.DataFrame, fields: Sequence[str]) -> pl.Expr:
    """Name the field by which two rows are of other accounts or currencies. Equal ids outweigh other names."""
    differs = dict.fromkeys(("account_id", "account_name", "currency"), pl.lit(None, pl.Boolean))
    for name in fields:
        old, new = met[name], met[f"{name}_new"]
        old, new = (
            comparable_ids(old, new) if name == "account_id" else (old.str.to_uppercase(), new.str.to_uppercase())
        )
        differs[name] = pl.lit(old != new)
    differs["account_name"] &= differs["account_id"].is_null()
    return pl.coalesce(pl.when(found).then(pl.lit(name)) for name, found in differs.items())


def revised_rows(replaced: pl.DataFrame, precedence: Precedence) -> pl.DataFrame:
    """Return the replaced rows that take with them all else that was made of their text row."""
    rows = replaced.filter(pl.col(RANK).is_in(list(precedence.in_parts)))
    rows = rows.filter(pl.col(PART) == 0) if precedence.only_by_first_part else rows
    versions, pairs = precedence.versions, rows.select(RANK, WINNER).unique()
    whole = pl.Series(
        [versions[new].replaces_whole_rows_of(versions[old]) for old, new in pairs.rows()], dtype=pl.Boolean
    )
    return rows.join(pairs.filter(whole), on=[RANK, WINNER], how="semi").unique([FILE, ROW, PART])
