"""Finds the files that decided a result, by trying which of the others can go without changing it.

Besides the files that gave rows, these are the ones that replaced some of those rows, settled a spelling, or gave
an extract its name. Trying needs no list of such reasons, so it can't fall behind the rules of bundles and tables.
"""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Final

from bundlekit.bundling.matching import Member
from bundlekit.context.context import Context
from bundlekit.errors import BundlekitError, Cancelled, StoreError
from bundlekit.files.file_set import FileSet
from bundlekit.merging.resolution import Resolution
from bundlekit.settings.models import BundleSettings
from bundlekit.store.snapshots import narrowed
from bundlekit.values.days import Range

_MOST_TRIALS: Final = 64
"""After these, the files that haven't been ruled out count as deciding."""


def for_member(
    context: Context, name: str, bundle: BundleSettings, asked: Range
) -> tuple[set[int], dict[int, list[date | None]]]:
    """Return the deciding files of a bundle's member, and the days for which some of them give rows."""
    plan = partial(Member, name=name, bundle=bundle, asked=asked, strict=True)
    member = plan(context)
    supplied: dict[int, list[date | None]] = {
        file.id: [*sorted(day for day in days if day)] or [file.range[0]] for file, days in member.wanted.items()
    }
    giving, expected = {*supplied, *(extract.file.id for extract, _ in member.matches)}, _taken(member)
    others = [file.id for file in member.feed.live if file.id not in giving]
    return _deciding(context, giving, others, lambda trial: _taken(plan(trial)) == expected), supplied


def for_table(context: Context, name: str, giving: Collection[int]) -> set[int]:
    others = [file.id for file in FileSet(context, name).live if file.id not in giving]
    expected = _held(context, name) if others else None
    return _deciding(context, giving, others, lambda trial: _held(trial, name) == expected)


def _taken(member: Member) -> object:
    """Fingerprint the rows that a member gives, without mapping them."""
    standing = member.standing
    stamps = {(file.id, day): standing.stamp(file, day) for file, days in member.wanted.items() for day in days}
    matches = {(extract.file.id, extract.days, day) for extract, day in member.matches}
    return stamps, matches, bool(standing.clashes), standing.refusals.keys() & {file.id for file in member.wanted}


def _held(context: Context, name: str) -> object:
    """Fingerprint the rows that a table's Complete files give."""
    feed = FileSet(context, name)
    standing = Resolution(feed, [file for file in feed.sound() if file.stored.status == "Complete"])
    places = [(file, day) for file, days in standing.kept.items() for day in days if standing.supplies(file, day)]
    stamps = {(file.id, day): standing.stamp(file, day) for file, day in places if day or not file.dated}
    return stamps, bool(standing.clashes), bool(standing.refusals)


def _deciding(
    context: Context, giving: Collection[int], others: list[int], same: Callable[[Context], bool]
) -> set[int]:
    """Drop the other files in ever smaller groups. At every moment, the files that are kept give the same result."""
    kept, groups = {*giving, *others}, deque([others] if others else [])
    for _ in range(_MOST_TRIALS):
        if not groups:
            break
        group = groups.popleft()
        if _passes(same, replace(context, store=narrowed(context.store, kept.difference(group)))):
            kept.difference_update(group)
        elif half := len(group) // 2:
            groups += [group[half:], group[:half]]
    return kept


def _passes(same: Callable[[Context], bool], trial: Context) -> bool:
    try:
        return same(trial)
    except (Cancelled, StoreError):
        raise
    except BundlekitError:
        return False
