"""Settles row by row which files replace which, where whole days can't tell.

A contest sees only the key columns of the rows in question, oldest file first, and all rows with the same keys at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar, Final

import polars as pl

from bundlekit.errors import BundlekitError, WriteError
from bundlekit.files.batches import Batch
from bundlekit.merging.conflicts import Conflict
from bundlekit.merging.overlaps import newest_of
from bundlekit.values.days import Range
from bundlekit.values.frames import DAY, FILE, MATCHED, PART, ROW

HASH: Final = "__hash"
ACCOUNT: Final = "__account"
"""A key that stands for account_id or, where that is empty, account_name."""


@dataclass(frozen=True)
class Entrant:
    """What a contest knows of a file."""

    label: str
    dated: bool
    holds: frozenset[date]
    range: Range


@dataclass
class Verdict:
    losers: pl.DataFrame | None = None
    rivalries: list[Conflict] = field(default_factory=list)
    refusals: dict[int, BundlekitError] = field(default_factory=dict)


@dataclass(frozen=True)
class Contest:
    datastream: str
    entrants: Mapping[int, Entrant]
    keys: tuple[str, ...]
    """The names of the key columns for people; in the frame they are `inner`."""
    by_day: bool
    """Whether only rows of the same day meet."""
    before_filters: ClassVar[bool] = False
    """Whether a row that a filter drops still replaces others."""

    @property
    def inner(self) -> list[str]:
        return [f"k{number}" for number in range(len(self.keys))]

    @property
    def identity(self) -> list[str]:
        return [*self.inner, DAY] if self.by_day or not self.keys else self.inner

    def judge(self, rows: pl.DataFrame) -> Verdict:
        raise NotImplementedError

    def described(self, row: Mapping[str, Any]) -> str:
        values = (row[name] for name in self.inner)
        shown = ("empty" if value is None else repr(value) if isinstance(value, str) else value for value in values)
        return ", ".join(f"{name} {value}" for name, value in zip(self.keys, shown, strict=True))


def _repeated(rows: pl.DataFrame, columns: Sequence[str], *, within_file: bool = False) -> pl.DataFrame:
    """Return the rows whose values stand more than once. The hash only narrows the search."""
    hashed = pl.col(HASH) ^ pl.col(FILE).hash() if within_file else pl.col(HASH)
    suspects = rows.filter(hashed.is_duplicated())
    return suspects.filter(pl.struct([*columns, FILE] if within_file else columns).is_duplicated())


class SameTransaction(Contest):
    """The nth equal transaction of a newer file replaces the nth of an older one."""

    # A payment that went from Pending to Denied must leave, also if Denied is filtered out.
    before_filters = True

    def judge(self, rows: pl.DataFrame) -> Verdict:
        repeated = _repeated(rows, self.identity)
        nth = pl.int_range(pl.len()).over(*self.identity, FILE).alias("nth")
        return Verdict(repeated.with_columns(nth).filter(~pl.struct(*self.identity, "nth").is_last_distinct()))


class NewestPerAccount(Contest):
    """A newer file replaces each day that it holds of an account."""

    before_filters = True

    def judge(self, rows: pl.DataFrame) -> Verdict:
        holdings = rows.group_by(*self.inner, FILE, maintain_order=True).agg(pl.col(DAY).unique())
        verdict, lost = Verdict(), []
        for account in holdings.partition_by(self.inner):
            files = ((file, self.entrants[file], days) for file, days in account.select(FILE, DAY).iter_rows())
            days, partial = newest_of(
                [
                    (file, entrant.dated, frozenset(days) if entrant.dated else entrant.holds)
                    for file, entrant, days in files
                ]
            )
            places = pl.DataFrame(days, schema={FILE: pl.Int32, DAY: pl.Date}, orient="row")
            lost.append(places.join(account.select(self.inner).head(1), how="cross"))
            verdict.rivalries += partial
        verdict.losers = rows.join(pl.concat(lost), on=[FILE, DAY, *self.inner], how="semi", nulls_equal=True)
        return verdict


class SharedDimensions(Contest):
    """Files that have rows with the same dimensions on one day are rivals."""

    def judge(self, rows: pl.DataFrame) -> Verdict:
        identity = self.identity if self.by_day else self.inner or [HASH]
        firsts = _repeated(rows, identity).unique([*identity, FILE], keep="first", maintain_order=True)
        groups = firsts.group_by(identity, maintain_order=True).agg(FILE, ROW).filter(pl.col(FILE).list.len() > 1)
        verdict = Verdict()
        for group in groups.unique(FILE, keep="first", maintain_order=True).iter_rows(named=True):
            shared = f"have {self.described(group)}" if self.keys else "have no field that tells them apart"
            verdict.rivalries.append(Conflict(dict(zip(group[FILE], group[ROW], strict=True)), group.get(DAY), shared))
        return verdict


@dataclass(frozen=True)
class Upsert(Contest):
    """Each row replaces the older rows with its key: all of them, or those inside its file's date range."""

    within_range: bool
    last_wins: bool
    batches: Sequence[Batch]

    def judge(self, rows: pl.DataFrame) -> Verdict:
        twins = _repeated(rows, self.inner, within_file=True)
        refusals = {} if self.last_wins or twins.is_empty() else self._refusals(twins)
        if not self.within_range or self.by_day:
            return Verdict(rows.filter(~pl.struct(self.inner).is_last_distinct()), refusals=refusals)
        losers = [twins.filter(~pl.struct(*self.inner, FILE).is_last_distinct())]
        older = rows.clear()
        for (file,), newer in rows.group_by(FILE, maintain_order=True):
            entrant = self.entrants[file]
            inside = older.filter(pl.col(DAY).is_between(*entrant.range) | pl.col(DAY).is_in(list(entrant.holds)))
            losers.append(inside.join(newer, on=self.inner, how="semi", nulls_equal=True))
            older = rows.head(older.height + newer.height)
        return Verdict(pl.concat(losers).unique([FILE, ROW, PART]), refusals=refusals)

    def _refusals(self, twins: pl.DataFrame) -> dict[int, BundlekitError]:
        """Refuse the files whose rows share a key without being the same raw row over again."""
        group = [*self.inner, FILE]
        twins = twins.join(self._raw_digests(twins), on=[FILE, ROW], how="left", maintain_order="left")
        differs = (pl.col("raw") != pl.col("raw").first().over(group)) | (
            pl.col(PART) != pl.col(PART).first().over(group)
        )
        offenders = twins.with_columns(first=pl.col(ROW).first().over(group)).filter(differs)
        return {row[FILE]: self._refusal(row) for row in offenders.unique(FILE, keep="first").iter_rows(named=True)}

    def _raw_digests(self, twins: pl.DataFrame) -> pl.DataFrame:
        files, digests = set(twins[FILE]), []
        for batch in self.batches:
            if any(piece.file in files for piece in batch.slices):
                raw = batch.read([pl.all()]).join(twins.select(FILE, ROW), on=[FILE, ROW], how="semi")
                cells = pl.struct(pl.exclude(FILE, ROW, MATCHED))
                digests.append(raw.select(FILE, ROW, raw=pl.concat_str(cells.hash(1), cells.hash(2), separator="-")))
        return pl.concat(digests)

    def _refusal(self, row: Mapping[str, Any]) -> WriteError:
        label = self.entrants[row[FILE]].label
        empty = [name for name, inner in zip(self.keys, self.inner, strict=True) if row[inner] is None]
        cause = f" {' and '.join(empty)} {'is' if len(empty) == 1 else 'are'} empty there." if empty else ""
        which = f"rows {row['first']} and {row[ROW]} of {label} differ but share a key"
        if row["first"] == row[ROW]:
            which = f"row {row[ROW]} of {label} makes several rows that share a key"
        return WriteError(
            f"{self.datastream}: {which} ({self.described(row)}).{cause} Add a field that tells them apart to "
            "`write.keys` (suggest_keys() proposes some), or set `write.on_duplicate: last` to keep the last.",
            datastream=self.datastream,
            file=label,
            row=row[ROW],
            rows=(row["first"], row[ROW]),
        )
