"""Under an upsert whose keys hold names, asks about a campaign that comes back under another name."""

from collections.abc import Sequence
from functools import partial
from typing import Final

import polars as pl

from bundlekit.errors import Remedy
from bundlekit.files.file import File
from bundlekit.merging.figure_keys import in_cents, is_uneven, leading_measure, significant_digits
from bundlekit.merging.figures import TOLERANCE
from bundlekit.merging.pairs import Pair, Side
from bundlekit.merging.questions import Asking, Option, leave_open
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import DayIndex, Span
from bundlekit.merging.transactions import has_transactions
from bundlekit.output.display import counted
from bundlekit.values.days import spans
from bundlekit.values.frames import DAY, DECIMAL, FILE, PART, ROW

_TOPIC: Final = "names"
_NAME, _NEW = "__name", "__name_new"
_FEWEST_DAYS, _FEWEST_DIGITS = 3, 8
"""Two names share by no chance so many distinct daily costs, or figures with so many significant digits in all."""

Names = list[list[str]]
"""Pairs of an old name and a new one."""
Sides = tuple[Side, Side, Side]
"""The older file's rows that still count, all of its rows, and all of the newer's."""


def settle_renamed_campaigns(resolution: Resolution, files: Sequence[File]) -> None:
    """Call it after the upsert. A re-export then leaves no rows on its days, but for those whose keys it lacks."""
    keys = [key for key in resolution.files.settings.write.keys if key.endswith("_name")]
    files = [file for file in files if keys and _has_figures(file)]
    answers = [one for one in resolution.files.answers if one.topic == _TOPIC]
    renames = sorted(pair for one in answers if one.kind == "newer" for pair in one.details[_TOPIC])
    known, index = [pair for one in answers for pair in one.details[_TOPIC]], DayIndex(files)
    for newer in files:
        first, last = min(newer.holds), max(newer.holds)
        for older in index.meeting(first, last):
            shared = [day for day in resolution.kept[older] if day and day in newer.holds]
            is_labelled_alike = (older.account or "").casefold() == (newer.account or "").casefold()
            if shared and is_labelled_alike and not newer.stored.legacy:
                pair = Pair(resolution, older, newer, Span(min(shared), max(shared)))
                if pair.scopes is not None:
                    _settle(pair, keys, renames, known)
        index.add(newer, first, last)


def _has_figures(file: File) -> bool:
    columns = file.typed.conversion.columns
    return bool(columns.mapped and file.dated and file.holds and not has_transactions(file))


def _settle(pair: Pair, keys: Sequence[str], renames: Names, known: Names) -> None:
    resolution = pair.resolution
    if renames:
        _replace(keys, renames, pair)
    if pair.has_rows(pair.older):
        compare = partial(resolution.run, partial(_renames, keys), [_sides(pair)])
        (found,) = resolution.cached(f"{pair.slot}:{_TOPIC}", _facts(pair, keys), compare)
        if new := [one for one in found if one not in known]:
            trying = partial(_try, keys)
            leave_open(pair, pair.older.held(pair.days(pair.older)), partial(_asking, new), trying)


def _sides(pair: Pair) -> Sides:
    resolution, scopes = pair.resolution, pair.scopes or {}
    old, new = (
        Side(resolution.all_rows(file, with_dropped=True), scopes.get(file)) for file in (pair.older, pair.newer)
    )
    return Side(resolution.batch(pair.older, pair.days(pair.older)), old.accounts), old, new


def _facts(pair: Pair, keys: Sequence[str]) -> list[object]:
    standing = pair.resolution.facts(pair.older, pair.days(pair.older))
    return [standing, pair.newer.typed.stored.fingerprint, list((pair.scopes or {}).values()), keys]


def _replace(keys: Sequence[str], renames: Names, pair: Pair) -> None:
    chooser = partial(_under_old_names, keys, renames, _sides(pair))
    pair.resolution.supersede(pair.older, f"{pair.slot}:{_TOPIC}:rows", [*_facts(pair, keys), renames], [chooser])


def _try(keys: Sequence[str], pair: Pair, option: Option) -> None:
    if option.kind == "newer":
        _replace(keys, option.details[_TOPIC], pair)


def _named(keys: Sequence[str], side: Side, measures: Sequence[str] = ()) -> pl.DataFrame:
    name = pl.concat_str(keys, separator=", ", ignore_nulls=True).alias(_NAME)
    return side.scan().select(FILE, ROW, PART, DAY, name, pl.col(measures).cast(DECIMAL)).collect()


def _renames(keys: Sequence[str], sides: Sides) -> Names:
    """The step that pairs each name which the newer file lacks with a new one that has most of its daily figures."""
    measures = [one.name for one in sides[0].columns.all if one.numeric and sides[2].columns.find(one.name)]
    if not (leading := leading_measure(sides[0].columns)) or (figure := leading.name) not in measures:
        return []
    standing, old, new = (_named(keys, side, measures).group_by(_NAME, DAY).agg(pl.sum(*measures)) for side in sides)
    gone, come = standing.join(new, on=[_NAME, DAY], how="anti"), new.join(old, on=[_NAME, DAY], how="anti")
    # Among the few new names of an evident re-export, a restated figure still tells.
    tolerance = TOLERANCE if 2 * gone.height <= old.join(new, on=[_NAME, DAY]).height else 0
    gone, come = (
        # A round figure tells nothing, nor does one that many have on one day.
        rows.filter(is_uneven(in_cents(pl.col(figure))), pl.len().over(DAY, figure) == 1)
        .with_columns(__size=pl.col(figure).cast(pl.Float64))
        .sort("__size")
        for rows in (gone.with_columns(__days=pl.len().over(_NAME)), come)
    )
    nearest = gone.join_asof(
        come, on="__size", by=DAY, strategy="nearest", suffix="_new", coalesce=False, check_sortedness=False
    )
    close = nearest.filter((pl.col("__size_new") - pl.col("__size")).abs() <= tolerance * pl.col("__size").abs())
    shared = (
        pl.col(name).filter((pl.col(name) == pl.col(f"{name}_new")) | (name == figure)).unique() for name in measures
    )
    digits = pl.sum_horizontal(significant_digits(values).sum() for values in shared)
    is_no_chance = (pl.n_unique(figure) >= _FEWEST_DAYS) | (digits >= _FEWEST_DIGITS)
    counts = close.group_by(_NAME, _NEW, "__days").agg(pl.len(), is_no_chance=is_no_chance)
    likely = counts.filter("is_no_chance", 2 * pl.col("len") >= pl.col("__days"))
    return sorted(map(list, likely.select(_NAME, _NEW).rows()))


def _under_old_names(keys: Sequence[str], renames: Names, sides: Sides) -> pl.DataFrame:
    """The step that finds the older file's rows which the newer has under another name, and no longer under theirs."""
    old, new = _named(keys, sides[0]), _named(keys, sides[2])
    names = {one[at]: one[1 - at] for at in (1, 0) for one in renames}
    gone = old.join(new, on=[_NAME, DAY], how="anti").with_columns(pl.col(_NAME).replace_strict(names, default=None))
    return gone.join(new, on=[_NAME, DAY], how="semi")


def _asking(renames: Names, pair: Pair) -> Asking:
    old, new, days = pair.older.label, pair.newer.label, pair.older.held(pair.days(pair.older))
    (was, now), reach, details = renames[0], "It holds for these names in all files.", {_TOPIC: renames}
    options = [
        Option("newer", f"They were renamed, and {new} replaces those rows", reach, details),
        Option("both", "They are separate data", reach, details),
    ]
    cause = (
        f"{new} lacks {counted(len(renames), 'name')} of {old} on {spans(days)}, and has about the same figures under "
        f"another: {was[:60]!r} may now be {now[:60]!r}."
    )
    return Asking(cause, days, options, [Remedy("Or use ids as keys, since they stay", "write.keys")], _TOPIC)
