"""Compares two files of figures, such as ad reports, row by row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import product
from typing import Any, Final

import polars as pl

from bundlekit.files.batches import Batch, on_days
from bundlekit.files.conversions import Columns
from bundlekit.files.file import File
from bundlekit.merging.figure_keys import BY_IDS, FIGURE, SUBJECT, TIME, VALUES, id_fields, keyed_rows, with_keys
from bundlekit.merging.ids import comparable_ids
from bundlekit.merging.pairs import Pair, Side
from bundlekit.values.frames import DAY

TOLERANCE: Final = 0.05
"""By how much a platform restates a figure without that being a sign of other data."""

_MOST_SUBJECTS: Final = 200

Renames = Mapping[str, str]
"""The subjects of the older file that have another name in the newer."""


@dataclass
class Similarity:
    """How the rows of two files compare in the span that they share."""

    shared: int = 0
    """The older's rows that have a counterpart in the newer."""
    vanished: int = 0
    """The older's rows that have none."""
    gaps: int = 0
    """The vanished rows whose subject the newer has on other days."""
    added: int = 0
    fewer: int = 0
    """How often the newer has some of the rows of a subject and time, which differ in a column that isn't mapped."""
    more: int = 0
    """How often it has further ones."""
    unequal: int = 0
    """The shared rows that differ in any figure."""
    compared: int = 0
    """The shared rows whose leading figure tells something: not zero in both, nor growing on the older's last day."""
    differing: int = 0
    older_total: float = 0
    newer_total: float = 0
    last_day_before: float = 0
    last_day_after: float = 0
    gone: list[str] = field(default_factory=list)
    """The subjects of the vanished rows."""
    emptied: list[str] = field(default_factory=list)
    """The figures that the older fills, and the newer doesn't have."""
    other_ids: bool = False
    """Whether an id field that both have has no value in common, anywhere in the two files."""
    common_ids: bool = False
    by_ids: bool = False
    """Whether both fill an id field, so that the shared rows have their ids in common."""

    @property
    def agrees(self) -> bool:
        return bool(self.compared) and 2 * self.differing <= self.compared

    @property
    def is_far_apart(self) -> bool:
        """Whether one total is over twice the other, apart from the older's last day."""
        low, high = sorted([abs(self.older_total) - self.last_day_before, abs(self.newer_total) - self.last_day_after])
        return bool(self.compared) and 0 < 2 * low < high

    @property
    def distance(self) -> float:
        """How far apart the totals are, from 0 to about 1."""
        return abs(self.older_total - self.newer_total) / (max(abs(self.older_total), abs(self.newer_total)) or 1)


def compare(pair: Pair) -> Similarity:
    def compute() -> dict[str, Any]:
        step = partial(_compared, _keeps_days(pair), last_period(pair.older))
        whole = Similarity()
        for part in pair.resolution.run(step, list(pair.sides(pair.older))):
            vars(whole).update({name: getattr(whole, name) + value for name, value in vars(part).items()})
        whole.gone = sorted(set(whole.gone))[: _MOST_SUBJECTS + 1]
        if whole.vanished and not whole.gaps and _keeps_days(pair):
            whole.gaps = sum(pair.resolution.run(_gaps, _against_whole(pair, pair.older)))
        if not whole.shared:
            files = [pair.resolution.all_rows(file, with_dropped=True) for file in (pair.older, pair.newer)]
            ((whole.other_ids, whole.common_ids),) = pair.resolution.run(_compared_ids, [files])
        return {name: value for name, value in vars(whole).items() if value}

    return Similarity(**pair.resolution.cached(f"{pair.slot}:figures", pair.facts(), compute))


def supersede_counterparts(pair: Pair, loser: File, renames: Renames) -> None:
    """Take from one file the rows that have a counterpart in the other."""
    choose = partial(_counterparts, _keeps_days(pair), loser is pair.older, dict(renames))
    choosers = [partial(choose, sides) for sides in pair.sides(loser)]
    slot = f"{pair.slot}:rows:{loser.id}:{pair.span.first}"
    pair.resolution.supersede(loser, slot, [*pair.facts(), renames], choosers)


def supersede_subjects(pair: Pair, loser: File, renames: Renames) -> None:
    """Take from one file, on all shared days, the campaigns or other subjects that the other has on any day."""
    choose = partial(_of_subjects, _keeps_days(pair), loser is pair.older, dict(renames))
    choosers = [partial(choose, sides) for sides in _against_whole(pair, loser)]
    pair.resolution.supersede(loser, f"{pair.slot}:subjects:{loser.id}", [*pair.facts(), renames], choosers)


def _against_whole(pair: Pair, loser: File) -> list[tuple[Side, Side]]:
    """Return the sides of the older and the newer file, where the loser's are in the span and the other's are all."""
    winner = pair.newer if loser is pair.older else pair.older
    batch = pair.resolution.all_rows(winner, with_dropped=True)
    whole = Side(batch, (pair.scopes or {}).get(winner), date_key=winner.typed.conversion.date_key)
    return [(old, whole) if loser is pair.older else (whole, new) for old, new in pair.sides(loser)]


@dataclass(frozen=True)
class Subjects:
    """How the campaigns, or whatever the rows are about, of two files compare."""

    renames: dict[str, str]
    shared: int
    only_older: int
    only_newer: int
    has_gaps: tuple[bool, bool]
    """Whether the older, and the newer, lacks a row of a subject that both have."""


def compare_subjects(pair: Pair) -> Subjects:
    """Pair the subjects that only one file has by their figures. A large pair of files is judged by its first days."""
    is_growing = pair.days(pair.older).issubset(last_period(pair.older))
    return pair.resolution.run(partial(_subjects, _keeps_days(pair), is_growing), [next(pair.sides(pair.older))])[0]


def last_period(file: File) -> list[date]:
    """Return the days whose figures may still have been growing: the last, or all of a last week or month."""
    if (last := max(file.holds, default=None)) is None:
        return []
    length = {"week": 7, "month": last.day}.get(file.typed.conversion.rules.period or "", 1)
    return [day for day in file.holds if (last - day).days < length]


def _keeps_days(pair: Pair) -> bool:
    return pair.older.dated and pair.newer.dated


def _compared(by_day: bool, last_days: Sequence[date], sides: tuple[Side, Side]) -> Similarity:
    frames = [side.scan().collect() for side in sides]
    keyed, emptied = with_keys(frames, sides, by_day), _emptied(sides[0].columns, *frames)
    old, new = (
        rows.group_by(SUBJECT, TIME).agg(pl.len().cast(pl.Int64), pl.sum(FIGURE), pl.sum(VALUES), pl.first(DAY))
        for rows in keyed
    )
    rows = old.join(new, on=[SUBJECT, TIME], how="full", coalesce=True, nulls_equal=True, suffix="_new")
    count, new_count = pl.col("len").fill_null(0), pl.col("len_new").fill_null(0)
    before, after, shared = pl.col(FIGURE), pl.col(f"{FIGURE}_new"), pl.min_horizontal(count, new_count)
    differs = (after - before).abs() > TOLERANCE * before.abs()
    on_last_day = on_days(last_days) & (shared > 0) & by_day
    grown = on_last_day & differs & (after.abs() > before.abs())
    # Where some rows of a day have grown, those that haven't may be close by chance.
    tells = (shared > 0) & ((before != 0) | (after != 0)) & ~grown & ~(on_last_day & ~differs & grown.any())
    counts = rows.select(
        shared=shared.sum(),
        vanished=(count - shared).sum(),
        gaps=(count - shared).filter(new_count.sum().over(SUBJECT) > 0).sum(),
        added=(new_count - shared).sum(),
        fewer=((shared > 0) & (new_count < count)).sum(),
        more=((shared > 0) & (new_count > count)).sum(),
        unequal=(pl.col(VALUES) != pl.col(f"{VALUES}_new")).sum(),
        compared=tells.sum(),
        differing=(tells & differs).sum(),
        older_total=before.sum(),
        newer_total=after.sum(),
        last_day_before=before.filter(on_last_day).abs().sum(),
        last_day_after=after.filter(on_last_day).abs().sum(),
    )
    gone = rows.filter(count > shared)[SUBJECT].unique().sort().head(_MOST_SUBJECTS + 1).to_list()
    return Similarity(**counts.row(0, named=True), gone=gone, emptied=emptied, by_ids=keyed[0][BY_IDS].any())


def _gaps(sides: tuple[Side, Side]) -> int:
    old, new = keyed_rows(sides, by_day=True)
    return old.join(new, SUBJECT, "semi").join(new, [SUBJECT, TIME], "anti", nulls_equal=True).height


def _emptied(columns: Columns, old: pl.DataFrame, new: pl.DataFrame) -> list[str]:
    names = [column.name for column in columns.all if column.numeric] if columns.mapped and new.height else []
    return [name for name in names if not (name in new and new[name].count()) and (old[name] != 0).any()]


def _compared_ids(files: Sequence[Batch]) -> tuple[bool, bool]:
    """Tell whether an id field has no value in common, and whether one has."""
    names = [name for name in id_fields(list(files[0].columns.types)) if files[1].columns.find(name)]
    other = common = False
    for name in names if all(file.slices and file.columns.mapped for file in files) else ():
        ids = [
            file.scan(with_file=False).select(pl.col(name).cast(pl.String).unique()).collect()[name] for file in files
        ]
        first, second = comparable_ids(*ids)
        shares = bool(first.drop_nulls().is_in(second.implode()).any())
        # A row without an id may be any row of the other file.
        other, common = other or not (shares or first.has_nulls() or second.has_nulls()), common or shares
    return other, common


def _counterparts(by_day: bool, older_loses: bool, renames: Renames, sides: tuple[Side, Side]) -> pl.DataFrame:
    loser, winner = _loser_and_winner(by_day, older_loses, renames, sides)
    return loser.join(winner, on=[SUBJECT, TIME], how="semi", nulls_equal=True)


def _of_subjects(by_day: bool, older_loses: bool, renames: Renames, sides: tuple[Side, Side]) -> pl.DataFrame:
    loser, winner = _loser_and_winner(by_day, older_loses, renames, sides)
    return loser.join(winner, on=SUBJECT, how="semi")


def _loser_and_winner(
    by_day: bool, older_loses: bool, renames: Renames, sides: tuple[Side, Side]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    old, new = keyed_rows(sides, by_day)
    return (_renamed(old, renames), new) if older_loses else (new, _renamed(old, renames))


def _renamed(rows: pl.DataFrame, renames: Renames) -> pl.DataFrame:
    return rows.with_columns(pl.col(SUBJECT).replace(dict(renames))) if renames else rows


def _words(subject: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", subject))


def _subjects(by_day: bool, is_growing: bool, sides: tuple[Side, Side]) -> Subjects:
    """On a day whose figures were still growing, only a name that has gained a word can show a rename."""
    old, new = (rows.group_by(SUBJECT, TIME).agg(pl.sum(FIGURE)) for rows in keyed_rows(sides, by_day))
    gone, come = old.join(new, on=SUBJECT, how="anti"), new.join(old, on=SUBJECT, how="anti")
    counts, renames = [rows[SUBJECT].n_unique() for rows in (old, gone, come)], dict[str, str]()
    if counts[1] * come.height <= 5_000_000:
        before, after = pl.col(FIGURE), pl.col(f"{FIGURE}_new")
        gap = (after - before).abs() / before.abs()
        pairs = gone.join(come, on=TIME, suffix="_new").filter(before != 0).group_by(SUBJECT, f"{SUBJECT}_new")
        close = pairs.agg(gap=gap.quantile(0.5, "lower")).filter(pl.col("gap") <= 2 * TOLERANCE)
        for was, now, _ in close.sort("gap", SUBJECT, f"{SUBJECT}_new").iter_rows():
            if was not in renames and now not in renames.values() and len(renames) < 10 * _MOST_SUBJECTS:
                renames[was] = now
    if is_growing and counts[1] * counts[2] <= 10_000:
        for was, now in product(*(rows[SUBJECT].unique().sort() for rows in (gone, come))):
            if was not in renames and now not in renames.values() and _words(was) < _words(now):
                renames[was] = now
    paired, old = len(renames), _renamed(old, renames)
    old_gaps, new_gaps = (
        not other.join(one, SUBJECT, "semi").join(one, [SUBJECT, TIME], "anti", nulls_equal=True).is_empty()
        for one, other in ((old, new), (new, old))
    )
    return Subjects(
        renames, counts[0] - counts[1] + paired, counts[1] - paired, counts[2] - paired, (old_gaps, new_gaps)
    )
