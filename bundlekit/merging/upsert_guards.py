"""Asks before an upsert lets rows replace those of another account, or of a newer export."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from bundlekit.files.file import File
from bundlekit.merging.key_rounds import Doubt
from bundlekit.merging.pairs import Pair, Side, holds_for
from bundlekit.merging.precedence import ACCOUNTS, EDITED, LABEL, ORDER, Version
from bundlekit.merging.questions import THIS_FILE, Asking, Option, leave_open
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.revisions import REVISED
from bundlekit.merging.spans import Span
from bundlekit.merging.undoing import UNDOES
from bundlekit.settings.models import WriteSettings
from bundlekit.store import Cache
from bundlekit.values.days import spans
from bundlekit.values.frames import ROW

Upserter = Callable[[Resolution, WriteSettings, Mapping[File, Version]], object]


def ask_about(
    resolution: Resolution, doubts: Sequence[Doubt], versions: Mapping[File, Version], upsert: Upserter
) -> None:
    """An answer is about the newer file, so of the pairs that it would settle only the first is asked about."""
    by_id, asked = {file.id: file for file in versions}, set[object]()
    grouped: defaultdict[tuple[int, int, str], list[Doubt]] = defaultdict(list)
    for doubt in doubts:
        grouped[doubt[1], doubt[0], doubt[2]].append(doubt)
    for (newer_id, older_id, topic), own in sorted(grouped.items()):
        older, newer, fields = by_id[older_id], by_id[newer_id], sorted({doubt[3] or "" for doubt in own})
        about = newer, topic, versions[older].label if topic == LABEL else ""
        if topic == ORDER and REVISED not in fields and not holds_for(resolution, older, newer, "changes", _differ):
            continue
        days = older.held([date.fromisoformat(doubt[4]) if doubt[4] else None for doubt in own]) or older.holds
        if about in asked or not days:
            continue
        asked.add(about)
        untouched = Resolution(resolution.files, [older, newer], Cache({}))
        untouched.conflicts = resolution.conflicts
        asking = partial(_ASKING[topic], days, fields[0])
        trying = partial(_try, upsert, versions, topic)
        leave_open(Pair(untouched, older, newer, Span(min(days), max(days))), days | newer.holds, asking, trying)
        _restore(resolution, newer)


def _restore(resolution: Resolution, file: File) -> None:
    """A file in question keeps its rows, so that whatever takes them meets the question."""
    resolution.kept[file] = set(file.days)
    for day in file.days:
        resolution.losses.pop((file.id, day), None)


def _differ(keys: Sequence[str], sides: Sequence[Side]) -> bool:
    """The step that tells whether the text rows of two files that share a key give other rows."""
    names = [name for name in sides[0].columns.types if sides[1].columns.find(name)]

    def digest(side: Side, names: Sequence[str]) -> pl.Expr:
        columns = filter(None, map(side.columns.find, names))
        return pl.struct(pl.col(one.inner).alias(str(at)) for at, one in enumerate(columns)).hash()

    old, new = (
        side.scan()
        .select(ROW, key=digest(side, keys), row=digest(side, names))
        .with_columns(passes=~pl.col(ROW).is_in(side.dropped_rows().implode()))
        .collect()
        for side in sides
    )
    has_lists = any(rows.select(ROW).is_duplicated().any() for rows in (old, new))
    shared = [pl.col("key").is_in(other["key"].implode()) for other in (new, old)]
    first, second = (
        rows.filter(is_shared.any().over(ROW) if has_lists else is_shared, "passes")["row"].unique().sort()
        for rows, is_shared in zip((old, new), shared, strict=True)
    )
    return not first.equals(second)


def _asking_order(days: frozenset[date], _field: str, pair: Pair) -> Asking:
    old, new = pair.older.label, pair.newer.label
    signs = ["was saved earlier"] * (pair.newer.stored.modified < pair.older.stored.modified)
    signs += ["ends earlier"] * (max(pair.newer.holds, default=date.max) < max(pair.older.holds))
    options = [
        Option("older", f"{new} is an older export, and only adds what later ones lack", THIS_FILE),
        Option("newer", f"{new} has the newer version of those rows", THIS_FILE),
    ]
    sign = " and ".join(signs) or UNDOES
    cause = f"{new} would change rows of {old} on {spans(days)}, but {sign}."
    return Asking(cause, days, options, topic=ORDER)


def _asking_label(days: frozenset[date], _field: str, pair: Pair) -> Asking:
    old, new, label = pair.older.label, pair.newer.label, pair.older.account
    named = f"{old} names its account, {label}" if label else f"{new} names its account, {pair.newer.account}"
    reach = f"It holds for this file, and all earlier ones {f'of {label}' if label else 'without an account'}."
    details = {LABEL: (label or "").casefold()}
    options = [
        Option("newer", f"They are of one account, and {new} replaces those rows", reach, details),
        Option("both", "They are separate data, such as two accounts", reach, details),
    ]
    return Asking(f"{new} would replace rows of {old} on {spans(days)}, and only {named}.", days, options, topic=LABEL)


def _asking_keys(days: frozenset[date], field: str, pair: Pair) -> Asking:
    keys, old, new = [*pair.resolution.files.settings.write.keys, field], pair.older.label, pair.newer.label
    other = "in another currency" if field == "currency" else "of another account"
    options = [
        Option("both", f"They are separate data: add {field} to the keys", _ALL_FILES, {}, "write.keys", keys),
        Option("newer", f"{new} replaces those rows", THIS_FILE),
    ]
    cause = f"{new} would replace rows {other} in {old} on {spans(days)}, as the keys lack {field}."
    return Asking(cause, days, options, topic=ACCOUNTS)


def _asking_edited(days: frozenset[date], _field: str, pair: Pair) -> Asking:
    old, new = pair.older.label, pair.newer.label
    options = [
        Option("newer", f"The order was edited, and {new} has its newer version", THIS_FILE),
        Option("both", "They are two orders, such as of two shops", THIS_FILE),
    ]
    cause = f"{new} has an order of {old} of {spans(days)}, with another time and another amount."
    return Asking(cause, days, options, topic=EDITED)


_ALL_FILES = "It holds for all files."
_ASKING = {ORDER: _asking_order, LABEL: _asking_label, ACCOUNTS: _asking_keys, EDITED: _asking_edited}


def _try(upsert: Upserter, versions: Mapping[File, Version], topic: str, pair: Pair, option: Option) -> None:
    write, newer = pair.resolution.files.settings.write, versions[pair.newer]
    if option.setting:
        write = write.model_copy(update={"keys": option.value})
    answered = replace(newer, answers=(*newer.answers, (topic, option.details.get(LABEL, ""), option.kind)))
    upsert(pair.resolution, write, {pair.older: versions[pair.older], pair.newer: answered})
